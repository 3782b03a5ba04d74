#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "arrayjit/jit.hpp"

namespace arrayjit::cli {

inline bool is_result(const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::out || parameter.kind == Parameter::Kind::inout;
}

/// The results that each file is to hold.
using Destinations = std::map<std::filesystem::path, std::set<std::string>>;

/// Reads the words given to -o. Throws if a name is no result or a file cannot be written, and changes nothing.
Destinations plan_outputs(const Function& function, const std::vector<std::string>& outputs);

void write_outputs(const Destinations& destinations, const Results& results);

}  // namespace arrayjit::cli
