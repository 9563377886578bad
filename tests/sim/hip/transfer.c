/* HIP: copies and fills. */
#include "front.h"

#if SINCE(7, 0)
typedef const void *host_source;
#else
typedef void *host_source;
#endif

static enum side target(hipMemcpyKind kind) {
    if (kind == hipMemcpyDefault) return ANY_SIDE;
    return kind == hipMemcpyHostToHost || kind == hipMemcpyDeviceToHost ? HOST_SIDE : DEVICE_SIDE;
}

static enum side source(hipMemcpyKind kind) {
    if (kind == hipMemcpyDefault) return ANY_SIDE;
    return kind == hipMemcpyHostToHost || kind == hipMemcpyHostToDevice ? HOST_SIDE : DEVICE_SIDE;
}

static int check_range(const void *pointer, size_t size) {
    return !SINCE(6, 4) && leaves_mapping(pointer, size) ? BAD_VALUE : OK;
}

static int check_copy(const void *to, const void *from, size_t size) {
    return SINCE(6, 3) ? OK : check_range(to, size) ?: check_range(from, size);
}

static int check_peer(const void *pointer, int device) {
    return device_check(device) ?: copy_check_owner(pointer, primary_context(device));
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind) {
    CALL(copy_blocking(to, target(kind), from, source(kind), size));
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
    bool leaks = driver_version() >= 60000000 && driver_version() < 71400000;
    CALL(leaks && capture_is_open(stream)
             ? violation(BAD_VALUE, "leak", "a captured copy makes a second node")
             : check_copy(to, from, size) ?: copy_async(to, target(kind), from, source(kind), size, stream));
}

hipError_t hipMemcpyWithStream(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
    CALL(copy_async(to, target(kind), from, source(kind), size, stream) ?: stream_await(stream, true));
}

#define COPIES(name, to_side, from_type, from_side) \
    hipError_t name(void *to, from_type from, size_t size) { \
        CALL(copy_blocking(to, to_side, from, from_side, size)); \
    } \
    hipError_t name##Async(void *to, from_type from, size_t size, hipStream_t stream) { \
        CALL(copy_async(to, to_side, from, from_side, size, stream)); \
    }

COPIES(hipMemcpyHtoD, DEVICE_SIDE, host_source, HOST_SIDE)
COPIES(hipMemcpyDtoH, HOST_SIDE, hipDeviceptr_t, DEVICE_SIDE)
COPIES(hipMemcpyDtoD, DEVICE_SIDE, hipDeviceptr_t, DEVICE_SIDE)

hipError_t hipMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size) {
    CALL(check_peer(to, to_device) ?: check_peer(from, from_device)
         ?: copy_blocking(to, DEVICE_SIDE, from, DEVICE_SIDE, size));
}

hipError_t hipMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size,
                              hipStream_t stream) {
    CALL(check_peer(to, to_device) ?: check_peer(from, from_device) ?: check_copy(to, from, size)
         ?: copy_async(to, DEVICE_SIDE, from, DEVICE_SIDE, size, stream));
}

#define FILLS(name, type, width) \
    hipError_t name(void *to, type value, size_t count) { CALL(fill_async(to, value, width, count, NULL)); } \
    hipError_t name##Async(void *to, type value, size_t count, hipStream_t stream) { \
        CALL(check_range(to, count * width) ?: fill_async(to, value, width, count, stream)); \
    }

FILLS(hipMemset, int, 1)
FILLS(hipMemsetD8, unsigned char, 1)
FILLS(hipMemsetD16, unsigned short, 2)
FILLS(hipMemsetD32, int, 4)
