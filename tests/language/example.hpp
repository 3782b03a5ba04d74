#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>

#include "language/ir/program.hpp"

/// Programs and their data as text. Values are listed as "x = f32[[1, 2], [3, 4]]; rate = f64(0.5); N = 3", where a
/// plain integer is a size or a run-time index.
namespace arrayjit::example {

/// The results of a program under the oracle, in order of name; or the whole message of its error.
std::string transcript(const std::string& program, const std::string& given);

/// The same, with an error cut down to "line:column: cause".
std::string run(const std::string& program, const std::string& given = "");

/// The value of an expression, with `given` as its inputs and sizes; or the cause of its error.
std::string value(const std::string& expression, const std::string& given = "");

language::Program checked(const std::string& program, const std::string& given = "");

}  // namespace arrayjit::example
