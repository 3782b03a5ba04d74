#include "commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <optional>

#include "arrayjit/backends.hpp"
#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "print.hpp"

namespace arrayjit::cli {
namespace {

Function load_program(const Request& request) {
  return jit(read_program(request.options.source_name), request.options);
}

std::vector<std::string> chosen_routines(const Request& request, const Binding& binding) {
  std::vector<std::string> all = binding.routines();
  if (request.routines.empty()) return all;
  for (const std::string& name : request.routines) {
    if (std::find(all.begin(), all.end(), name) == all.end()) {
      throw Error(fmt::format("the program has no routine '{}'; it has {}", name, fmt::join(all, ", ")));
    }
  }
  return request.routines;
}

std::string in_mebibytes(std::uint64_t bytes) { return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / 0x1p20); }

Json json_of(const std::vector<PluginStatus>& plugins) {
  Json list = Json::array();
  for (const PluginStatus& plugin : plugins) {
    list.push_back({{"name", plugin.name},
                    {"path", plugin.path},
                    {"available", !plugin.devices.empty()},
                    {"reason", plugin.reason},
                    {"devices", plugin.devices}});
  }
  return list;
}

/// A run that has all that it needs.
struct Job {
  explicit Job(const Request& request)
      : function(load_program(request)),
        destinations(plan_outputs(function, request)),
        arguments(read_arguments(function, request, mapped)) {}

  Function function;
  Destinations destinations;
  MappedInputs mapped;
  Arguments arguments;
};

void compute(const Job& job, const Request& request) {
  const auto& [function, destinations, mapped, arguments] = job;
  Binding binding = function.bind(arguments);
  internal::stop_watching(binding);
  const std::vector<std::string> routines = chosen_routines(request, binding);
  for (std::int64_t round = 0; round < request.repeat; ++round) {
    for (const std::string& routine : routines) binding.run(routine);
  }
  const Results results = internal::last_results(binding);
  mapped.check_unchanged();
  if (!destinations.empty()) return write_outputs(destinations, results);
  for (const Parameter& parameter : function.parameters()) {
    if (is_result(parameter)) fmt::print("{}\n", format_result(parameter.name, results.at(parameter.name)));
  }
  flush_output();  // Dropping the function may wait for a compiler in the background.
}

}  // namespace

void run(const Request& request) {
  if (request.trace.empty()) return compute(Job(request), request);
  check_trace_path(request);
  const Trace trace;
  Request traced = request;
  traced.options.trace = trace;
  std::optional<Job> job(traced);
  std::exception_ptr failure;
  try {
    compute(*job, request);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  job.reset();  // Waits for any compile in the background, which belongs in the trace.
  try {
    trace.save(request.trace);
  } catch (const Error& error) {
    if (!failure) throw;
    note(error.what());
  }
  if (failure) std::rethrow_exception(failure);
}

void explain(const Request& request) {
  const Function function = load_program(request);
  fmt::print("{}", function.explain(read_arguments(function, request), request.stage));
}

void compile(const Request& request) {
  const Function function = load_program(request);
  function.compile(read_arguments(function, request));
}

void backends(const Request& request) {
  if (request.json) return print_json(json_of(list_plugins(request.options)));
  for (const auto& [plugin, entries, missing, details] : internal::report_plugins(request.options)) {
    fmt::print("{} ({})\n", plugin.name, plugin.path);
    for (const std::string& entry : entries) fmt::print("  named in {}\n", entry);
    if (plugin.devices.empty()) {
      for (const std::string& path : missing) fmt::print("  not found at {}\n", path);
      fmt::print("  unavailable: {}\n", plugin.reason);
    }
    for (std::size_t i = 0; i < plugin.devices.size(); ++i) {
      fmt::print("  device {}: {} ({})\n", i, plugin.devices[i], details[i]);
    }
  }
}

void check(const Request& request) {
  const std::chrono::seconds timeout(request.timeout_seconds);
  std::map<internal::Verdict, int> counts;
  for (const internal::PluginCheck& result : internal::check_plugin(request.plugin, request.options, timeout)) {
    ++counts[result.verdict];
    if (result.verdict == internal::Verdict::passed) continue;
    fmt::print("{} {}: {}\n", result.verdict == internal::Verdict::failed ? "FAILED" : "skipped", result.name,
               result.detail);
  }
  fmt::print("{} passed, {} failed, {} skipped\n", counts[internal::Verdict::passed], counts[internal::Verdict::failed],
             counts[internal::Verdict::skipped]);
  if (counts[internal::Verdict::failed] != 0) throw ReportedFailure();
}

void cache(const Request& request) {
  const internal::CacheStatus status =
      request.clear ? internal::clear_cache(request.options) : internal::cache_status(request.options);
  if (status.directory.empty()) return fmt::print("there is no cache directory, so nothing is cached\n");
  const std::string entries =
      fmt::format("{} {}, {}", status.entries, status.entries == 1 ? "entry" : "entries", in_mebibytes(status.bytes));
  if (request.clear) return fmt::print("{}: removed {}\n", status.directory, entries);
  fmt::print("{}: {} of {}\n", status.directory, entries, in_mebibytes(status.max_bytes));
}

}  // namespace arrayjit::cli
