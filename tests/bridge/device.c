/* Start-up, errors and devices. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../sim/engine/attributes.h"
#include "bridge.h"

/* NVIDIA's symbols are left undefined when this is linked. Each is bound to these libraries at its first call. */
static void open_library(const char *variable, const char *name) {
    if (dlopen(getenv(variable) ?: name, RTLD_LAZY | RTLD_GLOBAL)) return;
    fprintf(stderr, "bridge: %s\n", dlerror());
    exit(1);
}

__attribute__((constructor)) static void open_libraries(void) {
    open_library("GPUBIND_CUDA_LIBRARY", "libcuda.so.1");
    open_library("GPUBIND_NVRTC_LIBRARY", "libnvrtc.so.13");
}

#define ERRORS(X) \
    X(hipSuccess, CUDA_SUCCESS) \
    X(hipErrorInvalidValue, CUDA_ERROR_INVALID_VALUE) \
    X(hipErrorOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY) \
    X(hipErrorNotInitialized, CUDA_ERROR_NOT_INITIALIZED) \
    X(hipErrorDeinitialized, CUDA_ERROR_DEINITIALIZED) \
    X(hipErrorNoDevice, CUDA_ERROR_NO_DEVICE) \
    X(hipErrorInvalidDevice, CUDA_ERROR_INVALID_DEVICE) \
    X(hipErrorInvalidImage, CUDA_ERROR_INVALID_IMAGE) \
    X(hipErrorInvalidKernelFile, CUDA_ERROR_INVALID_PTX) \
    X(hipErrorInvalidContext, CUDA_ERROR_INVALID_CONTEXT) \
    X(hipErrorInvalidHandle, CUDA_ERROR_INVALID_HANDLE) \
    X(hipErrorUnsupportedLimit, CUDA_ERROR_UNSUPPORTED_LIMIT) \
    X(hipErrorNotFound, CUDA_ERROR_NOT_FOUND) \
    X(hipErrorNotReady, CUDA_ERROR_NOT_READY) \
    X(hipErrorIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS) \
    X(hipErrorLaunchOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) \
    X(hipErrorPeerAccessAlreadyEnabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) \
    X(hipErrorAssert, CUDA_ERROR_ASSERT) \
    X(hipErrorHostMemoryAlreadyRegistered, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) \
    X(hipErrorLaunchFailure, CUDA_ERROR_LAUNCH_FAILED) \
    X(hipErrorNotSupported, CUDA_ERROR_NOT_SUPPORTED) \
    X(hipErrorStreamCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) \
    X(hipErrorStreamCaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)

hipError_t translate(CUresult result) {
#define X(hip, cuda) if (result == cuda) return hip;
    ERRORS(X)
#undef X
    return hipErrorUnknown;
}

const char *hipGetErrorString(hipError_t error) {
    const char *text = "an error of CUDA's that the bridge does not know";
#define X(hip, cuda) if (error == hip) cuGetErrorString(cuda, &text);
    ERRORS(X)
#undef X
    return text;
}

enum { MOST_DEVICES = 64 };
static _Thread_local int current;

CUresult context_of(int device, CUcontext *context) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static CUcontext contexts[MOST_DEVICES];
    if (device < 0 || device >= MOST_DEVICES) return CUDA_ERROR_INVALID_DEVICE;
    pthread_mutex_lock(&lock);
    CUresult result = CUDA_SUCCESS;
    if (!contexts[device]) result = cuInit(0) ?: cuDevicePrimaryCtxRetain(&contexts[device], device);
    *context = contexts[device];
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult enter(void) {
    CUcontext context;
    return context_of(current, &context) ?: cuCtxSetCurrent(context);
}

hipError_t hipSetDevice(int device) {
    CUcontext context;
    CUresult result = context_of(device, &context);
    if (!result) current = device;
    return translate(result);
}

hipError_t hipGetDevice(int *device) { return *device = current, hipSuccess; }
hipError_t hipRuntimeGetVersion(int *version) { return *version = HIP_VERSION, hipSuccess; }
hipError_t hipGetDeviceCount(int *count) { return translate(cuInit(0) ?: cuDeviceGetCount(count)); }
hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) { FORWARD(cuDeviceGet(device, ordinal)); }
hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) { FORWARD(cuDeviceGetName(name, size, device)); }
hipError_t hipDeviceGetPCIBusId(char *id, int size, int device) { FORWARD(cuDeviceGetPCIBusId(id, size, device)); }
hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) { FORWARD(cuDeviceTotalMem(bytes, device)); }
hipError_t hipDeviceSynchronize(void) { FORWARD(cuCtxSynchronize()); }
hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) { FORWARD(cuDeviceCanAccessPeer(can, device, peer)); }

hipError_t hipDeviceComputeCapability(int *major, int *minor, hipDevice_t device) {
    return hipDeviceGetAttribute(major, hipDeviceAttributeComputeCapabilityMajor, device)
           ?: hipDeviceGetAttribute(minor, hipDeviceAttributeComputeCapabilityMinor, device);
}

hipError_t hipDeviceGetLimit(size_t *value, enum hipLimit_t limit) {
    if (limit != hipLimitMallocHeapSize) return hipErrorUnsupportedLimit;
    FORWARD(cuCtxGetLimit(value, CU_LIMIT_MALLOC_HEAP_SIZE));
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    CUcontext context;
    FORWARD(context_of(peer, &context) ?: cuCtxEnablePeerAccess(context, flags));
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    switch (attribute) {
#define X(field, index, hip, cuda) \
    case hipDeviceAttribute##hip: FORWARD(cuDeviceGetAttribute(value, CU_DEVICE_ATTRIBUTE_##cuda, device));
        ATTRIBUTES(X)
#undef X
    case hipDeviceAttributeImageSupport: return *value = 1, hipSuccess;
    default: return hipErrorInvalidValue;
    }
}

/* A field is an `int`, an array of them, or a `size_t` that is still zero and so takes an `int` at its start. */
hipError_t hipGetDeviceProperties(hipDeviceProp_t *out, int device) {
    memset(out, 0, sizeof *out);
    /* The compiler is not told this. It is an architecture whose warps are as wide as NVIDIA's. */
    strcpy(out->gcnArchName, "gfx1100");
#define X(field, index, hip, cuda) \
    ?: cuDeviceGetAttribute((int *)&out->field + index, CU_DEVICE_ATTRIBUTE_##cuda, device)
    FORWARD(cuDeviceGetName(out->name, sizeof out->name, device)
            ?: cuDeviceTotalMem(&out->totalGlobalMem, device) ATTRIBUTES(X));
#undef X
}
