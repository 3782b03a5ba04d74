#include "api.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

#include "sdk/process.hpp"
#include "sdk/system.hpp"

namespace arrayjit::gccjit {
namespace {

/// Held while compiling, so that an exit does not destroy gcc's globals under another thread. It costs nothing, as
/// libgccjit compiles one context at a time anyway. It is recursive in case gcc itself is what exits.
std::recursive_mutex compiling;
bool is_exiting = false;
/// Set in the child of a fork that came during a compile, whose thread is not there to finish it.
bool is_stuck = false;

void check_after_fork() { is_stuck = !std::unique_lock(compiling, std::try_to_lock).owns_lock(); }

void stop_compiling() {
  if (is_stuck) return;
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

/// libgccjit has files of its own, under the $TMPDIR of its first compile, and ends the process if it cannot write
/// them. While one of these lives, it can compile. Make it under the lock.
class RoomToCompile {
public:
  explicit RoomToCompile(const std::filesystem::path& spacious) {
    static const std::filesystem::path* chosen = nullptr;
    const std::filesystem::path& folder = chosen == nullptr ? spacious : *chosen;
    if (!sdk::has_room(folder) || access(folder.c_str(), W_OK) != 0) {
      throw std::runtime_error("libgccjit has no room for its temporary files in " + folder.string());
    }
    if (chosen != nullptr) return;
    chosen = new std::filesystem::path(spacious);
    const char* named = std::getenv("TMPDIR");
    if (spacious / "" != std::filesystem::path(named == nullptr ? "/tmp" : named) / "") override_variable(spacious);
  }
  ~RoomToCompile() {
    // If another thread has added a variable meanwhile, that replaced the copy, and may have freed the original.
    if (copy_ != nullptr && environ == copy_) environ = original_;
  }

private:
  /// setenv could free what another thread is reading, so this makes a copy of the environment that lasts for ever.
  void override_variable(const std::string& folder) {
    static auto& setting = *new std::string("TMPDIR=" + folder);
    static auto& variables = *new std::vector{setting.data()};
    for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
      if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.push_back(*variable);
    }
    variables.push_back(nullptr);
    copy_ = variables.data();
    original_ = std::exchange(environ, copy_);
  }

  char** copy_ = nullptr;
  char** original_ = nullptr;
};

void* find_function(void* handle, const std::string& library, const std::string& name) {
  if (void* address = dlsym(handle, name.c_str())) return address;
  throw std::runtime_error(library + " has no " + name + "; the plugin needs libgccjit 12 or later");
}

}  // namespace

Api::Api(const std::string& library) {
  void* handle = sdk::open_library(library);
  if (handle == nullptr) throw std::runtime_error(std::string("cannot open libgccjit: ") + dlerror());
#define FIND(name) name = reinterpret_cast<decltype(name)>(find_function(handle, library, "gcc_jit_" #name));
  ARRAYJIT_GCCJIT_FUNCTIONS(FIND)
#undef FIND
  std::atexit(stop_compiling);  // After the library's destructors were registered, so it runs before them.
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, check_after_fork);
}

std::string Api::compile(gcc_jit_context* context) const {
  if (is_stuck) throw std::runtime_error("libgccjit was compiling when this process was forked");
  const sdk::TemporaryFolder folder;
  const std::filesystem::path output = folder.path() / "kernels.s";
  const std::scoped_lock lock(compiling);
  if (is_exiting) throw std::runtime_error("libgccjit cannot compile while the process exits");
  const RoomToCompile room(folder.path().parent_path());
  const RestoreLocale locale;
  context_compile_to_file(context, GCC_JIT_OUTPUT_KIND_ASSEMBLER, output.c_str());
  if (const char* log = context_get_first_error(context)) {
    throw std::runtime_error(std::string("libgccjit failed:\n") + log);
  }
  return sdk::read_file(output);
}

}  // namespace arrayjit::gccjit
