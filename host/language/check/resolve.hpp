#pragma once

#include <optional>
#include <string_view>

#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

/// The value of `pi`, `inf` and the like, in a program that gives the name to nothing else.
std::optional<Literal> constant_named(std::string_view name);

/// Decides what every name stands for, finds the mistakes that do not depend on data, and writes out calls.
/// `parameters` and `check`
/// take only its results.
std::shared_ptr<const Syntax> resolve(Syntax syntax);

}  // namespace arrayjit::language
