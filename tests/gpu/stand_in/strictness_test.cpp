// That the stand-ins catch faulty kernels. Faulty uses of each driver are in cuda_test.cpp and hip_test.cpp.

#include <climits>

#include "vendors.hpp"

namespace arrayjit::stand_in {
namespace {

TEST_CASE("a missing barrier shows in one order of threads") {
  for_each_vendor([](const Vendor& vendor) {
    const Device device = Backend({.backend = vendor.plugin}).device();
    const CustomModule module = load_kernels(vendor, device);
    const auto spread = [&](const char* order, bool has_barrier) {
      const ScopedVariable setting("STAND_IN_ORDER", order);
      const Context context = holding(device, {7, 0, 0});
      module.launch(context.stream(), "spread_first", {.workgroup = {3}},
                    {KernelArgument::inout(context.at("x")), has_barrier});
      return x_of(context);
    };
    CHECK(spread("ascending", true) == Ints{7, 7, 7});
    CHECK(spread("descending", true) == Ints{7, 7, 7});
    CHECK(spread("ascending", false) == Ints{7, 7, 7});
    CHECK(spread("descending", false) == Ints{7, -1, -1});
  });
}

// It forks, so it needs a process that has used no driver.
TEST_CASE("a faulty kernel is reported when its stream is waited for" * doctest::test_suite("forking")) {
  for_each_vendor([](const Vendor& vendor) {
    const auto faults = [&](const char* kernel, const std::vector<KernelArgument>& rest, const std::string& reason) {
      const cli::Outcome outcome = in_child([&] {
        const Device device = Backend({.backend = vendor.plugin}).device();
        const Context context = holding(device, {2, 2});
        std::vector arguments = {KernelArgument::inout(context.at("x"))};
        arguments.insert(arguments.end(), rest.begin(), rest.end());
        load_kernels(vendor, device).launch(context.stream(), kernel, {{}, {2}, 8}, arguments);
        context.stream().await();
      });
      INFO(std::string(kernel), ": ", outcome.err);
      CHECK(outcome.status == 1);
      CHECK(cli::has(outcome.err, reason));
    };
    const int on_host = 0;
    faults("read_at_byte", {8}, vendor.illegal_address);
    faults("read_at_byte", {-4}, vendor.illegal_address);
    faults("read_at_byte", {2}, "misaligned");
    faults("read_address", {reinterpret_cast<std::uintptr_t>(&on_host)}, vendor.illegal_address);
    faults("reverse", {1}, vendor.illegal_address);
    faults("diverge", {0}, "do not all reach the same barrier");
    faults("scale", {INT_MAX, 0}, "signed overflow");
  });
}

TEST_CASE("only NVIDIA's atomic add flushes subnormals, and a generated scatter keeps them on both") {
  for_each_vendor([](const Vendor& vendor) {
    const Backend backend({.backend = vendor.plugin});
    constexpr float tiny = 0x1p-140F;
    const Context context = Context(backend.device().make_stream())
                                .with("y", array_of<float>({0}))
                                .with("x", array_of(std::vector(100, tiny)))
                                .with("ids", array_of(Ints(100)));
    load_kernels(vendor, backend.device())
        .launch(context.stream(), "add_atomically", {}, {KernelArgument::inout(context.at("y")), tiny});
    const float first = elements_of<float>(context.to_host("y"))[0];
    CHECK(first == (vendor.plugin == "cuda" ? 0 : tiny));

    const char* scatter = "in x: f32[100]; in ids: i32[100]; inout y: f32[1]\ny[ids[n]] += x[n]";
    backend.compile(scatter).link(context).routines.at("main").run();
    CHECK(elements_of<float>(context.to_host("y"))[0] == first + 100 * tiny);
  });
}

}  // namespace
}  // namespace arrayjit::stand_in
