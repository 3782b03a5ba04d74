#include "sdk/system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace arrayjit::sdk {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& what, int cause = errno) {
  throw std::system_error(cause, std::generic_category(), what);
}

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(std::vector<std::string>& command, const fs::path& temporary, const fs::path& log) {
  std::vector<std::string> environment = {"TMPDIR=" + temporary.string()};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) environment.emplace_back(*variable);
  }
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<char*> variables = null_terminated(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // The host's own threads block every signal, and a compiler that inherited that would outlive Ctrl-C.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int cause = posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) fail("cannot start " + command[0], cause);
  return child;
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  const char* chosen = std::getenv("TMPDIR");
  for (const char* parent : {chosen, "/tmp", "/dev/shm"}) {
    if (parent == nullptr || *parent == '\0') continue;
    std::string name = fs::absolute(parent) / "arrayjit-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) continue;
    path_ = name;
    return;
  }
  fail("cannot make a temporary folder in $TMPDIR, /tmp or /dev/shm");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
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
  return fs::canonical(path).filename().string() + " " + std::to_string(fs::file_size(path)) + " " +
         std::to_string(fs::last_write_time(path).time_since_epoch().count()) + "\n";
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

std::string run(std::vector<std::string> command, const TemporaryFolder& folder) {
  const fs::path log = folder.path() / "log";
  const pid_t child = spawn(command, folder.path(), log);
  // In an application that ignores SIGCHLD this waits but gives no status. A failure then shows as missing output.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return read_file(log);

  const std::string how = WIFSIGNALED(status) ? " was ended by signal " + std::to_string(WTERMSIG(status))
                                              : " failed with status " + std::to_string(WEXITSTATUS(status));
  std::string message = command[0] + how + "\n" + read_file(log).substr(0, longest_log);
  message.erase(message.find_last_not_of('\n') + 1);
  throw std::runtime_error(message);
}

}  // namespace arrayjit::sdk
