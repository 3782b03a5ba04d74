#include "outputs.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "arrayjit/io.hpp"
#include "inputs.hpp"
#include "request.hpp"
#include "signals.hpp"

namespace arrayjit::cli {
namespace {

/// The entry for a file, however it was spelt before: writing it twice would lose what went in first.
std::set<std::string>& names_for(Destinations& destinations, const std::filesystem::path& path) {
  const std::filesystem::path file = internal::replaced_file(path);
  for (auto& [earlier, names] : destinations) {
    if (internal::replaced_file(earlier) == file) return names;
  }
  return destinations[path];
}

/// Whoever updates one array of an archive expects the others to stay, but a file is replaced whole.
void refuse_dropping_arrays(const std::filesystem::path& path, const std::set<std::string>& names,
                            const Request& request) {
  for (const std::string& archive : archives_read(request)) {
    if (std::error_code absent; !equivalent(path, archive, absent)) continue;
    for (const std::string& key : list_arrays(archive)) {
      if (names.contains(key)) continue;
      throw Error(fmt::format("{}: writing this input anew would lose its array '{}'; write to another file",
                              path.string(), key));
    }
  }
}

}  // namespace

Destinations plan_outputs(const Function& function, const Request& request) {
  Destinations destinations;
  for (const std::string& word : request.outputs) {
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
  for (const auto& [path, names] : destinations) {
    internal::check_destination(path, names.size());
    refuse_dropping_arrays(path, names, request);
  }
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
  internal::replaced_file(request.trace);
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
