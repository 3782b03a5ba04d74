#include "compiler/elementwise/random.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cmath>

#include "harness.hpp"

namespace arrayjit::test {
namespace {

/// From four words of counter and four of key, one word of the block.
Formula block_word(std::size_t word) {
  return {"threefry", std::vector(8, DType::u32), DType::u32, [word](std::span<const ir::Value> in, const auto&) {
            return compiler::threefry({in[4], in[5], in[6], in[7]}, {in[0], in[1], in[2], in[3]})[word];
          }};
}

TEST_CASE("the block function gives Random123's known answers") {
  // The three "threefry4x32 20" lines of tests/kat_vectors in Random123, by D. E. Shaw Research. Each is a row here.
  const std::vector<Column> inputs{
      {0, 0xffffffff, 0x243f6a88}, {0, 0xffffffff, 0x85a308d3}, {0, 0xffffffff, 0x13198a2e},
      {0, 0xffffffff, 0x03707344}, {0, 0xffffffff, 0xa4093822}, {0, 0xffffffff, 0x299f31d0},
      {0, 0xffffffff, 0x082efa98}, {0, 0xffffffff, 0xec4e6c89},
  };
  const std::vector<Column> answers{
      {0x9c6ca96a, 0x2a881696, 0x59cd1dbb},
      {0xe17eae66, 0x57012287, 0xb8879579},
      {0xfc10ecd4, 0xf6c7446e, 0x86b5d00c},
      {0x5256a7d8, 0xa16a6732, 0xac8b6d84},
  };
  for (const Form& form : {fused_vectors, scalar_target}) {
    const Kernels kernels(form, {block_word(0), block_word(1), block_word(2), block_word(3)});
    for (std::size_t word = 0; word < answers.size(); ++word) CHECK(kernels.run(word, inputs) == answers[word]);
  }
}

TEST_CASE("uniform is the oracle's exactly, and normal to rounding") {
  using language::Op;
  const std::vector<Column> inputs = combinations(std::vector(2, edge_values(DType::u64)));
  for (const Form& form : {fused_vectors, plain_vectors, fused_scalars, scalar_target}) {
    const Kernels kernels(form, {operation(Op::uniform, {DType::u64, DType::u64}, DType::f32),
                                 operation(Op::normal, {DType::u64, DType::u64}, DType::f32)});
    check_rows(kernels, 0, inputs, [](auto operands) { return oracle::operate(Op::uniform, operands); });
    const Column normal = kernels.run(1, inputs);
    for (std::size_t row = 0; row < normal.size(); ++row) {
      const std::array operands{scalar_of(DType::u64, inputs[0][row]), scalar_of(DType::u64, inputs[1][row])};
      // The angle is rounded to f32, so the error goes with the radius, which is below 6, and not with the result.
      CHECK(std::abs(real_of(DType::f32, normal[row]) - oracle::operate(Op::normal, operands).real()) < 4e-6);
    }
  }
}

}  // namespace
}  // namespace arrayjit::test
