#include "api/binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/entry.hpp"
#include "arrayjit/error.hpp"
#include "core/nearest.hpp"
#include "runtime/arguments.hpp"
#include "runtime/transfer.hpp"

namespace arrayjit {
namespace runtime {
namespace {

std::map<std::string, Array> inputs_by_name(const language::Checked& checked, const Arguments& arguments) {
  const Inputs inputs(checked, arguments);
  std::map<std::string, Array> named;
  for (const language::ArrayId id : checked.program.arrays.ids()) {
    if (const Array* input = inputs[static_cast<std::size_t>(id)])
      named.emplace(checked.program.arrays[id].name, *input);
  }
  return named;
}

std::shared_ptr<const Context> context_with(const std::map<std::string, Array>& inputs,
                                            std::shared_ptr<Stream> stream) {
  Context::Arrays placed;
  for (const auto& [name, array] : inputs) placed.emplace(name, place(*stream, array, name));
  return std::make_shared<const Context>(std::move(stream), std::move(placed));
}

}  // namespace

BindingState::BindingState(Parameters parameters, std::shared_ptr<Module> module, std::shared_ptr<Stream> stream,
                           const Arguments& arguments)
    : parameters_(std::move(parameters)),
      module_(std::move(module)),
      inputs_(inputs_by_name(module_->lowered()->checked, arguments)),
      indices_(given_indices(program(), arguments)),
      linked_(link(context_with(inputs_, std::move(stream)), module_)) {}

std::vector<std::string> BindingState::routines() const {
  std::vector<std::string> names;
  names.reserve(linked_.routines.size());
  for (const auto& routine : linked_.routines) names.push_back(routine->name());
  return names;
}

const Routine& BindingState::routine_named(std::string_view name) const {
  for (const auto& routine : linked_.routines) {
    if (routine->name() == name) return *routine;
  }
  throw Error(fmt::format("the program has no routine '{}'{}", name, did_you_mean(name, routines())));
}

std::optional<std::size_t> BindingState::index_named(std::string_view name) const {
  const std::span<const language::Index> indices(program().run_indices);
  const auto found = std::ranges::find(indices, name, &language::Index::name);
  return found == indices.end() ? std::nullopt : std::optional(found - indices.begin());
}

Array BindingState::scalar_value(const Parameter& parameter, const Argument& value) const {
  const auto scalar = linked_.context->find(parameter.name);
  if (parameter.kind != Parameter::Kind::in || !scalar->shape.empty()) {
    throw Error(fmt::format("'{}' is fixed once bound: only scalar inputs and indices can change", parameter.name));
  }
  return scalar_argument(parameter.name, value, scalar->type);
}

template <typename Work>
void BindingState::reporting_once(Work work) {
  try {
    work();
  } catch (const std::exception&) {
    unsent_ = scalars_;  // A failed stream passes over its commands, and so may have over any of their copies.
    const std::exception_ptr failure = stream().timeline().failures().current();
    if (!failure) throw;
    stream().clear_error();
    std::rethrow_exception(failure);
  }
}

void BindingState::run(std::string_view routine, const Arguments& values) {
  const Routine& found = routine_named(routine);
  // All is checked before anything is kept, so that a refused call changes nothing.
  std::vector<std::int64_t> indices = indices_;
  std::map<std::string, Array> scalars;
  for (const auto& [name, value] : values) {
    if (const auto position = index_named(name)) {
      indices[*position] = integer_argument(name, value);
    } else {
      scalars.emplace(name, scalar_value(find_parameter(*parameters_, name), value));
    }
  }
  found.check(indices);
  indices_ = std::move(indices);
  for (const auto& [name, scalar] : scalars) scalars_.insert_or_assign(name, scalar);
  scalars.merge(std::exchange(unsent_, {}));
  reporting_once([&] {
    for (const auto& [name, scalar] : scalars) from_host(stream(), scalar, *linked_.context->at(name));
    found.run(indices_);
  });
}

void BindingState::wait() {
  reporting_once([&] { stream().await(); });
}

void BindingState::run_all() {
  for (const auto& routine : linked_.routines) routine->check(indices_);
  reporting_once([&] {
    for (const auto& routine : linked_.routines) routine->run(indices_);
  });
}

Results BindingState::results() {
  wait();
  Results results;
  for (const language::ArrayDecl& declared : program().arrays) {
    if (declared.role != language::Role::out && declared.role != language::Role::inout) continue;
    const auto array = linked_.context->find(declared.name);  // Null for an out that nothing assigns.
    Array result =
        array ? view_on_host(stream(), *array, declared.name) : new_array(declared.name, declared.type, declared.shape);
    if (declared.role == language::Role::inout) {
      const Array& callers = inputs_.at(declared.name);
      if (callers.data() != result.data()) callers.assign(result);
      result = callers;
    }
    results.emplace(declared.name, std::move(result));
  }
  return results;
}

}  // namespace runtime

std::vector<std::string> Binding::routines() const { return state_->routines(); }

void Binding::run(std::string_view routine, const Arguments& values) {
  runtime::enter([&] { state_->run(routine, values); });
}

void Binding::wait() {
  runtime::enter([&] { state_->wait(); });
}

Results Binding::results() {
  return runtime::enter([&] { return state_->results(); });
}

}  // namespace arrayjit
