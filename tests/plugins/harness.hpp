#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "backends/plugin.hpp"
#include "compiler/ir/value.hpp"

namespace arrayjit::testing {

using PluginOptions = std::map<std::string, std::string>;

/// A `backends::ParallelFor` that runs two ranges, the later one first, on the caller's thread.
void in_two_ranges(std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task, void* closure);

/// One of the project's plugins and its device, whatever the user's config says. By default it has no cache.
struct Machine {
  explicit Machine(const std::string& name, const PluginOptions& options = {}, const std::filesystem::path& cache = {});

  backends::Image load(std::span<const ir::Kernel> kernels) const;
  backends::Image load(const ir::Kernel& kernel) const { return load({&kernel, 1}); }

  backends::Plugin plugin;
  backends::Device device;
  std::string architecture;
  compiler::Target target;
};

void launch(const backends::Image& image, std::uint32_t kernel, const std::vector<void*>& buffers,
            std::int64_t groups = 1, const std::vector<std::int64_t>& scalars = {});

ir::Kernel make_kernel(const std::function<void(ir::Builder&)>& body, const std::string& hint = "test");
ir::Value buffer(ir::Builder& builder, int number, DType element);
ir::Value group(ir::Builder& builder);

/// A kernel that stores a number in buffer 0.
ir::Kernel storing(std::int32_t number);
/// What an image of such a kernel stores.
std::int32_t stored_by(const backends::Image& image);

/// Every power of two up to the widest vector that the ABI allows for such elements on that target.
std::vector<int> lane_counts(const compiler::Target& target, std::size_t element_bytes);

}  // namespace arrayjit::testing
