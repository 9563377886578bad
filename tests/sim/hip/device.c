/* HIP: versions, errors, devices. */
#include "../engine/attributes.h"
#include "front.h"

const struct vendor vendor = {
    .version_variable = "GPUBIND_SIM_HIP_VERSION",
    .version = HIP_VERSION,
    .device_name = "Simulated HIP device",
    .capability = {{9, 0}, {11, 0}},
    .warp_size = {64, 32},
    .blocks_on_pageable = true,
    .frees_at_exit = SINCE(6, 1),
    .faults_end_callbacks = SINCE(7, 0),
    .limits_count_the_peak = true,
    .textures_mind_mappings = true,
    .over_bounds = hipErrorLaunchFailure,
    .allocates_nothing = true,
};

/* A code that the engine does not know, such as an injected one, is named as the real library names a stray one. */
const char *hipGetErrorName(hipError_t error) {
    switch ((int)error) {
#define X(name, number, hip, cuda, message) \
    case name:; \
        _Static_assert(hip == number, #hip); \
        return #hip;
        STATUSES(X)
#undef X
    }
    return "hipErrorUnknown";
}

const char *hipGetErrorString(hipError_t error) { return status_message(error) ?: status_message(UNKNOWN); }
hipError_t hipGetLastError(void) { return last_error(true); }
hipError_t hipPeekAtLastError(void) { return last_error(false); }

hipError_t hipInit(unsigned flags) { EARLY_CALL(driver_start(flags)); }
hipError_t hipDriverGetVersion(int *version) { EARLY_CALL(PUT(version, driver_version())); }
hipError_t hipRuntimeGetVersion(int *version) { EARLY_CALL(PUT(version, driver_version())); }
hipError_t hipGetDeviceCount(int *count) { EARLY_CALL(device_count(count)); }

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) { CALL(device_check(ordinal) ?: PUT(device, ordinal)); }
hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) { CALL(device_name(name, size, device)); }
hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device) { CALL(device_uuid(uuid->bytes, device)); }
hipError_t hipDeviceGetPCIBusId(char *id, int size, int device) { CALL(device_bus_id(id, size, device)); }
hipError_t hipDeviceGetByPCIBusId(int *device, const char *id) { CALL(device_by_bus_id(device, id)); }

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
    CALL(device_check(device) ?: PUT(bytes, device_fact(device, "totalGlobalMem", 0)));
}

hipError_t hipDeviceComputeCapability(int *major, int *minor, hipDevice_t device) {
    CALL(device_attribute(major, device, "major", 0, 0) ?: device_attribute(minor, device, "minor", 0, 0));
}

static int get_attribute(int *value, hipDeviceAttribute_t attribute, int device) {
    switch (attribute) {
#define X(field, index, hip, cuda) \
    case hipDeviceAttribute##hip: return device_attribute(value, device, #field, index, 0);
        ATTRIBUTES(X)
#undef X
    case hipDeviceAttributeImageSupport: return device_has_images(value, device);
    /* The real library writes a whole pointer for these. */
    case hipDeviceAttributeHdpMemFlushCntl:
    case hipDeviceAttributeHdpRegFlushCntl: return device_check(device) ?: PUT(&value[0], -1) ?: PUT(&value[1], -1);
    default: return device_attribute(value, device, NULL, 0, attribute);
    }
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    CALL(get_attribute(value, attribute, device));
}

hipError_t hipSetDevice(int device) { CALL(device_check(device) ?: context_set(primary_context(device))); }
hipError_t hipGetDevice(int *device) { CALL(context_device(device, NULL) ?: STICKY_FAULT); }
hipError_t hipSetDeviceFlags(unsigned flags) { CALL(context_set_flags(flags)); }
hipError_t hipGetDeviceFlags(unsigned *flags) { CALL(context_flags(flags)); }
hipError_t hipDeviceSynchronize(void) { CALL(context_synchronize(NULL)); }

hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) { CALL(device_can_reach(can, device, peer)); }

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    CALL(device_check(peer) ?: context_set_peer(primary_context(peer), true, flags));
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
    CALL(device_check(peer) ?: context_set_peer(primary_context(peer), false, 0));
}
