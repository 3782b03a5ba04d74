#include "api/copied_array.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "arrayjit/internal.hpp"
#include "core/layout.hpp"

namespace arrayjit {
namespace {

/// Every run can afford one, since hashing it takes less time than starting a routine does.
constexpr std::int64_t block_elements = 1024;
/// A loop that changes even one element before each run is then refused on its second round.
constexpr std::int64_t runs_checked_whole = 2;

/// Of the elements from `first` to `end` in row-major order, which are at most a block.
template <typename Word>
std::uint64_t hash_strided(const Array& array, std::int64_t first, std::int64_t end) {
  const Shape& shape = array.shape();
  const std::int64_t row = shape.empty() ? 1 : shape.back();
  const std::int64_t step = shape.empty() ? 0 : array.strides().back();
  std::array<Word, block_elements> gathered;
  for (std::int64_t position = first; position < end;) {
    std::int64_t offset = 0;
    std::int64_t rest = position;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      offset += rest % shape[axis] * array.strides()[axis];
    }
    for (const std::int64_t stop = std::min(end, (position / row + 1) * row); position < stop; offset += step) {
      const auto* element = static_cast<const std::byte*>(array.data()) + offset * std::int64_t{sizeof(Word)};
      std::memcpy(&gathered[position++ - first], element, sizeof(Word));
    }
  }
  return XXH3_64bits(gathered.data(), (end - first) * sizeof(Word));
}

std::uint64_t hash_block(const Array& array, std::int64_t block) {
  const std::int64_t first = block * block_elements;
  const std::int64_t end = std::min(first + block_elements, array.size());
  const std::size_t bytes = size_of(array.dtype());
  if (array.is_dense())
    return XXH3_64bits(static_cast<const char*>(array.data()) + first * bytes, (end - first) * bytes);
  switch (bytes) {
    case 1: return hash_strided<std::uint8_t>(array, first, end);
    case 2: return hash_strided<std::uint16_t>(array, first, end);
    case 4: return hash_strided<std::uint32_t>(array, first, end);
    case 8: return hash_strided<std::uint64_t>(array, first, end);
    default: return hash_strided<std::array<std::uint64_t, 2>>(array, first, end);
  }
}

}  // namespace

std::uint64_t internal::hash_of(const Array& array) {
  const Array dense = array.dense();
  return XXH3_64bits(dense.data(), byte_size(dense.dtype(), dense.shape()));
}

namespace runtime {

CopiedArray::CopiedArray(Array callers, Hash hash_origin)
    : callers_(std::move(callers)),
      stored_(as_stored(callers_)),
      hash_origin_(std::move(hash_origin)),
      hashes_(hash_origin_ ? 1 : (stored_.size() + block_elements - 1) / block_elements) {
  for (std::size_t block = 0; block < hashes_.size(); ++block) hashes_[block] = present_hash(block);
}

std::uint64_t CopiedArray::present_hash(std::size_t block) const {
  return hash_origin_ ? hash_origin_() : hash_block(stored_, static_cast<std::int64_t>(block));
}

bool CopiedArray::has_changed() const {
  for (std::size_t block = 0; block < hashes_.size(); ++block) {
    if (present_hash(block) != hashes_[block]) return true;
  }
  return false;
}

bool CopiedArray::finds_change(double share) {
  if (runs_ < runs_checked_whole || share >= 1) return has_changed();
  const auto size = static_cast<double>(stored_.size());
  const double cost = hash_origin_ ? size : block_elements;
  affordable_ += block_elements + share * size;
  for (std::size_t left = hashes_.size(); left > 0 && affordable_ >= cost; --left) {
    if (present_hash(next_block_) != hashes_[next_block_]) return true;
    next_block_ = (next_block_ + 1) % hashes_.size();
    affordable_ -= cost;
  }
  return false;
}

void CopiedArray::count_run(bool writes) {
  ++runs_;
  is_dirty_ = is_dirty_ || writes;
}

}  // namespace runtime
}  // namespace arrayjit
