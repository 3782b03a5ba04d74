#pragma once

#include "language/syntax.hpp"

namespace arrayjit::language {

/// Decides what every name stands for, and finds the mistakes that do not depend on data. `parameters` and `check`
/// take only its results.
Syntax resolve(Syntax syntax);

}  // namespace arrayjit::language
