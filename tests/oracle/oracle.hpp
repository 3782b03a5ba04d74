#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "arrayjit/array.hpp"
#include "language/language.hpp"

/// A plain interpreter of the language, which tests hold every backend against.
namespace arrayjit::oracle {

using Arrays = std::map<std::string, Array>;
using Integers = std::map<std::string, std::int64_t>;

language::Signature signature_of(const Arrays& inputs, const Integers& sizes = {});

/// Runs every routine in order, and gives the outs and inouts as new arrays. Inputs have the program's shapes, and are
/// cast to its types. Throws `Error` for a failed check.
Arrays interpret(const language::Program& program, const Arrays& inputs, const Integers& run_indices = {});

/// The same from text, which errors call "p.aj". `integers` holds sizes and run-time indices. Scalars that are left
/// out take their defaults.
Arrays interpret(const std::string& text, const Arrays& inputs = {}, const Integers& integers = {});

}  // namespace arrayjit::oracle
