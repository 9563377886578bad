/* HIP: settings of devices and streams, words that a stream writes or waits for, and AMD's extensions. */
#include <string.h>

#include "../engine/settings.h"
#include "front.h"

_Static_assert((int)hipLimitMallocHeapSize == LIMIT_HEAP && hipStreamWaitValueEq == WAIT_EQUAL &&
               hipStreamWaitValueAnd == WAIT_AND && hipStreamWaitValueNor == WAIT_NOR, "numbers");

enum { XGMI = 4 };

hipError_t hipDeviceGetLimit(size_t *out, enum hipLimit_t limit) {
    CALL((int)limit > LIMIT_HEAP ? UNSUPPORTED : READ_SETTING(out, limit));
}

hipError_t hipDeviceGetCacheConfig(hipFuncCache_t *out) { CALL(READ_SETTING(out, CACHE_PREFERENCE)); }
hipError_t hipDeviceSetCacheConfig(hipFuncCache_t config) { CALL(WRITE_SETTING(CACHE_PREFERENCE, config)); }
hipError_t hipDeviceGetSharedMemConfig(hipSharedMemConfig *out) { CALL(READ_SETTING(out, BANK_SIZE)); }
hipError_t hipDeviceSetSharedMemConfig(hipSharedMemConfig config) { CALL(WRITE_SETTING(BANK_SIZE, config)); }
hipError_t hipProfilerStart(void) { CALL(UNSUPPORTED); }
hipError_t hipProfilerStop(void) { CALL(UNSUPPORTED); }

hipError_t hipStreamWriteValue32(hipStream_t stream, void *word, uint32_t value, unsigned flags) {
    CALL(flags ? BAD_VALUE : stream_word(stream, word, 4, value, WORD_WRITE));
}

hipError_t hipStreamWriteValue64(hipStream_t stream, void *word, uint64_t value, unsigned flags) {
    CALL(flags ? BAD_VALUE : stream_word(stream, word, 8, value, WORD_WRITE));
}

hipError_t hipStreamWaitValue32(hipStream_t stream, void *word, uint32_t value, unsigned flags, uint32_t mask) {
    CALL(flags > WAIT_NOR || ~mask ? BAD_VALUE : stream_word(stream, word, 4, value, flags));
}

hipError_t hipStreamWaitValue64(hipStream_t stream, void *word, uint64_t value, unsigned flags, uint64_t mask) {
    CALL(flags > WAIT_NOR || ~mask ? BAD_VALUE : stream_word(stream, word, 8, value, flags));
}

hipError_t hipExtGetLinkTypeAndHopCount(int from, int to, uint32_t *type, uint32_t *hops) {
    CALL(device_check(from) ?: device_check(to) ?: from == to ? BAD_VALUE : PUT(type, XGMI) ?: PUT(hops, 1));
}

static int create_masked(hipStream_t *out, uint32_t words, const uint32_t *mask) {
    struct stream_settings *stored;
    if (!words || words > UNIT_WORDS) return BAD_VALUE;
    TRY(stream_create((void **)out, 0, 0) ?: stream_settings(&stored, *out));
    memcpy(stored->units, mask, words * sizeof *mask);
    return OK;
}

hipError_t hipExtStreamCreateWithCUMask(hipStream_t *out, uint32_t words, const uint32_t *mask) {
    CALL(create_masked(out, words, mask));
}

static int read_mask(hipStream_t stream, uint32_t words, uint32_t *mask) {
    struct stream_settings *stored;
    int device;
    TRY(stream_settings(&stored, stream) ?: context_device(&device, NULL));
    if (words < UNIT_WORDS) return BAD_VALUE;
    memcpy(mask, stored->units, sizeof stored->units);
    if (memcmp(mask, (uint32_t[UNIT_WORDS]){0}, sizeof stored->units)) return OK;
    for (int unit = 0; unit < device_fact(device, "multiProcessorCount", 0); unit++) mask[unit / 32] |= 1u << unit % 32;
    return OK;
}

hipError_t hipExtStreamGetCUMask(hipStream_t stream, uint32_t words, uint32_t *mask) {
    CALL(read_mask(stream, words, mask));
}

#if SINCE(5, 7)
hipError_t hipDeviceSetLimit(enum hipLimit_t limit, size_t value) {
    CALL((int)limit > LIMIT_HEAP ? UNSUPPORTED : WRITE_SETTING(limit, value));
}
#endif

#if SINCE(6, 2)
hipError_t hipExtGetLastError(void) { return last_error(true); }
#endif

#if SINCE(6, 4)
static int write_words(hipStream_t stream, unsigned count, const hipStreamBatchMemOpParams *batch) {
    for (__auto_type entry = batch; entry < batch + count; entry++) {
        if (entry->operation != hipStreamMemOpWriteValue32) return UNSUPPORTED;
        TRY(stream_word(stream, entry->writeValue.address, 4, entry->writeValue.value, WORD_WRITE));
    }
    return OK;
}

hipError_t hipStreamBatchMemOp(hipStream_t stream, unsigned count, hipStreamBatchMemOpParams *batch, unsigned flags) {
    CALL(flags || !count || count > 255 || !SINCE(7, 14) ? BAD_VALUE : write_words(stream, count, batch));
}
#endif

#if SINCE(7, 1)
hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *id) { CALL(READ_STREAM(id, stream, id)); }

hipError_t hipStreamGetAttribute(hipStream_t stream, hipStreamAttrID id, hipStreamAttrValue *value) {
    CALL(id != hipLaunchAttributeSynchronizationPolicy ? BAD_VALUE : READ_STREAM(&value->syncPolicy, stream, policy));
}

hipError_t hipStreamSetAttribute(hipStream_t stream, hipStreamAttrID id, const hipStreamAttrValue *value) {
    CALL(id != hipLaunchAttributeSynchronizationPolicy ? BAD_VALUE : stream_set_policy(stream, value->syncPolicy));
}
#endif

#if SINCE(7, 2)
hipError_t hipStreamCopyAttributes(hipStream_t to, hipStream_t from) { CALL(stream_copy_policy(to, from)); }
#endif

#if SINCE(7, 14)
hipError_t hipExtSetLoggingParams(size_t level, size_t size, size_t mask) {
    CALL(level > 6 || size || !mask ? BAD_VALUE : OK);
}

hipError_t hipExtEnableLogging(void) { CALL(OK); }
hipError_t hipExtDisableLogging(void) { CALL(OK); }
#endif
