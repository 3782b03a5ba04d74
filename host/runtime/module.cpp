#include "runtime/module.hpp"

namespace arrayjit::runtime {

const backends::Image& Module::image_on(const std::shared_ptr<const Device>& device) const {
  const std::lock_guard lock(images_mutex_);
  const auto loaded = images_.find(device);
  if (loaded != images_.end()) return loaded->second;
  return images_.emplace(device, device->driver().load(code_)).first->second;
}

}  // namespace arrayjit::runtime
