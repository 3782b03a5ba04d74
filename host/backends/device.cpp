#include "backends/device.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>

#include "arrayjit/error.hpp"
#include "arrayjit/interruption.hpp"
#include "core/float_mode.hpp"
#include "core/fork.hpp"
#include "core/memory.hpp"

namespace arrayjit::backends {
namespace {

std::atomic<bool> drivers_are_abandoned = false;
std::atomic<unsigned> generation_with_drivers = 0;  ///< Zero until one is claimed.

bool parent_has_drivers() { return generation_with_drivers != 0 && generation_with_drivers != fork_generation(); }

aj_queue* native(const Queue* queue) { return queue == nullptr ? nullptr : queue->get(); }

char* address_of(aj_buffer buffer) { return static_cast<char*>(buffer.memory) + buffer.offset; }

/// Comes before work that the host does in a queue's place.
void drain(const Queue* queue) {
  if (queue != nullptr) queue->record().wait();
}

void finish_launch(const Queue* queue, aj_error* failure) {
  if (queue == nullptr && internal::Interruption::is_requested()) {
    if (failure != nullptr) failure->release(failure);  // The plugin knows only that `parallel_for` gave up.
    internal::Interruption::check();
  }
  check(failure);
}

}  // namespace

void check(aj_error* error) {
  if (error == nullptr) return;
  const std::unique_ptr<aj_error, void (*)(aj_error*)> held(error, error->release);
  throw Error(error->message == nullptr ? "the plugin failed without a message" : error->message);
}

void claim_driver(const aj_plugin& table) {
  refuse_if_abandoned(table);
  if (has_driver(table)) generation_with_drivers = fork_generation();
}

void abandon_drivers() { drivers_are_abandoned = true; }

bool is_abandoned(const aj_plugin& table) {
  return has_driver(table) && (drivers_are_abandoned || parent_has_drivers());
}

void refuse_if_abandoned(const aj_plugin& table) {
  if (!is_abandoned(table)) return;
  if (!parent_has_drivers()) throw Error("the process is exiting");
  throw Error(
      "a device's driver was in use before this process was forked, and works only in the parent; use a CPU "
      "backend, or start a new process");
}

std::optional<ForkDelay> delay_forks_for(const aj_plugin& table) {
  if (has_driver(table)) return std::nullopt;
  return std::optional<ForkDelay>(std::in_place);
}

void Event::wait() const { check(handle_.table->wait_event(handle_.get())); }

bool Event::is_done() const {
  int done = 0;
  check(handle_.table->poll_event(handle_.get(), &done));
  return done != 0;
}

std::optional<double> Event::seconds_until(const Event& last) const {
  if (handle_.table->time_between == nullptr) return {};
  double seconds = 0;
  check(handle_.table->time_between(handle_.get(), last.handle_.get(), &seconds));
  return seconds;
}

Event Queue::record() const {
  aj_event* event = nullptr;
  check(handle_.table->record_event(get(), &event));
  return Event(handle_.adopt(event, handle_.table->release_event));
}

void Queue::after(const Event& event) const { check(handle_.table->queue_after(get(), event.handle_.get())); }

void Image::launch(const Queue* queue, std::uint32_t kernel, std::span<const aj_buffer> buffers,
                   std::span<const std::int64_t> scalars, std::int64_t groups) const {
  if (groups == 0) return;
  const KernelNeeds& needs = kernels_->at(kernel);
  const aj_launch launch{.size = sizeof(aj_launch),
                         .buffers = buffers.data(),
                         .scalars = scalars.data(),
                         .groups = groups,
                         .scratch_bytes = needs.scratch_bytes,
                         .kernel = kernel,
                         .buffer_count = static_cast<std::uint32_t>(buffers.size()),
                         .scalar_count = static_cast<std::uint32_t>(scalars.size()),
                         .workgroup = needs.workgroup};
  const DefaultFloatMode mode;
  finish_launch(queue, handle_.table->launch(handle_.get(), native(queue), &launch));
}

void Image::launch(const Queue* queue, std::uint32_t kernel, std::span<const aj_buffer> buffers,
                   std::span<const std::int64_t> scalars, std::int64_t groups, std::int64_t rounds) const {
  if (rounds == 1) return launch(queue, kernel, buffers, scalars, groups);
  std::vector<std::int64_t> with_round(scalars.begin(), scalars.end());
  for (std::int64_t& round = with_round.emplace_back(0); round < rounds; ++round) {
    launch(queue, kernel, buffers, with_round, groups);
  }
}

void CustomImage::launch(const Queue* queue, const CustomLaunch& launch) const {
  const auto& [kernel, groups, workgroup, workgroup_bytes, given] = launch;
  if (std::find(groups.begin(), groups.end(), 0U) != groups.end()) return;
  std::vector<aj_argument> arguments;
  arguments.reserve(given.size());
  for (const auto& argument : given) {
    const auto* value = std::get_if<std::vector<std::byte>>(&argument);
    arguments.push_back(value != nullptr ? aj_argument{{}, value->data(), value->size()}
                                         : aj_argument{std::get<aj_buffer>(argument), nullptr, 0});
  }
  const aj_custom_launch described{.size = sizeof(aj_custom_launch),
                                   .kernel = kernel.c_str(),
                                   .arguments = arguments.data(),
                                   .argument_count = static_cast<std::uint32_t>(arguments.size()),
                                   .groups = {groups[0], groups[1], groups[2]},
                                   .workgroup = {workgroup[0], workgroup[1], workgroup[2]},
                                   .workgroup_bytes = workgroup_bytes};
  try {
    check(handle_.table->launch_custom(handle_.get(), native(queue), &described));
  } catch (const Error& error) {
    throw Error("cannot launch the kernel '" + launch.kernel + "': " + error.what());
  }
}

Image PluginDevice::load(const Code& code) const {
  aj_image* image = nullptr;
  const auto delay = delay_forks_for(*handle_.table);
  check(handle_.table->load(handle_.get(), code.handle.get(), &image));
  const auto unload = [table = handle_.table](aj_image* last) {
    const auto unloading = delay_forks_for(*table);
    table->unload(last);
  };
  return {handle_.adopt(image, unload), code.kernels};
}

CustomImage PluginDevice::load_custom(aj_custom_form form, const std::string& content) const {
  if (handle_.table->load_custom == nullptr) throw Error("its plugin takes only generated kernels");
  aj_image* image = nullptr;
  check(handle_.table->load_custom(handle_.get(), form, content.c_str(), content.size(), &image));
  return CustomImage(handle_.adopt(image, handle_.table->unload));
}

std::optional<Queue> PluginDevice::make_queue() const {
  if (handle_.table->create_queue == nullptr) return {};
  aj_queue* queue = nullptr;
  check(handle_.table->create_queue(handle_.get(), &queue));
  return Queue(handle_.adopt(queue, handle_.table->destroy_queue));
}

void PluginDevice::multiply(const Queue* queue, const aj_product& product, std::span<const aj_buffer> buffers) const {
  const DefaultFloatMode mode;
  finish_launch(queue,
                handle_.table->multiply(handle_.get(), native(queue), &product, buffers[0], buffers[1], buffers[2]));
}

Memory PluginDevice::allocate(std::uint64_t bytes) const {
  refuse_if_abandoned(*handle_.table);
  if (info_.host_memory) return allocate_zeroed(bytes);
  void* memory = nullptr;
  // Drivers refuse to allocate nothing.
  check(handle_.table->allocate(handle_.get(), std::max<std::uint64_t>(bytes, 1), &memory));
  return handle_.adopt(memory, std::bind_front(handle_.table->deallocate, handle_.get())).object;
}

void PluginDevice::copy(const Queue* queue, aj_copy_kind kind, aj_buffer to, aj_buffer from,
                        std::uint64_t bytes) const {
  if (bytes == 0) return;
  if (info_.host_memory) {
    drain(queue);
    std::memmove(address_of(to), address_of(from), bytes);
  } else {
    check(handle_.table->copy(handle_.get(), native(queue), kind, to, from, bytes));
  }
}

void PluginDevice::copy_peer(const Queue* queue, aj_buffer to, const PluginDevice& source, aj_buffer from,
                             std::uint64_t bytes) const {
  if (bytes != 0) check(handle_.table->copy_peer(handle_.get(), native(queue), to, source.handle_.get(), from, bytes));
}

void PluginDevice::zero(const Queue* queue, aj_buffer to, std::uint64_t bytes) const {
  if (bytes == 0) return;
  if (info_.host_memory) {
    drain(queue);
    std::memset(address_of(to), 0, bytes);
  } else if (handle_.table->zero != nullptr) {
    check(handle_.table->zero(handle_.get(), native(queue), to, bytes));
  } else {
    drain(queue);
    copy(nullptr, AJ_COPY_TO_DEVICE, to, {allocate_zeroed(bytes).get(), 0}, bytes);
  }
}

}  // namespace arrayjit::backends
