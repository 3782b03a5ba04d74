// A plugin that behaves as a GPU's does, over the tcc plugin's compiler. Queued work waits until the host waits for it.
// With DEVICE_MEMORY, a memory handle is no address, new memory holds junk, and there is only a little of it.

#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "arrayjit/plugin.h"

struct aj_queue {
  std::deque<std::function<aj_error*()>> work;
  std::mutex mutex;  ///< Any thread may wait for an event while another adds work.
};

struct aj_event {
  aj_queue* queue;
};

namespace {

using Block = std::vector<char>;

constexpr std::uint64_t largest_block = 1 << 20;

const aj_plugin& wrapped() {
  static const auto entry_point = reinterpret_cast<aj_entry_point>(dlsym(dlopen(WRAPPED, RTLD_NOW), AJ_ENTRY_POINT));
  return *entry_point(AJ_ABI_MAJOR, AJ_ABI_MINOR);
}

char* on_host(aj_buffer buffer) { return static_cast<char*>(buffer.memory) + buffer.offset; }

char* on_device(aj_buffer buffer) {
  return DEVICE_MEMORY ? static_cast<Block*>(buffer.memory)->data() + buffer.offset : on_host(buffer);
}

aj_error* now_or_later(aj_queue* queue, std::function<aj_error*()> work) {
  if (queue == nullptr) return work();
  const std::scoped_lock lock(queue->mutex);
  queue->work.push_back(std::move(work));
  return nullptr;
}

aj_error* describe_device(aj_instance* instance, std::uint32_t ordinal, aj_device_info* info) {
  aj_error* const error = wrapped().describe_device(instance, ordinal, info);
  if (DEVICE_MEMORY) info->flags &= ~AJ_DEVICE_HOST_MEMORY;
  return error;
}

aj_error* launch(aj_image* image, aj_queue* queue, const aj_launch* given) {
  std::vector<aj_buffer> buffers(given->buffers, given->buffers + given->buffer_count);
  std::vector<std::int64_t> scalars(given->scalars, given->scalars + given->scalar_count);
  return now_or_later(queue, [image, buffers, scalars, kept = *given]() mutable {
    for (aj_buffer& buffer : buffers) buffer = {on_device(buffer), 0};
    kept.buffers = buffers.data();
    kept.scalars = scalars.data();
    return wrapped().launch(image, nullptr, &kept);
  });
}

aj_error* allocate(aj_device*, std::uint64_t bytes, void** memory) {
  static aj_error full{"the device is out of memory", [](aj_error*) {}};
  if (bytes > largest_block) return &full;
  *memory = new Block(bytes, '\x55');
  return nullptr;
}

aj_error* copy(aj_device*, aj_queue* queue, std::uint32_t kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) {
  return now_or_later(queue, [=]() -> aj_error* {
    std::memcpy(kind == AJ_COPY_TO_HOST ? on_host(to) : on_device(to),
                kind == AJ_COPY_TO_DEVICE ? on_host(from) : on_device(from), bytes);
    return nullptr;
  });
}

aj_error* wait_event(aj_event* event) {
  const std::scoped_lock lock(event->queue->mutex);
  for (auto& work = event->queue->work; !work.empty();) {
    aj_error* const error = work.front()();
    work.pop_front();
    if (error != nullptr) return error;
  }
  return nullptr;
}

template <typename T>
aj_error* give(T* place, T value) {
  *place = value;
  return nullptr;
}

aj_plugin make_table() {
  aj_plugin table = wrapped();
  table.describe_device = describe_device;
  table.launch = launch;
  if (DEVICE_MEMORY) {
    table.allocate = allocate;
    table.deallocate = [](aj_device*, void* memory) { delete static_cast<Block*>(memory); };
    table.copy = copy;
  }
  table.create_queue = [](aj_device*, aj_queue** queue) { return give(queue, new aj_queue); };
  table.destroy_queue = [](aj_queue* queue) { delete queue; };
  table.record_event = [](aj_queue* queue, aj_event** event) { return give(event, new aj_event{queue}); };
  table.queue_after = [](aj_queue*, aj_event* event) { return wait_event(event); };
  table.wait_event = wait_event;
  table.poll_event = [](aj_event* event, int* done) {
    const std::scoped_lock lock(event->queue->mutex);
    return give<int>(done, event->queue->work.empty());
  };
  table.release_event = [](aj_event* event) { delete event; };
  return table;
}

}  // namespace

const aj_plugin* arrayjit_plugin(std::uint32_t, std::uint32_t) {
  static const aj_plugin table = make_table();
  return &table;
}
