/* NVRTC. */
#include <stdio.h>
#include <string.h>

#include "front.h"

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

_Static_assert((int)NVRTC_ERROR_COMPILATION == PROGRAM_FAILED &&
               (int)NVRTC_ERROR_INVALID_OPTION == PROGRAM_BAD_OPTION &&
               (int)NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID == PROGRAM_NO_NAME, "results");

static const int architectures[] = {75, 80, 86, 89, 90};
enum { ARCHITECTURES = sizeof architectures / sizeof *architectures };

static bool knows(const char *architecture) {
    int number;
    if (sscanf(architecture, "sm_%d", &number) != 1 && sscanf(architecture, "compute_%d", &number) != 1) return false;
    for (int i = 0; i < ARCHITECTURES; i++)
        if (architectures[i] == number) return true;
    return false;
}

const char *nvrtcGetErrorString(nvrtcResult result) { return program_message(result); }

nvrtcResult nvrtcVersion(int *major, int *minor) {
    return PUT(major, driver_version() / 1000) ?: PUT(minor, driver_version() % 1000 / 10);
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    *count = ARCHITECTURES;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *out) {
    memcpy(out, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *out, const char *source, const char *name, int count,
                               const char *const *headers, const char *const *names) {
    return count && !(headers && names) ? PROGRAM_BAD_INPUT : program_create((void **)out, source, name);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) { return program_destroy((void **)program); }

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    static const char OUTPUT[] = "-Xcudafe=--output=";
    for (int i = 0; i < count; i++) {
        if (strncmp(options[i], OUTPUT, strlen(OUTPUT))) continue;
        /* The preprocessor alone counts as a failure. */
        FILE *file = fopen(options[i] + strlen(OUTPUT), "w");
        if (file) fputs("#line 1 \"__nv_name_map\"\n", file), fclose(file);
        return NVRTC_ERROR_COMPILATION;
    }
    return program_compile(program, count, options, knows);
}

#define PRODUCT(name, product) \
    nvrtcResult name##Size(nvrtcProgram program, size_t *size) { return program_size(program, product, true, size); } \
    nvrtcResult name(nvrtcProgram program, char *out) { return program_read(program, product, true, out); }

PRODUCT(nvrtcGetProgramLog, PROGRAM_LOG)
PRODUCT(nvrtcGetPTX, PROGRAM_CODE)
PRODUCT(nvrtcGetCUBIN, PROGRAM_CODE)

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char *text) { return program_add_name(program, text); }

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char *expression, const char **name) {
    return program_lowered_name(program, expression, name);
}
