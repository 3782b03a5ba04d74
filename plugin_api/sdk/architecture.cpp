#include "sdk/architecture.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "sdk/cpu_plugin.hpp"

namespace arrayjit::sdk {
namespace {

std::vector<Architecture> list_architectures() {
#if defined(__x86_64__)
  // Features are listed one by one, because the levels' own names need gcc 11 or clang 12.
  const std::string v2 = "-msse4.2";
  const std::string v3 = v2 + " -mavx2 -mfma -mbmi -mbmi2";
  const std::string v4 = v3 + " -mavx512f -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512";
#define HAS(feature) (__builtin_cpu_supports(feature) != 0)
  const bool has_v2 = HAS("sse4.2");
  const bool has_v3 = has_v2 && HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2");
  const bool has_v4 = has_v3 && HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq");
#undef HAS
  return {
      {"x86-64", "", 16, 16, false, true},
      {"x86-64-v2", v2, 16, 16, false, has_v2},
      {"x86-64-v3", v3, 32, 16, true, has_v3},
      {"x86-64-v4", v4, 64, 32, true, has_v4},
  };
#elif defined(__aarch64__)
  return {{"armv8-a", "", 16, 32, true, true}};
#else
  return {{"generic", "", 0, 0, false, true}};
#endif
}

}  // namespace

std::span<const Architecture> architectures() {
  // Never destroyed: a stream may still be compiling while the process exits.
  static const auto* const all = new std::vector(list_architectures());
  return *all;
}

const Architecture& find_architecture(std::span<const Architecture> levels, std::string_view name) {
  const auto found = std::find_if(levels.rbegin(), levels.rend(), [&](const Architecture& candidate) {
    return name == "native" ? candidate.runs_here : name == candidate.name;
  });
  if (found != levels.rend()) return *found;
  std::string message = "unknown architecture '" + std::string(name) + "'; the plugin compiles for native";
  for (const Architecture& known : levels) message += ", " + known.name;
  throw std::runtime_error(message);
}

const Architecture& runnable_architecture(std::span<const Architecture> levels, std::string_view name) {
  const Architecture& found = find_architecture(levels, name.empty() ? "native" : name);
  if (!found.runs_here) throw std::runtime_error("this processor cannot run code for " + found.name);
  return found;
}

aj_target vector_cpu_target(const Architecture& level, const char* fingerprint) {
  aj_target target = scalar_cpu_target(fingerprint);
  target.optional_ops = AJ_OPTIONAL_OP_BIT(AJ_OP_PREFETCH);
  target.flags = level.fast_fma ? AJ_TARGET_FAST_FMA : 0;
  target.vector_bytes = level.vector_bytes;
  target.vector_registers = level.vector_registers;
  return target;
}

}  // namespace arrayjit::sdk
