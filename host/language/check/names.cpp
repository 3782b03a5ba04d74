#include "language/check/names.hpp"

#include "core/nearest.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {

Names::Names(const Syntax& syntax, const Names* program) : syntax_(syntax), program_(program) {
  for (const RoutineSyntax& routine : syntax.routines) {
    for (const std::string& target : targets_of(routine.body)) writer_.emplace(target, routine.name);
  }
  for (const Declaration& entry : syntax.declarations) {
    if (!declared_.emplace(entry.name, &entry).second)
      fail(*syntax.source, entry.place, "{} is already declared", entry.name);
    // Use tells whether an untyped input is a scalar, so that no name changes its meaning with the data.
    if (entry.type || entry.is_input())
      has_axes_[entry.name] = entry.type ? !entry.shape.empty() : syntax.subscripts.contains(entry.name);
  }
  for (const Mention& size : syntax.sizes) {
    sizes_.insert(size.name);
    if (const Declaration* other = declaration(size.name); other != nullptr && other->kind != Declaration::Kind::size) {
      fail(*syntax.source, size.place, "{} is used as a size here, but is declared as {}", size.name,
           program != nullptr && other->is_input() ? "a parameter"
           : other->is_array()                     ? "an array"
                                                   : "a run-time index");
    }
  }
}

void Names::begin_routine(const RoutineSyntax& routine) {
  for (const std::string& name : targets_) {
    if (!is_intermediate(name)) continue;
    assigned_.erase(name);
    if (declaration(name) == nullptr || !declaration(name)->type) has_axes_.erase(name);
  }
  targets_ = targets_of(routine.body);
}

void Names::begin_counter(const Term& counter) {
  if (const auto kind = meaning(counter.name)) {
    fail(*syntax_.source, counter.place, "{} is already {}; give this loop's variable a name of its own", counter.name,
         kind == Term::Kind::counter   ? "the variable of a loop around this one"
         : kind == Term::Kind::size    ? "a size"
         : kind == Term::Kind::element ? "a scalar"
                                       : "a run-time index");
  }
  counters_.insert(counter.name);
}

std::optional<Term::Kind> Names::meaning(const std::string& name) const {
  if (counters_.contains(name)) return Term::Kind::counter;
  if (is_array(name) && !has_axes_.at(name)) return Term::Kind::element;
  if (is_size(name)) return Term::Kind::size;
  const Declaration* declared = declaration(name);
  if (declared != nullptr && declared->kind == Declaration::Kind::index) return Term::Kind::run_index;
  return std::nullopt;
}

bool Names::has_values(const std::string& name) const {
  return assigned_.contains(name) || (declaration(name) != nullptr && declaration(name)->is_input());
}

std::string Names::suggestion(const Term& term) const {
  std::vector<std::string> known;
  if (term.kind == Term::Kind::name) known.assign(sizes_.begin(), sizes_.end());
  for (const auto& [array, has_axes] : has_axes_) {
    if (!has_axes || term.kind != Term::Kind::name) known.push_back(array);
  }
  return did_you_mean(term.name, known);
}

void Names::check_read(const Term& element) const {
  const std::string& name = element.name;
  const Declaration* declared = declaration(name);
  // A declared array starts as zeros in the routine that writes it.
  if (has_values(name) || (is_array(name) && targets_.contains(name))) return;

  const Source& source = *syntax_.source;
  if (targets_.contains(name)) {
    fail(source, element.place, "{} is read before it is assigned{}", name,
         loops > 0 ? "; to start it as zeros, declare it with its type" : "");
  }
  if (is_written(name) && is_intermediate(name)) {
    fail(source, element.place, "{} is an intermediate of routine {}; declare it as an out to pass it on", name,
         writer_.at(name));
  }
  if (is_written(name)) {
    fail(source, element.place,
         "{} is first written by the later routine {}; declare it as an inout to keep it between runs", name,
         writer_.at(name));
  }
  if (is_array(name) || (declared != nullptr && declared->is_array()))
    fail(source, element.place, "{} is never assigned", name);
  if (meaning(name)) fail(source, element.place, "{} is not an array, so it takes no subscripts", name);
  check_visible(element);
  fail(source, element.place, "unknown array '{}'{}", name, suggestion(element));
}

void Names::check_subscripts(const Term& element, std::size_t more) const {
  const Declaration* declared = declaration(element.name);
  if (program_ == nullptr || declared == nullptr || !declared->is_input()) return;
  const std::size_t rank = declared->type           ? declared->shape.size()
                           : has_axes(element.name) ? syntax_.subscripts.at(element.name)
                                                    : 0;
  if (element.operands.size() + more == rank) return;
  fail(source(), element.place, "{} has {}, but is used here with {}", element.name, counted(rank, "axis", "axes"),
       element.operands.size() + more);
}

void Names::check_visible(const Term& term) const {
  if (program_ == nullptr || is_array(term.name)) return;
  if (program_->declaration(term.name) == nullptr && !program_->is_written(term.name)) return;
  fail(source(), term.place, "{} is not visible inside {}; pass it as an argument", term.name,
       syntax_.routines[0].name);
}

void Names::check_write(const Assignment& assignment) const {
  const Source& source = *syntax_.source;
  const Term& target = assignment.target;
  const std::string& name = target.name;
  const Declaration* declared = declaration(name);
  if (declared != nullptr && declared->kind == Declaration::Kind::in) {
    if (program_ != nullptr)
      fail(source, target.place, "{} is a parameter, which is read-only; copy it to an array of another name", name);
    fail(source, target.place, "{} is an input, which is read-only; declare it as an inout to update it", name);
  }
  if (counters_.contains(name) && target.operands.empty())
    fail(source, target.place, "{} is the variable of a loop, so it cannot be assigned; use 'while'", name);
  if (declared != nullptr ? !declared->is_array() : is_size(name) && target.operands.empty()) {
    fail(source, target.place, "{} is a {}, so it cannot be assigned", name, is_size(name) ? "size" : "run-time index");
  }

  const std::string& update = assignment.update;
  if (update.empty() || has_values(name)) return;
  if (declared == nullptr) {
    check_visible(target);
    fail(source, target.place, "'{}=' updates {}, which is neither declared nor assigned yet{}", update, name,
         suggestion(target));
  }
  if (update != "+" && update != "-" && update != "|" && update != "^") {
    fail(source, target.place, "'{}=' needs a starting value for {}: assign it first{}", update, name,
         program_ == nullptr ? ", or declare it as an inout" : "");
  }
  if (!declared->type) {
    fail(source, target.place, "'{}=' needs the type and shape of {}: declare them, or assign it first", update, name);
  }
}

void Names::record_write(const Term& target) {
  assigned_.insert(target.name);
  has_axes_.emplace(target.name, !target.operands.empty());
}

void Names::check_results() const {
  for (const Declaration& entry : syntax_.declarations) {
    if (entry.kind != Declaration::Kind::out || writer_.contains(entry.name)) continue;
    std::vector<std::string> undeclared;
    for (const auto& [name, routine] : writer_) {
      if (!declared_.contains(name)) undeclared.push_back(name);
    }
    fail(*syntax_.source, entry.place, "the result {} is never assigned{}", entry.name,
         did_you_mean(entry.name, undeclared));
  }
}

const Declaration* Names::declaration(const std::string& name) const {
  const auto found = declared_.find(name);
  return found == declared_.end() ? nullptr : found->second;
}

bool Names::is_size(const std::string& name) const {
  return sizes_.contains(name) || (program_ != nullptr && !declared_.contains(name) && program_->is_size(name));
}

bool Names::is_intermediate(const std::string& name) const {
  return declaration(name) == nullptr || declaration(name)->kind == Declaration::Kind::tmp;
}

}  // namespace arrayjit::language
