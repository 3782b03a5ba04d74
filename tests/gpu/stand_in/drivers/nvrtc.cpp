// libnvrtc, as nvrtc.h describes it. Its PTX is a line that names the target, and then the source.

#include <cuda.h>
#include <nvrtc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <cstring>
#include <string_view>

#include "core/compiler.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the names are
// NVIDIA's.

struct _nvrtcProgram : arrayjit::stand_in::Program {
  std::string ptx = {};
};

namespace {

constexpr std::array architectures = {75, 80, 86, 87, 89, 90, 100, 120};

/// Those of NVRTC's options that make no difference here.
bool is_ignored(std::string_view option) {
  option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
  constexpr std::array known = {"fmad",
                                "ftz",
                                "prec-div",
                                "prec-sqrt",
                                "std",
                                "maxrregcount",
                                "ptxas-options",
                                "Xptxas",
                                "generate-line-info",
                                "lineinfo",
                                "w",
                                "diag-suppress",
                                "dopt",
                                "disable-warnings",
                                "no-cache"};
  return std::find(known.begin(), known.end(), option.substr(0, option.find('='))) != known.end();
}

/// What the real one does to its process during a compile. It puts the handlers back without their flags, and versions
/// 12.1 to 12.4 never put back the thread's locale.
class Takeover {
public:
  Takeover() { uselocale(newlocale(LC_ALL_MASK, "C", nullptr)); }
  ~Takeover() {
    (void)std::signal(SIGINT, on_interrupt_);
    (void)std::signal(SIGTERM, on_terminate_);
  }

private:
  static void give_up(int /*signal*/) { _exit(4); }

  void (*on_interrupt_)(int) = std::signal(SIGINT, give_up);
  void (*on_terminate_)(int) = std::signal(SIGTERM, give_up);
};

template <typename Read>
nvrtcResult read(nvrtcProgram program, const void* result, const Read& read) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (result == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  read();
  return NVRTC_SUCCESS;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
    case NVRTC_SUCCESS: return "NVRTC_SUCCESS";
    case NVRTC_ERROR_INVALID_INPUT: return "NVRTC_ERROR_INVALID_INPUT";
    case NVRTC_ERROR_INVALID_PROGRAM: return "NVRTC_ERROR_INVALID_PROGRAM";
    case NVRTC_ERROR_INVALID_OPTION: return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION: return "NVRTC_ERROR_COMPILATION";
    default: return "NVRTC_ERROR unknown";
  }
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = CUDA_VERSION / 1000;
  *minor = CUDA_VERSION % 1000 / 10;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = architectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* supported) {
  std::copy(architectures.begin(), architectures.end(), supported);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int header_count,
                               const char* const*, const char* const*) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (source == nullptr || header_count != 0) return NVRTC_ERROR_INVALID_INPUT;
  *program = new _nvrtcProgram{{name != nullptr ? name : "default_program", source}};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  if (program == nullptr || *program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  const Takeover takeover;
  std::string architecture;
  std::vector<std::string> definitions;
  for (const std::string& option : std::vector<std::string>(options, options + count)) {
    if (option.starts_with("--gpu-architecture=") || option.starts_with("-arch=")) {
      architecture = option.substr(option.find('=') + 1);
    } else if (option.starts_with("-D")) {
      definitions.push_back(option);
    } else if (!is_ignored(option)) {
      program->log = "nvrtc: error: unrecognized option " + option + " found";
      return NVRTC_ERROR_INVALID_OPTION;
    }
  }
  const bool is_virtual = architecture.starts_with("compute_");
  if (is_virtual) architecture.replace(0, architecture.find('_'), "sm");
  if (architecture != "sm_90a" && std::none_of(architectures.begin(), architectures.end(), [&](int number) {
        return architecture == "sm_" + std::to_string(number);
      })) {
    program->log = "nvrtc: error: invalid value for --gpu-architecture (-arch)";
    return NVRTC_ERROR_INVALID_OPTION;
  }
  if (!program->compile(architecture, definitions)) return NVRTC_ERROR_COMPILATION;
  program->ptx = "// .target " + architecture + "\n" + program->source;
  if (is_virtual) program->image.clear();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return read(program, size, [&] { *size = program->log.size() + 1; });
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return read(program, log, [&] { std::memcpy(log, program->log.c_str(), program->log.size() + 1); });
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return read(program, size, [&] { *size = program->image.size(); });
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return read(program, cubin, [&] { program->image.copy(cubin, program->image.size()); });
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) {
  return read(program, size, [&] { *size = program->ptx.size() + 1; });
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) {
  return read(program, ptx, [&] { std::memcpy(ptx, program->ptx.c_str(), program->ptx.size() + 1); });
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
