/* Graphs. A launch queues each node as ordinary work, and branches get timelines of their own. */
#include "graph.h"

enum { USED, USED_PEAK, RESERVED, RESERVED_PEAK, FIGURES };

uint64_t last_graph_number;
static uint64_t memory[MAX_DEVICES][FIGURES];

/* Where a node was queued during one launch. */
struct placed {
    struct timeline *timeline; /* null once a later node has continued it */
    struct clock clock;
    bool queued;
};

/* What a query tells of a captured node: its type, and the shape of a launch. */
static struct work captured(const struct op *op) {
    if (op->on_host) return (struct work){.type = HOST_NODE};
    if (strstr(current_call, "Memset")) return (struct work){.type = FILL_NODE};
    if (!strstr(current_call, "Launch")) return (struct work){.type = COPY_NODE};
    struct work work = {.type = KERNEL_NODE};
    memcpy(work.launch.grid, op->launch.grid, sizeof op->launch.grid);
    memcpy(work.launch.block, op->launch.block, sizeof op->launch.block);
    return work;
}

static void push(nodes *list, struct node node, const indices *after) {
    op_hold(&node.op);
    node.after = (indices){0};
    EACH(index, *after) PUSH(node.after, *index);
    const nodes *child = node.child;
    if (child) nodes_copy(node.child = calloc(1, sizeof *child), child);
    PUSH(*list, node);
}

void nodes_add(nodes *list, const struct op *op, const indices *after) {
    push(list, (struct node){.op = *op, .work = captured(op)}, after);
}

void nodes_copy(nodes *to, const nodes *from) { EACH(node, *from) push(to, *node, &node->after); }

void node_clear_work(struct node *node) {
    op_release(&node->op);
    if (node->child) nodes_clear(node->child);
    free(node->child);
    node->op.span_count = 0, node->child = NULL, node->work.type = EMPTY_NODE;
}

void nodes_clear(nodes *list) {
    EACH(node, *list) {
        node_clear_work(node);
        CLEAR(node->after);
    }
    CLEAR(*list);
}

void *graph_adopt(nodes *list, struct owner owner, uint64_t number) {
    struct graph *graph = object_new(GRAPH, sizeof *graph, owner);
    graph->nodes = *list, graph->number = number;
    *list = (nodes){0};
    return object_handle(&graph->object);
}

struct graph *graph_copy(enum kind kind, const struct graph *source) {
    struct graph *graph = object_new(kind, sizeof *graph, source->object.owner);
    graph->number = source->number;
    nodes_copy(&graph->nodes, &source->nodes);
    objects_copy(graph, source);
    return graph;
}

void graph_delete(struct object *object) {
    struct graph *graph = (struct graph *)object;
    EACH(region, graph->allocations) region_free(*region);
    CLEAR(graph->allocations);
    nodes_clear(&graph->nodes);
    objects_clear(graph);
    clock_clear(&graph->launches);
    object_delete(object);
}

static int check_memory(const nodes *list) {
    struct event *event;
    EACH(node, *list) {
        if (node->child) TRY(check_memory(node->child));
        if (node->work.type == WAIT_NODE || node->work.type == RECORD_NODE)
            TRY(object_find(&event, EVENT, node->work.handle, NO_CONTEXT));
        for (size_t i = 0; i < node->op.span_count; i++) {
            const struct region *region = node->op.spans[i].region;
            if (region && !region_lives(region))
                return violation(BAD_VALUE, "graph-replay", "%s uses %s", node->op.name,
                                 region->kind == MODULE_MEMORY ? "an unloaded module" : "freed memory");
        }
    }
    return OK;
}

int graph_instantiate(void **handle, void *graph_handle, uint64_t flags) {
    struct graph *graph;
    TRY(flags > 0xf ? BAD_VALUE : object_find(&graph, GRAPH, graph_handle, OWN_CONTEXT) ?: check_memory(&graph->nodes));
    struct graph *executable = graph_copy(EXECUTABLE, graph);
    executable->flags = flags;
    faults_instantiate(executable);
    return PUT(handle, object_handle(&executable->object));
}

static int find_pair(struct graph **graph, void *handle, struct stream **stream, void *stream_handle) {
    TRY(stream_find(stream, stream_handle, OWN_CONTEXT) ?: object_find(graph, EXECUTABLE, handle, OWN_CONTEXT));
    return capture_forbid(*stream) ?: check_memory(&(*graph)->nodes);
}

int graph_upload(void *handle, void *stream_handle) {
    struct graph *graph;
    struct stream *stream;
    return find_pair(&graph, handle, &stream, stream_handle) ?: stream_submit(stream, &(struct op){0});
}

/* Allocations count from when their nodes are queued. */
static void count_memory(const struct node *node) {
    uint64_t *figures = memory[node->op.owner.context->device];
    figures[USED] += node->work.type == FREE_NODE ? -node->work.size : node->work.size;
    for (int figure = USED_PEAK; figure < FIGURES; figure++)
        if (figures[figure] < figures[USED]) figures[figure] = figures[USED];
}

int graph_memory(void *value, int device, int figure) {
    return device_check(device) ?: figure >= FIGURES ? BAD_VALUE : PUT((uint64_t *)value, memory[device][figure]);
}

int graph_memory_reset(const void *value, int device, int figure) {
    if (*(const uint64_t *)value || (figure != USED_PEAK && figure != RESERVED_PEAK)) return BAD_VALUE;
    return device_check(device) ?: PUT(&memory[device][figure], 0);
}

int graph_memory_trim(int device) {
    return device_check(device) ?: PUT(&memory[device][RESERVED], memory[device][USED]);
}

static bool loose; /* of the graph that is being queued */
static void queue_nodes(const nodes *list, struct timeline *timeline, struct clock *clock);

/* Queues a node behind `start` and the nodes before it. The first to be queued takes `spare`. */
static void queue_node(const nodes *list, size_t i, struct placed *placed, struct timeline **spare,
                       const struct clock *start) {
    const struct node *node = &list->items[i];
    struct placed *own = &placed[i];
    if (own->queued || node->removed) return;
    own->queued = true;
    clock_join(&own->clock, start);
    EACH(index, node->after) {
        queue_node(list, *index, placed, spare, start);
        if (loose && (node->work.type == CHILD_NODE || node->disabled)) continue;
        clock_join(&own->clock, &placed[*index].clock);
        if (own->timeline) continue;
        own->timeline = placed[*index].timeline;
        placed[*index].timeline = NULL;
    }
    own->timeline = own->timeline ?: *spare ?: timeline_open(node->op.owner.context);
    *spare = NULL;

    struct event *event = NULL;
    enum node_type type = node->work.type;
    if (type == WAIT_NODE || type == RECORD_NODE) object_find(&event, EVENT, node->work.handle, NO_CONTEXT);
    if (event && type == WAIT_NODE) clock_join(&own->clock, &event->clock);
    if (type == ALLOCATION_NODE || type == FREE_NODE) count_memory(node);
    if (node->child) queue_nodes(node->child, own->timeline, &own->clock);
    schedule(node->disabled || node->dead ? &(struct op){.owner = node->op.owner} : &node->op, own->timeline, &own->clock);
    if (!event || type != RECORD_NODE) return;
    clock_clear(&event->clock);
    clock_join(&event->clock, &own->clock);
    event->recorded = true;
}

static void queue_nodes(const nodes *list, struct timeline *timeline, struct clock *clock) {
    struct placed *placed = calloc(list->count + 1, sizeof *placed);
    struct timeline *spare = timeline;
    for (size_t i = 0; i < list->count; i++) queue_node(list, i, placed, &spare, clock);
    for (size_t i = 0; i < list->count; i++) {
        clock_join(clock, &placed[i].clock);
        clock_clear(&placed[i].clock);
        if (placed[i].timeline && placed[i].timeline != timeline) placed[i].timeline->closed = true;
    }
    free(placed);
}

int graph_launch(void *handle, void *stream_handle) {
    struct graph *graph;
    struct stream *stream;
    TRY(find_pair(&graph, handle, &stream, stream_handle) ?: faults_launch(graph, stream_handle));
    loose = graph->loose;
    stream_order_with_null(stream);
    if (vendor.tracks_graph_launches) clock_join(&stream->clock, &graph->launches);
    queue_nodes(&graph->nodes, stream->timeline, &stream->clock);
    if (graph->nodes.count) clock_join(&graph->launches, &stream->clock);
    return OK;
}

int graph_destroy(void *handle) {
    struct graph *graph;
    TRY(object_find(&graph, GRAPH, handle, NO_CONTEXT));
    graph_delete(&graph->object);
    return OK;
}

int graph_destroy_executable(void *handle) {
    struct graph *graph;
    TRY(object_find(&graph, EXECUTABLE, handle, ANY_CONTEXT));
    if (!vendor.tracks_graph_launches && !clock_seen(&graph->launches))
        violation(OK, "use-after-free", "nothing has waited for a launch of the graph");
    graph_delete(&graph->object);
    return OK;
}
