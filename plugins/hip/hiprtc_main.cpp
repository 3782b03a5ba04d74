// arrayjit-hiprtc: one compilation for the hip plugin, in a process of its own. hiprtc crashes on an architecture that
// it does not know, and aborts in a process where another user of LLVM, such as PoCL, has compiled.

#include <vector>

#include "api.hpp"
#include "sdk/driver/calls.hpp"
#include "sdk/helper.hpp"

namespace arrayjit::hip {
namespace {

class Hiprtc : public sdk::VendorCalls {
public:
  using VendorCalls::VendorCalls;

  ARRAYJIT_VENDOR_CALL(hiprtcCompileProgram);
  ARRAYJIT_VENDOR_CALL(hiprtcCreateProgram);
  ARRAYJIT_VENDOR_CALL(hiprtcDestroyProgram);
  ARRAYJIT_VENDOR_CALL(hiprtcGetCode);
  ARRAYJIT_VENDOR_CALL(hiprtcGetCodeSize);
  ARRAYJIT_VENDOR_CALL(hiprtcGetErrorString);
  ARRAYJIT_VENDOR_CALL(hiprtcGetProgramLog);
  ARRAYJIT_VENDOR_CALL(hiprtcGetProgramLogSize);

private:
  std::pair<std::string, std::string> explain(int status) const override {
    return {hiprtcGetErrorString.directly(static_cast<hiprtcResult>(status)), ""};
  }
};

sdk::Compiled compile(const std::string& library, const std::string& source, std::span<char*> words) {
  const Hiprtc hiprtc({"hiprtc", {library}});
  std::vector<const char*> flags(words.begin(), words.end());
  hiprtcProgram program = result_of(hiprtc.hiprtcCreateProgram, source.c_str(), "kernels.hip", 0, nullptr, nullptr);
  const hiprtcResult status = hiprtc.hiprtcCompileProgram.status(program, static_cast<int>(flags.size()), flags.data());
  const std::string log = sdk::text_of(hiprtc.hiprtcGetProgramLogSize, hiprtc.hiprtcGetProgramLog, program);
  const std::string code =
      status == HIPRTC_SUCCESS ? sdk::bytes_of(hiprtc.hiprtcGetCodeSize, hiprtc.hiprtcGetCode, program) : "";
  hiprtc.hiprtcDestroyProgram(&program);
  hiprtc.hiprtcCompileProgram.check(status, log);
  return {code, log};
}

}  // namespace
}  // namespace arrayjit::hip

int main(int count, char** words) { return arrayjit::sdk::helper_main({words, words + count}, arrayjit::hip::compile); }
