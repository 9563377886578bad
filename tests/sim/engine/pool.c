/* Memory pools. An allocation and a queued free each count as a write, so a use outside the two is a race. */
#include <unistd.h>

#include "engine.h"

enum { REUSE_RULES = 3, THRESHOLD, RESERVED, RESERVED_PEAK, USED, USED_PEAK };

/* They outlive contexts, and their handles are their addresses. */
static struct backing defaults[MAX_DEVICES] = {
    {.devices = 1, .attributes = {0, 1, 1, 1}},
    {.devices = 2, .attributes = {0, 1, 1, 1}},
};
static void *selected[MAX_DEVICES];

struct backing *default_pool(void *handle) { return handle == &defaults[0] || handle == &defaults[1] ? handle : NULL; }

static int device_of(const struct backing *pool) {
    return default_pool((void *)pool) ? pool - defaults : pool->object.owner.context->device;
}

static void raise_to(uint64_t *value, uint64_t least) { *value = *value < least ? least : *value; }

void pool_count(struct backing *pool, ptrdiff_t bytes) {
    uint64_t *values = pool->attributes;
    raise_to(&values[USED_PEAK], values[USED] += bytes);
    raise_to(&values[RESERVED], values[USED]);
    raise_to(&values[RESERVED_PEAK], values[RESERVED]);
}

/* A shareable pool has a file of one byte. */
int pool_create(void **handle, struct request request, size_t max_size) {
    struct backing *pool;
    TRY(request_check(request) ?: backing_new(&pool, POOL, -1, request.share_as ? 1 : 0));
    pool->shareable = request.share_as;
    pool->size = max_size;
    for (int rule = 1; rule <= REUSE_RULES; rule++) pool->attributes[rule] = 1;
    return PUT(handle, object_handle(&pool->object));
}

int pool_import(void **handle, int file, int share_as) {
    struct backing *pool;
    if (share_as != SHARE_AS_FILE || lseek(file, 0, SEEK_END) != 1) return BAD_VALUE;
    TRY(backing_new(&pool, POOL, -1, 0));
    pool->imported = true;
    return PUT(handle, object_handle(&pool->object));
}

static void free_in_order(struct region *region) {
    region->freed_in_order = true;
    region_free(region);
}

/* Frees the block that was kept for reuse, which has already left the count. */
static void drop_spare(struct backing *pool) {
    if (!pool->spare) return;
    pool->attributes[USED] += pool->spare->size;
    free_in_order(pool->spare);
    pool->spare = NULL;
}

int pool_destroy(void *handle) {
    struct backing *pool;
    TRY(backing_find(&pool, POOL, handle));
    if (default_pool(handle)) return violation(BAD_VALUE, "handle", "a default pool cannot be destroyed");
    if (pool->attributes[USED]) return violation(BAD_VALUE, "use-after-free", "the pool still has buffers");
    if (pool->shareable && lseek(pool->file, 0, SEEK_END) < 0)
        violation(OK, "handle", "the pool's own file was closed");
    if (selected[device_of(pool)] == handle) selected[device_of(pool)] = NULL;
    drop_spare(pool);
    backing_delete(&pool->object);
    return OK;
}

int pool_of_device(void **pool, int device, bool current) {
    return device_check(device) ?: PUT(pool, current && selected[device] ? selected[device] : &defaults[device]);
}

int pool_select(int device, void *handle) {
    struct backing *pool;
    TRY(device_check(device) ?: backing_find(&pool, POOL, handle));
    return pool->imported || device_of(pool) != device ? BAD_VALUE : PUT(&selected[device], handle);
}

int pool_trim(void *handle, size_t keep) {
    struct backing *pool;
    TRY(backing_find(&pool, POOL, handle));
    if (keep < pool->attributes[RESERVED]) pool->attributes[RESERVED] = keep;
    pool_count(pool, 0);
    return OK;
}

int pool_attribute(void *handle, int attribute, void *value, bool set) {
    struct backing *pool;
    TRY(backing_find(&pool, POOL, handle));
    if (attribute < 1 || attribute > USED_PEAK) return BAD_VALUE;
    size_t width = attribute <= REUSE_RULES ? sizeof(int) : sizeof(uint64_t);
    if (set && (attribute == RESERVED || attribute == USED || (attribute > THRESHOLD && *(uint64_t *)value)))
        return BAD_VALUE;
    memcpy(set ? &pool->attributes[attribute] : value, set ? value : &pool->attributes[attribute], width);
    return OK;
}

int pool_grant(void *handle, int device, int flags) {
    struct backing *pool;
    TRY(device_check(device) ?: backing_find(&pool, POOL, handle));
    return flags == READ_WRITE ? PUT(&pool->devices, pool->devices | 1u << device) : UNSUPPORTED;
}

int pool_access(unsigned *flags, void *handle, int device) {
    struct backing *pool;
    TRY(device_check(device) ?: backing_find(&pool, POOL, handle));
    return PUT(flags, pool->devices >> device & 1 ? READ_WRITE : 0);
}

static int write_all(struct stream *stream, struct region *region) {
    struct op op = {.span_count = 1, .spans = {{region, region->bytes, region->size, WRITE}}};
    return stream_submit(stream, &op);
}

int pool_allocate(void **pointer, size_t size, void *handle, void *stream_handle) {
    struct stream *stream;
    struct backing *pool;
    TRY(stream_find(&stream, stream_handle, OWN_CONTEXT) ?: capture_forbid(stream));
    int device = stream->object.owner.context->device;
    TRY((handle ? OK : pool_of_device(&handle, device, true)) ?: backing_find(&pool, POOL, handle));
    if (!size || pool->imported || device_of(pool) != device) return BAD_VALUE;
    size_t limit = pool->size ?: settings.device_memory;
    if (size > limit || pool->attributes[USED] + size > limit) return OUT_OF_MEMORY;
    bool is_new = !pool->spare || pool->spare->size != size;
    if (vendor.limits_count_the_peak && pool->size && is_new && pool->attributes[RESERVED_PEAK] + size > limit)
        return OUT_OF_MEMORY;
    if (is_new) drop_spare(pool);
    struct region *region = pool->spare ?: region_new(DEVICE_MEMORY, stream->object.owner, size, 0, NULL);
    bool reused = pool->spare;
    pool->spare = NULL;
    region->backing = handle;
    pool_count(pool, size);
    return (reused ? OK : write_all(stream, region)) ?: PUT(pointer, (void *)region->device_address);
}

/* With `reused_early`, a created pool gives its last freed block to whichever stream asks, and orders nothing. */
int pool_free(void *pointer, void *stream_handle, bool reused_early) {
    struct stream *stream;
    size_t offset;
    TRY(stream_find(&stream, stream_handle, OWN_CONTEXT) ?: capture_forbid(stream));
    struct region *region = region_at(pointer, &offset);
    struct backing *pool = region && !offset ? backing_of(region) : NULL;
    if (!pool || pool->kind != POOL || pool->spare == region)
        return violation(BAD_VALUE, "handle", "%p is not a pool's buffer", pointer);
    TRY(write_all(stream, region));
    if (reused_early && !default_pool(pool) && !pool->shareable && !pool->imported) {
        drop_spare(pool);
        pool->attributes[USED] -= region->size;
        pool->spare = region;
    } else {
        free_in_order(region);
    }
    return OK;
}
