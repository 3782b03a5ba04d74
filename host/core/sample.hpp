#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "arrayjit/array.hpp"

namespace arrayjit {

/// Remembers some of an array's elements, to tell in bounded time whether it has changed: all those of a small array,
/// and short runs from all over a large one.
class Sample {
public:
  explicit Sample(Array array);

  const Array& array() const { return array_; }
  bool has_changed() const;
  /// Accepts the present values.
  void retake();

private:
  void add_elements(std::int64_t first, std::int64_t count);

  Array array_;
  std::vector<std::span<const std::byte>> places_;
  std::vector<std::byte> values_;
};

}  // namespace arrayjit
