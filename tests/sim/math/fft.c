/* hipFFT, by the definition of the transform. It spoils the input of a transform that is not in place. */
#include <hipfft/hipfft.h>

#include "library.h"

struct hipfftHandle_t {
    struct handle handle;
    int size[3], batch;
    hipfftType type;
};

hipfftResult hipfftCreate(hipfftHandle *out) { return *out = calloc(1, sizeof **out), 0; }
hipfftResult hipfftMakePlanMany64(hipfftHandle plan, int rank, long long *n, long long *in_layout, long long, long long,
                                  long long *out_layout, long long, long long, hipfftType type, long long batch,
                                  size_t *workspace) {
    if (in_layout || out_layout) return HIPFFT_NOT_SUPPORTED;
    for (int axis = 0; axis < 3; axis++) plan->size[axis] = axis < 3 - rank ? 1 : n[axis - 3 + rank];
    if (batch > 2 && (size_t)batch * plan->size[0] * plan->size[1] * plan->size[2] > 2 * most()) return HIPFFT_INVALID_SIZE;
    return plan->batch = batch, plan->type = type, *workspace = 0, 0;
}
hipfftResult hipfftDestroy(hipfftHandle plan) { return handle_free(plan); }
hipfftResult hipfftSetStream(hipfftHandle plan, hipStream_t stream) { return plan->handle.stream = stream, 0; }

/* An element has 1 part if it is real, and 2 if it is complex. The complex side of a real transform has half a row. */
static int run(hipfftHandle plan, hipfftType type, enum element element, void *from, int in_parts, void *to,
               int out_parts, int sign) {
    if (type != plan->type) return HIPFFT_INVALID_TYPE;
    if (((size_t)from | (size_t)to) % (2 * width(element))) return HIPFFT_INVALID_VALUE;
    int *size = plan->size, last = size[2], rows = size[0] * size[1];
    int in_row = out_parts == 1 ? last / 2 + 1 : last, out_row = in_parts == 1 ? last / 2 + 1 : last;
    int in_count = plan->batch * rows * in_row * in_parts, out_count = plan->batch * rows * out_row * out_parts;
    double *x = load(&plan->handle, from, in_count, element), *y = calloc(out_count, sizeof *y);
    for (int o = 0; o < out_count / out_parts; o++)
        for (int i = 0; i < rows * in_row; i++) {
            int a = i / in_row, b = o / out_row % rows, column = i % in_row;
            double turns = (double)(a / size[1] * (b / size[1])) / size[0] +
                           (double)(a % size[1] * (b % size[1])) / size[1] + (double)(column * (o % out_row)) / last;
            double *value = x + (o / out_row / rows * rows * in_row + i) * in_parts, angle = sign * 2 * M_PI * turns;
            double imaginary = in_parts == 2 ? value[1] : 0, mirrors = out_parts == 1 && 2 * column % last ? 2 : 1;
            y[o * out_parts] += mirrors * (*value * cos(angle) - imaginary * sin(angle));
            if (out_parts == 2) y[o * 2 + 1] += *value * sin(angle) + imaginary * cos(angle);
        }
    store(&plan->handle, from, in_count, element, memset(x, 0, in_count * sizeof *x));
    return store(&plan->handle, to, out_count, element, y);
}

#define TRANSFORMS(R, C, Real, Complex, E) \
    hipfftResult hipfftExec##C##2##C(hipfftHandle plan, Complex *from, Complex *to, int sign) { \
        return run(plan, HIPFFT_##C##2##C, E, from, 2, to, 2, sign); \
    } \
    hipfftResult hipfftExec##R##2##C(hipfftHandle plan, Real *from, Complex *to) { \
        return run(plan, HIPFFT_##R##2##C, E, from, 1, to, 2, HIPFFT_FORWARD); \
    } \
    hipfftResult hipfftExec##C##2##R(hipfftHandle plan, Complex *from, Real *to) { \
        return run(plan, HIPFFT_##C##2##R, E, from, 2, to, 1, HIPFFT_BACKWARD); \
    }
TRANSFORMS(R, C, float, hipfftComplex, F32)
TRANSFORMS(D, Z, double, hipfftDoubleComplex, F64)
