#include "core/driver.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/settings.hpp"
#include "sdk/system.hpp"

namespace arrayjit::stand_in {
namespace {

/// The legacy default stream and the blocking streams of its context wait for each other.
void submit(const Stream& stream, std::function<void()> work, const Point& awaited = {}) {
  Context& context = *stream.context;
  context.throw_any_fault();
  std::vector<Point> after = {awaited};
  if (stream.queue == context.default_queue) {
    for (const auto& [queue, is_blocking] : context.queues) {
      if (is_blocking) after.push_back(queue->end());
    }
  } else if (stream.is_blocking) {
    after.push_back(context.default_queue->end());
  }
  stream.queue->add(std::move(after), [&context, work = std::move(work)] {
    try {
      if (!context.fault && work) work();
    } catch (const Refusal& fault) {
      context.fault = fault;
    }
  });
}

bool fits(Dim size, Dim limit) {
  return std::min({size.x, size.y, size.z}) > 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

}  // namespace

Status Driver::call(const std::function<void()>& body) noexcept {
  const std::lock_guard lock(mutex_);
  Status status = Status::success;
  try {
    body();
  } catch (const Refusal& refusal) {
    status = refusal.status;
    if (status != Status::not_ready) (void)std::fprintf(stderr, "stand-in driver: %s\n", refusal.what());
  }
  memory_.close_all();
  return status;
}

void Driver::check_for_leaks(const Context* context) const {
  const auto counts = [&](const Context* owner) { return context == nullptr || owner == context; };
  const auto handles = std::count_if(resources_.begin(), resources_.end(),
                                     [&](const auto& entry) { return counts(entry.second->context); });
  const auto allocations = std::count_if(memory_.allocations().begin(), memory_.allocations().end(),
                                         [&](const auto& entry) { return counts(entry.second.context); });
  if (handles + allocations == 0) return;
  fail_for_leaking(std::to_string(allocations) + " allocations and " + std::to_string(handles) + " handles");
}

void Driver::fail_for_leaking(const std::string& what) {
  (void)std::fprintf(stderr, "stand-in driver: leaked %s\n", what.c_str());
  (void)std::fflush(nullptr);
  std::_Exit(70);
}

void* Driver::keep(Context& context, std::unique_ptr<Resource> resource) {
  resource->context = &context;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): unlike an address, a serial number never comes round again.
  auto* handle = reinterpret_cast<void*>(++last_handle_);
  resources_[handle] = std::move(resource);
  return handle;
}

// ---- Memory ---------------------------------------------------------------------------------------------------------

std::size_t Driver::free_bytes(int device) const {
  std::size_t left = settings::memory();
  for (const auto& [address, allocation] : memory_.allocations()) {
    if (allocation.context->device == device) left -= std::min(left, allocation.bytes.size());
  }
  return left;
}

void* Driver::allocate(Context& context, std::size_t bytes) {
  context.throw_any_fault();
  require(bytes <= free_bytes(context.device), Status::out_of_memory, "the device is full");
  return memory_.allocate(bytes, context);
}

Context& Driver::owner(const void* address, std::size_t bytes) const {
  const Memory::Allocation* allocation = memory_.find(address, bytes);
  require(allocation != nullptr, Status::invalid_value, "not within an allocation on a device");
  return *allocation->context;
}

void Driver::add_work(const Stream& stream, std::function<void()> work) { submit(stream, std::move(work)); }

Bytes Driver::reach(const void* address, std::size_t bytes) {
  const Memory::Allocation* allocation = memory_.find(address, bytes);
  require(allocation != nullptr, Status::illegal_address, "an access lies outside every allocation");
  return memory_.open(*allocation);
}

void Driver::copy(const Stream& stream, Side to_side, void* to, Side from_side, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  const auto check = [&](Side side, const void* address) {
    if (side == Side::device) owner(address, bytes);
    require(side == Side::device || (address != nullptr && memory_.find(address, 1) == nullptr), Status::invalid_value,
            "not the host's memory");
  };
  check(to_side, to);
  check(from_side, from);
  const Bytes target(static_cast<std::byte*>(to), bytes);
  require(!holds(target, from, 1) && !holds(target, static_cast<const std::byte*>(from) + bytes - 1, 1),
          Status::invalid_value, "the two sides of a copy overlap");
  submit(stream, [=, this] {
    if (to_side == Side::device) reach(to, bytes);
    if (from_side == Side::device) reach(from, bytes);
    std::memcpy(to, from, bytes);
  });
}

void Driver::fill(const Stream& stream, void* to, unsigned char value, std::size_t bytes) {
  if (bytes == 0) return;
  require(&owner(to, bytes) == stream.context, Status::invalid_value, "filling another context's memory");
  submit(stream, [=, this] {
    reach(to, bytes);
    std::memset(to, value, bytes);
  });
}

// ---- Streams and events ---------------------------------------------------------------------------------------------

void* Driver::create_stream(Context& context, bool is_blocking) {
  context.throw_any_fault();
  std::erase_if(context.queues,
                [](const auto& entry) { return entry.first.use_count() == 1 && entry.first->end().is_reached(); });
  auto stream = std::make_unique<Stream>();
  stream->queue = context.queues.emplace_back(std::make_shared<Queue>(), is_blocking).first;
  stream->is_blocking = is_blocking;
  return keep(context, std::move(stream));
}

Stream Driver::stream(const void* handle, Context& current) const {
  if (handle != nullptr) return get<Stream>(handle);
  Stream stream;
  stream.context = &current;
  stream.queue = current.default_queue;
  return stream;
}

void Driver::synchronize(const Stream& stream) {
  submit(stream, {});
  stream.queue->end().reach();
  stream.context->throw_any_fault();
}

void Driver::synchronize(Context& context) {
  // The newest first, since careless code tends to rely on the oldest.
  std::for_each(context.queues.rbegin(), context.queues.rend(), [](const auto& entry) { entry.first->end().reach(); });
  context.default_queue->end().reach();
}

void* Driver::create_event(Context& context, bool has_timing) {
  context.throw_any_fault();
  auto event = std::make_unique<Event>();
  event->has_timing = has_timing;
  return keep(context, std::move(event));
}

void Driver::record(Event& event, const Stream& stream) {
  require(event.context == stream.context, Status::invalid_handle, "the event and the stream are of two contexts");
  auto time = std::make_shared<std::chrono::steady_clock::time_point>();
  submit(stream, [time] { *time = std::chrono::steady_clock::now(); });
  event.time = time;
  event.point = stream.queue->end();
  event.was_polled = false;
}

void Driver::wait(const Stream& stream, const Event& event) { submit(stream, {}, event.point); }

void Driver::synchronize(const Event& event) {
  event.point.reach();
  event.context->throw_any_fault();
}

void Driver::poll(Event& event) {
  event.context->throw_any_fault();
  require(event.point.is_reached() || std::exchange(event.was_polled, true), Status::not_ready, "not ready");
  synchronize(event);
}

float Driver::milliseconds_between(const Event& start, const Event& end) {
  require(start.time && end.time && start.has_timing && end.has_timing && start.context == end.context,
          Status::invalid_handle, "these events cannot be timed against each other");
  require(start.point.is_reached() && end.point.is_reached(), Status::not_ready, "not ready");
  start.context->throw_any_fault();
  return std::chrono::duration<float, std::milli>(*end.time - *start.time).count();
}

// ---- Modules and launches -------------------------------------------------------------------------------------------

std::string Driver::read_image(const char* path) {
  require(path != nullptr && std::filesystem::is_regular_file(path), Status::no_such_file, "no such file");
  return sdk::read_file(path);
}

void* Driver::load(Context& context, std::shared_ptr<const Module> module) {
  context.throw_any_fault();
  auto image = std::make_unique<Image>();
  for (const auto& [name, kernel] : module->kernels()) {
    auto function = std::make_unique<Function>();
    function->module = module;
    function->kernel = &kernel;
    function->most_dynamic_shared = hardware_.shared_bytes - kernel.shared_bytes();
    image->functions[name] = keep(context, std::move(function));
  }
  image->module = std::move(module);
  return keep(context, std::move(image));
}

void Driver::unload(const void* image) {
  for (const auto& [name, function] : get<Image>(image).functions) destroy<Function>(function);
  destroy<Image>(image);
}

void* Driver::function(const void* image, const char* name) const {
  const auto& functions = get<Image>(image).functions;
  require(name != nullptr && functions.contains(name), Status::no_such_kernel, "no such kernel");
  return functions.at(name);
}

void Driver::check_launch(const Function& function, const Grid& grid) const {
  const std::size_t threads = std::size_t{grid.threads.x} * grid.threads.y * grid.threads.z;
  const unsigned bound = function.kernel->entry->most_threads;
  require(fits(grid.blocks, hardware_.grid), Status::invalid_value, "the grid is empty or too large");
  require(fits(grid.threads, hardware_.block) && threads <= hardware_.threads, Status::invalid_value,
          "the block is empty or too large");
  require(bound == 0 || threads <= bound, Status::invalid_value, "the block is beyond the kernel's launch bounds");
  require(grid.dynamic_shared_bytes <= function.most_dynamic_shared, Status::invalid_value, "too much shared memory");
}

void Driver::launch(const Stream& stream, const Function& function, const Grid& grid, void* const* arguments) {
  require(function.context == stream.context, Status::invalid_handle, "the kernel and the stream are of two contexts");
  check_launch(function, grid);
  std::vector<std::vector<std::byte>> values;
  std::size_t total = 0;
  for (const std::size_t* bytes = function.kernel->entry->parameter_bytes; *bytes != 0; total += *bytes++) {
    require(arguments != nullptr && arguments[values.size()] != nullptr, Status::invalid_value,
            "an argument is missing");
    const auto* value = static_cast<const std::byte*>(arguments[values.size()]);
    values.emplace_back(value, value + *bytes);
  }
  require(total <= hardware_.parameter_bytes, Status::invalid_value, "too many bytes of arguments");

  submit(stream, [=, this, faults = settings::launches_fault()]() mutable {
    require(!faults, Status::launch_failed, "a fault was injected");
    require(!function.module.expired(), Status::launch_failed, "a module was unloaded before its kernel ran");
    std::vector<void*> pointers(values.size());
    std::transform(values.begin(), values.end(), pointers.begin(), [](auto& value) { return value.data(); });
    run_grid(*function.kernel, grid, hardware_.warp, pointers.data(), [&](const void* address, std::size_t bytes) {
      const Bytes allocation = reach(address, bytes);
      const Context& holder = owner(address);
      require(&holder == function.context || function.context->peers.contains(&holder), Status::illegal_address,
              "a kernel used another context's memory without peer access");
      return allocation;
    });
  });
}

}  // namespace arrayjit::stand_in
