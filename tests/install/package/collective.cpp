// Reaches the mpi library, which refuses because MPI was never started.

#include <arrayjit/arrayjit.hpp>
#include <arrayjit/mpi.hpp>
#include <iostream>

int main() {
  try {
    arrayjit::mpi::broadcast(arrayjit::Context(arrayjit::Backend().device().make_stream()), {});
  } catch (const arrayjit::Error& error) {
    std::cout << "caught " << error.what();
    return 1;
  }
}
