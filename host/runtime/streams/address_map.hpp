#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/streams/storage.hpp"

namespace arrayjit::runtime {

/// Finds storage in host memory by its addresses. It keeps none alive.
class AddressMap {
public:
  void add(const std::shared_ptr<Storage>& storage);
  /// Those that have any of the same bytes.
  std::vector<std::shared_ptr<Storage>> overlapping(const Storage& storage) const;

private:
  /// By the bit width of the size, and then by address, so that a search knows how far back an overlap can start.
  std::multimap<std::pair<int, std::uintptr_t>, std::weak_ptr<Storage>> entries_;
  std::size_t size_after_sweep_ = 0;
};

}  // namespace arrayjit::runtime
