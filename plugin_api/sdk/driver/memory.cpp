#include "sdk/driver/handles.hpp"

namespace arrayjit::sdk::driver {
namespace {

aj_error* allocate(aj_device* device, std::uint64_t bytes, void** memory) {
  return guarded([&] { *memory = Bound(behind(device))->allocate(bytes); });
}

void deallocate(aj_device* device, void* memory) {
  quietly(behind(device).instance, [&] { Bound(behind(device))->deallocate(memory); });
}

aj_error* copy(aj_device* device, aj_queue* queue, std::uint32_t kind, aj_buffer to, aj_buffer from,
               std::uint64_t bytes) {
  return guarded([&] {
    submit(behind(device), queue, [&](const Bound& gpu, Opaque stream) {
      switch (kind) {
        case AJ_COPY_TO_DEVICE: return gpu->upload(address_of(to), address_of(from), bytes, stream);
        case AJ_COPY_TO_HOST: return gpu->download(address_of(to), address_of(from), bytes, stream);
        default: return gpu->copy(address_of(to), address_of(from), bytes, stream);
      }
    });
  });
}

aj_error* copy_peer(aj_device* device, aj_queue* queue, aj_buffer to, aj_device* source, aj_buffer from,
                    std::uint64_t bytes) {
  return guarded([&] {
    submit(behind(device), queue, [&](const Bound& gpu, Opaque stream) {
      gpu->copy_peer(address_of(to), *behind(source).gpu, address_of(from), bytes, stream);
    });
  });
}

aj_error* zero(aj_device* device, aj_queue* queue, aj_buffer to, std::uint64_t bytes) {
  return guarded([&] {
    submit(behind(device), queue, [&](const Bound& gpu, Opaque stream) { gpu->zero(address_of(to), bytes, stream); });
  });
}

}  // namespace

void add_memory(aj_plugin& table) {
  table.allocate = allocate;
  table.deallocate = deallocate;
  table.copy = copy;
  table.copy_peer = copy_peer;
  table.zero = zero;
}

}  // namespace arrayjit::sdk::driver
