#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "arrayjit/jit.hpp"
#include "arrayjit/options.hpp"

namespace arrayjit::cli {

/// A command line that is wrong whatever the program and the data are.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A fault that the command has already told the user of.
class ReportedFailure : public std::exception {};

/// What the command line asks for.
struct Request {
  void (*command)(const Request&) = nullptr;
  Options options;                            ///< `source_name` is the path of the program.
  std::map<std::string, std::string> values;  ///< NAME=VALUE
  std::vector<std::string> archives;          ///< -i
  std::vector<std::string> outputs;           ///< -o
  std::vector<std::string> routines;
  std::int64_t repeat = 1;
  std::string trace;  ///< A path, if a trace is wanted.
  std::string plugin;
  int timeout_seconds = 60;
  Stage stage = Stage::plan;
  bool json = false;
  bool clear = false;
};

/// Nothing if the request was for help, which this prints. Throws `UsageError`.
std::optional<Request> parse_request(int argc, const char* const* argv);

}  // namespace arrayjit::cli
