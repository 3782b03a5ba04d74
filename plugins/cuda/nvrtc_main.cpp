// arrayjit-nvrtc: one compilation for the cuda plugin, in a process of its own. While NVRTC compiles, SIGINT and
// SIGTERM end its process, whatever handlers that had. Some versions also leave the thread in the C locale.

#include <algorithm>
#include <memory>
#include <string_view>

#include "nvrtc.hpp"
#include "sdk/helper.hpp"
#include "sdk/system.hpp"

namespace arrayjit::cuda {
namespace {

sdk::Compiled compile(const std::string& library, const std::string& source, std::span<char*> flags) {
  const Nvrtc nvrtc({"NVRTC", {library}});
  // NVRTC opens this by its bare name, which works outside the loader's search path only if it is open already.
  sdk::open_library(nvrtc.library().path().parent_path() / ("libnvrtc-builtins.so." + nvrtc.release()));

  nvrtcProgram program = result_of(nvrtc.nvrtcCreateProgram, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  const auto destroy = [&](nvrtcProgram* done) { nvrtc.nvrtcDestroyProgram.status(done); };
  const std::unique_ptr<nvrtcProgram, decltype(destroy)> owner(&program, destroy);
  const nvrtcResult status = nvrtc.nvrtcCompileProgram.status(program, static_cast<int>(flags.size()), flags.data());
  const std::string log = sdk::text_of(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, program);
  nvrtc.nvrtcCompileProgram.check(status, log);

  const auto asks_for_ptx = [](std::string_view flag) { return flag.starts_with("--gpu-architecture=compute_"); };
  return {std::ranges::any_of(flags, asks_for_ptx)
              ? sdk::text_of(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, program)
              : sdk::bytes_of(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, program),
          log};
}

}  // namespace
}  // namespace arrayjit::cuda

int main(int count, char** words) {
  return arrayjit::sdk::helper_main({words, words + count}, arrayjit::cuda::compile);
}
