#include "opencl_c.hpp"

#include <string>

namespace arrayjit::opencl {
namespace {

void declare_types(sdk::Dialect& dialect) {
  dialect.declare("i64", "typedef long i64;");
  dialect.declare("u64", "typedef ulong u64;");
  dialect.declare("f64", "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\ntypedef double f64;");
  using Names = std::pair<std::string, std::string>;
  for (const auto& [ours, theirs] : {Names{"i8", "char"},
                                     {"i16", "short"},
                                     {"i32", "int"},
                                     {"i64", "long"},
                                     {"u8", "uchar"},
                                     {"u16", "ushort"},
                                     {"u32", "uint"},
                                     {"u64", "ulong"},
                                     {"f32", "float"},
                                     {"f64", "double"}}) {
    dialect.declare("as_" + ours, "#define as_" + ours + " as_" + theirs);
  }
}

/// OpenCL has no atomics on floats. The first guess is zero, since a plain load would race with the other threads.
std::string adding_by_swaps(const std::string& bits) {
  const std::string real = "f" + bits;
  const std::string word = "u" + bits;
  return "void atomic_add_" + real + "(__global " + word + "* place, " + real + " addend) {\n" +  //
         "  " + word + " guess, seen = 0;\n" +                                                    //
         "  do {\n" +                                                                             //
         "    guess = seen;\n" +                                                                  //
         "    seen = swap_if_" + word + "(place, guess, as_" + word + "(as_" + real + "(guess) + addend));\n" +
         "  } while (seen != guess);\n}";
}

void declare_atomics(sdk::Dialect& dialect) {
  const std::string wide = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n";
  dialect.declare("swap_if_u32", "#define swap_if_u32 atomic_cmpxchg");
  dialect.declare("swap_if_u64", wide + "#define swap_if_u64 atom_cmpxchg");
  dialect.declare("atomic_add_u32", "#define atomic_add_u32 atomic_add");
  dialect.declare("atomic_add_u64", wide + "#define atomic_add_u64 atom_add");
  dialect.declare("atomic_add_f32", adding_by_swaps("32"));
  dialect.declare("atomic_add_f64", adding_by_swaps("64"));
}

}  // namespace

sdk::Dialect opencl_c(bool divide_in_f64) {
  sdk::Dialect dialect = sdk::gpu_c();
  dialect.preamble = "#pragma OPENCL FP_CONTRACT OFF\n";
  dialect.f32_suffix = "";
  declare_types(dialect);
  declare_atomics(dialect);
  dialect.prefer({
      {"constant_f??", "as_$T(($U)$i)"},
      {"bitcast_*", "as_$T($a)"},
      {"neg_f??", "as_$T(as_$U($a) ^ ~(~($U)0 >> 1))"},  // On NVIDIA's GPUs, minus makes any NaN of a NaN.
      {"group_*", "get_group_id(0)"},
      {"thread_*", "get_local_id(0)"},
      {"buffer_*", "__global $T_cell* $v = (__global $T_cell*)(buffer_$i + offset_$i)"},
      {"workgroup_buffer_*", "__local $T $v[$i] __attribute__((aligned(16)))"},
      {"barrier_*", "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"},
      {"atomic_swap_if_*", "($T)swap_if_$U((__global $U*)($a + $b), ($U)$c, ($U)$d)"},
      {"atomic_add_f??", "atomic_add_$T((__global $U*)($a + $b), $c)"},
      {"atomic_add_*", "atomic_add_$U((__global $U*)($a + $b), ($U)$c)"},
  });
  // An f64 has more than twice the bits of an f32, so rounding twice gives the same as rounding once.
  if (divide_in_f64) dialect.prefer({{"div_f32", "(f32)((f64)$a / (f64)$b)"}, {"sqrt_f32", "(f32)sqrt((f64)$a)"}});

  dialect.kernel_begin = "__kernel __attribute__((reqd_work_group_size($w, 1, 1))) void $k($p) {\n";
  dialect.buffer_parameter = "__global char* buffer_$i, u64 offset_$i";
  return dialect;
}

}  // namespace arrayjit::opencl
