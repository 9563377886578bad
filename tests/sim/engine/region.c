/* The address space. Device addresses are never reused, and lie where the host cannot read. */
#include "engine.h"

static const uintptr_t DEVICE_BASE = (uintptr_t)1 << 55, ALIGNMENT = 256, GAP = 4096;

struct entry {
    uintptr_t base;
    struct region *region;
};

size_t region_counts[MODULE_MEMORY + 1];
static LIST(struct entry) map; /* sorted */
static uintptr_t next_address = DEVICE_BASE;
static size_t used[MODULE_MEMORY + 1][MAX_DEVICES];
/* Freed host memory is kept for a while, so that its address does not pass for pageable memory. */
static struct region *quarantine[64];
static size_t quarantined;

/* The number of entries that start at or below `address`. */
static size_t rank(uintptr_t address) {
    size_t low = 0, high = map.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (map.items[middle].base <= address) low = middle + 1;
        else high = middle;
    }
    return low;
}

static void map_insert(uintptr_t base, struct region *region) {
    size_t at = rank(base);
    PUSH(map, (struct entry){0});
    memmove(map.items + at + 1, map.items + at, (map.count - 1 - at) * sizeof *map.items);
    map.items[at] = (struct entry){base, region};
}

static void map_remove(uintptr_t base) {
    size_t after = rank(base);
    memmove(map.items + after - 1, map.items + after, (map.count-- - after) * sizeof *map.items);
}

static bool on_host(const struct region *region) {
    return region->kind != DEVICE_MEMORY && region->kind != MODULE_MEMORY;
}

static void unmap(struct region *region) {
    if (on_host(region)) map_remove((uintptr_t)region->bytes);
    if (region->device_address != (uintptr_t)region->bytes) map_remove(region->device_address);
    region_release(region);
}

static size_t footprint(const struct region *region) { return region->borrowed && !on_host(region) ? 0 : region->size; }

/* Only at both ends, since most tests use little of a segment. */
void spoil(void *bytes, size_t size) {
    size_t end = size < 1 << 17 ? size : 1 << 17;
    int value = 0x81 + random_below(0x7e);
    memset(bytes, value, end);
    memset((char *)bytes + size - end, value, end);
}

static void scribble(struct region *region) { spoil(region->bytes, region->size); }

struct region *region_new(enum memory_kind kind, struct owner owner, size_t size, unsigned flags, void *registered) {
    struct region *region = malloc(sizeof *region);
    *region = (struct region){.kind = kind, .owner = owner, .flags = flags, .references = 1, .size = size};
    void *bytes = registered;
    if (!registered && posix_memalign(&bytes, ALIGNMENT, size)) abort();
    region->bytes = bytes;
    region->borrowed = registered;
    region->preferred = region->prefetched = region->accessed_by = NO_LOCATION;
    if (!registered) scribble(region);

    region->device_address = (uintptr_t)bytes;
    if (on_host(region)) map_insert((uintptr_t)bytes, region);
    /* The vendors promise one address for both sides only for these. */
    bool unified = kind == MANAGED_MEMORY || (kind == PINNED_MEMORY && !(flags & HOST_WRITE_COMBINED));
    if (!unified) {
        map_insert(region->device_address = next_address, region);
        next_address += (size / ALIGNMENT + 1) * ALIGNMENT + GAP;
    }
    region_counts[kind]++;
    used[kind][owner.context->device] += footprint(region);
    return region;
}

void region_free(struct region *region) {
    region->freed = true;
    region_counts[region->kind]--;
    used[region->kind][region->owner.context->device] -= footprint(region);
    struct backing *backing = backing_of(region);
    if (backing && backing->kind == POOL) pool_count(backing, -region->size);
    if (region->kind == PINNED_MEMORY || region->kind == MANAGED_MEMORY) {
        scribble(region);
        struct region **slot = &quarantine[quarantined++ % LENGTH(quarantine)];
        if (*slot) unmap(*slot);
        *slot = region;
    } else {
        unmap(region);
    }
}

void region_release(struct region *region) {
    if (--region->references) return;
    if (!region->borrowed) free(region->bytes);
    CLEAR(region->accesses);
    free(region);
}

/* A device address in the gap behind a region counts as that region's, so that an overrun is told from a stale one. */
struct region *region_at(const void *pointer, size_t *offset) {
    size_t after = rank((uintptr_t)pointer);
    if (!after) return NULL;
    struct entry entry = map.items[after - 1];
    *offset = (uintptr_t)pointer - entry.base;
    return *offset < entry.region->size + (is_device_address(pointer) ? GAP : 0) ? entry.region : NULL;
}

bool region_lives(const struct region *region) { return !region->freed && owner_lives(region->owner); }

bool regions_overlap(const void *pointer, size_t size) {
    size_t offset;
    return region_at(pointer, &offset) || rank((uintptr_t)pointer) != rank((uintptr_t)pointer + size - 1);
}

bool is_device_address(const void *pointer) { return (uintptr_t)pointer >= DEVICE_BASE; }

size_t regions_used(enum memory_kind kind, int device) { return used[kind][device]; }

void regions_reclaim(void) {
    for (size_t i = 0; i < map.count;) {
        if (map.items[i].region->freed) {
            i++;
        } else {
            region_free(map.items[i].region);
            i = 0;
        }
    }
}
