/* HIP: allocating and asking about memory. */
#include "front.h"

_Static_assert(hipHostMallocPortable == HOST_PORTABLE && hipHostMallocWriteCombined == HOST_WRITE_COMBINED &&
               hipHostMallocMapped == HOST_MAPPED && hipHostRegisterMapped == HOST_MAPPED, "flags");
_Static_assert(hipCpuDeviceId == HOST_LOCATION, "the host as a location");

hipError_t hipMalloc(void **out, size_t size) { CALL(memory_allocate(out, DEVICE_MEMORY, size, 0)); }
hipError_t hipFree(void *pointer) { CALL(memory_free(pointer, DEVICE_MEMORY)); }
hipError_t hipMemGetInfo(size_t *available, size_t *total) { CALL(memory_available(available, total)); }

hipError_t hipHostMalloc(void **out, size_t size, unsigned flags) {
    CALL(memory_allocate(out, PINNED_MEMORY, size, flags));
}

hipError_t hipHostAlloc(void **out, size_t size, unsigned flags) {
    CALL(memory_allocate(out, PINNED_MEMORY, size, flags));
}

hipError_t hipHostFree(void *pointer) { CALL(memory_free(pointer, PINNED_MEMORY)); }
hipError_t hipHostGetFlags(unsigned *flags, void *pointer) { CALL(memory_host_flags(flags, pointer)); }
hipError_t hipHostRegister(void *pointer, size_t size, unsigned flags) { CALL(memory_register(pointer, size, flags)); }
hipError_t hipHostUnregister(void *pointer) { CALL(memory_free(pointer, REGISTERED_MEMORY)); }

hipError_t hipHostGetDevicePointer(void **out, void *pointer, unsigned flags) {
    CALL(memory_device_pointer(out, pointer, flags));
}

hipError_t hipMallocManaged(void **out, size_t size, unsigned flags) {
    CALL(memory_allocate(out, MANAGED_MEMORY, size, flags));
}

hipError_t hipMemPrefetchAsync(const void *pointer, size_t size, int device, hipStream_t stream) {
    CALL(memory_prefetch(pointer, size, device, stream));
}

hipError_t hipMemAdvise(const void *pointer, size_t size, hipMemoryAdvise advice, int device) {
    CALL(memory_advise(pointer, size, advice, device));
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t pointer) {
    struct memory_info info;
    CALL(memory_describe(&info, pointer) ? NOT_FOUND : PUT(base, info.base) ?: PUT(size, info.size));
}

static hipMemoryType type_of(enum memory_kind kind) {
#if SINCE(5, 7)
    if (kind == MANAGED_MEMORY) return hipMemoryTypeManaged;
#endif
    return kind == DEVICE_MEMORY ? hipMemoryTypeDevice : hipMemoryTypeHost;
}

static int get_attributes(hipPointerAttribute_t *out, const void *pointer) {
    struct memory_info info;
    if (memory_describe(&info, pointer)) {
#if SINCE(6, 0)
        return PUT(out, ((hipPointerAttribute_t){.type = hipMemoryTypeUnregistered, .device = hipInvalidDeviceId}));
#else
        return BAD_VALUE;
#endif
    }
    *out = (hipPointerAttribute_t){
#if SINCE(6, 0)
        .type = type_of(info.kind),
#else
        .memoryType = type_of(info.kind),
#endif
        .device = info.device,
        .devicePointer = info.device_pointer,
        .hostPointer = info.host_pointer,
        .isManaged = info.kind == MANAGED_MEMORY,
        .allocationFlags = info.flags,
    };
    return OK;
}

static int get_attribute(void *out, hipPointer_attribute attribute, const void *pointer) {
    struct memory_info info;
    TRY(memory_describe(&info, pointer));
    switch (attribute) {
    case HIP_POINTER_ATTRIBUTE_MEMORY_TYPE: return PUT((unsigned *)out, type_of(info.kind));
    case HIP_POINTER_ATTRIBUTE_DEVICE_POINTER: return PUT((void **)out, info.device_pointer);
    case HIP_POINTER_ATTRIBUTE_HOST_POINTER:
        return info.host_pointer ? PUT((void **)out, info.host_pointer) : BAD_VALUE;
    case HIP_POINTER_ATTRIBUTE_IS_MANAGED: return PUT((unsigned *)out, info.kind == MANAGED_MEMORY);
    case HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return PUT((int *)out, info.device);
    case HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR: return PUT((void **)out, info.base);
    case HIP_POINTER_ATTRIBUTE_RANGE_SIZE: return PUT((size_t *)out, info.size);
    case HIP_POINTER_ATTRIBUTE_BUFFER_ID: return PUT((uint32_t *)out, (uintptr_t)info.base >> 8);
    case HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS: return PUT((bool *)out, *info.syncs);
    default: return UNSUPPORTED;
    }
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *out, const void *pointer) {
    CALL(get_attributes(out, pointer));
}

hipError_t hipPointerGetAttribute(void *out, hipPointer_attribute attribute, hipDeviceptr_t pointer) {
    CALL(get_attribute(out, attribute, pointer));
}

#if SINCE(7, 14)
static int prefetch_each(void **starts, size_t *sizes, size_t count, hipMemLocation *place, hipStream_t stream) {
    if (!count || place->type != hipMemLocationTypeDevice) return BAD_VALUE;
    for (size_t i = 0; i < count; i++) TRY(memory_prefetch(starts[i], sizes[i], place->id, stream));
    return OK;
}

hipError_t hipMemPrefetchBatchAsync(void **starts, size_t *sizes, size_t count, hipMemLocation *places, size_t *firsts,
                                    size_t place_count, unsigned long long flags, hipStream_t stream) {
    CALL(flags || place_count != 1 || *firsts ? BAD_VALUE : prefetch_each(starts, sizes, count, places, stream));
}

/* HIP discards every page that a range touches. */
static int discard_each(void **starts, size_t *sizes, size_t count, hipStream_t stream) {
    enum { PAGE = 4096, GARBAGE = 0xdd };
    for (size_t i = 0; i < count; i++) {
        uintptr_t first = (uintptr_t)starts[i] / PAGE, end = ((uintptr_t)starts[i] + sizes[i] + PAGE - 1) / PAGE;
        TRY(sizes[i] ? fill_async((void *)(first * PAGE), GARBAGE, 1, (end - first) * PAGE, stream) : BAD_VALUE);
    }
    return OK;
}

hipError_t hipMemDiscardBatchAsync(void **starts, size_t *sizes, size_t count, unsigned long long flags,
                                   hipStream_t stream) {
    CALL(flags || !count ? BAD_VALUE : discard_each(starts, sizes, count, stream));
}
#endif
