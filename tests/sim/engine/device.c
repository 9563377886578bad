/* The two devices, and values for their properties that tell any two fields apart. */
#include "engine.h"

/* Programs act on these, so they must be plausible. A value per device. */
static const struct {
    const char *field;
    int index;
    long long values[MAX_DEVICES];
} plausible[] = {
    {"maxThreadsPerBlock", 0, {1024, 1024}},
    {"maxThreadsDim", 0, {1024, 1024}},
    {"maxThreadsDim", 1, {512, 512}},
    {"maxThreadsDim", 2, {64, 64}},
    {"maxGridSize", 0, {2147483647, 2147483647}},
    {"maxGridSize", 1, {65535, 65535}},
    {"maxGridSize", 2, {65534, 65534}},
    {"sharedMemPerBlock", 0, {49152, 65536}},
    {"multiProcessorCount", 0, {104, 40}},
    {"computeMode", 0, {0, 3}},
    {"pciDomainID", 0, {1, 2}},
    {"pciBusID", 0, {0x3b, 0xaf}},
    {"pciDeviceID", 0, {4, 5}},
    {"textureAlignment", 0, {256, 256}},
    {"texturePitchAlignment", 0, {32, 32}},
    {"canMapHostMemory", 0, {1, 1}},
    {"managedMemory", 0, {1, 1}},
    {"unifiedAddressing", 0, {1, 1}},
    {"hostRegisterSupported", 0, {1, 1}},
    {"streamPrioritiesSupported", 0, {1, 1}},
    {"canUseHostPointerForRegisteredMem", 0, {0, 0}},
    {"pageableMemoryAccess", 0, {0, 0}},
};

/* A field whose name holds one of these is yes or no, and is yes on exactly one device. */
static const char *const flag_words[] = {
    "has", "isMulti", "isLarge", "Supported", "Enabled", "cooperative", "concurrent", "integrated",
    "tcc", "Overlap", "UsesHost", "directManaged", "clusterLaunch", "unifiedFunction",
};

int device_count(int *count) {
    *count = settings.device_count;
    return *count ? OK : NO_DEVICE;
}

int device_check(int device) {
    return device >= 0 && device < settings.device_count && device < MAX_DEVICES ? OK : BAD_DEVICE;
}

long long device_fact(int device, const char *field, int index) {
    if (!strcmp(field, "major")) return vendor.capability[device][0];
    if (!strcmp(field, "minor")) return vendor.capability[device][1];
    if (!strcmp(field, "warpSize")) return vendor.warp_size[device];
    if (!strcmp(field, "totalGlobalMem")) return settings.device_memory;
    if (!strcmp(field, "concurrentManagedAccess")) return !settings.no_concurrent_access[device];
    for (size_t i = 0; i < LENGTH(plausible); i++)
        if (!strcmp(field, plausible[i].field) && index == plausible[i].index) return plausible[i].values[device];

    long long hash = 0;
    for (const char *letter = field; *letter; letter++) hash = (hash * 131 + *letter) % 1000003;
    for (size_t i = 0; i < LENGTH(flag_words); i++)
        if (strstr(field, flag_words[i]) && !strstr(field, "HandleTypes")) return (hash + device) % 2;
    return hash * 100 + device * 10 + index;
}

/* An attribute that matches no field gives its own number, with the device in front. */
int device_attribute(int *value, int device, const char *field, int index, int number) {
    TRY(device_check(device));
    return PUT(value, field ? device_fact(device, field, index) : (device + 1) * 100000 + number);
}

int device_has_images(int *has, int device) { return device_check(device) ?: PUT(has, settings.images); }

int device_name(char *name, int size, int device) {
    TRY(device_check(device));
    if (size <= 0) return BAD_VALUE;
    snprintf(name, size, "%s %d", vendor.device_name, device);
    return OK;
}

int device_uuid(char *bytes, int device) {
    TRY(device_check(device));
    for (int i = 0; i < 16; i++) bytes[i] = 0xa0 + device * 16 + i;
    return OK;
}

int device_bus_id(char *id, int size, int device) {
    TRY(device_check(device));
    if (size <= 0) return BAD_VALUE;
    int length = snprintf(id, size, "%04llx:%02llx:%02llx.0", device_fact(device, "pciDomainID", 0),
                          device_fact(device, "pciBusID", 0), device_fact(device, "pciDeviceID", 0));
    return length < size ? OK : BAD_VALUE;
}

int device_by_bus_id(int *device, const char *id) {
    char own[16];
    for (int candidate = 0; !device_bus_id(own, sizeof own, candidate); candidate++)
        if (!strcasecmp(id, own)) return PUT(device, candidate);
    return BAD_DEVICE;
}

int device_can_reach(int *can, int device, int peer) {
    return device_check(device) ?: device_check(peer) ?: PUT(can, device != peer);
}

/* By its place in the list: the rank, access, atomics and arrays. Neighbours differ, so that a mix-up shows. */
int peer_attribute(int *value, int attribute, int device, int peer) {
    static const int answers[] = {3, 1, 0, 1};
    TRY(device_check(device) ?: device_check(peer) ?: device == peer ? BAD_DEVICE : OK);
    return (unsigned)attribute < LENGTH(answers) ? PUT(value, answers[attribute]) : BAD_VALUE;
}
