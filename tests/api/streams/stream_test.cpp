#include <poll.h>
#include <unistd.h>
#include <atomic>
#include <optional>

#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

TEST_CASE("a stream runs commands in order, with the scalars and indices that they were submitted with") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    Gate gate(rig, lane.stream);
    Values index = {1};
    lane.linked.routines.at("add").run(index);
    index[0] = 7;
    std::int64_t gain = 10;
    lane.context.from_host("gain", view(&gain, {}));
    gain = -1;
    lane.add(2);
    lane.run("negate");
    lane.run("reset");
    gate.open();
    CHECK(lane.read("z") == Values{-14, -25, -36, -47});
    CHECK(lane.read("y") == Values{1, 2, 3, 4});
  });
}

TEST_CASE("a command holds its buffers and its code") {
  on_every_backend([](const Rig& rig) {
    const Context context = Context(rig.device.make_stream()).with("y", rig.device.allocate(DType::i64, {4}));
    Gate gate(rig, context.stream());
    rig.backend.compile(ledger)
        .link(context.with("x", array_of(Values{5, 6, 7, 8})).with("ids", array_of<int>({1, 1, 0, 3})))
        .routines.at("gather")
        .run();
    gate.open();
    CHECK(elements_of<std::int64_t>(context.to_host("y")) == Values{6, 6, 5, 8});
  });
}

TEST_CASE("a host task comes between the commands around it, on the thread that the scheduler gives") {
  on_every_backend([](const Rig& rig) {
    Values x = {1, 2, 3, 4};
    Values y(4);
    const Lane lane(rig, {{"y", rig.device.place(view_of(y))}});
    std::thread::id runner;
    for (int round = 0; round < 100; ++round) lane.add();
    lane.stream.host_task([&] {
      runner = std::this_thread::get_id();
      x[0] = rig.device.uses_host_memory() ? y[0] : 100;
    });
    lane.context.from_host("x", view_of(x));
    lane.add();
    CHECK(lane.read("y")[0] == 200);
    CHECK((runner != std::this_thread::get_id()) == rig.has_worker());
    CHECK_REFUSED(lane.stream.host_task({}), "empty function");
  });
}

TEST_CASE("a host task that submits or waits is refused, and may only look") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const Lane other(rig);
    const Event event = lane.stream.all_work();
    const std::vector<std::function<void()>> misuses = {[&] { lane.add(); },
                                                        [&] { other.add(); },
                                                        [&] { lane.stream.await(); },
                                                        [&] { event.sync(); },
                                                        [&] { rig.device.await(); },
                                                        [&] { lane.stream.clear_error(); },
                                                        [&] { rig.backend.shut_down(); }};
    for (const auto& misuse : misuses) {
      submit_doomed([&] { lane.stream.host_task(misuse); });
      CHECK_REFUSED(lane.stream.await(), "a host task cannot submit");
      lane.stream.clear_error();
    }
    bool looked = false;
    lane.stream.host_task(
        [&] { looked = event.is_done() && !lane.stream.is_idle() && !rig.backend.debug_info().empty(); });
    lane.stream.await();
    CHECK(looked);
  });
}

TEST_CASE("dropping a stream waits for its work") {
  on_every_backend([](const Rig& rig) {
    const Buffer y = rig.device.allocate(DType::i64, {4});
    std::optional<Event> last;
    {
      const Lane lane(rig, {{"y", y}});
      for (int round = 0; round < 200; ++round) lane.add();
      last = lane.stream.all_work();
    }
    CHECK(last->is_done());
    CHECK(Lane(rig, {{"y", y}}).read("y")[0] == 200);
  });
}

TEST_CASE("a host task may have the last handle of its own stream") {
  const Rig rig{"multicore", "tcc", Backend(on("multicore_tcc"))};
  std::optional<Stream> stream = rig.device.make_stream();
  Gate gate(rig, *stream);
  stream->host_task([kept = *stream] {});
  const Event after = stream->all_work();
  stream.reset();
  gate.open();
  after.sync();
  CHECK(after.is_done());
}

TEST_CASE("a stream is idle, and an event done, only when the work before is") {
  on_every_worker([](const Rig& rig) {
    const Lane lane(rig);
    const Event before = lane.stream.all_work();
    before.sync();
    CHECK(lane.stream.is_idle());
    Gate gate(rig, lane.stream);
    const Event after = lane.stream.all_work();
    CHECK(before.is_done());
    CHECK(!after.is_done());
    CHECK(has(printed(after), "(pending)"));
    CHECK(!lane.stream.is_idle());
    gate.open();
    wait_until([&] { return after.is_done(); });
    CHECK(lane.stream.is_idle());
  });
}

TEST_CASE("the time between two events covers the work between them, and no more than the wait for them") {
  on_every_backend([](const Rig& rig) {
    using Clock = std::chrono::steady_clock;
    const Lane lane(rig);
    Clock::time_point first;
    Clock::time_point last;
    const Clock::time_point before = Clock::now();
    const Event start = lane.stream.all_work();
    lane.stream.host_task([&] { first = Clock::now(); });
    for (int round = 0; round < 3; ++round) lane.add();
    lane.stream.host_task([&] { last = Clock::now(); });
    const Event end = lane.stream.all_work();
    const std::chrono::duration<double> elapsed = end.elapsed_since(start);
    CHECK(start.elapsed_since(end) == -elapsed);
    if (rig.has_queue() && rig.has_driver()) {  // The device has a clock of its own.
      CHECK(elapsed.count() > 0);
    } else if (rig.has_queue()) {
      CHECK(elapsed.count() == 3 * seconds_per_launch);
    } else {
      CHECK(elapsed >= last - first);
      CHECK(elapsed <= Clock::now() - before);
    }
  });
}

TEST_CASE("a stream can wait for an event of any backend") {
  on_every_backend([](const Rig& rig) {
    const Rig& foreign = rig_of("pipes", "discrete");
    for (const Rig* first : {&rig, &foreign}) {
      const Lane early(*first);
      const Stream late = rig.device.make_stream();
      int made = 0;
      int seen = 0;
      for (int round = 0; round < 100; ++round) early.add();
      early.stream.host_task([&] { made = 1; });
      late.will_wait_for(early.stream.all_work());
      late.will_wait_for(late.all_work());
      late.host_task([&] { seen = made; });
      late.await();
      CHECK(seen == 1);
    }
  });
}

TEST_CASE("a routine waits for other streams' writes to what it reads, and their use of what it writes") {
  on_every_backend([](const Rig& rig) {
    const Lane writer(rig);
    const Lane reader(rig, {{"x", writer.at("y")}});
    const Lane rewriter(rig, {{"y", writer.at("y")}});
    Gate holding_writer(rig, writer.stream);
    Gate holding_reader(rig, reader.stream);
    writer.add(1);
    reader.add();
    rewriter.run("reset");
    writer.add(5);
    if (rig.has_worker()) CHECK(!rewriter.stream.is_idle());
    holding_writer.open();
    holding_reader.open();
    CHECK(rewriter.read("y") == Values{7, 9, 11, 13});
    CHECK(reader.read("y") == Values{2, 3, 4, 5});
  });
}

TEST_CASE("streams that only read the same buffer do not wait for each other") {
  on_every_worker([](const Rig& rig) {
    const Lane stuck(rig);
    const Lane free(rig, {{"x", stuck.at("x")}});
    const Gate gate(rig, stuck.stream);
    stuck.add();
    free.add();
    CHECK(free.read("y") == Values{1, 2, 3, 4});
  });
}

TEST_CASE("a worker's queue is bounded, and loses nothing") {
  on_every_worker([](const Rig& rig) {
    const Stream stream = rig.device.make_stream();
    constexpr int tasks = 3 * queue_bound;
    std::atomic<int> submitted = 0;
    int next = 0;
    int most_ahead = 0;
    // This task has a place in the queue too.
    stream.host_task([&] { wait_until([&] { return submitted >= queue_bound - 1; }); });
    for (; submitted < tasks; ++submitted) {
      stream.host_task([&, number = submitted.load()] {
        most_ahead = std::max(most_ahead, submitted - number);
        next += number == next ? 1 : 0;
      });
    }
    stream.await();
    CHECK(next == tasks);
    CHECK(most_ahead <= queue_bound);
  });
}

/// Also takes away the bytes that made it so.
bool is_readable(int descriptor, int timeout) {
  pollfd wanted{descriptor, POLLIN, 0};
  if (poll(&wanted, 1, timeout) != 1) return false;
  for (char byte = 0; read(descriptor, &byte, 1) == 1;) continue;
  return true;
}

TEST_CASE("under pipes, a descriptor becomes readable at an event, when idle, and after a failure") {
  on_every_backend([](const Rig& rig) {
    const Stream stream = rig.device.make_stream();
    const std::optional<int> descriptor = stream.completion_descriptor();
    REQUIRE(descriptor.has_value() == (rig.scheduler == "pipes"));
    if (!descriptor) return;
    constexpr int for_ever = -1;
    Gate first(rig, stream);
    const Event event = stream.all_work();
    Gate second(rig, stream);
    stream.host_task(mishap);
    CHECK(!is_readable(*descriptor, 0));
    first.open();
    CHECK(is_readable(*descriptor, for_ever));
    CHECK(event.is_done());
    CHECK(!stream.is_idle());
    CHECK(!is_readable(*descriptor, 0));
    second.open();
    CHECK(is_readable(*descriptor, for_ever));
    CHECK(stream.is_idle());
    CHECK_REFUSED(stream.await(), "a mishap");
  });
}

TEST_CASE("any number of threads may submit to one stream and wait for it") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const auto work = [&] {
      for (int round = 1; round <= 200; ++round) {
        lane.add();
        if (round % 50 == 0) lane.stream.all_work().sync();
        if (round % 7 == 0 && !lane.stream.is_idle()) lane.stream.await();
      }
    };
    std::array threads = {std::thread(work), std::thread(work), std::thread(work)};
    for (std::thread& thread : threads) thread.join();
    CHECK(lane.read("y")[0] == 600);
  });
}

}  // namespace
}  // namespace arrayjit
