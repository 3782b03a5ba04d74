// The type of every operation on every type, against tables written from the manual's rules. The random programs cannot
// see a fault here, since the compiler and the interpreter would share it.

#include <array>
#include <sstream>

#include "example.hpp"

namespace arrayjit::example {
namespace {

constexpr std::array all_types{"bool", "u8",     "u16",    "i8",  "i16",  "i32", "u32", "i64",
                               "u64",  "f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64"};

// A row has the result for each of `all_types`, or "-" where that is refused.
// clang-format off
constexpr const char* computed =      "i32 i32 i32 i32 i32 i32 u32 i64 u64 f32 f32 f32 f32 f32 f64";
constexpr const char* with_unsigned = computed;
constexpr const char* with_signed =   "i32 i32 i32 i32 i32 i32 i64 i64 -   f32 f32 f32 f32 f32 f64";
constexpr const char* with_u32 =      "u32 u32 u32 i64 i64 i64 u32 i64 u64 f32 f32 f32 f32 f32 f64";
constexpr const char* with_i64 =      "i64 i64 i64 i64 i64 i64 i64 i64 -   f32 f32 f32 f32 f32 f64";
constexpr const char* with_u64 =      "u64 u64 u64 -   -   -   u64 -   u64 f32 f32 f32 f32 f32 f64";
constexpr const char* with_float =    "f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f64";
constexpr const char* float_needed =  "f32 f32 f32 f32 f32 f64 f64 f64 f64 f32 f32 f32 f32 f32 f64";
constexpr const char* with_wide =     "f64 f64 f64 f64 f64 f64 f64 f64 f64 f32 f32 f32 f32 f32 f64";
constexpr const char* with_f64 =      "f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64";
constexpr const char* f64_if_needed = with_wide;
constexpr const char* summed =        "i64 i64 i64 i64 i64 i64 i64 i64 u64 f32 f32 f32 f32 f32 f64";
constexpr const char* with_2_to_31 =  "i64 i64 i64 i64 i64 i64 u32 i64 u64 f32 f32 f32 f32 f32 f64";
// clang-format on

/// For each of `all_types`, the row of results when it meets each of them.
constexpr std::array meetings{with_unsigned, with_unsigned, with_unsigned, with_signed, with_signed,
                              with_signed,   with_u32,      with_i64,      with_u64,    with_float,
                              with_float,    with_float,    with_float,    with_float,  with_f64};

/// The same where a float is needed.
constexpr std::array quotients{float_needed, float_needed, float_needed, float_needed, float_needed,
                               with_wide,    with_wide,    with_wide,    with_wide,    with_float,
                               with_float,   with_float,   with_float,   with_float,   with_f64};

std::string result_type(const std::string& declarations, const std::string& expression) {
  try {
    const language::Program program = checked(declarations + "; out y; y = " + expression);
    return std::string(name_of(program[std::get<language::Statement>(program.routines.at(0).body.at(0)).value].type));
  } catch (const Error& error) {
    CHECK(doctest::String(error.what()) == doctest::Contains("no type holds both u64 and a signed value"));
    return "-";
  }
}

/// Checks the type of `expression` with `x` of each type in turn, and `other` of the type given.
void check_row(const std::string& expression, const char* row, const std::string& other = "bool") {
  std::istringstream expected(row);
  for (const std::string type : all_types) {
    std::string result;
    expected >> result;
    INFO(expression, ", where x is ", type, " and other is ", other);
    CHECK(result_type("in x: " + type + "; in other: " + other, expression) == result);
  }
}

}  // namespace

TEST_CASE("every two types meet as the manual says") {
  for (std::size_t row = 0; row < all_types.size(); ++row) {
    const std::string other = all_types[row];
    for (const char* expression : {"x + other", "x - other", "x * other", "x // other", "x % other", "x ** other",
                                   "max(x, other)", "min(x, other)", "clamp(x, other, other)"}) {
      check_row(expression, meetings[row], other);
    }
    if (other != "bool") check_row("where(x, x, other)", meetings[row], other);
    for (const char* expression : {"x / other", "atan2(x, other)", "fma(x, x, other)"}) {
      check_row(expression, quotients[row], other);
    }
  }
}

TEST_CASE("every type meets constants and indices as the manual says") {
  for (const char* expression : {"x + 1", "2147483647 * x", "x ** 2", "x ** 9", "relu(x)"})
    check_row(expression, computed);
  check_row("x + -1", with_signed);
  check_row("x + 2147483648", with_2_to_31);
  check_row("x + 4294967296", summed);
  check_row("x + -2147483649", with_i64);
  check_row("max[i < 2](x + i)", with_i64);
  for (const char* expression : {"x + 0.5", "x / 2", "x ** -1", "x ** 2.0", "x * sqrt(4)"}) {
    check_row(expression, float_needed);
    check_row(expression, f64_if_needed, "f64");
  }
}

TEST_CASE("every function and reduction of every type has the type that the manual says") {
  for (const std::string function :
       {"+", "-", "abs", "sign", "floor", "ceil", "round", "trunc", "max[i < 2]", "min[i < 2]"}) {
    check_row(function + "(x)", computed);
  }
  for (const std::string function : {"sqrt", "rsqrt", "exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos",
                                     "tan", "tanh", "erf", "sigmoid", "mean[i < 2]"}) {
    check_row(function + "(x)", float_needed);
    check_row(function + "(x)", f64_if_needed, "f64");
  }
  for (const char* expression : {"sum[i < 2](x)", "prod[i < 2](x)"}) check_row(expression, summed);
  for (const std::string type : all_types) {
    CAPTURE(type);
    CHECK(result_type("in x: " + type, "x") == type);
    for (const char* expression : {"argmax[i < 2](x)", "argmin[i < 2](x)"})
      CHECK(result_type("in x: " + type, expression) == "i64");
    for (const char* expression :
         {"x < x", "x == 1", "not x", "x and x", "x or x", "isnan(x)", "any[i < 2](x)", "all[i < 2](x)"}) {
      CHECK(result_type("in x: " + type, expression) == "bool");
    }
  }
}

}  // namespace arrayjit::example
