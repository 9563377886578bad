//! The kernel that mends a norm. It is C too, so that the tests can run it on the host.

/// It takes a `job`, in blocks of at most 256 threads.
pub(crate) const SOURCE: &str = r#"
#ifndef KERNEL
#define KERNEL extern "C" __global__ void
#endif
#define HELPER static __device__ inline

typedef unsigned long long word;

/* An element has `parts` numbers of `size` bytes, where 2 stands for `bf16`. Several blocks leave their sums in `sums`,
 * and one block that is given those adds up `summed` of them. */
struct job { word at, len, step, parts, size, result, sums, summed; };

HELPER double get(word at, word size, word i) {
    if (size == 2) return __uint_as_float((unsigned)((unsigned short *)at)[i] << 16);
    return size == 4 ? ((float *)at)[i] : ((double *)at)[i];
}

HELPER void set(word at, word size, double value) {
    unsigned bits = __float_as_uint((float)value);
    if (size == 2) *(unsigned short *)at = (unsigned short)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    if (size == 4) *(float *)at = (float)value;
    if (size == 8) *(double *)at = value;
}

/* Unless the result is so small or large that its squares may have left their type, it does nothing. */
KERNEL blas_mend_norm(struct job job) {
    __shared__ double sums[256];
    double found = get(job.result, job.size, 0), sum = 0;
    bool is_small = found < (job.size == 8 ? 1e-138 : 1e-12);
    if (!is_small && !(found > 1.7976931348623157e308)) return;
    double factor = ldexp(1.0, job.size < 8 ? 0 : is_small ? 600 : -600);
    for (word i = threadIdx.x; i < job.summed; i += blockDim.x) sum += ((double *)job.sums)[i];
    for (word i = (word)blockIdx.x * blockDim.x + threadIdx.x; i < job.len; i += (word)gridDim.x * blockDim.x) {
        for (word part = 0; part < job.parts; part++) {
            double scaled = get(job.at, job.size, i * job.step * job.parts + part) * factor;
            sum += scaled * scaled;
        }
    }
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (unsigned i = 1; i < blockDim.x; i++) sum += sums[i];
    if (gridDim.x > 1) ((double *)job.sums)[blockIdx.x] = sum;
    else set(job.result, job.size, sqrt(sum) / factor);
}
"#;
