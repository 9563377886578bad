/* HIP from 7.14: sets of compute units, and contexts whose streams have a mask of them. */
#include <string.h>

#include "../engine/engine.h"
#include "../engine/settings.h"
#include "front.h"

#if SINCE(7, 14)
enum { MOST = 16 };

/* Where a run starts is kept in the bytes that are the library's own. HIP too leaves them 0 for a stream. */
struct place {
    uint32_t first, device;
};

/* A descriptor becomes its context. It counts as live device memory, and valgrind finds a stale one. */
struct context_of_units {
    struct place place;
    uint32_t units[UNIT_WORDS];
    void *streams[MOST];
    unsigned stream_count;
    void *token;
};

static struct place place_of(const hipDevResource *run) {
    struct place place;
    memcpy(&place, run->_internal_padding, sizeof place);
    return place;
}

static int describe(hipDevResource *run, struct place place, uint32_t count) {
    memset(run, 0, sizeof *run);
    run->type = count ? hipDevResourceTypeSm : hipDevResourceTypeInvalid;
    run->sm.smCount = count;
    memcpy(run->_internal_padding, &place, sizeof place);
    return OK;
}

hipError_t hipDeviceGetDevResource(hipDevice_t device, hipDevResource *out, hipDevResourceType type) {
    CALL(device_check(device) ?: type != hipDevResourceTypeSm ? BAD_VALUE
         : describe(out, (struct place){0, device}, device_fact(device, "multiProcessorCount", 0)));
}

static int count_units(hipStream_t stream, hipDevResource *out) {
    struct stream_settings *stored;
    int device, count = 0;
    TRY(stream_settings(&stored, stream) ?: context_device(&device, NULL));
    for (int word = 0; word < UNIT_WORDS; word++) count += __builtin_popcount(stored->units[word]);
    return describe(out, (struct place){0, 0}, count ?: device_fact(device, "multiProcessorCount", 0));
}

hipError_t hipStreamGetDevResource(hipStream_t stream, hipDevResource *out, hipDevResourceType type) {
    CALL(type != hipDevResourceTypeSm ? BAD_VALUE : count_units(stream, out));
}

static int split_equally(hipDevResource *parts, unsigned *count, const hipDevResource *whole, hipDevResource *rest,
                         unsigned size) {
    struct place next = place_of(whole);
    if (*count > whole->sm.smCount / size) *count = whole->sm.smCount / size;
    for (unsigned i = 0; i < *count; i++, next.first += size) describe(&parts[i], next, size);
    return describe(rest, next, whole->sm.smCount - *count * size);
}

hipError_t hipDevSmResourceSplitByCount(hipDevResource *parts, unsigned *count, const hipDevResource *whole,
                                        hipDevResource *rest, unsigned flags, unsigned size) {
    CALL(flags & 1 ? UNSUPPORTED : split_equally(parts, count, whole, rest, size ?: 1));
}

/* As in HIP, the sum wraps and is checked only at the end. */
static int split(hipDevResource *parts, unsigned count, const hipDevResource *whole, hipDevResource *rest,
                 const hipDevSmResourceGroupParams *groups) {
    struct place start = place_of(whole);
    uint32_t given = 0, all = whole->sm.smCount;
    for (unsigned i = 0; i < count; given += parts[i++].sm.smCount) {
        uint32_t size = groups[i].smCount ?: all - given;
        if (!size || groups[i].smCount > all) return BAD_VALUE;
        describe(&parts[i], (struct place){start.first + given, start.device}, size);
    }
    return given > all ? BAD_VALUE : describe(rest, (struct place){start.first + given, start.device}, all - given);
}

hipError_t hipDevSmResourceSplit(hipDevResource *parts, unsigned count, const hipDevResource *whole,
                                 hipDevResource *rest, unsigned flags, hipDevSmResourceGroupParams *groups) {
    CALL(flags ? BAD_VALUE : split(parts, count, whole, rest, groups));
}

static int join(void **out, const hipDevResource *runs, unsigned count) {
    struct context_of_units *context = calloc(1, sizeof *context);
    for (__auto_type run = runs; run < runs + count; run++) {
        context->place = place_of(run);
        for (uint32_t unit = context->place.first; unit < context->place.first + run->sm.smCount; unit++)
            context->units[unit / 32] |= 1u << unit % 32;
    }
    return PUT(out, context);
}

hipError_t hipDevResourceGenerateDesc(hipDevResourceDesc_t *out, hipDevResource *runs, unsigned count) {
    CALL(count ? join((void **)out, runs, count) : BAD_VALUE);
}

#define CONTEXT(handle) ((struct context_of_units *)(handle))

hipError_t hipGreenCtxCreate(hipExecutionCtx_t *out, hipDevResourceDesc_t from, int device, unsigned flags) {
    CALL(flags ? BAD_VALUE : CONTEXT(from)->place.device != (uint32_t)device ? BAD_DEVICE
         : memory_allocate(&CONTEXT(from)->token, DEVICE_MEMORY, 1, 0) ?: PUT(out, (void *)from));
}

static bool is_live(void *handle) {
    for (struct object *stream = live[STREAM]; stream; stream = stream->next)
        if (object_handle(stream) == handle) return true;
    return false;
}

/* A new stream can have the handle of a destroyed one, but not its mask. */
static bool belongs(void *stream, const struct context_of_units *context) {
    struct stream_settings *stored;
    return is_live(stream) && !stream_settings(&stored, stream) &&
           !memcmp(stored->units, context->units, sizeof stored->units);
}

#define EACH_STREAM(stream, context) \
    for (void **stream = context->streams; stream < context->streams + context->stream_count; stream++) \
        if (belongs(*stream, context))

static int destroy(struct context_of_units *context) {
    EACH_STREAM(stream, context) return violation(BAD_VALUE, "handle", "a stream of the context is still live");
    TRY(memory_free(context->token, DEVICE_MEMORY));
    free(context);
    return OK;
}

static int create_stream(hipStream_t *out, struct context_of_units *context, unsigned flags, int priority) {
    struct stream_settings *stored;
    if (context->stream_count == MOST) return OUT_OF_MEMORY;
    TRY(stream_create((void **)out, flags, priority) ?: stream_settings(&stored, *out));
    memcpy(stored->units, context->units, sizeof stored->units);
    return PUT(&context->streams[context->stream_count++], *out);
}

static int synchronize(struct context_of_units *context) {
    EACH_STREAM(stream, context) TRY(stream_await(*stream, true));
    return OK;
}

static int wait_for(struct context_of_units *context, hipEvent_t event) {
    EACH_STREAM(stream, context) TRY(stream_wait_event(*stream, event, 0));
    return OK;
}

/* The first stream waits for the others. Without a stream nothing is recorded, and that is no error. */
static int record(struct context_of_units *context, hipEvent_t event) {
    void *first = NULL, *mark;
    EACH_STREAM(stream, context) {
        first = first ?: *stream;
        TRY(event_create(&mark, 0) ?: event_record(mark, *stream, 0) ?: stream_wait_event(first, mark, 0)
            ?: event_destroy(mark));
    }
    return first ? event_record(event, first, 0) : OK;
}

hipError_t hipExecutionCtxDestroy(hipExecutionCtx_t it) { CALL(destroy(CONTEXT(it))); }
hipError_t hipExecutionCtxGetId(hipExecutionCtx_t it, unsigned long long *id) { CALL(PUT(id, (uintptr_t)it)); }
hipError_t hipExecutionCtxSynchronize(hipExecutionCtx_t it) { CALL(synchronize(CONTEXT(it))); }
hipError_t hipExecutionCtxWaitEvent(hipExecutionCtx_t it, hipEvent_t event) { CALL(wait_for(CONTEXT(it), event)); }
hipError_t hipExecutionCtxRecordEvent(hipExecutionCtx_t it, hipEvent_t event) { CALL(record(CONTEXT(it), event)); }

hipError_t hipExecutionCtxStreamCreate(hipStream_t *out, hipExecutionCtx_t it, unsigned flags, int priority) {
    CALL(create_stream(out, CONTEXT(it), flags, priority));
}
#endif
