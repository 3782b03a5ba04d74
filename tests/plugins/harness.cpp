#include "plugins/harness.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "arrayjit/internal.hpp"
#include "backends/library.hpp"
#include "conformance/checks.hpp"
#include "core/memory.hpp"
#include "sdk/architecture.hpp"

namespace arrayjit::testing {

backends::Config config_with(const std::string& name, const PluginOptions& options,
                             const std::filesystem::path& cache) {
  backends::Config config;
  config.plugins = {{name, backends::install_prefix() / "lib/arrayjit" / ("libarrayjit_" + name + ".so"), options}};
  config.cache.directory = cache;
  return config;
}

constinit const backends::Threads in_two_ranges = {
    2, [](int, std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task, void* closure) {
      const std::shared_ptr<void> scratch = allocate_zeroed(scratch_bytes);
      task(closure, count / 2, count, scratch.get());
      task(closure, 0, count / 2, scratch.get());
    }};

Machine::Machine(const std::string& name, const PluginOptions& options, const std::filesystem::path& cache)
    : conformance::Machine({config_with(name, options, cache), name, in_two_ranges}) {}

bool x86_runs(const std::string& architecture) {
  return std::ranges::any_of(sdk::architectures(), [&](const sdk::Architecture& level) {
    return level.name == architecture && level.runs_here;
  });
}

void check_conformance(const Machine& machine) {
  conformance::Suite suite([](const std::string&) {},
                           [](const internal::PluginCheck& check) {
                             if (check.verdict != internal::Verdict::skipped)
                               CHECK_MESSAGE(check.verdict == internal::Verdict::passed, check.name, ": ",
                                             check.detail);
                           });
  conformance::check_instructions(suite, machine);
}

void launch(const backends::Image& image, std::uint32_t kernel, const std::vector<void*>& buffers, std::int64_t groups,
            const std::vector<std::int64_t>& scalars) {
  std::vector<aj_buffer> arguments;
  arguments.reserve(buffers.size());
  for (void* address : buffers) arguments.push_back({address, 0});
  image.launch(nullptr, kernel, arguments, scalars, groups);
}

ir::Kernel storing(std::int32_t number) {
  return make_kernel(
      [&](ir::Builder& b) { b.store(buffer(b, 0, DType::i32), b.index(0), b.integer({DType::i32}, number)); });
}

std::int32_t stored_by(const backends::Image& image) {
  std::int32_t number = -1;
  launch(image, 0, {&number});
  return number;
}

}  // namespace arrayjit::testing
