// arrayjit-hiprtc: one compilation for the hip plugin, in a process of its own. hiprtc crashes on an architecture that
// it does not know, and aborts in a process where another user of LLVM, such as PoCL, has compiled.

#include <sys/resource.h>

#include <cstdio>
#include <exception>
#include <vector>

#include "api.hpp"
#include "sdk/driver/calls.hpp"
#include "sdk/system.hpp"

namespace arrayjit::hip {
namespace {

class Hiprtc : public sdk::VendorCalls {
public:
  using VendorCalls::VendorCalls;

  ARRAYJIT_HIPRTC_CALLS(ARRAYJIT_VENDOR_CALL)

private:
  std::pair<std::string, std::string> explain(int status) const override {
    return {hiprtcGetErrorString.directly(static_cast<hiprtcResult>(status)), ""};
  }
};

void compile(const char* library, const char* input, const char* output, std::vector<const char*> flags) {
  const Hiprtc hiprtc({"hiprtc", {library}});
  const std::string source = sdk::read_file(input);
  hiprtcProgram program = result_of(hiprtc.hiprtcCreateProgram, source.c_str(), "kernels.hip", 0, nullptr, nullptr);
  const hiprtcResult status = hiprtc.hiprtcCompileProgram.status(program, static_cast<int>(flags.size()), flags.data());
  const std::string log = sdk::text_of(hiprtc.hiprtcGetProgramLogSize, hiprtc.hiprtcGetProgramLog, program);
  const std::string code =
      status == HIPRTC_SUCCESS ? sdk::bytes_of(hiprtc.hiprtcGetCodeSize, hiprtc.hiprtcGetCode, program) : "";
  hiprtc.hiprtcDestroyProgram(&program);
  hiprtc.hiprtcCompileProgram.check(status, log);
  std::fputs(log.c_str(), stdout);
  sdk::write_file(output, code);
}

}  // namespace
}  // namespace arrayjit::hip

int main(int count, char** words) {
  if (count < 4) {
    std::fputs("Usage: arrayjit-hiprtc LIBRARY SOURCE OUTPUT [FLAG...]\n", stderr);
    return 2;
  }
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  try {
    arrayjit::hip::compile(words[1], words[2], words[3], {words + 4, words + count});
    return 0;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
