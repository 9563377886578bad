/* hipSPARSE, on dense copies of its operands. It has the habits of rocSPARSE that gpubind goes round, writes all of each
 * workspace, and fails with INTERNAL_ERROR where the real one would read out of bounds or hang. */
#include <complex.h>
#include <hipsparse/hipsparse.h>

#include "library.h"

typedef double complex number;
typedef hipsparseStatus_t status;
typedef hipsparseOperation_t operation;
#define CHECK(holds) do { if (!(holds)) return HIPSPARSE_STATUS_INTERNAL_ERROR; } while (0)
#define EACH(i, end) for (long i = 0; i < (long)(end); i++)

enum format { CSR, CSC, COO, SPARSE_VECTOR, DENSE };
enum { ROOM = 1000 };

/* Every descriptor. Its `token` is device memory, so that the runtime sees one that is leaked or ended twice. */
struct thing {
    enum format format;
    long rows, columns, entries, leading;
    const void *outer, *inner;
    void *values, *room, *token;
    hipDataType type;
    int by_rows, upper, unit, any_order;
    const double *tolerance;
    const void *boost;
};

/* A matrix by columns, and where it has entries. */
struct full { long rows, columns; number *at; char *has; };
#define AT(a, i, j) (a).at[(j) * (a).rows + (i)]
#define HAS(a, i, j) (a).has[(j) * (a).rows + (i)]

/* What one call has allocated on the host. */
static _Thread_local void *held[64];
static _Thread_local int holding;
static void *hold(size_t count, size_t size) { return holding < 64 ? held[holding++] = calloc(count + 1, size) : (abort(), NULL); }
static status done(void) {
    while (holding) free(held[--holding]);
    return 0;
}

static int parts(hipDataType type) { return type == HIP_C_32F || type == HIP_C_64F ? 2 : 1; }
static enum element precision(hipDataType type) { return type == HIP_R_64F || type == HIP_C_64F ? F64 : F32; }
static size_t size_of(hipDataType type) { return parts(type) * width(precision(type)); }

static number scalar(const void *from, hipDataType type) {
    double part[2] = {0};
    EACH(i, parts(type)) part[i] = precision(type) == F64 ? ((const double *)from)[i] : ((const float *)from)[i];
    return CMPLX(part[0], part[1]);
}

/* Complex arithmetic would make a NaN of the product of real numbers if one is infinite. */
static number times(number a, number b) { return cimag(a) == 0 && cimag(b) == 0 ? creal(a) * creal(b) : a * b; }

static void *fetch(struct handle *handle, const void *from, size_t bytes) {
    void *to = hold(bytes, 1);
    if (bytes) copy(handle, to, from, bytes);
    return to;
}

static char *staged(struct handle *handle, size_t bytes) {
    if (handle->blocks == MAX_BLOCKS) {
        (void)hipStreamSynchronize(handle->stream);
        while (handle->blocks) (void)hipHostFree(handle->workspace[--handle->blocks]);
    }
    return block(handle, bytes);
}

static void put_indices(struct handle *handle, const void *to, const int *from, long count) {
    copy(handle, (void *)to, memcpy(staged(handle, count * sizeof *from), from, count * sizeof *from), count * sizeof *from);
}

static number *get(struct handle *handle, const void *from, long count, hipDataType type) {
    char *bytes = fetch(handle, from, count * size_of(type));
    number *values = hold(count, sizeof *values);
    EACH(i, count) values[i] = scalar(bytes + i * size_of(type), type);
    return values;
}

static void put(struct handle *handle, void *to, const number *from, long count, hipDataType type) {
    char *bytes = staged(handle, count * size_of(type));
    EACH(i, count * parts(type)) {
        double part = i % parts(type) ? cimag(from[i / parts(type)]) : creal(from[i / parts(type)]);
        if (precision(type) == F64) ((double *)bytes)[i] = part;
        else ((float *)bytes)[i] = part;
    }
    copy(handle, to, bytes, count * size_of(type));
}

static status scribble(struct handle *handle, void *room) { return hipMemsetAsync(room, 0xff, ROOM, handle->stream) ? HIPSPARSE_STATUS_INTERNAL_ERROR : 0; }

static struct full blank(long rows, long columns) {
    return (struct full){rows, columns, hold(rows * columns, sizeof(number)), hold(rows * columns, 1)};
}

/* The row and the column of each entry. It ends the process on indices that are out of range or of order. */
static void coordinates(struct handle *handle, const struct thing *it, int **rows, int **columns) {
    long lines = it->format == CSC ? it->columns : it->rows, len = it->format == CSC ? it->rows : it->columns;
    int *inner = fetch(handle, it->inner, it->entries * 4), *line = hold(it->entries, 4);
    int *outer = fetch(handle, it->outer, 4 * (it->format == COO ? it->entries : lines + 1));
    if (it->format == COO) line = outer;
    else if (outer[0] || outer[lines] != it->entries) abort();
    else EACH(i, lines) for (int k = outer[i]; k < outer[i + 1]; k++) line[k] = i;
    EACH(k, it->entries) {
        if (line[k] < 0 || line[k] >= lines || inner[k] < 0 || inner[k] >= len) abort();
        if (k && !it->any_order && line[k - 1] * len + inner[k - 1] >= line[k] * len + inner[k]) abort();
    }
    *rows = it->format == CSC ? inner : line, *columns = it->format == CSC ? line : inner;
}

static long place(const struct thing *it, long i, long j) { return it->by_rows ? i * it->leading + j : j * it->leading + i; }

static struct full read_in(struct handle *handle, const void *descriptor, operation op) {
    const struct thing *it = descriptor;
    struct full a = op == HIPSPARSE_OPERATION_NON_TRANSPOSE ? blank(it->rows, it->columns) : blank(it->columns, it->rows);
    int *rows = NULL, *columns = NULL, is_dense = it->format == DENSE;
    if (!is_dense) coordinates(handle, it, &rows, &columns);
    number *values = get(handle, it->values, is_dense ? place(it, it->rows - 1, it->columns - 1) + 1 : it->entries, it->type);
    EACH(k, is_dense ? it->rows * it->columns : it->entries) {
        long i = is_dense ? k % it->rows : rows[k], j = is_dense ? k / it->rows : columns[k];
        number value = values[is_dense ? place(it, i, j) : k];
        if (op == HIPSPARSE_OPERATION_NON_TRANSPOSE) AT(a, i, j) = value, HAS(a, i, j) = 1;
        else AT(a, j, i) = op == HIPSPARSE_OPERATION_TRANSPOSE ? value : conj(value), HAS(a, j, i) = 1;
    }
    return a;
}

static struct full plain(struct handle *handle, const void *descriptor) { return read_in(handle, descriptor, HIPSPARSE_OPERATION_NON_TRANSPOSE); }

/* Writes the values of a sparse matrix, or a dense one but for its gaps. */
static status write_out(struct handle *handle, const void *descriptor, struct full a) {
    const struct thing *it = descriptor;
    CHECK(a.rows == it->rows && a.columns == it->columns);
    number *values = hold(it->format == DENSE ? a.rows * a.columns : it->entries, sizeof *values);
    if (it->format == DENSE) {
        long len = it->by_rows ? a.columns : a.rows, run = it->leading == len ? a.rows * a.columns : len;
        EACH(i, a.rows) EACH(j, a.columns) values[it->by_rows ? i * len + j : j * len + i] = AT(a, i, j);
        EACH(n, a.rows * a.columns / run) put(handle, (char *)it->values + n * it->leading * size_of(it->type), values + n * run, run, it->type);
        return done();
    }
    int *rows, *columns;
    coordinates(handle, it, &rows, &columns);
    EACH(k, it->entries) values[k] = AT(a, rows[k], columns[k]);
    return put(handle, it->values, values, it->entries, it->type), done();
}

/* Counts the entries of `a` for a matrix by rows, and writes those of its arrays that it has. */
static status compress(struct handle *handle, struct thing *it, struct full a) {
    int *offsets = hold(a.rows + 1, 4), *columns = hold(a.rows * a.columns, 4), count = 0;
    number *values = hold(a.rows * a.columns, sizeof *values);
    EACH(i, a.rows) {
        EACH(step, a.columns) {
            long j = it->any_order ? a.columns - 1 - step : step;
            if (HAS(a, i, j)) columns[count] = j, values[count++] = AT(a, i, j);
        }
        offsets[i + 1] = count;
    }
    it->entries = count, put_indices(handle, it->outer, offsets, a.rows + 1);
    if (it->inner) put_indices(handle, it->inner, columns, count), put(handle, it->values, values, count, it->type);
    return done();
}

static struct full product(number alpha, struct full a, struct full b) {
    struct full c = blank(a.rows, b.columns);
    if (a.columns != b.rows) abort();
    EACH(k, a.columns) EACH(i, a.rows) if (HAS(a, i, k)) EACH(j, b.columns) if (HAS(b, k, j))
        AT(c, i, j) += times(alpha, times(AT(a, i, k), AT(b, k, j))), HAS(c, i, j) = 1;
    return c;
}

/* ---- Handles and descriptors */

static _Thread_local hipsparsePointerMode_t pointer_mode;
const char *hipsparseGetErrorString(status code) { return code ? "the simulated library failed" : "success"; }
status hipsparseCreate(hipsparseHandle_t *out) { return *out = calloc(1, sizeof(struct handle)), 0; }
status hipsparseDestroy(hipsparseHandle_t handle) { return handle_free(handle); }
status hipsparseSetStream(hipsparseHandle_t handle, hipStream_t stream) { return ((struct handle *)handle)->stream = stream, 0; }
status hipsparseSetPointerMode(hipsparseHandle_t handle, hipsparsePointerMode_t mode) { return (void)handle, pointer_mode = mode, 0; }
status hipsparseGetVersion(hipsparseHandle_t handle, int *version) {
    const char *claimed = getenv("GPUBIND_SIM_SPARSE_VERSION");
    CHECK(handle);
    return *version = claimed ? atoi(claimed) : 400200, 0;
}

static status make(void *out, struct thing it) {
    CHECK(!hipMalloc(&it.token, 1) && (size_t)it.values % size_of(it.type) == 0);
    return *(void **)out = memcpy(malloc(sizeof it), &it, sizeof it), 0;
}

static status end(const void *it) { return (void)hipFree(((struct thing *)it)->token), free((void *)it), 0; }
static status point(void *it, void *values) { return ((struct thing *)it)->values = values, 0; }
#define INDICES(type, base) CHECK(type == HIPSPARSE_INDEX_32I && base == HIPSPARSE_INDEX_BASE_ZERO)
#define SPARSE(FORMAT) make(out, (struct thing){.format = FORMAT, .rows = m, .columns = n, .entries = len, .outer = outer, .inner = inner, .values = values, .type = type})
#define COMPRESSED(Name, FORMAT) \
    status hipsparseCreate##Name(hipsparseSpMatDescr_t *out, int64_t m, int64_t n, int64_t len, void *outer, void *inner, void *values, \
                                 hipsparseIndexType_t a, hipsparseIndexType_t b, hipsparseIndexBase_t base, hipDataType type) { \
        INDICES(a, base); \
        INDICES(b, base); \
        return SPARSE(FORMAT); \
    }
COMPRESSED(Csr, CSR)
COMPRESSED(Csc, CSC)
status hipsparseCreateCoo(hipsparseSpMatDescr_t *out, int64_t m, int64_t n, int64_t len, void *outer, void *inner, void *values,
                          hipsparseIndexType_t index, hipsparseIndexBase_t base, hipDataType type) {
    INDICES(index, base);
    return SPARSE(COO);
}
status hipsparseCreateSpVec(hipsparseSpVecDescr_t *out, int64_t m, int64_t len, void *inner, void *values, hipsparseIndexType_t index,
                            hipsparseIndexBase_t base, hipDataType type) {
    const void *outer = NULL;
    long n = 1;
    INDICES(index, base);
    CHECK(len <= m && (size_t)values % 16 == 0);
    return SPARSE(SPARSE_VECTOR);
}
status hipsparseCreateDnMat(hipsparseDnMatDescr_t *out, int64_t m, int64_t n, int64_t leading, void *values, hipDataType type, hipsparseOrder_t order) {
    int by_rows = order == HIPSPARSE_ORDER_ROW;
    CHECK(m > 0 && n > 0 && leading >= (by_rows ? n : m));
    return make(out, (struct thing){.format = DENSE, .rows = m, .columns = n, .leading = leading, .values = values, .type = type, .by_rows = by_rows});
}
status hipsparseCreateDnVec(hipsparseDnVecDescr_t *out, int64_t len, void *values, hipDataType type) {
    return hipsparseCreateDnMat((void *)out, len, 1, len, values, type, HIPSPARSE_ORDER_COL);
}
#define DESCRIPTOR(Name) \
    status hipsparseDestroy##Name(hipsparseConst##Name##Descr_t it) { return end(it); } \
    status hipsparse##Name##SetValues(hipsparse##Name##Descr_t it, void *values) { return point(it, values); }
DESCRIPTOR(SpMat)
DESCRIPTOR(SpVec)
DESCRIPTOR(DnMat)
DESCRIPTOR(DnVec)
#define STATE(Create, Destroy, Type) \
    status hipsparse##Create(Type *out) { return make(out, (struct thing){0}); } \
    status hipsparse##Destroy(Type it) { return end(it); }
STATE(CreateMatDescr, DestroyMatDescr, hipsparseMatDescr_t)
STATE(SpGEMM_createDescr, SpGEMM_destroyDescr, hipsparseSpGEMMDescr_t)
STATE(SpSV_createDescr, SpSV_destroyDescr, hipsparseSpSVDescr_t)
STATE(SpSM_createDescr, SpSM_destroyDescr, hipsparseSpSMDescr_t)
STATE(CreateCsrilu02Info, DestroyCsrilu02Info, csrilu02Info_t)
STATE(CreateCsric02Info, DestroyCsric02Info, csric02Info_t)
#define IT(descriptor) ((struct thing *)(descriptor))

status hipsparseCsrSetPointers(hipsparseSpMatDescr_t it, void *outer, void *inner, void *values) {
    return IT(it)->outer = outer, IT(it)->inner = inner, point(it, values);
}
status hipsparseSpMatGetSize(hipsparseConstSpMatDescr_t it, int64_t *rows, int64_t *columns, int64_t *entries) {
    return *rows = IT(it)->rows, *columns = IT(it)->columns, *entries = IT(it)->entries, 0;
}
status hipsparseSpMatSetAttribute(hipsparseSpMatDescr_t it, hipsparseSpMatAttribute_t which, const void *data, size_t size) {
    CHECK(size == sizeof(int));
    if (which == HIPSPARSE_SPMAT_FILL_MODE) return IT(it)->upper = *(const int *)data == HIPSPARSE_FILL_MODE_UPPER, 0;
    return IT(it)->unit = *(const int *)data == HIPSPARSE_DIAG_TYPE_UNIT, 0;
}

/* From here on the functions take parameters, such as an algorithm, that make no difference to a simulation. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* ---- Products */

/* What becomes of the old result: it is ignored if `beta` is 0, multiplied even so, or `(beta - 1)` times it is added to it. */
enum old { IGNORED, MULTIPLIED, ADDED_TO };

/* The default product with a vector shares a long row among blocks. */
static enum old for_vector(void *handle, const struct thing *a, int way) {
    if (way != HIPSPARSE_SPMV_ALG_DEFAULT || a->format != CSR) return IGNORED;
    int *offsets = fetch(handle, a->outer, 4 * (a->rows + 1));
    EACH(i, a->rows) if (offsets[i + 1] - offsets[i] > 3072) return ADDED_TO;
    return IGNORED;
}

static number rounded(number value, hipDataType type) { return precision(type) == F32 ? (float complex)value : value; }

static status update(void *handle, struct full sum, const void *beta, void *c, hipDataType type, enum old use) {
    number scale = scalar(beta, type);
    CHECK(pointer_mode == HIPSPARSE_POINTER_MODE_HOST && IT(c)->type == type && sum.columns <= 65535);
    if (scale == 0 && use == IGNORED) return write_out(handle, c, sum);
    struct full old = plain(handle, c);
    EACH(k, sum.rows * sum.columns)
        sum.at[k] = use == ADDED_TO ? old.at[k] + rounded(sum.at[k] + times(scale - 1, old.at[k]), type) : sum.at[k] + times(scale, old.at[k]);
    return write_out(handle, c, sum);
}

/* A product with a vector needs a workspace only by rows, and refuses one otherwise. By default it only runs along rows. */
#define WANTS_ROOM(name, sparse) (strcmp(name, "SpMV") || IT(sparse)->format == CSR)
#define ROUTINE(Name, PARAMETERS, sparse, op_b, use) \
    status hipsparse##Name##_bufferSize(PARAMETERS, size_t *bytes) { return *bytes = WANTS_ROOM(#Name, sparse) ? ROOM : 0, 0; } \
    status hipsparse##Name##_preprocess(PARAMETERS, void *room) { \
        CHECK((room != NULL) == WANTS_ROOM(#Name, sparse)); \
        return IT(sparse)->room = room, room ? scribble(handle, room) : 0; \
    } \
    status hipsparse##Name(PARAMETERS, void *room) { \
        if (!strcmp(#Name, "SpMV") && (int)way != HIPSPARSE_SPMV_CSR_ALG2 && IT(sparse)->format == (op == HIPSPARSE_OPERATION_NON_TRANSPOSE ? CSC : CSR)) return HIPSPARSE_STATUS_NOT_SUPPORTED; \
        CHECK(IT(sparse)->room == room && IT(sparse)->entries && !(room && scribble(handle, room))); \
        return update(handle, product(scalar(alpha, type), read_in(handle, a, op), read_in(handle, b, op_b)), beta, c, type, use); \
    }
#define OPERANDS(A, B, C, Alg) const void *alpha, hipsparseConst##A##Descr_t a, hipsparseConst##B##Descr_t b, const void *beta, hipsparse##C##Descr_t c, hipDataType type, hipsparse##Alg##Alg_t way
#define SPMV hipsparseHandle_t handle, operation op, OPERANDS(SpMat, DnVec, DnVec, SpMV)
#define SPMM hipsparseHandle_t handle, operation op, operation turn, OPERANDS(SpMat, DnMat, DnMat, SpMM)
#define SDDMM hipsparseHandle_t handle, operation op, operation turn, OPERANDS(DnMat, DnMat, SpMat, SDDMM)
ROUTINE(SpMV, SPMV, a, HIPSPARSE_OPERATION_NON_TRANSPOSE, for_vector(handle, IT(a), way))
ROUTINE(SpMM, SPMM, a, turn, IGNORED)
ROUTINE(SDDMM, SDDMM, c, turn, MULTIPLIED)

#define SPGEMM hipsparseHandle_t handle, operation op, operation turn, OPERANDS(SpMat, SpMat, SpMat, SpGEMM), hipsparseSpGEMMDescr_t state
status hipsparseSpGEMM_workEstimation(SPGEMM, size_t *bytes, void *room) { return room ? IT(c)->room = room, scribble(handle, room) : (*bytes = ROOM, 0); }
status hipsparseSpGEMM_copy(SPGEMM) {
    CHECK(IT(a)->entries && IT(b)->entries && !scribble(handle, IT(c)->room) && !scribble(handle, IT(state)->room));
    return compress(handle, IT(c), product(scalar(alpha, type), plain(handle, a), plain(handle, b)));
}
status hipsparseSpGEMM_compute(SPGEMM, size_t *bytes, void *room) {
    return room ? IT(state)->room = room, hipsparseSpGEMM_copy(handle, op, turn, alpha, a, b, beta, c, type, way, state) : (*bytes = ROOM, 0);
}

/* ---- Sparse vectors */

#define VECTORS \
    int *indices = fetch(handle, IT(x)->inner, IT(x)->entries * 4); \
    hipDataType kind = IT(x)->type; \
    CHECK(IT(x)->rows == IT(y)->rows && (size_t)IT(x)->values % 16 == 0); \
    EACH(k, IT(x)->entries) CHECK(indices[k] >= 0 && indices[k] < IT(y)->rows)

status hipsparseGather(hipsparseHandle_t handle, hipsparseConstDnVecDescr_t y, hipsparseSpVecDescr_t x) {
    VECTORS;
    number *from = plain(handle, y).at, *values = hold(IT(x)->entries, sizeof *values);
    EACH(k, IT(x)->entries) values[k] = from[indices[k]];
    return put(handle, IT(x)->values, values, IT(x)->entries, kind), done();
}
status hipsparseScatter(hipsparseHandle_t handle, hipsparseConstSpVecDescr_t x, hipsparseDnVecDescr_t y) {
    VECTORS;
    number *values = get(handle, IT(x)->values, IT(x)->entries, kind);
    EACH(k, IT(x)->entries) put(handle, (char *)IT(y)->values + indices[k] * size_of(kind), values + k, 1, kind);
    return done();
}
status hipsparseAxpby(hipsparseHandle_t handle, const void *alpha, hipsparseConstSpVecDescr_t x, const void *beta, hipsparseDnVecDescr_t y) {
    VECTORS;
    struct full sum = blank(IT(y)->rows, 1);
    number *values = get(handle, IT(x)->values, IT(x)->entries, kind);
    EACH(k, IT(x)->entries) sum.at[indices[k]] = times(scalar(alpha, kind), values[k]);
    return update(handle, sum, beta, y, kind, MULTIPLIED);
}
#define SPVV hipsparseHandle_t handle, operation op, hipsparseConstSpVecDescr_t x, hipsparseConstDnVecDescr_t y, void *result, hipDataType type
status hipsparseSpVV_bufferSize(SPVV, size_t *bytes) { return *bytes = ROOM, 0; }
status hipsparseSpVV(SPVV, void *room) {
    VECTORS;
    number *values = get(handle, IT(x)->values, IT(x)->entries, kind), *other = plain(handle, y).at, sum = 0;
    CHECK(pointer_mode == HIPSPARSE_POINTER_MODE_DEVICE && !scribble(handle, room));
    EACH(k, IT(x)->entries) sum += times(op == HIPSPARSE_OPERATION_NON_TRANSPOSE ? values[k] : conj(values[k]), other[indices[k]]);
    return put(handle, result, &sum, 1, kind), done();
}

/* ---- Conversions */

#define BY_ROWS(m, n, len, o, i, v, t) (struct thing){.rows = m, .columns = n, .entries = len, .outer = o, .inner = i, .values = (void *)(v), .type = t}

status hipsparseXcsr2coo(hipsparseHandle_t handle, const int *from, int len, int m, int *to, hipsparseIndexBase_t base) {
    int *offsets = fetch(handle, from, (m + 1) * 4), *rows = hold(len, 4);
    CHECK(offsets[m] == len);
    EACH(i, m) for (int k = offsets[i]; k < offsets[i + 1]; k++) rows[k] = i;
    return put_indices(handle, to, rows, len), done();
}
status hipsparseXcoo2csr(hipsparseHandle_t handle, const int *from, int len, int m, int *to, hipsparseIndexBase_t base) {
    int *rows = fetch(handle, from, len * 4), *offsets = hold(m + 1, 4);
    EACH(i, m + 1) EACH(k, len) offsets[i] += rows[k] < i;
    return put_indices(handle, to, offsets, m + 1), done();
}
#define TRANSPOSE hipsparseHandle_t handle, int m, int n, int len, const void *values, const int *outer, const int *inner, void *to, int *starts, \
    int *places, hipDataType type, hipsparseAction_t action, hipsparseIndexBase_t base, hipsparseCsr2CscAlg_t way
status hipsparseCsr2cscEx2_bufferSize(TRANSPOSE, size_t *bytes) { return *bytes = ROOM, 0; }
status hipsparseCsr2cscEx2(TRANSPOSE, void *room) {
    CHECK(action == HIPSPARSE_ACTION_NUMERIC && !scribble(handle, room));
    struct thing from = BY_ROWS(m, n, len, outer, inner, values, type);
    from.any_order = 1;
    struct full turned = read_in(handle, &from, HIPSPARSE_OPERATION_TRANSPOSE);
    return compress(handle, &BY_ROWS(n, m, len, starts, places, to, type), turned);
}
#define TO_DENSE hipsparseHandle_t handle, hipsparseConstSpMatDescr_t a, hipsparseDnMatDescr_t b, hipsparseSparseToDenseAlg_t way
status hipsparseSparseToDense_bufferSize(TO_DENSE, size_t *bytes) { return *bytes = ROOM, 0; }
status hipsparseSparseToDense(TO_DENSE, void *room) { return scribble(handle, room) | write_out(handle, b, plain(handle, a)); }
#define FROM_DENSE hipsparseHandle_t handle, hipsparseConstDnMatDescr_t a, hipsparseSpMatDescr_t b, hipsparseDenseToSparseAlg_t way
status hipsparseDenseToSparse_bufferSize(FROM_DENSE, size_t *bytes) { return *bytes = ROOM, 0; }
status hipsparseDenseToSparse_convert(FROM_DENSE, void *room) {
    struct full all = plain(handle, a);
    IT(b)->any_order = 1; /* as cuSPARSE may leave a row */
    EACH(k, all.rows * all.columns) all.has[k] = all.at[k] != 0;
    return scribble(handle, room) | compress(handle, IT(b), all);
}
status hipsparseDenseToSparse_analysis(FROM_DENSE, void *room) { return hipsparseDenseToSparse_convert(handle, a, b, way, room); }

/* ---- Triangles */

/* A pivot of 0 is taken for 1, and nothing says so. */
static status solve(void *handle, operation op, const void *alpha, const void *a, const void *b, void *x, hipDataType type, void *state) {
    CHECK(IT(state)->room && IT(a)->room == IT(state)->room && IT(a)->entries && !scribble(handle, IT(state)->room));
    struct full t = read_in(handle, a, op), y = plain(handle, b);
    int upper = IT(a)->upper != (op != HIPSPARSE_OPERATION_NON_TRANSPOSE);
    CHECK(y.rows == t.rows && y.columns <= 65535);
    EACH(j, y.columns) EACH(step, t.rows) {
        long i = upper ? t.rows - 1 - step : step;
        number sum = times(scalar(alpha, type), AT(y, i, j));
        EACH(k, t.rows) if (HAS(t, i, k) && (upper ? k > i : k < i)) sum -= times(AT(t, i, k), AT(y, k, j));
        CHECK(IT(a)->unit || HAS(t, i, i));
        AT(y, i, j) = IT(a)->unit || AT(t, i, i) == 0 ? sum : sum / AT(t, i, i);
    }
    return write_out(handle, x, y);
}

#define SIDES(Side, Name) const void *alpha, hipsparseConstSpMatDescr_t a, hipsparseConst##Side##Descr_t b, const hipsparse##Side##Descr_t x, \
    hipDataType type, hipsparse##Name##Alg_t way, hipsparse##Name##Descr_t state
#define SPSV hipsparseHandle_t handle, operation op, SIDES(DnVec, SpSV)
#define SPSM hipsparseHandle_t handle, operation op, operation turn, SIDES(DnMat, SpSM)
/* A descriptor is analysed only once. */
#define ANALYSIS(Name, PARAMETERS) \
    status hipsparse##Name##_bufferSize(PARAMETERS, size_t *bytes) { return *bytes = ROOM, 0; } \
    status hipsparse##Name##_analysis(PARAMETERS, void *room) { \
        if (!IT(a)->room) IT(a)->room = room; \
        return IT(state)->room = room, scribble(handle, room); \
    }
ANALYSIS(SpSV, SPSV)
ANALYSIS(SpSM, SPSM)
status hipsparseSpSV_solve(SPSV) { return solve(handle, op, alpha, a, b, x, type, state); }
status hipsparseSpSM_solve(SPSM, void *ignored) { return solve(handle, op, alpha, a, b, x, type, state); }

/* ---- The routines that have a function for each type */

static status ilu(void *handle, struct thing *it, struct thing *info) {
    struct full a = plain(handle, it);
    EACH(i, a.rows) {
        CHECK(HAS(a, i, i));
        for (long k = 0; k < i && !(HAS(a, i, k) && AT(a, k, k) == 0); k++) {
            if (!HAS(a, i, k)) continue;
            AT(a, i, k) /= AT(a, k, k);
            for (long j = k + 1; j < a.rows; j++) if (HAS(a, i, j) && HAS(a, k, j)) AT(a, i, j) -= times(AT(a, i, k), AT(a, k, j));
        }
        if (info->boost && cabs(AT(a, i, i)) <= *info->tolerance) AT(a, i, i) = scalar(info->boost, it->type);
    }
    return write_out(handle, it, a);
}

/* It conjugates the wrong row, takes the root of a pivot's magnitude, and would hang on a full table of 64 columns. */
static status ic(void *handle, struct thing *it, struct thing *info) {
    struct full a = plain(handle, it);
    long longest = 0;
    EACH(i, a.rows) {
        long len = 0;
        EACH(j, a.rows) len += HAS(a, i, j);
        CHECK(HAS(a, i, i));
        if (len > longest) longest = len;
        EACH(j, i + 1) if (HAS(a, i, j)) {
            EACH(k, j) if (HAS(a, i, k) && HAS(a, j, k)) AT(a, i, j) -= times(conj(AT(a, i, k)), AT(a, j, k));
            AT(a, i, j) = j == i ? sqrt(cabs(AT(a, i, i))) : AT(a, j, j) == 0 ? AT(a, i, j) : AT(a, i, j) / AT(a, j, j);
        }
    }
    CHECK(longest != 64 || a.rows == 64);
    return write_out(handle, it, a);
}

static status add(void *handle, number alpha, struct thing *a, number beta, struct thing *b, struct thing *c) {
    struct full sum = plain(handle, a), other = plain(handle, b);
    EACH(k, sum.rows * sum.columns) sum.at[k] = times(alpha, sum.at[k]) + times(beta, other.at[k]), sum.has[k] |= other.has[k];
    return compress(handle, c, sum);
}

#define PATTERN(x) int x##_len, const int *x##_outer, const int *x##_inner
status hipsparseXcsrgeam2Nnz(hipsparseHandle_t handle, int m, int n, const hipsparseMatDescr_t p, PATTERN(a), const hipsparseMatDescr_t q, PATTERN(b),
                             const hipsparseMatDescr_t r, int *offsets, int *count, void *room) {
    /* Any values do for a count, and the indices are as large as some. */
    struct thing c = BY_ROWS(m, n, 0, offsets, NULL, NULL, HIP_R_32F);
    status code = add(handle, 0, &BY_ROWS(m, n, a_len, a_outer, a_inner, a_inner, HIP_R_32F), 0, &BY_ROWS(m, n, b_len, b_outer, b_inner, b_inner, HIP_R_32F), &c);
    return *count = c.entries, code | scribble(handle, room);
}

#define TERM(T, x) const T *x##_scale, const hipsparseMatDescr_t x##_kind, int x##_len, const T *x, const int *x##_outer, const int *x##_inner
#define GEAM(T) hipsparseHandle_t handle, int m, int n, TERM(T, a), TERM(T, b), const hipsparseMatDescr_t kind
#define SQUARE(Values, name) hipsparseHandle_t handle, int m, int len, const hipsparseMatDescr_t kind, Values *values, const int *outer, const int *inner, csr##name##02Info_t info
#define INCOMPLETE(X, T, TYPE, name) \
    status hipsparse##X##csr##name##02_bufferSize(SQUARE(T, name), int *bytes) { return *bytes = ROOM, 0; } \
    status hipsparse##X##csr##name##02_analysis(SQUARE(const T, name), hipsparseSolvePolicy_t policy, void *room) { \
        return IT(info)->room = room, scribble(handle, room); \
    } \
    status hipsparse##X##csr##name##02(SQUARE(T, name), hipsparseSolvePolicy_t policy, void *room) { \
        CHECK(IT(info)->room == room && !scribble(handle, room)); \
        return name(handle, &BY_ROWS(m, m, len, outer, inner, values, TYPE), IT(info)); \
    }
#define TYPED(X, T, TYPE) \
    INCOMPLETE(X, T, TYPE, ilu) \
    INCOMPLETE(X, T, TYPE, ic) \
    status hipsparse##X##csrilu02_numericBoost(hipsparseHandle_t handle, csrilu02Info_t info, int on, double *tolerance, T *boost) { \
        return IT(info)->tolerance = tolerance, IT(info)->boost = on ? boost : NULL, 0; \
    } \
    status hipsparse##X##csrgeam2_bufferSizeExt(GEAM(T), const T *c, const int *outer, const int *inner, size_t *bytes) { return *bytes = ROOM, 0; } \
    status hipsparse##X##csrgeam2(GEAM(T), T *c, int *outer, int *inner, void *room) { \
        return add(handle, scalar(a_scale, TYPE), &BY_ROWS(m, n, a_len, a_outer, a_inner, a, TYPE), scalar(b_scale, TYPE), \
                   &BY_ROWS(m, n, b_len, b_outer, b_inner, b, TYPE), &BY_ROWS(m, n, 0, outer, inner, c, TYPE)); \
    }
TYPED(S, float, HIP_R_32F)
TYPED(D, double, HIP_R_64F)
TYPED(C, hipComplex, HIP_C_32F)
TYPED(Z, hipDoubleComplex, HIP_C_64F)
