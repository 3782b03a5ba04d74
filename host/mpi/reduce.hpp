#pragma once

#include <cstddef>
#include <span>

#include "arrayjit/mpi.hpp"

namespace arrayjit::mpi {

/// A collective. Replaces each element, of a type of 32 bits or more, by its reduction over the ranks, as the language
/// defines it, whichever MPI this is.
void reduce(std::span<std::byte> elements, DType type, Reduction reduction, MPI_Comm communicator);

}  // namespace arrayjit::mpi
