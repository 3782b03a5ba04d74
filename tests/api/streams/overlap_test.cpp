#include "api/streams/rig.hpp"

namespace arrayjit {
namespace {

// In each test the first stream is held up, so that a second that was not ordered after it would get there first.

/// The four elements from `start`.
Buffer window(const Rig& rig, Values& values, std::size_t start) { return rig.device.place(view(&values[start], {4})); }

/// Calls `test` with each backend that has workers and uses host memory, and with another such backend.
void on_two_backends(const std::function<void(const Rig&, const Rig&)>& test) {
  on_every_worker([&](const Rig& rig) {
    if (rig.device.uses_host_memory()) test(rig, rig_of(rig.scheduler == "pipes" ? "multicore" : "pipes", "tcc"));
  });
}

/// Gives a stream that does not wait the time to finish, and then lets the first one go.
void open_late(Gate& gate) {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  gate.open();
}

TEST_CASE("a read comes after a write to a view that overlaps it, on any device") {
  on_two_backends([](const Rig& rig, const Rig& other) {
    for (const auto& [reading, start, expected] :
         {std::tuple{&rig, 2, Values{3, 4, 0, 0}}, {&other, 0, {1, 2, 3, 4}}}) {
      Values shared(6);
      const Lane writer(rig, {{"y", window(rig, shared, 0)}});
      const Lane reader(*reading, {{"x", window(*reading, shared, start)}});
      Gate gate(rig, writer.stream);
      writer.add();
      reader.add();
      open_late(gate);
      CHECK(reader.read("y") == expected);
    }
  });
}

TEST_CASE("a write comes after the reads and writes of the views that overlap it") {
  on_two_backends([](const Rig& rig, const Rig& other) {
    Values shared = {1, 1, 1, 1, 1, 1, 1, 1};
    const Lane first(rig, {{"x", window(rig, shared, 0)}, {"y", window(rig, shared, 4)}});
    const Lane second(other, {{"y", window(other, shared, 2)}});
    Gate gate(rig, first.stream);
    first.add();
    second.run("reset");
    open_late(gate);
    second.stream.await();
    first.stream.await();
    CHECK(shared == Values{1, 1, 1, 2, 3, 4, 2, 2});
  });
}

TEST_CASE("views that only touch do not wait for each other") {
  on_two_backends([](const Rig& rig, const Rig& other) {
    Values shared(12);
    const Lane middle(rig, {{"y", window(rig, shared, 4)}});
    const Gate gate(rig, middle.stream);
    middle.add();
    for (const std::size_t start : {0, 8}) {
      const Lane beside(other, {{"y", window(other, shared, start)}});
      beside.add();
      CHECK(beside.read("y") == Values{1, 2, 3, 4});
    }
  });
}

TEST_CASE("a transfer from part of a large placed array comes after the write to it") {
  on_two_backends([](const Rig& rig, const Rig&) {
    Values shared(1000);
    const Values ones(1000, 1);
    const Context whole = Context(rig.device.make_stream()).with("all", view_of(shared));
    const Lane reader(rig_of("multicore", "discrete"));
    Gate gate(rig, whole.stream());
    whole.from_host("all", array_of(ones));
    reader.context.from_host("y", view(&shared[996], {4}));
    open_late(gate);
    CHECK(reader.read("y") == Values(4, 1));
  });
}

TEST_CASE("a streaming merge keeps its value when a view that overlaps its source is written") {
  on_two_backends([](const Rig& rig, const Rig& other) {
    Values shared(6, 7);
    const Lane source(rig, {{"x", window(rig, shared, 0)}});
    const Lane writer(other, {{"y", window(other, shared, 2)}});
    const Lane merger(rig);
    merger.context.merge_from(source.context, "x", Merge::streaming);
    writer.run("reset");
    writer.stream.await();
    merger.run("absorb");
    CHECK(merger.read("y") == Values(4, 7));
  });
}

}  // namespace
}  // namespace arrayjit
