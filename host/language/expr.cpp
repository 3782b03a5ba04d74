#include "language/expr.hpp"

#include <array>

namespace arrayjit::language {

std::string_view name_of(Op op) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"constant", "index",   "run_index", "load",  "previous", "checked", "reduce", "compensated_add",
       "match",    "cast",    "where",     "and",   "or",       "not",     "<",      "<=",
       "==",       "!=",      "-",         "abs",   "sign",     "+",       "-",      "*",
       "//",       "%",       "**",        "min",   "max",      "/",       "fma",    "sqrt",
       "floor",    "ceil",    "round",     "trunc", "exp",      "exp2",    "expm1",  "log",
       "log2",     "log1p",   "sin",       "cos",   "tan",      "atan2",   "tanh",   "erf",
       "sigmoid",  "uniform", "normal"});
  static_assert(names.size() == static_cast<std::size_t>(Op::normal) + 1);
  return names.at(static_cast<std::size_t>(op));
}

std::string_view name_of(Reducer reducer) {
  static constexpr auto names = std::to_array<std::string_view>({"sum", "prod", "max", "min", "argmax", "argmin"});
  return names.at(static_cast<std::size_t>(reducer));
}

}  // namespace arrayjit::language
