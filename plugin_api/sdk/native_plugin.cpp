#include "sdk/native_plugin.hpp"

#include <cmath>

#include "sdk/library.hpp"
#include "sdk/system.hpp"

namespace arrayjit::sdk {

std::filesystem::path math_library() { return file_holding(reinterpret_cast<void*>(::erfcf)); }

NativePlugin::NativePlugin(const aj_host& host, std::span<const Architecture> levels, const std::string& chosen)
    : CpuPlugin(host), levels_(levels), device_(runnable_architecture(levels, chosen)) {
  for (const Architecture& known : levels_) fingerprints_[known.name] = known.name + "\n";
  // Code that was linked against a newer one may need versions of its functions that this one lacks.
  add_to_fingerprint(file_identity(math_library()));
}

aj_target NativePlugin::target(const std::string& architecture) {
  const Architecture& named = level(architecture);
  return vector_cpu_target(named, fingerprints_.at(named.name).c_str());
}

CpuCode NativePlugin::load(const aj_code& code) const { return kernels_in(load_library(code.bytes())); }

void NativePlugin::add_to_fingerprint(const std::string& identity) {
  for (auto& entry : fingerprints_) entry.second += identity;
}

}  // namespace arrayjit::sdk
