/* Arrays, textures, surfaces, and copies and fills of boxes, as the fronts see them. */
#pragma once

#include "api.h"

enum { ARRAY_LAYERED = 1, ARRAY_SURFACE = 2, ARRAY_CUBEMAP = 4, ARRAY_GATHER = 8 };
enum spatial_sort { AN_ARRAY, A_MIPMAP, A_TEXTURE, A_SURFACE };
struct shape {
    size_t width, height, depth;
    unsigned format, channels, flags;
};
/* An array, or else memory. Columns are bytes. */
struct box_side {
    void *array;
    const void *pointer;
    enum side side;
    size_t x, y, z, pitch, rows;
    void *context; /* whose it is, in a copy between peers */
};
/* What a texture or a surface is made from: an array of that sort, or else rows of memory. */
struct texels {
    void *array;
    enum spatial_sort sort;
    const void *pointer;
    size_t row_bytes, height, pitch;
    unsigned char descriptors[3][192]; /* the vendor's structs, kept to be read back */
};

size_t shape_element(const struct shape *shape);
int pitched_allocate(void **pointer, size_t *pitch, size_t width, size_t height);
/* With no levels it is a plain array. */
int array_create(void **array, struct shape shape, unsigned levels);
int array_describe(struct shape *shape, void *array);
/* The size is that of its first level. */
int mipmap_requirements(size_t *size, size_t *alignment, void *mipmap);
/* The handle is the caller's to destroy if it is `separate`. */
int array_level(void **array, void *mipmap, unsigned level, bool separate);
int texels_create(void **object, enum spatial_sort sort, const struct texels *texels);
int texels_describe(void *out, size_t size, int descriptor, void *object, enum spatial_sort sort);
int spatial_destroy(void *handle, enum spatial_sort sort);
/* As in both vendors' drivers, a layered 1D array is taken as a 2D one, and so is the other side of its copies. */
int box_copy(struct box_side to, struct box_side from, const size_t size[3], void *stream);
int box_fill(void *to, size_t pitch, uint32_t value, size_t width, size_t count, size_t height, void *stream);
