// PyTorch's caching allocator behind C names. An exception ends the process with its message.

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

namespace caching = c10::cuda::CUDACachingAllocator;

extern "C" {

void bench_open() noexcept {
    caching::init(c10::cuda::device_count_ensure_non_zero());
    c10::cuda::set_device(0, true);
}

void *bench_allocate(size_t bytes, cudaStream_t stream) noexcept {
    return caching::raw_alloc_with_stream(bytes, stream);
}

void bench_delete(void *address) noexcept { caching::raw_delete(address); }

size_t bench_peak_held() noexcept {
    return caching::getDeviceStats(0).reserved_bytes[size_t(c10::CachingAllocator::StatType::AGGREGATE)].peak;
}

bool bench_expandable() noexcept { return caching::snapshot().segments.at(0).is_expandable; }
}
