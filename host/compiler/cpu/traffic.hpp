#pragma once

#include "compiler/access.hpp"
#include "compiler/cost.hpp"

namespace arrayjit::compiler::cpu {

/// A step within a cache line is no jump.
constexpr double elements_per_line = 16;

/// A value to compute for some indices, and where it goes, if that is known.
struct Formula {
  Indices indices;
  ExprId value;
  std::optional<ExprId> place = {};
};

/// The bytes that an access touches over all values of its indices, if each gives another element.
double bytes_reached(const Program& program, ExprId access);

/// The memory traffic of some formulas over a box of `lengths`, which is cut into tiles along `axes`.
class Traffic {
public:
  Traffic(const Program& program, const Target& target, Indices axes, Lengths lengths)
      : program_(program), target_(target), axes_(std::move(axes)), lengths_(std::move(lengths)) {}

  /// Counts a formula's accesses to arrays other than `ignored`.
  void add(const Formula& formula, const std::vector<ArrayId>& ignored);
  /// Counts a partial result for each of `results` in each tile.
  void add_partials(const Indices& results);

  /// How many tiles of these sizes lie along an axis.
  double pieces(IndexId axis, const Lengths& sizes) const;
  /// Elements moved, if each tile fetches what it needs once.
  double with_tiles(const Lengths& sizes) const;
  /// Whether each stream from memory of `least_elements` or more runs as far in tiles of `after` as in those of
  /// `before`, or else at least `long_enough`.
  bool keeps_runs(const Lengths& before, const Lengths& after, double least_elements, double long_enough) const;

private:
  using Steps = std::map<IndexId, std::int64_t>;

  struct Stream {
    Steps steps;    ///< For each index that it depends on; zero if that is not constant.
    double weight;  ///< What an element counts for: one, if it comes from memory.
  };

  /// What a stream covers in one tile before it jumps.
  struct Run {
    double length = 1;
    double used = 1;  ///< Of those elements.
  };

  void add_stream_along(const Indices& indices, double weight);
  void add_shared_formulas(ExprId value);
  Steps steps_of(ExprId access) const;
  Run run_of(const Stream& stream, const Lengths& sizes) const;
  double elements_of(const Stream& stream) const;

  const Program& program_;
  const Target& target_;
  Indices axes_;
  Lengths lengths_;
  std::vector<Stream> streams_;
};

}  // namespace arrayjit::compiler::cpu
