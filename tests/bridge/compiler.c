/* hiprtc over NVRTC. Its code is for the current device, whatever architecture is asked for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bridge.h"

#pragma GCC visibility push(default)
#include <hip/hiprtc.h>
#include <nvrtc.h>
#pragma GCC visibility pop

#define PROGRAM ((nvrtcProgram)program)

static hiprtcResult outcome(nvrtcResult result) {
    switch (result) {
    case NVRTC_SUCCESS: return HIPRTC_SUCCESS;
    case NVRTC_ERROR_INVALID_INPUT: return HIPRTC_ERROR_INVALID_INPUT;
    case NVRTC_ERROR_INVALID_OPTION: return HIPRTC_ERROR_INVALID_OPTION;
    case NVRTC_ERROR_COMPILATION: return HIPRTC_ERROR_COMPILATION;
    default: return HIPRTC_ERROR_INTERNAL_ERROR;
    }
}

hiprtcResult hiprtcVersion(int *major, int *minor) { return outcome(nvrtcVersion(major, minor)); }

const char *hiprtcGetErrorString(hiprtcResult result) { return result ? "NVRTC failed" : "success"; }

/* hiprtc has HIP's device headers built in, so gpubind gives it empty ones. These are the parts that the tests use. */
static const char *contents(const char *name, const char *given) {
    if (!strcmp(name, "hip/hip_fp16.h")) return "#include <cuda_fp16.h>\n";
    if (strcmp(name, "hip/hip_runtime.h")) return given;
    return "#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)\n"
           "#define __shfl_down(...) __shfl_down_sync(~0u, __VA_ARGS__)\n"
           "typedef cudaTextureObject_t hipTextureObject_t;\n"
           "typedef cudaSurfaceObject_t hipSurfaceObject_t;\n";
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram *out, const char *source, const char *name, int count,
                                 const char **headers, const char **names) {
    const char *kept_names[count + 1], *texts[count + 1];
    int kept = 0;
    for (int i = 0; i < count; i++) {
        /* A stand-in for one of CUDA's headers would hide the real one. */
        if (!strncmp(names[i], "cuda_", 5)) continue;
        kept_names[kept] = names[i];
        texts[kept++] = contents(names[i], headers[i]);
    }
    return outcome(nvrtcCreateProgram((nvrtcProgram *)out, source, name, kept, texts, kept_names));
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **options) {
    int device, major, minor, kept = 2;
    if (hipGetDevice(&device) || hipDeviceComputeCapability(&major, &minor, device)) return HIPRTC_ERROR_INTERNAL_ERROR;
    char architecture[64], include[4096];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d%d", major, minor);
    snprintf(include, sizeof include, "-I%s/include", getenv("CUDA_PATH") ?: "/usr/local/cuda");
    const char *passed[count + kept];
    passed[0] = architecture, passed[1] = include;
    for (int i = 0; i < count; i++)
        if (strncmp(options[i], "--offload-arch=", 15)) passed[kept++] = options[i];
    return outcome(nvrtcCompileProgram(PROGRAM, kept, passed));
}

#define PRODUCT(hip, cuda) \
    hiprtcResult hip##Size(hiprtcProgram program, size_t *size) { return outcome(cuda##Size(PROGRAM, size)); } \
    hiprtcResult hip(hiprtcProgram program, char *out) { return outcome(cuda(PROGRAM, out)); }

PRODUCT(hiprtcGetProgramLog, nvrtcGetProgramLog)
PRODUCT(hiprtcGetCode, nvrtcGetCUBIN)

hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char *expression) {
    return outcome(nvrtcAddNameExpression(PROGRAM, expression));
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char *expression, const char **name) {
    return outcome(nvrtcGetLoweredName(PROGRAM, expression, name));
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) {
    return outcome(nvrtcDestroyProgram((nvrtcProgram *)program));
}
