#pragma once

// The C++ API, apart from mpi.hpp. Include this header, since a declaration may move between the others. The namespaces
// `runtime` and `detail` are no part of the API. Enums may gain values, and structs fields, but only at the end.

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
#include "arrayjit/memory_mode.hpp"
#include "arrayjit/options.hpp"
#include "arrayjit/parameter.hpp"
#include "arrayjit/runtime.hpp"
#include "arrayjit/trace.hpp"
// IWYU pragma: end_exports
