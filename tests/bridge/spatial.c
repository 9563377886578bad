/* Arrays and textures, as far as copies and the examples use them. */
#include <string.h>

#include "bridge.h"

_Static_assert(SAME(hipArrayLayered, CUDA_ARRAY3D_LAYERED) &&
               SAME(hipArraySurfaceLoadStore, CUDA_ARRAY3D_SURFACE_LDST) &&
               SAME(HIP_TR_FILTER_MODE_LINEAR, CU_TR_FILTER_MODE_LINEAR) &&
               SAME(HIP_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP) &&
               SAME(HIP_TRSF_NORMALIZED_COORDINATES, CU_TRSF_NORMALIZED_COORDINATES), "what is passed as it is");

hipError_t hipMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, hipStream_t stream) {
    FORWARD(cuMemsetD2D8Async(ADDRESS(to), pitch, value, width, height, STREAM));
}

hipError_t hipArray3DCreate(hipArray_t *out, const HIP_ARRAY3D_DESCRIPTOR *p) {
    CUDA_ARRAY3D_DESCRIPTOR array = {p->Width, p->Height, p->Depth, (CUarray_format)p->Format,
                                     p->NumChannels, p->Flags};
    FORWARD(cuArray3DCreate((CUarray *)out, &array));
}

hipError_t hipArrayDestroy(hipArray_t array) { FORWARD(cuArrayDestroy((CUarray)array)); }

static size_t channel_size(CUarray_format format) {
#define CASE(name, size) \
    case CU_AD_FORMAT_##name:; \
        _Static_assert(SAME(HIP_AD_FORMAT_##name, CU_AD_FORMAT_##name), #name); \
        return size
    switch (format) {
        CASE(UNSIGNED_INT8, 1);
        CASE(UNSIGNED_INT16, 2);
        CASE(UNSIGNED_INT32, 4);
        CASE(SIGNED_INT8, 1);
        CASE(SIGNED_INT16, 2);
        CASE(SIGNED_INT32, 4);
        CASE(HALF, 2);
        CASE(FLOAT, 4);
    default: return 0;
    }
}

/* HIP counts an array's columns in elements, and so the width of a copy that has one. CUDA counts bytes. */
static size_t unit(hipArray_t array) {
    CUDA_ARRAY3D_DESCRIPTOR found;
    if (!array || enter() || cuArray3DGetDescriptor(&found, (CUarray)array)) return 1;
    return channel_size(found.Format) * found.NumChannels;
}

#define SIDE(side) \
    .side##MemoryType = p->side##Array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED, \
    .side##Array = (CUarray)p->side##Array, .side##Device = ADDRESS(p->side##Ptr.ptr), \
    .side##Pitch = p->side##Ptr.pitch, .side##Height = p->side##Ptr.ysize, \
    .side##XInBytes = p->side##Pos.x * unit(p->side##Array), .side##Y = p->side##Pos.y, .side##Z = p->side##Pos.z

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms *p, hipStream_t stream) {
    if (p->kind != hipMemcpyDefault && !(p->srcArray && p->dstArray)) return hipErrorNotSupported;
    CUDA_MEMCPY3D copy = {SIDE(src), SIDE(dst), .WidthInBytes = p->extent.width * unit(p->srcArray ?: p->dstArray),
                          .Height = p->extent.height, .Depth = p->extent.depth};
    FORWARD(cuMemcpy3DAsync(&copy, STREAM));
}

hipError_t hipTexObjectCreate(hipTextureObject_t *out, const HIP_RESOURCE_DESC *source, const HIP_TEXTURE_DESC *p,
                              const HIP_RESOURCE_VIEW_DESC *view) {
    if (view || source->resType != HIP_RESOURCE_TYPE_ARRAY) return hipErrorNotSupported;
    CUDA_RESOURCE_DESC memory = {CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = (CUarray)source->res.array.hArray};
    CUDA_TEXTURE_DESC sampler = {.filterMode = (CUfilter_mode)p->filterMode, .flags = p->flags};
    memcpy(sampler.addressMode, p->addressMode, sizeof sampler.addressMode);
    FORWARD(cuTexObjectCreate((CUtexObject *)out, &memory, &sampler, NULL));
}

hipError_t hipTexObjectDestroy(hipTextureObject_t texture) { FORWARD(cuTexObjectDestroy((CUtexObject)texture)); }
