/* Arrays are device memory with rows that have no gaps. A texture samples nothing: it only gives whole elements. */
#include "spatial.h"

#include "engine.h"
#include "flaws.h"

enum { PITCH_ALIGNMENT = 256, MAX_SIZE = 65536, MAX_LEVELS = 17, TO = 0, FROM = 1 };

struct spatial {
    struct object object;
    enum spatial_sort sort;
    struct region *own; /* what is freed with it. Where it has no elements, one byte that its launches hold */
    struct shape shape;
    const void *elements;
    bool lent; /* a level that goes with its mipmapped array */
    void *levels[MAX_LEVELS];
    struct texels texels;
};

static size_t or_one(size_t length) { return length ?: 1; }

size_t shape_element(const struct shape *shape) {
    static const unsigned char sizes[] = {[1] = 1, 2, 4, [8] = 1, 2, 4, [16] = 2, [32] = 4};
    bool known = shape->format < LENGTH(sizes) && shape->channels <= 4 && shape->channels != 3;
    return known ? sizes[shape->format] * shape->channels : 0;
}

static size_t shape_bytes(const struct shape *shape) {
    return shape_element(shape) * shape->width * or_one(shape->height) * or_one(shape->depth);
}

static int find(struct spatial **found, void *handle, enum spatial_sort sort, enum need need) {
    TRY(object_find(found, SPATIAL, handle, need));
    return (*found)->sort == sort ? OK : violation(BAD_HANDLE, "handle", "%p is another sort of object", handle);
}

static struct spatial *make(enum spatial_sort sort, struct owner owner, size_t bytes) {
    struct spatial *made = object_new(SPATIAL, sizeof *made, owner);
    made->sort = sort;
    made->own = region_new(DEVICE_MEMORY, owner, bytes, 0, NULL);
    made->elements = (void *)made->own->device_address;
    return made;
}

int pitched_allocate(void **pointer, size_t *pitch, size_t width, size_t height) {
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    return memory_allocate(pointer, DEVICE_MEMORY, *pitch * height, 0);
}

static bool is_possible(const struct shape *s) {
    if (!shape_element(s) || !s->width || s->width > MAX_SIZE || s->height > MAX_SIZE || s->depth > MAX_SIZE)
        return false;
    if (s->flags > 15 || (s->flags & ARRAY_GATHER && (!s->height || s->depth))) return false;
    if (s->flags & ARRAY_CUBEMAP)
        return s->width == s->height && (s->flags & ARRAY_LAYERED ? s->depth && s->depth % 6 == 0 : s->depth == 6);
    return s->flags & ARRAY_LAYERED ? s->depth : s->height || !s->depth;
}

int array_create(void **handle, struct shape shape, unsigned levels) {
    struct owner owner;
    TRY(context_current(&owner) ?: capture_check_unsafe_call());
    if (!settings.images) return UNSUPPORTED;
    if (!is_possible(&shape) || levels > MAX_LEVELS) return BAD_VALUE;
    if (shape_bytes(&shape) > settings.device_memory) return OUT_OF_MEMORY;
    struct spatial *array = make(levels ? A_MIPMAP : AN_ARRAY, owner, levels ? 1 : shape_bytes(&shape));
    array->shape = shape;
    for (unsigned i = 0; i < levels; i++) {
        struct spatial *level = make(AN_ARRAY, owner, shape_bytes(&shape));
        level->shape = shape, level->lent = true;
        array->levels[i] = object_handle(&level->object);
        shape.width -= shape.width > 1 ? (shape.width + 1) / 2 : 0;
        shape.height -= shape.height > 1 ? (shape.height + 1) / 2 : 0;
        if (!(shape.flags & (ARRAY_LAYERED | ARRAY_CUBEMAP)))
            shape.depth -= shape.depth > 1 ? (shape.depth + 1) / 2 : 0;
    }
    return PUT(handle, object_handle(&array->object));
}

int array_describe(struct shape *shape, void *handle) {
    struct spatial *array;
    return find(&array, handle, AN_ARRAY, ANY_CONTEXT) ?: PUT(shape, array->shape);
}

int mipmap_requirements(size_t *size, size_t *alignment, void *handle) {
    struct spatial *mipmap;
    TRY(find(&mipmap, handle, A_MIPMAP, ANY_CONTEXT));
    return PUT(size, shape_bytes(&mipmap->shape)) ?: PUT(alignment, PITCH_ALIGNMENT);
}

int array_level(void **handle, void *mipmap_handle, unsigned index, bool separate) {
    struct spatial *mipmap, *level;
    TRY(find(&mipmap, mipmap_handle, A_MIPMAP, OWN_CONTEXT));
    if (index >= MAX_LEVELS || !mipmap->levels[index]) return BAD_VALUE;
    if (!separate) return PUT(handle, mipmap->levels[index]);
    TRY(find(&level, mipmap->levels[index], AN_ARRAY, OWN_CONTEXT));
    struct spatial *view = make(AN_ARRAY, level->object.owner, 1);
    view->shape = level->shape, view->elements = level->elements;
    return PUT(handle, object_handle(&view->object));
}

static void destroy(struct spatial *object) {
    for (size_t i = 0; i < MAX_LEVELS && object->levels[i]; i++) {
        struct spatial *level;
        if (!find(&level, object->levels[i], AN_ARRAY, NO_CONTEXT)) destroy(level);
    }
    access_check_idle(object->own);
    region_free(object->own);
    object_delete(&object->object);
}

int spatial_destroy(void *handle, enum spatial_sort sort) {
    struct spatial *object;
    TRY(find(&object, handle, sort, OWN_CONTEXT) ?: capture_check_unsafe_call());
    if (object->lent) return violation(BAD_HANDLE, "handle", "%p belongs to its mipmapped array", handle);
    /* What it was made from must outlive it. */
    struct span span;
    if (object->texels.pointer) TRY(span_find(&span, object->texels.pointer, 1, HOLD));
    destroy(object);
    return OK;
}

int texels_create(void **handle, enum spatial_sort sort, const struct texels *given) {
    struct owner owner;
    struct spatial *array;
    struct span span;
    struct texels texels = *given;
    TRY(context_current(&owner) ?: settings.images ? OK : UNSUPPORTED);
    if (texels.array) {
        TRY(find(&array, texels.array, texels.sort, OWN_CONTEXT));
        if (texels.sort == A_MIPMAP) TRY(find(&array, array->levels[0], AN_ARRAY, OWN_CONTEXT));
        if (sort == A_SURFACE && !(array->shape.flags & ARRAY_SURFACE)) return BAD_VALUE;
        texels.pointer = array->elements, texels.height = or_one(array->shape.height);
        texels.pitch = texels.row_bytes = array->shape.width * shape_element(&array->shape);
    } else if ((uintptr_t)texels.pointer % PITCH_ALIGNMENT || (texels.height > 1 && texels.pitch % PITCH_ALIGNMENT)) {
        return BAD_VALUE;
    }
    size_t size = (texels.height - 1) * texels.pitch + texels.row_bytes;
    TRY(span_find_on_device(&span, texels.pointer, size, HOLD, owner.context));
    if (vendor.textures_mind_mappings && leaves_mapping(texels.pointer, size))
        violation(OK, "out-of-bounds", "the texture leaves its mapping, and would read other memory");
    struct spatial *object = make(sort, owner, 1);
    object->texels = texels;
    return PUT(handle, object_handle(&object->object));
}

int texels_describe(void *out, size_t size, int descriptor, void *handle, enum spatial_sort sort) {
    struct spatial *object;
    TRY(find(&object, handle, sort, OWN_CONTEXT));
    memcpy(out, object->texels.descriptors[descriptor], size);
    return OK;
}

/* ---- Copies and fills */

static unsigned char *row(struct op *op, int side, size_t index) {
    size_t y = index % op->box.size[1], z = index / op->box.size[1];
    return op->spans[side].bytes + y * op->box.steps[side][0] + z * op->box.steps[side][1];
}

static void run_box_copy(struct op *op) {
    for (size_t i = 0; i < op->box.size[1] * op->box.size[2]; i++)
        memcpy(row(op, TO, i), row(op, FROM, i), op->box.size[0]);
}

static void run_box_fill(struct op *op) {
    for (size_t i = 0; i < op->box.size[1]; i++)
        for (size_t at = 0; at < op->box.size[0]; at += op->box.width)
            memcpy(row(op, TO, i) + at, &op->box.value, op->box.width);
}

static bool has_row_layers(const struct box_side *side) {
    struct shape shape;
    return side->array && !array_describe(&shape, side->array) && shape.flags & ARRAY_LAYERED && !shape.height;
}

static int find_box(struct op *op, int index, struct box_side side, bool as_rows, struct context *context) {
    const size_t *size = op->box.size;
    if (!side.array == !side.pointer) return violation(BAD_VALUE, "argument", "a side needs an array or an address");
    if (side.array) {
        struct spatial *array;
        TRY(find(&array, side.array, AN_ARRAY, ANY_CONTEXT));
        size_t element = shape_element(&array->shape);
        if (side.x % element || size[0] % element) return violation(BAD_VALUE, "argument", "it splits an element");
        if (array->object.owner.context != (side.context ?: context))
            return violation(BAD_VALUE, "context", "the array is another device's");
        side.pointer = array->elements, side.pitch = array->shape.width * element;
        side.rows = as_rows ? array->shape.depth : or_one(array->shape.height);
        if (as_rows) side.y = side.z, side.z = 0;
    } else if (side.context) {
        TRY(copy_check_owner(side.pointer, side.context));
    }
    if (side.x + size[0] > side.pitch || side.y + size[1] > side.rows)
        return violation(BAD_VALUE, "out-of-bounds", "the box is wider than the pitch, or higher than a slice");
    size_t *steps = op->box.steps[index];
    steps[0] = side.pitch, steps[1] = side.pitch * side.rows;
    const char *first = (const char *)side.pointer + side.x + side.y * steps[0] + side.z * steps[1];
    size_t hull = (size[2] - 1) * steps[1] + (size[1] - 1) * steps[0] + size[0];
    TRY(span_find(&op->spans[index], first, hull, index == TO ? WRITE : READ));
    if (!op->spans[index].region) return violation(BAD_VALUE, "argument", "%p is pageable memory", first);
    if (!side.array && side.side != ANY_SIDE && (side.side == DEVICE_SIDE) != is_device_address(first))
        return violation(BAD_VALUE, "argument", "%p is not of the memory type that was named", first);
    return OK;
}

int box_copy(struct box_side to, struct box_side from, const size_t size[3], void *handle) {
    struct stream *stream;
    TRY(stream_find(&stream, handle, OWN_CONTEXT));
    if (!size[0] || !size[1] || !size[2]) return violation(BAD_VALUE, "argument", "the box is empty");
    struct shape shape;
    if (to.array && to.array == from.array && to.z != from.z && !array_describe(&shape, to.array) &&
        shape.flags & (ARRAY_LAYERED | ARRAY_CUBEMAP))
        return violation(BAD_VALUE, "argument", "a real CUDA driver takes one layer of an array for both sides");
    bool as_rows[] = {has_row_layers(&to), has_row_layers(&from)};
    bool swap = as_rows[TO] || as_rows[FROM];
    struct op op = {.run = run_box_copy, .span_count = 2, .box.size = {size[0], size[1 + swap], size[2 - swap]}};
    /* After the swap, memory is stepped by rows for as long as the allocation lasts. */
    for (struct box_side *side = &to; swap && side; side = side == &to ? &from : NULL) {
        if (side->array) continue;
        side->pointer = (const char *)side->pointer + side->x + (side->y + side->z * side->rows) * side->pitch;
        side->x = side->y = side->z = 0, side->rows = size[2];
    }
    struct context *context = stream->object.owner.context;
    TRY(find_box(&op, TO, to, as_rows[TO], context) ?: find_box(&op, FROM, from, as_rows[FROM], context));
    return stream_submit(stream, &op);
}

int box_fill(void *to, size_t pitch, uint32_t value, size_t width, size_t count, size_t height, void *handle) {
    struct stream *stream;
    struct op op = {.run = run_box_fill, .span_count = 1, .box = {{count * width, height, 1}, {{pitch}}, width, value}};
    TRY(stream_find(&stream, handle, OWN_CONTEXT));
    if (!count || !height || count * width > pitch || ((uintptr_t)to | pitch) % width)
        return violation(BAD_VALUE, "argument", "the rows are empty, misaligned or longer than their pitch");
    TRY(span_find_on_device(op.spans, to, (height - 1) * pitch + count * width, WRITE, stream->object.owner.context));
    return stream_submit(stream, &op);
}

/* ---- The kernels of textures.cu. Spans 1 and 2 are the object and its elements, and the pitch replaces the handle. */

static void *parameter(struct op *op, size_t index) {
    return op->launch.parameters + kernel_offset(op->launch.kernel, index);
}

static void use(struct op *op, const void *pointer, size_t size, enum mode mode) {
    if (span_find_on_device(&op->spans[op->span_count++], pointer, size, mode, op->owner.context))
        op->fault = BAD_ADDRESS;
}

static void use_object(struct op *op, enum spatial_sort sort, size_t width_index, enum mode mode) {
    struct spatial *object;
    if ((op->fault = find(&object, *(void **)parameter(op, 0), sort, OWN_CONTEXT))) return;
    size_t width = *(unsigned *)parameter(op, width_index), n = *(unsigned *)parameter(op, width_index + 1);
    use(op, object->elements, 1, HOLD);
    use(op, object->texels.pointer, (n - 1) / width * object->texels.pitch + ((n - 1) % width + 1) * 4, mode);
    *(size_t *)parameter(op, 0) = object->texels.pitch;
}

static unsigned *texel(struct op *op, size_t width_index, size_t i) {
    size_t width = *(unsigned *)parameter(op, width_index);
    return (unsigned *)(op->spans[2].bytes + i / width * *(size_t *)parameter(op, 0)) + i % width;
}

void declare_fetch(struct op *op) {
    use_object(op, A_TEXTURE, 2, READ);
    use(op, *(void **)parameter(op, 1), *(unsigned *)parameter(op, 3) * 4, WRITE);
}

void run_fetch(struct op *op) {
    for (size_t i = 0; i < *(unsigned *)parameter(op, 3); i++) ((unsigned *)op->spans[3].bytes)[i] = *texel(op, 2, i);
}

void declare_bump(struct op *op) { use_object(op, A_SURFACE, 1, WRITE); }

void run_bump(struct op *op) {
    for (size_t i = 0; i < *(unsigned *)parameter(op, 2); i++) ++*texel(op, 1, i);
}
