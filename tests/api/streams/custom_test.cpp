#include "api/streams/rig.hpp"
#include "scratch.hpp"

namespace arrayjit {
namespace {

void with_custom_module(const std::function<void(const Rig&, const CustomModule&)>& test) {
  on_every_backend([&](const Rig& rig) {
    if (rig.defers()) test(rig, CustomModule::from_source(rig.device, deferring_module));
  });
}

void add_scaled(const CustomModule& module, const Stream& stream, const Buffer& y, const Buffer& x, std::int64_t gain) {
  module.launch(stream, "add_scaled", {.groups = {2}, .workgroup = {2}},
                {KernelArgument::inout(y), KernelArgument::in(x), gain});
}

TEST_CASE("a hand-written kernel is ordered against routines on other streams by its buffers") {
  with_custom_module([](const Rig& rig, const CustomModule& module) {
    const Lane writer(rig);
    const Lane custom(rig);
    const Lane reader(rig, {{"x", custom.at("y")}});
    Gate gate(rig, writer.stream);
    const Hold hold(controls_of(rig.plugin));
    writer.add(1);
    add_scaled(module, custom.stream, custom.at("y"), writer.at("y"), 10);
    reader.add();
    writer.run("reset");
    hold.release();
    gate.open();
    CHECK(reader.read("y") == Values{20, 30, 40, 50});
  });
}

TEST_CASE("a hand-written kernel gets its launch's shape, from a module in any form") {
  const Rig& rig = rig_of("native", "discrete");
  const Scratch folder;
  const std::string_view text = deferring_module;
  for (const CustomModule& module : {CustomModule::from_binary(rig.device, std::as_bytes(std::span(text))),
                                     CustomModule::from_file(rig.device, folder.write("module", deferring_module))}) {
    const Context context = Context(rig.device.make_stream()).with("y", rig.device.allocate(DType::i64, {7}));
    module.launch(context.stream(), "shape", {{1, 2, 3}, {4, 5, 6}, 7}, {KernelArgument::out(context.at("y"))});
    module.launch(context.stream(), "shape", {.groups = {9, 0}}, {KernelArgument::out(context.at("y"))});
    CHECK(elements_of<std::int64_t>(context.to_host("y")) == Values{1, 2, 3, 4, 5, 6, 7});
  }
}

TEST_CASE("a hand-written kernel's launch holds its module and buffers until it is finished") {
  on_every_queue([](const Rig& rig, Controls& controls) {
    const Lane lane(rig);
    const Hold hold(controls);
    add_scaled(CustomModule::from_source(rig.device, deferring_module), lane.stream, lane.at("y"),
               rig.device.place(array_of(Values{5, 6, 7, 8})), 2);
    CHECK(controls.custom_images == 1);
    hold.release();
    CHECK(lane.read("y") == Values{10, 12, 14, 16});
    CHECK(controls.custom_images == 0);
  });
}

TEST_CASE("a hand-written kernel that the plugin refuses fails its stream, and those that read its results") {
  with_custom_module([](const Rig& rig, const CustomModule& module) {
    const Lane lane(rig);
    const Lane reader(rig, {{"x", lane.at("y")}});
    submit_doomed([&] { module.launch(lane.stream, "absent", {}, {KernelArgument::out(lane.at("y"))}); });
    submit_doomed([&] { reader.add(); });
    CHECK_REFUSED(reader.stream.await(), "cannot launch the kernel 'absent': the module has no such kernel");
    lane.stream.clear_error();
    add_scaled(module, lane.stream, lane.at("y"), lane.at("x"), 3);
    CHECK(lane.read("y") == Values{3, 6, 9, 12});
  });
}

TEST_CASE("a wrong use of a hand-written kernel is refused at once, and leaves the stream usable") {
  const Rig& rig = rig_of("multicore", "discrete");
  CHECK_REFUSED(CustomModule::from_source(rig.device, "nonsense"), "line 1: that is no module");
  CHECK_REFUSED(CustomModule::from_file(rig.device, "absent.bin"), "cannot load absent.bin on device 0");
  CHECK_REFUSED(CustomModule::from_source(rig_of("sync", "tcc").device, ""), "takes only generated kernels");

  const CustomModule module = CustomModule::from_source(rig.device, deferring_module);
  const Lane lane(rig);
  const Lane elsewhere(rig, {}, 1);
  const Values fixed(4);
  const Buffer read_only = rig.device.place(view(fixed.data(), {4}));
  CHECK_REFUSED(add_scaled(module, elsewhere.stream, lane.at("y"), lane.at("x"), 1), "is on another device");
  CHECK_REFUSED(add_scaled(module, lane.stream, lane.at("y"), elsewhere.at("x"), 1), "argument 2 is on another device");
  CHECK_REFUSED(add_scaled(module, lane.stream, read_only, lane.at("x"), 1), "argument 1 is read-only");
  CHECK_REFUSED(module.launch(lane.stream, "shape", {.workgroup = {1, 0}}, {}), "no threads");
  CHECK_NOTHROW(lane.stream.await());
}

TEST_CASE("a hand-written kernel is in the trace under its name") {
  Options options = on("native_discrete");
  const Trace trace;
  options.trace = trace;
  const Device device = Backend(options).device();
  const Buffer y = device.allocate(DType::i64, {4});
  add_scaled(CustomModule::from_source(device, deferring_module), device.make_stream(), y, y, 1);
  const Scratch folder;
  trace.save(folder / "trace.json");
  CHECK(has(folder.read("trace.json"), "add_scaled"));
}

}  // namespace
}  // namespace arrayjit
