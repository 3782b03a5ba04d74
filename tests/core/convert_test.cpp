#include <bit>
#include <cmath>
#include <complex>

#include "arrays.hpp"
#include "core/narrow.hpp"

namespace arrayjit {
namespace {

template <typename T>
double converted_through(DType type, T value) {
  return elements_of(convert(array_of<T>({value}), type))[0];
}

TEST_CASE("every type converts to every other") {
  for (const DType from : every_dtype) {
    for (const DType to : every_dtype) {
      const Array result = convert(convert(array_of<int>({0, 1, 1, 0, 0, 1}, {2, 3}), from), to);
      CHECK(result.dtype() == to);
      CHECK(result.shape() == Shape{2, 3});
      CHECK(elements_of<int>(result) == std::vector{0, 1, 1, 0, 0, 1});
    }
  }
}

TEST_CASE("conversion to the same type makes no copy, and to another takes any strides") {
  const Array array = array_of<int>({1, 2, 3});
  CHECK(convert(array, DType::i32).data() == array.data());
  CHECK(elements_of(view(&array.values<int>()[2], {3}, {-1})) == std::vector<double>{3, 2, 1});
}

TEST_CASE("a lossy conversion names the element, its value and the type") {
  CHECK_REFUSED(convert(array_of<double>({1, 2.5}), DType::i32), "element [1] is 2.5, which i32 cannot hold");
  CHECK_REFUSED(convert(array_of<float>({0.1F}), DType::i32), "is 0.1, which");
  const Array large(DType::i32, {50, 100});
  large.values<int>()[4217] = 300;
  CHECK_REFUSED(convert(large, DType::u8), "element [42, 17] is 300, which u8 cannot hold");
  const int scalar = -1;
  CHECK_REFUSED(convert(view(&scalar, {}), DType::u64), "the value is -1, which u64 cannot hold");
}

TEST_CASE("integers convert up to the very ends of their range") {
  CHECK(converted_through(DType::i8, -128.0) == -128);
  CHECK(converted_through(DType::i8, 127) == 127);
  CHECK(converted_through(DType::i64, -0x1p63) == -0x1p63);
  CHECK(converted_through(DType::u64, 0x1p64 - 2048) == 0x1p64 - 2048);
  CHECK(converted_through(DType::u8, -0.0) == 0);
  CHECK_REFUSED(converted_through(DType::i8, -129), "i8");
  CHECK_REFUSED(converted_through(DType::i8, 128.0), "i8");
  CHECK_REFUSED(converted_through(DType::i64, 0x1p63), "i64");
  CHECK_REFUSED(converted_through(DType::u64, 0x1p64), "u64");
  CHECK_REFUSED(converted_through(DType::i64, std::uint64_t{1} << 63), "i64");
  CHECK_REFUSED(converted_through(DType::i32, NAN), "nan");
  CHECK_REFUSED(converted_through(DType::i32, INFINITY), "inf");
}

TEST_CASE("only 0 and 1 convert to bool, while any other byte is true") {
  CHECK_REFUSED(converted_through(DType::boolean, 2), "bool");
  CHECK_REFUSED(converted_through(DType::boolean, 0.5), "bool");
  const std::uint8_t bytes[]{0, 255};
  CHECK(elements_of<int>(Array(DType::boolean, {2}, {}, bytes)) == std::vector{0, 1});
}

TEST_CASE("floats may round and underflow, but not overflow") {
  CHECK(converted_through(DType::f32, 0.1) == 0.1F);
  CHECK(converted_through(DType::f32, 1e-60) == 0);
  CHECK(converted_through(DType::f16, 65519) == 65504);
  CHECK_REFUSED(converted_through(DType::f32, 1e39), "1e+39, which f32");
  CHECK_REFUSED(converted_through(DType::f16, 65520), "65520, which f16");
  CHECK_REFUSED(converted_through(DType::f8e5m2, -61440.0), "f8e5m2");
  for (const DType type : {DType::f8e5m2, DType::f16, DType::bf16, DType::f32}) {
    CHECK(converted_through(type, -HUGE_VAL) == -HUGE_VAL);
    CHECK(std::isnan(converted_through(type, std::nan(""))));
    CHECK(std::signbit(converted_through(type, -0.0)));
  }
}

TEST_CASE("a value just past a tie rounds once, not by way of a wider float") {
  CHECK(converted_through(DType::f16, 2049 + 0x1p-30) == 2050);
  constexpr std::int64_t one = 1;
  CHECK(converted_through(DType::bf16, (one << 60) + (one << 52) + 1) == 0x1p60 + 0x1p53);
  CHECK(converted_through(DType::bf16, -(one << 60) - (one << 52)) == -0x1p60);
  CHECK(converted_through(DType::f32, (one << 60) + (one << 36) + 1) == 0x1p60 + 0x1p37);
}

TEST_CASE("narrow floats have their standard encodings") {
  CHECK(narrow_float_value(DType::f16, 0x3C00) == 1);
  CHECK(narrow_float_value(DType::f16, 0x0001) == 0x1p-24);
  CHECK(narrow_float_value(DType::f16, 0xFBFF) == -65504);
  for (std::uint16_t bits = 0; bits <= 0x7F80; ++bits) {
    REQUIRE(narrow_float_value(DType::bf16, bits) == std::bit_cast<float>(bits << 16));
  }
  for (std::uint16_t bits = 0; bits <= 0x7C; ++bits) {
    REQUIRE(narrow_float_value(DType::f8e5m2, bits) == narrow_float_value(DType::f16, bits << 8));
  }
}

TEST_CASE("between each two narrow floats, values go to the nearer and ties to the even one") {
  for (const DType type : {DType::f8e4m3, DType::f8e5m2, DType::f16, DType::bf16}) {
    for (std::uint16_t low = 0; std::isfinite(narrow_float_value(type, low + 1)); ++low) {
      const double tie = (narrow_float_value(type, low) + narrow_float_value(type, low + 1)) / 2;
      REQUIRE(narrow_float_bits(type, narrow_float_value(type, low)) == low);
      REQUIRE(narrow_float_bits(type, std::nextafter(tie, 0)) == low);
      REQUIRE(narrow_float_bits(type, tie) == low + low % 2);
      REQUIRE(narrow_float_bits(type, std::nextafter(tie, HUGE_VAL)) == low + 1);
    }
  }
}

TEST_CASE("f8e4m3 reaches 448, and has NaN but no infinity") {
  CHECK(narrow_float_value(DType::f8e4m3, 0x01) == 0x1p-9);
  CHECK(narrow_float_value(DType::f8e4m3, 0x78) == 256);
  CHECK(narrow_float_bits(DType::f8e4m3, -HUGE_VAL) == 0xFF);
  CHECK(converted_through(DType::f8e4m3, -464) == -448);
  CHECK(std::isnan(converted_through(DType::f8e4m3, std::nan(""))));
  CHECK_REFUSED(converted_through(DType::f8e4m3, 465), "465, which f8e4m3");
  CHECK_REFUSED(converted_through(DType::f8e4m3, HUGE_VAL), "inf, which f8e4m3");
}

using C64 = std::complex<float>;
using C128 = std::complex<double>;

TEST_CASE("real data converts to a complex type, and never back") {
  for (const DType real : every_dtype) {
    for (const DType type : {DType::c64, DType::c128}) {
      const Array array = convert(convert(array_of<int>({1, 0}), real), type);
      CHECK(elements_of<C128>(array) == std::vector<C128>{1, 0});
      CHECK_REFUSED(convert(array, real), "complex");
      CHECK_REFUSED(convert(Array(type, {0}), real), "complex");
    }
  }
}

TEST_CASE("each part of a complex number may round, but not overflow") {
  CHECK(elements_of<C64>(array_of<C128>({{0.1, -HUGE_VAL}})) == std::vector<C64>{{0.1F, -HUGE_VALF}});
  CHECK_REFUSED(convert(array_of<C128>({0, {1, -1e39}}), DType::c64), "element [1] is 1-1e+39j, which c64");
  CHECK_REFUSED(convert(array_of<double>({1e39}), DType::c64), "1e+39, which c64");
}

TEST_CASE_TEMPLATE("a complex array is aligned as its parts are, and is copied whole", Part, float, double) {
  using Complex = std::complex<Part>;
  alignas(16) const Part parts[]{0, 1, 2, 3, 4};
  const Array odd(dtype_of<Complex>(), {2}, {}, &parts[1]);
  CHECK(odd.is_dense());
  const Array reversed(dtype_of<Complex>(), {2}, {-1}, &parts[3]);
  CHECK(elements_of<Complex>(reversed) == std::vector<Complex>{{3, 4}, {1, 2}});
}

}  // namespace
}  // namespace arrayjit
