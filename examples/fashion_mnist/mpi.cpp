#include <arrayjit/mpi.hpp>

#include <cstdio>

#include "job.hpp"

int job::run(const std::function<void(int, int)>& work) {
  int level = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    work(rank, ranks);
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    return MPI_Abort(MPI_COMM_WORLD, 1);  // The others may be waiting for this one.
  }
  return MPI_Finalize();
}

void job::share(const arrayjit::Context& context, const std::vector<std::string>& names) {
  arrayjit::mpi::broadcast(context, names);
}

void job::add_up(const arrayjit::Context& context, const std::vector<std::string>& names) {
  arrayjit::mpi::all_reduce(context, names);
}
