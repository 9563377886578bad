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
#endif
