#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "arrayjit/jit.hpp"
#include "request.hpp"

namespace arrayjit::cli {

inline bool is_result(const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::out || parameter.kind == Parameter::Kind::inout;
}

/// The results that each file is to hold.
using Destinations = std::map<std::filesystem::path, std::set<std::string>>;

/// Reads the words given to -o. Throws if a name is no result, a file cannot be written, or an archive that the run
/// reads would lose an array. Changes nothing.
Destinations plan_outputs(const Function& function, const Request& request);

/// Throws if the trace cannot be written, or might take the place of a file that the run reads or writes.
void check_trace_path(const Request& request);

/// Tells the user something, on standard error.
void note(const std::string& text);

/// Throws if standard output cannot be written.
void flush_output();

void write_outputs(const Destinations& destinations, const Results& results);

}  // namespace arrayjit::cli
