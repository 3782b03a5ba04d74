#include "language/ir/program.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "core/types.hpp"

namespace arrayjit::language {
namespace {

/// It stops at 2^62. An array that large is never stored, but may be inlined, or be a tape that is only being tried.
std::int64_t capped_product(std::int64_t a, std::int64_t b) {
  constexpr std::int64_t cap = std::int64_t{1} << 62;
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? cap : std::min(product, cap);
}

}  // namespace

std::int64_t ArrayDecl::elements() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, capped_product);
}

std::int64_t ArrayDecl::bytes() const { return capped_product(elements(), static_cast<std::int64_t>(size_of(type))); }

bool Program::depends_on(ExprId id, IndexId index) const {
  return std::binary_search(free_indices(id).begin(), free_indices(id).end(), index);
}

std::vector<Binding> Program::bindings(const Expr& reduction) const {
  const std::vector<ExprId>& operands = reduction.operands;
  std::vector<Binding> bound;
  for (std::size_t i = 1; i + 1 < operands.size(); i += 2)
    bound.push_back({(*this)[operands[i]].index(), operands[i + 1]});
  return bound;
}

ExprId Program::add(Expr expr) {
  const auto [entry, is_new] = interned_.try_emplace(expr, static_cast<ExprId>(nodes_.size()));
  if (!is_new) return entry->second;

  std::vector<IndexId> free;
  bool reduces = binds_indices(expr.op);
  if (expr.op == Op::index) free.push_back(expr.index());
  for (const ExprId operand : expr.operands) {
    free.insert(free.end(), free_indices(operand).begin(), free_indices(operand).end());
    reduces = reduces || contains_reduction(operand);
  }
  std::sort(free.begin(), free.end());
  free.erase(std::unique(free.begin(), free.end()), free.end());
  if (binds_indices(expr.op)) {
    for (const Binding& binding : bindings(expr)) std::erase(free, binding.index);
  }
  const Interval bounds = infer_range(*this, expr);
  nodes_.push_back({std::move(expr), std::move(free), bounds, reduces});
  return entry->second;
}

ExprId Program::integer(std::int64_t value, DType type) {
  switch (type) {
    case DType::f32: return real(static_cast<float>(value), type);
    case DType::f64: return real(static_cast<double>(value), type);
    case DType::boolean: value = value != 0 ? 1 : 0; break;
    case DType::i32: value = static_cast<std::int32_t>(value); break;
    case DType::u32: value = static_cast<std::uint32_t>(value); break;
    case DType::i64:
    case DType::u64: break;
    default: return cast(integer(value), type);
  }
  return add({Op::constant, type, {}, static_cast<std::uint64_t>(value)});
}

ExprId Program::real(double value, DType type) {
  if (type != DType::f32 && type != DType::f64) return cast(real(value, DType::f64), type);
  const double rounded = type == DType::f32 ? static_cast<float>(value) : value;
  return add({Op::constant, type, {}, std::bit_cast<std::uint64_t>(rounded)});
}

ExprId Program::index(IndexId id) { return add({Op::index, DType::i64, {}, static_cast<std::uint64_t>(id)}); }

ExprId Program::counter(CounterId id) { return add({Op::counter, DType::i64, {}, static_cast<std::uint64_t>(id)}); }

ExprId Program::load(ArrayId array, std::vector<ExprId> subscripts) {
  return add({Op::load, arrays[array].type, std::move(subscripts), static_cast<std::uint64_t>(array)});
}

ExprId Program::cast(ExprId value, DType type) {
  return (*this)[value].type == type ? value : add({Op::cast, type, {value}});
}

ExprId Program::apply(Op op, std::vector<ExprId> operands) {
  DType type = (*this)[operands.back()].type;
  if (kind_of(op) == OpKind::comparison) type = DType::boolean;
  if (kind_of(op) == OpKind::random) type = DType::f32;
  if (kind_of(op) == OpKind::parts) type = op == Op::complex ? complex_type(type) : part_type(type);
  return add({op, type, std::move(operands)});
}

ExprId Program::reduce(Reducer reducer, std::span<const Binding> bindings, ExprId body) {
  std::vector<ExprId> operands{body};
  for (const Binding& binding : bindings) operands.insert(operands.end(), {index(binding.index), binding.limit});
  return add({Op::reduce, gives_position(reducer) ? DType::i64 : (*this)[body].type, std::move(operands),
              static_cast<std::uint64_t>(reducer)});
}

ExprId Program::gradient(ExprId loss, ExprId element, Gradient use) {
  return add({Op::gradient,
              compute_type((*this)[element].type),
              {loss, element},
              static_cast<std::uint64_t>(gradients.add(use))});
}

ExprId identity_of(Program& program, Reducer reducer, DType type) {
  if (reducer == Reducer::sum || reducer == Reducer::prod)
    return program.integer(reducer == Reducer::sum ? 0 : 1, type);
  const bool seeks_most = reducer == Reducer::max || reducer == Reducer::argmax || reducer == Reducer::logsumexp;
  const double infinity = std::numeric_limits<double>::infinity();
  if (is_float(type)) return program.real(seeks_most ? -infinity : infinity, type);
  if (is_unsigned_integer(type)) return program.integer(seeks_most ? 0 : -1, type);
  return program.integer(seeks_most ? range_of(type).low : range_of(type).high, type);
}

bool covers_target(const Program& program, const Statement& statement) {
  if (statement.collides || statement.guard) return false;
  // These may wrap. A cap would make all huge counts equal.
  std::uint64_t points = 1;
  for (const IndexId index : statement.indices) points *= program.indices[index].extent;
  const Shape& shape = program.arrays[statement.target].shape;
  return points == std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies{});
}

Error failed_check(const Program& program, CheckId check, std::int64_t value) {
  const Check& failed = program.checks[check];
  return error_at(*program.source, failed.place, failed.before_value + std::to_string(value) + failed.after_value);
}

}  // namespace arrayjit::language
