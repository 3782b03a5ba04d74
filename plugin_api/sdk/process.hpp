#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sdk/system.hpp"

/// Running compilers, so that none hangs this process, and neither they nor their files outlast it.
namespace arrayjit::sdk {

/// A child process that shares no descriptor with this one but a pipe. Destroying it kills it.
class Child {
public:
  /// Which of its streams are the pipe. The rest are /dev/null.
  enum class Piped : bool { input, output };

  static constexpr pid_t same_group = -1;
  static constexpr pid_t new_group = 0;

  /// `command` starts with a program's path. `group` is the process group that it joins, and `folder` its $TMPDIR.
  Child(std::vector<std::string> command, Piped piped, pid_t group, const std::filesystem::path& folder);
  ~Child();

  pid_t id() const { return id_; }
  int pipe() const { return pipe_.get(); }
  /// Does not wait.
  bool has_ended();
  /// How it ended, as waitpid says. There is none if the application ignores SIGCHLD, or reaped the child itself.
  std::optional<int> status() const { return status_; }

private:
  pid_t id_ = 0;
  Descriptor pipe_;
  bool has_ended_ = false;
  std::optional<int> status_;
};

/// A private folder. It is removed, and all that still runs in it is killed, when it is destroyed or when this process
/// dies, even by SIGKILL.
class TemporaryFolder {
public:
  /// Under $TMPDIR, or where that is full or cannot be written, under /tmp or /dev/shm.
  TemporaryFolder();
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  /// The process group of what runs in it.
  pid_t group() const { return cleaner_.id(); }
  /// Whether Ctrl-C has been pressed since it was made.
  bool was_interrupted() const { return interrupt_watcher_.has_ended(); }

private:
  std::filesystem::path path_;
  Child cleaner_;
  mutable Child interrupt_watcher_;
};

/// Far more than a large module takes, so only a compiler that hangs meets it.
inline constexpr std::chrono::seconds default_timeout{600};

/// The value of a plugin's `timeout` option. Empty gives the default.
std::chrono::seconds timeout_from(const std::string& option);

/// How much of a compiler's log goes into an error. The first faults say it all, and a kernel can have thousands.
inline constexpr std::size_t longest_log = 4000;

/// A program that has been started, with `folder` for its temporary files. Several may run in one folder.
class Process {
public:
  Process(std::vector<std::string> command, const TemporaryFolder& folder);

  const std::vector<std::string>& command() const { return command_; }

  /// Waits, once, and gives what it printed. Throws that if it fails, is interrupted by Ctrl-C, or has not ended
  /// within `timeout` of its start.
  std::string finish(std::chrono::seconds timeout);

private:
  std::string await(std::chrono::seconds timeout);
  [[noreturn]] void fail(const std::string& how, const std::string& log) const;

  std::vector<std::string> command_;
  const TemporaryFolder& folder_;
  bool is_under_shell_;
  Child child_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline std::string run(std::vector<std::string> command, const TemporaryFolder& folder,
                       std::chrono::seconds timeout = default_timeout) {
  return Process(std::move(command), folder).finish(timeout);
}

}  // namespace arrayjit::sdk
