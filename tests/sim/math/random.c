/* hipRAND, which makes normal numbers only in aligned pairs. */
#define HIP_INCLUDE_HIP_HIP_FP16_H
#define __half struct __half
#include <hiprand/hiprand.h>

#include "library.h"

struct generator {
    struct handle handle;
    unsigned short state[3];
    hiprandRngType_t type;
};
#define SELF ((struct generator *)g)
enum distribution { UNIFORM, NORMAL, LOG_NORMAL };

static int fill(void *g, void *to, size_t n, enum element element, enum distribution from, double mean, double deviation) {
    if (from != UNIFORM && (n % 2 || (size_t)to % (2 * width(element)))) return HIPRAND_STATUS_LENGTH_NOT_MULTIPLE;
    if (n > most()) n = most(); /* as Philox does, without a word */
    double *values = calloc(n + 1, sizeof *values);
    for (size_t i = 0; i < n; i++) {
        values[i] = 1 - erand48(SELF->state);
        if (from != UNIFORM) values[i] = mean + deviation * sqrt(-2 * log(values[i])) * cos(2 * M_PI * erand48(SELF->state));
        if (from == LOG_NORMAL) values[i] = exp(values[i]);
    }
    return store(g, to, n, element, values);
}

hiprandStatus_t hiprandCreateGenerator(hiprandGenerator_t *out, hiprandRngType_t type) {
    void *g = *out = calloc(1, sizeof(struct generator));
    return SELF->type = type, 0;
}
hiprandStatus_t hiprandDestroyGenerator(hiprandGenerator_t g) { return handle_free(g); }
hiprandStatus_t hiprandSetStream(hiprandGenerator_t g, hipStream_t stream) { return SELF->handle.stream = stream, 0; }
hiprandStatus_t hiprandSetPseudoRandomGeneratorSeed(hiprandGenerator_t g, unsigned long long seed) {
    return memcpy(SELF->state, (unsigned short[]){seed, seed >> 16, SELF->type}, sizeof SELF->state), 0;
}

#define DISTRIBUTIONS(P, T, E) \
    hiprandStatus_t hiprandGenerateUniform##P(hiprandGenerator_t g, T *to, size_t n) { \
        return fill(g, to, n, E, UNIFORM, 0, 0); \
    } \
    hiprandStatus_t hiprandGenerateNormal##P(hiprandGenerator_t g, T *to, size_t n, T mean, T deviation) { \
        return fill(g, to, n, E, NORMAL, mean, deviation); \
    } \
    hiprandStatus_t hiprandGenerateLogNormal##P(hiprandGenerator_t g, T *to, size_t n, T mean, T deviation) { \
        return fill(g, to, n, E, LOG_NORMAL, mean, deviation); \
    }
DISTRIBUTIONS(, float, F32)
DISTRIBUTIONS(Double, double, F64)
