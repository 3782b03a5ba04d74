#include "api/copied_array.hpp"

#include <xxhash.h>

#include <cstddef>

#include "arrayjit/internal.hpp"
#include "core/layout.hpp"

namespace arrayjit {
namespace {

/// A loop that refills an array before each run is then refused on its second round.
constexpr std::int64_t runs_always_checked = 2;
/// Hashing this many takes less time than starting a routine does.
constexpr double elements_hashed_for_free = 1024;
/// A strided array is gathered in parts that stay in the cache.
constexpr std::size_t most_gathered_bytes = std::size_t{256} << 10;

std::uint64_t hash_elements(const Array& array, std::uint64_t seed) {
  const std::size_t bytes = byte_size(array.dtype(), array.shape());
  if (array.is_dense()) return XXH3_64bits_withSeed(array.data(), bytes, seed);
  const Array stored = as_stored(array);
  if (stored.is_dense() || stored.shape().empty() || bytes <= most_gathered_bytes) {
    return hash_elements(stored.dense(), seed);
  }
  const auto rows = [&](std::int64_t first, std::int64_t end) {
    Shape shape = stored.shape();
    shape[0] = end - first;
    const auto offset = first * stored.strides()[0] * static_cast<std::int64_t>(size_of(stored.dtype()));
    return Array(stored.dtype(), shape, stored.strides(), static_cast<const std::byte*>(stored.data()) + offset);
  };
  const std::int64_t count = stored.shape()[0];
  return hash_elements(rows(count / 2, count), hash_elements(rows(0, count / 2), seed));
}

}  // namespace

std::uint64_t internal::hash_of(const Array& array) { return hash_elements(array, 0); }

namespace runtime {

std::uint64_t CopiedArray::present_hash() const { return hash_origin_ ? hash_origin_() : internal::hash_of(callers_); }

bool CopiedArray::is_due(double share) const {
  const double unpaid = (1 - repaid_ - share) * static_cast<double>(callers_.size());
  return runs_ < runs_always_checked || unpaid <= elements_hashed_for_free;
}

void CopiedArray::count_run(double share, bool writes) {
  repaid_ = is_due(share) ? 0 : repaid_ + share + elements_hashed_for_free / static_cast<double>(callers_.size());
  ++runs_;
  is_dirty_ = is_dirty_ || writes;
}

}  // namespace runtime
}  // namespace arrayjit
