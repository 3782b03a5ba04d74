#include "sdk/library.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <stdexcept>

#include "sdk/process.hpp"
#include "sdk/system.hpp"

namespace arrayjit::sdk {
namespace {

class SharedLibrary : public CpuLibrary {
public:
  explicit SharedLibrary(void* handle) : handle_(handle, dlclose) {}

  void* find(const std::string& symbol) const override { return dlsym(handle_.get(), symbol.c_str()); }

private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

/// A spelling of `folder`/`file` that no loaded library has. Given a path that it has loaded, dlopen returns that
/// library without looking at the file, and descriptors' numbers come round again.
std::string fresh_path(const std::string& folder, const std::string& file) {
  static std::atomic<std::uint64_t> loads = 0;  // Each plugin has its own, so another may have used the same number.
  for (;;) {
    std::string path = folder;
    for (std::uint64_t serial = ++loads; serial != 0; serial /= 2) path += serial % 2 == 0 ? "/" : "/.";
    path += "/" + file;
    if (!is_loaded(path)) return path;
  }
}

void* write_and_open(const std::string& path, std::string_view bytes) {
  write_file(path, bytes);
  return open_library(path);
}

/// Null where the system has no /proc, or forbids executable memory files.
void* open_from_memory(std::string_view bytes) {
  // A debugger opens the same path, and under /proc/self would hang on one of its own pipes.
  std::error_code failure;
  const std::filesystem::path folder = std::filesystem::canonical("/proc/self/fd", failure);
  const Descriptor file(memfd_create("arrayjit kernels", MFD_CLOEXEC));
  if (failure || file.get() < 0) return nullptr;
  return write_and_open(fresh_path(folder, std::to_string(file.get())), bytes);
}

}  // namespace

std::unique_ptr<CpuLibrary> load_library(std::string_view bytes) {
  if (void* handle = open_from_memory(bytes)) return std::make_unique<SharedLibrary>(handle);
  const TemporaryFolder folder;
  if (void* handle = write_and_open(fresh_path(folder.path(), "kernels.so"), bytes)) {
    return std::make_unique<SharedLibrary>(handle);
  }
  throw std::runtime_error(std::string("cannot load compiled kernels: ") + dlerror());
}

}  // namespace arrayjit::sdk
