#include "runtime/context.hpp"

namespace arrayjit::runtime {

Context Context::child(Arrays arrays) const {
  Context result(stream_);
  result.top_ = std::make_shared<const Layer>(Layer{top_, std::move(arrays)});
  return result;
}

const DeviceArray* Context::find(std::string_view name) const {
  for (const Layer* layer = top_.get(); layer != nullptr; layer = layer->parent.get()) {
    if (const auto found = layer->arrays.find(name); found != layer->arrays.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace arrayjit::runtime
