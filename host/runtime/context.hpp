#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/stream.hpp"

namespace arrayjit::runtime {

/// A stream, and an immutable map from names to arrays on its device. A handle.
class Context {
public:
  using Arrays = std::map<std::string, DeviceArray, std::less<>>;

  explicit Context(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}

  const std::shared_ptr<Stream>& stream() const { return stream_; }

  /// A context with these arrays too. It shares the buffers of this one, and hides those whose names it repeats.
  Context child(Arrays arrays) const;

  /// Null if neither this context nor an ancestor has it. The array lasts as long as the context.
  const DeviceArray* find(std::string_view name) const;

private:
  struct Layer {
    std::shared_ptr<const Layer> parent;
    Arrays arrays;
  };

  std::shared_ptr<Stream> stream_;
  std::shared_ptr<const Layer> top_;
};

}  // namespace arrayjit::runtime
