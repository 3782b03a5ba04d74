// hiprtc, as hiprtc.h describes it.

#include <hip/hip_version.h>
#include <hip/hiprtc.h>

#include <boost/type_traits/function_traits.hpp>
#include <cstdlib>

#include "core/compiler.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the names are AMD's.

struct _hiprtcProgram : arrayjit::stand_in::Program {};

/// Versions of the header differ over what is const.
using Strings = boost::function_traits<decltype(hiprtcCompileProgram)>::arg3_type;

const char* hiprtcGetErrorString(hiprtcResult result) {
  switch (result) {
    case HIPRTC_SUCCESS: return "HIPRTC_SUCCESS";
    case HIPRTC_ERROR_INVALID_INPUT: return "HIPRTC_ERROR_INVALID_INPUT";
    case HIPRTC_ERROR_COMPILATION: return "HIPRTC_ERROR_COMPILATION";
    default: return "Invalid HIPRTC error code";
  }
}

hiprtcResult hiprtcVersion(int* major, int* minor) {
  *major = HIP_VERSION_MAJOR;
  *minor = HIP_VERSION_MINOR;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* name, int header_count,
                                 Strings, Strings) {
  if (program == nullptr || source == nullptr || header_count != 0) return HIPRTC_ERROR_INVALID_INPUT;
  *program = new _hiprtcProgram{{name != nullptr ? name : "CompileSource", source}};
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  delete *program;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, Strings options) {
  std::string architecture;
  std::vector<std::string> definitions;
  for (const std::string& option : std::vector<std::string>(options, options + count)) {
    if (option.starts_with("--offload-arch=")) architecture = option.substr(option.find('=') + 1);
    if (option.starts_with("-D")) definitions.push_back(option);
  }
  // That of ROCm 5.2 ends the process like this on an architecture that it does not know.
  const std::string processor = architecture.substr(0, architecture.find(':'));
  if (processor != "gfx908" && processor != "gfx90a") std::abort();
  return program->compile(architecture, definitions) ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
}

// Unlike NVRTC's, this log has no zero at its end.
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, std::size_t* size) {
  *size = program->log.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) {
  program->log.copy(log, program->log.size());
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, std::size_t* size) {
  *size = program->image.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  program->image.copy(code, program->image.size());
  return HIPRTC_SUCCESS;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
