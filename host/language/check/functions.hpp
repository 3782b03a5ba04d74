#pragma once

#include "language/syntax/syntax.hpp"

/// The steps of `resolve` that do away with functions.
namespace arrayjit::language {

/// Before names are resolved: finds the calls of the program's own functions, and how many axes each array is used
/// with, directly or by being passed to one. Throws for a call of the wrong form, and for recursion.
void find_calls(Syntax& syntax);

/// After that: writes out each call, with its arguments in place of the parameters, and its own names made unique.
/// Throws if that takes the program past a limit.
void expand_calls(Syntax& syntax);

}  // namespace arrayjit::language
