#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/actions.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/product.hpp"
#include "compiler/target.hpp"
#include "language/ir/program.hpp"

namespace arrayjit::compiler {

/// Memory that a kernel is given.
struct Argument {
  enum class Kind : std::uint8_t {
    array,      ///< An `in`, `out` or `inout` of the program.
    workspace,  ///< Memory for one run of the routine, aligned to 64. Its contents need not be kept or cleared.
    status,     ///< A u64 for each check of the program, zero until it fails. See `first_failure`.
    merged,     ///< The stream's merge buffer.
  };

  Kind kind;
  language::ArrayId array = {};
  std::int64_t offset = 0;  ///< In bytes.
};

/// A kernel's scalars are all of the program's run-time indices, in order, then the counters of the host's loops, and
/// then its round, if it has several.
struct Launch {
  std::uint32_t kernel;
  std::vector<std::uint32_t> buffers;  ///< Positions among those of its routine.
  std::int64_t groups;                 ///< Work that is too small to repay waking a thread is one group.
  std::string hint;         ///< What it computes. Its kernel may be shared, and has the hint of its first launch.
  std::int64_t rounds = 1;  ///< Long work that threads cannot share is launched in parts, so that it can be stopped.
  std::optional<Product> product = {};  ///< In place of a kernel.
};

struct KernelRoutine {
  std::string name;
  std::vector<Argument> buffers;
  std::vector<Launch> launches;
  Actions actions;               ///< Each launch finishes before the next starts.
  std::size_t scalar_count = 0;  ///< Without the round.
  std::size_t checks = 0;        ///< Of the whole program.
  bool uses_workspace = false;
  std::vector<language::ArrayId> reads;           ///< The arrays whose earlier contents matter.
  std::vector<language::ArrayId> writes;          ///< These must not overlap any other array in memory.
  std::vector<language::RunIndexId> run_indices;  ///< The ones that it uses.
  double work = 0;                                ///< About how many operations one run takes.
  bool can_fail = false;                          ///< Whether it writes to the status buffer.
};

/// A program as one module of kernels, and the launches that make up each routine.
struct KernelProgram {
  std::vector<ir::Kernel> kernels;
  std::vector<KernelRoutine> routines;
  std::int64_t workspace_bytes = 0;  ///< The most that any routine needs.
  /// By name. An intermediate that has several values in turn is virtual only if they all are.
  std::map<std::string, MemoryMode> memory_modes;
};

KernelProgram lower(const language::Program& program, const Target& target);

/// What was fused, stored and tiled, and why.
std::string explain_plan(const language::Program& program, const Target& target);

/// The kernels' instructions, as text.
std::string explain_loops(const KernelProgram& lowered);

/// The error that a status buffer holds, if any. It stays there until the caller zeroes the buffer.
std::optional<Error> first_failure(const language::Program& program, std::span<const std::uint64_t> status);

}  // namespace arrayjit::compiler
