#include <doctest/doctest.h>

#include <atomic>
#include <limits>
#include <numeric>
#include <thread>

#include "api/fixtures.hpp"
#include "arrayjit/internal.hpp"
#include "compiler/pipeline.hpp"
#include "language/einsum/contraction.hpp"
#include "language/language.hpp"
#include "scratch.hpp"

namespace arrayjit::runtime {
namespace {

Array on_tcc(std::string_view subscripts, const std::vector<Array>& operands, const EinsumOutput& output = {}) {
  return einsum(subscripts, operands, output, on("tcc"));
}

/// Holds 1, 2, 3 and so on.
Array ramp(const Shape& shape) {
  Array array(DType::f32, shape);
  std::iota(array.values<float>().begin(), array.values<float>().end(), 1.0F);
  return array;
}

std::vector<Array> ramps(const std::vector<Shape>& shapes) {
  std::vector<Array> arrays;
  arrays.reserve(shapes.size());
  for (const Shape& shape : shapes) arrays.push_back(ramp(shape));
  return arrays;
}

TEST_CASE("einsum reads NumPy's notation") {
  struct Example {
    std::string subscripts;
    std::vector<Shape> operands;
    Shape shape;
    Floats values;
  };
  const std::vector<Example> examples = {
      {"ij,jk->ik", {{2, 2}, {2, 2}}, {2, 2}, {7, 10, 15, 22}},
      {" i j , j k -> k i ", {{2, 2}, {2, 2}}, {2, 2}, {7, 15, 10, 22}},
      {"i,i", {{3}, {3}}, {}, {14}},
      {"ba", {{2, 3}}, {3, 2}, {1, 4, 2, 5, 3, 6}},
      {"a,B", {{2}, {3}}, {3, 2}, {1, 2, 2, 4, 3, 6}},
      {"ii", {{3, 3}}, {}, {15}},
      {"iji->ji", {{2, 2, 2}}, {2, 2}, {1, 6, 3, 8}},
      {"ij->", {{2, 3}}, {}, {21}},
      {"ij,jk->k", {{2, 2}, {2, 2}}, {2}, {22, 32}},
      {"", {{}}, {}, {1}},
      {",i,", {{}, {2}, {}}, {2}, {1, 2}},
      {"i...", {{2, 3}}, {3, 2}, {1, 4, 2, 5, 3, 6}},
      {"i...i", {{2, 2, 2}}, {2}, {7, 11}},
      {"...i,...i", {{2, 1, 2}, {3, 2}}, {2, 3}, {5, 11, 17, 11, 25, 39}},
      {"...,i->i...", {{2}, {3}}, {3, 2}, {1, 2, 2, 4, 3, 6}},
      {"i->...i", {{2}}, {2}, {1, 2}},
      {"i...->i", {{2}}, {2}, {1, 2}},
      {"ij,jk", {{2, 1}, {2, 2}}, {2, 2}, {4, 6, 8, 12}},
      {"ij,jk", {{2, 0}, {0, 2}}, {2, 2}, {0, 0, 0, 0}},
      {"i,i->i", {{1}, {0}}, {0}, {}},
      {"ij,jk,kl", {{1, 2}, {2, 2}, {2, 1}}, {1, 1}, {27}},
  };
  for (const std::string backend : {"tcc", "native_queued", "native_discrete"}) {
    for (const Example& example : examples) {
      CAPTURE(backend);
      CAPTURE(example.subscripts);
      const Array result = einsum(example.subscripts, ramps(example.operands), {}, on(backend));
      CHECK(result.shape() == example.shape);
      CHECK(elements_of<float>(result) == example.values);
    }
  }
}

TEST_CASE("an error of einsum points into the subscripts") {
  CHECK_THROWS_WITH_AS(on_tcc("ij,jk->ik", ramps({{2, 3}, {4, 2}})),
                       "einsum:1:4: error: label 'j' is 3 on axis 1 of operand 0, but 4 on axis 0 of operand 1\n"
                       "ij,jk->ik\n"
                       "   ^",
                       Error);
  struct Mistake {
    std::string subscripts;
    std::vector<Shape> operands;
    std::string message;
  };
  const std::vector<Mistake> mistakes = {
      {"i1", {{2}}, "1:2: error: unexpected character"},
      {{'i', 0}, {{2}}, "1:2: error: unexpected character"},
      {"i..", {{2}}, "1:2: error: a '.' that is not part of '...'"},
      {"...i...", {{2}}, "1:5: error: a second '...'"},
      {"i- >i", {{2}}, "1:2: error: a '-' that is not part of '->'"},
      {"i->i,i", {{2}}, "1:5: error: there is only one output"},
      {"i,j", {{2}}, "1:3: error: the subscripts are for 2 operands, but 1 was given"},
      {"", {}, "1:1: error: the subscripts are for 1 operand, but 0 were given"},
      {"i,j", {{2}, {2, 2}}, "1:3: error: operand 1 has 2 axes, but 1 label"},
      {"ij...", {{2}}, "1:1: error: operand 0 has 1 axis, but 2 labels"},
      {"ii", {{1, 3}}, "1:2: error: label 'i' takes a diagonal of operand 0, but is 1 on axis 0 and 3 on axis 1"},
      {"...,...", {{2}, {3}}, "1:5: error: an axis of '...' is 2 on axis 0 of operand 0, but 3 on axis 0 of operand 1"},
      {"i->j", {{2}}, "1:4: error: label 'j' is in the output, but in no operand"},
      {"i->ii", {{2}}, "1:5: error: label 'i' is in the output twice"},
      {"...i->i", {{1, 2}}, "1:7: error: '...' stands for 1 axis of the operands, so the output needs a '...' too"},
      {"...", {Shape(33, 1)}, "operand 0 has 33 axes, and may have up to 32"},
      {std::string(64, ','), std::vector<Shape>(65), "1:65: error: there may be up to 64 operands"},
  };
  for (const Mistake& mistake : mistakes)
    CHECK_REFUSED(on_tcc(mistake.subscripts, ramps(mistake.operands)), mistake.message);
}

TEST_CASE("einsum promotes types as NumPy does") {
  using enum DType;
  const std::vector<std::array<DType, 4>> promotions = {{boolean, boolean, boolean, boolean},
                                                        {boolean, i8, i8, i8},
                                                        {i8, u8, u8, i16},
                                                        {u16, u8, u32, u32},
                                                        {i8, u32, u8, i64},
                                                        {u64, i8, i8, f64},
                                                        {i8, u8, f16, f16},
                                                        {i16, f16, f16, f32},
                                                        {i32, f32, f32, f64},
                                                        {bf16, u8, f8e5m2, bf16},
                                                        {f8e4m3, boolean, f8e4m3, f8e4m3},
                                                        {f8e4m3, f8e5m2, f8e4m3, f16},
                                                        {c64, i16, f32, c64},
                                                        {c64, i32, i8, c128},
                                                        {f64, c64, c64, c128},
                                                        {f16, bf16, f16, f32}};
  for (const auto& [a, b, c, promoted] : promotions) {
    const Array result = on_tcc("i,i,i", {convert(ramp({1}), a), convert(ramp({1}), b), convert(ramp({1}), c)});
    CHECK(name_of(result.dtype()) == name_of(promoted));
    CHECK(elements_of<std::complex<double>>(result) == std::vector<std::complex<double>>{1});
  }
}

TEST_CASE("einsum multiplies complex numbers without conjugating, and never makes them real") {
  using Complex = std::complex<float>;
  const Array z = array_of<Complex>({{1, 2}, {3, -1}});
  CHECK(on_tcc("i,i", {z, z}).values<Complex>()[0] == Complex(5, -2));
  CHECK_REFUSED(on_tcc("i,i", {z, z}, {.dtype = DType::f64}), "cannot hold every complex c64 of operand 0");
}

TEST_CASE("in einsum, integers wrap in the result's type, and bool is an or of ands") {
  const Array hundreds = array_of<std::int8_t>({100, 100});
  CHECK(on_tcc("i,i", {hundreds, hundreds}).values<std::int8_t>()[0] == 32);
  CHECK(on_tcc("i,i", {hundreds, hundreds}, {.dtype = DType::i16}).values<std::int16_t>()[0] == 20000);
  CHECK(on_tcc("i,i", {hundreds, hundreds}, {.out = Array(DType::f32, {})}).values<float>()[0] == 20000);
  const Array large = array_of<std::uint64_t>({std::numeric_limits<std::uint64_t>::max(), 3});
  CHECK(on_tcc("i,i", {large, large}).values<std::uint64_t>()[0] == 10);

  const Array trues = convert(array_of(std::vector<int>(256, 1)), DType::boolean);
  CHECK(on_tcc("i,i", {trues, trues}).values<bool>()[0]);
  CHECK_FALSE(on_tcc("i,i", {array_of<bool>({true, false}), array_of<bool>({false, true})}).values<bool>()[0]);
}

TEST_CASE("a sum over nothing is zero, whatever the other operands hold") {
  const Array nan = array_of<float>({std::numeric_limits<float>::quiet_NaN()});
  CHECK(elements_of<float>(on_tcc("i,j->j", {ramp({0}), nan}, {.out = ramp({1})})) == Floats{0});
}

TEST_CASE("einsum fills an out of any strides, even one that is an operand") {
  for (const std::string backend : every_kind_of_backend) {
    CAPTURE(backend);
    const Array a = ramp({2, 2});
    CHECK(einsum("ij,jk", {a, a}, {.out = a}, on(backend)).data() == a.data());
    CHECK(elements_of<float>(a) == Floats{7, 10, 15, 22});
    Floats memory(5, -1);
    einsum("ij->i", {a}, {.out = view(&memory[4], {2}, {-3})}, on(backend));
    CHECK(memory == Floats{-1, 37, -1, -1, 17});
    einsum("i->i", {ramp({1})}, {.out = view(memory.data(), {3})}, on(backend));
    CHECK(memory == Floats{1, 1, 1, -1, 17});
  }
}

TEST_CASE("an out or dtype that does not fit is refused, and out is left as it was") {
  const Array x = ramp({3});
  const Array out = ramp({1});
  CHECK_REFUSED(on_tcc("i->i", {x}, {.out = out}),
                "1:4: error: label 'i' is 3 on axis 0 of operand 0, but 1 on axis 0 of out");
  CHECK_REFUSED(on_tcc("i->", {x}, {.out = out}), "the output has 0 axes, but out has 1");
  CHECK_REFUSED(on_tcc("i", {out}, {out, DType::f64}), "dtype is f64, but out is f32");
  CHECK_REFUSED(on_tcc("i", {x}, {.dtype = DType::i64}), "dtype is i64, which cannot hold every f32 of operand 0");
  CHECK_REFUSED(on_tcc("i", {x}, {.out = Array(DType::f16, {3})}), "out is f16, which cannot hold every f32");
  CHECK_REFUSED(on_tcc("i", {x}, {.out = Array(DType::f32, {3}, {}, x.data())}), "out is read-only");
  CHECK_REFUSED(on_tcc("i", {x}, {.out = view(out.values<float>().data(), {3}, {0})}),
                "two of its elements in one place");
  CHECK_REFUSED(einsum("i", {x}, {}, on("absent")), "cannot start the backend 'absent'");
  CHECK(elements_of<float>(out) == Floats{1});
}

TEST_CASE("einsum does not copy out a broadcast operand") {
  const float two = 2;
  const Array too_large_to_copy = view(&two, {1 << 24, 1 << 24}, {0, 0});
  CHECK(on_tcc("ii", {too_large_to_copy}, {.dtype = DType::f64}).values<double>()[0] == 1 << 25);
}

TEST_CASE("einsum compiles once for each layout, and folds a transpose into the program") {
  const Scratch folder;
  const Options options{.backend = "cc", .config = folder.write("config.yaml", "cache: {directory: ./cache}\n")};
  const auto compiles = [&](const Array& matrix, const Floats& expected) {
    internal::clear_cache(options);
    CHECK(elements_of<float>(einsum("ij->i", {matrix}, {}, options)) == expected);
    return internal::cache_status(options).entries;
  };
  const Floats x = {1, 2, 3, 4, 5};
  CHECK(compiles(view(x.data(), {2, 2}), {3, 7}) == 1);
  CHECK(compiles(view(x.data(), {2, 2}, {3, 1}), {3, 9}) == 0);
  CHECK(compiles(view(x.data(), {2, 2}, {1, 2}), {4, 6}) == 1);
  CHECK(compiles(view(&x[1], {2, 2}), {5, 9}) == 0);
}

TEST_CASE("many threads may call einsum") {
  std::atomic<int> wrong = 0;
  const auto call = [&] {
    for (int round = 0; round < 60; ++round) {
      const int n = 1 + round % 6;
      wrong += 2 * on_tcc("t->", {ramp({n})}).values<float>()[0] != static_cast<float>(n * (n + 1));
    }
  };
  std::array threads = {std::thread(call), std::thread(call), std::thread(call)};
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
}

/// The operations in the compiler's plan, for operands that are all 300 x 300.
double planned_work(std::string_view subscripts, std::size_t operands, DType type) {
  const auto notation = language::read_notation(subscripts, std::vector<Shape>(operands, {300, 300}), {});
  const auto syntax = language::syntax_of(language::contraction(notation, std::vector(operands, type), type), "einsum");
  const auto planned = compiler::run_pipeline(language::check(*syntax, {}).program, {});
  double total = 0;
  for (const compiler::Group& group : planned.routines.front().plan.groups) {
    for (const language::Statement& statement : group.statements)
      total += compiler::work_of(planned.program, statement);
  }
  return total;
}

TEST_CASE("an einsum of a chain of matrices costs one product for each pair") {
  for (const DType type : {DType::f32, DType::f64, DType::f16, DType::i8, DType::i32, DType::u64, DType::boolean}) {
    CAPTURE(name_of(type));
    const double one = planned_work("ij,jk", 2, type);
    CHECK(one >= 300 * 300 * 300);
    CHECK(planned_work("ij,jk,kl,lm", 4, type) <= 3.03 * one);
    CHECK(planned_work("ab,bc,cd,de,ef,fg,gh,hi,ij,jk", 10, type) <= 9.09 * one);
    CHECK(planned_work("ij,jk->k", 2, type) < one / 50);
  }
}

TEST_CASE("einsum contracts a chain whose terms are too many to count") {
  std::string subscripts = "ab";
  for (char label = 'b'; label < 'y'; ++label) subscripts += {',', label, static_cast<char>(label + 1)};
  const Array shift(DType::i32, {7, 7});
  for (int i = 0; i < 7; ++i) shift.values<int>()[7 * i + (i + 1) % 7] = 1;
  const std::vector<int> power = elements_of<int>(on_tcc(subscripts, std::vector(24, shift)));
  for (int at = 0; at < 49; ++at) CHECK(power[at] == (at % 7 == (at / 7 + 24) % 7 ? 1 : 0));
}

}  // namespace
}  // namespace arrayjit::runtime
