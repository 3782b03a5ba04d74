// What a kernel's source is compiled after: enough of CUDA C++ and HIP, on the CPU. Library headers would triple the
// time. STAND_IN_WARP is the number of lanes.

#include "interface.hpp"

#define STAND_IN_UNCHECKED __attribute__((no_sanitize("thread")))

extern "C" {
arrayjit::stand_in::State stand_in_state;
}

// ---- Checks. The sanitizers' instrumentation calls these, in place of their own run-time libraries. ----------------

#define STAND_IN_HOOK extern "C" __attribute__((visibility("hidden"))) STAND_IN_UNCHECKED void
#define STAND_IN_ACCESS(name, bytes, alignment) \
  STAND_IN_HOOK __tsan_##name(void* address) { stand_in_state.services.touch(address, bytes, alignment); }
#define STAND_IN_ACCESSES(bytes) STAND_IN_ACCESS(read##bytes, bytes, bytes) STAND_IN_ACCESS(write##bytes, bytes, bytes)
#define STAND_IN_UNALIGNED(bytes) \
  STAND_IN_ACCESS(unaligned_read##bytes, bytes, 1) STAND_IN_ACCESS(unaligned_write##bytes, bytes, 1)
#define STAND_IN_OVERFLOW(name, ...) \
  STAND_IN_HOOK __ubsan_handle_##name##_overflow(__VA_ARGS__) { stand_in_state.services.fault("signed overflow"); }

STAND_IN_ACCESSES(1)
STAND_IN_ACCESSES(2)
STAND_IN_ACCESSES(4)
STAND_IN_ACCESSES(8)
STAND_IN_ACCESS(read16, 16, 8)
STAND_IN_ACCESS(write16, 16, 8)
#ifdef __clang__
STAND_IN_UNALIGNED(2)
STAND_IN_UNALIGNED(4)
STAND_IN_UNALIGNED(8)
STAND_IN_UNALIGNED(16)
#endif
STAND_IN_HOOK __tsan_read_range(void* address, long bytes) { stand_in_state.services.touch(address, bytes, 1); }
STAND_IN_HOOK __tsan_write_range(void* address, long bytes) { stand_in_state.services.touch(address, bytes, 1); }
STAND_IN_HOOK __tsan_init() {}
STAND_IN_HOOK __tsan_func_entry(void*) {}
STAND_IN_HOOK __tsan_func_exit(void*) {}
STAND_IN_OVERFLOW(add, void*, void*, void*)
STAND_IN_OVERFLOW(sub, void*, void*, void*)
STAND_IN_OVERFLOW(mul, void*, void*, void*)
STAND_IN_OVERFLOW(divrem, void*, void*, void*)
STAND_IN_OVERFLOW(negate, void*, void*)

// ---- Entries --------------------------------------------------------------------------------------------------------

namespace arrayjit::stand_in {
namespace {  // Else a static member would stop the module from ever being unloaded.

template <typename... Parameters>
struct Signature {
  static constexpr unsigned long bytes[] = {sizeof(Parameters)..., 0};

  STAND_IN_UNCHECKED Signature(void (*kernel)(Parameters...), Parameters... arguments) { kernel(arguments...); }

  STAND_IN_UNCHECKED static void call(void (*kernel)(), void* const* arguments) {
    // Braces, unlike parentheses, evaluate from left to right.
    Signature{reinterpret_cast<void (*)(Parameters...)>(kernel), *static_cast<Parameters*>(*arguments++)...};
  }
};

template <typename... Parameters>
Signature<Parameters...> signature_of(void (*kernel)(Parameters...));

constexpr unsigned most_threads(unsigned threads = 0, unsigned /*blocks*/ = 0) { return threads; }

template <typename To, typename From>
To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

template <typename T>
T shuffle(unsigned long long lanes, T value, int source) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = stand_in_state.services.shuffle(lanes, bits, source);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace
}  // namespace arrayjit::stand_in

#define STAND_IN_ENTRY(name, ...)                                                                 \
  extern "C" const arrayjit::stand_in::Entry stand_in_kernel_##name = {                           \
      reinterpret_cast<void (*)()>(name), decltype(arrayjit::stand_in::signature_of(name))::call, \
      decltype(arrayjit::stand_in::signature_of(name))::bytes, arrayjit::stand_in::most_threads(__VA_ARGS__)};

// ---- The language ---------------------------------------------------------------------------------------------------

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static  // One block runs at a time.
#define __syncthreads() stand_in_state.services.barrier(__COUNTER__)
#define threadIdx stand_in_state.thread
#define blockIdx stand_in_state.block
#define blockDim stand_in_state.block_size
#define gridDim stand_in_state.grid_size

using size_t = decltype(sizeof 0);
constexpr int warpSize = STAND_IN_WARP;

#ifdef __CUDACC__
constexpr bool stand_in_atomics_flush = true;
#define STAND_IN_SHUFFLE(name, source)                                  \
  template <typename T>                                                 \
  T name##_sync(unsigned lanes, T value, int n, int width = warpSize) { \
    const int lane = stand_in_state.lane, place = lane % width;         \
    return arrayjit::stand_in::shuffle(lanes, value, source);           \
  }
#else
constexpr bool stand_in_atomics_flush = false;
#define STAND_IN_SHUFFLE(name, source)                          \
  template <typename T>                                         \
  T name(T value, int n, int width = warpSize) {                \
    const int lane = stand_in_state.lane, place = lane % width; \
    return arrayjit::stand_in::shuffle(0, value, source);       \
  }
#endif
STAND_IN_SHUFFLE(__shfl, lane - place + (n & (width - 1)))
STAND_IN_SHUFFLE(__shfl_up, place >= n ? lane - n : lane)
STAND_IN_SHUFFLE(__shfl_down, place + n < width ? lane + n : lane)
STAND_IN_SHUFFLE(__shfl_xor, (lane ^ n) < lane - place + width ? lane ^ n : lane)

// Threads take turns, so these need no lock. A swap lets the others in first, or no loop around one would ever repeat.
#define STAND_IN_ATOMICS(T)                                  \
  inline T atomicAdd(T* address, T value) {                  \
    const T old = *address;                                  \
    *address = static_cast<unsigned long long>(old) + value; \
    return old;                                              \
  }                                                          \
  inline T atomicCAS(T* address, T expected, T value) {      \
    stand_in_state.services.give_way();                      \
    const T old = *address;                                  \
    if (old == expected) *address = value;                   \
    return old;                                              \
  }
STAND_IN_ATOMICS(int)
STAND_IN_ATOMICS(unsigned)
STAND_IN_ATOMICS(unsigned long long)

inline double atomicAdd(double* address, double value) {
  const double old = *address;
  *address = old + value;
  return old;
}

/// NVIDIA's flushes subnormal operands and results.
inline float atomicAdd(float* address, float value) {
  const auto flush = [](float x) {
    return stand_in_atomics_flush && __builtin_fabsf(x) < __FLT_MIN__ ? __builtin_copysignf(0, x) : x;
  };
  const float old = *address;
  *address = flush(flush(old) + flush(value));
  return old;
}

inline float __int_as_float(int x) { return arrayjit::stand_in::bits_as<float>(x); }
inline float __uint_as_float(unsigned x) { return arrayjit::stand_in::bits_as<float>(x); }
inline int __float_as_int(float x) { return arrayjit::stand_in::bits_as<int>(x); }
inline unsigned __float_as_uint(float x) { return arrayjit::stand_in::bits_as<unsigned>(x); }
inline void __trap() { stand_in_state.services.fault("a trap"); }

#define STAND_IN_MATH_1(name) \
  float name##f(float);       \
  double name(double);
#define STAND_IN_MATH_2(name)  \
  float name##f(float, float); \
  double name(double, double);
// clang-format off
extern "C" {
STAND_IN_MATH_1(fabs) STAND_IN_MATH_1(sqrt) STAND_IN_MATH_1(floor) STAND_IN_MATH_1(ceil) STAND_IN_MATH_1(trunc)
STAND_IN_MATH_1(rint) STAND_IN_MATH_1(exp) STAND_IN_MATH_1(exp2) STAND_IN_MATH_1(expm1) STAND_IN_MATH_1(log)
STAND_IN_MATH_1(log2) STAND_IN_MATH_1(log1p) STAND_IN_MATH_1(sin) STAND_IN_MATH_1(cos) STAND_IN_MATH_1(tan)
STAND_IN_MATH_1(tanh) STAND_IN_MATH_1(erf) STAND_IN_MATH_2(fmod) STAND_IN_MATH_2(atan2) STAND_IN_MATH_2(pow)
STAND_IN_MATH_2(fmin) STAND_IN_MATH_2(fmax)
float fmaf(float, float, float);
double fma(double, double, double);
}
// clang-format on
