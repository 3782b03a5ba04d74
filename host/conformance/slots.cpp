// What plugin.h requires of the calls in a plugin's table.

#include <fmt/core.h>

#include <array>
#include <bit>
#include <future>
#include <numeric>

#include "conformance/checks.hpp"
#include "sdk/traits.hpp"

namespace arrayjit::conformance {
namespace {

using Numbers = std::vector<std::int64_t>;

// ---- Capabilities --------------------------------------------------------------------------------------------------

void check_target(const Machine& machine) {
  const aj_target& target = machine.described;
  constexpr std::uint32_t required = sdk::type_bits(false);
  expect((target.types & required) == required,
         fmt::format("expected the types BOOL to F32 ({:#x}), got {:#x}", required, target.types));
  expect(target.vector_bytes == 0 || (std::has_single_bit(target.vector_bytes) && target.vector_bytes >= 8),
         fmt::format("expected vector_bytes to be 0 or a power of two from 8, got {}", target.vector_bytes));
  expect(
      target.subgroup <= target.max_workgroup,
      fmt::format("expected a subgroup of at most max_workgroup, {}, got {}", target.max_workgroup, target.subgroup));
  const bool shuffles = (target.optional_ops & AJ_OPTIONAL_OP_BIT(AJ_OP_SUBGROUP_SHUFFLE)) != 0;
  expect(!shuffles || std::has_single_bit(target.subgroup),
         fmt::format("expected SUBGROUP_SHUFFLE to span a power of two, got {}", target.subgroup));
}

void check_devices(const Machine& machine) {
  for (int ordinal = 0; ordinal < machine.plugin.device_count(); ++ordinal) {
    const backends::DeviceInfo info = machine.plugin.describe_device(ordinal);
    expect(!info.name.empty() && !info.architecture.empty(),
           fmt::format("device {} lacks a name or an architecture", ordinal));
    machine.plugin.describe_target(info.architecture);
  }
}

/// The host's struct may be shorter than the plugin's.
template <typename Struct, typename Describe>
void check_bounds(const char* name, const Describe& describe) {
  struct {
    Struct inside{};
    std::array<char, 256> outside{};
  } memory;
  memory.inside.size = sizeof(Struct);
  memory.outside.fill('x');
  const auto before = memory.outside;
  backends::check(describe(&memory.inside));
  expect(memory.inside.size == sizeof(Struct),
         fmt::format("expected {}.size to stay {}, got {}", name, sizeof(Struct), memory.inside.size));
  expect(memory.outside == before, fmt::format("memory past the end of an {} was changed", name));
}

void check_struct_sizes(const Machine& machine) {
  const aj_plugin& table = machine.table();
  aj_instance* const instance = machine.plugin.instance().get();
  check_bounds<aj_target>("aj_target", std::bind_front(table.describe_target, instance, machine.architecture.c_str()));
  check_bounds<aj_device_info>("aj_device_info", std::bind_front(table.describe_device, instance, 0));
}

// ---- Code ----------------------------------------------------------------------------------------------------------

/// x[group] = 10 * x[group] + scalar 0, so that the digits of x record the launches in order.
ir::Kernel appending_kernel(const Machine& machine) {
  ir::Kernel kernel = make_kernel([](ir::Builder& b) {
    const ir::Value x = buffer(b, 0, DType::i64);
    b.store(x, group(b), b.load(x, group(b), 1) * 10 + scalar(b, 0));
  });
  kernel.workgroup = lone_thread(machine.target);
  return kernel;
}

void check_appends(const Machine& machine, const backends::Image& image) {
  Numbers x = {1, 2, 3};
  machine.run(image, 0, {bytes_of(x)}, 3, {7});
  expect_equal("x", x, {17, 27, 37});
}

void check_threads(const Machine& machine, const backends::Image& shared) {
  std::array<std::future<void>, 4> threads;
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      check_appends(machine, machine.load(appending_kernel(machine)));
      for (int round = 0; round < 100; ++round) check_appends(machine, shared);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

void check_export(const Machine& machine, const Machine& another) {
  expect(machine.described.fingerprint != nullptr && another.described.fingerprint != nullptr,
         "the target has no fingerprint, so nothing would be cached");
  expect(std::string_view(machine.described.fingerprint) == another.described.fingerprint,
         fmt::format("expected each instance to have the fingerprint '{}', got '{}'", machine.described.fingerprint,
                     another.described.fingerprint));
  const ir::Kernel kernel = appending_kernel(machine);
  const aj_plugin& table = machine.table();
  backends::Code code = machine.plugin.compile(machine.architecture, {&kernel, 1});
  aj_bytes exported{};
  backends::check(table.export_code(code.handle.get(), &exported));
  std::string bytes(static_cast<const char*>(exported.data), exported.length);
  if (exported.release != nullptr) exported.release(exported.owner);

  aj_code* imported = nullptr;
  backends::check(table.import_code(another.plugin.instance().get(), bytes.data(), bytes.size(), &imported));
  code.handle = another.plugin.instance().adopt(imported, table.release_code);
  bytes.assign(bytes.size(), 'x');  // They were the plugin's only until the call returned.
  check_appends(another, another.device.load(code));
}

// ---- Memory and queues ---------------------------------------------------------------------------------------------

/// The numbers 1 to 8 on a device.
class Counters {
public:
  explicit Counters(const backends::PluginDevice& device) : device_(device), memory_(device.allocate(bytes)) {
    std::iota(start_.begin(), start_.end(), 1);
    device.copy(nullptr, AJ_COPY_TO_DEVICE, at(0), {start_.data(), 0}, bytes);
  }

  aj_buffer at(std::size_t position) const { return {memory_.get(), position * element}; }

  /// Appends a digit to two of them. The arguments are spoilt once the call returns, as a queue must expect.
  void append(const backends::Image& image, const backends::Queue* queue, std::size_t position, std::int64_t digit) {
    buffers_ = {at(position)};
    scalars_ = {digit};
    image.launch(queue, 0, buffers_, scalars_, 2);
    buffers_ = {at(0)};
    scalars_ = {0};
  }

  void verify(const Numbers& expected, const backends::Queue* queue = nullptr) const {
    Numbers actual(start_.size());
    device_.copy(queue, AJ_COPY_TO_HOST, {actual.data(), 0}, at(0), bytes);
    if (queue != nullptr) queue->record().wait();
    expect_equal("x", actual, expected);
  }

  static constexpr std::size_t element = sizeof(std::int64_t);
  static constexpr std::size_t bytes = 8 * element;

private:
  const backends::PluginDevice& device_;
  backends::Memory memory_;
  std::array<std::int64_t, 8> start_{};
  std::array<aj_buffer, 1> buffers_{};
  std::array<std::int64_t, 1> scalars_{};
};

void check_offset(const Machine& machine, const backends::Image& image) {
  Counters x(machine.device);
  x.append(image, nullptr, 3, 9);
  x.verify({1, 2, 3, 49, 59, 6, 7, 8});
}

void check_copies(const backends::PluginDevice& device, const backends::Queue* queue) {
  constexpr std::size_t element = Counters::element;
  const Counters x(device);
  const Counters y(device);
  Numbers host = {-1, -2, -3};
  device.copy(queue, AJ_COPY_TO_DEVICE, y.at(5), {host.data(), element}, 2 * element);
  device.copy(queue, AJ_COPY_ON_DEVICE, x.at(1), y.at(4), 3 * element);
  device.copy(queue, AJ_COPY_TO_HOST, {host.data(), 2 * element}, x.at(7), element);
  x.verify({1, 5, -2, -3, 5, 6, 7, 8}, queue);
  expect_equal("host", host, {-1, -2, 8});
}

void check_zero(const backends::PluginDevice& device, const backends::Queue* queue) {
  const Counters x(device);
  device.zero(queue, x.at(2), 3 * Counters::element);
  x.verify({1, 2, 0, 0, 0, 6, 7, 8}, queue);
}

void check_queue_order(const Machine& machine, const backends::Image& image) {
  const backends::Queue queue = *machine.device.make_queue();
  Counters x(machine.device);
  for (const int digit : {1, 2, 3}) x.append(image, &queue, digit, digit);
  const backends::Event event = queue.record();
  event.wait();
  expect(event.is_done(), "poll_event says that an event is not done after wait_event has returned");
  x.verify({1, 21, 312, 423, 53, 6, 7, 8});
}

void check_queue_after(const Machine& machine, const backends::Image& image) {
  const std::array queues = {*machine.device.make_queue(), *machine.device.make_queue()};
  Counters x(machine.device);
  for (int digit = 1; digit <= 6; ++digit) {
    x.append(image, &queues[digit % 2], 0, digit);
    queues[1 - digit % 2].after(queues[digit % 2].record());
  }
  x.verify({1'123'456, 2'123'456, 3}, &queues[1]);
}

/// Only adding to a queue is kept to one thread at a time.
void check_waiting_threads(const Machine& machine, const backends::Image& image) {
  const backends::Queue queue = *machine.device.make_queue();
  Counters x(machine.device);
  std::vector<std::future<void>> waiters;
  for (int digit = 1; digit <= 9; ++digit) {
    x.append(image, &queue, 0, digit);
    const auto wait = [event = queue.record()] { event.wait(); };
    for (int i = 0; i < 2; ++i) waiters.push_back(std::async(std::launch::async, wait));
  }
  for (std::future<void>& waiter : waiters) waiter.get();
  x.verify({1'123'456'789, 2'123'456'789, 3});
}

void check_clock(const Machine& machine) {
  const backends::Queue queue = *machine.device.make_queue();
  const backends::Event first = queue.record();
  const backends::Event last = queue.record();
  last.wait();
  const double seconds = first.seconds_until(last).value_or(0);
  expect(seconds >= 0 && seconds < 60, fmt::format("expected a moment between two events, got {} s", seconds));
}

}  // namespace

bool check_capabilities(Suite& suite, const Machine& machine) {
  suite.check("each device has a name and a target", [&] { check_devices(machine); });
  suite.check("nothing is written past the size of a struct", [&] { check_struct_sizes(machine); });
  return suite.check("the target makes sense", [&] { check_target(machine); });
}

void check_slots(Suite& suite, const Machine& machine, const std::function<Machine()>& start_another) {
  const aj_plugin& table = machine.table();
  const backends::PluginDevice& device = machine.device;
  Lazy<backends::Image> image([&] { return machine.load(appending_kernel(machine)); });
  suite.check("a buffer with an offset", [&] { check_offset(machine, image.get()); });
  suite.check("compile, load and launch on several threads", [&] { check_threads(machine, image.get()); });
  suite.check_if(table.export_code != nullptr, "export_code", "code exported to another instance",
                 [&] { check_export(machine, start_another()); });
  suite.check_if(table.print_source != nullptr, "print_source", "source text", [&] {
    const ir::Kernel kernel = appending_kernel(machine);
    expect(!machine.plugin.source(machine.architecture, {&kernel, 1}).empty(), "the text is empty");
  });

  const bool own_memory = !device.info().host_memory;
  const bool zeroes = own_memory && table.zero != nullptr;
  suite.check_if(own_memory, "memory of its own", "copies in each direction", [&] { check_copies(device, nullptr); });
  suite.check_if(zeroes, "zero", "zeroing", [&] { check_zero(device, nullptr); });

  if (table.create_queue == nullptr) return suite.skip("queues and events", "the plugin has no queues");
  const auto in_a_queue = [&](auto check) {
    const backends::Queue queue = *device.make_queue();
    check(device, &queue);
  };
  suite.check("launches in a queue", [&] { check_queue_order(machine, image.get()); });
  suite.check("threads that wait while a queue grows", [&] { check_waiting_threads(machine, image.get()); });
  suite.check("queues that wait for each other", [&] { check_queue_after(machine, image.get()); });
  suite.check_if(own_memory, "memory of its own", "copies in a queue", [&] { in_a_queue(check_copies); });
  suite.check_if(zeroes, "zero", "zeroing in a queue", [&] { in_a_queue(check_zero); });
  suite.check_if(table.time_between != nullptr, "time_between", "the time between events",
                 [&] { check_clock(machine); });
}

}  // namespace arrayjit::conformance
