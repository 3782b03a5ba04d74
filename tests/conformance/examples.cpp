#include "conformance/examples.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>

#include "chosen_backends.hpp"

namespace arrayjit::examples {
namespace {

/// After a plugin's first scheduler, its kernels come from the cache.
std::vector<std::string> every_backend() { return chosen_backends(CPU_PLUGINS); }

/// If this is not empty, the examples are compiled for it and not run.
std::string foreign_architecture() {
  const char* const name = std::getenv("ARRAYJIT_TEST_ARCHITECTURE");
  return name == nullptr ? "" : name;
}

Function function_of(std::string_view program, const std::string& backend) {
  return jit(program, {.backend = backend, .source_name = "p.aj", .architecture = foreign_architecture()});
}

/// Each run gets its own copy of the arrays, since it may update them.
Results run_example(std::string_view program, const Arguments& arguments, const std::string& backend) {
  const Function function = function_of(program, backend);
  Arguments copies = arguments;
  for (auto& [name, argument] : copies) {
    if (function.parameter(name).kind != Parameter::Kind::inout) continue;
    const Array copy(argument.array().dtype(), argument.array().shape());
    copy.assign(argument.array());
    argument = copy;
  }
  return function(copies);
}

bool agree(double got, double expected, double allowed) {
  if (std::isnan(expected)) return std::isnan(got);
  if (allowed == 0 || std::isinf(expected)) return got == expected && std::signbit(got) == std::signbit(expected);
  return std::abs(got - expected) <= allowed;
}

void compare(const Array& result, const Array& answer, double tolerance) {
  REQUIRE(std::string(name_of(result.dtype())) == std::string(name_of(answer.dtype())));
  REQUIRE(result.shape() == answer.shape());
  const Array wide_result = convert(result, DType::f64);
  const Array wide_answer = convert(answer, DType::f64);
  const auto got = wide_result.values<const double>();
  const auto expected = wide_answer.values<const double>();
  double largest = 0;
  for (const double value : expected) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (agree(got[i], expected[i], tolerance * largest)) continue;
    FAIL_CHECK("element ", i, " is ", got[i], ", not ", expected[i], "; off by ", got[i] - expected[i]);
    return;
  }
  if (answer.dtype() == DType::i64 || answer.dtype() == DType::u64) {  // An f64 does not hold all of their bits.
    CHECK(std::memcmp(result.data(), answer.data(), got.size_bytes()) == 0);
  }
}

void check_refused(const std::function<void()>& attempt, std::initializer_list<std::string_view> parts) {
  try {
    attempt();
    FAIL_CHECK("the program was not refused");
  } catch (const Error& error) {
    const std::string message = error.what();
    for (const std::string_view part : parts) {
      CHECK_MESSAGE(message.find(part) != std::string::npos, "no '", std::string(part), "' in: ", message);
    }
  }
}

}  // namespace

void gives(std::string_view program, const Arguments& arguments, const Results& expected, double tolerance) {
  for (const std::string& backend : every_backend()) {
    INFO("on ", backend);
    if (!foreign_architecture().empty()) {
      CHECK_NOTHROW(function_of(program, backend).compile(arguments));
      continue;
    }
    const Results results = run_example(program, arguments, backend);
    CHECK(results.size() == expected.size());
    for (const auto& answer : expected) {
      INFO("in ", answer.first);
      compare(results.at(answer.first), answer.second, tolerance);
    }
  }
}

void fails(std::string_view program, const Arguments& arguments, std::initializer_list<std::string_view> parts) {
  for (const std::string& backend : every_backend()) {
    INFO("on ", backend);
    if (foreign_architecture().empty()) {
      check_refused([&] { run_example(program, arguments, backend); }, parts);
    } else {
      check_refused([&] { function_of(program, backend).compile(arguments); }, parts);
    }
  }
}

void fails_when_run(std::string_view program, const Arguments& arguments,
                    std::initializer_list<std::string_view> parts) {
  for (const std::string& backend : every_backend()) {
    INFO("on ", backend);
    CHECK_NOTHROW(function_of(program, backend).compile(arguments));
    if (foreign_architecture().empty()) check_refused([&] { run_example(program, arguments, backend); }, parts);
  }
}

Array Literal::operator()(double scalar) const { return (*this)(Shape{}, {scalar}); }

Array Literal::operator()(std::initializer_list<double> vector) const { return (*this)({std::ssize(vector)}, vector); }

Array Literal::operator()(const Shape& shape, const std::vector<double>& values) const {
  const Array wide(DType::f64, shape);
  REQUIRE(wide.size() == std::ssize(values));
  std::copy(values.begin(), values.end(), wide.values<double>().begin());
  return convert(wide, type);
}

Array Literal::vector(std::int64_t length, const std::function<double(std::int64_t)>& element) const {
  std::vector<double> values(length);
  for (std::int64_t i = 0; i < length; ++i) values[i] = element(i);
  return (*this)({length}, values);
}

Array Literal::matrix(std::int64_t rows, std::int64_t columns,
                      const std::function<double(std::int64_t, std::int64_t)>& element) const {
  std::vector<double> values(rows * columns);
  for (std::int64_t i = 0; i < rows * columns; ++i) values[i] = element(i / columns, i % columns);
  return (*this)({rows, columns}, values);
}

Array noise(const Shape& shape, float scale) {
  Array array(DType::f32, shape);
  std::seed_seq seed(shape.begin(), shape.end());
  std::mt19937 generator(seed);
  for (float& value : array.values<float>()) value = (static_cast<float>(generator() >> 8) * 0x1p-23F - 1) * scale;
  return array;
}

double at(const Array& matrix, std::int64_t row, std::int64_t column) {
  return static_cast<const float*>(matrix.data())[row * matrix.shape()[1] + column];
}

double sum(std::int64_t count, const std::function<double(std::int64_t)>& term) {
  double total = 0;
  for (std::int64_t k = 0; k < count; ++k) total += term(k);
  return total;
}

std::int64_t argmin(std::int64_t count, const std::function<double(std::int64_t)>& term) {
  std::int64_t best = 0;
  for (std::int64_t k = 1; k < count; ++k) best = term(k) < term(best) ? k : best;
  return best;
}

}  // namespace arrayjit::examples
