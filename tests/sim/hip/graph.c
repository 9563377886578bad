/* HIP: graphs, node by node. */
#include "front.h"

#include "../engine/backing.h"
#include "../engine/nodes.h"

/* Contexts, the data of edges, and the fields that nothing reads. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

typedef hipGraphNode_t Node;

struct graph_faults graph_faults(void) {
    int release = driver_version() / 100000;
    return (struct graph_faults){
        .branches = release < 712,
        .first_stream = release >= 701,
        .children = release >= 604,
        .off_nodes = release >= 701,
        .changes_leak = release >= 602,
        .event_nodes = release < 715,
        .recursion = release < 712,
        .dangling_edges = release < 601,
        .wide_fills = true,
        .stray_ranges = release >= 701,
        .stray_boxes = release >= 601,
        .refills = release >= 602 && release < 712,
    };
}

#define NEW Node *out, hipGraph_t graph, const Node *after, size_t count
#define IN hipGraphExec_t exec, Node node
#define RANGE void *to, const void *from, size_t size, hipMemcpyKind kind
#define AXES(size) {size.x, size.y, size.z}
#define KERNEL WORK(KERNEL_NODE, p->func, {AXES(p->gridDim), AXES(p->blockDim), p->sharedMemBytes, p->kernelParams})
#define COPY WORK(COPY_NODE, .to = to, .from = from, .size = kind == hipMemcpyDefault ? size : 0)
#define FILL \
    WORK(FILL_NODE, .to = p->dst, .size = p->width, .width = p->elementSize, .value = p->value, .pitch = p->pitch, \
         .height = p->height)
#define BOX \
    WORK(COPY_NODE, .to = p->dstPtr.ptr, .from = p->srcPtr.ptr, .queue = queue_box, .parameters = p, \
         .extent = {p->extent.width, p->extent.height, p->extent.depth})
#define HOST WORK(HOST_NODE, p->userData, .function = p->fn)

/* The three functions that add a node of one type, change it, and change it in an executable graph. */
#define NODE(add, set, set_in, parameters, work) \
    hipError_t add(NEW, parameters) { CALL(node_add(out, graph, after, count, work)); } \
    hipError_t set(Node node, parameters) { CALL(node_set(NULL, node, work)); } \
    hipError_t set_in(IN, parameters) { CALL(node_set(exec, node, work)); }

NODE(hipGraphAddKernelNode, hipGraphKernelNodeSetParams, hipGraphExecKernelNodeSetParams, const hipKernelNodeParams *p,
     KERNEL)

/* A fill is checked against the mapping in which it starts, and early releases write one row of host memory. */
static struct work *as_filled(struct work *work) {
    if (leaves_mapping(work->to, (work->height - 1) * work->pitch + work->size * work->width)) work->to = NULL;
    if (!SINCE(7, 0) && work->size * work->width < work->pitch && is_locked_host_memory(work->to)) work->height = 1;
    return work;
}
NODE(hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams, hipGraphExecMemsetNodeSetParams, const hipMemsetParams *p,
     as_filled(FILL))
NODE(hipGraphAddHostNode, hipGraphHostNodeSetParams, hipGraphExecHostNodeSetParams, const hipHostNodeParams *p, HOST)
NODE(hipGraphAddEventRecordNode, hipGraphEventRecordNodeSetEvent, hipGraphExecEventRecordNodeSetEvent, hipEvent_t event,
     WORK(RECORD_NODE, event))
NODE(hipGraphAddEventWaitNode, hipGraphEventWaitNodeSetEvent, hipGraphExecEventWaitNodeSetEvent, hipEvent_t event,
     WORK(WAIT_NODE, event))

/* The graph of an open capture has the handle of its stream, and takes only a copy after its last nodes. */
hipError_t hipGraphAddMemcpyNode1D(NEW, RANGE) {
    CALL(capture_is_open(graph) ? copy_async(to, ANY_SIDE, from, ANY_SIDE, size, graph) ?: PUT(out, (Node)graph)
                                : node_add(out, graph, after, count, COPY));
}
hipError_t hipGraphMemcpyNodeSetParams1D(Node node, RANGE) { CALL(node_set(NULL, node, COPY)); }
hipError_t hipGraphExecMemcpyNodeSetParams1D(IN, RANGE) { CALL(node_set(exec, node, COPY)); }

hipError_t hipStreamUpdateCaptureDependencies(hipStream_t stream, Node *tail, size_t count, unsigned flags) {
    bool is_last = count == 1 && *tail == (Node)stream;
    CALL(flags != hipStreamSetCaptureDependencies ? UNSUPPORTED : is_last ? OK : capture_follow(stream, tail, count));
}

#if SINCE(6, 2)
EXPORT hipError_t hipStreamBeginCaptureToGraph(hipStream_t stream, hipGraph_t graph, const Node *after,
                                               const hipGraphEdgeData *data, size_t count, hipStreamCaptureMode mode) {
    CALL(capture_resume(stream, graph, after, count, mode));
}
#endif

#define ADD(...) CALL(node_add(out, graph, after, count, WORK(__VA_ARGS__)))
hipError_t hipGraphAddEmptyNode(NEW) { ADD(EMPTY_NODE); }
hipError_t hipGraphAddChildGraphNode(NEW, hipGraph_t child) { ADD(CHILD_NODE, child); }
hipError_t hipGraphAddMemcpyNode(NEW, const hipMemcpy3DParms *p) { CALL(node_add(out, graph, after, count, BOX)); }
hipError_t hipGraphMemcpyNodeSetParams(Node node, const hipMemcpy3DParms *p) { CALL(node_set(NULL, node, BOX)); }
hipError_t hipGraphExecMemcpyNodeSetParams(IN, hipMemcpy3DParms *p) { CALL(node_set(exec, node, BOX)); }
hipError_t hipGraphExecChildGraphNodeSetParams(IN, hipGraph_t g) { CALL(node_set(exec, node, WORK(CHILD_NODE, g))); }

#define ENDS hipGraph_t graph, const Node *from, const Node *to, size_t count
hipError_t hipGraphCreate(hipGraph_t *out, unsigned flags) { CALL(graph_create(out, flags)); }
hipError_t hipGraphClone(hipGraph_t *out, hipGraph_t graph) { CALL(graph_clone(out, graph)); }
hipError_t hipGraphDestroyNode(Node node) { CALL(node_remove(node)); }
hipError_t hipGraphAddDependencies(ENDS) { CALL(edges_set(graph, from, to, count, true)); }
hipError_t hipGraphRemoveDependencies(ENDS) { CALL(edges_set(graph, from, to, count, false)); }

#define FOUND Node *out, size_t *count
hipError_t hipGraphGetNodes(hipGraph_t graph, FOUND) { CALL(graph_nodes(graph, out, count, false)); }
hipError_t hipGraphGetRootNodes(hipGraph_t graph, FOUND) { CALL(graph_nodes(graph, out, count, true)); }
hipError_t hipGraphGetEdges(hipGraph_t graph, Node *from, FOUND) { CALL(graph_edges(graph, from, out, count)); }
hipError_t hipGraphNodeGetDependencies(Node node, FOUND) { CALL(node_neighbours(node, out, count, true)); }
hipError_t hipGraphNodeGetDependentNodes(Node node, FOUND) { CALL(node_neighbours(node, out, count, false)); }

/* 5.2 counts from 1. */
hipError_t hipGraphNodeGetType(Node node, hipGraphNodeType *out) {
    enum node_type type;
#if SINCE(6, 4)
    CALL(node_type(&type, node) ?: PUT(out, type == WRITES_NODE ? (int)hipGraphNodeTypeBatchMemOp : (int)type));
#elif SINCE(5, 7)
    CALL(node_type(&type, node) ?: PUT(out, (int)type));
#else
    CALL(node_type(&type, node) ?: PUT(out, type == COPY_NODE ? (int)hipGraphNodeTypeMemcpy1D : (int)type + 1));
#endif
}

#define GET(type, ...) CALL(WITH_NODE(node, type, PUT(out, ((__typeof__(*out)){__VA_ARGS__}))))
#define DIM3(size) {work->launch.size[0], work->launch.size[1], work->launch.size[2]}
hipError_t hipGraphEventRecordNodeGetEvent(Node node, hipEvent_t *out) { GET(RECORD_NODE, work->handle); }
hipError_t hipGraphEventWaitNodeGetEvent(Node node, hipEvent_t *out) { GET(WAIT_NODE, work->handle); }

hipError_t hipGraphKernelNodeGetParams(Node node, hipKernelNodeParams *out) {
    GET(KERNEL_NODE, DIM3(block), NULL, work->handle, DIM3(grid), NULL, work->launch.shared_bytes);
}

hipError_t hipGraphMemcpyNodeGetParams(Node node, hipMemcpy3DParms *out) {
    GET(COPY_NODE, .srcPtr.ptr = (void *)work->from, .dstPtr.ptr = work->to,
        .extent = {work->extent[0], work->extent[1], work->extent[2]});
}

hipError_t hipGraphMemsetNodeGetParams(Node node, hipMemsetParams *out) {
    GET(FILL_NODE, work->to, work->width, 1, 0, work->value, work->size);
}

hipError_t hipGraphExecUpdate(hipGraphExec_t exec, hipGraph_t graph, Node *culprit, hipGraphExecUpdateResult *report) {
    *culprit = NULL, *report = 0;
    CALL(executable_update(exec, graph));
}

#define CAPTURE hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *id
hipError_t hipStreamGetCaptureInfo(CAPTURE) { CALL(capture_describe(stream, status, id, NULL, NULL)); }

hipError_t hipStreamGetCaptureInfo_v2(CAPTURE, hipGraph_t *graph, const Node **tail, size_t *count) {
    if (graph) *graph = (hipGraph_t)stream;
    CALL(capture_describe(stream, status, id, tail, count));
}

#if SINCE(5, 7)
hipError_t hipGraphAddMemAllocNode(NEW, hipMemAllocNodeParams *p) { ADD(ALLOCATION_NODE, .size = p->bytesize); }
hipError_t hipGraphAddMemFreeNode(NEW, void *address) { ADD(FREE_NODE, .to = address); }
hipError_t hipGraphNodeSetEnabled(IN, unsigned enabled) { CALL(node_enabled(exec, node, true, &enabled)); }
hipError_t hipGraphNodeGetEnabled(IN, unsigned *enabled) { CALL(node_enabled(exec, node, false, enabled)); }
hipError_t hipGraphDebugDotPrint(hipGraph_t graph, const char *path, unsigned flags) { CALL(graph_print(graph, path)); }
hipError_t hipGraphKernelNodeCopyAttributes(Node from, Node to) { CALL(node_copy_attributes(from, to)); }

hipError_t hipGraphMemAllocNodeGetParams(Node node, hipMemAllocNodeParams *out) {
    GET(ALLOCATION_NODE, .bytesize = work->size, .dptr = work->to);
}

hipError_t hipGraphMemFreeNodeGetParams(Node node, void *address) {
    void **out = address;
    GET(FREE_NODE, work->to);
}

/* 5.2 declares this, but its library does not export it. No attribute that can be set has an effect. */
hipError_t hipGraphKernelNodeGetAttribute(Node node, hipKernelNodeAttrID id, hipKernelNodeAttrValue *out) {
    GET(KERNEL_NODE, .cooperative = 0);
}

#define FIGURE int device, hipGraphMemAttributeType figure, void *value
hipError_t hipDeviceGetGraphMemAttribute(FIGURE) { CALL(graph_memory(value, device, figure)); }
hipError_t hipDeviceSetGraphMemAttribute(FIGURE) { CALL(graph_memory_reset(value, device, figure)); }
hipError_t hipDeviceGraphMemTrim(int device) { CALL(graph_memory_trim(device)); }

hipError_t hipUserObjectRelease(hipUserObject_t object, unsigned count) { CALL(object_release(object, count)); }

hipError_t hipUserObjectCreate(hipUserObject_t *out, void *data, hipHostFn_t end, unsigned references, unsigned flags) {
    CALL(object_create(out, data, end, references, flags));
}
#endif

#if SINCE(6, 4)
hipError_t hipGraphExecGetFlags(hipGraphExec_t exec, unsigned long long *out) { CALL(executable_flags(out, exec)); }
hipError_t hipCtxGetCurrent(hipCtx_t *out) { CALL(context_get((void **)out)); }

static int queue_write(const void *batch, size_t index, void *stream) {
    const hipStreamBatchMemOpParams *p = (const hipStreamBatchMemOpParams *)batch + index;
    if (p->operation != hipStreamMemOpWriteValue32) return UNSUPPORTED;
    return fill_async((void *)p->writeValue.address, p->writeValue.value, 4, 1, stream);
}

#define WRITES WORK(WRITES_NODE, p->ctx, .size = p->count, .queue = queue_write, .parameters = p->paramArray)
#define BATCH hipBatchMemOpNodeParams
hipError_t hipGraphAddBatchMemOpNode(NEW, const BATCH *p) { CALL(node_add(out, graph, after, count, WRITES)); }
hipError_t hipGraphBatchMemOpNodeSetParams(Node node, BATCH *p) { CALL(node_set(NULL, node, WRITES)); }
hipError_t hipGraphExecBatchMemOpNodeSetParams(IN, const BATCH *p) { CALL(node_set(exec, node, WRITES)); }
hipError_t hipGraphBatchMemOpNodeGetParams(Node node, BATCH *out) { GET(WRITES_NODE, .count = work->size); }

/* Earlier releases declare these, but the library of 6.3 does not export them. */
SEMAPHORE_NODE(hipError_t, hip, Node, Signal, hipExternalSemaphoreSignalNodeParams, SIGNAL_NODE)
SEMAPHORE_NODE(hipError_t, hip, Node, Wait, hipExternalSemaphoreWaitNodeParams, AWAIT_NODE)
#endif
