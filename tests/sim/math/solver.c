/* A hipSOLVER that Netlib's LAPACK computes. It knows no extent: a routine sees each operand from its address to the end
 * of its allocation. Like rocSOLVER it cannot take numbers far from 1, where it fails in place of giving wrong results.
 * GPUBIND_SIM_SOLVER_FAULT may say "length", for a workspace past 31 bits, "pivots", for an LU that leaves wild ones, or
 * "memory", for such an LU that also runs out of memory, once. */
#include <complex.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#include "library.h"

typedef intptr_t W;
enum { NO_MEMORY = 2, BAD_VALUE = 3, BROKEN = 6, UPPER = 121, LEFT = 141, VECTORS = 202, FIRST_PROBLEM = 211 };
enum { WORK = 24, SCRATCH = 1 << 14, MOST_OPERANDS = 64, MOST_ARGUMENTS = 24 };

struct solver { struct handle handle; int determinism; };

static int make(void **made, size_t size) { return *made = calloc(1, size), 0; }
int hipsolverCreate(void **h) { return make(h, sizeof(struct solver)); }
int hipsolverDnCreate(void **h) { return hipsolverCreate(h); }
int hipsolverDnDestroy(void *h) { return handle_free(h); }
int hipsolverDnSetStream(struct handle *h, hipStream_t stream) { return h->stream = stream, 0; }
int hipsolverDnSetDeterministicMode(struct solver *h, int mode) { return h->determinism = mode, 0; }
int hipsolverDnGetDeterministicMode(struct solver *h, int *mode) { return *mode = h->determinism, 0; }
#define OPTIONS(name) \
    int hipsolverDnCreate##name(void **it) { return make(it, sizeof(int)); } \
    int hipsolverDnDestroy##name(void *it) { return free(it), 0; }
/* The options say whether the tolerance is out of reach. */
#define JACOBI(name) int hipsolverDnX##name##SetTolerance(int *it, double tolerance) { return *it = tolerance && tolerance < 1e-20, 0; }
OPTIONS(Params) OPTIONS(SyevjInfo) OPTIONS(GesvdjInfo) JACOBI(syevj) JACOBI(gesvdj)

/* One call of the library, with LAPACK's letter for its type and its name there. */
struct call {
    struct handle *handle;
    char type;
    const char *name;
    const W *a;
    int status, lent;
    struct { char *at, *bytes; size_t size; } operands[MOST_OPERANDS];
};

static int is_complex(const struct call *c) { return c->type == 'c' || c->type == 'z'; }
static size_t real_size(const struct call *c) { return c->type == 's' || c->type == 'c' ? 4 : 8; }
static size_t element_size(const struct call *c) { return real_size(c) << is_complex(c); }

static size_t room_at(W address) {
    void *base;
    size_t size;
    return !address || hipMemGetAddressRange(&base, &size, (void *)address) ? 0 : size - (address - (W)base);
}

/* The bytes are followed by a copy, which shows what a routine has changed. */
static char *operand(struct call *c, W address) {
    size_t size = room_at(address);
    char *bytes = malloc(2 * size + 1);
    if (c->lent == MOST_OPERANDS) abort();
    if (size) copy(c->handle, bytes, (void *)address, size);
    c->operands[c->lent++] = (__typeof__(c->operands[0])){(char *)address, bytes, size};
    return memcpy(bytes + size, bytes, size), bytes;
}

static int give_back(struct call *c) {
    for (__typeof__(c->operands[0]) *it = c->operands; it < c->operands + c->lent; free(it++->bytes)) {
        size_t start = 0, end = it->size;
        while (start < end && it->bytes[start] == it->bytes[it->size + start]) start++;
        while (start < end && it->bytes[end - 1] == it->bytes[it->size + end - 1]) end--;
        if (start < end) copy(c->handle, it->at + start, it->bytes + start, end - start);
        (void)hipStreamSynchronize(c->handle->stream);
    }
    return c->status;
}

#define A(k) ((int)c->a[k])
#define INT(value) &(int){value}
#define N(k) INT(A(k))
#define P(k) operand(c, c->a[k])
#define LETTER(value) &(char){value}
#define O(k) LETTER(((const char[]){[111] = 'N', 'T', 'C', [121] = 'U', 'L', [141] = 'L', 'R', [201] = 'N', 'V'})[A(k)])
#define SPARE (double complex[SCRATCH]){0}
#define ROOM SPARE, INT(SCRATCH)
#define REAL_ROOM is_complex(c) ? SPARE : NULL
#define LAPACK(name, ...) lapack(c, name, (void *[MOST_ARGUMENTS]){__VA_ARGS__})

/* Null arguments are left out. */
static void lapack(struct call *c, const char *name, void **listed) {
    char symbol[16];
    void *p[MOST_ARGUMENTS] = {0};
    for (int i = 0, n = 0; i < MOST_ARGUMENTS; i++)
        if (listed[i]) p[n++] = listed[i];
    snprintf(symbol, sizeof symbol, "%c%s_", c->type, name);
    void (*routine)(void *, ...) = dlsym(dlopen(getenv("GPUBIND_SIM_LAPACK"), RTLD_NOW), symbol);
    if (!c->status) routine(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10], p[11], p[12], p[13], p[14], 1l, 1l, 1l);
}

/* The workspace in argument `k`, whose length follows it, is written. */
static void work(struct call *c, int k, size_t size) {
    if (A(k + 1) < WORK || room_at(c->a[k]) < A(k + 1) * size) c->status = BAD_VALUE;
    else (void)hipMemsetAsync((void *)c->a[k], 0xff, A(k + 1) * size, c->handle->stream);
}

/* Fails unless argument `k` has room for so many `bytes`, which a real library may touch though LAPACK does not. */
static void needs(struct call *c, int k, size_t bytes) {
    if (room_at(c->a[k]) < bytes) c->status = BAD_VALUE;
}

static int has_fault(const char *name) {
    const char *fault = getenv("GPUBIND_SIM_SOLVER_FAULT");
    return fault && !strcmp(fault, name);
}

static double real_at(const struct call *c, const char *at, size_t i) { return real_size(c) == 4 ? ((float *)at)[i] : ((double *)at)[i]; }

/* It fails on a pivot that is subnormal or not finite, where rocSOLVER's goes wrong and cuSOLVER's may never end. */
static void lu(struct call *c) {
    int *pivots = (int *)P(6);
    char *matrix = P(2);
    LAPACK(c->name, N(0), N(1), matrix, N(3), pivots, P(7));
    for (int i = 0, parts = 1 + is_complex(c); i < A(0) && i < A(1); i++) {
        size_t at = (size_t)i * (A(3) + 1) * parts;
        double size = fmax(fabs(real_at(c, matrix, at)), fabs(real_at(c, matrix, at + parts - 1)));
        if (size && !(real_size(c) == 4 ? isnormal((float)size) : isnormal(size))) c->status = BROKEN;
    }
    if (has_fault("pivots") || has_fault("memory")) pivots[0] = A(0) + 1, pivots[1] = 0;
    if (has_fault("memory")) unsetenv("GPUBIND_SIM_SOLVER_FAULT"), c->status = NO_MEMORY;
}

static void set_real(const struct call *c, char *at, size_t i, double value) {
    if (real_size(c) == 4) ((float *)at)[i] = value;
    else ((double *)at)[i] = value;
}

/* Gives the matrix, and fails unless the largest number on its `side`, or in all of it, is moderate. */
static char *moderate(struct call *c, char *matrix, int side, int rows, int columns, int leading) {
    double largest = 0;
    for (int j = 0, parts = 1 + is_complex(c); j < columns; j++)
        for (int i = !side || side == UPPER ? 0 : j * parts; i < (side == UPPER ? j + 1 : rows) * parts; i++) {
            double size = fabs(real_at(c, matrix, j * leading * parts + i));
            largest = isfinite(size) ? fmax(largest, size) : INFINITY;
        }
    if (largest > 0x1p20 || (largest && largest < 0x1p-10)) c->status = BROKEN;
    return matrix;
}

static void qr(struct call *c, int m, int n, char *a, int lda, char *tau, char *info) {
    for (int j = 0; j < n; j++) moderate(c, a + j * lda * element_size(c), 0, m, 1, lda);
    LAPACK("geqrf", &m, &n, a, &lda, tau, ROOM, info);
}

/* Spoils `len` singular values as rocSOLVER does. By Jacobi's method small ones lose half their digits, and equal ones
 * their order. A bisection leaves its `rank` values as they were if some are equal or 0. */
static void spoil(struct call *c, char *s, const char *before, int len, int rank) {
    double epsilon = real_size(c) == 4 ? 0x1p-23 : 0x1p-52, first = real_at(c, s, 0);
    int is_graded = len > 1 && real_at(c, s, len - 2) < first / 1000;
    for (int i = 0; i < (rank ? rank : len); i++) {
        double own = real_at(c, s, i), next = i + 1 < len ? real_at(c, s, i + 1) : 0;
        if (rank && own - next <= 8 * epsilon * first) return (void)memcpy(s, before, rank * real_size(c));
        if (!rank && is_graded) set_real(c, s, i, hypot(own, first * sqrt(epsilon)));
        else if (!rank && own == next) set_real(c, s, i, own * (1 - epsilon));
    }
}

/* `at` has the places of m, n, A, lda, S, U, ldu, V, ldv and info, and `strides` the elements of A, S, U and V.
 * Without `options` it is a bisection. */
static void svd(struct call *c, char job, const int *at, const W *strides, int count, const int *options) {
    int m = A(at[0]), n = A(at[1]), k = job == 'A' ? n : m < n ? m : n, *info = (int *)P(at[9]);
    char *a = P(at[2]), *s = P(at[4]), *u = P(at[5]), *v = P(at[7]), *vh = (char *)SPARE;
    for (size_t i = 0, size = element_size(c), real = real_size(c); i < (size_t)count; i++) {
        LAPACK("gesvd", &job, &job, &m, &n, moderate(c, a + i * strides[0] * size, 0, m, n, A(at[3])), N(at[3]),
               s + i * strides[1] * real, u + i * strides[2] * size, N(at[6]), vh, &k, ROOM, REAL_ROOM, info + i);
        char *values = s + i * strides[1] * real;
        spoil(c, values, values + room_at(c->a[at[4]]), m < n ? m : n, options ? 0 : A(1));
        if (is_complex(c)) LAPACK("lacgv", INT(k * n), vh, INT(1));
        for (int e = 0; job != 'N' && e < k * n; e++) memcpy(v + (i * strides[3] + e % k * A(at[8]) + e / k) * size, vh + e * size, size);
        if (options && *options) info[i] = 1;
    }
}

/* The arguments from `k` are uplo, n, A and lda, and for a `problem` B and ldb. */
/* Whether the squares of a column underflow while a matrix is made tridiagonal. A library's reflector is then not unitary. */
static int shrinks(struct call *c, int k, const char *matrix) {
    size_t bytes = (size_t)A(k + 1) * A(k + 3) * element_size(c);
    char *a = memcpy(malloc(bytes), matrix, bytes), *e = (char *)SPARE;
    LAPACK(is_complex(c) ? "hetrd" : "sytrd", O(k), N(k + 1), a, N(k + 3), SPARE, e, SPARE, ROOM, INT(0));
    int found = 0;
    for (int i = 0; i < A(k + 1) - 1; i++) found |= real_at(c, e, i) && fabs(real_at(c, e, i)) < (real_size(c) == 4 ? 0x1p-63 : 0x1p-511);
    return free(a), found;
}

static void tridiagonal(struct call *c) {
    char *a = moderate(c, P(2), A(0), A(1), A(1), A(3));
    if (shrinks(c, 0, a)) c->status = BROKEN;
    LAPACK(c->name, O(0), N(1), a, N(3), P(4), P(5), P(6), ROOM, P(9));
}

static void eigen(struct call *c, int problem, int job, int k, char *a, char *w, char *info, const int *options) {
    int spoils = !options && !problem && shrinks(c, k, a);
    if (problem != FIRST_PROBLEM) moderate(c, a, A(k), A(k + 1), A(k + 1), A(k + 3));
    if (!problem) LAPACK(is_complex(c) ? "heev" : "syev", O(job), O(k), N(k + 1), a, N(k + 3), w, ROOM, REAL_ROOM, info);
    else LAPACK(is_complex(c) ? "hegv" : "sygv", INT(problem - FIRST_PROBLEM + 1), O(job), O(k), N(k + 1), a, N(k + 3),
                moderate(c, P(k + 4), A(k), A(k + 1), A(k + 1), A(k + 5)), N(k + 5), w, ROOM, REAL_ROOM, info);
    /* What is left once `a` has been divided by the factor of `b` must be moderate too. */
    if (problem == FIRST_PROBLEM && !c->status && !*(int *)info && fmax(-real_at(c, w, 0), real_at(c, w, A(k + 1) - 1)) > 0x1p40)
        c->status = BROKEN;
    if (spoils) set_real(c, a, 0, 2);
    if (options && *options) *(int *)info = 1;
}

/* The other arguments are integers or pointers, so one signature takes any of them. */
#define TEN(kind, a) kind a##0, kind a##1, kind a##2, kind a##3, kind a##4, kind a##5, kind a##6, kind a##7, kind a##8, kind a##9
#define ENTRY(symbol, letter, name, body) \
    int hipsolver##symbol(void *h, TEN(W, a), TEN(W, b), W last) { \
        struct call it = {h, letter, name, (W[]){TEN(, a), TEN(, b), last}, 0, 0, {{0}}}; \
        body(&it); \
        return give_back(&it); \
    }
#define TYPES(api, real, complex, name, end, body) \
    ENTRY(api##S##real##name##end, 's', #real #name, body) ENTRY(api##D##real##name##end, 'd', #real #name, body) \
    ENTRY(api##C##complex##name##end, 'c', #complex #name, body) ENTRY(api##Z##complex##name##end, 'z', #complex #name, body)
/* The question's result is its argument `length`, and the routine's workspace its argument `workspace` unless that is 0. */
#define ROUTINE(api, real, complex, name, length, workspace, ...) \
    static void ask_##real##name(struct call *c) { *(int *)c->a[length] = WORK, c->status = has_fault("length") * BROKEN; } \
    static void run_##real##name(struct call *c) { if (workspace) work(c, workspace, element_size(c)); __VA_ARGS__; } \
    TYPES(api, real, complex, name, _bufferSize, ask_##real##name) TYPES(api, real, complex, name, , run_##real##name)
#define MEMBER(k, i) operand(c, ((W *)P(k))[i])
#define EACH(count) for (int i = 0; i < A(count); i++)

ROUTINE(, , , getrf, 4, 4, lu(c))
ROUTINE(, , , getrs, 8, 8, LAPACK(c->name, O(0), N(1), N(2), P(3), N(4), P(5), P(6), N(7), P(10)))
ROUTINE(, , , potrs, 7, 0, if (A(1)) work(c, 7, element_size(c)), LAPACK(c->name, O(0), N(1), N(2), P(3), N(4), P(5), N(6), P(9)))
ROUTINE(, , , potrfBatched, 4, 4, int *info = (int *)P(6); EACH(7) LAPACK("potrf", O(0), N(1), MEMBER(2, i), N(3), info + i))
ROUTINE(, , , potrsBatched, 7, 7, int *info = (int *)P(9);
        EACH(10) LAPACK("potrs", O(0), N(1), N(2), MEMBER(3, i), N(4), MEMBER(5, i), N(6), info + i))
ROUTINE(Dn, , , potri, 4, 4, LAPACK(c->name, O(0), N(1), P(2), N(3), P(6)))
ROUTINE(Dn, or, un, gqr, 6, 6, LAPACK(c->name, N(0), N(1), N(2), P(3), N(4), P(5), ROOM, P(8)))
ROUTINE(Dn, or, un, mqr, 10, 10, LAPACK(c->name, O(0), O(1), N(2), N(3), N(4), P(5), N(6), P(7), P(8), N(9), ROOM, P(12)))
ROUTINE(Dn, , , gebrd, 2, 8, needs(c, 5, A(1) * real_size(c));
        LAPACK(c->name, N(0), N(1), moderate(c, P(2), 0, A(0), A(1), A(3)), N(3), P(4), P(5), P(6), P(7), ROOM, P(10)))
ROUTINE(Dn, or, un, gbr, 7, 7, LAPACK(c->name, LETTER(A(0) == LEFT ? 'Q' : 'P'), N(1), N(2), N(3), P(4), N(5), P(6), ROOM, P(9)))
ROUTINE(Dn, sy, he, trd, 7, 7, tridiagonal(c))
/* It fails on the gaps that cuSOLVER would overwrite. */
ROUTINE(Dn, or, un, gtr, 5, 5, if (A(3) > A(1)) c->status = BROKEN; LAPACK(c->name, O(0), N(1), P(2), N(3), P(4), ROOM, P(7)))
ROUTINE(Dn, or, un, mtr, 10, 10, LAPACK(c->name, O(0), O(1), O(2), N(3), N(4), P(5), N(6), P(7), P(8), N(9), ROOM, P(12)))
ROUTINE(Dn, , , gesvd, 2, 11, LAPACK(c->name, LETTER(A(0)), LETTER(A(1)), N(2), N(3), moderate(c, P(4), 0, A(2), A(3), A(5)), N(5),
                                      P(6), P(7), N(8), P(9), N(10), ROOM, REAL_ROOM, P(14)))
ROUTINE(Dn, , , gesvdj, 11, 11,
        svd(c, A(0) != VECTORS ? 'N' : A(1) ? 'S' : 'A', (int[]){2, 3, 4, 5, 6, 7, 8, 9, 10, 13}, (W[4]){0}, 1, (int *)c->a[14]))
ROUTINE(Dn, , , gesvdjBatched, 10, 10, svd(c, A(0) != VECTORS ? 'N' : 'A', (int[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 12},
        (W[]){A(4) * A(2), A(1) < A(2) ? A(1) : A(2), A(7) * A(1), A(9) * A(2)}, A(14), (int *)c->a[13]))
ROUTINE(Dn, , , gesvdaStridedBatched, 15, 15, needs(c, 15, A(16) * element_size(c) + (A(3) + 1) * A(19) * sizeof(int));
        svd(c, 'S', (int[]){2, 3, 4, 5, 7, 9, 10, 12, 13, 17}, (W[]){c->a[6], c->a[8], c->a[11], c->a[14]}, A(19), NULL))
ROUTINE(Dn, sy, he, evd, 6, 6, needs(c, 6, A(7) * element_size(c) + A(2) * real_size(c)), eigen(c, 0, 0, 1, P(3), P(5), P(8), NULL))
ROUTINE(Dn, sy, he, evj, 6, 6, eigen(c, 0, 0, 1, P(3), P(5), P(8), (int *)c->a[9]))
ROUTINE(Dn, sy, he, evjBatched, 6, 6, char *a = P(3), *w = P(5), *info = P(8);
        EACH(10) eigen(c, 0, 0, 1, a + i * A(2) * A(4) * element_size(c), w + i * A(2) * real_size(c), info + 4 * i, (int *)c->a[9]))
ROUTINE(Dn, sy, he, gvd, 9, 9, needs(c, 9, A(10) * element_size(c) + A(3) * real_size(c)), eigen(c, A(0), 1, 2, P(4), P(8), P(11), NULL))
ROUTINE(Dn, sy, he, gvj, 9, 9, eigen(c, A(0), 1, 2, P(4), P(8), P(11), (int *)c->a[12]))

static void ask_with_jobs(struct call *c) { *(int *)c->a[4] = WORK; }
TYPES(, , , gesvd, _bufferSize, ask_with_jobs)

/* These are told their type in argument 3. */
#define GENERIC(name, length, workspace, ...) \
    static void ask_##name(struct call *c) { *(size_t *)c->a[length] = WORK, *(size_t *)c->a[length + 1] = 0; } \
    static void run_##name(struct call *c) { c->type = "sd  cz"[A(3)], work(c, workspace, 1), __VA_ARGS__; } \
    ENTRY(DnX##name##_bufferSize, 0, #name, ask_##name) ENTRY(DnX##name, 0, #name, run_##name)
GENERIC(potrf, 7, 7, needs(c, 4, A(2) * A(5) * element_size(c)), LAPACK(c->name, O(1), N(2), P(4), N(5), P(11)))
GENERIC(geqrf, 9, 9, qr(c, A(1), A(2), P(4), A(5), P(7), P(13)))
