#include "example.hpp"

#include <fmt/core.h>

#include <cmath>
#include <span>
#include <sstream>

#include "core/types.hpp"
#include "language/language.hpp"
#include "oracle/oracle.hpp"
#include "oracle/scalar.hpp"

namespace arrayjit::example {
namespace {

oracle::Scalar read_element(const std::string& word, DType type) {
  if (is_float(type)) return oracle::real(std::stold(word), type);
  if (type == DType::boolean) return oracle::integer(word == "true" ? 1 : 0, type);
  return oracle::integer(std::stoull(word), type);
}

Array read_literal(const std::string& text) {
  const std::size_t start = text.find_first_of("[(");
  const DType type = dtype_named(text.substr(0, start)).value();
  Shape counts;  // Of the lists at each depth, and then of the elements.
  std::string blanked;
  std::size_t depth = 0;
  for (const char c : text.substr(start)) {
    if (c == '[' && depth == counts.size()) counts.push_back(0);
    if (c == '[') ++counts[depth++];
    if (c == ']') --depth;
    blanked += std::string_view("[](),").find(c) == std::string_view::npos ? c : ' ';
  }
  std::vector<oracle::Scalar> elements;
  std::istringstream words(blanked);
  counts.push_back(0);
  for (std::string word; words >> word; ++counts.back()) {
    elements.push_back(read_element(word, part_type(type)));
    if (is_complex(type)) elements.push_back(read_element(word.substr(word.find_last_of("+-")), part_type(type)));
  }

  Shape shape;
  for (std::size_t axis = 1; axis < counts.size(); ++axis) shape.push_back(counts[axis] / counts[axis - 1]);
  Array array(type, shape);
  for (std::size_t i = 0; i < elements.size(); ++i) oracle::store(array.writable_data(), i, elements[i]);
  return array;
}

std::string show_element(oracle::Scalar element) {
  if (element.type == DType::boolean) return element.bits != 0 ? "true" : "false";
  if (element.type == DType::u64) return std::to_string(element.bits);
  if (!is_float(element.type)) return std::to_string(element.integer());
  if (std::isnan(element.real())) return "nan";
  return element.type == DType::f64 ? fmt::format("{}", element.real())
                                    : fmt::format("{}", static_cast<float>(element.real()));
}

std::string show_axes(const Array& array, std::span<const std::int64_t> axes, std::size_t& position) {
  if (axes.empty()) {
    const auto next = [&] { return show_element(oracle::load(array.data(), part_type(array.dtype()), position++)); };
    std::string real = next();
    if (!is_complex(array.dtype())) return real;
    const std::string imaginary = next();
    return real + (imaginary.starts_with('-') ? "" : "+") + imaginary + "j";
  }
  std::string list;
  for (std::int64_t i = 0; i < axes[0]; ++i) list += (i > 0 ? ", " : "") + show_axes(array, axes.subspan(1), position);
  return "[" + list + "]";
}

std::string show_literal(const Array& array) {
  std::size_t position = 0;
  const std::string elements = show_axes(array, array.shape(), position);
  return std::string(name_of(array.dtype())) + (array.shape().empty() ? "(" + elements + ")" : elements);
}

struct Given {
  oracle::Arrays arrays;
  oracle::Integers integers;

  explicit Given(const std::string& text) {
    std::istringstream list(text);
    for (std::string name, equals, literal; list >> name >> equals >> std::ws && std::getline(list, literal, ';');) {
      if (literal.find_first_of("[(") == std::string::npos) {
        integers[name] = std::stoll(literal);
      } else {
        arrays.emplace(name, read_literal(literal));
      }
    }
  }
};

}  // namespace

std::string transcript(const std::string& program, const std::string& given) {
  const Given data(given);
  try {
    std::string results;
    for (const auto& [name, array] : oracle::interpret(program, data.arrays, data.integers)) {
      results += (results.empty() ? "" : "; ") + name + " = " + show_literal(array);
    }
    return results;
  } catch (const Error& error) {
    return error.what();
  }
}

std::string run(const std::string& program, const std::string& given) {
  std::string text = transcript(program, given);
  constexpr std::string_view file = "p.aj:";
  constexpr std::string_view label = " error:";
  const std::size_t at = text.find(label);
  if (at == std::string::npos) return text;
  return text.substr(0, text.find('\n')).erase(at, label.size()).substr(file.size());
}

std::string value(const std::string& expression, const std::string& given) {
  const Given data(given);
  std::string program = "out result\n";
  for (const auto& [name, array] : data.arrays) program += "in " + name + "\n";
  for (const auto& [name, size] : data.integers) program += "size " + name + " = 0\n";
  const std::string text = run(program + "result = " + expression, given);
  return text.starts_with("result = ") ? text.substr(text.find('=') + 2) : text.substr(text.find(' ') + 1);
}

language::Program checked(const std::string& program, const std::string& given) {
  const Given data(given);
  return language::check(*language::parse({"p.aj", program}), oracle::signature_of(data.arrays, data.integers)).program;
}

}  // namespace arrayjit::example
