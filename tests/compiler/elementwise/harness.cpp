#include "harness.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "backends/plugin.hpp"
#include "compiler/elementwise/floats.hpp"
#include "core/types.hpp"

namespace arrayjit::test {
namespace {

constexpr std::size_t most_lanes = 16;

/// Vectors are as long as f32 code has them, so those of 64-bit types are twice as wide as a register.
ir::Kernel map_kernel(const Formula& formula, int lanes, const compiler::Target& target) {
  ir::Builder builder;
  std::uint32_t buffers = 0;
  const auto next_buffer = [&](DType type) {
    return builder.pure(AJ_OP_BUFFER, {compiler::storage_type(type)}, {}, buffers++);
  };
  builder.loop(builder.index(0), builder.pure(AJ_OP_SCALAR, {DType::i64}, {}, 0), lanes, [&](ir::Value offset) {
    std::vector<ir::Value> operands;
    for (const DType type : formula.inputs) {
      const ir::Value stored = builder.load(next_buffer(type), offset, lanes);
      operands.push_back(compiler::emit_cast(stored, type == DType::boolean ? DType::u8 : type, type));
    }
    const DType type = formula.output;
    const ir::Value result = broadcast(formula.emit(operands, target), lanes);
    builder.store(next_buffer(type), offset,
                  compiler::emit_cast(result, type, type == DType::boolean ? DType::u8 : type));
  });
  ir::Kernel kernel = builder.finish(formula.name);
  kernel.buffer_count = buffers;
  kernel.scalar_count = 1;
  return kernel;
}

backends::Image load_formulas(const Form& form, std::span<const Formula> formulas) {
  backends::Config config = backends::load_config();
  config.cache.directory.clear();
  const auto in_line = [](int, std::int64_t count, std::uint64_t, aj_range_task task, void* closure) {
    task(closure, 0, count, nullptr);
  };
  const backends::Plugin plugin(config, form.plugin, {1, in_line});
  const backends::PluginDevice device = plugin.open_device(0);
  compiler::Target target = plugin.target(device.info().architecture);
  // Every plugin has FMA, if slowly, and none fuses by itself. So any processor can run both forms.
  target.fast_fma = form.fused;
  const int lanes = form.vectors ? std::max(1, target.vector_bytes / 4) : 1;
  std::vector<ir::Kernel> kernels;
  for (const Formula& formula : formulas) kernels.push_back(map_kernel(formula, lanes, target));
  return device.load(plugin.compile(device.info().architecture, kernels));
}

Bits all_ones(DType type) { return ~Bits{0} >> (64 - 8 * size_of(type)); }

Column float_edges(DType type) {
  const compiler::FloatFormat format = compiler::format_of(type);
  const Bits normal = format.smallest_normal();
  const Bits infinity = format.infinity();
  const Bits one = bits_of(type, 1);
  Column sizes{
      0, 1, 3, normal - 1, normal, one - 1, one + 1, infinity - 1, infinity, infinity + 1, infinity + normal / 2};
  for (const double x : {0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 7.0, 1e3, 0x1p23 + 1, 0x1p24, 1e15, 0x1p52 + 1, 1e30}) {
    sizes.push_back(bits_of(type, x));
  }
  Column edges = sizes;
  for (const Bits size : sizes) edges.push_back(size | format.sign_bit());
  return edges;
}

}  // namespace

Formula operation(language::Op op, const std::vector<DType>& inputs, DType output) {
  return {fmt::format("{} of {}", name_of(op), name_of(inputs.back())), inputs, output,
          [op](std::span<const ir::Value> operands, const compiler::Target& target) {
            return compiler::emit_operation(op, operands, target);
          }};
}

Kernels::Kernels(const Form& form, std::vector<Formula> formulas)
    : formulas_(std::move(formulas)), image_(load_formulas(form, formulas_)) {}

Column Kernels::run(std::size_t position, std::span<const Column> inputs) const {
  static_assert(std::endian::native == std::endian::little);
  const Formula& formula = formulas_.at(position);
  const std::size_t rows = inputs.front().size();
  // Each has room for whole vectors of the widest type.
  std::vector<Column> arrays(inputs.size() + 1, Column(rows + most_lanes));
  std::vector<aj_buffer> buffers;
  buffers.reserve(arrays.size());
  for (Column& array : arrays) buffers.push_back({array.data(), 0});

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::size_t size = size_of(formula.inputs[i]);
    auto* const packed = static_cast<std::byte*>(buffers[i].memory);
    for (std::size_t row = 0; row < rows; ++row) std::memcpy(packed + row * size, &inputs[i][row], size);
  }
  const auto count = static_cast<std::int64_t>(rows);
  image_.launch(nullptr, static_cast<std::uint32_t>(position), buffers, {&count, 1}, 1);

  Column results(rows);
  const std::size_t size = size_of(formula.output);
  const auto* const packed = static_cast<const std::byte*>(buffers.back().memory);
  for (std::size_t row = 0; row < rows; ++row) std::memcpy(&results[row], packed + row * size, size);
  return results;
}

std::vector<Column> combinations(std::span<const Column> choices) {
  std::size_t rows = 1;
  for (const Column& choice : choices) rows *= choice.size();
  std::vector<Column> columns;
  std::size_t period = 1;
  for (const Column& choice : choices) {
    Column& column = columns.emplace_back(rows);
    for (std::size_t row = 0; row < rows; ++row) column[row] = choice[row / period % choice.size()];
    period *= choice.size();
  }
  return columns;
}

oracle::Scalar scalar_of(DType type, Bits bits) { return oracle::load(&bits, type, 0); }

Bits bits_of(oracle::Scalar scalar) {
  Bits bits = 0;
  oracle::store(&bits, 0, scalar);
  return bits;
}

Bits bits_of(DType type, double number) {
  return bits_of(is_float(type) ? oracle::real(number, type) : oracle::integer(std::llround(number), type));
}

double real_of(DType type, Bits bits) { return scalar_of(type, bits).real(); }

bool is_same(DType type, Bits a, Bits b) {
  return a == b || (is_float(type) && std::isnan(real_of(type, a)) && std::isnan(real_of(type, b)));
}

void check_rows(const Kernels& kernels, std::size_t position, std::span<const Column> inputs,
                const std::function<oracle::Scalar(std::span<const oracle::Scalar>)>& expected) {
  const Formula& formula = kernels.formulas().at(position);
  const Column results = kernels.run(position, inputs);
  std::vector<oracle::Scalar> operands(inputs.size());
  std::string fault;
  for (std::size_t row = 0; row < results.size() && fault.empty(); ++row) {
    for (std::size_t i = 0; i < inputs.size(); ++i) operands[i] = scalar_of(formula.inputs[i], inputs[i][row]);
    if (const Bits wanted = bits_of(expected(operands)); !is_same(formula.output, results[row], wanted)) {
      fault = fmt::format("at {} gives {:#x}, not {:#x}", describe_row(inputs, row), results[row], wanted);
    }
  }
  CHECK_MESSAGE(fault.empty(), formula.name, " ", fault);
}

Column edge_values(DType type) {
  if (type == DType::boolean) return {0, 1};
  if (is_float(type)) return float_edges(type);
  const Bits highest_signed = all_ones(type) / 2;
  Column edges{0, highest_signed - 1, highest_signed, highest_signed + 1, highest_signed + 2};
  for (const double x : {1, 2, 3, 7, 8, 21, 63, 64, 65, 1000, 123456789}) {
    edges.insert(edges.end(), {bits_of(type, x), bits_of(type, -x)});
  }
  return edges;
}

Bits scattered_bits(DType type, std::uint64_t n) {
  constexpr std::uint64_t golden_fraction = 0x9E3779B97F4A7C15;
  return (n * golden_fraction) >> (64 - (type == DType::boolean ? 1 : 8 * size_of(type)));
}

std::string describe_row(std::span<const Column> columns, std::size_t row) {
  std::string text;
  for (const Column& column : columns) text += fmt::format("{}{:#x}", text.empty() ? "" : ", ", column[row]);
  return text;
}

}  // namespace arrayjit::test
