#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "arrayjit/array.hpp"
#include "language/language.hpp"
#include "oracle/complex.hpp"

/// A plain interpreter of the language, which tests hold every backend against.
namespace arrayjit::oracle {

using Arrays = std::map<std::string, Array>;
using Integers = std::map<std::string, std::int64_t>;
/// The elements of each result, in row-major order. A complex one is two, as in memory.
using Permitted = std::map<std::string, std::vector<Bounded>>;

language::Signature signature_of(const Arrays& inputs, const Integers& sizes = {});

/// Runs every routine in order, and gives the outs and inouts as new arrays. Inputs have the program's shapes, and are
/// cast to its types. Throws `Error` for a failed check.
Arrays interpret(const language::Program& program, const Arrays& inputs, const Integers& run_indices = {});

/// The same, with all that a backend may give instead. Colliding updates of integers are taken in order, which matters
/// only if their values do not have the target's type.
Permitted permitted_results(const language::Program& program, const Arrays& inputs, const Integers& run_indices = {});

/// `interpret` from text, which errors call "p.aj". `integers` holds sizes and run-time indices. Scalars that are left
/// out take their defaults.
Arrays interpret(const std::string& text, const Arrays& inputs = {}, const Integers& integers = {});

}  // namespace arrayjit::oracle
