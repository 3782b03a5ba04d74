#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__  // Its overloads would leave `hipMalloc` without one type.
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
