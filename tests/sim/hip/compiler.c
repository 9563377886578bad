/* hiprtc. */
#include <string.h>

#include "front.h"

#pragma GCC visibility push(default)
#if __has_include(<hip/hiprtc.h>)
#include <hip/hiprtc.h>
_Static_assert((int)HIPRTC_ERROR_COMPILATION == PROGRAM_FAILED &&
               (int)HIPRTC_ERROR_INVALID_OPTION == PROGRAM_BAD_OPTION &&
               (int)HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID == PROGRAM_NO_NAME, "results");
#else
/* The package of 7.1 lacks the header. */
typedef int hiprtcResult;
typedef void *hiprtcProgram;
#endif

#if SINCE(7, 0)
typedef const char *const *strings;
#else
typedef const char **strings;
#endif

/* From 6 on the log has no final NUL. */
static const bool LOG_TERMINATED = !SINCE(6, 0);

static bool knows(const char *architecture) {
    if (strncmp(architecture, "gfx", 3)) return false;
    size_t digits = strspn(architecture + 3, "0123456789abcdef");
    return (digits == 3 || digits == 4) && strchr(":", architecture[3 + digits]);
}

const char *hiprtcGetErrorString(hiprtcResult result) { return program_message(result); }
hiprtcResult hiprtcVersion(int *major, int *minor) { return PUT(major, 9) ?: PUT(minor, 0); }

hiprtcResult hiprtcCreateProgram(hiprtcProgram *out, const char *source, const char *name, int count, strings headers,
                                 strings names) {
    return count && !(headers && names) ? PROGRAM_BAD_INPUT : program_create((void **)out, source, name);
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) { return program_destroy((void **)program); }

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, strings options) {
    return program_compile(program, count, options, knows);
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t *size) {
    return program_size(program, PROGRAM_LOG, LOG_TERMINATED, size);
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char *log) {
    return program_read(program, PROGRAM_LOG, LOG_TERMINATED, log);
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *size) {
    return program_size(program, PROGRAM_CODE, true, size);
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char *code) {
    return program_read(program, PROGRAM_CODE, true, code);
}

#if SINCE(5, 3)
/* All that is asked of these is the preprocessor's output. The simulated compiler reads no file, so it is only marks. */
static const char PREPROCESSED[] = "# 1 \"/comgr-0/input/source\"\n# 1 \"/comgr-0/input/source\" 2\n";

hiprtcResult hiprtcGetBitcodeSize(hiprtcProgram program, size_t *size) {
    return program ? PUT(size, strlen(PREPROCESSED)) : PROGRAM_BAD_HANDLE;
}

hiprtcResult hiprtcGetBitcode(hiprtcProgram program, char *text) {
    if (!program) return (hiprtcResult)PROGRAM_BAD_HANDLE;
    memcpy(text, PREPROCESSED, sizeof PREPROCESSED - 1);
    return 0;
}
#endif

hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char *text) {
    return program_add_name(program, text);
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char *expression, const char **name) {
    return program_lowered_name(program, expression, name);
}
#pragma GCC visibility pop
