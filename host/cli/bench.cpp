#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "commands.hpp"
#include "inputs.hpp"
#include "json.hpp"

namespace arrayjit::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// Long enough for a steady median, and short enough to use while editing a program.
constexpr std::chrono::milliseconds bench_time{500};
/// The fewest whose median ignores one disturbed run.
constexpr std::size_t least_runs = 3;

/// Floats, and both parts of complex numbers, are in [0, 1).
/// Integers are 0 or 1, since a program may use them as subscripts.
Array random_array(const ArrayType& type, std::mt19937& generator) {
  const std::string_view name = name_of(type.dtype);
  const bool is_complex = name.starts_with('c');
  const bool is_float = is_complex || name.starts_with('f') || name.starts_with("bf");
  const int bits = is_float ? 24 : 1;
  const float unit = is_float ? 0x1p-24F : 1;
  const Array noise(is_complex ? DType::c64 : DType::f32, type.shape);
  const std::span parts(static_cast<float*>(noise.writable_data()), noise.size() * (is_complex ? 2 : 1));
  for (float& part : parts) part = static_cast<float>(generator() >> (32 - bits)) * unit;
  return convert(noise, type.dtype);
}

/// A mapped file has small pages and a header that may misalign it, which an application's arrays would not.
Array in_ordinary_memory(const Array& array) {
  Array copy(array.dtype(), array.shape());
  copy.assign(array);
  return copy;
}

Arguments complete_arguments(const Function& function, const Arguments& given) {
  const std::map<std::string, ArrayType> types = function.array_types(given);
  std::mt19937 generator;  // Every run should see the same data.
  Arguments arguments;
  for (const Parameter& parameter : function.parameters()) {
    if (const auto found = given.find(parameter.name); found != given.end()) {
      const Argument& argument = found->second;
      arguments.emplace(parameter.name, argument.is_number() ? argument : in_ordinary_memory(argument.array()));
    } else if (parameter.kind == Parameter::Kind::index) {
      arguments.emplace(parameter.name, 0);
    } else if (is_input(parameter) && !parameter.has_default) {
      try {
        arguments.emplace(parameter.name, random_array(types.at(parameter.name), generator));
      } catch (const Error& error) {
        throw Error(fmt::format("cannot make up values for '{}': {}", parameter.name, error.what()));
      }
    }
  }
  return arguments;
}

std::vector<double> time_warm_runs(Binding& binding) {
  const std::vector<std::string> routines = binding.routines();
  const auto run_once = [&] {
    const Clock::time_point start = Clock::now();
    for (const std::string& routine : routines) binding.run(routine);
    internal::finish(binding);
    return Milliseconds(Clock::now() - start).count();
  };
  run_once();
  std::vector<double> times;
  const Clock::time_point stop = Clock::now() + bench_time;
  while (times.size() < least_runs || Clock::now() < stop) times.push_back(run_once());
  return times;
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

void bench(const Request& request) {
  const std::string source = read_program(request.options.source_name);
  const Clock::time_point start = Clock::now();
  const Function function = jit(source, request.options);
  const Clock::time_point parsed = Clock::now();
  const Arguments arguments = complete_arguments(function, read_arguments(function, request));
  const Clock::time_point has_data = Clock::now();
  Binding binding = function.bind(arguments);
  internal::stop_watching(binding);
  const Milliseconds compile_time = (parsed - start) + (Clock::now() - has_data);

  const std::vector<double> times = time_warm_runs(binding);
  if (request.json) {
    return print_json({{"backend", function.backend()},
                       {"threads", function.threads()},
                       {"compile_ms", compile_time.count()},
                       {"median_ms", median(times)},
                       {"runs", times.size()}});
  }
  fmt::print("backend  {}\nthreads  {}\ncompile  {:.1f} ms\nrun      {:.4g} ms, the median of {}\n", function.backend(),
             function.threads(), compile_time.count(), median(times), times.size());
}

}  // namespace arrayjit::cli
