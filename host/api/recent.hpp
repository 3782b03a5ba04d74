#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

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
    if (const auto found = positions_.find(key); found != positions_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->second;
    }
    lock.unlock();
    // Whichever value this ends up with is dropped after the lock is, since dropping a module may wait for a compiler.
    std::shared_ptr<Value> spare = make();
    const std::lock_guard again(mutex_);
    if (const auto found = positions_.find(key); found != positions_.end()) return found->second->second;
    entries_.emplace_front(key, std::move(spare));
    positions_.emplace(entries_.front().first, entries_.begin());
    if (entries_.size() > capacity_) {
      spare = std::move(entries_.back().second);
      positions_.erase(entries_.back().first);
      entries_.pop_back();
    }
    return entries_.front().second;
  }

private:
  using Entries = std::list<std::pair<std::string, std::shared_ptr<Value>>>;

  std::size_t capacity_;
  std::mutex mutex_;
  Entries entries_;                                                             ///< Newest first.
  std::unordered_map<std::string_view, typename Entries::iterator> positions_;  ///< Its keys lie in `entries_`.
};

}  // namespace arrayjit::runtime
