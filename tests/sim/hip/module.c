/* HIP: modules and launches. */
#include "front.h"

hipError_t hipModuleLoadData(hipModule_t *out, const void *image) { CALL(module_load((void **)out, image)); }
hipError_t hipModuleUnload(hipModule_t module) { CALL(module_unload(module)); }

hipError_t hipModuleLoadDataEx(hipModule_t *out, const void *image, unsigned count, hipJitOption *keys, void **values) {
    CALL(count && !(keys && values) ? BAD_VALUE : module_load((void **)out, image));
}

hipError_t hipModuleGetFunction(hipFunction_t *out, hipModule_t module, const char *name) {
    CALL(module_function((void **)out, module, name));
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *out, size_t *size, hipModule_t module, const char *name) {
    CALL(module_global(out, size, module, name));
}

hipError_t hipFuncGetAttribute(int *out, hipFunction_attribute attribute, hipFunction_t function) {
    CALL(STICKY_FAULT ?: function_attribute(out, attribute, function));
}

/* HIP counts the threads along an axis in 32 bits. Some releases let that count wrap. */
static int check_total(struct launch *launch) {
    for (int axis = 0; axis < 3; axis++) {
        if ((uint64_t)launch->grid[axis] * launch->block[axis] <= UINT32_MAX) continue;
        if (!SINCE(7, 0) || SINCE(7, 14)) return BAD_VALUE;
        launch->grid[axis] = launch->grid[axis] * launch->block[axis] / launch->block[axis];
    }
    return OK;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream, void **parameters, void **extra) {
    struct launch launch = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, parameters, NULL, 0};
    CALL(launch_read_extra(&launch, extra, HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE,
                           HIP_LAUNCH_PARAM_END)
         ?: check_total(&launch) ?: function_launch(function, &launch, stream));
}
