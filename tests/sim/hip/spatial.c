/* HIP: pitched memory, arrays, textures and surfaces. */
#include "front.h"

#define FUNCTION(name) hip##name
#define TYPE(name) HIP_##name
#define CONSTANT(name) HIP_##name
#define HAS_ARRAY_DESCRIPTORS SINCE(5, 7)
typedef hipError_t result;
typedef hipArray_t array_handle;
typedef hipTextureObject_t texture_handle;
#include "../engine/spatial_front.h"

_Static_assert(hipArrayLayered == ARRAY_LAYERED && hipArraySurfaceLoadStore == ARRAY_SURFACE &&
               hipArrayCubemap == ARRAY_CUBEMAP && hipArrayTextureGather == ARRAY_GATHER, "flags");

hipError_t hipMallocPitch(void **out, size_t *pitch, size_t width, size_t height) {
    CALL(pitched_allocate(out, pitch, width, height));
}

static int create(void *out, const HIP_ARRAY3D_DESCRIPTOR *shape, unsigned levels) {
    return shape->Flags & hipArrayCubemap ? BAD_VALUE : array_create(out, shape_of(shape), levels);
}

hipError_t hipArray3DCreate(hipArray_t *out, const HIP_ARRAY3D_DESCRIPTOR *shape) { CALL(create(out, shape, 0)); }

hipError_t hipMipmappedArrayCreate(hipMipmappedArray_t *out, HIP_ARRAY3D_DESCRIPTOR *shape, unsigned levels) {
    CALL(create(out, shape, levels ?: 1));
}

hipError_t hipMipmappedArrayGetLevel(hipArray_t *out, hipMipmappedArray_t array, unsigned level) {
    CALL(array_level((void **)out, array, level, true));
}

#if SINCE(7, 14)
hipError_t hipMipmappedArrayGetMemoryRequirements(hipArrayMemoryRequirements *out, hipMipmappedArray_t array,
                                                  hipDevice_t device) {
    (void)device;
    CALL(mipmap_requirements(&out->size, &out->alignment, array));
}
#endif

hipError_t hipMipmappedArrayDestroy(hipMipmappedArray_t array) { CALL(spatial_destroy(array, A_MIPMAP)); }

static hipChannelFormatDesc channels_of(struct shape s) {
    int bits = shape_element(&s) * 8 / s.channels, two = s.channels > 1 ? bits : 0, four = s.channels > 2 ? bits : 0;
    hipChannelFormatKind integer = s.format < 8 ? hipChannelFormatKindUnsigned : hipChannelFormatKindSigned;
    return (hipChannelFormatDesc){bits, two, four, four, s.format < 16 ? integer : hipChannelFormatKindFloat};
}

hipError_t hipGetChannelDesc(hipChannelFormatDesc *out, hipArray_const_t array) {
    struct shape shape;
    CALL(array_describe(&shape, (void *)array) ?: PUT(out, channels_of(shape)));
}

#if SINCE(5, 7)
hipError_t hipCreateSurfaceObject(hipSurfaceObject_t *out, const hipResourceDesc *resource) {
    struct texels texels = {resource->res.array.array, .sort = AN_ARRAY};
    CALL(resource->resType == hipResourceTypeArray ? texels_create((void **)out, A_SURFACE, &texels) : BAD_VALUE);
}

hipError_t hipDestroySurfaceObject(hipSurfaceObject_t surface) { CALL(spatial_destroy(surface, A_SURFACE)); }
#endif

/* The bytes in a column of a side: an element of an array, and otherwise one. */
static int column(size_t *bytes, hipArray_t array) {
    struct shape shape;
    return array ? array_describe(&shape, array) ?: PUT(bytes, shape_element(&shape)) : PUT(bytes, 1);
}

static int copy(const hipMemcpy3DParms *p, void *to_owner, void *from_owner, hipStream_t stream) {
    size_t to, from;
    TRY(column(&to, p->dstArray) ?: column(&from, p->srcArray));
    bool arrays = p->dstArray && p->srcArray;
    if (arrays ? to != from : p->kind != hipMemcpyDefault) return BAD_VALUE;
    if (arrays && p->kind == hipMemcpyDefault && capture_is_open(stream))
        return violation(BAD_VALUE, "argument", "a node takes this for a copy between null pointers");
#define SIDE(end, bytes, owner) \
    (struct box_side){p->end##Array, p->end##Ptr.ptr, ANY_SIDE, p->end##Pos.x * bytes, p->end##Pos.y, p->end##Pos.z, \
                      p->end##Ptr.pitch, p->end##Ptr.ysize, owner}
    size_t size[] = {p->extent.width * (p->dstArray ? to : from), p->extent.height, p->extent.depth};
    return box_copy(SIDE(dst, to, to_owner), SIDE(src, from, from_owner), size, stream);
}

/* Each side must end in the mapping that its address is in, wherever the box starts. */
static int check_mappings(const hipMemcpy3DParms *p) {
    size_t element;
    TRY(column(&element, p->dstArray ?: p->srcArray));
#define LAST_ROW(end) ((p->end##Pos.z + p->extent.depth - 1) * p->end##Ptr.ysize + p->end##Pos.y + p->extent.height - 1)
#define LEAVES(end) \
    leaves_mapping(p->end##Ptr.ptr, LAST_ROW(end) * p->end##Ptr.pitch + p->end##Pos.x + p->extent.width * element)
    return LEAVES(src) || LEAVES(dst) ? BAD_VALUE : OK;
}

int queue_box(const void *p, size_t index, void *stream) {
    return index ? BAD_VALUE : check_mappings(p) ?: copy(p, NULL, NULL, stream);
}

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms *p, hipStream_t stream) {
    CALL(check_mappings(p) ?: copy(p, NULL, NULL, stream));
}

/* Between host and device memory only. */
hipError_t hipDrvMemcpy3DAsync(const HIP_MEMCPY3D *p, hipStream_t stream) {
#define IS_HOST(end) (p->end##MemoryType == hipMemoryTypeHost)
#define IS_MEMORY(end) (IS_HOST(end) || p->end##MemoryType == hipMemoryTypeDevice)
#define MEMORY(end) \
    (struct box_side){NULL, IS_HOST(end) ? p->end##Host : p->end##Device, IS_HOST(end) ? HOST_SIDE : DEVICE_SIDE, \
                      p->end##XInBytes, p->end##Y, p->end##Z, p->end##Pitch, p->end##Height, NULL}
    size_t size[] = {p->WidthInBytes, p->Height, p->Depth};
    CALL(IS_MEMORY(src) && IS_MEMORY(dst) ? box_copy(MEMORY(dst), MEMORY(src), size, stream) : BAD_VALUE);
}

static int fill_rows(void *to, size_t pitch, int value, size_t width, size_t height, hipStream_t stream) {
    if (leaves_mapping(to, width * height) || (!SINCE(6, 2) && capture_is_open(stream))) return BAD_VALUE;
    if (!SINCE(7, 0) && height && width < pitch && is_locked_host_memory(to)) height = 1;
    return box_fill(to, pitch, value, 1, width, height, stream);
}

hipError_t hipMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, hipStream_t stream) {
    CALL(fill_rows(to, pitch, value, width, height, stream));
}

#if SINCE(7, 1)
hipError_t hipMemcpy3DPeerAsync(hipMemcpy3DPeerParms *p, hipStream_t stream) {
    hipMemcpy3DParms own = {p->srcArray, p->srcPos, p->srcPtr, p->dstArray, p->dstPos, p->dstPtr,
                            p->extent, hipMemcpyDefault};
    CALL(device_check(p->dstDevice) ?: device_check(p->srcDevice)
         ?: copy(&own, primary_context(p->dstDevice), primary_context(p->srcDevice), stream));
}

hipError_t hipDeviceGetTexture1DLinearMaxWidth(size_t *out, const hipChannelFormatDesc *element, int device) {
    CALL(linear_texture_width(out, (element->x + element->y + element->z + element->w) / 8, device));
}
#endif
