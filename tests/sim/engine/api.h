/* What the engine offers to the vendors' fronts. Functions that return int give a status, and run inside CALL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "status.h"

#define EXPORT __attribute__((visibility("default")))

/* Where the vendors' documentation differs. Each front defines `vendor`. */
struct vendor {
    const char *version_variable;
    int version;
    const char *device_name;
    int capability[2][2];
    int warp_size[2];
    bool explicit_contexts;      /* needs an init call and a current context */
    bool blocks_on_pageable;     /* an asynchronous copy of pageable memory is synchronous */
    bool rerecords_events;       /* an unfinished event may be recorded again */
    bool tracks_graph_launches;  /* launches of a graph are ordered, and outlive its destruction */
    bool frees_at_exit;          /* its exit handler does not wait for queued work */
    bool faults_end_callbacks;   /* a callback behind a fault never runs */
    bool limits_count_the_peak;  /* a pool's limit is on its peak and the request together */
    bool textures_mind_mappings; /* a texture that leaves its mapping reads other memory */
    int over_bounds;             /* the status of a block that is beyond its kernel's bounds, if not BAD_VALUE */
    bool allocates_nothing;      /* an allocation of no bytes succeeds */
};
extern const struct vendor vendor;

/* ---- call.c */

/* The body of an exported function: takes the lock, logs the call, and fails it if that was asked for. */
#define CALL(status) return call_leave(call_enter(__func__, true) ?: (status))
/* The same, for what works before the driver has started or with no device. */
#define EARLY_CALL(status) return call_leave(call_enter(__func__, false) ?: (status))
/* Stores a result, as a status. */
#define PUT(out, value) (*(out) = (value), OK)

int call_enter(const char *function, bool needs_start);
int call_leave(int status);
/* Records a breach of the driver's rules, and returns `status`. */
int violation(int status, const char *kind, const char *format, ...) __attribute__((format(printf, 3, 4)));
int last_error(bool clear);
const char *status_message(int status);
int driver_start(unsigned flags);
int driver_version(void);

/* ---- device.c */

int device_count(int *count);
int device_check(int device);
/* The value of a property, by the name of its field in HIP's struct. */
long long device_fact(int device, const char *field, int index);
int device_attribute(int *value, int device, const char *field, int index, int number);
int device_has_images(int *has, int device);
int device_name(char *name, int size, int device);
int device_uuid(char *bytes, int device);
int device_bus_id(char *id, int size, int device);
int device_by_bus_id(int *device, const char *id);
int device_can_reach(int *can, int device, int peer);

/* ---- context.c */

void *primary_context(int device);
int primary_retain(void **context, int device);
int primary_release(int device);
int primary_state(int device, unsigned *flags, int *active);
int primary_set_flags(int device, unsigned flags);
int context_create(void **context, unsigned flags, int device);
int context_destroy(void *context);
int context_get(void **context);
int context_set(void *context);
int context_push(void *context);
int context_pop(void **context);
/* In these, a null context means the current one. */
int context_device(int *device, void *context);
int context_synchronize(void *context);
int context_flags(unsigned *flags);
int context_set_flags(unsigned flags);
int context_set_peer(void *peer, bool enabled, unsigned flags);

/* ---- stream.c, event.c */

enum { STREAM_NON_BLOCKING = 1, EVENT_NO_TIMING = 2, EVENT_INTERPROCESS = 4 };
struct stream_info {
    unsigned flags;
    int priority, device, capture_status;
    void *context;
};
#define STREAM_FIELD(out, stream, field) \
    ({ \
        struct stream_info info; \
        stream_describe(&info, stream) ?: PUT(out, info.field); \
    })

int stream_priority_range(int *least, int *greatest);
int stream_create(void **stream, unsigned flags, int priority);
int stream_destroy(void *stream);
int stream_describe(struct stream_info *info, void *stream);
int stream_await(void *stream, bool block);
int stream_wait_event(void *stream, void *event, unsigned flags);
int stream_add_callback(void *stream, void (*callback)(void), void *data, unsigned flags);
int stream_host_function(void *stream, void (*function)(void *), void *data);
int event_create(void **event, unsigned flags);
int event_destroy(void *event);
int event_record(void *event, void *stream, unsigned flags);
int event_await(void *event, bool block);
int event_elapsed(float *milliseconds, void *start, void *end);

/* ---- capture.c, graph.c */

enum { CAPTURE_GLOBAL, CAPTURE_THREAD_LOCAL, CAPTURE_RELAXED };
bool capture_is_open(void *stream);
int capture_begin(void *stream, int mode);
int capture_resume(void *stream, void *graph, const void *after, size_t count, int mode);
int capture_follow(void *stream, const void *after, size_t count);
/* Takes the status of call_enter: a capture ends even when the call fails. */
int capture_end(int entered, void *stream, void **graph);
int capture_exchange_mode(int *mode);
int graph_instantiate(void **executable, void *graph, uint64_t flags);
int graph_upload(void *executable, void *stream);
int graph_launch(void *executable, void *stream);
int graph_destroy(void *graph);
int graph_destroy_executable(void *executable);

/* ---- memory.c, transfer.c */

enum memory_kind { DEVICE_MEMORY, PINNED_MEMORY, MANAGED_MEMORY, REGISTERED_MEMORY, MODULE_MEMORY };
enum { HOST_PORTABLE = 1, HOST_MAPPED = 2, HOST_WRITE_COMBINED = 4, HOST_LOCATION = -1, NO_LOCATION = -2 };
struct memory_info {
    enum memory_kind kind;
    int device, advice, location;
    unsigned flags;
    void *context, *base, *host_pointer, *device_pointer;
    bool *syncs;
    size_t size;
};
/* What a function's signature says that a pointer is. */
enum side { ANY_SIDE, HOST_SIDE, DEVICE_SIDE };

int memory_allocate(void **pointer, enum memory_kind kind, size_t size, unsigned flags);
int memory_register(void *pointer, size_t size, unsigned flags);
int memory_free(void *pointer, enum memory_kind kind);
int memory_available(size_t *available, size_t *total);
int memory_describe(struct memory_info *info, const void *pointer);
int memory_host_flags(unsigned *flags, void *pointer);
int memory_device_pointer(void **device_pointer, void *pointer, unsigned flags);
int memory_advise(const void *pointer, size_t size, int advice, int location);
int memory_prefetch(const void *pointer, size_t size, int location, void *stream);
int memory_range_attribute(int *values, size_t bytes, int attribute, const void *pointer, size_t size);
int memory_attach(void *stream, void *pointer, size_t size, unsigned flags);
int copy_async(void *to, enum side to_side, const void *from, enum side from_side, size_t size, void *stream);
int copy_blocking(void *to, enum side to_side, const void *from, enum side from_side, size_t size);
int copy_check_owner(const void *pointer, void *context);
int fill_async(void *to, uint32_t value, size_t width, size_t count, void *stream);

/* ---- module.c */

struct launch {
    unsigned grid[3], block[3], shared_bytes;
    void **parameters;
    const void *packed; /* the other way to pass them */
    size_t packed_size;
};
int module_load(void **module, const void *image);
int module_unload(void *module);
int module_function(void **function, void *module, const char *name);
int module_global(void **pointer, size_t *size, void *module, const char *name);
int module_managed(void **pointer, size_t *size, void *module, const char *name);
int function_attribute(int *value, int attribute, void *function);
int function_parameter(void *function, size_t index, size_t *offset, size_t *size);
int function_launch(void *function, struct launch *launch, void *stream);
int launch_read_extra(struct launch *launch, void **extra, void *pointer_key, void *size_key, void *end_key);

/* ---- program.c: the run-time compilers, which need no lock. Both vendors number these results alike. */

enum { PROGRAM_BAD_INPUT = 3, PROGRAM_BAD_HANDLE, PROGRAM_BAD_OPTION, PROGRAM_FAILED, PROGRAM_NO_NAME = 10 };
enum product { PROGRAM_LOG, PROGRAM_CODE };
int program_create(void **program, const char *source, const char *name);
int program_destroy(void **program);
int program_compile(void *program, int count, const char *const *options, bool (*knows)(const char *architecture));
int program_size(void *program, enum product product, bool terminated, size_t *size);
int program_read(void *program, enum product product, bool terminated, char *out);
int program_add_name(void *program, const char *expression);
int program_lowered_name(void *program, const char *expression, const char **name);
const char *program_message(int result);
