#pragma once

#include <complex>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "arrayjit/parameter.hpp"
#include "language/ir/program.hpp"

namespace arrayjit::build {
class Program;
}  // namespace arrayjit::build

namespace arrayjit::language {

struct Syntax;

/// Parses a program, and finds the mistakes that do not depend on its data.
std::shared_ptr<const Syntax> parse(Source source);

/// The same for a program that was built. Its places are in `program.text()`, which errors call `source_name`.
std::shared_ptr<const Syntax> syntax_of(const build::Program& program, std::string source_name);

/// In order of first appearance. Sizes that appear only in shapes are among them.
std::vector<Parameter> parameters(const Syntax& syntax);

/// What a program is specialized on.
struct Signature {
  struct Data {
    DType type;  ///< Ignored where the program declares one: the caller converts.
    Shape shape;
    auto operator<=>(const Data&) const = default;
  };

  /// An input may be absent if its declaration and the sizes give its type and shape.
  std::map<std::string, Data> inputs;
  std::map<std::string, std::int64_t> sizes;
  auto operator<=>(const Signature&) const = default;
};

struct Checked {
  using Default = std::variant<std::int64_t, std::uint64_t, double, std::complex<double>>;

  Program program;
  std::map<ArrayId, Default> defaults;  ///< Of scalar inputs.
};

/// Resolves sizes, ranges and types. A program without routines has one, called "main".
Checked check(const Syntax& syntax, const Signature& signature);

}  // namespace arrayjit::language
