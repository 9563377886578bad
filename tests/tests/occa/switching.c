/* Stands before the real OCCA, and treats the thread's context as its CUDA and HIP modes do: some calls set it, and others
   count on it. It is also the two functions of each driver. Each call that can block first calls `meanwhile`. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <occa.h>
#include <stdint.h>
#include <string.h>
#if __has_include(<occa/c/experimental/memoryPool.h>)
#include <occa/c/experimental/memoryPool.h>
#endif

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static _Thread_local intptr_t current;
static struct { void *device; const char *mode; intptr_t id; } gpu;
void (*meanwhile)(const char *call);

int cuCtxGetCurrent(intptr_t *context) { return *context = current, 0; }
int cuCtxSetCurrent(intptr_t context) { return current = context, 0; }
int hipGetDevice(int *device) { return *device = (int)current, 0; }
int hipSetDevice(int device) { return current = device, 0; }

occaDevice occaCreateDevice(occaType properties) {
    if (!occaJsonObjectHas(properties, "device_id")) return REAL(occaCreateDevice)(properties);
    gpu.mode = strcmp(occaJsonGetString(occaJsonObjectGet(properties, "mode", occaUndefined)), "HIP") ? "CUDA" : "HIP";
    current = gpu.id = occaJsonGetNumber(occaJsonObjectGet(properties, "device_id", occaUndefined), OCCA_INT32).value.int32_;
    occaDevice device = occaCreateDeviceFromString("{mode: 'Serial'}");
    gpu.device = device.value.ptr;
    return device;
}

const char *occaDeviceMode(occaDevice device) { return device.value.ptr == gpu.device ? gpu.mode : REAL(occaDeviceMode)(device); }
bool occaDeviceHasSeparateMemorySpace(occaDevice device) { return device.value.ptr == gpu.device; }

#define SETS(type, name, parameters, arguments) \
    type name parameters { return current = gpu.id, REAL(name) arguments; }
#define BLOCKS(type, name, parameters, arguments) \
    type name parameters { \
        assert(current == gpu.id); \
        if (meanwhile) meanwhile(#name); \
        return REAL(name) arguments; \
    }

SETS(occaStream, occaDeviceCreateStream, (occaDevice d, occaJson p), (d, p))
SETS(occaStreamTag, occaDeviceTagStream, (occaDevice d), (d))
SETS(occaKernel, occaDeviceBuildKernelFromString, (occaDevice d, const char *s, const char *n, const occaJson p), (d, s, n, p))
BLOCKS(occaMemory, occaDeviceTypedMalloc, (occaDevice d, const occaUDim_t n, const occaDtype t, const void *s, occaJson p), (d, n, t, s, p))
BLOCKS(occaMemory, occaMemoryPoolTypedReserve, (occaMemoryPool p, const occaUDim_t n, const occaDtype t), (p, n, t))
BLOCKS(void, occaMemoryPoolResize, (occaMemoryPool p, const occaUDim_t n), (p, n))
BLOCKS(void, occaCopyMemToPtr, (void *d, occaMemory s, const occaUDim_t n, const occaUDim_t o, occaJson p), (d, s, n, o, p))
BLOCKS(void, occaKernelRunWithArgs, (occaKernel k, const int n, occaType *a), (k, n, a))
BLOCKS(void, occaDeviceFinish, (occaDevice d), (d))
BLOCKS(void, occaDeviceFinishAll, (occaDevice d), (d))
BLOCKS(void, occaDeviceWaitForTag, (occaDevice d, occaStreamTag t), (d, t))
BLOCKS(double, occaDeviceTimeBetweenTags, (occaDevice d, occaStreamTag s, occaStreamTag e), (d, s, e))

void occaFree(occaType *value) {
    if (value->type == OCCA_MEMORY && meanwhile) meanwhile("occaFree");
    REAL(occaFree)(value);
}
