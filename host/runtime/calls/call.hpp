#pragma once

#include <cstdint>
#include <span>

#include "runtime/compiling/module.hpp"
#include "runtime/streams/stream.hpp"

/// Runs a module once, with no linking. For small arrays, the contexts, storages and commands that let work be queued
/// and ordered cost many times what the kernels do, and a caller who does the work itself needs none of them.
namespace arrayjit::runtime {

/// Whether kernels would run on the calling thread and in its memory, with no trace or log to keep and nothing to
/// merge.
bool can_run_directly(const Module& module, const Stream& stream);

/// Runs every routine in order, or none if an index is wrong. The caller has the stream to itself, and it is idle.
/// `arrays` has, by id, the dense elements of each `in`, `out` and `inout`. Those that are written overlap no other.
void run_directly(const Module& module, Stream& stream, std::span<void* const> arrays,
                  std::span<const std::int64_t> indices);

}  // namespace arrayjit::runtime
