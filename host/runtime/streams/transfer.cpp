#include "runtime/streams/transfer.hpp"

#include <fmt/core.h>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/memory.hpp"
#include "core/types.hpp"
#include "runtime/calls/arguments.hpp"
#include "runtime/streams/ordering.hpp"

namespace arrayjit::runtime {
namespace {

void require_match(DType from_type, const Shape& from_shape, DType to_type, const Shape& to_shape, bool is_writable,
                   std::string_view name = {}) {
  if (from_type == to_type && from_shape == to_shape && is_writable) return;
  throw Error(fmt::format("cannot copy {} into {}{}{}", describe(from_type, from_shape),
                          name.empty() ? "" : fmt::format("'{}', which is ", name), is_writable ? "" : "read-only ",
                          describe(to_type, to_shape)));
}

std::shared_ptr<Storage> new_host_storage(std::uint64_t bytes) {
  return std::make_shared<Storage>(Storage{allocate_zeroed(bytes), bytes});
}

/// The command that brings `from` to the stream's device, lacking only where to. `source` does any step before it.
CopyCommand fetch(const Stream& stream, Stream& source, const DeviceArray& from) {
  const std::uint64_t bytes = from.bytes();
  if (stream.device() == from.device) return {AJ_COPY_ON_DEVICE, nullptr, from.storage, bytes};
  if (stream.device()->is_peer_of(*from.device)) {
    return {AJ_COPY_ON_DEVICE, nullptr, from.storage, bytes, {from.device, &from.device->driver()}};
  }
  std::shared_ptr<Storage> on_host = from.storage;
  if (!from.device->uses_host_memory()) {
    on_host = new_host_storage(bytes);
    source.submit(CopyCommand{AJ_COPY_TO_HOST, on_host, from.storage, bytes});
  }
  return {AJ_COPY_TO_DEVICE, nullptr, on_host, bytes};
}

std::shared_ptr<Storage> upload(Stream& stream, const Array& dense, std::string_view name) {
  OpenDevice& device = *stream.device();
  if (device.uses_host_memory()) return storage_of(dense);
  std::shared_ptr<Storage> storage = device.allocate(dense.dtype(), dense.shape(), name).storage;
  stream.submit(CopyCommand{AJ_COPY_TO_DEVICE, storage, storage_of(dense), storage->bytes});
  return storage;
}

std::shared_ptr<const DeviceArray> placed(std::shared_ptr<OpenDevice> device, const Array& array,
                                          std::shared_ptr<Storage> storage) {
  return std::make_shared<const DeviceArray>(
      DeviceArray{std::move(device), array.dtype(), array.shape(), std::move(storage), array.is_writable()});
}

}  // namespace

std::shared_ptr<const DeviceArray> place(Stream& stream, const Array& array, std::string_view name) {
  Timeline::refuse_in_host_task();
  return placed(stream.device(), array, upload(stream, dense_argument(name, array), name));
}

std::shared_ptr<const DeviceArray> place_shared(const std::shared_ptr<OpenDevice>& device, const Array& array) {
  if (device->uses_host_memory() && array.is_dense()) return placed(device, array, storage_of(array));
  const std::shared_ptr<Stream> stream = device->make_waiting_stream();
  if (array.is_writable()) return place(*stream, array);
  Timeline::refuse_in_host_task();
  // Read-only does not mean constant: the memory may have been written through another array since it was last placed.
  const Array dense = array.dense();
  const std::uint64_t bytes = byte_size(array.dtype(), array.shape());
  const std::size_t digest = std::hash<std::string_view>{}({static_cast<const char*>(dense.data()), bytes});
  return placed(device, array,
                device->shared_storage({array.data(), bytes, digest}, [&] { return upload(*stream, dense, {}); }));
}

const DeviceArray& on_device(const OpenDevice& device, const DeviceArray& array) {
  if (array.device.get() == &device) return array;
  throw Error(fmt::format("the buffer is on another device (number {} of {}); copy it to this one",
                          array.device->ordinal(), array.device->session()->name));
}

void from_host(Stream& stream, const Array& from, const DeviceArray& to, std::string_view name) {
  require_match(from.dtype(), from.shape(), to.type, to.shape, to.is_writable, name);
  stream.submit(CopyCommand{AJ_COPY_TO_DEVICE, to.storage, storage_of(dense_argument(name, from)), to.bytes()});
}

void to_host(Stream& stream, const DeviceArray& from, const Array& to) {
  require_match(from.type, from.shape, to.dtype(), to.shape(), to.is_writable());
  const Array dense = to.is_dense() ? to : Array(from.type, from.shape);
  stream.timeline().wait(stream.submit(CopyCommand{AJ_COPY_TO_HOST, storage_of(dense), from.storage, from.bytes()}));
  if (!to.is_dense()) to.assign(dense);
}

Array view_on_host(Stream& stream, const DeviceArray& array, std::string_view name) {
  if (array.device->uses_host_memory())
    return {array.type, array.shape, {}, array.storage->memory.get(), array.storage->memory};
  Array copy = new_array(name, array.type, array.shape);
  to_host(stream, array, copy);
  return copy;
}

void transfer(Stream& stream, const DeviceArray& to, Stream& source, const DeviceArray& from, std::string_view name) {
  require_match(from.type, from.shape, to.type, to.shape, to.is_writable, name);
  if (to.storage == from.storage) return;
  CopyCommand copy = fetch(stream, source, from);
  copy.to = to.storage;
  stream.submit(std::move(copy));
}

void merge(Stream& stream, const std::string& name, Stream& source, const DeviceArray& from, Merge how) {
  MergedArray array{name, from.type, from.shape};
  if (how == Merge::streaming && stream.device()->reaches(*from.device)) {
    stream.merge_in_place(std::move(array), from.storage);
  } else {
    stream.merge_by_copy(std::move(array), how, fetch(stream, source, from));
  }
}

void host(Stream& stream, const DeviceArray& array) {
  const std::uint64_t bytes = array.storage->bytes;
  const std::shared_ptr<Storage> blank =
      make_hosted(*array.storage, array.device->uses_host_memory() ? nullptr : new_host_storage(bytes));
  if (blank) stream.submit(CopyCommand{AJ_COPY_TO_HOST, blank, array.storage, bytes});
}

std::optional<Array> mirror_of(const DeviceArray& array) {
  const auto [mirror, write] = find_mirror(array.storage);
  if (!mirror) return std::nullopt;
  expose(mirror);
  if (write.ticket.timeline) write.ticket.timeline->wait(write.ticket.number, write.must_succeed);
  return Array(array.type, array.shape, {}, static_cast<const void*>(mirror->memory.get()), mirror);
}

}  // namespace arrayjit::runtime
