/* The compiler checks each function against the release's own declaration, which also exports it. */
#pragma once

#define __HIP_PLATFORM_AMD__
#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>

#define SINCE(major, minor) (HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= major * 100 + minor)

#ifdef CLAIMED_MINOR
#include "stand_in.h"
#endif
#pragma GCC visibility pop

#include "../engine/api.h"
#include "../engine/flaws.h"

/* From 7.0 every call reports a fault. Those that reach no queue do so here only if gpubind relies on it. */
#define STICKY_FAULT (SINCE(7, 0) ? current_fault() : OK)
