#include "cli/shell.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

namespace arrayjit::cli {

Outcome Shell::run(std::string_view line) const {
  std::istringstream text("arrayjit " + std::string(line));
  std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
  std::vector<char*> argv(words.size() + 1);
  std::transform(words.begin(), words.end(), argv.begin(), [](std::string& word) { return word.data(); });

  const Scratch captured;
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    dup2(creat((captured / "out").c_str(), 0600), STDOUT_FILENO);
    dup2(creat((captured / "err").c_str(), 0600), STDERR_FILENO);
    setenv("ARRAYJIT_BACKEND", "tcc", 1);
    setenv("ARRAYJIT_CACHE_DIR", (folder / "cache").c_str(), 1);
    if (before_exec) before_exec();
    if (chdir(folder.path().c_str()) == 0) execv(ARRAYJIT_BINARY, argv.data());
    _exit(127);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), captured.read("out"), captured.read("err")};
}

std::string Shell::output_of(std::string_view line) const {
  const Outcome outcome = run(line);
  CHECK_MESSAGE(outcome.status == 0, std::string(line), ": ", outcome.err);
  return outcome.out;
}

void Shell::fails(std::string_view line, int status, std::string_view part) const {
  const Outcome outcome = run(line);
  INFO(std::string(line), ": ", outcome.err);
  CHECK(outcome.status == status);
  CHECK(outcome.out.empty());
  CHECK(outcome.err.find(part) != std::string::npos);
}

std::vector<std::string> Shell::files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) names.push_back(entry.path().filename());
  std::erase(names, "cache");
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace arrayjit::cli
