/* What the simulated libraries share. They compute on the host, and reach the device only through the simulated
 * runtime, which so sees every access: a read blocks, and a write stays queued, out of the handle's workspace. */
#pragma once

#include <hip/hip_runtime_api.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum element { F32, F64, F16, BF16 };
enum { MAX_BLOCKS = 4096 };
struct handle {
    hipStream_t stream;
    void *workspace[MAX_BLOCKS];
    int blocks;
};

/* The most elements that one call may span. Real libraries go wrong near 2^31; a test names a bound that it can reach. */
static inline size_t most(void) {
    const char *text = getenv("GPUBIND_SIM_MOST");
    return text ? strtoul(text, NULL, 10) : 1ul << 30;
}

static inline size_t width(enum element element) { return element == F64 ? 8 : element == F32 ? 4 : 2; }

/* The runtime has recorded any misuse, and the test reports that. */
static inline void copy(struct handle *handle, void *to, const void *from, size_t size) {
    (void)hipMemcpyAsync(to, from, size, hipMemcpyDefault, handle->stream);
}

static inline void *block(struct handle *handle, size_t size) {
    if (handle->blocks == MAX_BLOCKS || hipHostMalloc(&handle->workspace[handle->blocks], size + 1, 0)) abort();
    return handle->workspace[handle->blocks++];
}

/* It does not wait, so work that is still queued shows as a use after free. */
static inline int handle_free(void *pointer) {
    struct handle *handle = pointer;
    while (handle->blocks) (void)hipHostFree(handle->workspace[--handle->blocks]);
    free(handle);
    return 0;
}

/* The caller frees the result. */
static inline double *load(struct handle *handle, const void *from, size_t count, enum element element) {
    void *bytes = calloc(count + 1, 8);
    double *values = calloc(count + 1, 8);
    copy(handle, bytes, from, count * width(element));
    for (size_t i = 0; i < count; i++) {
        union { unsigned bits; float value; } wide = {(unsigned)((unsigned short *)bytes)[i] << 16};
        values[i] = element == F64 ? ((double *)bytes)[i] : element == F32 ? ((float *)bytes)[i]
                  : element == F16 ? (float)((_Float16 *)bytes)[i] : wide.value;
    }
    free(bytes);
    return values;
}

/* Frees `values`, and gives the status of success. */
static inline int store(struct handle *handle, void *to, size_t count, enum element element, double *values) {
    void *bytes = block(handle, count * width(element));
    for (size_t i = 0; i < count; i++) {
        union { float value; unsigned bits; } wide = {values[i]};
        if (element == F64) ((double *)bytes)[i] = values[i];
        if (element == F32) ((float *)bytes)[i] = wide.value;
        if (element == F16) ((_Float16 *)bytes)[i] = wide.value;
        if (element == BF16) ((unsigned short *)bytes)[i] = wide.bits >> 16;
    }
    copy(handle, to, bytes, count * width(element));
    free(values);
    return 0;
}
