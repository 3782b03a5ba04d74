#include "runtime/device.hpp"

#include "core/layout.hpp"
#include "core/memory.hpp"

namespace arrayjit::runtime {

Buffer host_buffer(const Array& array) {
  return {{std::make_shared<Array>(array), const_cast<void*>(array.data())}, byte_size(array.dtype(), array.shape())};
}

Buffer Device::allocate(std::uint64_t bytes) const {
  if (uses_host_memory()) return {allocate_zeroed(bytes), bytes};
  Buffer buffer{driver_.allocate(bytes), bytes};
  driver_.zero(nullptr, buffer.at(), bytes);
  return buffer;
}

}  // namespace arrayjit::runtime
