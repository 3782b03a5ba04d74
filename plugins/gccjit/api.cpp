#include "api.hpp"

#include <dlfcn.h>

#include <clocale>
#include <cstdlib>
#include <mutex>
#include <stdexcept>

#include "sdk/system.hpp"

namespace arrayjit::gccjit {
namespace {

/// Held while compiling, so that an exit does not destroy gcc's globals under another thread. It costs nothing, as
/// libgccjit compiles one context at a time anyway. It is recursive in case gcc itself is what exits.
std::recursive_mutex compiling;
bool is_exiting = false;

void stop_compiling() {
  const std::scoped_lock lock(compiling);
  is_exiting = true;
}

/// Each compile sets the process's locale from the environment, as gcc does for its messages.
class RestoreLocale {
public:
  ~RestoreLocale() {
    if (before_ != std::setlocale(LC_ALL, nullptr)) std::setlocale(LC_ALL, before_.c_str());
  }

private:
  std::string before_ = std::setlocale(LC_ALL, nullptr);
};

void* find_function(void* handle, const std::string& library, const std::string& name) {
  if (void* address = dlsym(handle, name.c_str())) return address;
  throw std::runtime_error(library + " has no " + name + "; the plugin needs libgccjit 12 or later");
}

}  // namespace

Api::Api(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(std::string("cannot open libgccjit: ") + dlerror());
#define FIND(name) name = reinterpret_cast<decltype(name)>(find_function(handle, library, "gcc_jit_" #name));
  ARRAYJIT_GCCJIT_FUNCTIONS(FIND)
#undef FIND
  std::atexit(stop_compiling);  // After the library's destructors were registered, so it runs before them.
}

std::string Api::compile(gcc_jit_context* context) const {
  const sdk::TemporaryFolder folder;
  const std::filesystem::path output = folder.path() / "kernels.s";
  const std::scoped_lock lock(compiling);
  if (is_exiting) throw std::runtime_error("libgccjit cannot compile while the process exits");
  const RestoreLocale locale;
  context_compile_to_file(context, GCC_JIT_OUTPUT_KIND_ASSEMBLER, output.c_str());
  if (const char* log = context_get_first_error(context)) {
    throw std::runtime_error(std::string("libgccjit failed:\n") + log);
  }
  return sdk::read_file(output);
}

}  // namespace arrayjit::gccjit
