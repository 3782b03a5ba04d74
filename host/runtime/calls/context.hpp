#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/streams/stream.hpp"

namespace arrayjit::runtime {

/// A stream, and an immutable map from names to arrays on its device. Its own arrays hide those of its ancestors.
struct Context {
  using Arrays = std::map<std::string, std::shared_ptr<const DeviceArray>, std::less<>>;

  explicit Context(std::shared_ptr<Stream> of_stream, Arrays arrays = {}, std::shared_ptr<const Context> of_parent = {})
      : stream(std::move(of_stream)), own(std::move(arrays)), parent(std::move(of_parent)) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  std::shared_ptr<Stream> stream;
  Arrays own;
  std::shared_ptr<const Context> parent;

  /// Null if there is none.
  std::shared_ptr<const DeviceArray> find(std::string_view name) const;
  /// Throws if there is none, and offers the nearest name.
  std::shared_ptr<const DeviceArray> at(std::string_view name) const;
  std::vector<std::string> names() const;
};

std::shared_ptr<const Context> child_of(std::shared_ptr<const Context> parent, Context::Arrays arrays);

}  // namespace arrayjit::runtime
