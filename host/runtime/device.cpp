#include "runtime/device.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "core/memory.hpp"

namespace arrayjit::runtime {

Buffer host_buffer(const Array& array) {
  return {{std::make_shared<Array>(array), const_cast<void*>(array.data())}, byte_size(array.dtype(), array.shape())};
}

Buffer Device::allocate(std::uint64_t bytes) const {
  if (uses_host_memory()) return {allocate_zeroed(bytes), bytes};
  Buffer buffer{driver_.allocate(std::max<std::uint64_t>(bytes, 1)), bytes};  // Some drivers refuse zero.
  if (bytes > 0) driver_.zero(nullptr, buffer.at(), bytes);
  return buffer;
}

}  // namespace arrayjit::runtime
