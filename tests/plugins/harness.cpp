#include "plugins/harness.hpp"

#include "backends/library.hpp"
#include "core/memory.hpp"

namespace arrayjit::testing {
namespace {

backends::Config config_with(const std::string& name, const PluginOptions& options,
                             const std::filesystem::path& cache) {
  backends::Config config;
  config.plugins = {{name, backends::install_prefix() / "lib/arrayjit" / ("libarrayjit_" + name + ".so"), options}};
  config.cache.directory = cache;
  return config;
}

}  // namespace

void in_two_ranges(std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task, void* closure) {
  const std::shared_ptr<void> scratch = allocate_zeroed(scratch_bytes);
  task(closure, count / 2, count, scratch.get());
  task(closure, 0, count / 2, scratch.get());
}

Machine::Machine(const std::string& name, const PluginOptions& options, const std::filesystem::path& cache)
    : plugin(config_with(name, options, cache), name, in_two_ranges),
      device(plugin.open_device(0)),
      architecture(device.info().architecture),
      target(plugin.target(architecture)) {}

backends::Image Machine::load(std::span<const ir::Kernel> kernels) const {
  return device.load(plugin.compile(architecture, kernels));
}

void launch(const backends::Image& image, std::uint32_t kernel, const std::vector<void*>& buffers, std::int64_t groups,
            const std::vector<std::int64_t>& scalars) {
  std::vector<aj_buffer> arguments;
  arguments.reserve(buffers.size());
  for (void* address : buffers) arguments.push_back({address, 0});
  image.launch(nullptr, kernel, arguments, scalars, groups);
}

ir::Kernel make_kernel(const std::function<void(ir::Builder&)>& body, const std::string& hint) {
  ir::Builder builder;
  body(builder);
  return builder.finish(hint);
}

ir::Value buffer(ir::Builder& builder, int number, DType element) {
  return builder.pure(AJ_OP_BUFFER, {element}, {}, number);
}

ir::Value group(ir::Builder& builder) { return builder.pure(AJ_OP_GROUP, {DType::i64}, {}); }

ir::Kernel storing(std::int32_t number) {
  return make_kernel(
      [&](ir::Builder& b) { b.store(buffer(b, 0, DType::i32), b.index(0), b.integer({DType::i32}, number)); });
}

std::int32_t stored_by(const backends::Image& image) {
  std::int32_t number = -1;
  launch(image, 0, {&number});
  return number;
}

std::vector<int> lane_counts(const compiler::Target& target, std::size_t element_bytes) {
  std::vector<int> counts = {1};
  for (int lanes = 2; lanes <= 16 && lanes * static_cast<int>(element_bytes) <= 2 * target.vector_bytes; lanes *= 2) {
    counts.push_back(lanes);
  }
  return counts;
}

}  // namespace arrayjit::testing
