#pragma once

// IWYU pragma: begin_exports
#include "arrayjit/array.hpp"
#include "arrayjit/backends.hpp"
#include "arrayjit/builder.hpp"
#include "arrayjit/custom.hpp"
#include "arrayjit/dtype.hpp"
#include "arrayjit/einsum.hpp"
#include "arrayjit/error.hpp"
#include "arrayjit/extension.hpp"
#include "arrayjit/io.hpp"
#include "arrayjit/jit.hpp"
#include "arrayjit/options.hpp"
#include "arrayjit/parameter.hpp"
#include "arrayjit/runtime.hpp"
#include "arrayjit/trace.hpp"
// IWYU pragma: end_exports
