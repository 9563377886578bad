/* Stream capture, and the calls that it forbids. Each breach is reported, and breaks the capture. */
#include "graph.h"

struct capture {
    uint64_t number;
    int mode;
    bool broken;
    pthread_t thread;
    struct stream *origin;
    nodes nodes;
    struct graph *graph; /* that it goes on with, which has no nodes meanwhile */
    uint64_t id;
    LIST(void *) tail; /* what the last query pointed its caller to */
};

static LIST(struct capture *) captures;
static _Thread_local int thread_mode = CAPTURE_GLOBAL;

static int breach(struct capture *capture, int status, const char *what) {
    if (capture) capture->broken = true;
    return violation(status, "capture", "%s", what);
}

static struct capture *capture_of(const struct event *event) {
    EACH(capture, captures)
        if ((*capture)->number == event->capture) return *capture;
    return NULL;
}

static void append(indices *to, const indices *from) {
    EACH(index, *from) {
        bool known = false;
        EACH(old, *to) known |= *old == *index;
        if (!known) PUSH(*to, *index);
    }
}

int capture_status(const struct stream *stream) { return stream->capture ? 1 + stream->capture->broken : 0; }

bool capture_is_open(void *handle) {
    EACH(capture, captures)
        if (object_handle(&(*capture)->origin->object) == handle) return true;
    return false;
}

int capture_describe(void *handle, void *status, void *id, void *tail, size_t *count) {
    struct stream *stream;
    TRY(stream_find(&stream, handle, ANY_CONTEXT));
    if ((*(int *)status = capture_status(stream)) != 1) return OK;
    struct capture *capture = stream->capture;
    CLEAR(capture->tail);
    EACH(index, stream->frontier) PUSH(capture->tail, node_handle(capture->number, *index));
    if (id) *(uint64_t *)id = capture->id;
    if (tail) *(void ***)tail = capture->tail.items;
    return count ? PUT(count, capture->tail.count) : OK;
}

int capture_begin(void *handle, int mode) {
    struct stream *stream;
    TRY(stream_find(&stream, handle, OWN_CONTEXT));
    if (mode < CAPTURE_GLOBAL || mode > CAPTURE_RELAXED) return BAD_VALUE;
    if (stream == stream->object.owner.context->null_stream) return CAPTURE_FORBIDS;
    if (stream->capture) return breach(NULL, BAD_STATE, "the stream is already capturing");
    stream->capture = malloc(sizeof *stream->capture);
    *stream->capture = (struct capture){++last_graph_number, mode, .thread = pthread_self(), .origin = stream};
    stream->capture->id = last_graph_number;
    PUSH(captures, stream->capture);
    return OK;
}

int capture_follow(void *handle, const void *after, size_t count) {
    struct stream *stream;
    TRY(stream_find(&stream, handle, OWN_CONTEXT));
    if (!stream->capture) return BAD_STATE;
    stream->frontier.count = 0;
    for (void *const *node = after; count--; node++) {
        size_t index = (char *)*node - (char *)node_handle(stream->capture->number, 0);
        if (index >= stream->capture->nodes.count) return breach(stream->capture, BAD_VALUE, "the node is of another graph");
        PUSH(stream->frontier, index);
    }
    return OK;
}

int capture_resume(void *handle, void *graph_handle, const void *after, size_t count, int mode) {
    struct graph *graph;
    struct stream *stream;
    TRY(object_find(&graph, GRAPH, graph_handle, OWN_CONTEXT));
    TRY(stream_find(&stream, handle, OWN_CONTEXT));
    TRY(capture_begin(handle, mode));
    stream->capture->graph = graph, stream->capture->number = graph->number, stream->capture->nodes = graph->nodes;
    graph->nodes = (nodes){0};
    return capture_follow(handle, after, count);
}

void capture_abandon(struct stream *member) {
    struct capture *capture = member->capture;
    if (!capture) return;
    EACH_LIVE(struct stream, stream, STREAM) {
        if (stream->capture != capture) continue;
        stream->capture = NULL;
        CLEAR(stream->frontier);
    }
    EACH(entry, captures)
        if (*entry == capture) *entry = captures.items[--captures.count];
    if (capture->graph) graph_delete(&capture->graph->object);
    nodes_clear(&capture->nodes);
    CLEAR(capture->tail);
    free(capture);
}

/* Whether every node leads to the end of the stream that began the capture. */
static bool is_joined(const struct capture *capture) {
    bool *reached = calloc(capture->nodes.count + 1, sizeof *reached), all = true;
    EACH(index, capture->origin->frontier) reached[*index] = true;
    for (size_t i = capture->nodes.count; i--;) {
        all &= reached[i];
        EACH(index, capture->nodes.items[i].after) reached[*index] = true;
    }
    free(reached);
    return all;
}

int capture_end(int entered, void *handle, void **graph) {
    struct stream *stream = NULL;
    *graph = NULL;
    int status = object_find(&stream, STREAM, handle, OWN_CONTEXT);
    if (!stream) return status;
    struct capture *capture = stream->capture;
    if (!capture) return entered ?: status ?: breach(NULL, BAD_STATE, "the stream is not capturing");
    if (capture->origin != stream) return breach(capture, CAPTURE_UNMATCHED, "another stream began the capture");
    if (capture->mode != CAPTURE_RELAXED && !pthread_equal(capture->thread, pthread_self()))
        status = breach(capture, CAPTURE_THREAD, "another thread began the capture");
    status = entered ?: status ?: capture->broken ? CAPTURE_BROKEN : OK;
    /* Ending is the only way out of a capture, so after a failed call an open fork is not the caller's fault. */
    if (!status && !capture->graph && !is_joined(capture))
        status = failure.fired ? CAPTURE_UNJOINED : breach(capture, CAPTURE_UNJOINED, "a fork was not joined");
    if (!status && capture->graph) {
        capture->graph->nodes = capture->nodes, capture->nodes = (nodes){0};
        *graph = object_handle(&capture->graph->object), capture->graph = NULL;
    } else if (!status) *graph = graph_adopt(&capture->nodes, stream->object.owner, capture->number);
    capture_abandon(stream);
    return status;
}

int capture_exchange_mode(int *mode) {
    int old = thread_mode;
    if (*mode < CAPTURE_GLOBAL || *mode > CAPTURE_RELAXED) return BAD_VALUE;
    thread_mode = *mode;
    return PUT(mode, old);
}

int capture_add(struct stream *stream, const struct op *op) {
    if (stream->capture->broken) return CAPTURE_BROKEN;
    nodes_add(&stream->capture->nodes, op, &stream->frontier);
    stream->frontier.count = 0;
    PUSH(stream->frontier, stream->capture->nodes.count - 1);
    return OK;
}

int capture_record(struct stream *stream, struct event *event) {
    event->capture = stream->capture->number;
    event->frontier.count = 0;
    append(&event->frontier, &stream->frontier);
    return stream->capture->broken ? CAPTURE_BROKEN : OK;
}

int capture_wait(struct stream *stream, const struct event *event) {
    struct capture *capture = capture_of(event);
    if (!event->recorded) return OK;
    if (!event->capture) return breach(stream->capture, CAPTURE_ISOLATED, "the event is from outside the capture");
    if (!capture) return breach(stream->capture, BAD_VALUE, "the event was recorded in a capture that has ended");
    if (stream->capture && stream->capture != capture)
        return breach(stream->capture, CAPTURE_MERGE, "the event is from another capture");
    if (stream == stream->object.owner.context->null_stream) return breach(capture, CAPTURE_FORBIDS, "null stream");
    stream->capture = capture;
    append(&stream->frontier, &event->frontier);
    return capture->broken ? CAPTURE_BROKEN : OK;
}

int capture_forbid(struct stream *stream) {
    return stream->capture ? breach(stream->capture, CAPTURE_FORBIDS, "this cannot be captured") : OK;
}

int capture_forbid_event(const struct event *event) {
    return event->capture ? breach(capture_of(event), CAPTURED_EVENT, "the event was recorded in a capture") : OK;
}

int capture_forbid_context(const struct context *context) {
    EACH(capture, captures)
        if ((*capture)->origin->object.owner.context == context)
            return breach(*capture, CAPTURE_FORBIDS, "a stream of the context is capturing");
    return OK;
}

/* For what allocates, frees, waits or queries. */
int capture_check_unsafe_call(void) {
    if (thread_mode == CAPTURE_RELAXED) return OK;
    EACH(capture, captures) {
        int mode = (*capture)->mode;
        bool own = pthread_equal((*capture)->thread, pthread_self());
        if (own ? mode != CAPTURE_RELAXED : mode == CAPTURE_GLOBAL && thread_mode == CAPTURE_GLOBAL)
            return breach(*capture, CAPTURE_FORBIDS, "the capture mode forbids this call during a capture");
    }
    return OK;
}
