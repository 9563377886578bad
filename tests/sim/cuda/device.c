/* CUDA: versions, errors, devices and contexts. */
#include "../engine/attributes.h"
#include "front.h"

const struct vendor vendor = {
    .version_variable = "GPUBIND_SIM_CUDA_VERSION",
    .version = CUDA_VERSION,
    .device_name = "Simulated CUDA device",
    .capability = {{8, 0}, {8, 6}},
    .warp_size = {32, 32},
    .explicit_contexts = true,
    .rerecords_events = true,
    .tracks_graph_launches = true,
};

CUresult cuGetErrorName(CUresult error, const char **out) {
    *out = NULL;
    switch ((int)error) {
#define X(name, number, hip, cuda, message) \
    case name:; \
        _Static_assert(cuda == number, #cuda); \
        *out = #cuda; \
        return CUDA_SUCCESS;
        STATUSES(X)
#undef X
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **out) {
    *out = status_message(error);
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned flags) { EARLY_CALL(driver_start(flags)); }
CUresult cuDriverGetVersion(int *version) { EARLY_CALL(PUT(version, driver_version())); }

CUresult cuDeviceGetCount(int *count) { CALL(device_count(count)); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { CALL(device_check(ordinal) ?: PUT(device, ordinal)); }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { CALL(device_name(name, size, device)); }
CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) { CALL(device_bus_id(id, size, device)); }
CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *id) { CALL(device_by_bus_id(device, id)); }
CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) { CALL(device_can_reach(can, device, peer)); }

#undef cuDeviceGetUuid
EXPORT CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { CALL(device_uuid(uuid->bytes, device)); }
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) { CALL(device_uuid(uuid->bytes, device)); }

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    CALL(device_check(device) ?: PUT(bytes, device_fact(device, "totalGlobalMem", 0)));
}

static int get_attribute(int *value, CUdevice_attribute attribute, int device) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED: return device_check(device) ?: PUT(value, 1);
#define X(field, index, hip, cuda) \
    case CU_DEVICE_ATTRIBUTE_##cuda: return device_attribute(value, device, #field, index, 0);
        ATTRIBUTES(X)
#undef X
    default:
        if (!attribute || attribute >= CU_DEVICE_ATTRIBUTE_MAX) return BAD_VALUE;
        return device_attribute(value, device, NULL, 0, attribute);
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CALL(get_attribute(value, attribute, device));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device) { CALL(primary_retain((void **)out, device)); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { CALL(primary_release(device)); }
CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) { CALL(primary_set_flags(device, flags)); }

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    CALL(primary_state(device, flags, active));
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device) {
    CALL(context_create((void **)out, flags, device));
}

CUresult cuCtxDestroy(CUcontext context) { CALL(context_destroy(context)); }
CUresult cuCtxGetCurrent(CUcontext *out) { CALL(context_get((void **)out)); }
CUresult cuCtxSetCurrent(CUcontext context) { CALL(context_set(context)); }
CUresult cuCtxPushCurrent(CUcontext context) { CALL(context_push(context)); }
CUresult cuCtxPopCurrent(CUcontext *out) { CALL(context_pop((void **)out)); }
CUresult cuCtxGetDevice(CUdevice *device) { CALL(context_device(device, NULL)); }
CUresult cuCtxGetFlags(unsigned *flags) { CALL(context_flags(flags)); }
CUresult cuCtxSynchronize(void) { CALL(context_synchronize(NULL)); }
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) { CALL(context_set_peer(peer, true, flags)); }
CUresult cuCtxDisablePeerAccess(CUcontext peer) { CALL(context_set_peer(peer, false, 0)); }

#if SINCE(12, 4)
CUresult cuCtxSetFlags(unsigned flags) { CALL(context_set_flags(flags)); }
#endif

#if SINCE(12, 9)
CUresult cuCtxCreate_v4(CUcontext *out, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    CALL(parameters && parameters->numExecAffinityParams ? UNSUPPORTED : context_create((void **)out, flags, device));
}
#endif

#if SINCE(13, 0)
CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context) { CALL(context_device(device, context)); }
CUresult cuCtxSynchronize_v2(CUcontext context) { CALL(context_synchronize(context)); }
#endif
