#pragma once

#include <optional>
#include <span>

#include "language/ir/program.hpp"

namespace arrayjit::language {

/// An index whose value cannot be told from those of the subscripts, so that two points may share an element.
std::optional<IndexId> unrecoverable_index(const Program& program, std::span<const IndexId> indices,
                                           std::span<const ExprId> subscripts);

}  // namespace arrayjit::language
