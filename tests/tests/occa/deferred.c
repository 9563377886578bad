/* Stands before the real OCCA, and makes it as late as a GPU may be: a kernel runs only when its stream is waited for. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <occa.h>
#include <string.h>
#if __has_include(<occa/c/experimental/memoryPool.h>)
#include <occa/c/experimental/memoryPool.h>
#endif

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { MAX_LAUNCHES = 64, MAX_ARGS = 4 };

static struct launch {
    void *stream;
    occaKernel kernel;
    int count;
    occaType args[MAX_ARGS];
} queue[MAX_LAUNCHES];
static int queued;

void occaKernelRunWithArgs(occaKernel kernel, const int count, occaType *args) {
    assert(queued < MAX_LAUNCHES && count <= MAX_ARGS);
    queue[queued] = (struct launch){occaDeviceGetStream(occaKernelGetDevice(kernel)).value.ptr, kernel, count, {{0}}};
    memcpy(queue[queued++].args, args, count * sizeof *args);
}

/* Runs the launches of one stream, or of all. */
static void run(void *stream) {
    int left = 0;
    for (struct launch *launch = queue; launch < queue + queued; launch++) {
        if (stream && launch->stream != stream) {
            queue[left++] = *launch;
            continue;
        }
        REAL(occaKernelRunWithArgs)(launch->kernel, launch->count, launch->args);
        occaKernelClearArgs(launch->kernel);
    }
    queued = left;
}

void occaDeviceFinish(occaDevice device) { run(occaDeviceGetStream(device).value.ptr); }

void occaDeviceFinishAll(occaDevice device) {
    (void)device;
    run(NULL);
}

void occaMemoryPoolResize(occaMemoryPool pool, const occaUDim_t bytes) {
    assert(!queued && "buffers move under a kernel");
    REAL(occaMemoryPoolResize)(pool, bytes);
}

occaMemory occaDeviceTypedMalloc(occaDevice device, const occaUDim_t entries, const occaDtype dtype, const void *source, occaJson properties) {
    assert(!entries && "OCCA would not notice if the host's memory ran out now");
    return REAL(occaDeviceTypedMalloc)(device, entries, dtype, source, properties);
}

void occaFree(occaType *value) {
    for (struct launch *launch = queue; launch < queue + queued; launch++) {
        assert(value->value.ptr != launch->stream && value->value.ptr != launch->kernel.value.ptr);
        for (int i = 0; i < launch->count; i++) assert(value->value.ptr != launch->args[i].value.ptr);
    }
    REAL(occaFree)(value);
}

int deferred_launches(void) { return queued; }
