#include <cmath>
#include <type_traits>

#include "sdk/dialect.hpp"

namespace arrayjit::sdk {
namespace {

template <typename Real, typename... Arguments>
MathFunction math_function(const char* name, Real (*function)(Arguments...)) {
  return {name, sizeof...(Arguments), std::is_same_v<Real, float>, reinterpret_cast<void (*)()>(function)};
}

std::string prototype(const MathFunction& function) {
  const std::string type = function.is_f32 ? "f32" : "f64";
  std::string text = type + " " + function.name + "(" + type;
  for (int argument = 1; argument < function.arity; ++argument) text += ", " + type;
  return text + ");";
}

}  // namespace

const std::vector<MathFunction>& math_functions() {
#define BOTH_WIDTHS(name) math_function(#name "f", ::name##f), math_function(#name, ::name)
  // Never destroyed, since the application's static destructors may compile too.
  static const auto& functions = *new std::vector<MathFunction>{
      BOTH_WIDTHS(fmod),  BOTH_WIDTHS(fma),   BOTH_WIDTHS(sqrt),  BOTH_WIDTHS(floor), BOTH_WIDTHS(ceil),
      BOTH_WIDTHS(trunc), BOTH_WIDTHS(rint),  BOTH_WIDTHS(exp),   BOTH_WIDTHS(exp2),  BOTH_WIDTHS(expm1),
      BOTH_WIDTHS(log),   BOTH_WIDTHS(log2),  BOTH_WIDTHS(log1p), BOTH_WIDTHS(sin),   BOTH_WIDTHS(cos),
      BOTH_WIDTHS(tan),   BOTH_WIDTHS(atan2), BOTH_WIDTHS(tanh),  BOTH_WIDTHS(erf),   BOTH_WIDTHS(pow),
  };
#undef BOTH_WIDTHS
  return functions;
}

Dialect scalar_c() {
  Dialect dialect;
  dialect.declarations = {
      {"flag", "typedef int flag;"},
      {"i8", "typedef signed char i8;"},
      {"i16", "typedef short i16;"},
      {"i32", "typedef int i32;"},
      {"i64", "typedef long long i64;"},
      {"u8", "typedef unsigned char u8;"},
      {"u16", "typedef unsigned short u16;"},
      {"u32", "typedef unsigned u32;"},
      {"u64", "typedef unsigned long long u64;"},
      {"f32", "typedef float f32;"},
      {"f64", "typedef double f64;"},
  };
  dialect.rules = {
      // Floats are given by their bits: C cannot spell a NaN's, and some compilers read decimals by the locale.
      {"constant_f??", "(union { $U bits; $T value; }){$i}.value"},
      {"constant_*", "$i"},
      {"scratch_*", "$T* $v = ($T*)((char*)scratch + $i)"},
      {"load_*_if_flag", "$c ? $a[$b] : 0"},
      {"load_*", "$a[$b]"},
      {"store_*_if_flag", "if ($d) $a[$b] = $c"},
      {"store_*", "$a[$b] = $c"},
      {"variable_*", "$a"},
      {"get_*", "$a"},
      {"set_*", "$a = $b"},

      {"add_*", "$a + $b"},
      {"sub_*", "$a - $b"},
      {"mul_*", "$a * $b"},
      {"div_*", "$a / $b"},
      {"rem_f??", "fmod$f($a, $b)"},
      {"rem_*", "$a % $b"},
      {"min_*", "$a < $b ? $a : $b"},
      {"max_*", "$a > $b ? $a : $b"},
      {"neg_*", "-$a"},
      {"and_*", "$a & $b"},
      {"or_*", "$a | $b"},
      {"xor_*", "$a ^ $b"},
      {"shl_*", "$a << $b"},
      {"shr_*", "$a >> $b"},
      {"eq_*", "$a == $b"},
      {"ne_*", "$a != $b"},
      {"lt_*", "$a < $b"},
      {"le_*", "$a <= $b"},
      {"select_*", "$a ? $b : $c"},
      {"convert_*", "($T)$a"},
      {"bitcast_*", "*($T*)&$a"},

      {"fma_*", "fma$f($a, $b, $c)"},
      {"round_*", "rint$f($a)"},
      {"atan2_*", "atan2$f($a, $b)"},
      {"pow_*", "pow$f($a, $b)"},
  };
  for (const std::string name : {"sqrt", "floor", "ceil", "trunc", "exp", "exp2", "expm1", "log", "log2", "log1p",
                                 "sin", "cos", "tan", "tanh", "erf"}) {
    dialect.rules.push_back({name + "_f??", name + "$f($a)"});
  }
  return dialect;
}

Dialect plain_c() {
  Dialect dialect = scalar_c();
  for (const MathFunction& function : math_functions()) dialect.declare(function.name, prototype(function));
  dialect.prefer({
      {"scalar_*", "scalars[$i]"},
      {"group_*", "group"},
      {"buffer_*", "$T* $v = ($T*)buffers[$i]"},
  });
  dialect.kernel_begin =
      "void $k(void* const* buffers, const i64* scalars, i64 begin, i64 end, void* scratch) {\n"
      "  for (i64 group = begin; group < end; ++group) {\n";
  dialect.kernel_end = "  }\n}\n";
  return dialect;
}

}  // namespace arrayjit::sdk
