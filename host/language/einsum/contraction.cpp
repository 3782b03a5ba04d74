#include "language/einsum/contraction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <utility>

#include "core/types.hpp"
#include "language/einsum/greedy.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// A bit for each label, from the first axis of the longest ellipsis to the last letter.
using LabelSet = std::bitset<max_rank + 'z' + 1>;

std::size_t bit_of(Label label) { return label + max_rank; }

LabelSet set_of(const Labels& labels) {
  LabelSet set;
  for (const Label label : labels) set.set(bit_of(label));
  return set;
}

class ContractionBuilder {
public:
  ContractionBuilder(const Notation& notation, DType result)
      : notation_(notation), type_(result), working_type_(is_inexact(result) ? compute_type(result) : DType::i64) {
    for (const auto& [label, extent] : notation.extents) {
      indices_.emplace(label,
                       build::Index(label < 0 ? fmt::format("_{}", -label) : fmt::format("{:c}", label), extent));
      live_.set(bit_of(label));
    }
  }

  build::Program program(std::span<const DType> types) && {
    for (std::size_t i = 0; i < types.size(); ++i) {
      const Labels& labels = notation_.operands[i];
      const build::Operand operand = program_.in(operand_name(i), types[i], shape_of(labels));
      factors_.push_back({operand.at(subscripts(labels)), set_of(labels)});
    }
    const build::Variable result = program_.out(std::string(result_name), type_, shape_of(notation_.result));
    if (factors_.size() > 1) sum_lone_labels();
    // The compiler orders the rest, once they make a sum that the language allows.
    while (factors_.size() > 2 && points(live_) >= static_cast<double>(max_iterations)) contract_best_pair();
    result.at(subscripts(notation_.result)) = sum_of_products(factors_, live_ & ~set_of(notation_.result));
    return program_;
  }

private:
  struct Factor {
    build::Expr value;
    LabelSet labels;
  };

  std::vector<build::Size> shape_of(const Labels& labels) const {
    const Shape shape = notation_.shape_of(labels);
    return {shape.begin(), shape.end()};
  }

  std::vector<build::Expr> subscripts(const Labels& labels) const {
    std::vector<build::Expr> indices;
    for (const Label label : labels) indices.push_back(indices_.at(label));
    return indices;
  }

  double points(const LabelSet& labels) const {
    double product = 1;
    for (const auto& [label, extent] : notation_.extents)
      product *= labels[bit_of(label)] ? static_cast<double>(extent) : 1;
    return product;
  }

  static LabelSet labels_of(const std::vector<Factor>& group) {
    LabelSet labels;
    for (const Factor& factor : group) labels |= factor.labels;
    return labels;
  }

  /// Integers wrap alike in any wider type. For bool, the sum counts the terms that are true.
  build::Expr sum_of_products(const std::vector<Factor>& group, const LabelSet& over) const {
    build::Expr product = cast(working_type_, group[0].value);
    for (std::size_t i = 1; i < group.size(); ++i) product = product * cast(working_type_, group[i].value);
    std::vector<build::Index> bound;
    for (const Label label : in_memory_order(over)) bound.push_back(indices_.at(label));
    const build::Expr total = bound.empty() ? product : sum(bound, product);
    return type_ == DType::boolean ? cast(type_, total) : total;
  }

  /// As the operands have them, so that the innermost loop of a sum runs along memory.
  Labels in_memory_order(LabelSet labels) const {
    Labels ordered;
    for (const Labels& operand : notation_.operands) {
      for (const Label label : operand) {
        if (labels[bit_of(label)]) ordered.push_back(label);
        labels.reset(bit_of(label));
      }
    }
    // Those that broadcast in every operand go outermost.
    for (const auto& [label, extent] : notation_.extents) {
      if (labels[bit_of(label)]) ordered.insert(ordered.begin(), label);
    }
    return ordered;
  }

  /// The product of some factors that are no longer among `factors_`, summed over the labels that only they have.
  Factor contract(const std::vector<Factor>& group) {
    const LabelSet kept = labels_of(group) & (labels_of(factors_) | set_of(notation_.result));
    const LabelSet summed = labels_of(group) & ~kept;
    if (group.size() == 1 && summed.none()) return group[0];

    live_ &= ~summed;
    const build::Variable partial = program_.tmp("partial");
    const std::vector<build::Expr> at = subscripts(in_memory_order(kept));
    partial.at(at) = sum_of_products(group, summed);
    return {partial.at(at), kept};
  }

  Factor take(std::size_t position) {
    Factor factor = factors_[position];
    factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(position));
    return factor;
  }

  /// Takes each factor from the front and puts it at the back, so they end in the order they began.
  void sum_lone_labels() {
    for (std::size_t left = factors_.size(); left > 0; --left) factors_.push_back(contract({take(0)}));
  }

  void contract_best_pair() {
    std::vector<LabelSet> sets(factors_.size());
    std::transform(factors_.begin(), factors_.end(), sets.begin(), [](const Factor& factor) { return factor.labels; });
    const auto best = greedy_pair(sets, set_of(notation_.result), [&](const LabelSet& set) { return points(set); });
    const Factor second = take(best.second);
    factors_.push_back(contract({take(best.first), second}));
  }

  const Notation& notation_;
  DType type_;
  DType working_type_;  ///< That of the language's sums, which the compiler reorders only with no cast inside them.
  build::Program program_;
  std::map<Label, build::Index> indices_;
  std::vector<Factor> factors_;
  LabelSet live_;  ///< The labels that have not been summed over.
};

}  // namespace

std::string operand_name(std::size_t position) { return "operand" + std::to_string(position); }

build::Program contraction(const Notation& notation, std::span<const DType> types, DType result) {
  return ContractionBuilder(notation, result).program(types);
}

}  // namespace arrayjit::language
