// arrayjit-gccjit: one compilation for the gccjit plugin, in a process of its own. libgccjit leaks, sets the locale and
// the stack limit, and ends the process on an internal error or a full disk.

#include <algorithm>

#include "bodies.hpp"
#include "sdk/helper.hpp"
#include "sdk/printer.hpp"
#include "walk.hpp"

namespace arrayjit::gccjit {
namespace {

sdk::Compiled compile(const std::string& library, const std::string& bodies, std::span<char*> words) {
  const std::vector<std::string> flags(words.begin(), words.end());
  const bool has_avx2 = std::ranges::find(flags, "-mavx2") != flags.end();
  const Api api(library);
  Emitter emit(api, flags);
  std::string_view rest = bodies;
  for (std::uint32_t position = 0; !rest.empty(); ++position) {
    emit_kernel(emit, sdk::kernel_name(position), deserialize(rest), has_avx2);
  }
  return {emit.compile(), ""};
}

}  // namespace
}  // namespace arrayjit::gccjit

int main(int count, char** words) {
  return arrayjit::sdk::helper_main({words, words + count}, arrayjit::gccjit::compile);
}
