
#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

TEST_CASE("work in a native queue is not done until the device has done it") {
  on_every_queue([](const Rig& rig, Controls& controls) {
    const Lane lane(rig);
    const Hold hold(controls);
    lane.add();
    const Event event = lane.stream.all_work();
    wait_until([&] { return controls.waiting_launches == 1; });
    CHECK(!event.is_done());
    CHECK(!lane.stream.is_idle());
    hold.release();
    wait_until([&] { return lane.stream.is_idle(); });
    CHECK(event.is_done());
    CHECK(controls.waiting_launches == 0);
  });
}

TEST_CASE("queues of one device wait for each other there, and leave the host free") {
  const Rig& rig = rig_of("native", "discrete");
  Controls& controls = controls_of(rig.plugin);
  const Lane writer(rig);
  const Lane reader(rig, {{"x", writer.at("y")}});
  const int before = controls.waits_on_device;
  const Hold hold(controls);
  writer.add(1);
  reader.add();
  writer.run("reset");
  CHECK(controls.waiting_launches == 3);
  CHECK(controls.waits_on_device == before + 2);
  hold.release();
  CHECK(reader.read("y") == Values{2, 3, 4, 5});
}

TEST_CASE("devices of one backend copy directly, in order with both streams; those of two go through the host") {
  for (const std::string scheduler : schedulers) {
    const Rig& rig = rig_of(scheduler, "discrete");
    const Controls& controls = controls_of(rig.plugin);
    const Lane source(rig);
    const Lane peer(rig, {}, 1);
    const Lane stranger(rig_of(scheduler == "sync" ? "native" : "sync", "discrete"));
    const int before = controls.peer_copies;
    source.add(1);
    peer.context.copy_from(source.context, "y");
    stranger.context.copy_from(source.context, "y");
    source.run("reset");
    CHECK(peer.read("y") == Values{2, 3, 4, 5});
    CHECK(stranger.read("y") == Values{2, 3, 4, 5});
    CHECK(controls.peer_copies == before + 1);
  }
}

TEST_CASE("run-time checks put no copy to the host in the queue, and reuse their memory") {
  const Rig& rig = rig_of("native", "discrete");
  const Controls& controls = controls_of(rig.plugin);
  const Lane lane(rig);
  const int copies = controls.queued_copies_to_host;
  const int blocks = controls.blocks;
  for (int round = 0; round < 3; ++round) {
    lane.run("gather");
    lane.stream.await();
  }
  CHECK(controls.queued_copies_to_host == copies);
  CHECK(controls.blocks == blocks + 1);
}

TEST_CASE("a full device gets back the buffers that only finished commands hold") {
  const Rig& rig = rig_of("native", "discrete");
  Controls& controls = controls_of(rig.plugin);
  const Lane lane(rig);
  controls.most_blocks = controls.blocks + 1;
  for (int round = 0; round < 3; ++round) {
    CHECK_NOTHROW(lane.context.with("y", rig.device.allocate(DType::i64, {4})).copy_from(lane.context, "y"));
  }
  controls.most_blocks = std::numeric_limits<int>::max();
}

TEST_CASE("a native queue is bounded") {
  on_every_queue([](const Rig& rig, Controls& controls) {
    if (rig.scheduler == "pipes") return;  // Its worker waits for the queue whenever it has caught up with the caller.
    const Lane lane(rig);
    controls.most_waiting_launches = 0;
    const Hold hold(controls);
    std::thread releaser([&] {
      wait_until([&] { return controls.waiting_launches >= queue_bound; });
      hold.release();
    });
    for (int round = 0; round < 3 * queue_bound; ++round) lane.add();
    releaser.join();
    CHECK(lane.read("y")[0] == 3 * queue_bound);
    CHECK(controls.most_waiting_launches == queue_bound);
  });
}

TEST_CASE("native events are released once complete, and their handles then read as done") {
  on_every_queue([](const Rig& rig, Controls& controls) {
    // Counted ahead of the stream, whose worker may hold an event for a moment at any time. Its clock keeps one.
    const int at_rest = controls.events + 1;
    const Lane lane(rig);
    const int before = controls.events;
    std::vector<Event> events;
    for (int round = 0; round < 20; ++round) {
      lane.add();
      events.push_back(lane.stream.all_work());
    }
    if (!rig.has_worker()) CHECK(controls.events == before + 20);
    lane.stream.await();
    wait_until([&] { return controls.events == at_rest; });  // A worker may be waiting on one too.
    for (const Event& event : events) CHECK(event.is_done());
    CHECK(events[19].elapsed_since(events[4]).count() == 15 * seconds_per_launch);
  });
}

TEST_CASE("a fault on the device fails what came after the last good event, though later events are good") {
  on_every_queue([](const Rig& rig, Controls& controls) {
    const Lane lane(rig);
    const Event good = lane.stream.all_work();
    const Hold hold(controls);
    controls.faults = true;
    lane.add();
    const Event first = lane.stream.all_work();
    const Event second = lane.stream.all_work();
    hold.release();
    CHECK_REFUSED(second.sync(), "the device had a fault");
    CHECK_REFUSED(first.sync(), "the device had a fault");
    CHECK_NOTHROW(good.sync());
    lane.stream.clear_error();
    const Event start = lane.stream.all_work();
    lane.run("reset");
    CHECK(lane.stream.all_work().elapsed_since(start).count() == seconds_per_launch);
    CHECK(lane.read("y") == Values{1, 2, 3, 4});
  });
}

TEST_CASE("a fault on the device spreads through queues that waited for it there") {
  on_every_queue([](const Rig& rig, Controls& controls) {
    const Lane first(rig);
    const Lane second(rig, {{"x", first.at("y")}});
    const Lane third(rig, {{"x", second.at("y")}});
    const Hold hold(controls);
    controls.faults = true;
    first.add();
    second.add();
    third.add();
    if (rig.scheduler != "pipes") wait_until([&] { return controls.waiting_launches == 3; });
    hold.release();
    CHECK_REFUSED(third.stream.await(), "the device had a fault");
    CHECK_REFUSED(second.stream.await(), "the device had a fault");
  });
}

TEST_CASE("a fault that one thread finds wakes another, who waits behind a command that is stuck") {
  const Rig& rig = rig_of("multicore", "discrete");
  Controls& controls = controls_of(rig.plugin);
  const Lane lane(rig);
  const Stream other = rig.device.make_stream();
  Gate gate(rig, other);
  controls.faults = true;
  lane.add();
  const Event faulty = lane.stream.all_work();
  lane.stream.will_wait_for(other.all_work());
  std::future<void> waiter = std::async(std::launch::async, [&] { lane.stream.await(); });
  waiter.wait_for(std::chrono::milliseconds(20));  // Only makes it likely that it is asleep, which is the harder case.
  CHECK_REFUSED(faulty.sync(), "the device had a fault");
  CHECK_REFUSED(waiter.get(), "the device had a fault");
}

}  // namespace
}  // namespace arrayjit
