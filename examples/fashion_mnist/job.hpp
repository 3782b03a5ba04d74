#pragma once

#include <arrayjit/runtime.hpp>

#include <functional>
#include <string>
#include <vector>

/// The processes that train together: one in alone.cpp, and those that `mpirun` starts in mpi.cpp.
namespace job {

/// Calls `work` in each process. If that throws in any, this prints why and the whole job fails. Gives the exit status.
int run(const std::function<void(int rank, int ranks)>& work);

/// Gives every process the arrays of the first.
void share(const arrayjit::Context& context, const std::vector<std::string>& names);
/// Gives every process the sums of all their arrays.
void add_up(const arrayjit::Context& context, const std::vector<std::string>& names);

}  // namespace job
