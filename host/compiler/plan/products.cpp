#include "compiler/emit/frame.hpp"
#include "compiler/plan/inliner.hpp"
#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// A library may add all the terms one after another. More than this many f32 need the host's subtotals.
constexpr double most_offered_f32_terms = 32768;
/// Matrix units are so much faster on 16-bit floats that a trip through memory is repaid this many times sooner.
constexpr double narrow_advantage = 4;

/// The indices that stand for a matrix's three axes, each list outermost first.
struct MatrixAxes {
  Indices batches;
  Indices rows;
  Indices columns;

  Indices all() const { return joined(joined(batches, rows), columns); }
};

/// A matrix, as a library is told of it.
struct StoredMatrix {
  ArrayId array;
  aj_matrix layout;
  Quantity start;
};

aj_factor_type factor_type_of(DType type) {
  switch (type) {
    case DType::f16: return AJ_FACTOR_F16;
    case DType::bf16: return AJ_FACTOR_BF16;
    case DType::f32: return AJ_FACTOR_F32;
    default: return AJ_FACTOR_F64;
  }
}

class ProductFinder {
public:
  ProductFinder(Program& program, const ProductOffers& offers) : program_(program), offers_(offers) {}

  void add(Statement statement) {
    for (const ExprId sum : sums_in(statement)) {
      const std::optional<ExprId> result = offer(sum, statement);
      if (!result) continue;
      if (products.rbegin()->second.arrays[2] == statement.target) return;
      replace(program_, statement, {{sum, *result}});
    }
    statements.push_back(std::move(statement));
  }

  Statements statements;
  Products products;

private:
  /// The innermost sums of two float factors that are needed at every value of their indices.
  std::vector<ExprId> sums_in(const Statement& statement) const {
    std::vector<ExprId> sums;
    if (statement.guard) return sums;
    visit(program_, statement.value, [&](ExprId id) {
      const Expr& expr = program_[id];
      if (!program_.contains_reduction(id)) return false;
      if (expr.op == Op::select) return reads_arrays(program_, expr.operands[0]);  // Else tiles are skipped.
      if (expr.op != Op::reduce) return kind_of(expr.op) != OpKind::structure;
      if (expr.is_pinned || !has_constant_limits(program_, id)) return false;
      const ExprId term = expr.operands[0];
      if (program_.contains_reduction(term)) return true;
      if (expr.reducer() == Reducer::sum && is_float(expr.type) && program_[term].op == Op::multiply)
        sums.push_back(id);
      return false;
    });
    return sums;
  }

  /// If the plugin takes a sum, adds the statements for it and gives the place of its result.
  std::optional<ExprId> offer(ExprId sum, const Statement& reader) {
    const auto is_whole = [&](const Binding& binding) {
      return program_[binding.limit].integer() >= program_.indices[binding.index].extent;
    };
    if (!std::ranges::all_of(program_.bindings(sum), is_whole)) return std::nullopt;
    const std::vector<ExprId>& factors = program_[program_[sum].operands[0]].operands;
    ExprId a = factors[0];
    ExprId b = factors[1];
    const ExprId place = place_of(program_, reader);
    const std::optional<IndexId> finest = finest_index(program_, place);
    if (finest && !program_.depends_on(b, *finest)) std::swap(a, b);

    const bool is_all = reader.value == sum && !reader.collides && !reads(program_, sum, reader.target) &&
                        except(reader.indices, program_.free_indices(sum)).empty();
    const ExprId c = is_all ? place : sum;
    const std::string name = program_.arrays[reader.target].name;
    const auto is_widened_from = [&](DType narrow, ExprId factor) {
      const Expr& expr = program_[factor];
      return expr.op == Op::cast && expr.type == DType::f32 && program_[expr.operands[0]].type == narrow;
    };
    for (const DType narrow : {DType::f16, DType::bf16}) {
      if (!is_widened_from(narrow, a) || !is_widened_from(narrow, b)) continue;
      if (const auto result = offer(name, sum, program_[a].operands[0], program_[b].operands[0], c)) return result;
    }
    return offer(name, sum, a, b, c);
  }

  /// A factor that is no matrix in memory is stored as one, and so is the result unless its place `c` will do. A sum
  /// with no place stands for its own.
  std::optional<ExprId> offer(const std::string& name, ExprId sum, ExprId a, ExprId b, ExprId c) {
    const Indices& results = program_.free_indices(sum);
    const Indices terms = in_order_of({a, b}, bound_indices(program_, sum));
    const Indices batches = in_order_of({a, b}, used_by(program_, a, used_by(program_, b, results)));
    const Indices rows = in_order_of({a}, except(used_by(program_, a, results), batches));
    const Indices columns = in_order_of({b}, except(used_by(program_, b, results), batches));
    if (!depends_on_all(program_, a, terms) || !depends_on_all(program_, b, terms)) return std::nullopt;

    const double work = count(results) * count(terms);
    if (work < offers_.least_work || work > 0x1p62 ||
        std::min({count(rows), count(columns), count(terms)}) < offers_.least_side ||
        (program_[sum].type == DType::f32 && count(terms) > most_offered_f32_terms)) {
      return std::nullopt;
    }

    const std::array axes{MatrixAxes{batches, rows, terms}, MatrixAxes{batches, terms, columns},
                          MatrixAxes{batches, rows, columns}};
    std::array matrices{as_matrix(a, axes[0]), as_matrix(b, axes[1]), c != sum ? as_matrix(c, axes[2]) : std::nullopt};
    if (matrices[2] && matrices[2]->layout.is_transposed != 0) matrices[2].reset();
    const double least_reuse = offers_.least_reuse / (size_of(program_[a].type) == 2 ? narrow_advantage : 1);
    std::array<aj_matrix, 3> layouts{};
    for (std::size_t at = 0; at < 3; ++at) {
      const double elements = count(axes[at].all());
      const bool might_be_fused = !matrices[at] || program_.arrays[matrices[at]->array].role == Role::tmp;
      if (might_be_fused && (work < least_reuse * elements || elements > oversize_of(program_))) return std::nullopt;
      const std::int64_t leading = length(axes[at].columns);
      layouts[at] = matrices[at] ? matrices[at]->layout : aj_matrix{leading, length(axes[at].rows) * leading, 0, 0};
    }
    const aj_product sizes{.size = sizeof sizes,
                           .batches = length(batches),
                           .rows = length(rows),
                           .columns = length(columns),
                           .terms = length(terms),
                           .a = layouts[0],
                           .b = layouts[1],
                           .c = layouts[2],
                           .factor_type = factor_type_of(program_[a].type),
                           .reserved = 0};
    const char* const library = offers_.accept(sizes);
    if (library == nullptr) return std::nullopt;

    Product product{sizes, library, {}, {}};
    std::map<ExprId, ExprId> copies;
    for (const auto& [at, factor] : {std::pair{0U, a}, {1U, b}}) {
      if (matrices[at]) continue;
      const Statement copy =
          define_intermediate(program_, name + (at == 0 ? ".left" : ".right"), axes[at].all(), factor);
      product.arrays[at] = copy.target;
      copies[factor] = place_of(program_, copy);
      statements.push_back(with_new_indices(program_, copy));
    }
    const Indices indices = axes[2].all();
    const ExprId result = matrices[2] ? c : new_intermediate(program_, name + ".product", indices, program_[sum].type);
    product.arrays[2] = program_[result].array();
    for (std::size_t at = 0; at < 3; ++at) {
      if (!matrices[at]) continue;
      product.arrays[at] = matrices[at]->array;
      product.starts[at] = matrices[at]->start;
    }
    const ExprId value = replace(program_, sum, std::move(copies));
    statements.push_back(with_new_indices(program_, {product.arrays[2], indices, program_[result].operands, value}));
    products.emplace(statements.size() - 1, std::move(product));
    return result;
  }

  double count(const Indices& indices) const { return iterations(program_, indices); }

  std::int64_t length(const Indices& indices) const {
    std::int64_t product = 1;
    for (const IndexId index : indices) product *= program_.indices[index].extent;
    return product;
  }

  /// As they lie in the first of `factors` that is in memory.
  Indices in_order_of(std::initializer_list<ExprId> factors, Indices indices) const {
    const auto* load = std::ranges::find(factors, Op::load, [&](ExprId factor) { return program_[factor].op; });
    if (load == factors.end()) return indices;
    std::ranges::stable_sort(indices, std::greater(),
                             [&](IndexId index) { return step_of(program_, *load, index).value_or(0); });
    return indices;
  }

  /// The step of an axis whose indices count as one. Zero if they do not, or if it is not positive.
  std::int64_t stride_of(ExprId access, const Indices& axis) const {
    for (std::size_t at = 1; at < axis.size(); ++at) {
      if (!step_of(program_, access, axis[at], axis[at - 1])) return 0;
    }
    return std::max<std::int64_t>(step_of(program_, access, axis.back()).value_or(0), 0);
  }

  std::optional<StoredMatrix> as_matrix(ExprId access, const MatrixAxes& axes) const {
    if (program_[access].op != Op::load || may_stray(program_, access)) return std::nullopt;
    const std::int64_t down = stride_of(access, axes.rows);
    const std::int64_t across = stride_of(access, axes.columns);
    const bool is_transposed = down == 1 && across >= length(axes.rows);
    if (!is_transposed && (across != 1 || down < length(axes.columns))) return std::nullopt;
    const std::int64_t leading = is_transposed ? across : down;
    const std::int64_t batch_stride = axes.batches.empty() ? leading * length(is_transposed ? axes.columns : axes.rows)
                                                           : stride_of(access, axes.batches);
    if (batch_stride == 0) return std::nullopt;

    const auto bytes = static_cast<std::int64_t>(size_of(program_[access].type));
    language::Affine offset;
    offset.add(offset_form(program_, access), bytes);
    Quantity start{offset.constant};
    for (const auto& [atom, factor] : offset.terms) {
      const Expr& expr = program_[atom];
      if (expr.op == Op::index) continue;
      if (expr.op != Op::counter && expr.op != Op::run_index) return std::nullopt;
      start.scalars.emplace_back(expr.op == Op::counter ? scalar_of(program_, expr.counter()) : expr.payload, factor);
    }
    return StoredMatrix{program_[access].array(), {leading, batch_stride, is_transposed ? 1U : 0U, 0}, start};
  }

  Program& program_;
  const ProductOffers& offers_;
};

}  // namespace

Products offer_products(Program& program, Statements& statements, const Target& target) {
  if (!target.products.accept) return {};
  ProductFinder finder(program, target.products);
  for (Statement& statement : statements) finder.add(std::move(statement));
  statements = std::move(finder.statements);
  return std::move(finder.products);
}

}  // namespace arrayjit::compiler
