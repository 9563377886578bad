/* Makes the headers of 6.2 or 7.1 stand in for a later minor, with what the simulator needs of that release. */
#undef HIP_VERSION_MINOR
#define HIP_VERSION_MINOR CLAIMED_MINOR

#if SINCE(7, 2)
hipError_t hipLibraryEnumerateKernels(hipKernel_t *, unsigned, hipLibrary_t);
hipError_t hipKernelGetName(const char **, hipKernel_t);
hipError_t hipStreamCopyAttributes(hipStream_t, hipStream_t);
#endif

#if SINCE(7, 14)
hipError_t hipKernelGetParamInfo(hipKernel_t, size_t, size_t *, size_t *);
hipError_t hipKernelGetAttribute(int *, hipFunction_attribute, hipKernel_t, hipDevice_t);
hipError_t hipKernelSetAttribute(hipFunction_attribute, int, hipKernel_t, hipDevice_t);
hipError_t hipLibraryGetGlobal(void **, size_t *, hipLibrary_t, const char *);
hipError_t hipLibraryGetManaged(void **, size_t *, hipLibrary_t, const char *);
hipError_t hipMemPrefetchBatchAsync(void **, size_t *, size_t, hipMemLocation *, size_t *, size_t, unsigned long long,
                                    hipStream_t);
hipError_t hipMemDiscardBatchAsync(void **, size_t *, size_t, unsigned long long, hipStream_t);
hipError_t hipExtSetLoggingParams(size_t, size_t, size_t);
hipError_t hipExtEnableLogging(void);
hipError_t hipExtDisableLogging(void);

typedef struct {
    size_t alignment, size;
} hipArrayMemoryRequirements;

hipError_t hipMipmappedArrayGetMemoryRequirements(hipArrayMemoryRequirements *, hipMipmappedArray_t, hipDevice_t);

/* Members that the simulator does not use are only room. */
typedef enum { hipDevResourceTypeInvalid, hipDevResourceTypeSm } hipDevResourceType;
typedef struct {
    hipDevResourceType type;
    unsigned char _internal_padding[92];
    struct {
        unsigned smCount;
    } sm;
    unsigned room[11];
} hipDevResource;
typedef struct {
    unsigned smCount, room[15];
} hipDevSmResourceGroupParams;
typedef void *hipDevResourceDesc_t, *hipExecutionCtx_t;

hipError_t hipDeviceGetDevResource(hipDevice_t, hipDevResource *, hipDevResourceType);
hipError_t hipStreamGetDevResource(hipStream_t, hipDevResource *, hipDevResourceType);
hipError_t hipDevSmResourceSplitByCount(hipDevResource *, unsigned *, const hipDevResource *, hipDevResource *,
                                        unsigned, unsigned);
hipError_t hipDevSmResourceSplit(hipDevResource *, unsigned, const hipDevResource *, hipDevResource *, unsigned,
                                 hipDevSmResourceGroupParams *);
hipError_t hipDevResourceGenerateDesc(hipDevResourceDesc_t *, hipDevResource *, unsigned);
hipError_t hipGreenCtxCreate(hipExecutionCtx_t *, hipDevResourceDesc_t, int, unsigned);
hipError_t hipExecutionCtxDestroy(hipExecutionCtx_t);
hipError_t hipExecutionCtxGetId(hipExecutionCtx_t, unsigned long long *);
hipError_t hipExecutionCtxSynchronize(hipExecutionCtx_t);
hipError_t hipExecutionCtxWaitEvent(hipExecutionCtx_t, hipEvent_t);
hipError_t hipExecutionCtxRecordEvent(hipExecutionCtx_t, hipEvent_t);
hipError_t hipExecutionCtxStreamCreate(hipStream_t *, hipExecutionCtx_t, unsigned, int);
#endif
