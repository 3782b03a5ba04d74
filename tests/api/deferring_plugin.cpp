// A plugin that behaves as a GPU's does, over the tcc plugin's compiler. It has two devices. With NATIVE_QUEUES, it has
// a thread for each queue. With DEVICE_MEMORY, a memory handle is no address, and new memory is scarce and holds junk.

#include "deferring_plugin.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "arrayjit/plugin.h"

extern "C" {
[[gnu::visibility("default")]] arrayjit::Controls deferring_controls;
}

namespace {

arrayjit::Controls& controls = deferring_controls;

/// How far a queue has got.
struct Progress {
  double seconds = 0;
  bool has_fault = false;  ///< Since the last event.
};

}  // namespace

struct aj_event {
  std::shared_future<Progress> reached;
};

struct aj_device {
  aj_device* wrapped;
  std::uint32_t ordinal;
};

struct aj_image {
  aj_image* wrapped;  ///< Null for hand-written kernels.
  aj_device* device;
};

struct aj_queue {
public:
  using Step = std::function<void(Progress&)>;

  aj_queue() { ++controls.queues; }
  ~aj_queue() {
    add({});
    thread_.join();
    --controls.queues;
  }

  /// An empty step ends the thread.
  aj_error* add(Step step) {
    const std::lock_guard lock(mutex_);
    steps_.push_back(std::move(step));
    added_.notify_one();
    return nullptr;
  }

private:
  Step take() {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [this] { return !steps_.empty(); });
    Step step = std::move(steps_.front());
    steps_.pop_front();
    return step;
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<Step> steps_;
  std::thread thread_{[this] {
    for (Progress progress; const Step step = take();) step(progress);
  }};
};

namespace {

struct Block {
  const aj_device* device;
  std::vector<char> bytes;
};

constexpr std::uint64_t largest_block = 1 << 20;
constexpr std::uint32_t device_count = 2;

aj_error out_of_memory{"the device is out of memory", [](aj_error*) {}};
aj_error no_driver{"there is no driver", [](aj_error*) {}};
aj_error bad_module{"line 1: that is no module", [](aj_error*) {}};
aj_error no_such_kernel{"the module has no such kernel", [](aj_error*) {}};
aj_error refusal{"the device refused a launch", [](aj_error*) {}};
aj_error fault{"the device had a fault", [](aj_error*) {}};

const aj_plugin& wrapped() {
  static const aj_plugin* const table =
      reinterpret_cast<aj_entry_point>(dlsym(dlopen(WRAPPED, RTLD_NOW), AJ_ENTRY_POINT))(AJ_ABI_MAJOR, AJ_ABI_MINOR);
  return *table;
}

template <typename T>
aj_error* give(T* place, T value) {
  *place = value;
  return nullptr;
}

std::atomic<bool> is_torn_down = false;

/// Like a vendor's driver, this one loads with the first device, and crashes if it is used after its own clean-up.
void use_driver() {
  [[maybe_unused]] static const int registered = std::atexit([] { is_torn_down = true; });
  if (is_torn_down) std::abort();
}

/// Polls, since `atomic::notify_all` does not reach from one shared library into another.
void wait_while_held() {
  while (controls.is_held) std::this_thread::yield();
}

char* on_host(aj_buffer buffer) { return static_cast<char*>(buffer.memory) + buffer.offset; }

char* on_device(const aj_device* device, aj_buffer buffer) {
  use_driver();
  if (!DEVICE_MEMORY) return on_host(buffer);
  Block& block = *static_cast<Block*>(buffer.memory);
  if (block.device != device) std::abort();
  return block.bytes.data() + buffer.offset;
}

aj_error* start(const aj_host* host, const aj_option* options, std::size_t count, aj_instance** instance) {
  aj_error* const error = wrapped().start(host, options, count, instance);
  if (error == nullptr) ++controls.instances;
  return error;
}

/// The wrapped plugin's word for an architecture: this one knows one more.
const char* wrapped_architecture(const char* name) {
  return std::string_view(name) == arrayjit::deferring_architecture ? "native" : name;
}

aj_error* describe_target(aj_instance* instance, const char* architecture, aj_target* target) {
  aj_error* const error = wrapped().describe_target(instance, wrapped_architecture(architecture), target);
  if (controls.is_lacking) {
    target->types &= ~(1U << AJ_F64);
    target->flags |= AJ_TARGET_NO_SUBNORMALS;
  }
  return error;
}

aj_error* compile(aj_instance* instance, const char* architecture, const aj_module* module, aj_code** code) {
  ++controls.compiles;
  return wrapped().compile(instance, wrapped_architecture(architecture), module, code);
}

aj_error* count_devices(aj_instance* /*instance*/, std::uint32_t* count) {
  return controls.has_no_driver ? &no_driver : give(count, device_count);
}

void stop(aj_instance* instance) {
  wrapped().stop(instance);
  --controls.instances;
}

aj_error* describe_device(aj_instance* instance, std::uint32_t /*ordinal*/, aj_device_info* info) {
  aj_error* const error = wrapped().describe_device(instance, 0, info);
  if (DEVICE_MEMORY) info->flags &= ~AJ_DEVICE_HOST_MEMORY;
  info->copy_engines = arrayjit::deferring_copy_engines;
  info->processors = arrayjit::deferring_processors;
  return error;
}

aj_error* open_device(aj_instance* instance, std::uint32_t ordinal, aj_device** device) {
  use_driver();
  aj_device* opened = nullptr;
  aj_error* const error = wrapped().open_device(instance, 0, &opened);
  return error != nullptr ? error : give(device, new aj_device{opened, ordinal});
}

void close_device(aj_device* device) {
  use_driver();
  wrapped().close_device(device->wrapped);
  delete device;
}

aj_error* load(aj_device* device, const aj_code* code, aj_image** image) {
  aj_image* loaded = nullptr;
  aj_error* const error = wrapped().load(device->wrapped, code, &loaded);
  return error != nullptr ? error : give(image, new aj_image{loaded, device});
}

void unload(aj_image* image) {
  if (image->wrapped != nullptr) {
    wrapped().unload(image->wrapped);
  } else {
    --controls.custom_images;
  }
  delete image;
}

aj_error* start_kernel(aj_queue* queue, const std::function<aj_error*()>& run) {
  if (controls.refuses && controls.refuses.exchange(false)) return &refusal;
  if (queue == nullptr) return run();

  // Relaxed, here and below, or ThreadSanitizer would take these counts for an order between the queues.
  const int waiting = controls.waiting_launches.fetch_add(1, std::memory_order_relaxed) + 1;
  if (waiting > controls.most_waiting_launches) controls.most_waiting_launches = waiting;
  return queue->add([run, faults = controls.faults && controls.faults.exchange(false)](Progress& progress) {
    wait_while_held();
    if (aj_error* const error = faults ? &fault : run()) {
      error->release(error);
      progress.has_fault = true;
    }
    progress.seconds += arrayjit::seconds_per_launch;
    controls.waiting_launches.fetch_sub(1, std::memory_order_relaxed);
  });
}

aj_error* launch(aj_image* image, aj_queue* queue, const aj_launch* given) {
  std::vector<aj_buffer> buffers(given->buffers, given->buffers + given->buffer_count);
  std::vector<std::int64_t> scalars(given->scalars, given->scalars + given->scalar_count);
  return start_kernel(queue, [image, buffers, scalars, kept = *given]() mutable {
    for (aj_buffer& buffer : buffers) buffer = {on_device(image->device, buffer), 0};
    kept.buffers = buffers.data();
    kept.scalars = scalars.data();
    return wrapped().launch(image->wrapped, nullptr, &kept);
  });
}

aj_error* load_custom(aj_device* device, std::uint32_t form, const void* data, std::size_t length, aj_image** image) {
  std::string text(static_cast<const char*>(data), length);
  if (form == AJ_CUSTOM_FILE) std::getline(std::ifstream(static_cast<const char*>(data)), text);
  if (text != arrayjit::deferring_module) return &bad_module;
  ++controls.custom_images;
  return give(image, new aj_image{nullptr, device});
}

aj_error* launch_custom(aj_image* image, aj_queue* queue, const aj_custom_launch* given) {
  const auto array = [image](aj_buffer buffer) {
    return reinterpret_cast<std::int64_t*>(on_device(image->device, buffer));
  };
  const std::string_view kernel = given->kernel;
  const aj_argument* const arguments = given->arguments;
  if (kernel == "shape" && given->argument_count == 1) {
    return start_kernel(queue, [array, y = arguments[0].buffer, kept = *given] {
      *std::copy_n(kept.workgroup, 3, std::copy_n(kept.groups, 3, array(y))) = kept.workgroup_bytes;
      return nullptr;
    });
  }
  std::int64_t gain = 0;
  if (kernel != "add_scaled" || given->argument_count != 3 || arguments[2].bytes != sizeof gain) return &no_such_kernel;
  std::memcpy(&gain, arguments[2].value, sizeof gain);
  const std::uint32_t threads = given->groups[0] * given->workgroup[0];
  return start_kernel(queue, [=, y = arguments[0].buffer, x = arguments[1].buffer] {
    for (std::uint32_t i = 0; i < threads; ++i) array(y)[i] += gain * array(x)[i];
    return nullptr;
  });
}

aj_error* allocate(aj_device* device, std::uint64_t bytes, void** memory) {
  if (bytes == 0) std::abort();
  if (bytes > largest_block || controls.blocks.load(std::memory_order_relaxed) >= controls.most_blocks)
    return &out_of_memory;
  controls.blocks.fetch_add(1, std::memory_order_relaxed);
  return give<void*>(memory, new Block{device, std::vector<char>(bytes, '\x55')});
}

void deallocate(aj_device* /*device*/, void* memory) {
  use_driver();
  delete static_cast<Block*>(memory);
  controls.blocks.fetch_sub(1, std::memory_order_relaxed);
}

aj_error* start_copy(aj_queue* queue, const std::function<void()>& run) {
  if (queue == nullptr) {
    run();
    return nullptr;
  }
  return queue->add([run](Progress&) {
    wait_while_held();
    run();
  });
}

aj_error* copy(aj_device* device, aj_queue* queue, std::uint32_t kind, aj_buffer to, aj_buffer from,
               std::uint64_t bytes) {
  controls.copies.fetch_add(1, std::memory_order_relaxed);
  if (queue != nullptr && kind == AJ_COPY_TO_HOST)
    controls.queued_copies_to_host.fetch_add(1, std::memory_order_relaxed);
  return start_copy(queue, [=] {
    std::memcpy(kind == AJ_COPY_TO_HOST ? on_host(to) : on_device(device, to),
                kind == AJ_COPY_TO_DEVICE ? on_host(from) : on_device(device, from), bytes);
  });
}

aj_error* copy_peer(aj_device* device, aj_queue* queue, aj_buffer to, aj_device* source, aj_buffer from,
                    std::uint64_t bytes) {
  controls.peer_copies.fetch_add(1, std::memory_order_relaxed);
  return start_copy(queue, [=] { std::memcpy(on_device(device, to), on_device(source, from), bytes); });
}

aj_error* record_event(aj_queue* queue, aj_event** event) {
  use_driver();
  controls.events.fetch_add(1, std::memory_order_relaxed);
  const auto reached = std::make_shared<std::promise<Progress>>();
  *event = new aj_event{reached->get_future()};
  return queue->add([reached](Progress& progress) {
    reached->set_value(progress);
    progress.has_fault = false;
  });
}

void release_event(aj_event* event) {
  delete event;
  controls.events.fetch_sub(1, std::memory_order_relaxed);
}

aj_error* queue_after(aj_queue* queue, aj_event* event) {
  controls.waits_on_device.fetch_add(1, std::memory_order_relaxed);
  return queue->add([reached = event->reached](Progress&) { reached.wait(); });
}

aj_error* wait_event(aj_event* event) { return event->reached.get().has_fault ? &fault : nullptr; }

aj_error* poll_event(aj_event* event, int* done) {
  *done = event->reached.wait_for(std::chrono::seconds(0)) == std::future_status::ready ? 1 : 0;
  return *done != 0 ? wait_event(event) : nullptr;
}

aj_error* time_between(aj_event* first, aj_event* last, double* seconds) {
  return give(seconds, last->reached.get().seconds - first->reached.get().seconds);
}

const void* extension(aj_instance* /*instance*/, const char* name) {
  static constexpr arrayjit::DeferringTable table{
      offsetof(arrayjit::DeferringTable, from_a_later_version), count_devices,
      [](aj_device* device, std::uint32_t* ordinal) { return give(ordinal, device->ordinal); }, nullptr};
  return std::string_view(name) == "deferring" ? &table : nullptr;
}

aj_plugin make_table() {
  aj_plugin table = wrapped();
  table.start = start;
  table.stop = stop;
  table.describe_target = describe_target;
  table.compile = compile;
  table.count_devices = count_devices;
  table.describe_device = describe_device;
  table.open_device = open_device;
  table.close_device = close_device;
  table.load = load;
  table.unload = unload;
  table.launch = launch;
  table.accept_product = nullptr;
  table.multiply = nullptr;
  if (DEVICE_MEMORY) {
    table.allocate = allocate;
    table.deallocate = deallocate;
    table.copy = copy;
    table.copy_peer = copy_peer;
  }
  table.load_custom = load_custom;
  table.launch_custom = launch_custom;
  table.extension = extension;
  if (!NATIVE_QUEUES) return table;
  table.create_queue = [](aj_device*, aj_queue** queue) { return give(queue, new aj_queue); };
  table.destroy_queue = [](aj_queue* queue) { delete queue; };
  table.record_event = record_event;
  table.queue_after = queue_after;
  table.wait_event = wait_event;
  table.poll_event = poll_event;
  table.release_event = release_event;
  table.time_between = time_between;
  return table;
}

}  // namespace

const aj_plugin* arrayjit_plugin(std::uint32_t, std::uint32_t) {
  static const aj_plugin table = make_table();
  return &table;
}
