/* Exported buffers and events, and the memory and semaphores of other APIs. */
#include <sys/mman.h>
#include <unistd.h>

#include "engine.h"

/* The 64 bytes of an exported handle. The last ones show whether all of them arrived. */
struct opaque {
    void *object;
    char unused[52];
    pid_t process;
};

static int open_opaque(void **object, const struct opaque *opaque) {
    return opaque->process == getpid() ? PUT(object, opaque->object) : BAD_VALUE;
}

int buffer_export(void *opaque, void *pointer, bool pooled) {
    struct span span;
    TRY(span_find(&span, pointer, 1, HOLD));
    struct region *region = span.region;
    if (!region || region->kind != DEVICE_MEMORY || span.bytes != region->bytes) return BAD_VALUE;
    if (pooled ? !region->backing || !backing_of(region)->shareable : region->backing != NULL) return BAD_VALUE;
    if (pooled) access_check_idle(region);
    return PUT((struct opaque *)opaque, ((struct opaque){.object = pointer, .process = getpid()}));
}

int buffer_import(void **pointer, const void *opaque, void *pool) {
    struct backing *backing;
    struct span span;
    void *exported;
    TRY(open_opaque(&exported, opaque) ?: span_find(&span, exported, 1, HOLD));
    TRY(pool ? backing_find(&backing, POOL, pool) : backing_new(&backing, IMPORT, -1, 0));
    if (pool) pool_count(backing, span.region->size);
    else (backing->region = span.region)->references++;
    return PUT(pointer, (void *)backing_lend(backing, span.bytes, span.region->size)->device_address);
}

int buffer_close(void *pointer) {
    size_t offset;
    struct region *region = region_at(pointer, &offset);
    struct backing *import = region && !offset ? backing_of(region) : NULL;
    if (!import || import->kind != IMPORT) return violation(BAD_VALUE, "handle", "%p is not imported", pointer);
    if (import->region->freed) violation(OK, "use-after-free", "the exporter has freed %p", pointer);
    TRY(memory_free(pointer, DEVICE_MEMORY));
    backing_delete(&import->object);
    return OK;
}

int event_export(void *opaque, void *handle) {
    struct event *event;
    TRY(object_find(&event, EVENT, handle, ANY_CONTEXT));
    if (!(event->flags & EVENT_INTERPROCESS)) return BAD_VALUE;
    return PUT((struct opaque *)opaque, ((struct opaque){.object = handle, .process = getpid()}));
}

int event_import(void **handle, const void *opaque) {
    struct event *original, *copy;
    void *exported;
    TRY(open_opaque(&exported, opaque) ?: object_find(&original, EVENT, exported, ANY_CONTEXT));
    TRY(event_create(handle, original->flags) ?: object_find(&copy, EVENT, *handle, ANY_CONTEXT));
    clock_join(&copy->clock, &original->clock);
    return PUT(&copy->recorded, original->recorded);
}

/* The mapping stays for good, since work that is reported as late may still run. */
int external_import(void **handle, int type, int file, size_t size, bool semaphore) {
    enum { OPAQUE_FILE = 1, TIMELINE_FILE = 9 };
    struct backing *backing;
    if (type != OPAQUE_FILE && !(semaphore && type == TIMELINE_FILE)) return UNSUPPORTED;
    if (!size || lseek(file, 0, SEEK_END) < (off_t)size) return BAD_VALUE;
    TRY(backing_new(&backing, semaphore ? SEMAPHORE : EXTERNAL_MEMORY, file, size));
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    (backing->region = backing_lend(backing, bytes, size))->references++;
    return PUT(handle, object_handle(&backing->object));
}

int external_buffer(void **pointer, void *handle, size_t offset, size_t size) {
    struct backing *memory;
    TRY(backing_find(&memory, EXTERNAL_MEMORY, handle));
    if (offset + size > memory->size) return violation(BAD_VALUE, "out-of-bounds", "it passes the external memory");
    return PUT(pointer, (void *)backing_lend(memory, memory->region->bytes + offset, size)->device_address);
}

int external_destroy(void *handle, bool semaphore) {
    struct backing *backing;
    TRY(backing_find(&backing, semaphore ? SEMAPHORE : EXTERNAL_MEMORY, handle));
    if (lseek(backing->file, 0, SEEK_END) < 0) violation(OK, "handle", "the file was closed after its import");
    access_check_idle(backing->region);
    region_free(backing->region);
    backing_delete(&backing->object);
    return OK;
}

static void run_signal(struct op *op) { *(uint64_t *)op->spans[0].bytes = op->fill.width; }

static void run_wait(struct op *op) {
    if (*(uint64_t *)op->spans[0].bytes < op->fill.width) violation(OK, "stall", "the semaphore is not signalled");
}

int semaphore_queue(void *handle, uint64_t value, bool signal, void *stream_handle) {
    struct stream *stream;
    struct backing *semaphore;
    TRY(stream_find(&stream, stream_handle, OWN_CONTEXT) ?: backing_find(&semaphore, SEMAPHORE, handle));
    struct op op = {.run = signal ? run_signal : run_wait, .span_count = 1, .fill.width = value};
    op.spans[0] = (struct span){semaphore->region, semaphore->region->bytes, sizeof value, HOLD};
    return stream_submit(stream, &op);
}
