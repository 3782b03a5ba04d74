#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace arrayjit {

/// A flat array addressed by a typed id, so that one kind of id cannot be taken for another.
template <typename Id, typename T>
class Table {
public:
  /// References to items do not survive this.
  Id add(T item) {
    items_.push_back(std::move(item));
    return static_cast<Id>(items_.size() - 1);
  }

  T& operator[](Id id) { return items_[static_cast<std::size_t>(id)]; }
  const T& operator[](Id id) const { return items_[static_cast<std::size_t>(id)]; }

  std::size_t size() const { return items_.size(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  std::vector<Id> ids() const {
    std::vector<Id> all(items_.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Id>(i);
    return all;
  }

private:
  std::vector<T> items_;
};

}  // namespace arrayjit
