// A CUDA driver that does nothing, so that only the wrapper's cost is left.

#include <stddef.h>

#define SUCCEEDS(name) int name() { return 0; }
#define GIVES(name, type, value) int name(type *out) { *out = value; return 0; }

GIVES(cuDriverGetVersion, int, 13000)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuDeviceGet, int, 0)
GIVES(cuDeviceGetAttribute, int, 1)
GIVES(cuDevicePrimaryCtxRetain, size_t, 256)
GIVES(cuCtxGetCurrent, size_t, 256)
GIVES(cuMemAlloc_v2, size_t, 256)
GIVES(cuStreamCreateWithPriority, size_t, 256)
GIVES(cuModuleLoadData, size_t, 256)
GIVES(cuModuleGetFunction, size_t, 256)

SUCCEEDS(cuInit) SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuModuleUnload) SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuThreadExchangeStreamCaptureMode) SUCCEEDS(cuStreamQuery) SUCCEEDS(cuMemFree_v2) SUCCEEDS(cuMemsetD8Async) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamDestroy_v2)

// The rest of the benchmark's table of raw calls.
SUCCEEDS(cuMemHostAlloc) SUCCEEDS(cuMemAllocAsync) SUCCEEDS(cuMemFreeAsync) SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemcpyDtoHAsync_v2) SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventRecord) SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuStreamCreate) SUCCEEDS(cuStreamBeginCapture_v2) SUCCEEDS(cuStreamEndCapture)
SUCCEEDS(cuGraphInstantiateWithFlags) SUCCEEDS(cuGraphLaunch)

int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = *total = (size_t)1 << 34, 0; }

// Three pointers and a count, so that the check of the arguments is timed too.
int cuFuncGetParamInfo(void *function, size_t index, size_t *offset, size_t *size) {
    *offset = 8 * index, *size = index < 3 ? 8 : 4;
    return index > 3;
}

// The allocator's pages.
GIVES(cuMemGetAllocationGranularity, size_t, 2 << 20)
GIVES(cuMemAddressReserve, size_t, (size_t)1 << 40)
GIVES(cuMemCreate, size_t, 256)
SUCCEEDS(cuMemMap) SUCCEEDS(cuMemSetAccess) SUCCEEDS(cuMemRelease) SUCCEEDS(cuMemUnmap) SUCCEEDS(cuMemAddressFree)
