#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

/// Submits a gather that is out of range, and so leaves y unspecified.
void spoil_y(const Lane& lane) {
  lane.context.from_host("ids", array_of<int>({0, 1, 44, 2}));
  submit_doomed([&] { lane.run("gather"); });
}

constexpr const char* bad_gather = "subscript 44 is out of range";

TEST_CASE("the first failure sticks, fails what follows, and can be cleared") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const Event before = lane.stream.all_work();
    bool ran = false;
    Gate gate(rig, lane.stream);
    submit_doomed([&] { lane.stream.host_task(mishap); });
    submit_doomed([&] { lane.add(); });
    submit_doomed([&] { lane.stream.host_task([] { throw Error("another"); }); });
    submit_doomed([&] { lane.stream.host_task([&] { ran = true; }); });
    gate.open();
    for (int round = 0; round < 2; ++round) CHECK_REFUSED(lane.stream.await(), "a mishap");
    CHECK_REFUSED(lane.add(), "a mishap");
    CHECK_REFUSED(lane.read("x"), "a mishap");
    CHECK_REFUSED(lane.stream.all_work(), "a mishap");
    CHECK_NOTHROW(before.sync());

    lane.stream.clear_error();
    CHECK(lane.stream.is_idle());
    CHECK_NOTHROW(lane.stream.await());
    CHECK(!ran);
    lane.add();
    CHECK(lane.read("y") == Values{1, 2, 3, 4});
  });
}

TEST_CASE("whatever a host task throws is what its waiters get") {
  on_every_backend([](const Rig& rig) {
    struct Strange {};
    const Stream stream = rig.device.make_stream();
    const auto throw_strange = [&] {
      stream.host_task([] { throw Strange{}; });
      stream.await();
    };
    CHECK_THROWS_AS(throw_strange(), Strange);
    CHECK(has(stream.debug_info(), "no std::exception"));
  });
}

TEST_CASE("a failed run-time check reaches whoever waits, each time that it fails") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    for (int round = 0; round < 2; ++round) {
      spoil_y(lane);
      CHECK_REFUSED(lane.read("y"), bad_gather);
      lane.stream.clear_error();
      lane.context.from_host("ids", array_of<int>({0, 0, 0, 0}));
      lane.run("reset");
      lane.run("gather");
      CHECK(lane.read("y") == Values{2, 3, 4, 5});
    }
  });
}

TEST_CASE("a launch that the plugin refuses is a failure of the stream") {
  on_every_backend([](const Rig& rig) {
    if (!rig.defers()) return;
    const Lane lane(rig);
    controls_of(rig.plugin).refuses = true;
    submit_doomed([&] { lane.add(); });
    CHECK_REFUSED(lane.stream.await(), "the device refused a launch");
    lane.stream.clear_error();
    lane.add();
    CHECK(lane.read("y") == Values{1, 2, 3, 4});
  });
}

TEST_CASE("a failure spreads to those who read what it spoilt, and to no one else") {
  on_every_backend([](const Rig& rig) {
    const Lane source(rig);
    const Lane reader(rig, {{"x", source.at("y")}});
    const Lane next(rig, {{"x", reader.at("y")}});
    const Lane bystander(rig, {{"x", source.at("x")}});
    const Lane overwriter(rig, {{"y", source.at("y")}});
    Gate gate(rig, source.stream);
    spoil_y(source);
    submit_doomed([&] { reader.add(); });
    submit_doomed([&] { next.add(); });
    bystander.add();
    gate.open();
    CHECK_REFUSED(next.stream.await(), bad_gather);
    CHECK_REFUSED(reader.stream.await(), bad_gather);
    CHECK_REFUSED(rig.device.copy(Array(DType::i64, {4}), source.at("y")), bad_gather);
    CHECK(bystander.read("y") == Values{1, 2, 3, 4});

    overwriter.run("reset");
    reader.stream.clear_error();
    reader.run("reset");
    CHECK(reader.read("y") == Values{1, 2, 3, 4});
  });
}

TEST_CASE("a failure spreads through transfers to other plugins") {
  on_every_backend([](const Rig& rig) {
    const Lane source(rig);
    const Lane far(rig_of("multicore", "discrete"), {}, 1);
    Gate gate(rig, source.stream);
    spoil_y(source);
    const auto fetch = [&] {
      far.context.copy_from(source.context, "y");
      gate.open();
      far.stream.await();
    };
    CHECK_REFUSED(fetch(), bad_gather);
  });
}

TEST_CASE("a failure that is cleared spreads only to those who were already waiting") {
  on_every_backend([](const Rig& rig) {
    const Lane source(rig);
    const Lane early(rig, {{"x", source.at("y")}});
    const Lane late(rig, {{"x", source.at("y")}});
    Gate gate(rig, early.stream);
    spoil_y(source);
    submit_doomed([&] { early.add(); });
    source.stream.clear_error();
    gate.open();
    late.add();
    CHECK_REFUSED(early.stream.await(), bad_gather);
    CHECK_NOTHROW(late.stream.await());
  });
}

TEST_CASE("an event behind a failure wakes every waiter, spreads it, and stays failed") {
  on_every_worker([](const Rig& rig) {
    const Stream stream = rig.device.make_stream();
    const Stream follower = rig_of("pipes", "tcc").device.make_stream();
    const Stream stuck = rig.device.make_stream();
    Gate outlasting(rig, stuck);
    Gate gate(rig, stream);
    stream.host_task(mishap);
    const Event event = stream.all_work();
    stream.will_wait_for(stuck.all_work());
    follower.will_wait_for(event);
    std::array waiters = {std::async(std::launch::async, [&] { stream.await(); }),
                          std::async(std::launch::async, [&] { event.sync(); }),
                          std::async(std::launch::async, [&] { follower.await(); })};
    gate.open();
    for (std::future<void>& waiter : waiters) CHECK_REFUSED(waiter.get(), "a mishap");
    outlasting.open();
    stream.clear_error();
    CHECK(event.is_done());
    CHECK_REFUSED(event.sync(), "a mishap");
  });
}

TEST_CASE("a streamed value that a failure kept from being saved is not read as if it had been") {
  on_every_worker([](const Rig& rig) {
    const Lane source(rig);
    const Lane consumer(rig);
    consumer.context.merge_from(source.context, "x", Merge::streaming);
    Gate gate(rig, source.stream);
    source.stream.host_task(mishap);
    source.write("x", {0, 0, 0, 0});
    gate.open();
    source.stream.clear_error();
    submit_doomed([&] { consumer.run("absorb"); });
    CHECK_REFUSED(consumer.stream.await(), "a mishap");
  });
}

TEST_CASE("a failure is logged when its stream is dropped, unless someone has seen it") {
  on_every_backend([](const Rig& rig) {
    for (const bool waits : {false, true}) {
      const std::string log = standard_error_of([&](const auto&) {
        const Lane lane(rig);
        Gate gate(rig, lane.stream);
        spoil_y(lane);
        gate.open();
        if (waits) CHECK_REFUSED(lane.stream.await(), bad_gather);
      });
      CHECK(has(log, bad_gather) == (!waits && (rig.has_worker() || rig.has_queue())));
    }
  });
}

TEST_CASE("a device's copy throws the failure that it meets once, and leaves none behind") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const Lane other(rig);
    spoil_y(lane);
    CHECK_REFUSED(rig.device.copy(other.at("y"), lane.at("y")), bad_gather);
    lane.stream.clear_error();
    CHECK_NOTHROW(other.read("y"));
  });
}

}  // namespace
}  // namespace arrayjit
