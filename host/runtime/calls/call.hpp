#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "arrayjit/exchange.hpp"
#include "runtime/calls/routine.hpp"
#include "runtime/compiling/backend.hpp"

/// Runs a module on arrays in host memory. `arrays` goes by the program's ids, and may stop short of its intermediates.
/// Each has the declared type and the declared elements, and one that is written overlaps no other.
namespace arrayjit::runtime {

/// Runs every routine in order, or none if an index is wrong, and waits. `arrays` has each `in`, `out` and `inout`,
/// with any strides. It is overwritten. The `residents` among them are dense, and on the device already.
void call(const Backend& backend, const std::shared_ptr<Module>& module, std::span<const Array*> arrays,
          std::span<const std::int64_t> indices, const internal::Residents& residents = {});

/// Places the arrays on the stream's device, and links the module to them. An `out` may be null.
LinkedModule link_to(const std::shared_ptr<Stream>& stream, const std::shared_ptr<Module>& module,
                     std::span<const Array* const> arrays, const internal::Residents& residents = {});

/// For a `catch`. If the stream has failed, throws that failure and leaves the stream usable. Otherwise rethrows.
[[noreturn]] void report_failure(Stream& stream);

}  // namespace arrayjit::runtime
