// A scheduler over the plugin's queues, events and copies must give the results of one command at a time.

#include <fmt/core.h>

#include "arrayjit/runtime.hpp"
#include "conformance/checks.hpp"

namespace arrayjit::conformance {
namespace {

constexpr std::string_view digits_program = R"(inout x: i64[2]; index d < 10
routine append { x[i] = 10 * x[i] + d }
routine absorb { x[i] = 1000 * x[i] + merged(x[i]) })";

/// Two streams, whose contexts share an x that starts as 0, 0. Each can append a digit to both of its elements.
struct TwoStreams {
  TwoStreams(const Device& device, const Module& module)
      : module(module),
        x(device.allocate(DType::i64, {2})),
        first(Context(device.make_stream()).with("x", x)),
        second(Context(device.make_stream()).with("x", x)),
        append_on_first(module.link(first).routines.at("append")),
        append_on_second(module.link(second).routines.at("append")) {}

  Module module;
  Buffer x;
  Context first;
  Context second;
  Routine append_on_first;
  Routine append_on_second;
};

void expect_digits(const Context& context, std::int64_t digits) {
  expect_equal("x", context.to_host("x").values<const std::int64_t>(), {digits, digits});
}

void runs_in_order(const TwoStreams& streams) {
  for (int digit = 1; digit <= 9; ++digit) streams.append_on_first.run({digit});
  expect_digits(streams.first, 123'456'789);
}

void shared_buffer(const TwoStreams& streams) {
  for (int digit = 1; digit <= 9; ++digit)
    (digit % 2 == 0 ? streams.append_on_first : streams.append_on_second).run({digit});
  expect_digits(streams.first, 123'456'789);
}

void copy_between_streams(const TwoStreams& streams) {
  const Context copy = streams.second.with("x", streams.x.device().allocate(DType::i64, {2}));
  const std::array<std::int64_t, 2> fours = {4, 4};
  streams.first.from_host("x", view(fours.data(), {2}));
  streams.append_on_first.run({5});
  copy.copy_from(streams.first, "x");
  streams.append_on_first.run({6});
  expect_digits(copy, 45);
  expect_digits(streams.first, 456);
}

void copy_between_devices(const TwoStreams& streams, const Device& other) {
  const Context away = Context(other.make_stream()).with("x", other.allocate(DType::i64, {2}));
  streams.append_on_first.run({1});
  away.copy_from(streams.first, "x");
  streams.append_on_first.run({2});
  streams.second.copy_from(away, "x");
  streams.append_on_first.run({3});
  expect_digits(away, 1);
  expect_digits(streams.first, 13);
}

void merge_buffers(const TwoStreams& streams) {
  const Context total = streams.second.with("x", streams.x.device().allocate(DType::i64, {2}));
  const Routine absorb = streams.module.link(total).routines.at("absorb");
  streams.append_on_first.run({1});
  for (const Merge how : {Merge::copy, Merge::streaming}) {
    total.merge_from(streams.first, "x", how);
    absorb.run();
    streams.append_on_first.run({2});
  }
  expect_digits(total, 1'012);
}

void events_and_tasks(const TwoStreams& streams) {
  const Stream first = streams.first.stream();
  const Stream second = streams.second.stream();
  const auto order = std::make_shared<std::string>();
  const Event start = first.all_work();
  streams.append_on_first.run({7});
  first.host_task([order] { *order += "first "; });
  const Event end = first.all_work();
  second.will_wait_for(end);
  second.host_task([order] { *order += "second"; });
  second.await();
  expect(*order == "first second", fmt::format("expected the tasks 'first second', got '{}'", *order));
  expect(end.is_done(), "an event is not done, though a stream that waited for it is");
  expect(end.elapsed_since(start).count() >= 0, "an event came before an earlier one of its stream");
  expect_digits(streams.second, 7);
}

}  // namespace

void check_streams(Suite& suite, const std::string& scheduler, const Options& options, int ordinal) {
  Lazy<Backend> backend([&] { return Backend(options); });
  Lazy<Module> module([&] { return backend.get().compile(digits_program); });
  const auto check = [&](const char* name, void (*body)(const TwoStreams&)) {
    suite.check(scheduler + ": " + name, [&] { body({backend.get().device(), module.get()}); });
  };
  check("a stream runs in order", runs_in_order);
  check("streams that share a buffer take turns", shared_buffer);
  check("copies from the host and between streams", copy_between_streams);
  check("merge buffers, by copy and by streaming", merge_buffers);
  check("events and host tasks", events_and_tasks);
  if (ordinal == 0) return;
  suite.check(scheduler + ": copies to and from device 0", [&] {
    copy_between_devices({backend.get().device(), module.get()}, backend.get().device(0));
  });
}

}  // namespace arrayjit::conformance
