#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "core/fork.hpp"

namespace arrayjit::runtime {

/// Keeps the values that were used most recently. Any thread may use it.
template <typename Value>
class Recent {
public:
  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  /// The value for `key`, from `make()` if there is none. That holds up no other caller, so two may both make it. Both
  /// then get the first.
  template <typename Make>
  std::shared_ptr<Value> get(std::string_view key, Make make) {
    std::unique_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return use(found->second);
    lock.unlock();
    // Whichever value this ends up with is dropped after the lock is, since dropping a module may wait for a compiler.
    std::shared_ptr<Value> spare = make();
    const BriefLock again(mutex_);
    const auto [entry, is_new] = entries_.try_emplace(std::string(key));
    if (is_new) entry->second.value = std::exchange(spare, nullptr);
    std::shared_ptr<Value> value = use(entry->second);
    if (entries_.size() > capacity_) {
      const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& kept) { return kept.second.last_use; });
      spare = std::move(oldest->second.value);
      entries_.erase(oldest);
    }
    return value;
  }

private:
  struct Entry {
    std::shared_ptr<Value> value;
    std::uint64_t last_use = 0;
  };

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  const std::shared_ptr<Value>& use(Entry& entry) {
    entry.last_use = ++uses_;
    return entry.value;
  }

  std::size_t capacity_;
  Mutex mutex_;
  std::uint64_t uses_ = 0;
  std::unordered_map<std::string, Entry, Hash, std::equal_to<>> entries_;
};

}  // namespace arrayjit::runtime
