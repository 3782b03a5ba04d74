#pragma once

#include <optional>

#include "language/check/numbers.hpp"

namespace arrayjit::language {

/// Whether an array of `type` can store `value` with no more loss than arithmetic on the value has.
bool can_store(const Program& program, DType type, const Value& value);

/// The narrowest type that holds all values of both, which are two floats or two of the other types. Nothing for u64
/// and a signed type.
std::optional<DType> type_holding(DType a, DType b);

}  // namespace arrayjit::language
