#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backends/plugin.hpp"
#include "compiler/ir/value.hpp"

namespace arrayjit::conformance {

/// A plugin and one of its devices, with no scheduler between them and the caller.
struct Machine {
  explicit Machine(backends::Plugin started, int ordinal = 0);

  backends::Image load(std::span<const ir::Kernel> kernels) const;
  backends::Image load(const ir::Kernel& kernel) const { return load({&kernel, 1}); }

  /// Does some work on the host's bytes: in place if the device can reach them, and else on copies.
  void with_buffers(const std::vector<std::span<std::byte>>& buffers,
                    const std::function<void(std::span<const aj_buffer>)>& work) const;
  /// Runs a kernel likewise.
  void run(const backends::Image& image, std::uint32_t kernel, const std::vector<std::span<std::byte>>& buffers,
           std::int64_t groups = 1, const std::vector<std::int64_t>& scalars = {}) const;

  const aj_plugin& table() const { return *plugin.instance().table; }

  backends::Plugin plugin;
  backends::PluginDevice device;
  std::string architecture;
  compiler::Target target;
  aj_target described;
};

template <typename Elements>
std::span<std::byte> bytes_of(Elements& elements) {
  return std::as_writable_bytes(std::span(elements));
}

/// The workgroup of a kernel that has no use for threads.
inline std::uint32_t lone_thread(const compiler::Target& target) { return target.workgroups ? 1 : 0; }

/// It takes every buffer and scalar up to the last that `body` uses.
ir::Kernel make_kernel(const std::function<void(ir::Builder&)>& body, const std::string& hint = "test");
ir::Value buffer(ir::Builder& builder, int number, DType element);
ir::Value scalar(ir::Builder& builder, int number);
ir::Value group(ir::Builder& builder);

/// Every power of two up to the widest vector that the ABI allows for such elements on that target.
std::vector<int> lane_counts(const compiler::Target& target, std::size_t element_bytes);

/// Throws `Error`, naming the first element that differs.
void expect_equal(const std::string& what, std::span<const std::int64_t> actual,
                  const std::vector<std::int64_t>& expected);

}  // namespace arrayjit::conformance
