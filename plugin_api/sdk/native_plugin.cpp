#include "sdk/native_plugin.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "sdk/library.hpp"
#include "sdk/system.hpp"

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

std::filesystem::path math_library() { return file_holding(reinterpret_cast<void*>(::erfcf)); }

NativePlugin::NativePlugin(const aj_host& host, std::span<const Architecture> levels, const std::string& chosen)
    : CpuPlugin(host), levels_(levels), device_(level(chosen.empty() ? "native" : chosen)) {
  if (!device_.runs_here) throw std::runtime_error("this processor cannot run code for " + device_.name);
  for (const Architecture& known : levels_) fingerprints_[known.name] = known.name + "\n";
  // Code that was linked against a newer one may need versions of its functions that this one lacks.
  add_to_fingerprint(file_identity(math_library()));
}

aj_target NativePlugin::target(const std::string& architecture) {
  const Architecture& named = level(architecture);
  aj_target target = scalar_cpu_target(fingerprints_.at(named.name).c_str());
  target.optional_ops = AJ_OPTIONAL_OP_BIT(AJ_OP_PREFETCH);
  target.flags = named.fast_fma ? AJ_TARGET_FAST_FMA : 0;
  target.vector_bytes = named.vector_bytes;
  target.vector_registers = named.vector_registers;
  return target;
}

std::unique_ptr<CpuLibrary> NativePlugin::load(const std::string& code) const { return load_library(code); }

const Architecture& NativePlugin::level(std::string_view architecture) const {
  const auto found = std::find_if(levels_.rbegin(), levels_.rend(), [&](const Architecture& candidate) {
    return architecture == "native" ? candidate.runs_here : architecture == candidate.name;
  });
  if (found != levels_.rend()) return *found;
  std::string message = "unknown architecture '" + std::string(architecture) + "'; the plugin compiles for native";
  for (const Architecture& known : levels_) message += ", " + known.name;
  throw std::runtime_error(message);
}

void NativePlugin::add_to_fingerprint(const std::string& identity) {
  for (auto& entry : fingerprints_) entry.second += identity;
}

}  // namespace arrayjit::sdk
