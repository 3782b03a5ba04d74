#include "conformance/isolate.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "arrayjit/error.hpp"
#include "sdk/system.hpp"

namespace arrayjit::conformance {
namespace {

/// Past this, one fault is likely behind them all, and each costs a new start of the plugin.
constexpr int most_crashes = 10;

/// What a child tells its parent. A pipe carries this much whole or not at all.
struct Message {
  enum class Kind : std::uint8_t { begun, ended, finished };

  Kind kind = Kind::finished;
  Verdict verdict = Verdict::passed;
  std::array<char, 256> name = {};
  std::array<char, 3072> detail = {};
};
static_assert(sizeof(Message) <= PIPE_BUF);

void send(int pipe, Message::Kind kind, const PluginCheck& check = {}) {
  Message message{kind, check.verdict};
  check.name.copy(message.name.data(), message.name.size() - 1);
  check.detail.copy(message.detail.data(), message.detail.size() - 1);
  if (TEMP_FAILURE_RETRY(write(pipe, &message, sizeof message)) < 0) _exit(1);
}

[[noreturn]] void work(int pipe, const std::function<void(Suite&)>& checks,
                       const std::vector<PluginCheck>& earlier) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The application's own handlers would report a crash as its own.
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) (void)std::signal(signal, SIG_DFL);
  Suite suite([=](const std::string& name) { send(pipe, Message::Kind::begun, {name}); },
              [=](const PluginCheck& check) { send(pipe, Message::Kind::ended, check); }, earlier);
  try {
    checks(suite);
  } catch (const std::exception& failure) {
    send(pipe, Message::Kind::ended, {"between checks", Verdict::failed, failure.what()});
  }
  (void)std::fflush(nullptr);  // What the plugin has printed.
  send(pipe, Message::Kind::finished);
  _exit(0);
}

/// A child that runs checks, and does not outlive this.
class Worker {
public:
  enum class Ending : std::uint8_t { finished, crashed, hung };

  Worker(const std::function<void(Suite&)>& checks, const std::vector<PluginCheck>& earlier) {
    auto [reader, writer] = sdk::make_pipe();
    pipe_ = std::move(reader);
    (void)std::fflush(nullptr);  // Else the child would write the buffers' contents again.
    child_ = fork();
    if (child_ == 0) work(writer.get(), checks, earlier);
    if (child_ < 0) throw Error(fmt::format("cannot start a process for the checks: {}", std::strerror(errno)));
  }
  ~Worker() {
    if (child_ > 0) reap();
  }

  /// Adds to `results` for as long as the child gives any.
  Ending collect(std::vector<PluginCheck>& results, std::chrono::seconds timeout) {
    const auto milliseconds = static_cast<int>(std::clamp<std::int64_t>(timeout.count(), 0, INT_MAX / 1000) * 1000);
    for (Message message;;) {
      pollfd ready{pipe_.get(), POLLIN, 0};
      if (TEMP_FAILURE_RETRY(poll(&ready, 1, milliseconds)) == 0) return Ending::hung;
      if (TEMP_FAILURE_RETRY(read(pipe_.get(), &message, sizeof message)) != sizeof message) return Ending::crashed;
      if (message.kind == Message::Kind::finished) return Ending::finished;
      running_ = message.kind == Message::Kind::begun ? message.name.data() : "";
      if (running_.empty()) results.push_back({message.name.data(), message.verdict, message.detail.data()});
    }
  }

  /// The check that has begun and not ended, if any.
  const std::string& running() const { return running_; }

  std::string cause_of_death() {
    const int status = reap();
    if (WIFSIGNALED(status)) return fmt::format("the plugin crashed: {}", strsignal(WTERMSIG(status)));
    return fmt::format("the plugin ended the process, with status {}", WEXITSTATUS(status));
  }

private:
  /// A child that is already dying keeps its own status.
  int reap() {
    int status = 0;
    kill(child_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child_, &status, 0));
    child_ = -1;
    return status;
  }

  pid_t child_;
  sdk::Descriptor pipe_;
  std::string running_;
};

}  // namespace

std::vector<PluginCheck> run_isolated(const std::function<void(Suite&)>& checks, std::chrono::seconds timeout) {
  std::vector<PluginCheck> results;
  for (int crashes = 1;; ++crashes) {
    Worker worker(checks, results);
    const Worker::Ending ending = worker.collect(results, timeout);
    if (ending == Worker::Ending::finished) return results;

    const bool hung = ending == Worker::Ending::hung;
    const bool in_a_check = !worker.running().empty();
    results.push_back(
        {in_a_check ? worker.running() : "releasing what the last check made", Verdict::failed,
         hung ? fmt::format("the plugin hangs: no answer in {} s", timeout.count()) : worker.cause_of_death()});
    if (hung || !in_a_check || crashes == most_crashes) {
      results.push_back({"any later checks", Verdict::skipped, hung ? "the plugin hangs" : "the plugin crashes"});
      return results;
    }
  }
}

}  // namespace arrayjit::conformance
