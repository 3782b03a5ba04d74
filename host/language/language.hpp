#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "language/program.hpp"

namespace arrayjit::language {

struct Syntax;

/// Parses a program, and finds the mistakes that do not depend on its data.
std::shared_ptr<const Syntax> parse(Source source);

/// A name that a caller may give a value to, or gets a result under.
struct Parameter {
  enum class Kind : std::uint8_t { in, out, inout, size, index };

  std::string name;
  Kind kind;
  std::optional<DType> type = {};        ///< If declared.
  std::optional<std::size_t> rank = {};  ///< If declared.
  bool has_default = false;              ///< A scalar's is in `Checked::defaults`, since it may use sizes.
};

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
  Program program;
  std::map<ArrayId, std::variant<std::int64_t, double>> defaults;  ///< Of scalar inputs.
};

/// Resolves sizes, ranges and types. A program without routines has one, called "main".
Checked check(const Syntax& syntax, const Signature& signature);

}  // namespace arrayjit::language
