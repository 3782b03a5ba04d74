#include "sdk/dialect.hpp"

namespace arrayjit::sdk {

Dialect gpu_c() {
  Dialect dialect = scalar_c();
  // Neither NVRTC nor OpenCL has -fno-strict-aliasing or -fwrapv.
  for (const std::string type : {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"}) {
    dialect.declare(type + "_cell", "typedef " + type + " __attribute__((may_alias)) " + type + "_cell;");
  }
  dialect.prefer({
      {"add_i??", "($T)(($U)$a + ($U)$b)"},
      {"sub_i??", "($T)(($U)$a - ($U)$b)"},
      {"mul_i??", "($T)(($U)$a * ($U)$b)"},
      {"neg_i??", "($T)-($U)$a"},
      {"shl_i??", "($T)(($U)$a << $b)"},
      {"scalar_*", "scalar_$i"},
      {"scratch_*", "$T_cell* $v = ($T_cell*)(scratch + $i)"},
  });
  dialect.scalar_parameter = "i64 scalar_$i";
  dialect.scratch = "char scratch[$i] __attribute__((aligned(16)))";
  dialect.kernel_end = "}\n";
  return dialect;
}

Dialect cuda_family() {
  Dialect dialect = gpu_c();
  dialect.declare("with_bits_of",
                  "template <typename To, typename From>\n"
                  "__device__ inline To with_bits_of(From from) {\n"
                  "  union { From from; To to; } both = {from};\n"
                  "  return both.to;\n"
                  "}");
  dialect.prefer({
      {"constant_f??", "with_bits_of<$T>(($U)$i)"},
      {"bitcast_*", "with_bits_of<$T>($a)"},
      {"group_*", "blockIdx.x"},
      {"thread_*", "threadIdx.x"},
      {"buffer_*", "$T_cell* $v = ($T_cell*)buffer_$i"},
      // Aligned so that the compiler can join neighbouring loads.
      {"workgroup_buffer_*", "__shared__ $T $v[$i] __attribute__((aligned(16)))"},
      {"barrier_*", "__syncthreads()"},
      {"atomic_swap_if_*", "($T)atomicCAS(($U*)($a + $b), ($U)$c, ($U)$d)"},
      {"atomic_add_[iu]??", "atomicAdd(($U*)($a + $b), ($U)$c)"},
      {"atomic_add_f64", "atomicAdd((f64*)($a + $b), $c)"},
  });
  dialect.kernel_begin = "extern \"C\" __global__ void __launch_bounds__($w) $k($p) {\n";
  dialect.buffer_parameter = "void* buffer_$i";
  return dialect;
}

}  // namespace arrayjit::sdk
