#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string_view>

#include "runtime/calls/views.hpp"

namespace arrayjit::runtime {

/// Bytes that differ wherever the things added do, since each list goes with its length. Every warm call makes one.
class CacheKey {
public:
  void add(std::int64_t number) { append(&number, sizeof number); }

  template <typename List>
  void add_list(const List& list) {
    add(std::ssize(list));
    if (!list.empty()) append(list.data(), list.size() * sizeof list[0]);
  }

  void add_array(const Array& array) {
    add(static_cast<std::int64_t>(array.dtype()));
    add_list(array.shape());
  }

  void add_views(const Views& views) {
    for (const auto& [name, layout] : views) {
      add_list(name);
      add_list(layout.strides);
    }
    add(std::ssize(views));
  }

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

private:
  /// Enough for three operands of rank four, with no allocation.
  static constexpr std::size_t usual_bytes = 512;

  void append(const void* data, std::size_t size) {
    bytes_.resize(bytes_.size() + size);
    std::memcpy(bytes_.end() - size, data, size);
  }

  fmt::basic_memory_buffer<char, usual_bytes> bytes_;
};

}  // namespace arrayjit::runtime
