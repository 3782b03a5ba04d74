#pragma once

#include <string>
#include <vector>

#include "arrayjit/jit.hpp"
#include "mapped_inputs.hpp"
#include "request.hpp"

namespace arrayjit::cli {

inline bool is_input(const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::in || parameter.kind == Parameter::Kind::inout;
}

std::string read_program(const std::string& path);

/// Those of -i, and of NAME=ARCHIVE:KEY.
std::vector<std::string> archives_read(const Request& request);

/// The values of NAME=VALUE, and for the inputs that those leave out, what the archives of -i hold.
Arguments read_arguments(const Function& function, const Request& request, MappedInputs& mapped);

/// For a command that gives no results, and so need not mind if a file changes.
Arguments read_arguments(const Function& function, const Request& request);

}  // namespace arrayjit::cli
