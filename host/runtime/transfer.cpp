#include "runtime/transfer.hpp"

#include "core/layout.hpp"

namespace arrayjit::runtime {

DeviceArray from_host(Stream& stream, const Array& array) {
  const Device& device = *stream.device();
  if (device.uses_host_memory()) return {array.dtype(), array.shape(), host_buffer(array.dense())};
  DeviceArray placed{array.dtype(), array.shape(), device.allocate(byte_size(array.dtype(), array.shape()))};
  from_host(stream, array, placed);
  return placed;
}

void from_host(Stream& stream, const Array& array, const DeviceArray& to) {
  stream.submit(CopyCommand{AJ_COPY_TO_DEVICE, to.buffer, host_buffer(array.dense())});
}

Array to_host(Stream& stream, const DeviceArray& array) {
  const bool in_place = stream.device()->uses_host_memory();
  const backends::Memory& memory = array.buffer.memory;
  Array result = in_place ? Array(array.type, array.shape, {}, memory.get(), memory) : Array(array.type, array.shape);
  if (!in_place) stream.submit(CopyCommand{AJ_COPY_TO_HOST, host_buffer(result), array.buffer});
  stream.await();
  return result;
}

}  // namespace arrayjit::runtime
