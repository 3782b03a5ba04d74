#include "compiler.hpp"

#include <fnmatch.h>

#include <stdexcept>

#include "runtime.hpp"
#include "sdk/system.hpp"

namespace arrayjit::hip {
namespace {

namespace fs = std::filesystem;

/// These go after the user's flags.
constexpr const char* exact_flags =
    "-w -fno-fast-math -ffp-contract=off -fno-gpu-flush-denormals-to-zero -fhip-fp32-correctly-rounded-divide-sqrt "
    "-mno-unsafe-fp-atomics";

sdk::Dialect hip_dialect() {
  sdk::Dialect dialect = sdk::cuda_family();
  dialect.prefer({
      {"atomic_add_f32", "atomicAdd((f32*)($a + $b), $c)"},
      {"subgroup_shuffle_*", "__shfl($a, $b)"},
  });
  // Whatever the flags, hiprtc 5 makes sqrtf one instruction that is a unit off and flushes subnormals. Rounding the
  // f64 root again gives the exact f32 one.
  if constexpr (HIP_VERSION_MAJOR < 6) dialect.prefer({{"sqrt_f32", "(f32)sqrt((f64)$a)"}});
  return dialect;
}

}  // namespace

Compiler::Compiler(const std::string& directory, std::string flags)
    : helper_("arrayjit-hiprtc",
              open_rocm("hiprtc", HIP_VERSION_MAJOR < 6 ? "libamdhip64" : "libhiprtc", directory).path()),
      flags_(std::move(flags)),
      dialect_(hip_dialect()) {
  // Kernels are scheduled for the width that `target` gives, and would shuffle the wrong lanes at another.
  if (flags_.find("wavefrontsize") != std::string::npos) {
    throw std::runtime_error("the option 'flags' may not set the wavefront size, which follows from the architecture");
  }
}

std::string Compiler::identity() const {
  std::string identity = sdk::file_identity(helper_.library());
  // hiprtc leaves the work to this library, which can be upgraded without it.
  for (const char* name : {"libamd_comgr.so.2", "libamd_comgr.so.3"}) {
    if (const fs::path path = helper_.library().parent_path() / name; fs::exists(path))
      identity += sdk::file_identity(path);
  }
  return identity + flags_;
}

aj_target Compiler::target(const std::string& architecture) const {
  // Only hiprtc knows which names exist, and it cannot be asked. Features may follow, as in gfx90a:xnack-.
  const std::string name = architecture.substr(0, architecture.find(':'));
  const bool is_gcn_or_cdna = fnmatch("gfx[7-9][0-9][0-9a-f]", name.c_str(), 0) == 0;
  const bool is_rdna = fnmatch("gfx1[0-9][0-9][0-9a-f]", name.c_str(), 0) == 0;
  if (!is_gcn_or_cdna && !is_rdna) {
    throw std::runtime_error("unknown architecture '" + architecture + "'; AMD's have names like gfx90a and gfx1030");
  }
  aj_target target{};
  target.subgroup = is_rdna ? 32 : 64;
  target.workgroup_bytes = 64 << 10;
  return target;
}

sdk::Compiled Compiler::run(const std::string& architecture, const std::string& source,
                            const std::string& flags) const {
  std::vector<std::string> words = sdk::words_of(flags);
  words.insert(words.begin(), "--offload-arch=" + architecture);
  return helper_.compile(source, words);
}

sdk::Compiled Compiler::compile(const std::string& architecture, const std::string& source, sdk::Author author) const {
  try {
    return run(architecture, source, author == sdk::Author::host ? flags_ + " " + exact_flags : flags_);
  } catch (const std::runtime_error&) {
    // A crash says nothing of its cause. If even an empty kernel fails, it is not the source or the flags.
    try {
      run(architecture, "extern \"C\" __global__ void empty() {}", "");
    } catch (const std::runtime_error& failure) {
      std::string cause = failure.what();
      // What the C library prints as hiprtc crashes would only mislead.
      if (cause.find("by signal") != std::string::npos) cause = cause.substr(0, cause.find('\n'));
      throw std::runtime_error("hiprtc does not know the architecture '" + architecture +
                               "', or cannot work here: " + cause);
    }
    throw;
  }
}

}  // namespace arrayjit::hip
