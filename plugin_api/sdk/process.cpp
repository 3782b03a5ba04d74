#include "sdk/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

// A library cannot take the application's signals, and nothing can take SIGKILL. So three small shells stand in.

namespace arrayjit::sdk {
namespace {

namespace fs = std::filesystem;

/// Leads the process group of a folder's programs. Its input ends only if this process dies, and it then cleans up.
/// The second `rm` is for a system without the standard $PATH, or a file that a program made as it died.
constexpr const char* janitor_script =
    R"(trap '' TERM; while read -r _; do :; done; kill 0; command -p rm -rf "$1" || rm -rf "$1"; kill -9 0)";

/// Follows a program's output with a zero byte and its status, which waitpid would not give in an application that
/// ignores SIGCHLD or reaps every child.
constexpr const char* runner_script = R"(export TMPDIR="$1"; shift; "$@"; printf '\000%03d' $?)";
constexpr std::size_t status_digits = 3;
constexpr int signal_statuses = 128;  // A shell adds this to the number of the signal that ended a program.

/// Stays in this process's group, where Ctrl-C ends it. That is how an application that handles the signal, such as
/// Python, gets out of a compile.
constexpr const char* sentinel_script = "while read -r _; do :; done";

/// Gives the cause of a failure, or zero.
int spawn_shell(pid_t& child, std::vector<std::string>& command, Shell::Pipe piped, int pipe, pid_t group) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const bool is_input = piped == Shell::Pipe::input;
  posix_spawn_file_actions_adddup2(&actions, pipe, is_input ? STDIN_FILENO : STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, is_input ? STDOUT_FILENO : STDIN_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif

  // The host's own threads block every signal, and a compiler must be able to wait for its own children.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const bool changes_group = group != Shell::same_group;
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

  const int cause = posix_spawn(&child, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause == 0 && changes_group) setpgid(child, group);  // Under an emulator, the child may not have got that far.
  return cause;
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

Shell start_janitor(const fs::path& folder) try {
  return {janitor_script, {folder}, Shell::Pipe::input, Shell::new_group};
} catch (const std::exception&) {
  rmdir(folder.c_str());
  throw;
}

Shell start_runner(std::vector<std::string> command, const TemporaryFolder& folder) {
  command.insert(command.begin(), folder.path());
  return {runner_script, std::move(command), Shell::Pipe::output, folder.group()};
}

struct Outcome {
  std::string log;
  std::string failure;  ///< Empty on success.
};

std::string describe_status(const std::string& digits) {
  int status = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), status);
  if (status == 0) return "";
  return status > signal_statuses && status < signal_statuses + NSIG
             ? "was ended by signal " + std::to_string(status - signal_statuses)
             : "failed with status " + std::to_string(status);
}

/// Reads up to the status, and not to the pipe's end: a wrapper may leave a server behind that holds the pipe open.
Outcome await_outcome(const Shell& runner, const Shell& sentinel, std::chrono::steady_clock::time_point start,
                      std::chrono::seconds timeout) {
  constexpr std::size_t most_kept = 1 << 20;  // A compiler that hangs may print without end.
  const auto deadline = start + timeout;
  std::array<pollfd, 2> pipes = {{{runner.pipe(), POLLIN, 0}, {sentinel.pipe(), 0, 0}}};
  std::vector<char> chunk(1 << 16);  // All that a pipe holds.
  std::string log;
  for (bool is_late = false; !is_late;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    is_late = left.count() <= 0;  // It gets one more look, in case this process was stopped, or busy with another.
    if (poll(pipes.data(), pipes.size(), is_late ? 0 : static_cast<int>(left.count())) <= 0) continue;
    if (pipes[0].revents == 0) return {log, "was interrupted"};
    const ssize_t length = read(runner.pipe(), chunk.data(), chunk.size());
    if (length <= 0) return {log, "was killed"};
    log.append(chunk.data(), length);
    const std::size_t end = log.find('\0');
    if (end == std::string::npos) {
      log.resize(std::min(log.size(), most_kept));
    } else if (log.size() > end + status_digits) {
      return {log.substr(0, end), describe_status(log.substr(end + 1, status_digits))};
    }
  }
  return {log, "was stopped at its timeout of " + std::to_string(timeout.count()) + " s"};
}

}  // namespace

Shell::Shell(const char* script, std::vector<std::string> arguments, Pipe piped, pid_t group) {
  arguments.insert(arguments.begin(), {"/bin/sh", "-c", script, "arrayjit"});
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  const int theirs = ends[piped == Pipe::input ? 0 : 1];
  pipe_ = ends[piped == Pipe::input ? 1 : 0];
  const int cause = spawn_shell(id_, arguments, piped, theirs, group);
  close(theirs);
  if (cause == 0) return;
  close(pipe_);
  throw std::system_error(cause, std::generic_category(), "cannot start /bin/sh");
}

Shell::~Shell() {
  // If the application ignores SIGCHLD or reaps every child, the number of one that has ended may be another's by now.
  if (waitpid(id_, nullptr, WNOHANG) == 0) {
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  close(pipe_);
}

bool has_room(const fs::path& folder) {
  constexpr std::uintmax_t enough = 16 << 20;  // Room for a large module, and less than a container has in /dev/shm.
  std::error_code failure;
  return fs::space(folder, failure).available >= enough && !failure;
}

TemporaryFolder::TemporaryFolder() : path_(make_temporary_folder()), janitor_(start_janitor(path_)) {}

TemporaryFolder::~TemporaryFolder() {
  killpg(group(), SIGKILL);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::chrono::seconds timeout_from(const std::string& option) {
  constexpr int longest = 1'000'000;  // As milliseconds, it fits in poll's int.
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
      sentinel_(sentinel_script, {}, Shell::Pipe::input, Shell::same_group),
      runner_(start_runner(command_, folder)) {}

std::string Process::finish(std::chrono::seconds timeout) const {
  Outcome outcome = await_outcome(runner_, sentinel_, start_, timeout);
  if (outcome.failure.empty()) return std::move(outcome.log);

  std::string message = command_[0] + " " + outcome.failure + "\n" + outcome.log.substr(0, longest_log);
  message.erase(message.find_last_not_of('\n') + 1);
  throw std::runtime_error(message);
}

}  // namespace arrayjit::sdk
