#include "inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <complex>
#include <fstream>
#include <optional>
#include <system_error>
#include <utility>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "arrayjit/io.hpp"
#include "outputs.hpp"
#include "parse_whole.hpp"

namespace arrayjit::cli {
namespace {

/// Stops the reading of something that is plainly no program, such as a device that never ends.
constexpr std::size_t longest_program_file = std::size_t{64} << 20;

std::optional<DType> wanted_type(const Parameter& parameter) {
  return is_input(parameter) ? parameter.type : DType::i64;
}

std::string_view without_plus(std::string_view text) {
  return text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
}

std::optional<double> parse_real(std::string_view text, const Parameter& parameter) {
  double real = 0;
  const std::errc fault = parse_whole(without_plus(text), real);
  if (fault == std::errc::invalid_argument) return std::nullopt;
  if (fault != std::errc{}) throw Error(fmt::format("'{}': {} is beyond the range of f64", parameter.name, text));
  return real;
}

/// As Python writes it: "2j", "1+2j" or "(1-2j)".
std::optional<Argument> parse_complex(std::string_view text, const Parameter& parameter) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j')) return std::nullopt;
  text.remove_suffix(1);
  // The imaginary part starts at the one sign, if any, that leaves a number on either side.
  for (std::size_t split = 0; split < text.size(); split = text.find_first_of("+-", split + 1)) {
    const std::optional<double> real = split == 0 ? 0 : parse_real(text.substr(0, split), parameter);
    const std::optional<double> imaginary = real ? parse_real(text.substr(split), parameter) : std::nullopt;
    if (real && imaginary) return std::complex(*real, *imaginary);
  }
  return std::nullopt;
}

/// In the first of i64, u64, f64 and c128 that holds it.
std::optional<Argument> parse_number(std::string_view text, const Parameter& parameter) {
  if (text == "true" || text == "false") return text == "true";
  const std::optional<double> parsed = parse_real(text, parameter);
  if (!parsed) return parse_complex(text, parameter);
  const double real = *parsed;
  text = without_plus(text);
  if (real == 0 && std::signbit(real)) return real;
  if (std::int64_t integer = 0; parse_whole(text, integer) == std::errc{}) return integer;
  if (std::uint64_t natural = 0; parse_whole(text, natural) == std::errc{}) return natural;

  // Past 2^53 the f64 is a whole number, which would convert, but perhaps not the one that was written.
  const std::optional<DType> type = wanted_type(parameter);
  if ((type == DType::i64 || type == DType::u64) && std::abs(real) >= 0x1p53) {
    throw Error(fmt::format("'{}': {} is too large for {}, or is not written as an integer", parameter.name, text,
                            name_of(*type)));
  }
  return real;
}

Array read_file(const std::string& path, std::optional<std::string> key, const Parameter& parameter,
                MappedInputs& mapped) {
  const std::optional<std::size_t> rank = is_input(parameter) ? parameter.rank : 0;
  const ReadOptions options{.key = std::move(key), .type = wanted_type(parameter), .rank = rank, .on_note = note};
  // An inout is still read after the run, when it is written out.
  return is_result(parameter) ? read_array(path, options) : mapped.load(path, options);
}

/// Where the colon of ARCHIVE:KEY is. Both a path and a key may have colons of their own.
std::optional<std::size_t> end_of_archive(const std::string& text) {
  for (std::size_t colon = text.find(':'); colon != std::string::npos; colon = text.find(':', colon + 1)) {
    if (internal::is_archive(text.substr(0, colon))) return colon;
  }
  return std::nullopt;
}

Argument read_value(const std::string& text, const Parameter& parameter, MappedInputs& mapped) {
  if (std::optional<Argument> number = parse_number(text, parameter)) return std::move(*number);
  if (const auto colon = end_of_archive(text))
    return read_file(text.substr(0, *colon), text.substr(*colon + 1), parameter, mapped);
  if (internal::is_array_file(text)) return read_file(text, std::nullopt, parameter, mapped);
  throw Error(fmt::format("'{}': '{}' is not a number, nor a .npy, .npz, .safetensors, .csv, .tsv or .txt file",
                          parameter.name, text));
}

void read_archives(const Function& function, const Request& request, Arguments& arguments, MappedInputs& mapped) {
  std::map<std::string, std::string> found_in;
  for (const std::string& path : request.archives) {
    const std::vector<std::string> keys = list_arrays(path);
    bool holds_an_input = false;
    for (const Parameter& parameter : function.parameters()) {
      if (!is_input(parameter) || std::find(keys.begin(), keys.end(), parameter.name) == keys.end()) continue;
      holds_an_input = true;
      if (request.values.contains(parameter.name)) continue;
      if (const auto [first, is_new] = found_in.emplace(parameter.name, path); !is_new) {
        throw Error(fmt::format("both {1} and {2} hold '{0}'; choose one, as in {0}={2}:{0}", parameter.name,
                                first->second, path));
      }
      arguments.emplace(parameter.name, read_file(path, parameter.name, parameter, mapped));
    }
    if (!holds_an_input) note(fmt::format("{} holds no input of the program", path));
  }
}

}  // namespace

std::string read_program(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 4096> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), file.gcount());
    if (text.size() > longest_program_file) throw Error(fmt::format("{} is too long to be a program", path));
  }
  if (!file.eof()) throw Error(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  return text;
}

std::vector<std::string> archives_read(const Request& request) {
  std::vector<std::string> paths = request.archives;
  for (const auto& [name, text] : request.values) {
    if (const auto colon = end_of_archive(text)) paths.push_back(text.substr(0, *colon));
  }
  return paths;
}

Arguments read_arguments(const Function& function, const Request& request, MappedInputs& mapped) {
  for (const auto& [name, text] : request.values) function.parameter(name);  // Before any long read.
  Arguments arguments;
  for (const auto& [name, text] : request.values) {
    const Parameter& parameter = function.parameter(name);
    if (parameter.kind == Parameter::Kind::out) {
      throw Error(fmt::format("'{0}' is an out; to write it to a file, use -o {0}={1}", name, text));
    }
    arguments.emplace(name, read_value(text, parameter, mapped));
  }
  read_archives(function, request, arguments, mapped);
  return arguments;
}

Arguments read_arguments(const Function& function, const Request& request) {
  MappedInputs mapped;
  return read_arguments(function, request, mapped);
}

}  // namespace arrayjit::cli
