#include "sdk/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace arrayjit::sdk {
namespace {

namespace fs = std::filesystem;

// A library cannot take the application's signals, and nothing can take SIGKILL. So each folder has two idle processes
// that watch for them. One would not do: it must be in the application's group to get Ctrl-C, and outside it to outlive
// a SIGKILL of that group.

/// Leads the process group of a folder's programs. Its input ends only if this process dies, and it then cleans up.
/// The second `rm` is for a system without the standard $PATH, or a file that a program made as it died.
constexpr const char* cleaner_script =
    R"(trap '' TERM; read -r _; kill 0; command -p rm -rf "$1" || rm -rf "$1"; kill -9 0)";

/// Stays in this process's group, where Ctrl-C ends it. That is how an application that handles the signal, such as
/// Python, gets out of a compile.
constexpr const char* interrupt_watcher_script = "read -r _";

/// Set once the application has been seen to take its children's statuses. Programs then run under a shell, which
/// leaves the status in a file.
std::atomic<bool> application_reaps_children = false;

std::vector<std::string> under_shell(std::vector<std::string> command) {
  command.insert(command.begin(), {"/bin/sh", "-c", R"("$@"; echo $? > "$TMPDIR/$$.status")", "arrayjit"});
  return command;
}

int status_left_by(const Child& shell, const fs::path& folder) {
  constexpr int signalled = 128;  // A shell adds this to the number of the signal that ended a program.
  int code = 0;
  if (!(std::ifstream(folder / (std::to_string(shell.id()) + ".status")) >> code)) return W_EXITCODE(0, SIGKILL);
  return code > signalled && code < signalled + NSIG ? W_EXITCODE(0, code - signalled) : W_EXITCODE(code, 0);
}

/// Gives the cause of a failure, or zero.
int spawn(pid_t& child, std::vector<std::string>& command, Child::Piped piped, int pipe, pid_t group,
          const fs::path& folder) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });

  std::string setting = "TMPDIR=" + folder.string();
  std::vector<char*> variables = {setting.data()};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const bool is_input = piped == Child::Piped::input;
  posix_spawn_file_actions_adddup2(&actions, pipe, is_input ? STDIN_FILENO : STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, is_input ? STDOUT_FILENO : STDIN_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif

  // The host's own threads block every signal, and a compiler must be able to wait for its own children.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const bool changes_group = group != Child::same_group;
  sigset_t signals;
  sigemptyset(&signals);
  if (!changes_group) {  // Of the signals that the application's group gets, only Ctrl-C is for a compile.
    sigfillset(&signals);
    sigdelset(&signals, SIGINT);
  }
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(
      &attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (changes_group ? POSIX_SPAWN_SETPGROUP : 0));

  const int cause = posix_spawn(&child, words[0], &actions, &attributes, words.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause == 0 && changes_group) setpgid(child, group);  // Under an emulator, the child may not have got that far.
  return cause;
}

bool has_room(const fs::path& folder) {
  constexpr std::uintmax_t enough = 16 << 20;  // Room for a large module, and less than a container has in /dev/shm.
  std::error_code failure;
  return fs::space(folder, failure).available >= enough && !failure;
}

fs::path make_temporary_folder() {
  std::vector<fs::path> parents = {"/tmp", "/dev/shm"};
  if (const char* chosen = std::getenv("TMPDIR"); chosen != nullptr && *chosen != '\0') {
    std::error_code no_working_directory;
    parents.insert(parents.begin(), fs::absolute(chosen, no_working_directory));
  }
  std::ranges::stable_partition(parents, has_room);  // A small compile may still fit in one of the rest.
  for (const fs::path& parent : parents) {
    std::string name = parent / "arrayjit-XXXXXX";
    if (parent.empty() || mkdtemp(name.data()) == nullptr) continue;
    chmod(name.c_str(), S_IRWXU);  // Whatever the umask.
    return name;
  }
  throw std::system_error(errno, std::generic_category(),
                          "cannot make a temporary folder in $TMPDIR, /tmp or /dev/shm");
}

Child watch(const fs::path& folder, const char* script, pid_t group) try {
  return {{"/bin/sh", "-c", script, "arrayjit", folder}, Child::Piped::input, group, folder};
} catch (const std::exception&) {
  rmdir(folder.c_str());
  throw;
}

}  // namespace

Child::Child(std::vector<std::string> command, Piped piped, pid_t group, const fs::path& folder) {
  auto [ours, theirs] = make_pipe();
  if (piped == Piped::input) std::swap(ours, theirs);
  if (const int cause = spawn(id_, command, piped, theirs.get(), group, folder)) {
    throw std::system_error(cause, std::generic_category(), "cannot start " + command[0]);
  }
  pipe_ = std::move(ours);
}

Child::~Child() {
  if (has_ended()) return;  // Its number may be another process's by now.
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
}

bool Child::has_ended() {
  if (has_ended_) return true;
  int status = 0;
  const pid_t found = waitpid(id_, &status, WNOHANG);
  if (found == id_) status_ = status;
  has_ended_ = found != 0;
  return has_ended_;
}

TemporaryFolder::TemporaryFolder()
    : path_(make_temporary_folder()),
      cleaner_(watch(path_, cleaner_script, Child::new_group)),
      interrupt_watcher_(watch(path_, interrupt_watcher_script, Child::same_group)) {}

TemporaryFolder::~TemporaryFolder() {
  killpg(group(), SIGKILL);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::chrono::seconds timeout_from(const std::string& option) {
  constexpr int longest = 1'000'000;
  if (option.empty()) return default_timeout;
  int seconds = 0;
  const char* end = option.data() + option.size();
  if (std::from_chars(option.data(), end, seconds).ptr != end || seconds < 1 || seconds > longest) {
    throw std::runtime_error("the option 'timeout' must be a whole number of seconds from 1 to " +
                             std::to_string(longest) + ", not '" + option + "'");
  }
  return std::chrono::seconds(seconds);
}

Process::Process(std::vector<std::string> command, const TemporaryFolder& folder)
    : command_(std::move(command)),
      folder_(folder),
      is_under_shell_(application_reaps_children),
      child_(is_under_shell_ ? under_shell(command_) : command_, Child::Piped::output, folder.group(), folder.path()) {}

std::string Process::finish(std::chrono::seconds timeout) {
  std::string log = await(timeout);
  const std::optional<int> status = is_under_shell_ ? status_left_by(child_, folder_.path()) : child_.status();
  if (!status) {  // Its output may be half written, so it runs again.
    application_reaps_children = true;
    return run(command_, folder_, timeout);
  }
  if (WIFSIGNALED(*status)) fail("was ended by signal " + std::to_string(WTERMSIG(*status)), log);
  if (*status != 0) fail("failed with status " + std::to_string(WEXITSTATUS(*status)), log);
  return log;
}

/// Waits for the program's end, and not the pipe's: a wrapper may leave a server behind that holds the pipe open.
std::string Process::await(std::chrono::seconds timeout) {
  constexpr std::size_t most_kept = 1 << 20;  // A compiler that hangs may print without end.
  std::vector<char> chunk(1 << 16);           // All that a pipe holds.
  std::string log;
  pollfd output{child_.pipe(), POLLIN, 0};
  const auto read_for = [&](int milliseconds) {
    if (poll(&output, 1, milliseconds) <= 0) return;
    const ssize_t length = read(output.fd, chunk.data(), chunk.size());
    if (length == 0) output.fd = -1;
    if (length > 0 && log.size() < most_kept) log.append(chunk.data(), length);
  };
  while (!child_.has_ended()) {
    if (folder_.was_interrupted()) fail("was interrupted", log);
    if (std::chrono::steady_clock::now() > start_ + timeout) {
      fail("was stopped at its timeout of " + std::to_string(timeout.count()) + " s", log);
    }
    read_for(output.fd < 0 ? 1 : 20);  // A program that has closed its output is about to end.
  }
  read_for(0);
  return log;
}

void Process::fail(const std::string& how, const std::string& log) const {
  std::string message = command_[0] + " " + how + "\n" + log.substr(0, longest_log);
  message.erase(message.find_last_not_of('\n') + 1);
  throw std::runtime_error(message);
}

}  // namespace arrayjit::sdk
