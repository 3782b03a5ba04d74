#include <atomic>

#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

constexpr std::array both_kinds = {Merge::copy, Merge::streaming};

/// Calls `test` with a lane on the same device, one on another device, and one on each kind of other plugin.
void with_every_peer(const Rig& rig, const std::function<void(const Lane&)>& test) {
  test(Lane(rig));
  if (rig.defers()) test(Lane(rig, {}, 1));
  test(Lane(rig_of("multicore", rig.plugin == "tcc" ? "cc" : "tcc")));
  test(Lane(rig_of("native", "queued"), {}, 1));
  test(Lane(rig_of("pipes", "discrete"), {}, 1));
}

TEST_CASE("values from the host are converted, or refused by name") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    lane.context.from_host("x", array_of<float>({4, 3, 2, 1}));
    lane.context.from_host("gain", 2.0);
    CHECK_REFUSED(lane.context.from_host("gain", 2.5), "'gain'");
    CHECK_REFUSED(lane.context.from_host("gain", array_of(Values{1, 2})), "'gain' takes one number");
    CHECK_REFUSED(lane.write("x", {1, 2}), "cannot copy i64[2] into 'x', which is i64[4]");
    CHECK_REFUSED(lane.write("q", {1, 2}), "no array 'q'");
    lane.add();
    CHECK(lane.read("y") == Values{8, 6, 4, 2});
  });
}

TEST_CASE("an array is copied between contexts, across devices and plugins, as it was when that was submitted") {
  on_every_backend([](const Rig& rig) {
    with_every_peer(rig, [&](const Lane& peer) {
      INFO("with ", peer.stream);
      const Lane lane(rig);
      for (int round = 0; round < 30; ++round) peer.add();
      lane.context.copy_from(peer.context, "y");
      peer.run("reset");
      lane.add(1);
      peer.context.copy_from(lane.context, "y");
      lane.run("reset");
      CHECK(peer.read("y") == Values{32, 63, 94, 125});
      rig.device.copy(lane.at("x"), peer.at("y"));
      CHECK(lane.read("x") == Values{32, 63, 94, 125});
      CHECK_REFUSED(lane.context.copy_from(peer.context.with("y", peer.at("ids")), "y"), "cannot copy i32[4] into 'y'");
    });
  });
}

TEST_CASE("a merge gives the value that the source had then, though it is overwritten before or after it is read") {
  on_every_backend([](const Rig& rig) {
    with_every_peer(rig, [&](const Lane& source) {
      INFO("with ", source.stream);
      const Lane lane(rig);
      for (const Merge how : both_kinds) {
        lane.write("y", {0, 0, 0, 0});
        source.write("x", {1, 1, 1, 1});
        lane.context.merge_from(source.context, "x", how);
        source.write("x", {10, 20, 30, 40});
        lane.run("absorb");
        lane.context.merge_from(source.context, "x", how);
        lane.run("absorb");
        source.write("x", {7, 7, 7, 7});
        CHECK(lane.read("y") == Values{11, 21, 31, 41});
        CHECK(lane.read("x") == Values{1, 2, 3, 4});
      }
    });
  });
}

TEST_CASE("streaming makes no copy, and holds the source until the consumer ends") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const Lane source(rig);
    const Controls& controls = controls_of("discrete");
    const int copies = controls.copies;
    const std::uint64_t in_use = rig.device.memory_in_use();
    Gate gate(rig, lane.stream);
    source.add(1);
    lane.context.merge_from(source.context.with("x", source.at("y")), "x", Merge::streaming);
    lane.run("absorb");
    source.add(1);
    CHECK(rig.device.memory_in_use() == in_use);
    if (rig.has_worker()) CHECK(!source.stream.is_idle());
    gate.open();
    rig.device.await();
    CHECK(controls.copies == copies);
    CHECK(lane.read("y") == Values{2, 3, 4, 5});

    lane.context.merge_from(source.context, "x", Merge::copy);
    CHECK(rig.device.memory_in_use() == in_use + 32);
  });
}

TEST_CASE("streaming makes no copy between plugins that use host memory, and one where the source is out of reach") {
  const auto bytes_taken = [](const Lane& lane, const Lane& source) {
    const std::uint64_t before = lane.stream.device().memory_in_use();
    lane.context.merge_from(source.context, "x", Merge::streaming);
    return lane.stream.device().memory_in_use() - before;
  };
  const Rig& discrete = rig_of("native", "discrete");
  CHECK(bytes_taken(Lane(rig_of("sync", "cc")), Lane(rig_of("pipes", "queued"))) == 0);
  CHECK(bytes_taken(Lane(discrete), Lane(discrete, {}, 1)) == 32);
}

TEST_CASE("a copy lasts until the next merge, a streamed array for one run, and a wrong array is an error") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const Lane source(rig);
    const std::string expects =
        "the routine 'absorb' expects 'x' (i64[4]) in the merge buffer of '" + lane.stream.name();
    CHECK_REFUSED(lane.run("absorb"), expects + "', which is empty");
    for (const Merge how : both_kinds) {
      lane.context.merge_from(source.context, "y", how);
      CHECK_REFUSED(lane.run("absorb"), expects + "', which holds 'y' (i64[4])");
      lane.context.merge_from(source.context.with("x", Array(DType::i64, {9})), "x", how);
      CHECK_REFUSED(lane.run("absorb"), "which holds 'x' (i64[9])");
    }
    lane.context.merge_from(source.context, "x", Merge::copy);
    lane.run("absorb");
    lane.run("absorb");
    lane.context.merge_from(source.context, "x", Merge::streaming);
    lane.run("negate");
    lane.run("absorb");
    CHECK_REFUSED(lane.run("absorb"), "which is empty");
    CHECK(lane.read("y") == Values{3, 6, 9, 12});
  });
}

TEST_CASE("a routine never reads another array that a second thread is merging") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    const Lane source(rig);
    source.write("y", {1000, 1000, 1000, 1000});
    std::thread rival([&] {
      for (int round = 0; round < 200; ++round) lane.context.merge_from(source.context, "y");
    });
    std::int64_t runs = 0;
    for (int round = 0; round < 200; ++round) {
      lane.context.merge_from(source.context, "x");
      submit_doomed([&] {
        lane.run("absorb");
        ++runs;
      });
    }
    rival.join();
    CHECK(lane.read("y")[0] == runs);
  });
}

TEST_CASE("threads that all write an array and stream it each see their own last write") {
  on_every_backend([](const Rig& rig) {
    const Buffer counts = rig.device.allocate(DType::i64, {4});
    constexpr std::int64_t rounds = 60;
    const auto count_at = [&](std::size_t place) {
      Values one(4);
      one[place] = 1;
      const Lane counter(rig, {{"x", rig.device.place(view_of(one))}, {"y", counts}});
      const Lane reader(rig, {{"x", counts}});
      for (int round = 0; round < rounds; ++round) {
        counter.add();
        reader.context.merge_from(reader.context, "x", Merge::streaming);
        std::this_thread::yield();
        reader.run("absorb");
      }
      return reader.read("y")[place];
    };
    std::array sums = {std::async(std::launch::async, count_at, 0), std::async(std::launch::async, count_at, 1),
                       std::async(std::launch::async, count_at, 2)};
    for (std::future<std::int64_t>& sum : sums) CHECK(sum.get() == rounds * (rounds + 1) / 2);
  });
}

}  // namespace
}  // namespace arrayjit
