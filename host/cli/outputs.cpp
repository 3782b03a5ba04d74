#include "outputs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "arrayjit/io.hpp"
#include "request.hpp"
#include "signals.hpp"

namespace arrayjit::cli {
namespace {

/// The entry for a file, however it was spelt before: writing it twice would lose what went in first.
std::set<std::string>& names_for(Destinations& destinations, const std::filesystem::path& path) {
  const auto resolved = [](const std::filesystem::path& spelt) {
    std::error_code fault;
    const std::filesystem::path real = weakly_canonical(absolute(spelt, fault), fault);
    return fault ? spelt : real;
  };
  for (auto& [earlier, names] : destinations) {
    if (resolved(earlier) == resolved(path)) return names;
  }
  return destinations[path];
}

}  // namespace

Destinations plan_outputs(const Function& function, const std::vector<std::string>& outputs) {
  Destinations destinations;
  for (const std::string& word : outputs) {
    if (word.empty() || word.ends_with('=')) throw UsageError(fmt::format("-o {}: expected a file", word));
    const std::size_t equals = word.find('=');
    if (equals < word.find('/')) {  // A name has no slash, so ./a=b.npz is a file.
      const Parameter& parameter = function.parameter(word.substr(0, equals));
      if (!is_result(parameter)) throw Error(fmt::format("-o {}: '{}' is not an out or inout", word, parameter.name));
      names_for(destinations, word.substr(equals + 1)).insert(parameter.name);
      continue;
    }
    std::set<std::string>& names = names_for(destinations, word);
    for (const Parameter& parameter : function.parameters()) {
      if (is_result(parameter)) names.insert(parameter.name);
    }
  }
  for (const auto& [path, names] : destinations) internal::check_destination(path, names.size());
  return destinations;
}

void check_trace_path(const Request& request) {
  const std::filesystem::path path = std::filesystem::absolute(request.trace);
  const auto refuse = [&](std::string_view cause) { throw Error(fmt::format("{}: {}", request.trace, cause)); };
  std::error_code absent;
  if (internal::is_array_file(path)) refuse("a trace is JSON, but this is the name of an array's file");
  for (const std::string& read : {request.options.source_name, request.options.config}) {
    if (std::filesystem::equivalent(path, read, absent)) refuse("the trace would overwrite this file");
  }
  if (std::filesystem::is_directory(path, absent)) refuse("it is a folder");
  if (access(path.parent_path().c_str(), W_OK) != 0)
    refuse("cannot write there: " + std::generic_category().message(errno));
}

void note(const std::string& text) { (void)std::fprintf(stderr, "arrayjit: note: %s\n", text.c_str()); }

void flush_output() {
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void write_outputs(const Destinations& destinations, const Results& results) {
  std::map<std::filesystem::path, Results> files;
  for (const auto& [path, names] : destinations) {
    for (const std::string& name : names) files[path].emplace(name, results.at(name));
  }
  if (files.size() > 1) leave_signals_to_main_thread();  // So that none comes between two renames.
  internal::write_files(files);
}

}  // namespace arrayjit::cli
