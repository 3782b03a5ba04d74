#include "executable.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include "sdk/system.hpp"

namespace arrayjit::x86 {

Executable::Executable(std::string_view code) {
  const std::size_t size = std::max<std::size_t>(code.size(), 1);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (code.empty() ? 0 : MAP_POPULATE);
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  pages_ = {static_cast<char*>(start), size};
  std::ranges::copy(code, pages_.begin());
  if (mprotect(start, size, PROT_READ | PROT_EXEC) == 0) return;
  const int cause = errno;
  munmap(start, size);
  throw std::system_error(cause, std::generic_category(),
                          "the system does not let this process make memory executable");
}

Executable::~Executable() { munmap(pages_.data(), pages_.size()); }

void name_for_perf(std::span<const char> code, std::string_view name) {
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  // Anyone may have put a link there.
  const sdk::Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  std::string line(name);
  std::ranges::replace_if(
      line, [](unsigned char byte) { return byte < ' '; }, '?');
  const auto address = reinterpret_cast<unsigned long>(code.data());
  if (file.get() >= 0 && dprintf(file.get(), "%lx %zx arrayjit:%s\n", address, code.size(), line.c_str()) > 0) return;
  throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

}  // namespace arrayjit::x86
