#pragma once

#include <forward_list>
#include <span>

#include "arrayjit/jit.hpp"
#include "language/ir/program.hpp"

namespace arrayjit::runtime {

/// The results of a call. An `out` is a new array, unless the caller has given one.
class Outputs {
public:
  /// `arrays` has the inputs by id, and gets what kernels write for each `out`, which overlaps none of the others.
  Outputs(const language::Program& program, const Arguments& arguments, std::span<const Array*> arrays);
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;

  /// Once the kernels have run.
  Results deliver() &&;

private:
  struct Detour {
    Array written;
    const Array* wanted;
  };

  Results results_;
  std::forward_list<Detour> detours_;
};

}  // namespace arrayjit::runtime
