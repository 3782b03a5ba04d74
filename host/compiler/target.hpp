#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "arrayjit/plugin.h"

namespace arrayjit::compiler {

/// What a GPU offers: groups of threads that share memory and can wait for each other.
struct WorkgroupLimits {
  int threads = 256;                            ///< The most in a group.
  int subgroup = 0;                             ///< How many can exchange values without memory, if any.
  int registers = 64;                           ///< Of 32 bits, for each thread.
  std::int64_t bytes = std::int64_t{16} << 10;  ///< Of shared memory.
  bool atomic_add = false;
};

/// Which matrix products are offered to a plugin that can run them by itself.
struct ProductOffers {
  /// Gives the name of what would run one, or null. Empty if the plugin has no such slot.
  std::function<const char*(const aj_product&)> accept = {};
  /// Multiplies. Fewer take a few microseconds, which is about what a call of a library costs.
  double least_work = 2e6;
  /// A thinner product waits for memory, and so gains nothing from a library.
  double least_side = 16;
  /// The multiplies that each element of an intermediate must take part in, to repay its trip through memory.
  double least_reuse = 128;
};

/// All that the compiler knows of where code will run.
struct Target {
  int vector_bytes = 0;  ///< Zero: scalars only.
  int vector_registers = 16;
  bool fast_fma = false;
  bool prefetch = false;
  bool streams = false;  ///< It can store past the caches.
  bool gathers = false;  ///< It can load a vector from anywhere in an array.
  bool breaks = false;   ///< It can leave a loop early.
  bool popcount = false;
  bool f64 = true;
  std::int64_t l1_bytes = std::int64_t{32} << 10;
  std::int64_t l2_bytes = std::int64_t{512} << 10;
  /// What a job can count on. Systems report a whole socket's, most of which belongs to other cores.
  std::int64_t l3_bytes = std::int64_t{32} << 20;
  /// The machine's, never the number of threads in use: schedules set the order of sums, which must not vary with that.
  int processors = 1;
  std::optional<WorkgroupLimits> workgroups = {};
  /// A statement of more operations, which take a microsecond, repays a launch of its own in a loop.
  double work_for_launch = 20'000;
  /// A kernel with loops returns after about this many, a tenth of a second, so that Ctrl-C is heeded.
  double work_before_return = 1e8;
  /// A loop that saves no more than this for its backward pass is not worth running twice.
  double modest_bytes = 64 << 20;
  ProductOffers products = {};

  /// Those of a vector of the narrowest types that see arithmetic.
  int most_lanes() const { return vector_bytes == 0 ? 1 : vector_bytes / 4; }

  /// Whether math functions are the host's own formulas. With vectors, those of scalars are too, so that a value is the
  /// same wherever it falls in a loop. A GPU's library need not be as exact as the language: OpenCL's is not.
  bool inlines_math() const { return vector_bytes != 0 || workgroups; }
};

}  // namespace arrayjit::compiler
