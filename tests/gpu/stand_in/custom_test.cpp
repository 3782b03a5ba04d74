// Hand-written kernels, streams, events and copies, through both plugins.

#include "gpu/undisturbed.hpp"
#include "vendors.hpp"

namespace arrayjit::stand_in {
namespace {

Routine increment_on(const Backend& backend, const Context& context) {
  const Module module = backend.compile("inout x: i32[3]\nx[i] += 1");
  return module.link(context).routines.at("main");
}

TEST_CASE("hand-written and generated kernels on two streams take turns by the buffer that they share") {
  for_each_backend([](const Vendor& vendor, const Backend& backend) {
    const CustomModule module = load_kernels(vendor, backend.device());
    const Context written = holding(backend.device(), {1, 2, 3});
    const Context generated = Context(backend.device().make_stream()).with("x", written.at("x"));
    const Routine increment = increment_on(backend, generated);
    for (int round = 0; round < 3; ++round) {
      scale(module, written, 10);
      increment.run();
    }
    scale(module, generated, -1);
    CHECK(x_of(written) == Ints{-1111, -2111, -3111});
  });
}

TEST_CASE("a hand-written module comes from source, from memory or from a file") {
  for_each_vendor([](const Vendor& vendor) {
    const Device device = Backend({.backend = vendor.plugin}).device(1);
    const Scratch folder;
    const Context context = holding(device, {1, 2});
    scale(CustomModule::from_source(device, kernels()), context, 10, 1);
    scale(load_kernels(vendor, device), context, 10, 2);
    scale(CustomModule::from_file(device, folder.write("a module", prebuilt_kernels(vendor.architecture))), context, 10,
          3);
    CHECK(x_of(context) == Ints{1123, 2123});
  });
}

TEST_CASE("compiling a hand-written module leaves the application its signals and its locale") {
  for_each_vendor([](const Vendor& vendor) {
    const Device device = Backend({.backend = vendor.plugin}).device();
    testing::check_undisturbed_by([&] { CustomModule::from_source(device, "extern \"C\" __global__ void idle() {}"); });
  });
}

TEST_CASE("the config's flags reach the compiler") {
  for_each_vendor([](const Vendor& vendor) {
    const Device device = backend_with(vendor.plugin, "flags: -DANSWER=42").device();
    const Context context = holding(device, {0});
    CustomModule::from_source(device, "extern \"C\" __global__ void answer(int* x) { *x = ANSWER; }")
        .launch(context.stream(), "answer", {}, {KernelArgument::out(context.at("x"))});
    CHECK(x_of(context) == Ints{42});
  });
}

TEST_CASE("a hand-written kernel gets its arguments, its grid, its shared memory and its warp") {
  for_each_vendor([](const Vendor& vendor) {
    const Device device = Backend({.backend = vendor.plugin}).device();
    const CustomModule module = load_kernels(vendor, device);
    const auto run = [&](const char* kernel, const Ints& x, const LaunchShape& shape,
                         std::vector<KernelArgument> rest = {}) {
      const Context context = holding(device, x);
      rest.insert(rest.begin(), KernelArgument::inout(context.at("x")));
      module.launch(context.stream(), kernel, shape, rest);
      return x_of(context);
    };

    struct Weights {
      char sign;
      double weight;
    };
    const Context mixed = Context(device.make_stream()).with("y", device.allocate(DType::f64, {}));
    module.launch(mixed.stream(), "mix", {},
                  {char{1}, KernelArgument::out(mixed.at("y")), short{20}, Weights{3, 100}, 0.5F, 1LL << 40});
    CHECK(elements_of(mixed.to_host("y")) == std::vector{0x1p40 + 321.5});

    const Ints places = run("locate", Ints(2 * 3 * 4 * 5 * 6 * 7), {{2, 3, 4}, {5, 6, 7}});
    CHECK(places[1] == 1);
    CHECK(places[5 * 6 * 7 * 3 + 5] == 11010);
    CHECK(places.back() == 321654);

    // 60 KiB is more than NVIDIA gives to a kernel that has not asked for it.
    for (const std::uint32_t bytes : {12, 60 << 10}) {
      CHECK(run("reverse", {1, 2, 3}, {{}, {3}, bytes}, {bytes / 4 - 3}) == Ints{3, 2, 1});
    }
    CHECK(run("sum_warps", Ints(128, 1), {.workgroup = {128}}) == Ints(128, vendor.warp));
  });
}

TEST_CASE("a module that cannot be compiled or loaded gives the reason") {
  for_each_vendor([](const Vendor& vendor) {
    const Device device = Backend({.backend = vendor.plugin}).device();
    const Scratch folder;
    CHECK_REFUSED(CustomModule::from_source(device, "__global__ void broken() { misspelt(); }"), "misspelt");
    CHECK_REFUSED(CustomModule::from_file(device, folder / "absent"), "absent");
    CHECK_REFUSED(CustomModule::from_file(device, folder.write("text", "not a module")), vendor.bad_image);
    CHECK_REFUSED(CustomModule::from_file(device, folder.write("other", prebuilt_kernels(vendor.other_architecture))),
                  vendor.wrong_architecture);
  });
}

TEST_CASE("a launch that the driver refuses names the call and its status, and the stream can go on") {
  for_each_backend([](const Vendor& vendor, const Backend& backend) {
    const CustomModule module = load_kernels(vendor, backend.device());
    const Context context = holding(backend.device(), {1, 2});
    const auto refuses = [&](const char* kernel, const LaunchShape& shape, const std::string& reason) {
      const auto launch = [&] {
        module.launch(context.stream(), kernel, shape, {KernelArgument::inout(context.at("x")), 0, 0});
        context.stream().await();
      };
      CHECK_REFUSED(launch(), reason);
      context.stream().clear_error();
    };
    refuses("absent", {}, vendor.no_kernel);
    refuses("scale", {.workgroup = {65}}, vendor.bad_launch);
    refuses("locate", {.workgroup = {32, 33}}, vendor.bad_launch);
    refuses("locate", {.groups = {1, 1U << 31}}, vendor.bad_launch);
    refuses("reverse", {.workgroup_bytes = 1 << 20}, "nvalid");
    scale(module, context, 2);
    CHECK(x_of(context) == Ints{2, 4});
  });
}

TEST_CASE("a copy between devices is ordered with the work on both") {
  for_each_backend([](const Vendor& vendor, const Backend& backend) {
    const Context first = holding(backend.device(0), {1, 2, 3});
    const Context second = holding(backend.device(1), {0, 0, 0});
    const CustomModule on_first = load_kernels(vendor, backend.device(0));
    scale(on_first, first, 10);
    second.copy_from(first, "x");
    scale(on_first, first, 0, 7);
    increment_on(backend, second).run();
    CHECK(x_of(first) == Ints{7, 7, 7});
    CHECK(x_of(second) == Ints{11, 21, 31});
    backend.device(0).copy(first.at("x"), second.at("x"));
    CHECK(x_of(first) == Ints{11, 21, 31});
  });
}

TEST_CASE("fresh memory is zeroed, and a full device refuses more until some is freed") {
  const ScopedVariable memory("STAND_IN_MEMORY", "1000000");
  for_each_backend([](const Vendor& vendor, const Backend& backend) {
    const Device device = backend.device();
    {
      const Buffer most = device.allocate(DType::u8, {600'000});
      CHECK_REFUSED(device.allocate(DType::u8, {600'000}), vendor.out_of_memory);
      CHECK_NOTHROW(backend.device(1).allocate(DType::u8, {600'000}));
    }
    CHECK(x_of(Context(device.make_stream()).with("x", device.allocate(DType::i32, {150'000}))) == Ints(150'000));
  });
}

TEST_CASE("a native stream's work is pending until it is waited for, and events time it by the device's clock") {
  for_each_vendor([](const Vendor& vendor) {
    const Device device = Backend({.backend = "native_" + vendor.plugin}).device();
    const CustomModule module = load_kernels(vendor, device);
    const Context context = holding(device, {1});
    const Event start = context.stream().all_work();
    scale(module, context, 2);
    const Event end = context.stream().all_work();
    CHECK(!end.is_done());

    // The stand-in does the work only when it is waited for, so this brackets what the events measure.
    const auto before = std::chrono::steady_clock::now();
    const auto elapsed = end.elapsed_since(start);
    const auto bracket = std::chrono::steady_clock::now() - before;
    CHECK(end.is_done());
    CHECK(elapsed.count() > 0);
    CHECK(elapsed <= bracket);
  });
}

}  // namespace
}  // namespace arrayjit::stand_in
