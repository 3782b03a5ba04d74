#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "arrayjit/array.hpp"

namespace arrayjit::runtime {

/// A bound array of which kernels have a copy. A hash of all its elements tells whether the caller has changed it.
class CopiedArray {
public:
  using Hash = std::function<std::uint64_t()>;

  /// If the array was itself made from something else, such as a list, `hash_origin` hashes that.
  explicit CopiedArray(Array callers, Hash hash_origin = {})
      : callers_(std::move(callers)), hash_origin_(std::move(hash_origin)), hash_(present_hash()) {}

  const Array& callers() const { return callers_; }
  bool has_changed() const { return present_hash() != hash_; }
  /// Whether the copy has updates that the caller lacks.
  bool is_dirty() const { return is_dirty_; }
  /// Whether copying it again would be as good as having bound it now.
  bool can_copy_again() const { return runs_ == 0 && !hash_origin_; }

  /// Whether to look for a change before a run, whose work repays `share` of the time that takes.
  bool is_due(double share) const;
  void count_run(double share, bool writes);
  /// The two are the same again.
  void mark_clean() { *this = CopiedArray(callers_); }

private:
  std::uint64_t present_hash() const;

  Array callers_;
  Hash hash_origin_;
  std::uint64_t hash_;
  std::int64_t runs_ = 0;  ///< Those that have used the copy since it was clean.
  double repaid_ = 0;      ///< The sum of their shares since the last look.
  bool is_dirty_ = false;
};

}  // namespace arrayjit::runtime
