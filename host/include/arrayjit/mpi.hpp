#pragma once

#include <mpi.h>

#include <cstdint>
#include <string>
#include <vector>

#include "arrayjit/export.hpp"
#include "arrayjit/runtime.hpp"

/// Collectives on a context's arrays, from the library `arrayjit::mpi`.
///
/// Each comes after all that was submitted to the context's stream, and before all that is submitted once it returns.
/// The calling thread waits for the stream and for the other ranks. Every rank makes the same calls in the same order;
/// if they differ, or one rank cannot take part, all throw `Error` and no array changes.
namespace arrayjit::mpi {

enum class Reduction : std::uint8_t { sum, min, max, prod };

/// Gives the named arrays, on every rank, the elements that they have on `root`.
ARRAYJIT_API void broadcast(const Context& context, const std::vector<std::string>& names, int root = 0,
                            MPI_Comm communicator = MPI_COMM_WORLD);

/// Replaces each element of the named arrays by its reduction over all ranks. Their types have 32 bits or more.
/// As in the language, integer sums and products wrap, `min` and `max` pass NaN on, and complex numbers have no order.
ARRAYJIT_API void all_reduce(const Context& context, const std::vector<std::string>& names,
                             Reduction reduction = Reduction::sum, MPI_Comm communicator = MPI_COMM_WORLD);

}  // namespace arrayjit::mpi
