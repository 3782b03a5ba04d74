#include <doctest/doctest.h>
#include <fmt/format.h>

#include "compiler/execute.hpp"
#include "compiler/pipeline.hpp"
#include "core/types.hpp"

namespace arrayjit::testing {
namespace {

using language::Op;

void agrees_on_any_bits(const std::string& text) {
  CAPTURE(text);
  const auto scramble = [](oracle::Arrays& inputs) {
    std::uint64_t state = 1;
    for (auto& [name, array] : inputs) {
      if (name == "x" || name == "s") continue;
      for (std::byte& byte :
           std::span(static_cast<std::byte*>(array.writable_data()), array.size() * size_of(array.dtype()))) {
        state = state * 6364136223846793005 + 1;
        byte = static_cast<std::byte>(state >> 56);
      }
    }
  };
  agrees_in(quick_settings(), text, 0, scramble);
  agrees_in({gpu_settings()[0]}, text, 0, scramble);
}

bool has_intermediate(const std::string& text, std::string_view name) {
  const compiler::Target laptop{.vector_bytes = 32, .fast_fma = true};
  const compiler::ScheduledProgram scheduled = compiler::run_pipeline(checked(text), laptop);
  return std::ranges::any_of(scheduled.program.arrays, [&](const auto& array) { return array.name.starts_with(name); });
}

TEST_CASE("the range of an operation on bits holds all of its values") {
  const std::vector<language::Interval> ranges{{0, 0}, {0, 5}, {3, 9}, {-6, -2}, {-3, 4}, {29, 34}, {61, 66}};
  for (const DType type : {DType::i32, DType::u32, DType::i64, DType::u64}) {
    language::Program program;
    const auto over = [&](language::Interval range) {
      const language::ExprId index = program.index(program.indices.add({"i", range.high - range.low + 1}));
      return program.cast(program.apply(Op::add, {index, program.integer(range.low)}), type);
    };
    const auto holds = [&](Op op, language::Interval first, language::Interval second) {
      std::vector operands{over(first), over(second)};
      operands.resize(traits_of(op).arity);
      const language::Interval range = program.range(program.apply(op, operands));
      for (std::int64_t a = first.low; a <= first.high; ++a) {
        for (std::int64_t b = second.low; b <= second.high; ++b) {
          const std::array values{oracle::integer(a, type), oracle::integer(b, type)};
          const std::int64_t result = oracle::operate(op, values).integer();
          if (result < range.low || result > range.high) return false;
        }
      }
      return true;
    };
    for (const language::OpTraits& traits : language::operations()) {
      if (traits.kind != language::OpKind::bits) continue;
      CAPTURE(traits.name);
      for (const language::Interval first : ranges) {
        for (const language::Interval second : ranges) CHECK(holds(traits.op, first, second));
      }
    }
  }
}

TEST_CASE("colliding updates of bits are right at every width") {
  for (const char* type : {"u8", "i16", "u32", "i64"}) {
    agrees_on_any_bits(
        fmt::format("in at: u8[40]; in v: {0}[40]; inout a, b, c: {0}[16]\n"
                    "a[at[i] & 15] &= v[i]; b[at[i] >> 4] |= v[i]; c[at[i] % 16] ^= v[i]",
                    type));
  }
}

TEST_CASE("Hamming distances count narrow elements a word at a time") {
  for (const std::string_view type : {"u8", "u16", "i8", "u32", "u64"}) {
    const std::string text =
        fmt::format("in a: {0}[5, 12]; in b: {0}[19, 12]; out y; y[i, j] = sum[w](popcount(a[i, w] ^ b[j, w]))", type);
    CHECK(has_intermediate(text, "words") == (type == "u8" || type == "u16"));
    agrees_on_any_bits(text);
  }
}

TEST_CASE("packed weights are read an element at a time, beside a copy of the vector that lies field by field") {
  for (const char* weight : {"q[o, k // 2] >> 4 * (k % 2) & 15", "q[o, k >> 2] >> ((k & 3) << 1) & 3",
                             "((q[o, k // 2] >> 4 * (k % 2) & 15) - 8) * s[o, k // 32]"}) {
    const std::string text =
        fmt::format("in q: u8[9, 48]; in s: f32[9, 3]; in x: f32[96]; out y; y[o] = 1 + sum[k](({}) * x[k])", weight);
    CHECK(has_intermediate(text, "x.fields"));
    agrees_on_any_bits(text);
  }
}

}  // namespace
}  // namespace arrayjit::testing
