#pragma once

#include <string_view>
#include <vector>

#include "language/check/numbers.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

bool is_function(std::string_view name);

/// Throws unless the call names a function or operator, and has the arguments that it takes.
void check_call(const Source& source, const Term& call);

/// Throws unless the reduction has a known name, and binds as many indices as it can.
void check_reduction(const Source& source, const Term& reduction);

/// The operation that a reduction is built on: `mean` and `var` are sums, `any` a max and `all` a min.
Reducer reducer_named(std::string_view name);

/// Applies any function, cast or operator but `pad`, `merged` and `grad`, whose arguments are not values.
Value apply_builtin(Numbers& numbers, std::string_view name, std::vector<Value> arguments, Location place);

}  // namespace arrayjit::language
