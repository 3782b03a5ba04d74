#include "arrayjit/runtime.hpp"

#include <fmt/format.h>

#include <ostream>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/types.hpp"
#include "runtime/calls/arguments.hpp"
#include "runtime/calls/routine.hpp"
#include "runtime/handles.hpp"
#include "runtime/streams/transfer.hpp"

namespace arrayjit {

using runtime::Handles;

DType Buffer::dtype() const { return state().type; }
const Shape& Buffer::shape() const { return state().shape; }
bool Buffer::is_writable() const { return state().is_writable; }
Device Buffer::device() const { return Handles::make<Device>(state().device); }

void Event::sync() const { state().ticket.timeline->wait(state().ticket.number); }
bool Event::is_done() const { return state().ticket.timeline->is_finished(state().ticket.number); }

std::chrono::duration<double> Event::elapsed_since(const Event& start) const {
  start.sync();
  sync();
  return *state().time - *start.state().time;
}

const std::string& Stream::name() const { return state().timeline().name(); }
Device Stream::device() const { return Handles::make<Device>(state().device()); }
void Stream::await() const { state().await(); }
bool Stream::is_idle() const { return state().is_idle(); }
Event Stream::all_work() const {
  return Handles::make<Event>(std::make_shared<const runtime::Event>(state().all_work()));
}
void Stream::will_wait_for(const Event& event) const { state().will_wait_for(*Handles::of(event)); }
void Stream::host_task(std::function<void()> task) const {
  if (!task) throw Error(fmt::format("the host task for '{}' is an empty function", name()));
  state().submit(runtime::HostCommand{std::move(task)});
}
void Stream::clear_error() const { state().clear_error(); }
std::optional<int> Stream::completion_descriptor() const { return state().completion_descriptor(); }
std::string Stream::debug_info() const { return state().debug_info(); }

const std::string& Device::name() const { return state().driver().info().name; }
int Device::ordinal() const { return state().ordinal(); }
bool Device::uses_host_memory() const { return state().uses_host_memory(); }
std::uint64_t Device::memory_in_use() const { return state().memory_in_use(); }
Stream Device::make_stream(std::string name) const {
  return Handles::make<Stream>(state().make_stream(std::move(name)));
}
void Device::await() const { state().await(); }

Buffer Device::allocate(DType type, Shape shape) const {
  return Handles::make<Buffer>(std::make_shared<const runtime::DeviceArray>(state().allocate(type, std::move(shape))));
}

Buffer Device::allocate(DType type, Shape shape, const Buffer& old) const {
  const std::shared_ptr<runtime::Storage>& storage = Handles::of(old)->storage;
  const bool is_aligned =
      !uses_host_memory() || reinterpret_cast<std::uintptr_t>(storage->memory.get()) % alignment_of(type) == 0;
  if (old.device() != *this || !old.is_writable() || !is_aligned || storage->bytes < byte_size(type, shape)) {
    return allocate(type, std::move(shape));
  }
  return Handles::make<Buffer>(std::make_shared<const runtime::DeviceArray>(
      runtime::DeviceArray{Handles::of(*this), type, std::move(shape), storage}));
}

Buffer Device::place(const Array& array) const {
  return Handles::make<Buffer>(runtime::place_shared(Handles::of(*this), array));
}

void Device::copy(const Buffer& to, const Array& from) const {
  runtime::from_host(*state().make_waiting_stream(), from, runtime::on_device(state(), *Handles::of(to)));
}

void Device::copy(const Array& to, const Buffer& from) const {
  runtime::to_host(*state().make_waiting_stream(), runtime::on_device(state(), *Handles::of(from)), to);
}

void Device::copy(const Buffer& to, const Buffer& from) const {
  const runtime::DeviceArray& source = *Handles::of(from);
  runtime::transfer(*state().make_waiting_stream(), runtime::on_device(state(), *Handles::of(to)),
                    *source.device->make_waiting_stream(), source);
}

Context::Context(const Stream& stream) : Handle(std::make_shared<const runtime::Context>(Handles::of(stream))) {}

Context Context::with(std::string name, const Buffer& buffer) const {
  runtime::on_device(*state().stream->device(), *Handles::of(buffer));
  return Handles::make<Context>(runtime::child_of(Handles::of(*this), {{std::move(name), Handles::of(buffer)}}));
}

Context Context::with(std::string name, const Array& array) const {
  return with(std::move(name), stream().device().place(array));
}

Stream Context::stream() const { return Handles::make<Stream>(state().stream); }

std::optional<Context> Context::parent() const {
  return state().parent ? std::optional(Handles::make<Context>(state().parent)) : std::nullopt;
}

std::vector<std::string> Context::names() const { return state().names(); }
Buffer Context::at(std::string_view name) const { return Handles::make<Buffer>(state().at(name)); }

void Context::from_host(std::string_view name, const Argument& value) const {
  const auto to = state().at(name);
  const Array array = to->shape.empty() ? runtime::scalar_argument(name, value, to->type)
                                        : runtime::converted(name, value.array(), to->type);
  runtime::from_host(*state().stream, array, *to, name);
}

Array Context::to_host(std::string_view name) const {
  const auto from = state().at(name);
  Array copy = runtime::new_array(name, from->type, from->shape);
  runtime::to_host(*state().stream, *from, copy);
  return copy;
}

void Context::copy_from(const Context& source, std::string_view name) const {
  runtime::transfer(*state().stream, *state().at(name), *source.state().stream, *source.state().at(name), name);
}

void Context::merge_from(const Context& source, std::string_view name, Merge how) const {
  runtime::merge(*state().stream, std::string(name), *source.state().stream, *source.state().at(name), how);
}

Array Context::mirror(std::string_view name) const {
  if (const std::optional<Array> mirror = runtime::mirror_of(*state().at(name))) return *mirror;
  throw Error(fmt::format("'{}' has no mirror: no module that is linked to it gives it the hosted memory mode", name));
}

std::ostream& operator<<(std::ostream& out, const Buffer& buffer) {
  return out << (buffer.is_writable() ? "" : "read-only ") << describe(buffer.dtype(), buffer.shape()) << " on "
             << buffer.device();
}

std::ostream& operator<<(std::ostream& out, const Event& event) {
  const runtime::Ticket& ticket = Handles::of(event)->ticket;
  return out << fmt::format("event {} of '{}' ({})", ticket.number, ticket.timeline->name(),
                            event.is_done() ? "done" : "pending");
}

std::ostream& operator<<(std::ostream& out, const Stream& stream) {
  return out << "'" << stream.name() << "' on " << stream.device();
}

std::ostream& operator<<(std::ostream& out, const Device& device) {
  return out << fmt::format("device {} of {}", device.ordinal(), Handles::of(device)->session()->name);
}

std::ostream& operator<<(std::ostream& out, const Context& context) {
  return out << fmt::format("context {{{}}} of ", fmt::join(context.names(), ", ")) << context.stream();
}

}  // namespace arrayjit
