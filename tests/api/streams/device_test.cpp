
#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

Values contents_of(const Buffer& buffer) {
  const Array copy(buffer.dtype(), buffer.shape());
  buffer.device().copy(copy, buffer);
  return elements_of<std::int64_t>(copy);
}

TEST_CASE("new buffers are zeroed, and count as in use until they and their commands are gone") {
  on_every_backend([](const Rig& rig) {
    const Stream stream = rig.device.make_stream();
    const std::uint64_t before = rig.device.memory_in_use();
    Gate gate(rig, stream);
    {
      const Buffer buffer = rig.device.allocate(DType::i32, {2, 3});
      CHECK(contents_of(buffer) == Values(6));
      CHECK(contents_of(rig.device.allocate(DType::i32, {0, 3})).empty());
      CHECK(rig.device.memory_in_use() == before + 24);
      Context(stream).with("b", buffer).from_host("b", Array(DType::i32, {2, 3}));
    }
    if (rig.has_worker()) CHECK(rig.device.memory_in_use() == before + 24);
    gate.open();
    stream.await();
    CHECK(rig.device.memory_in_use() == before);
    CHECK_REFUSED(rig.device.allocate(DType::i32, {std::int64_t{1} << 45}), "out of memory");
    CHECK_THROWS_AS(rig.device.allocate(DType::i32, {-1}), Error);
    CHECK(rig.device.memory_in_use() == before);
  });
}

TEST_CASE("an old buffer is reused if it is large enough and may be written") {
  on_every_backend([](const Rig& rig) {
    const Buffer old = rig.device.allocate(DType::i64, {4});
    const Values constants(4);
    const Buffer read_only = rig.device.place(view(constants.data(), {4}));
    const std::uint64_t before = rig.device.memory_in_use();
    const Buffer smaller = rig.device.allocate(DType::i64, {1, 2}, old);
    CHECK(rig.device.memory_in_use() == before);
    rig.device.copy(smaller, array_of(Values{7, 8}, {1, 2}));
    CHECK(contents_of(old) == Values{7, 8, 0, 0});
    const Buffer larger = rig.device.allocate(DType::i64, {5}, old);
    const Buffer writable = rig.device.allocate(DType::i64, {1}, read_only);
    CHECK(rig.device.memory_in_use() == before + 48);
  });
}

TEST_CASE("a device copies in all three directions, whatever the strides") {
  on_every_backend([](const Rig& rig) {
    const Buffer a = rig.device.allocate(DType::i64, {3});
    const Buffer b = rig.device.allocate(DType::i64, {3});
    Values host = {1, 2, 3, 4, 5};
    rig.device.copy(a, view(&host[4], {3}, {-1}));
    rig.device.copy(b, a);
    rig.device.copy(b, b);
    rig.device.copy(view(host.data(), {3}, {2}), b);
    CHECK(host == Values{5, 2, 4, 4, 3});

    const Array read_only = view(std::as_const(host).data(), {3});
    CHECK_REFUSED(rig.device.copy(a, Array(DType::f64, {3})), "cannot copy f64[3] into i64[3]");
    CHECK_REFUSED(rig.device.copy(Array(DType::i64, {2}), a), "cannot copy i64[3] into i64[2]");
    CHECK_REFUSED(rig.device.copy(read_only, a), "read-only");
    CHECK_REFUSED(rig.device.copy(rig.device.place(read_only), a), "read-only");
  });
}

TEST_CASE("a device's copies come after the commands that they conflict with") {
  on_every_backend([](const Rig& rig) {
    const Lane lane(rig);
    for (int round = 0; round < 200; ++round) lane.add();
    rig.device.copy(lane.at("x"), Array(DType::i64, {4}));
    for (int round = 0; round < 200; ++round) lane.add(1);
    CHECK(contents_of(lane.at("y")) == Values{400, 600, 800, 1000});
  });
}

TEST_CASE("a device with host memory works in the caller's array, and any other in a copy") {
  on_every_backend([](const Rig& rig) {
    Values y(4);
    const std::uint64_t before = rig.device.memory_in_use();
    const Buffer buffer = rig.device.place(view_of(y));
    CHECK(rig.device.memory_in_use() - before == (rig.device.uses_host_memory() ? 0 : 32));
    const Lane lane(rig, {{"y", buffer}});
    lane.add();
    CHECK(lane.read("y") == Values{1, 2, 3, 4});
    CHECK(y == (rig.device.uses_host_memory() ? Values{1, 2, 3, 4} : Values(4)));
  });
}

TEST_CASE("the streams of a device share one copy of a read-only array, for as long as any has it") {
  on_every_backend([](const Rig& rig) {
    Values x = {5, 0, 6, 0, 7, 0, 8};
    const Array read_only = view(std::as_const(x).data(), {4}, {2});
    const std::uint64_t before = rig.device.memory_in_use();
    {
      const Context a = Context(rig.device.make_stream()).with("x", read_only);
      const Context b = Context(rig.device.make_stream()).with("x", read_only);
      CHECK(rig.device.memory_in_use() - before == (rig.device.uses_host_memory() ? 0 : 32));
      CHECK(elements_of<std::int64_t>(b.to_host("x")) == Values{5, 6, 7, 8});
      CHECK(!b.at("x").is_writable());
    }
    CHECK(rig.device.memory_in_use() == before);
  });
}

TEST_CASE("a read-only array whose memory has changed is not given an earlier copy") {
  on_every_backend([](const Rig& rig) {
    Values x = {5, 0, 6};
    const Array read_only = view(std::as_const(x).data(), {2}, {2});
    const Buffer earlier = rig.device.place(read_only);
    x[0] = 9;
    CHECK(contents_of(rig.device.place(read_only)) == Values{9, 6});
    CHECK(contents_of(earlier) == Values{5, 6});
  });
}

TEST_CASE("a device waits for all of its streams, even those after one that has failed") {
  on_every_backend([](const Rig& rig) {
    const Stream failing = rig.device.make_stream();
    const Lane lane(rig);
    submit_doomed([&] { failing.host_task(mishap); });
    for (int round = 0; round < 200; ++round) lane.add();
    CHECK_REFUSED(rig.device.await(), "a mishap");
    CHECK(lane.stream.is_idle());
  });
}

TEST_CASE("a buffer is refused by another device") {
  on_every_backend([](const Rig& rig) {
    const Device other = rig.defers() ? rig.backend.device(1) : rig_of("sync", "queued").device;
    const Buffer foreign = other.allocate(DType::i64, {4});
    CHECK_REFUSED(Context(rig.device.make_stream()).with("x", foreign), "on another device");
    CHECK_REFUSED(rig.device.copy(foreign, Array(DType::i64, {4})), "on another device");
    CHECK_REFUSED(rig.device.copy(Array(DType::i64, {4}), foreign), "on another device");
    CHECK(rig.device.allocate(DType::i64, {4}, foreign).device() == rig.device);
  });
}

TEST_CASE("dropping a stream waits for its work, even while another thread waits for the device") {
  on_every_worker([](const Rig& rig) {
    std::atomic<bool> is_done = false;
    std::jthread waiter;
    {
      const Stream stream = rig.device.make_stream();
      stream.host_task([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(60));
        is_done = true;
      });
      waiter = std::jthread([&] { rig.device.await(); });
      std::this_thread::sleep_for(std::chrono::milliseconds(20));  // For the waiter to get hold of the stream.
    }
    CHECK(is_done);
  });
}

TEST_CASE("a buffer and its commands hold their array, though a view of it was placed first") {
  const Rig& rig = rig_of("multicore", "tcc");
  auto owner = std::make_shared<Values>(4, 5);
  const std::weak_ptr<Values> watched = owner;
  std::vector<Buffer> buffers = {rig.device.place(view(owner->data(), {2, 2}))};
  buffers[0] = rig.device.place(Array(DType::i64, {4}, {}, owner->data(), owner));
  owner.reset();
  REQUIRE(!watched.expired());

  const Lane lane(rig);
  Gate gate(rig, lane.stream);
  lane.context.copy_from(Context(lane.stream).with("y", buffers[0]), "y");
  buffers.clear();
  CHECK(!watched.expired());
  gate.open();
  CHECK(lane.read("y") == Values(4, 5));
  CHECK(watched.expired());
}

}  // namespace
}  // namespace arrayjit
