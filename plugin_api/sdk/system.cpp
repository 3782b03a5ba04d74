#include "sdk/system.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cfenv>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace arrayjit::sdk {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot read " + path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes).flush()) fail("cannot write " + path.string());
}

std::vector<fs::path> find_programs(const std::string& name) {
  std::vector<fs::path> candidates;
  if (name.find('/') != std::string::npos) {
    candidates.push_back(fs::absolute(name));
  } else {
    const char* search_path = std::getenv("PATH");
    std::istringstream folders(search_path == nullptr ? "/usr/bin:/bin" : search_path);
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (folder.starts_with('/')) candidates.push_back(fs::path(folder) / name);
    }
  }
  std::erase_if(candidates, [](const fs::path& path) { return !is_executable(path); });
  return candidates;
}

std::string file_identity(const fs::path& path) {
  // The whole path counts, since systems such as Nix give every file the same time.
  return fs::canonical(path).string() + " " + std::to_string(fs::file_size(path)) + " " +
         std::to_string(fs::last_write_time(path).time_since_epoch().count()) + "\n";
}

bool is_cut_short(std::string_view start, std::uint64_t size) {
  if (!start.starts_with(ELFMAG)) return false;
  Elf64_Ehdr header{};
  start.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.e_ident[EI_CLASS] == ELFCLASS32) return false;
  const auto holds = [&](std::uint64_t offset, std::uint64_t count, std::uint64_t each) {
    return offset <= size && count * each <= size - offset;
  };
  // One of the two tables comes last.
  return !holds(0, 1, sizeof header) || !holds(header.e_shoff, header.e_shnum, header.e_shentsize) ||
         !holds(header.e_phoff, header.e_phnum, header.e_phentsize);
}

void* open_library(const std::string& name) {
  std::fenv_t before;
  std::fegetenv(&before);
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  std::fesetenv(&before);
  return handle;
}

bool is_loaded(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) dlclose(handle);
  return handle != nullptr;
}

fs::path file_holding(const void* address) {
  Dl_info found{};
  if (dladdr(address, &found) == 0) throw std::runtime_error("cannot tell which file a library was loaded from");
  return found.dli_fname;
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> words;
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

}  // namespace arrayjit::sdk
