
#include "api/streams/rig.hpp"
#include "scratch.hpp"

namespace arrayjit {
namespace {

TEST_CASE("a backend counts and gives its devices") {
  on_every_backend([](const Rig& rig) {
    CHECK(rig.backend.name() == rig.name());
    const int count = rig.backend.device_count();
    CHECK(rig.backend.device(0) == rig.device);
    CHECK(rig.backend.device(count - 1).ordinal() == count - 1);
    if (!rig.has_driver()) {
      CHECK(count == (rig.defers() ? 2 : 1));
      CHECK(rig.device.name() == "CPU");
    }
    CHECK(rig.device.uses_host_memory() == (rig.plugin != "discrete" && !rig.has_driver()));
    for (const int ordinal : {-1, count}) CHECK_REFUSED(rig.backend.device(ordinal), "has no device");
  });
  CHECK(Backend(on("pipes_discrete:1")).device().ordinal() == 1);
}

TEST_CASE("the config's streams decides how many are suggested") {
  const Scratch folder;
  const auto suggested = [&](const std::string& backend, const std::string& setting) {
    const std::string plugins = "plugins: [{name: discrete, path: '" TEST_PLUGINS "/libtest_plugin_discrete.so'}]\n";
    const std::string config = folder.write("config.yaml", plugins + "streams: " + setting);
    return Backend({.backend = backend, .config = config, .threads = 5}).suggested_streams();
  };
  CHECK(suggested("discrete", "only_devices_parallel") == 1);
  CHECK(suggested("discrete", "for_parallel_copying") == 1 + deferring_copy_engines);
  CHECK(suggested("tcc", "for_parallel_copying") == 1);
  CHECK(suggested("discrete", "most_parallel_streams") == deferring_processors);
  CHECK(suggested("tcc", "most_parallel_streams") == 5);
  CHECK(suggested("tcc", "9") == 9);
}

TEST_CASE("shutting down finishes the work and refuses more, and the backend can start afresh") {
  on_every_backend([](const Rig& shared) {
    const Rig rig{shared.scheduler, shared.plugin, Backend(on(shared.name()))};
    const Backend& backend = rig.backend;
    const Lowered lowered = backend.lower(ledger);
    const Lane lane(rig);
    int finished = 0;
    for (int round = 0; round < 100; ++round) lane.add();
    lane.stream.host_task([&] { ++finished; });
    CHECK(backend.is_initialized());
    backend.shut_down();
    backend.shut_down();
    CHECK(finished == 1);
    CHECK(lane.stream.is_idle());
    CHECK(!backend.is_initialized());
    CHECK(backend.debug_info() == rig.name() + ": shut down\n");
    CHECK_REFUSED(lane.add(), "'" + rig.name() + "' was shut down");
    CHECK_REFUSED(backend.device(), "was shut down");

    backend.start();
    CHECK(backend.is_initialized());
    CHECK(backend.device() != rig.device);
    CHECK_REFUSED(lane.add(), "was shut down");
    CHECK_REFUSED(backend.compile(lowered), "lowered by another instance");
    const Lane fresh(Rig{rig.scheduler, rig.plugin, backend});
    CHECK_REFUSED(rig.module.link(fresh.context), "compiled by another instance");
    fresh.add();
    CHECK(fresh.read("y") == Values{1, 2, 3, 4});
  });
}

TEST_CASE("a plugin gets back all that it made once the last handle is gone, even after a fault") {
  on_every_queue([](const Rig& shared, Controls& controls) {
    const auto held = [&] { return Values{controls.instances, controls.queues, controls.events, controls.blocks}; };
    const Values before = held();
    {
      const Rig rig{shared.scheduler, shared.plugin, Backend(on(shared.name()))};
      const Lane a(rig);
      const Lane b(rig, {{"x", a.at("y")}});
      a.add();
      b.add();
      a.context.merge_from(b.context, "x", Merge::streaming);
      b.stream.will_wait_for(a.stream.all_work());
      rig.device.await();
      controls.faults = true;
      submit_doomed([&] { a.add(); });
      CHECK_REFUSED(a.stream.await(), "fault");
      CHECK(held() != before);
    }
    CHECK(held() == before);
  });
}

TEST_CASE("an array that is placed twice where it lies is one buffer, so its commands are ordered") {
  on_every_backend([](const Rig& rig) {
    if (!rig.device.uses_host_memory()) return;
    const Array y = array_of(Values{0, 0, 0, 0});
    const Lane writer(rig, {{"y", rig.device.place(y)}});
    const Lane reader(rig, {{"x", rig.device.place(y)}});
    Gate gate(rig, writer.stream);
    writer.add();
    reader.add();
    CHECK((!rig.has_worker() || !reader.stream.is_idle()));
    gate.open();
    CHECK(reader.read("y") == Values{1, 2, 3, 4});
  });
}

TEST_CASE("so is the same memory under another shape") {
  on_every_worker([](const Rig& rig) {
    if (!rig.device.uses_host_memory()) return;
    Values y(4);
    const Lane writer(rig, {{"y", rig.device.place(view_of(y))}});
    const Context reader = Context(rig.device.make_stream()).with("square", view(y.data(), {2, 2}));
    Gate gate(rig, writer.stream);
    writer.add();
    reader.from_host("square", array_of(Values{5, 6, 7, 8}, {2, 2}));
    gate.open();
    reader.stream().await();
    writer.stream.await();
    CHECK(y == Values{5, 6, 7, 8});
  });
}

TEST_CASE("errors call a batch by its own name, or else by the backend's") {
  const Backend backend({.backend = "tcc", .source_name = "usual.aj"});
  CHECK_REFUSED(backend.lower("y = q"), "usual.aj:1");
  CHECK_REFUSED(backend.lower("y = q", {.source_name = "own.aj"}), "own.aj:1");
}

TEST_CASE("devices, streams, contexts, buffers and events print, and streams have debug information") {
  on_every_backend([](const Rig& rig) {
    const std::string device = "device 0 of " + rig.name();
    const Stream stream = rig.device.make_stream("a {name}");
    const float constant = 1;
    const Context context =
        Context(stream).with("w", rig.device.allocate(DType::f16, {2, 3})).with("c", view(&constant, {}));
    CHECK(printed(rig.device) == device);
    CHECK(printed(stream) == "'a {name}' on " + device);
    CHECK(printed(context) == "context {c, w} of 'a {name}' on " + device);
    CHECK(printed(context.at("w")) == "f16[2, 3] on " + device);
    CHECK(printed(context.at("c")) == "read-only f32 on " + device);
    const Event event = stream.all_work();
    event.sync();
    CHECK(printed(event) == "event 1 of 'a {name}' (done)");

    context.merge_from(context, "w");
    submit_doomed([&] { stream.host_task(mishap); });
    CHECK_REFUSED(stream.await(), "a mishap");
    for (const char* part : {"'a {name}'", "3 commands submitted", "holds 'w' (f16[2, 3])", "failed: a mishap"}) {
      CHECK(has(stream.debug_info(), part));
      CHECK(has(rig.backend.debug_info(), part));
    }
    CHECK(rig.device.make_stream().name() != rig.device.make_stream().name());
  });
}

TEST_CASE("each log level adds to the one before") {
  const auto log_at = [](LogLevel level) {
    const std::string text = standard_error_of([&](const auto&) {
      const Rig rig{"multicore", "tcc", Backend({.backend = "multicore_tcc", .log_level = level})};
      const Lane lane(rig);
      lane.add();
      const Gate gate(rig, lane.stream);
      lane.stream.host_task(mishap);
    });
    return std::vector{has(text, "warning: no one waited for the stream 'stream 0', which failed: a mishap"),
                       has(text, "info: started multicore_tcc"), has(text, "debug: stream 0: run add")};
  };
  CHECK(log_at(LogLevel::error) == std::vector{false, false, false});
  CHECK(log_at(LogLevel::warning) == std::vector{true, false, false});
  CHECK(log_at(LogLevel::info) == std::vector{true, true, false});
  CHECK(log_at(LogLevel::debug) == std::vector{true, true, true});
}

}  // namespace
}  // namespace arrayjit
