/* Modules and launches. Every image holds all the built-in kernels, one global and one managed variable. */
#include "code.h"
#include "engine.h"

struct function {
    struct object object;
    const struct kernel *kernel;
    struct module *module;
    int attributes[16];
    bool is_set[16];
};
struct module {
    struct object object;
    struct region *global; /* every launch holds it, so it also stands for the code */
    struct region *managed; /* made when it is first asked for */
    LIST(struct function *) functions;
    bool is_library;
};

int module_load(void **handle, const void *image) {
    struct owner owner;
    TRY(context_current(&owner));
    if (!image) return BAD_VALUE;
    if (!*(const char *)image || !strncmp(image, "invalid", strlen("invalid"))) return BAD_IMAGE;
    struct module *module = object_new(MODULE, sizeof *module, owner);
    module->global = region_new(MODULE_MEMORY, owner, sizeof(unsigned), 0, NULL);
    memset(module->global->bytes, 0, module->global->size);
    return PUT(handle, object_handle(&module->object));
}

void module_delete(struct object *object) {
    struct module *module = (struct module *)object;
    EACH(function, module->functions) object_delete(&(*function)->object);
    CLEAR(module->functions);
    region_free(module->global);
    if (module->managed) region_free(module->managed);
    object_delete(object);
}

int module_unload(void *handle) {
    struct module *module;
    TRY(object_find(&module, MODULE, handle, OWN_CONTEXT) ?: capture_check_unsafe_call());
    access_check_idle(module->global);
    if (module->managed) access_check_idle(module->managed);
    module_delete(&module->object);
    return OK;
}

int module_function(void **handle, void *module_handle, const char *name) {
    struct module *module;
    TRY(object_find(&module, MODULE, module_handle, OWN_CONTEXT));
    const struct kernel *kernel = kernel_named(name);
    if (!kernel) return NOT_FOUND;
    EACH(known, module->functions)
        if ((*known)->kernel == kernel) return PUT(handle, object_handle(&(*known)->object));
    struct function *function = object_new(FUNCTION, sizeof *function, module->object.owner);
    function->kernel = kernel;
    function->module = module;
    PUSH(module->functions, function);
    return PUT(handle, object_handle(&function->object));
}

int module_global(void **pointer, size_t *size, void *handle, const char *name) {
    struct module *module;
    TRY(object_find(&module, MODULE, handle, OWN_CONTEXT));
    if (strcmp(name, "counter")) return NOT_FOUND;
    if (pointer) *pointer = (void *)module->global->device_address;
    if (size) *size = module->global->size;
    return OK;
}

int module_managed(void **pointer, size_t *size, void *handle, const char *name) {
    static const unsigned pair[] = {6, 7};
    struct module *module;
    TRY(object_find(&module, MODULE, handle, OWN_CONTEXT));
    if (strcmp(name, "pair")) return NOT_FOUND;
    if (!module->managed) {
        module->managed = region_new(MODULE_MEMORY, module->object.owner, sizeof pair, 0, NULL);
        memcpy(module->managed->bytes, pair, sizeof pair);
    }
    return PUT(pointer, (void *)module->managed->device_address) ?: PUT(size, sizeof pair);
}

/* The first attribute is the most threads in a block. Until set, the others give 100 more than their number. */
int function_attribute(int *value, int attribute, void *handle) {
    struct function *function;
    TRY(object_find(&function, FUNCTION, handle, ANY_CONTEXT));
    if ((size_t)attribute < LENGTH(function->is_set) && function->is_set[attribute])
        return PUT(value, function->attributes[attribute]);
    return PUT(value, attribute ? 100 + attribute : (int)kernel_bound(function->kernel));
}

int function_set_attribute(void *handle, int attribute, int value) {
    struct function *function;
    TRY(object_find(&function, FUNCTION, handle, OWN_CONTEXT));
    if ((size_t)attribute >= LENGTH(function->is_set)) return BAD_VALUE;
    function->is_set[attribute] = true;
    return PUT(&function->attributes[attribute], value);
}

int module_make_library(void *handle) {
    struct module *module;
    return object_find(&module, MODULE, handle, ANY_CONTEXT) ?: PUT(&module->is_library, true);
}

int function_refuse_library(void *handle, int status) {
    struct function *function;
    return object_find(&function, FUNCTION, handle, ANY_CONTEXT) ?: function->module->is_library ? status : OK;
}

int function_name(const char **name, void *handle) {
    struct function *function;
    return object_find(&function, FUNCTION, handle, NO_CONTEXT) ?: PUT(name, function->kernel->name);
}

int function_parameter(void *handle, size_t index, size_t *offset, size_t *size) {
    struct function *function;
    TRY(object_find(&function, FUNCTION, handle, ANY_CONTEXT));
    const struct kernel *kernel = function->kernel;
    if (index >= LENGTH(kernel->sizes) || !kernel->sizes[index]) return BAD_VALUE;
    if (size) *size = kernel->sizes[index];
    return PUT(offset, kernel_offset(kernel, index));
}

int launch_read_extra(struct launch *launch, void **extra, void *pointer_key, void *size_key, void *end_key) {
    for (; extra && *extra != end_key; extra += 2) {
        if (*extra == pointer_key) launch->packed = extra[1];
        else if (*extra == size_key) launch->packed_size = *(size_t *)extra[1];
        else return violation(BAD_VALUE, "argument", "%p is not a key of the extra options", *extra);
    }
    return launch->packed && launch->parameters ? violation(BAD_VALUE, "argument", "parameters given twice") : OK;
}

static int check_shape(const struct launch *launch, int device) {
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (!launch->grid[axis] || launch->grid[axis] > device_fact(device, "maxGridSize", axis)) return BAD_VALUE;
        if (!launch->block[axis] || launch->block[axis] > device_fact(device, "maxThreadsDim", axis)) return BAD_VALUE;
        threads *= launch->block[axis];
    }
    if (threads > (uint64_t)device_fact(device, "maxThreadsPerBlock", 0)) return BAD_VALUE;
    return launch->shared_bytes > device_fact(device, "sharedMemPerBlock", 0) ? BAD_VALUE : OK;
}

static int read_parameters(struct op *op, const struct launch *launch) {
    const struct kernel *kernel = op->launch.kernel;
    for (size_t i = 0; kernel->sizes[i]; i++) {
        size_t offset = kernel_offset(kernel, i), size = kernel->sizes[i];
        const void *value = launch->parameters ? launch->parameters[i] : NULL;
        if (launch->packed && offset + size <= launch->packed_size) value = (const char *)launch->packed + offset;
        if (!value) return violation(BAD_VALUE, "argument", "parameter %zu of %s is missing", i, kernel->name);
        memcpy(op->launch.parameters + offset, value, size);
    }
    return OK;
}

int function_launch(void *handle, struct launch *launch, void *stream_handle) {
    struct stream *stream;
    struct function *function;
    TRY(stream_find(&stream, stream_handle, OWN_CONTEXT) ?: object_find(&function, FUNCTION, handle, OWN_CONTEXT));
    const struct kernel *kernel = function->kernel;
    struct region *global = function->module->global;
    struct op op = {.name = kernel->name, .owner = stream->object.owner, .run = kernel->run, .launch.kernel = kernel};
    TRY(check_shape(launch, op.owner.context->device) ?: read_parameters(&op, launch));
    if (launch->block[0] * launch->block[1] * launch->block[2] > kernel_bound(kernel))
        return vendor.over_bounds ?: BAD_VALUE;
    memcpy(op.launch.grid, launch->grid, sizeof launch->grid);
    memcpy(op.launch.block, launch->block, sizeof launch->block);
    op.spans[op.span_count++] = (struct span){global, global->bytes, global->size, HOLD};
    if (kernel->declare) kernel->declare(&op);
    return stream_submit(stream, &op);
}
