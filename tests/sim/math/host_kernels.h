/* What the source of a family's kernels needs to run on the host. A block has one thread. */
#pragma once

#include <math.h>
#include <string.h>

#include "guest.h"

#define KERNEL static void
#define __device__
#define __shared__
#define __syncthreads()

static const struct { unsigned x; } threadIdx = {0}, blockDim = {1};
static struct { unsigned x, y; } blockIdx, gridDim;

#define EACH_BLOCK(grid) \
    for (gridDim.x = grid[0], gridDim.y = grid[1], blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++) \
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++)

#define BITS(name, From, To) static inline To name(From value) { return (union { From from; To to; }){value}.to; }
BITS(__double_as_longlong, double, long long)
BITS(__longlong_as_double, long long, double)
BITS(__float_as_uint, float, unsigned)
BITS(__uint_as_float, unsigned, float)

static inline void atomicMax(unsigned *at, unsigned value) { *at = *at < value ? value : *at; }
