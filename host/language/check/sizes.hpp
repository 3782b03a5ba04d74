#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "language/language.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

using Sizes = std::map<std::string, std::int64_t>;

/// Gives every size its value: from the caller, else from the shapes of the inputs, else from its default. Throws if
/// an input does not match its declaration.
Sizes resolve_sizes(const Syntax& syntax, const Signature& signature);

/// The sizes that a call binds, by the names that its function gives them. `shapes` has those of its array arguments.
/// Throws if one does not match its parameter.
Sizes bind_sizes(const Source& source, const Call& call, const std::vector<Shape>& shapes, const Sizes& of_program);

/// The value of a size expression. Throws if it is negative.
std::int64_t extent_of(const Source& source, const Term& size, const Sizes& sizes);

}  // namespace arrayjit::language
