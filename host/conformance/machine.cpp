#include "conformance/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "arrayjit/error.hpp"
#include "conformance/suite.hpp"

namespace arrayjit::conformance {
namespace {

/// Bytes on either side of a buffer in device memory, where a stray store shows. As wide as any vector.
constexpr std::size_t margin = 128;
constexpr std::byte margin_filler{0xa5};

backends::Memory upload(const backends::PluginDevice& device, std::span<const std::byte> bytes) {
  std::vector<std::byte> padded(bytes.size() + 2 * margin, margin_filler);
  std::copy(bytes.begin(), bytes.end(), padded.begin() + margin);
  backends::Memory memory = device.allocate(padded.size());
  device.copy(nullptr, AJ_COPY_TO_DEVICE, {memory.get(), 0}, {padded.data(), 0}, padded.size());
  return memory;
}

void download(const backends::PluginDevice& device, const backends::Memory& memory, std::span<std::byte> bytes) {
  std::vector<std::byte> padded(bytes.size() + 2 * margin);
  device.copy(nullptr, AJ_COPY_TO_HOST, {padded.data(), 0}, {memory.get(), 0}, padded.size());
  std::copy_n(padded.begin() + margin, bytes.size(), bytes.begin());
  padded.erase(padded.begin() + margin, padded.end() - margin);
  expect(padded == std::vector(2 * margin, margin_filler), "memory outside a buffer was changed");
}

}  // namespace

Machine::Machine(backends::Plugin started, int ordinal)
    : plugin(std::move(started)),
      device(plugin.open_device(ordinal)),
      architecture(device.info().architecture),
      target(plugin.target(architecture)),
      described(plugin.describe_target(architecture)) {}

backends::Image Machine::load(std::span<const ir::Kernel> kernels) const {
  return device.load(plugin.compile(architecture, kernels));
}

void Machine::run(const backends::Image& image, std::uint32_t kernel, const std::vector<std::span<std::byte>>& buffers,
                  std::int64_t groups, const std::vector<std::int64_t>& scalars) const {
  with_buffers(buffers, [&](auto arguments) { image.launch(nullptr, kernel, arguments, scalars, groups); });
}

void Machine::with_buffers(const std::vector<std::span<std::byte>>& buffers,
                           const std::function<void(std::span<const aj_buffer>)>& work) const {
  const bool in_place = device.info().host_memory;
  std::vector<backends::Memory> copies;
  std::vector<aj_buffer> arguments;
  for (const std::span<std::byte> bytes : buffers) {
    if (!in_place) copies.push_back(upload(device, bytes));
    arguments.push_back(in_place ? aj_buffer{bytes.data(), 0} : aj_buffer{copies.back().get(), margin});
  }
  work(arguments);
  for (std::size_t i = 0; i < copies.size(); ++i) download(device, copies[i], buffers[i]);
}

ir::Kernel make_kernel(const std::function<void(ir::Builder&)>& body, const std::string& hint) {
  ir::Builder builder;
  body(builder);
  ir::Kernel kernel = builder.finish(hint);
  for (const aj_instruction& instruction : kernel.instructions) {
    const auto count = static_cast<std::uint32_t>(instruction.imm) + 1;
    if (instruction.op == AJ_OP_BUFFER) kernel.buffer_count = std::max(kernel.buffer_count, count);
    if (instruction.op == AJ_OP_SCALAR) kernel.scalar_count = std::max(kernel.scalar_count, count);
  }
  return kernel;
}

ir::Value buffer(ir::Builder& builder, int number, DType element) {
  return builder.pure(AJ_OP_BUFFER, {element}, {}, number);
}

ir::Value scalar(ir::Builder& builder, int number) { return builder.pure(AJ_OP_SCALAR, {DType::i64}, {}, number); }

ir::Value group(ir::Builder& builder) { return builder.pure(AJ_OP_GROUP, {DType::i64}, {}); }

std::vector<int> lane_counts(const compiler::Target& target, std::size_t element_bytes) {
  std::vector<int> counts = {1};
  for (int lanes = 2; lanes <= 16 && lanes * static_cast<int>(element_bytes) <= 2 * target.vector_bytes; lanes *= 2) {
    counts.push_back(lanes);
  }
  return counts;
}

void expect_equal(const std::string& what, std::span<const std::int64_t> actual,
                  const std::vector<std::int64_t>& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] != expected[i])
      throw Error(fmt::format("{}[{}]: expected {}, got {}", what, i, expected[i], actual[i]));
  }
}

}  // namespace arrayjit::conformance
