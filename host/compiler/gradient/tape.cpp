#include "compiler/gradient/tape.hpp"

#include "compiler/plan/checks.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

ExprId without_checks(Program& program, ExprId root) {
  return rewrite(program, root, [&](ExprId id) {
    return program[id].op == Op::checked || program[id].op == Op::after ? program[id].operands.back() : id;
  });
}

/// Saves are made in the order that they are asked for, but one of `a[argmax[i](a[i])]` reads that of its subscript.
void put_writers_first(const Program& program, Statements& saves) {
  for (auto next = saves.begin(); next != saves.end(); ++next) {
    const auto ready = std::find_if(next, saves.end(), [&](const Statement& save) {
      return std::none_of(next, saves.end(),
                          [&](const Statement& other) { return reads(program, save, other.target); });
    });
    std::rotate(next, ready, ready + 1);
  }
}

}  // namespace

ExprId Tape::Place::at(Program& program, const std::vector<ExprId>& subscripts) const {
  std::vector<ExprId> all = leading;
  all.insert(all.end(), subscripts.begin(), subscripts.end());
  return program.load(array, std::move(all));
}

Tape::Tape(Tape& outer, Arrays written, std::optional<RoundAxis> axis)
    : program_(outer.program_),
      target_(outer.target_),
      copies_(outer.copies_),
      outer_(&outer),
      axes_(outer.axes_),
      overwritten_(std::move(written)),
      undone_(outer.undone_) {
  if (axis) axes_.push_back(*axis);
}

void Tape::step_back(const Arrays& written) {
  for (const ArrayId array : written) {
    overwritten_.insert(array);
    whole_.erase(array);
  }
}

double Tape::runs() const {
  double product = 1;
  for (const RoundAxis& axis : axes_) product *= static_cast<double>(axis.rounds);
  return product;
}

std::optional<Tape::Place> Tape::find(ArrayId array) const {
  if (undone_.contains(array)) return Place{undone_.at(array)};
  if (!overwritten_.contains(array)) return outer_ != nullptr ? outer_->find(array) : Place{array};
  return whole_.contains(array) ? std::optional(whole_.at(array)) : std::nullopt;
}

double Tape::cost_of_whole(ArrayId array) const {
  if (overwritten_.contains(array)) return static_cast<double>(program_.arrays[array].elements());
  return outer_ != nullptr ? outer_->cost_of_whole(array) * outer_->runs() / runs() : 0;
}

Tape::Place Tape::save_whole(ArrayId array) {
  if (const std::optional<Place> found = find(array)) return *found;
  if (!overwritten_.contains(array)) return outer_->save_whole(array);
  Statement copy = copy_of(program_, array);
  const language::ArrayDecl original = program_.arrays[array];
  const auto [forward, backward] = add_copy(original.name, original.type, original.shape);
  copy.target = forward.array;
  copy.subscripts = program_[forward.at(program_, copy.subscripts)].operands;
  saves_.push_back(std::move(copy));
  return whole_[array] = backward;
}

Tape::Place Tape::save_result(ArrayId array) {
  Place place = save_whole(array);
  std::ranges::move(std::exchange(saves_, {}), std::back_inserter(later_saves_));
  return place;
}

std::pair<ExprId, ExprId> Tape::save(const std::string& name, ExprId value) {
  const Indices indices = program_.free_indices(value);
  Shape shape;
  std::vector<ExprId> subscripts;
  for (const IndexId index : indices) {
    shape.push_back(program_.indices[index].extent);
    subscripts.push_back(program_.index(index));
  }
  const auto [forward, backward] = add_copy(name, program_[value].type, shape);
  const ExprId place = forward.at(program_, subscripts);
  saves_.push_back({forward.array, indices, program_[place].operands, value});
  return {place, backward.at(program_, subscripts)};
}

std::pair<Tape::Place, Tape::Place> Tape::add_copy(const std::string& name, DType type, const Shape& shape) {
  Shape whole;
  for (const RoundAxis& axis : axes_) whole.push_back(axis.rounds);
  whole.insert(whole.end(), shape.begin(), shape.end());
  Place forward{program_.arrays.add({name + ".saved", Role::tmp, type, std::move(whole)})};
  Place backward = forward;
  for (const RoundAxis& axis : axes_) {
    forward.leading.push_back(axis.forward);
    backward.leading.push_back(axis.backward);
  }
  copies_.insert(forward.array);
  return {forward, backward};
}

Recall::Recall(Tape& tape, std::string name, const std::vector<ExprId>& roots, Indices sparse)
    : tape_(tape), program_(tape.program()), name_(std::move(name)), sparse_(std::move(sparse)) {
  std::set<ExprId> loads;
  for (const ExprId root : roots) std::ranges::copy(loads_in(program_, root), std::inserter(loads, loads.end()));
  for (const ExprId load : loads)
    elements_read_[program_[load].array()] += iterations(program_, program_.free_indices(load));
}

ExprId Recall::recall(ExprId id) {
  if (const auto found = values_.find(id); found != values_.end()) return found->second;
  const ExprId value = recall_anew(id);
  return values_[id] = value;
}

ExprId Recall::recall_anew(ExprId id) {
  Expr expr = program_[id];
  if (expr.op == Op::checked || expr.op == Op::after) return recall(expr.operands.back());
  const bool may_be_saved = !depends_on_any(program_, id, sparse_);
  // A statement that reads little of an array that is overwritten, such as one row, saves only that.
  if (expr.op == Op::load && may_be_saved && !tape_.find(expr.array()) &&
      elements_read_[expr.array()] < tape_.cost_of_whole(expr.array())) {
    return tape_.save(std::string(program_.arrays[expr.array()].name), without_checks(program_, id)).second;
  }
  for (ExprId& operand : expr.operands) operand = recall(operand);
  if (expr.op == Op::load) return tape_.save_whole(expr.array()).at(program_, expr.operands);
  if (!binds_indices(expr.op)) return program_.add(expr);
  // Its value goes into the adjoints of its own terms, where its indices are free.
  const ExprId again = substitute(program_, program_.add(expr), {});
  if (!may_be_saved) return again;

  // The copy is made without the masks around the reduction, so a further gradient must not pass through it.
  const ExprId constant = surrogate(program_, without_checks(program_, id), program_.integer(0, expr.type));
  const auto [forward, backward] = tape_.save(name_, constant);
  saved_reductions_[id] = forward;
  return surrogate(program_, backward, again);
}

Statement Recall::undoing(Statement statement, ArrayId copy) {
  statement.value = tape_.save(name_, without_checks(program_, place_of(program_, statement))).second;
  statement.target = copy;
  for (ExprId& subscript : statement.subscripts) subscript = recall(subscript);
  if (statement.guard) statement.guard = recall(*statement.guard);
  return statement;
}

void Recall::share_reductions(Statement& statement, const Arrays& used) {
  load_saved_reductions(statement, used);
  for (Statement& save : tape_.saves()) load_saved_reductions(save, used);
  put_writers_first(program_, tape_.saves());
}

void Recall::load_saved_reductions(Statement& statement, const Arrays& used) const {
  std::map<ExprId, ExprId> shared;
  for (const auto& [reduction, load] : saved_reductions_) {
    const ArrayId copy = program_[load].array();
    if (used.contains(copy) && copy != statement.target && !has_checks(program_, reduction))
      shared[reduction] = surrogate(program_, load, reduction);
  }
  replace(program_, statement, std::move(shared));
}

}  // namespace arrayjit::compiler
