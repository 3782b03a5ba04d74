#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/streams/rig.hpp"
#include "chosen_backends.hpp"
#include "scratch.hpp"

namespace arrayjit {
namespace {

/// Runs exiting.cpp, with one more variable, and gives its status: negative for a signal.
int status_of_exiting(std::string backend, std::string how, std::string variable) {
  std::string program = EXITING;
  const std::array<char*, 4> words = {program.data(), backend.data(), how.data(), nullptr};
  std::string leaks = "LSAN_OPTIONS=detect_leaks=0";  // At exit, a driver's objects are left for the system to free.
  std::vector<char*> variables = {variable.data(), leaks.data()};
  for (char** inherited = environ; variables.back() != nullptr; ++inherited) variables.push_back(*inherited);
  pid_t child = 0;
  REQUIRE(posix_spawn(&child, program.c_str(), nullptr, nullptr, words.data(), variables.data()) == 0);
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST_CASE("nothing hangs or crashes at exit with work still queued, or cc still compiling") {
  for (const std::string& backend : chosen_backends("tcc cc discrete tiered")) {
    for (const std::string how : {"local", "static", "task", "thread"}) {
      INFO(backend, ", ", how);
      const Scratch empty;
      // Those that compile in the background must have something to compile.
      const std::string variable = backend.ends_with("opencl") ? "XDG_CACHE_HOME=" : "ARRAYJIT_CACHE_DIR=";
      const bool starts_cold = backend.ends_with("opencl") || backend.ends_with("tiered");
      CHECK(status_of_exiting(backend, how, variable + (starts_cold ? empty.path().string() : "")) == 7);
    }
  }
}

TEST_CASE("a static destructor may call a function with a new shape, and is refused a new backend") {
  for (const std::string backend : {"tcc", "cc", "tiered"}) {
    CAPTURE(backend);
    const Scratch empty;
    CHECK(status_of_exiting(backend, "late", "ARRAYJIT_CACHE_DIR=" + empty.path().string()) == 7);
  }
}

}  // namespace
}  // namespace arrayjit
