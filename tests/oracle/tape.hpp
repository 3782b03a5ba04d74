#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "oracle/bounds.hpp"

namespace arrayjit::oracle {

class Tape;

/// A float on a tape. Arithmetic on it is recorded there.
struct Variable {
  Tape* tape;
  std::uint32_t node;

  double value() const;
  /// How far a backend's may be from that. It is infinite if nothing is known.
  double error() const;
};

Variable apply(language::Op op, Variable a);
Variable apply(language::Op op, Variable a, Variable b);
Variable operator-(Variable a);
Variable operator+(Variable a, Variable b);
Variable operator-(Variable a, Variable b);
Variable operator*(Variable a, Variable b);
Variable operator/(Variable a, Variable b);

/// The derivative of `y = op(a, b)` by `a`, or by `b`.
Variable slope(language::Op op, bool by_second, Variable a, Variable b, Variable y);

/// Operations on single floats, in the order they were done. Sweeping back over them gives derivatives, and is
/// recorded too.
class Tape {
public:
  /// The type in which a backend would do the operations that come next, which sets their errors.
  DType type = DType::f64;

  std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }

  Variable constant(double value, double error = 0);
  /// The node of `x`, or else a constant.
  Variable variable(const Bounded& x);
  Variable record(language::Op op, Variable a, Variable b);
  /// `x`, with a node of its own whose derivatives are those of `formula`.
  Bounded settle(Bounded x, Variable formula);
  /// `x`, which came from `node`, but which rounding may have made a function of anything before it.
  Bounded doubt(Bounded x, std::uint32_t node);

  /// For each node up to `loss`, whether that was computed from it.
  std::vector<bool> sources_of(std::uint32_t loss) const;
  Bounded derivative(std::uint32_t loss, std::uint32_t by);

private:
  friend Variable;

  struct Node {
    language::Op op;  ///< A `cast` is a copy, and a `select` is in doubt.
    DType type;
    bool varies;
    std::uint32_t a;
    std::uint32_t b;
    double value;
    double error;
  };

  /// It goes only as far back as it has been asked to.
  struct Sweep {
    std::vector<bool> sources;
    std::vector<std::uint32_t> adjoints;
    std::uint32_t next;
    std::uint32_t doubted = 0;  ///< Nothing is known of the derivatives by the nodes before this.
  };

  Variable add(const Node& node);
  void pull_back(Sweep& sweep, std::uint32_t id);

  std::vector<Node> nodes_{{language::Op::constant, DType::f64, false, 0, 0, 0, 0}};  ///< The first is a zero.
  std::map<std::uint32_t, Sweep> sweeps_;                                             ///< By loss.
};

}  // namespace arrayjit::oracle
