#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/fork.hpp"

namespace arrayjit::runtime {

/// Things that others own. Any thread may use it.
template <typename T>
class WeakList {
public:
  void add(std::weak_ptr<T> item) {
    const BriefLock lock(mutex_);
    std::erase_if(items_, [](const std::weak_ptr<T>& old) { return old.expired(); });
    items_.push_back(std::move(item));
  }

  std::vector<std::shared_ptr<T>> alive() const {
    std::vector<std::shared_ptr<T>> found;
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<T>& item : items_) {
      if (auto held = item.lock()) found.push_back(std::move(held));
    }
    return found;
  }

private:
  mutable Mutex mutex_;
  std::vector<std::weak_ptr<T>> items_;
};

}  // namespace arrayjit::runtime
