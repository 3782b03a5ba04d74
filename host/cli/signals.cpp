#include "signals.hpp"

#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>
#include <tuple>

namespace arrayjit::cli {
namespace {

int crash_status = 0;

/// Where a handler runs, so that it can even when the main thread's own stack is what ran out.
std::array<char, 1 << 16> handler_stack;

void say(std::string_view text) { std::ignore = write(STDERR_FILENO, text.data(), text.size()); }

void report_crash(int signal, siginfo_t* info, void* /*context*/) {
  if (signal == SIGBUS && info->si_code == BUS_ADRERR) {
    say("arrayjit: error: a file, such as a large input, was cut short or became unreadable while it was in use\n");
    _exit(crash_status);
  }
  say("arrayjit: internal error: a crash in the code below; if that is a plugin's, the config can disable it\n");
  constexpr int own_frames = 2;  // This function, and the return from the signal.
  std::array<void*, own_frames + 12> frames{};
  const int count = backtrace(frames.data(), frames.size());
  backtrace_symbols_fd(&frames[own_frames], count - own_frames, STDERR_FILENO);
  _exit(crash_status);
}

std::array<struct sigaction, NSIG> earlier_actions;

void pass_to_main_thread(int signal) {
  if (gettid() == getpid()) sigaction(signal, &earlier_actions[signal], nullptr);
  tgkill(getpid(), getpid(), signal);
}

}  // namespace

void turn_signals_into_errors(int status) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);

  struct sigaction action {};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;  // A sanitizer's handlers say more than ours.
  crash_status = status;
  void* frame = nullptr;
  backtrace(&frame, 1);  // The first call loads a library, which a handler must not.
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_flags = 0, .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  action.sa_sigaction = report_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) sigaction(signal, &action, nullptr);
}

void leave_signals_to_main_thread() {
  struct sigaction action {};
  action.sa_handler = pass_to_main_thread;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaction(signal, &action, &earlier_actions[signal]);
}

}  // namespace arrayjit::cli
