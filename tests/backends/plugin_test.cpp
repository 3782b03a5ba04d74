#include "backends/plugin.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <optional>
#include <set>

#include "arrays.hpp"
#include "compiler/compile.hpp"
#include "environment.hpp"
#include "language/language.hpp"
#include "plugins/harness.hpp"
#include "scratch.hpp"

namespace arrayjit::backends {
namespace {

Plugin start_with(const PluginConfig& entry, const std::string& name = "fake") {
  Config config;
  config.plugins = {entry};
  return {config, name, testing::in_two_ranges};
}

Plugin start_file(const std::filesystem::path& path) { return start_with({"fake", path}); }

Plugin start_fake(const std::string& kind, const testing::PluginOptions& options = {}) {
  return start_with({"fake", FAKES "/fake_" + kind + ".so", options});
}

/// What the sound fake has released since this was last asked.
std::string released_by(const Plugin& fake) { return fake.source("", {}); }

/// Kernels of several kinds, for a plugin that gives these as its vector bytes, workgroup, subgroup, and all else.
std::pair<aj_target, std::vector<ir::Kernel>> kernels_for(const char* figures) {
  constexpr const char* source = R"(
    in a: f32[70, 90]; in b: f32[90, 80]; in pixels: u8[90, 70]; in wide: f64[500]; out product, turned, total, best
    product[i, j] = sum[k](a[i, k] * b[k, j])
    turned[i, j] = pixels[j, i] + a[i, j]
    total = sum[i](exp(wide[i]))
    best[i] = argmax[j](a[i, j])
  )";
  const ScopedVariable alteration("ALTERATION", "odd_target");
  const ScopedVariable chosen("FIGURES", figures);
  const Scratch scratch;  // A library's table is read only once for each path.
  std::filesystem::copy_file(FAKES "/altered.so", scratch / "odd.so");
  const Plugin plugin = start_file(scratch / "odd.so");
  const language::Checked checked = language::check(*language::parse({"odd", source}), {});
  return {plugin.describe_target("any"), compiler::lower(checked.program, plugin.target("any")).kernels};
}

}  // namespace

TEST_CASE("each way that a file can fail to be a plugin has its own message") {
  const Scratch scratch;
  CHECK_REFUSED(start_file(scratch / "gone.so"), "gone.so: No such file or directory");
  CHECK_REFUSED(start_file(scratch.path()), "it is not a file");
  CHECK_REFUSED(start_file(scratch.write("text.so", std::string(100, 'x'))), "invalid ELF header");
  CHECK_REFUSED(start_fake("no_entry_point"), "does not export arrayjit_plugin");
  CHECK_REFUSED(start_fake("missing_symbol"), "undefined symbol: vendor_function");
  CHECK_REFUSED(start_fake("no_table"), "its entry point gave no table");
  CHECK_REFUSED(start_fake("newer_major"), "it is for version 2.");
  CHECK_REFUSED(start_fake("no_launch"), "lacks the required slot 'launch'");
  CHECK_REFUSED(start_fake("half_a_cache"), "lacks the required slot 'import_code'");
  CHECK(start_fake("sound").device_count() == 2);
}

TEST_CASE("a plugin that is unknown, disabled or has a broken drop-in says which") {
  CHECK_REFUSED(start_with({"fake"}, "faek"), "no plugin is named 'faek'; did you mean 'fake'?");
  CHECK_REFUSED(start_with({.name = "fake", .enabled = false}), "the config disables the plugin 'fake'");
  CHECK_REFUSED(start_with({.name = "fake", .fault = "fake.yaml:3: oops"}), "fake.yaml:3: oops");
}

TEST_CASE("a plugin's error becomes an exception, and is released") {
  const Plugin witness = start_fake("sound");
  released_by(witness);
  CHECK_REFUSED(start_fake("sound", {{"fail", "no driver"}}), "no driver");
  CHECK(released_by(witness) == "error ");
}

TEST_CASE("handles are released before what they were made from, in whatever order they are dropped") {
  const Plugin witness = start_fake("sound");
  released_by(witness);
  std::optional<Image> image;
  {
    const Plugin plugin = start_fake("sound");
    image = plugin.open_device(0).load(plugin.compile("", {}));
  }
  CHECK(released_by(witness) == "code ");
  image.reset();
  CHECK(released_by(witness) == "image device instance ");
}

TEST_CASE("what lies past the end of a shorter table is taken to be absent") {
  const ScopedVariable alteration("ALTERATION", "shorter");
  const Plugin plugin = start_file(FAKES "/altered.so");
  const PluginDevice device = plugin.open_device(0);
  CHECK_NOTHROW(device.load(plugin.compile("", {})));
  CHECK_FALSE(device.make_queue().has_value());
  CHECK_REFUSED(plugin.source("", {}), "has no source text");
}

TEST_CASE("figures that a plugin leaves at zero get defaults") {
  const compiler::Target target = start_fake("sound").target("");
  CHECK(target.l2_bytes == 12345);
  CHECK(target.l1_bytes == compiler::Target{}.l1_bytes);
  CHECK_FALSE(target.f64);
}

TEST_CASE("lanes are a power of two, at most 16, whatever a register's size") {
  for (const auto& [figures, most_lanes] : {std::pair{"128", 16},
                                            {"24", 4},
                                            {"48", 8},
                                            {"12", 2},
                                            {"4", 1},
                                            {"1", 1},
                                            {"0xffffffff 0 0 0xffffffffffffffff", 16},
                                            {"32 0 0 1", 8}}) {
    CAPTURE(std::string(figures));
    std::set<int> lanes;
    for (const ir::Kernel& kernel : kernels_for(figures).second) {
      for (const aj_instruction& instruction : kernel.instructions) lanes.insert(instruction.lanes);
    }
    CHECK(*lanes.rbegin() == most_lanes);
    for (const unsigned count : lanes) CHECK(std::has_single_bit(count));
  }
}

TEST_CASE("workgroups keep to a target's limits, however odd those are") {
  for (const char* figures : {"0 100 24", "0 96 48", "0 16 32", "0 1 1", "0 256 0", "0 256 32 200", "0 256 32 1",
                              "128 0xffffffff 0x80000000 0xffffffffffffffff"}) {
    CAPTURE(std::string(figures));
    const auto [target, kernels] = kernels_for(figures);
    for (const ir::Kernel& kernel : kernels) {
      CHECK(kernel.workgroup >= 1);
      CHECK(kernel.workgroup <= target.max_workgroup);
      std::uint64_t shared_bytes = 0;
      bool shuffles = false;
      for (const aj_instruction& instruction : kernel.instructions) {
        shuffles = shuffles || instruction.op == AJ_OP_SUBGROUP_SHUFFLE;
        const bool is_wide = instruction.type == AJ_F64 || instruction.type == AJ_I64 || instruction.type == AJ_U64;
        if (instruction.op == AJ_OP_WORKGROUP_BUFFER) shared_bytes += instruction.imm * (is_wide ? 8 : 4);
      }
      if (shuffles) CHECK((target.subgroup != 0 && kernel.workgroup % target.subgroup == 0));
      if (target.workgroup_bytes != 0) CHECK(shared_bytes <= target.workgroup_bytes);
    }
  }
}

TEST_CASE("a device that is not there, or whose memory cannot be had, is refused") {
  const Plugin plugin = start_fake("sound");
  CHECK_REFUSED(plugin.open_device(2), "has no device 2");
  CHECK_REFUSED(plugin.open_device(1), "needs allocate, deallocate and copy");
}

TEST_CASE("the host allocates, copies and zeroes host memory by itself") {
  const PluginDevice device = start_fake("sound").open_device(0);
  const Memory memory = device.allocate(5);
  std::string text = "hello";
  device.copy(nullptr, AJ_COPY_TO_DEVICE, {memory.get(), 0}, {text.data(), 0}, 5);
  device.zero(nullptr, {memory.get(), 3}, 1);
  device.copy(nullptr, AJ_COPY_TO_HOST, {text.data(), 0}, {memory.get(), 1}, 4);
  CHECK(text == std::string("el\0oo", 5));
}

TEST_CASE("a launch fails cleanly when there is no memory for its scratch") {
  ir::Kernel kernel = testing::storing(1);
  kernel.scratch_bytes = std::uint64_t{1} << 60;
  CHECK_REFUSED(testing::stored_by(testing::Machine("tcc").load(kernel)), "out of memory");
}

}  // namespace arrayjit::backends
