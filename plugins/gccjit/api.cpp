#include "api.hpp"

#include <filesystem>
#include <stdexcept>

#include "sdk/system.hpp"
#include "sdk/vendor_library.hpp"

namespace arrayjit::gccjit {

Api::Api(const std::string& path) {
  const sdk::VendorLibrary library("libgccjit", {path});
#define FIND(name) name = library.find<decltype(gcc_jit_##name)>("gcc_jit_" #name);
  ARRAYJIT_GCCJIT_FUNCTIONS(FIND)
#undef FIND
}

std::string Api::compile(gcc_jit_context* context) const {
  const std::filesystem::path output = std::filesystem::temp_directory_path() / "libgccjit.s";
  context_compile_to_file(context, GCC_JIT_OUTPUT_KIND_ASSEMBLER, output.c_str());
  if (const char* log = context_get_first_error(context)) {
    throw std::runtime_error(std::string("libgccjit failed:\n") + log);
  }
  return sdk::read_file(output);
}

}  // namespace arrayjit::gccjit
