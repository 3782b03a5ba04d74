#include <cstdio>

#include "job.hpp"

int job::run(const std::function<void(int, int)>& work) {
  try {
    work(0, 1);
    return 0;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

void job::share(const arrayjit::Context&, const std::vector<std::string>&) {}
void job::add_up(const arrayjit::Context&, const std::vector<std::string>&) {}
