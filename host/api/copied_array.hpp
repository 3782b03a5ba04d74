#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "arrayjit/array.hpp"

namespace arrayjit::runtime {

/// A bound array of which kernels have a copy. A hash of each block of it tells whether the caller has changed it.
class CopiedArray {
public:
  using Hash = std::function<std::uint64_t()>;

  /// If the array was itself made from something else, such as a list, `hash_origin` hashes that, as one block.
  explicit CopiedArray(Array callers, Hash hash_origin = {});

  const Array& callers() const { return callers_; }
  /// Whether the copy has updates that the caller lacks.
  bool is_dirty() const { return is_dirty_; }
  /// Whether copying it again would be as good as having bound it now.
  bool can_copy_again() const { return runs_ == 0 && !hash_origin_; }

  bool has_changed() const;
  /// The same before a run, whose work repays that `share` of the time. It takes as many blocks as that affords, and
  /// the next run goes on from there.
  bool finds_change(double share);
  void count_run(bool writes);
  /// The two are the same again.
  void mark_clean() { *this = CopiedArray(callers_); }

private:
  std::uint64_t present_hash(std::size_t block) const;

  Array callers_;
  Array stored_;  ///< The same elements, in the order of memory.
  Hash hash_origin_;
  std::vector<std::uint64_t> hashes_;
  std::size_t next_block_ = 0;
  double affordable_ = 0;  ///< How many more elements may be hashed.
  std::int64_t runs_ = 0;  ///< Those that have used the copy since it was clean.
  bool is_dirty_ = false;
};

}  // namespace arrayjit::runtime
