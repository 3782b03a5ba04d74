#include "gnu_c.hpp"

#include <array>
#include <initializer_list>
#include <utility>

namespace arrayjit::cc {
namespace {

using Rules = std::vector<sdk::Rule>;
using std::string;
using std::to_string;

void append(Rules& rules, std::initializer_list<sdk::Rule> more) { rules.insert(rules.end(), more); }

string vector_type(const string& element, int lanes) { return element + "x" + to_string(lanes); }

/// For a rule that makes up for gcc. clang finds the right instruction from the portable rule.
string gcc_with(const string& feature) { return "!__clang__ && " + feature; }

// In the order of their x86 rounding modes, which also have 8 added to keep them from raising exceptions.
struct Rounding {
  const char* name;
  const char* neon;
};
constexpr std::array<Rounding, 4> roundings = {
    {{"round", "frintn"}, {"floor", "frintm"}, {"ceil", "frintp"}, {"trunc", "frintz"}}};

void declare_vectors(sdk::Dialect& dialect) {
  constexpr int widest_register = 64;
  for (const string element : {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"}) {
    const int bytes = std::stoi(element.substr(1)) / 8;
    for (int lanes = 2; lanes * bytes <= widest_register; lanes *= 2) {
      const string type = vector_type(element, lanes);
      const auto declare = [&](const string& base, const string& name, const string& attribute) {
        dialect.declarations.push_back({name, "typedef " + base + " " + name + " __attribute__((" + attribute + "));"});
      };
      declare(element, type, "vector_size(" + to_string(lanes * bytes) + ")");
      declare(type, type + "_unaligned", "aligned(" + to_string(bytes) + ")");
    }
  }
}

/// A full x86 register of floats, with the pieces that its builtins' names are made of.
struct X86Register {
  X86Register(int bytes, int bits)
      : lanes(8 * bytes / bits),
        floats(vector_type("f" + to_string(bits), lanes)),
        mask(vector_type("i" + to_string(bits), lanes)),
        any(vector_type("?" + to_string(bits), lanes)),
        suffix((bits == 32 ? "ps" : "pd") + (bytes == 16 ? "" : to_string(8 * bytes))) {}

  string call(const string& builtin, const string& arguments) const {
    return "__builtin_ia32_" + builtin + suffix + "(" + arguments + ")";
  }

  int lanes;
  string floats;
  string mask;
  string any;  ///< A pattern for floats and integers alike.
  string suffix;
};

void add_sse_and_avx(Rules& rules, const X86Register& r, const string& basic, const string& recent) {
  const string as_floats = "(" + r.floats + ")";
  const string address = "(" + r.floats + "*)($a + $b)";
  const string masked = r.any + "_if_" + r.mask;
  append(rules, {
                    {"fma_" + r.floats, r.call("vfmadd", "$a, $b, $c"), "__FMA__"},
                    {"sqrt_" + r.floats, r.call("sqrt", "$a"), basic},
                    {"min_" + r.floats, r.call("min", "$a, $b"), basic},
                    {"max_" + r.floats, r.call("max", "$a, $b"), basic},
                    {"any_flag_of_" + r.mask, r.call("movmsk", as_floats + "$a") + " != 0", basic},
                    {"load_" + masked, "($T)" + r.call("maskload", address + ", $c"), "__AVX__"},
                    {"store_" + masked, r.call("maskstore", address + ", $d, " + as_floats + "$c"), "__AVX__"},
                });
  const string blend = "($T)" + r.call("blendv", as_floats + "$c, " + as_floats + "$b, " + as_floats + "$a");
  append(rules, {{"select_" + r.mask, blend, recent}, {"select_" + r.any + "_of_" + r.mask, blend, recent}});
  for (int mode = 8; const Rounding& rounding : roundings) {
    rules.push_back({rounding.name + ("_" + r.floats), r.call("round", "$a, " + to_string(mode++)), recent});
  }
}

/// These builtins take what to put in unselected lanes, a mask of bits, and 4 for the current rounding mode.
void add_avx512(Rules& rules, const X86Register& r, const string& size_letter) {
  const string feature = "__AVX512DQ__";
  const auto call = [&](const string& builtin, const string& arguments) {
    return "__builtin_ia32_" + builtin + r.suffix + "_mask(" + arguments + ")";
  };
  const auto bits_of = [&](const string& mask) {
    return "__builtin_ia32_cvt" + size_letter + "2mask512(" + mask + ")";
  };
  const string masked = r.any + "_if_" + r.mask;
  append(rules,
         {
             {"fma_" + r.floats, call("vfmadd", "$a, $b, $c, -1, 4"), feature},
             {"sqrt_" + r.floats, call("sqrt", "$a, $a, -1, 4"), gcc_with(feature)},
             {"sqrt_" + r.floats, r.call("sqrt", "$a, 4"), feature},
             {"min_" + r.floats, call("min", "$a, $b, $a, -1, 4"), gcc_with(feature)},
             {"min_" + r.floats, r.call("min", "$a, $b, 4"), feature},
             {"max_" + r.floats, call("max", "$a, $b, $a, -1, 4"), gcc_with(feature)},
             {"max_" + r.floats, r.call("max", "$a, $b, 4"), feature},
             {"any_flag_of_" + r.mask, bits_of("$a") + " != 0", feature},
             {"load_" + masked, "($T)" + call("loadu", "(void*)($a + $b), (" + r.floats + "){0}, " + bits_of("$c")),
              feature},
             {"store_" + masked, call("storeu", "(void*)($a + $b), (" + r.floats + ")$c, " + bits_of("$d")), feature},
         });
  for (int mode = 8; const Rounding& rounding : roundings) {
    const string arguments = "$a, " + to_string(mode++) + ", $a, -1, 4";
    rules.push_back({rounding.name + ("_" + r.floats),
                     "__builtin_ia32_rndscale" + r.suffix.substr(0, 2) + "_mask(" + arguments + ")", feature});
  }
}

/// gcc converts in halves or lane by lane, and does not see an integer MIN or MAX in a blend. Assembly serves where
/// builtins would need a name for each width.
void add_x86_for_gcc(Rules& rules) {
  const auto assembly = [&](const string& pattern, const string& instruction, const string& operands,
                            const string& feature = "__AVX2__") {
    const string text = "({ $T r; __asm__(\"" + instruction + R"(, %0" : "=v"(r) : )" + operands + "); r; })";
    rules.push_back({pattern, text, gcc_with(feature)});
  };
  const string in_register = R"("v"($a))";
  const string one = R"("vm"($a))";
  const string two = R"("v"($a), "vm"($b))";
  for (const auto& [sign, extension] : {std::pair<string, string>{"i", "s"}, {"u", "z"}}) {
    // Two lanes of 32 bits are less than the instruction would read.
    assembly("convert_[iu]32x[481]*_of_" + sign + "8x*", "vpmov" + extension + "xbd %1", one);
    assembly("convert_[iu]32x[481]*_of_" + sign + "16x*", "vpmov" + extension + "xwd %1", one);
    assembly("convert_[iu]64x*_of_" + sign + "32x*", "vpmov" + extension + "xdq %1", one);
    for (const string op : {"min", "max"}) {
      const string instruction = "vp" + op + (sign == "i" ? "s" : "u");
      assembly(op + "_" + sign + "32x[481]*", instruction + "d %2, %1", two);
      assembly(op + "_" + sign + "64x*", instruction + "q %2, %1", two, "__AVX512VL__");
    }
  }
  assembly("mul_u64x*_of_halves", "vpmuludq %2, %1", two);
  assembly("convert_f64x*_of_f32x*", "vcvtps2pd %1", one);
  assembly("convert_f64x*_of_i32x*", "vcvtdq2pd %1", one);

  assembly("convert_[iu]8x*_of_[iu]32x[481]*", "vpmovdb %1", in_register, "__AVX512VL__");
  assembly("convert_[iu]16x*_of_[iu]32x[481]*", "vpmovdw %1", in_register, "__AVX512VL__");
  assembly("convert_[iu]32x*_of_[iu]64x*", "vpmovqd %1", in_register, "__AVX512VL__");

  // gcc 12 and 13 take some of these shuffles for ones that stay within 16 bytes, and give wrong lanes.
  rules.push_back({"shuffle_f64x8", "($T)__builtin_shuffle(($U)$a, ($U)$b, ($U){$i})", gcc_with("__AVX512F__")});

  // Before AVX-512, narrowing is best done as a shuffle.
  for (const auto& [to, from] : {std::pair{8, 32}, {16, 32}, {32, 64}}) {
    for (const int bits : {128, 256}) {
      const string source = vector_type(to_string(from), bits / from);
      const string pieces = "(" + vector_type("u" + to_string(to), bits / to) + ")$a, ";
      rules.push_back({"convert_[iu]" + to_string(to) + "x*_of_[iu]" + source,
                       "($T)__builtin_shufflevector(" + pieces + pieces + "${" + to_string(from / to) + " * $l})",
                       gcc_with("__GNUC__ >= 12 && __SSSE3__")});
    }
  }
}

/// gcc and clang share no NEON builtins, so these are assembly.
void add_neon(Rules& rules) {
  const auto unary = [](const string& instructions) {
    return "({ $T r; __asm__(\"" + instructions + R"(" : "=w"(r) : "w"($a)); r; }))";
  };
  const auto add_floats = [&](const string& type, const string& lanes) {
    const string operands = " %0." + lanes + ", %1." + lanes;
    const string fma = "fmla" + operands + ", %2." + lanes;
    rules.push_back(
        {"fma_" + type, "({ $T r = $c; __asm__(\"" + fma + R"(" : "+w"(r) : "w"($a), "w"($b)); r; }))", "__aarch64__"});
    rules.push_back({"sqrt_" + type, unary("fsqrt" + operands), "__aarch64__"});
    for (const Rounding& rounding : roundings) {
      rules.push_back({rounding.name + ("_" + type), unary(rounding.neon + operands), "__aarch64__"});
    }
  };
  add_floats("f32x2", "2s");
  add_floats("f32x4", "4s");
  add_floats("f64x2", "2d");

  // clang would go through f64, and round twice.
  rules.push_back({"convert_f32x2_of_[iu]64x2", "($T){${$a[$l]}}", "__aarch64__"});

  const string gcc = gcc_with("__aarch64__");
  rules.push_back({"convert_f64x2_of_f32x2", unary("fcvtl %0.2d, %1.2s"), gcc});
  for (const auto& [sign, extend] : {std::pair<string, string>{"i", "sxtl"}, {"u", "uxtl"}}) {
    append(rules, {
                      {"convert_[iu]32x4_of_" + sign + "8x4",
                       unary(extend + " %0.8h, %1.8b; " + extend + " %0.4s, %0.4h"), gcc},
                      {"convert_[iu]32x4_of_" + sign + "16x4", unary(extend + " %0.4s, %1.4h"), gcc},
                      {"convert_[iu]64x2_of_" + sign + "32x2", unary(extend + " %0.2d, %1.2s"), gcc},
                  });
  }
}

/// Vectors on any processor. Arithmetic and comparisons are spelt as for scalars, and need no rules here.
void add_portable(Rules& rules) {
  const auto blend = [](const string& mask, const string& yes, const string& no) {
    return "({ $U m = ($U)(" + mask + "); ($T)((m & ($U)" + yes + ") | (~m & ($U)" + no + ")); })";
  };
  append(rules, {
                    {"constant_f??x*", "($T)($U){${$i}}"},
                    {"constant_*x*", "($T){${$i}}"},
                    {"broadcast_*", "($T){${$a}}"},
                    {"iota_*", "($T){${$l}}"},
                    {"extract_*", "$a[$i]"},
                    {"insert_*", "({ $T r = $a; r[$i] = $b; r; })"},
                    {"shuffle_*", "__builtin_shufflevector($a, $b, $i)", "__clang__ || __GNUC__ >= 12"},
                    {"shuffle_*_of_*",
                     "({ enum { n = sizeof $a / sizeof $a[0] }; const u8 at[] = {$i}; "
                     "($T){${(at[$l] < n ? $a : $b)[at[$l] % n]}}; })"},
                    {"shuffle_*", "__builtin_shuffle($a, $b, ($U){$i})"},
                    {"any_flag_of_i32x4", "(((u64x2)$a)[0] | ((u64x2)$a)[1]) != 0"},
                    {"any_*", "({ i64 r = 0; ${r |= $a[$l]}; r != 0; })"},

                    {"load_*x*_if_flag", "$c ? *($T_unaligned*)($a + $b) : ($T){0}"},
                    {"load_*_if_*x*", "($T){${$c[$l] ? $a[$b + $l] : 0}}"},
                    {"load_*x*", "*($T_unaligned*)($a + $b)"},
                    {"store_*x*_if_flag", "if ($d) *($T_unaligned*)($a + $b) = $c"},
                    {"store_*_if_*x*", "${$d[$l] && ($a[$b + $l] = $c[$l], 1)}"},
                    {"store_*x*", "*($T_unaligned*)($a + $b) = $c"},
                    {"prefetch_*", "__builtin_prefetch($a + $b)"},

                    {"select_*_of_flag", "$a ? $b : $c"},
                    {"select_*x*", blend("$a", "$b", "$c")},
                    {"min_*x*", blend("$a < $b", "$a", "$b")},
                    {"max_*x*", blend("$a > $b", "$a", "$b")},
                    {"convert_*x*", "__builtin_convertvector($a, $T)"},
                    {"bitcast_*x*", "($T)$a"},

                    {"fma_*x*", "($T){${fma$f($a[$l], $b[$l], $c[$l])}}"},
                    {"round_*x*", "($T){${rint$f($a[$l])}}"},
                });
  for (const string name : {"sqrt", "floor", "ceil", "trunc"}) {
    rules.push_back({name + "_*x*", "($T){${" + name + "$f($a[$l])}}"});
  }
}

}  // namespace

sdk::Dialect gnu_c() {
  // Where clang has builtins for any width, it is dropping those for x86.
  Rules rules = {
      {"fma_*x*", "__builtin_elementwise_fma($a, $b, $c)", "__clang_major__ >= 18"},
      {"sqrt_*x*", "__builtin_elementwise_sqrt($a)", "__clang_major__ >= 18"},
  };
  for (const int bits : {32, 64}) {
    add_sse_and_avx(rules, X86Register(16, bits), "__SSE2__", "__SSE4_1__");
    add_sse_and_avx(rules, X86Register(32, bits), "__AVX__", "__AVX__");
    add_avx512(rules, X86Register(64, bits), bits == 32 ? "d" : "q");
  }
  add_x86_for_gcc(rules);
  add_neon(rules);
  add_portable(rules);

  sdk::Dialect dialect = sdk::plain_c();
  dialect.prefer(rules);
  declare_vectors(dialect);
  return dialect;
}

}  // namespace arrayjit::cc
