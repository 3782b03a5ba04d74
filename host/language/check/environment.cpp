#include "language/check/environment.hpp"

#include "core/types.hpp"
#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

DType default_float(const Syntax& syntax, const Signature& signature) {
  for (const Declaration& declaration : syntax.declarations) {
    const auto data = signature.inputs.find(declaration.name);
    const bool takes_data_type = declaration.is_input() && !declaration.type && data != signature.inputs.end();
    if (part_type(takes_data_type ? data->second.type : declaration.type.value_or(DType::f32)) == DType::f64)
      return DType::f64;
  }
  return DType::f32;
}

void find_differentiated(const Term& term, std::set<std::string>& names) {
  if (term.kind == Term::Kind::call && term.name == "grad") names.insert(unconverted(term.operands[1]).name);
  for (const Term& operand : term.operands) find_differentiated(operand, names);
}

/// An empty axis does not excuse the others, whose strides must still be computed.
bool is_addressable(DType type, const Shape& shape) {
  auto bytes = static_cast<std::int64_t>(size_of(type));
  for (const std::int64_t extent : shape) {
    if (extent < 0 || extent > max_array_bytes / bytes) return false;
    bytes *= std::max<std::int64_t>(extent, 1);
  }
  return true;
}

}  // namespace

Environment::Environment(const Syntax& syntax, const Signature& signature, Program& program, Widenings& widenings)
    : program_(program),
      widenings_(widenings),
      numbers_(program, default_float(syntax, signature)),
      recurrences_(program),
      sizes_(resolve_sizes(syntax, signature)) {
  for (const Declaration& declaration : syntax.declarations) declare(declaration, signature);
  for (const RoutineSyntax& routine : syntax.routines)
    for_each_assignment(routine.body, [&](const Assignment& one) { find_differentiated(one.value, differentiated_); });
}

void Environment::declare(const Declaration& declaration, const Signature& signature) {
  const std::string& name = declaration.name;
  if (declaration.kind == Declaration::Kind::index) {
    run_indices_[name] = program_.run_indices.add({name, extent_of(*program_.source, *declaration.value, sizes_)});
  }
  if (declaration.type) typed_[name] = &declaration;
  if (!declaration.is_array() || declaration.kind == Declaration::Kind::tmp) return;

  const Role role = declaration.kind == Declaration::Kind::in ? Role::in
                    : declaration.is_input()                  ? Role::inout
                                                              : Role::out;
  const ArrayId array = program_.arrays.add({name, role, {}, {}});
  parameters_[name] = array;
  undefined_.insert(array);
  if (declaration.type) {
    define_declared(declaration);
  } else if (declaration.is_input()) {
    const auto& [type, shape] = signature.inputs.at(name);
    define_array(name, type, shape, declaration.place);
  }
}

void Environment::begin_routine(const std::string& name) {
  program_.routines.push_back({name, {}});
  intermediates_.clear();
  named_constants_.clear();
  recurrences_.begin_routine();
}

std::size_t Environment::depth_of(ArrayId array) const {
  for (const auto& [prefix, depth] : calls_) {
    if (program_.arrays[array].name.starts_with(prefix)) return depth;
  }
  return 0;
}

Block Environment::nested(const std::set<std::string>& changing, std::vector<ExprId> facts,
                          const std::function<void()>& fill) {
  const auto forget_constants = [&] {
    std::erase_if(named_constants_,
                  [&](const auto& entry) { return changing.contains(program_.arrays[entry.first].name); });
  };
  const std::size_t outer_facts = facts_.size();
  facts.push_back(program_.integer(1, DType::boolean));
  facts_.insert(facts_.end(), facts.begin(), facts.end());
  open_.emplace_back();
  forget_constants();
  fill();
  forget_constants();
  facts_.resize(outer_facts);
  Block block = std::move(open_.back());
  open_.pop_back();
  return block;
}

std::optional<ArrayId> Environment::find_array(const std::string& name) {
  if (const auto found = parameters_.find(name); found != parameters_.end()) {
    return undefined_.contains(found->second) ? std::nullopt : std::optional(found->second);
  }
  if (const auto found = intermediates_.find(name); found != intermediates_.end()) return found->second;
  if (typed_.contains(name)) return define_declared(*typed_[name]);
  return std::nullopt;
}

ArrayId Environment::define_declared(const Declaration& array) {
  Shape shape;
  for (const Term& size : array.shape) shape.push_back(extent_of(*program_.source, size, sizes_));
  return define_array(array.name, *array.type, std::move(shape), array.place);
}

ArrayId Environment::define_array(const std::string& name, DType type, Shape shape, Location place) {
  check_rank(*program_.source, place, name, shape.size());
  if (!parameters_.contains(name)) intermediates_[name] = program_.arrays.add({name, Role::tmp, {}, {}});
  const ArrayId id = parameters_.contains(name) ? parameters_[name] : intermediates_[name];
  if (widenings_.types.contains(id)) type = widenings_.types[id];
  if (!is_addressable(type, shape)) {
    fail(*program_.source, place, "{} is too large: {} is past the limit of {} TiB for an array", name,
         describe(type, shape), max_array_bytes >> 40);
  }
  ArrayDecl& array = program_.arrays[id];
  array.type = type;
  array.shape = std::move(shape);
  undefined_.erase(id);
  if (array.role == Role::out || array.role == Role::tmp) unset_.insert(id);
  return id;
}

void Environment::widen(ArrayId array, DType type, Location place) {
  program_.arrays[array].type = type;
  widenings_.types[array] = type;
  widenings_.latest = {program_.arrays[array].name, place};
}

bool Environment::take_unset(ArrayId array) {
  if (unset_.erase(array) == 0) return false;
  recurrences_.begin_array(array);
  return true;
}

void Environment::ensure_values(ArrayId array) {
  if (!take_unset(array)) return;
  Statement zeros{array, {}, {}, numbers_.convert(Constant{false}, program_.arrays[array].type)};
  for (const std::int64_t extent : program_.arrays[array].shape) {
    zeros.indices.push_back(program_.indices.add({fmt::format("i{}", zeros.indices.size()), extent}));
    zeros.subscripts.push_back(program_.index(zeros.indices.back()));
  }
  block_at(depth_of(array)).emplace_back(std::move(zeros));
}

}  // namespace arrayjit::language
