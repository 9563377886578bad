/* HIP: attributes, occupancy, the other launches, libraries and the linker. */
#include "../engine/code.h"
#include "front.h"

static int look_up(const void *f) { return function_refuse_library((void *)f, hipErrorInvalidDeviceFunction); }

hipError_t hipFuncSetAttribute(const void *f, hipFuncAttribute key, int value) {
    CALL(look_up(f) ?: function_set_attribute((void *)f, key, value));
}

hipError_t hipFuncSetCacheConfig(const void *f, hipFuncCache_t config) {
    CALL(config > 3 ? BAD_VALUE : SINCE(7, 14) ? look_up(f) : function_check((void *)f));
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *out, hipFunction_t f, int size, size_t shared) {
    CALL(function_blocks(out, f, size, shared));
}

hipError_t hipModuleOccupancyMaxPotentialBlockSize(int *blocks, int *size, hipFunction_t f, size_t shared, int limit) {
    CALL(function_best_blocks(blocks, size, f, shared, limit));
}

/* hip_ext.h is C++, and before 6.1 so is this symbol. */
EXPORT hipError_t hipExtModuleLaunchKernel(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,
                                           size_t, hipStream_t, void **, void **, hipEvent_t, hipEvent_t, uint32_t)
#if !SINCE(6, 1)
    __asm__("_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j")
#endif
    ;

hipError_t hipExtModuleLaunchKernel(hipFunction_t f, uint32_t all_x, uint32_t all_y, uint32_t all_z, uint32_t x,
                                    uint32_t y, uint32_t z, size_t shared, hipStream_t stream, void **values,
                                    void **extra, hipEvent_t start, hipEvent_t stop, uint32_t flags) {
    struct launch launch = {{x ? all_x / x : 0, y ? all_y / y : 0, z ? all_z / z : 0}, {x, y, z},
                            shared, values, NULL, 0};
    CALL((extra || flags ? UNSUPPORTED : OK) ?: (start ? event_record(start, stream, 0) : OK)
         ?: function_launch(f, &launch, stream) ?: (stop ? event_record(stop, stream, 0) : OK));
}

#if SINCE(5, 7)
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned x,
                                            unsigned y, unsigned z, unsigned shared, hipStream_t stream,
                                            void **values) {
    CALL(function_launch(f, &(struct launch){{gx, gy, gz}, {x, y, z}, shared, values, NULL, 0}, stream));
}
#endif

hipError_t hipGetSymbolAddress(void **out, const void *symbol) {
    CALL(module_global(out, NULL, (void *)symbol, "counter"));
}

hipError_t hipGetSymbolSize(size_t *out, const void *symbol) {
    CALL(module_global(NULL, out, (void *)symbol, "counter"));
}

const char *hipKernelNameRef(const hipFunction_t f) {
    const char *name = NULL;
    call_leave(call_enter(__func__, true) ?: function_name(&name, f));
    return name;
}

#if SINCE(6, 2)
hipError_t hipGetFuncBySymbol(hipFunction_t *out, const void *stub) {
    CALL(function_check((void *)stub) ?: PUT(out, (void *)stub));
}
#endif

#if SINCE(6, 4)
hipError_t hipLinkCreate(unsigned count, hipJitOption *keys, void **values, hipLinkState_t *out) {
    CALL(count || keys || values ? BAD_VALUE : linker_create((void **)out, NULL));
}

hipError_t hipLinkAddData(hipLinkState_t state, hipJitInputType kind, void *data, size_t size, const char *name,
                          unsigned count, hipJitOption *keys, void **values) {
    CALL(kind != hipJitInputSpirv || !name || count || keys || values ? BAD_VALUE
         : linker_add(state, data, size, false));
}

hipError_t hipLinkComplete(hipLinkState_t state, void **out, size_t *size) { CALL(linker_complete(state, out, size)); }
hipError_t hipLinkDestroy(hipLinkState_t state) { CALL(linker_destroy(state)); }
#endif

#if SINCE(7, 0)
static bool is_cooperative(const hipLaunchAttribute *it) {
    return it->id == hipLaunchAttributeCooperative && it->value.cooperative;
}

hipError_t hipDrvLaunchKernelEx(const HIP_LAUNCH_CONFIG *config, hipFunction_t f, void **values, void **extra) {
    CALL(extra || (config->numAttrs && !is_cooperative(config->attrs))
             ? BAD_VALUE
             : function_launch(f, LAUNCH_OF(config, values), config->hStream));
}
#endif

#if SINCE(7, 1)
/* The options are null, so headers that stand in may spell them as they like. */
#if SINCE(7, 2) && !defined(CLAIMED_MINOR)
#define LIST_OF *
#else
#define LIST_OF **
#endif
hipError_t hipLibraryLoadData(hipLibrary_t *out, const void *image, hipJitOption LIST_OF jit_keys, void **jit_values,
                              unsigned jit_count, hipLibraryOption LIST_OF keys, void **values, unsigned count) {
    CALL(jit_keys || jit_values || jit_count || keys || values || count
             ? BAD_VALUE
             : module_load((void **)out, image) ?: module_make_library(*out));
}

hipError_t hipLibraryUnload(hipLibrary_t library) { CALL(module_unload(library)); }

hipError_t hipLibraryGetKernel(hipKernel_t *out, hipLibrary_t library, const char *name) {
    CALL(module_function((void **)out, library, name));
}

hipError_t hipLibraryGetKernelCount(unsigned *out, hipLibrary_t library) { CALL(module_count(out, library)); }
hipError_t hipModuleGetFunctionCount(unsigned *out, hipModule_t module) { CALL(module_count(out, module)); }
#endif

#if SINCE(7, 2)
hipError_t hipLibraryEnumerateKernels(hipKernel_t *out, unsigned room, hipLibrary_t library) {
    CALL(module_list((void **)out, room, library));
}

hipError_t hipKernelGetName(const char **out, hipKernel_t kernel) { CALL(function_name(out, kernel)); }
#endif

#if SINCE(7, 14)
/* A kernel's handle is its function's, and hidden arguments are not listed. */
hipError_t hipKernelGetParamInfo(hipKernel_t kernel, size_t index, size_t *offset, size_t *size) {
    CALL(function_parameter(kernel, index, offset, size));
}

/* HIP looks the device up in a list that holds only the current one. */
hipError_t hipKernelGetAttribute(int *out, hipFunction_attribute key, hipKernel_t kernel, hipDevice_t device) {
    CALL(device ? BAD_DEVICE : function_attribute(out, key, kernel));
}

hipError_t hipKernelSetAttribute(hipFunction_attribute key, int value, hipKernel_t kernel, hipDevice_t device) {
    CALL(device ? BAD_DEVICE : function_set_attribute(kernel, key, value));
}

hipError_t hipLibraryGetGlobal(void **out, size_t *size, hipLibrary_t library, const char *name) {
    CALL(module_global(out, size, library, name));
}

hipError_t hipLibraryGetManaged(void **out, size_t *size, hipLibrary_t library, const char *name) {
    CALL(module_managed(out, size, library, name));
}
#endif
