#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "language/language.hpp"

/// Functions that are made from others. Each is checked as the one that it comes from, and then rewritten.
namespace arrayjit::language {

struct Derivation {
  enum class Kind : std::uint8_t {
    vjp,  ///< Takes a gradient for each result, and gives those of `inputs`.
    vmap  ///< `inputs` and all results have one more axis, in front, along which the calls are independent.
  };

  Kind kind;
  std::vector<std::string> inputs;
  std::string prefix = "d_";             ///< Of the names of gradients.
  std::vector<std::string> unused = {};  ///< Results that take no gradient, and are not differentiated.
};

/// A program as it was written, and what has been made of it since.
struct Definition {
  explicit Definition(std::shared_ptr<const Syntax> written)
      : syntax(std::move(written)), parameters(language::parameters(*syntax)), written_parameters(parameters) {}

  std::shared_ptr<const Syntax> syntax;
  std::vector<Derivation> derivations;
  std::vector<Parameter> parameters;
  std::vector<Parameter> written_parameters;
};

/// Finds the mistakes that do not depend on data. A result of undeclared type gets a parameter for its gradient, which
/// the checked program lacks if that result turns out to hold integers.
Definition derive(Definition definition, Derivation derivation);

Checked check(const Definition& definition, const Signature& signature);

}  // namespace arrayjit::language
