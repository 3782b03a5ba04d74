#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "core/types.hpp"
#include "harness.hpp"

namespace arrayjit::test {
namespace {

using language::Op;

constexpr std::array arithmetic_types{DType::i32, DType::i64, DType::u32, DType::u64, DType::f32, DType::f64};

/// An operation with an exact answer, perhaps with one more operand that the kernel knows as a constant.
struct ExactCase {
  Op op;
  std::vector<DType> inputs;
  DType output;
  std::optional<oracle::Scalar> constant = {};
  std::size_t constant_at = 1;

  Formula formula() const {
    Formula formula = operation(op, inputs, output);
    if (!constant) return formula;
    formula.name += fmt::format(" with operand {} fixed at {:#x}", constant_at, bits_of(*constant));
    formula.emit = [*this](std::span<const ir::Value> given, const compiler::Target& target) {
      const ir::Value fixed = given[0].builder().bits({constant->type}, bits_of(*constant));
      return compiler::emit_operation(op, with_constant(given, fixed), target);
    };
    return formula;
  }

  oracle::Scalar expected(std::span<const oracle::Scalar> given) const {
    return constant ? oracle::operate(op, with_constant(given, *constant)) : oracle::operate(op, given);
  }

  template <typename Operand>
  std::vector<Operand> with_constant(std::span<const Operand> given, Operand fixed) const {
    std::vector<Operand> operands(given.begin(), given.end());
    operands.insert(operands.begin() + static_cast<std::ptrdiff_t>(constant_at), fixed);
    return operands;
  }

  /// All combinations of edges, and some ordinary numbers. Which of two zeros is the larger is left open.
  std::vector<Column> arguments() const {
    std::vector<Column> choices;
    for (const DType type : inputs) {
      Column values = edge_values(type);
      for (std::uint64_t n = 1; n <= 8; ++n) values.push_back(scattered_bits(type, n));
      if (is_float(type) && (op == Op::min || op == Op::max)) std::erase(values, bits_of(type, -0.0));
      if (inputs.size() == 3) std::erase_if(values, [n = 0](Bits) mutable { return n++ % 3 != 0; });
      choices.push_back(values);
    }
    return combinations(choices);
  }
};

void check_exact(std::span<const ExactCase> cases, std::initializer_list<Form> forms) {
  std::vector<Formula> formulas(cases.size());
  std::transform(cases.begin(), cases.end(), formulas.begin(), [](const ExactCase& c) { return c.formula(); });
  for (const Form& form : forms) {
    INFO(std::string(form.name));
    const Kernels kernels(form, formulas);
    for (std::size_t at = 0; at < cases.size(); ++at) {
      check_rows(kernels, at, cases[at].arguments(), [&](auto operands) { return cases[at].expected(operands); });
    }
  }
}

TEST_CASE("exact operations agree with the oracle at every edge") {
  constexpr DType flag = DType::boolean;
  std::vector<ExactCase> cases{
      {Op::logical_and, {flag, flag}, flag},
      {Op::logical_or, {flag, flag}, flag},
      {Op::logical_not, {flag}, flag},
      {Op::select, {flag, flag, flag}, flag},
  };
  for (const DType type : arithmetic_types) {
    const auto add = [&](std::initializer_list<Op> ops, const std::vector<DType>& inputs, DType output) {
      for (const Op op : ops) cases.push_back({op, inputs, output});
    };
    add({Op::select}, {flag, type, type}, type);
    add({Op::less, Op::less_equal, Op::equal, Op::not_equal}, {type, type}, flag);
    add({Op::negate, Op::abs, Op::sign}, {type}, type);
    add({Op::add, Op::subtract, Op::multiply, Op::floor_divide, Op::modulo, Op::min, Op::max}, {type, type}, type);
    add({is_float(type) ? Op::divide : Op::power}, {type, type}, type);
    if (!is_float(type)) {
      add({Op::bit_and, Op::bit_or, Op::bit_xor, Op::shift_left, Op::shift_right}, {type, type}, type);
      add({Op::bit_not, Op::popcount}, {type}, type);
      continue;
    }
    add({Op::sqrt, Op::floor, Op::ceil, Op::round, Op::trunc}, {type}, type);
    add({Op::fma}, {type, type, type}, type);
  }
  check_exact(cases, {fused_vectors, fused_scalars, scalar_target});
}

TEST_CASE("float division floors without FMA too") {
  std::vector<ExactCase> cases;
  for (const DType type : {DType::f32, DType::f64}) {
    for (const Op op : {Op::floor_divide, Op::modulo}) cases.push_back({op, {type, type}, type});
  }
  check_exact(cases, {plain_vectors});
}

TEST_CASE("the short cuts for a constant operand change no result") {
  std::vector<ExactCase> cases;
  for (const DType type : arithmetic_types) {
    const auto add = [&](std::initializer_list<Op> ops, std::initializer_list<double> constants, std::size_t at) {
      for (const Op op : ops) {
        for (const double x : constants) cases.push_back({op, {type}, type, scalar_of(type, bits_of(type, x)), at});
      }
    };
    if (is_float(type)) {
      for (const std::size_t at : {0, 1}) add({Op::min, Op::max}, {0, std::numeric_limits<double>::quiet_NaN()}, at);
      add({Op::power}, {0, 1, 2}, 1);
    } else {
      add({Op::floor_divide, Op::modulo}, {0, 1, -1, 8, 7, -7}, 1);
      add({Op::power}, {0, 13, -3}, 1);
      add({Op::shift_left, Op::shift_right}, {0, 31, 32, 64, -1}, 1);
    }
  }
  cases.push_back({Op::uniform, {DType::u64}, DType::f32, scalar_of(DType::u64, 0x123456789abc), 0});
  check_exact(cases, {fused_vectors, scalar_target});
}

/// The instructions that `emit` adds to a loop, given a vector that varies in it and one that does not.
std::vector<aj_op> loop_body(const std::function<ir::Value(ir::Value, ir::Value, const compiler::Target&)>& emit) {
  const compiler::Target target{.vector_bytes = 32, .fast_fma = true};
  ir::Builder builder;
  const ir::Value buffer = builder.pure(AJ_OP_BUFFER, {DType::f32}, {});
  const ir::Value invariant = builder.load(buffer, builder.index(0), 8);
  builder.loop(builder.index(0), builder.index(64), 8, [&](ir::Value offset) {
    builder.store(buffer, offset, emit(builder.load(buffer, offset, 8), invariant, target));
  });
  std::vector<aj_op> ops;
  for (const aj_instruction& instruction : builder.finish("").instructions) {
    ops.push_back(static_cast<aj_op>(instruction.op));
  }
  // Without the loop's own start and load, and its store and end.
  return {std::find(ops.begin(), ops.end(), AJ_OP_LOOP) + 2, ops.end() - 2};
}

TEST_CASE("relu is one instruction") {
  const auto relu = [](ir::Value x, ir::Value, const compiler::Target& target) {
    return compiler::emit_operation(Op::max, std::array{x, x.builder().real({DType::f32}, 0)}, target);
  };
  CHECK(loop_body(relu) == std::vector{AJ_OP_MAX});
}

TEST_CASE("a function that branches still leaves a loop that it does not vary in, and is made once") {
  const auto scaled = [](ir::Value x, ir::Value invariant, const compiler::Target& target) {
    const ir::Value first = compiler::emit_operation(Op::log, {&invariant, 1}, target);
    CHECK(compiler::emit_operation(Op::log, {&invariant, 1}, target).id() == first.id());
    return x * first;
  };
  CHECK(loop_body(scaled) == std::vector{AJ_OP_MUL});
}

}  // namespace
}  // namespace arrayjit::test
