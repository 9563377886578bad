/* Virtual memory. A reservation is one region, over which the files of physical memory are mapped on the host too. */
#include <sys/mman.h>
#include <unistd.h>

#include "engine.h"

static void *host_map(void *at, size_t size, int file) {
    int flags = (at ? MAP_FIXED : 0) | (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED);
    void *bytes = mmap(at, size, PROT_READ | PROT_WRITE, flags, file, 0);
    if (bytes == MAP_FAILED) abort();
    return bytes;
}

int physical_create(void **handle, size_t size, struct request request) {
    struct backing *memory;
    TRY(!size || size % GRANULARITY ? BAD_VALUE : request_check(request));
    TRY(size + memory_used(request.device) > settings.device_memory ? OUT_OF_MEMORY : OK);
    TRY(backing_new(&memory, PHYSICAL, -1, size));
    memory->shareable = request.share_as;
    void *bytes = host_map(NULL, size, memory->file);
    spoil(bytes, size);
    munmap(bytes, size);
    return PUT(handle, object_handle(&memory->object));
}

int physical_import(void **handle, int file, int share_as) {
    struct backing *memory;
    off_t size = lseek(file, 0, SEEK_END);
    TRY(share_as != SHARE_AS_FILE || size < GRANULARITY ? BAD_VALUE : backing_new(&memory, PHYSICAL, dup(file), size));
    memory->imported = true;
    return PUT(handle, object_handle(&memory->object));
}

int physical_release(void *handle) {
    struct backing *memory;
    TRY(backing_find(&memory, PHYSICAL, handle));
    if (!memory->retains--) backing_delete(&memory->object);
    return OK;
}

int physical_describe(struct request *request, void *handle) {
    struct backing *memory;
    TRY(backing_find(&memory, PHYSICAL, handle));
    return PUT(request, ((struct request){1, 1, memory->object.owner.context->device, memory->shareable}));
}

int address_reserve(void **pointer, size_t size) {
    struct backing *range;
    TRY(!size || size % GRANULARITY ? BAD_VALUE : size >> 36 ? OUT_OF_MEMORY : backing_new(&range, RESERVATION, -1, 0));
    return PUT(pointer, (void *)backing_lend(range, host_map(NULL, size, -1), size)->device_address);
}

/* A part of a reservation. */
struct place {
    struct region *region;
    struct backing *range;
    size_t offset;
};

static int find(struct place *place, void *pointer, size_t size) {
    struct owner owner;
    TRY(context_current(&owner));
    place->region = region_at(pointer, &place->offset);
    place->range = place->region ? backing_of(place->region) : NULL;
    if (!place->range || place->range->kind != RESERVATION || place->offset + size > place->region->size)
        return violation(BAD_VALUE, "out-of-bounds", "%zu bytes at %p are not reserved", size, pointer);
    return OK;
}

static struct mapping *mapping_at(struct place place) {
    EACH(mapping, place.range->mappings)
        if (place.offset - mapping->offset < mapping->size) return mapping;
    return NULL;
}

int address_free(void *pointer, size_t size) {
    struct place place;
    TRY(find(&place, pointer, size));
    if (size != place.region->size || place.range->mappings.count)
        return violation(BAD_VALUE, "handle", "it is not a whole reservation, or something is mapped");
    munmap(place.region->bytes, size);
    region_free(place.region);
    backing_delete(&place.range->object);
    return OK;
}

/* A mapping keeps its memory, and the list is in the order of addresses. */
int address_map(void *pointer, size_t size, size_t offset, void *handle) {
    struct place place;
    struct backing *memory;
    TRY(find(&place, pointer, size) ?: backing_find(&memory, PHYSICAL, handle));
    if (offset || size != memory->size || place.offset % GRANULARITY) return BAD_VALUE;
    size_t later = 0;
    EACH(mapping, place.range->mappings) {
        if (mapping->offset >= place.offset + size) later++;
        else if (mapping->offset + mapping->size > place.offset) return violation(BAD_VALUE, "argument", "it is mapped");
    }
    host_map(place.region->bytes + place.offset, size, memory->file);
    PUSH(place.range->mappings, (struct mapping){0});
    struct mapping *mapping = place.range->mappings.items + place.range->mappings.count - 1 - later;
    memmove(mapping + 1, mapping, later * sizeof *mapping);
    *mapping = (struct mapping){place.offset, size, 0, handle};
    memory->retains++;
    return OK;
}

int address_unmap(void *pointer, size_t size) {
    struct place place;
    TRY(find(&place, pointer, size));
    struct mapping *first = mapping_at(place), *after = first;
    struct mapping *end = place.range->mappings.items + place.range->mappings.count;
    size_t at = place.offset;
    while (first && after < end && after->offset == at && at < place.offset + size) at += after++->size;
    /* Only CUDA undoes several at once. */
    if (at != place.offset + size || (after != first + 1 && !vendor.explicit_contexts))
        return violation(BAD_VALUE, "handle", "it is not whole mappings");
    access_check_range(place.region, place.offset, size);
    host_map(place.region->bytes + place.offset, size, -1);
    for (struct mapping *mapping = first; mapping < after; mapping++) physical_release(mapping->physical);
    memmove(first, after, (end - after) * sizeof *first);
    place.range->mappings.count -= after - first;
    return OK;
}

int address_grant(void *pointer, size_t size, int device, int flags) {
    struct place place;
    TRY(flags != READ_WRITE ? UNSUPPORTED : device_check(device) ?: find(&place, pointer, size));
    for (size_t end = place.offset + size; place.offset < end;) {
        struct mapping *mapping = mapping_at(place);
        if (!mapping || mapping->offset != place.offset || (place.offset += mapping->size) > end)
            return violation(BAD_VALUE, "argument", "it is not whole mappings");
        mapping->devices |= 1u << device;
    }
    return OK;
}

static int find_mapping(struct mapping **mapping, void *pointer) {
    struct place place;
    return find(&place, pointer, 1) ?: (*mapping = mapping_at(place)) ? OK : BAD_VALUE;
}

int address_access(unsigned long long *flags, void *pointer, int device) {
    struct mapping *mapping;
    TRY(device_check(device) ?: find_mapping(&mapping, pointer));
    return PUT(flags, mapping->devices >> device & 1 ? READ_WRITE : 0);
}

int physical_retain(void **handle, void *pointer, bool counts) {
    struct mapping *mapping;
    struct backing *memory;
    TRY(find_mapping(&mapping, pointer) ?: backing_find(&memory, PHYSICAL, mapping->physical));
    memory->retains += counts;
    return PUT(handle, mapping->physical);
}
