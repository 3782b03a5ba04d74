#pragma once

#include <cstdint>

namespace arrayjit::compiler {

/// All that the compiler knows of where code will run.
struct Target {
  int vector_bytes = 0;  ///< Zero: scalars only.
  int vector_registers = 16;
  bool fast_fma = false;
  bool prefetch = false;
  bool f64 = true;
  std::int64_t l1_bytes = std::int64_t{32} << 10;
  std::int64_t l2_bytes = std::int64_t{512} << 10;
  /// The machine's, never the number of threads in use: schedules set the order of sums, which must not vary with that.
  int processors = 1;
};

}  // namespace arrayjit::compiler
