#include "compiler/transform/complex_products.hpp"

#include "compiler/access.hpp"
#include "compiler/transform/interleave.hpp"

namespace arrayjit::compiler {
namespace {

/// A factor that fewer terms or results share than this gains nothing from being arranged for them.
constexpr double least_reuse = 8;
/// A sum of fewer terms has them in the cache for its second part.
constexpr double long_sum = 64;
/// A shorter row fills no vector.
constexpr std::int64_t shortest_row = 8;

Indices indices_of(std::span<const Binding> bindings) {
  Indices indices;
  for (const Binding& binding : bindings) indices.push_back(binding.index);
  return indices;
}

Indices indices_in(Complex z) {
  const Program& program = z.re.program();
  const Indices& first = program.free_indices(z.re.id());
  return joined(first, except(program.free_indices(z.im.id()), first));
}

Real with_last_subscript(Real load, ExprId subscript) {
  Expr element = load.expr();
  element.operands.back() = subscript;
  return {load.program(), load.program().add(std::move(element))};
}

/// Whether its parts lie side by side in one array.
bool is_element(Complex z) {
  Program& program = z.re.program();
  const Expr& first = z.re.expr();
  return first.op == Op::load && !first.operands.empty() && first.operands.back() == program.integer(0) &&
         with_last_subscript(z.re, program.integer(1)).id() == z.im.id();
}

/// An element of a complex array, or its conjugate, whose last subscript runs along memory.
struct Row {
  ExprId real_part;
  IndexId index;
  bool is_conjugate;
};

std::optional<Row> as_row(Complex z) {
  Program& program = z.re.program();
  const bool is_conjugate = is_element({z.re, -z.im});
  const Expr& element = z.re.expr();
  if ((!is_conjugate && !is_element(z)) || element.operands.size() < 2) return std::nullopt;
  const std::optional<IndexId> index = as_index(program, element.operands[element.operands.size() - 2]);
  if (!index || program.indices[*index].extent < shortest_row || step_of(program, z.re.id(), *index) != 2 ||
      may_stray(program, z.re.id()))
    return std::nullopt;
  if (std::ranges::count_if(element.operands, [&](ExprId subscript) { return program.depends_on(subscript, *index); }) >
      1)
    return std::nullopt;
  return Row{z.re.id(), *index, is_conjugate};
}

Complex parts_of(Program& program, IndexId part, ExprId value) {
  const auto at = [&](int which) {
    return Real(program, substitute(program, value, {{part, program.integer(which)}}));
  };
  return {at(0), at(1)};
}

ExprId store_sums(Program& program, const std::string& name, const Indices& indices, ExprId sum, Statements& before) {
  const Statement definition = define_intermediate(program, name + ".sums", indices, sum);
  before.push_back(with_new_indices(program, definition));
  return place_of(program, definition);
}

/// Whether a term is two products whose factors are each the same for many results, as in a product of matrices.
bool is_contraction(const Program& program, const Expr& term, std::span<const Binding> bindings) {
  if ((term.op != Op::add && term.op != Op::subtract) || program[term.operands[0]].op != Op::multiply) return false;
  const std::vector<ExprId>& factors = program[term.operands[0]].operands;
  const auto is_reused = [&](ExprId factor, ExprId other) {
    const Indices results = except(program.free_indices(other), indices_of(bindings));
    return iterations(program, except(results, program.free_indices(factor))) >= least_reuse;
  };
  return is_reused(factors[0], factors[1]) && is_reused(factors[1], factors[0]);
}

class RowProduct {
public:
  RowProduct(std::span<const Binding> bindings, const Row& row, Complex other, std::string name, Statements& before)
      : program_(other.re.program()),
        bindings_(bindings.begin(), bindings.end()),
        row_(row),
        other_(other),
        name_(std::move(name)),
        before_(before),
        along_(program_.indices.add(
            {program_.indices[row.index].name + ".parts", 2 * program_.indices[row.index].extent})),
        part_(program_.indices.add({"part", 2})) {}

  /// Both parts of the other factor meet the row, and the four real sums are then put together.
  Complex along_results() {
    const ExprId sums = store(by_part(other_, part_) * reals());
    const auto times_other = [&](int part) {
      return parts_of(
          program_, part_,
          substitute(program_, sums, {{along_, expression_of(program_, {{{program_.index(row_.index), 2}}, part})}}));
    };
    const Complex first = times_other(0);
    const Complex second = turned(times_other(1));
    return {first.re + second.re, first.im + second.im};
  }

  /// Each real of the row meets what it is multiplied by: the other factor, or a quarter turn of that.
  Complex along_terms() {
    const auto at_half = [&](Real value) {
      return Real(program_, substitute(program_, value.id(), {{row_.index, halved(Op::floor_divide)}}));
    };
    const Real is_real(program_, program_.apply(Op::equal, {halved(Op::modulo), program_.integer(0)}));
    const Real weight = where(is_real, at_half(by_part(other_, part_)), at_half(by_part(turned(other_), part_)));
    before_.push_back(define_intermediate(program_, name_ + ".weights", ordered(weight.id()), weight.id()));
    program_.arrays[before_.back().target].mode = MemoryMode::local;  // As a formula it would part the row again.
    *std::ranges::find(bindings_, row_.index, &Binding::index) = {along_,
                                                                  program_.integer(program_.indices[along_].extent)};
    return parts_of(program_, part_, store(reals() * Real(program_, place_of(program_, before_.back()))));
  }

private:
  ExprId halved(Op op) { return program_.apply(op, {program_.index(along_), program_.integer(2)}); }

  Real reals() {
    Expr element = program_[row_.real_part];
    element.operands.back() = halved(Op::modulo);
    element.operands[element.operands.size() - 2] = halved(Op::floor_divide);
    return {program_, program_.add(std::move(element))};
  }

  /// Times the unit that the row's imaginary parts count.
  Complex turned(Complex z) const { return row_.is_conjugate ? Complex{z.im, -z.re} : Complex{-z.im, z.re}; }

  Indices ordered(ExprId value) const { return with_last(with_last(program_.free_indices(value), part_), along_); }

  ExprId store(Real term) {
    const ExprId sum = program_.reduce(Reducer::sum, bindings_, term.id());
    return store_sums(program_, name_, ordered(sum), sum, before_);
  }

  Program& program_;
  std::vector<Binding> bindings_;
  Row row_;
  Complex other_;
  std::string name_;
  Statements& before_;
  IndexId along_;  ///< Counts the reals of the row.
  IndexId part_;
};

}  // namespace

std::optional<Complex> sum_along_memory(std::span<const Binding> bindings, Complex a, Complex b,
                                        const std::string& name, Statements& before) {
  Program& program = a.re.program();
  const Indices bound = indices_of(bindings);
  if (iterations(program, bound) < least_reuse) return std::nullopt;
  // The larger factor is the one that must not be copied. Of two alike, one along the results needs no copy of either.
  const auto rank = [&](Complex z) {
    const std::optional<Row> row = as_row(z);
    return std::tuple(row.has_value(), iterations(program, indices_in(z)), row && !contains(bound, row->index));
  };
  if (rank(a) < rank(b)) std::swap(a, b);
  const std::optional<Row> row = as_row(a);
  if (!row || b.re.is(0) || b.im.is(0) || iterations(program, except(indices_in(a), indices_in(b))) < least_reuse)
    return std::nullopt;
  if (contains(bound, row->index) != contains(indices_in(b), row->index)) return std::nullopt;
  // Weights are stored, which repays only a vector, or a few.
  if (contains(bound, row->index) &&
      iterations(program, except(except(indices_in(b), bound), indices_in(a))) >= least_reuse)
    return std::nullopt;
  RowProduct product(bindings, *row, b, name, before);
  return contains(bound, row->index) ? product.along_terms() : product.along_results();
}

std::optional<Complex> sum_in_one_pass(std::span<const Binding> bindings, Complex term, const std::string& name,
                                       Statements& before) {
  Program& program = term.re.program();
  if (iterations(program, indices_of(bindings)) < long_sum || is_contraction(program, term.re.expr(), bindings) ||
      program.contains_reduction(term.re.id()) || term.re.is_constant() || term.im.is_constant())
    return std::nullopt;
  const IndexId part = program.indices.add({"part", 2});
  const Real is_real(program, program.apply(Op::less, {program.index(part), program.integer(1)}));
  const ExprId sum = program.reduce(Reducer::sum, bindings, where(is_real, term.re, term.im).id());
  return parts_of(program, part, store_sums(program, name, with_last(program.free_indices(sum), part), sum, before));
}

Real sum_of_part(std::span<const Binding> bindings, Real term) {
  Program& program = term.program();
  const auto sum = [&](Real body) { return Real(program, program.reduce(Reducer::sum, bindings, body.id())); };
  const bool is_masked = term.expr().op == Op::select && Real(program, term.expr().operands[2]).is(0);
  const Expr& both = is_masked ? program[term.expr().operands[1]] : term.expr();
  if (!is_contraction(program, both, bindings)) return sum(term);
  const auto half = [&](ExprId id) {
    const Real product(program, id);
    return sum(is_masked ? where({program, term.expr().operands[0]}, product, 0) : product);
  };
  return apply(both.op, half(both.operands[0]), half(both.operands[1]));
}

}  // namespace arrayjit::compiler
