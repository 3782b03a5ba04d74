#include "runtime/streams/address_map.hpp"

#include <algorithm>
#include <bit>

namespace arrayjit::runtime {
namespace {

std::uintptr_t address_of(const Storage& storage) { return reinterpret_cast<std::uintptr_t>(storage.memory.get()); }

}  // namespace

void AddressMap::add(const std::shared_ptr<Storage>& storage) {
  const std::pair key(static_cast<int>(std::bit_width(storage->bytes)), address_of(*storage));
  // A loop of calls comes back to the same addresses.
  if (const auto found = entries_.find(key); found != entries_.end() && found->second.expired()) {
    found->second = storage;
    return;
  }
  entries_.emplace(key, storage);
  if (entries_.size() <= 2 * size_after_sweep_) return;
  std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
  size_after_sweep_ = entries_.size();
}

std::vector<std::shared_ptr<Storage>> AddressMap::overlapping(const Storage& storage) const {
  const std::uintptr_t start = address_of(storage);
  std::vector<std::shared_ptr<Storage>> found;
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const int width = entry->first.first;
    const std::uintptr_t earliest = start - std::min(start, std::uintptr_t{1} << width);
    const auto end = entries_.lower_bound({width, start + storage.bytes});
    for (entry = entries_.lower_bound({width, earliest}); entry != end; ++entry) {
      std::shared_ptr<Storage> other = entry->second.lock();
      if (other && address_of(*other) + other->bytes > start) found.push_back(std::move(other));
    }
    entry = entries_.lower_bound({width + 1, 0});
  }
  return found;
}

}  // namespace arrayjit::runtime
