#include "compiler.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "sdk/system.hpp"
#include "toolkit.hpp"

namespace arrayjit::cuda {
namespace {

/// The hardware's f32 atomic add flushes subnormals. With an addend this large, that cannot change the sum: a subnormal
/// is under half of the addend's last place, and a sum that cancels is zero or normal.
constexpr const char* exact_atomic_add = R"(__device__ inline void add_exactly(f32* cell, f32 addend) {
  if (addend >= 0x1p-100f || addend <= -0x1p-100f) {
    atomicAdd(cell, addend);
    return;
  }
  for (u32 seen = *(volatile u32*)cell, expected = ~seen; seen != expected;) {
    expected = seen;
    const u32 sum = with_bits_of<u32>(with_bits_of<f32>(expected) + addend);
    if (sum != expected) seen = atomicCAS((u32*)cell, expected, sum);
  }
})";

/// NVRTC turns `x < 0 ? x : 0` into a minimum, which gives -0 for -0. So it must not see that a constant is a zero. The
/// assembler still does.
constexpr const char* constant_hiding_zero = R"(template <typename Real, typename Bits>
__device__ inline Real constant_of(Bits bits) {
  u32 hidden = 0;
  if (bits << 1 == 0) asm("" : "+r"(hidden));
  return with_bits_of<Real>(bits | hidden);
})";

sdk::Dialect cuda_dialect() {
  sdk::Dialect dialect = sdk::cuda_family();
  dialect.declare("add_exactly", exact_atomic_add);
  dialect.declare("constant_of", constant_hiding_zero);
  dialect.prefer({
      {"constant_f??", "constant_of<$T>(($U)$i)"},
      // PTX's own negation makes any NaN of a NaN.
      {"neg_f??", "with_bits_of<$T>(with_bits_of<$U>($a) ^ ~(~($U)0 >> 1))"},
      {"atomic_add_f32", "add_exactly((f32*)($a + $b), $c)"},
      {"subgroup_shuffle_*", "__shfl_sync(0xffffffffu, $a, $b)"},
  });
  return dialect;
}

/// Whether a user's flag is about how floats are rounded. Later flags cannot undo all that --use_fast_math does.
bool bears_on_rounding(const std::string& flag) {
  return std::ranges::any_of(std::array{"-use_fast_math", "-fmad", "-ftz", "-prec-"},
                             [&](const char* name) { return flag.find(name) <= 1; });
}

/// Tegra's GPUs share no cubins with others of their major version.
bool is_tegra(int capability) { return std::ranges::count(std::array{53, 62, 72, 87, 101, 110}, capability) != 0; }

}  // namespace

Compiler::Compiler(const std::string& directory, std::string flags)
    : nvrtc_(open_cuda("NVRTC", "libnvrtc", directory)),
      helper_("arrayjit-nvrtc", nvrtc_.library().path()),
      flags_(std::move(flags)),
      dialect_(cuda_dialect()),
      known_(result_of(nvrtc_.nvrtcGetNumSupportedArchs)) {
  nvrtc_.nvrtcGetSupportedArchs(known_.data());
}

std::string Compiler::architecture_for(int major, int minor) const {
  const int device = 10 * major + minor;
  const auto newer = std::ranges::upper_bound(known_, device);
  if (newer == known_.begin() || newer[-1] == device) return "sm_" + std::to_string(device);
  return "compute_" + std::to_string(newer[-1]);
}

std::vector<std::string> Compiler::architectures_running_on(int major, int minor, int driver_version) const {
  const int device = 10 * major + minor;
  std::vector<std::string> cubins;
  std::vector<std::string> ptx;
  for (const int known : std::vector(known_.rbegin(), known_.rend())) {
    if (known > device) continue;
    const auto add = [&](const char* suffix, bool has_cubin) {
      if (has_cubin) cubins.push_back("sm_" + std::to_string(known) + suffix);
      ptx.push_back("compute_" + std::to_string(known) + suffix);
    };
    const bool is_of_family = known == device || (known / 10 == major && !is_tegra(known) && !is_tegra(device));
    if (known == device && known >= 90) add("a", true);
    if (is_of_family && known >= 100) add("f", true);
    add("", is_of_family);
  }
  // A driver cannot read the PTX of a later toolkit.
  if (driver_version >= version()) cubins.insert(cubins.end(), ptx.begin(), ptx.end());
  return cubins;
}

std::string Compiler::identity() const { return sdk::file_identity(nvrtc_.library().path()) + flags_; }

void Compiler::require_known(const std::string& architecture) const {
  std::string plain = architecture;
  if (plain.ends_with('a') || plain.ends_with('f')) plain.pop_back();  // With the features of one chip, or family.
  std::string names;
  for (const int known : known_) {
    const std::string number = std::to_string(known);
    if (plain == "sm_" + number || plain == "compute_" + number) return;
    names.append(names.empty() ? "sm_" : ", sm_").append(number);
  }
  throw std::runtime_error("unknown architecture '" + architecture + "'; NVRTC " + nvrtc_.release() + " has " + names);
}

aj_target Compiler::target(const std::string& architecture) const {
  require_known(architecture);
  aj_target target{};
  target.subgroup = 32;
  target.workgroup_bytes = 48 << 10;  // The most that a kernel may declare with a fixed size, on any of them.
  return target;
}

std::vector<std::string> Compiler::flags_for(const std::string& architecture, sdk::Author author) const {
  std::vector<std::string> flags = sdk::words_of(flags_);
  if (author == sdk::Author::host) {
    std::erase_if(flags, bears_on_rounding);
    flags.insert(flags.end(),
                 {"--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "--disable-warnings"});
  }
  flags.insert(flags.end(), {"--gpu-architecture=" + architecture, "--ptxas-options=--verbose"});
  // The host has a cache. NVRTC's own would start the driver, and leave ptxas's report out of the log.
  if (version() >= 12090) flags.emplace_back("--no-cache");
  return flags;
}

sdk::Compiled Compiler::compile(const std::string& architecture, const std::string& source, sdk::Author author) const {
  require_known(architecture);
  return helper_.compile(source, flags_for(architecture, author));
}

}  // namespace arrayjit::cuda
