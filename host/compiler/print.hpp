#pragma once

#include <string>

#include "compiler/margins.hpp"

/// Parts of a program as people read them, close to the language's own spelling.
namespace arrayjit::compiler {

/// A long expression is cut short.
std::string print(const Program& program, ExprId expr);
std::string print(const Program& program, const Statement& statement);
std::string print(const Program& program, const Margins& margins);
std::string print(const Program& program, const Stretch& stretch);
/// "i, j"
std::string print(const Program& program, const Indices& indices);
/// "64 i by 256 j"
std::string print(const Program& program, const Indices& indices, const std::map<IndexId, std::int64_t>& lengths);

}  // namespace arrayjit::compiler
