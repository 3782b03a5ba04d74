#include "api/binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/entry.hpp"
#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "core/layout.hpp"
#include "core/nearest.hpp"
#include "runtime/calls/arguments.hpp"
#include "runtime/handles.hpp"
#include "runtime/streams/transfer.hpp"

namespace arrayjit {
namespace runtime {

BindingState::BindingState(Parameters parameters, std::shared_ptr<Module> module, std::shared_ptr<Stream> stream,
                           const Arguments& arguments)
    : parameters_(std::move(parameters)), module_(std::move(module)), indices_(given_indices(program(), arguments)) {
  const Inputs inputs(module_->lowered()->checked, arguments);
  Context::Arrays placed;
  for (const language::ArrayId id : program().arrays.ids()) {
    const Array* input = inputs[static_cast<std::size_t>(id)];
    if (input == nullptr) continue;
    const language::ArrayDecl& declared = program().arrays[id];
    placed.emplace(declared.name, place(*stream, *input, declared.name));
    if (declared.role == language::Role::inout) {
      inouts_.emplace(id, Inout{*input, stream->device()->uses_host_memory() && input->is_dense()});
    }
  }
  linked_ = link(std::make_shared<const Context>(std::move(stream), std::move(placed)), module_);
}

BindingState::~BindingState() {
  if (stream().timeline().is_lost_to_fork()) return;
  const auto or_log = [&](auto work) {
    try {
      work();
    } catch (const std::exception& error) {
      stream().device()->session()->log(LogLevel::warning, fmt::format("as a binding was dropped: {}", error.what()));
    }
  };
  for (auto& entry : inouts_) {
    if (!entry.second.is_stale) continue;
    or_log([&] { finish(); });  // What ran before a failure still counts.
    or_log([&] { write_back(entry.first, entry.second); });
  }
}

void BindingState::watch(const Arguments& arguments) {
  for (const language::ArrayId id : program().arrays.ids()) {
    const language::ArrayDecl& declared = program().arrays[id];
    const auto given = arguments.find(declared.name);
    const bool is_input = declared.role == language::Role::in || declared.role == language::Role::inout;
    if (!is_input || given == arguments.end() || given->second.is_number()) continue;
    const Array& array = given->second.array();
    const bool is_written = std::ranges::any_of(inouts_, [&](const auto& entry) {
      return entry.second.is_in_place && may_overlap(entry.second.callers, array);
    });
    watched_.emplace(id, Watched{Sample(array), is_written});
  }
}

std::vector<std::string> BindingState::routines() const {
  std::vector<std::string> names;
  names.reserve(linked_.routines.size());
  for (const auto& routine : linked_.routines) names.push_back(routine->name());
  return names;
}

const LinkedRoutine& BindingState::routine_named(std::string_view name) const {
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

void BindingState::require_unchanged(language::ArrayId id) const {
  const auto watched = watched_.find(id);
  if (watched == watched_.end() || !watched->second.sample.has_changed()) return;
  throw Error(fmt::format("'{}' has changed since it was bound; bind it again", program().arrays[id].name));
}

void BindingState::require_unchanged_for(const LinkedRoutine& routine) const {
  const compiler::KernelRoutine& lowered = routine.lowered();
  for (const auto& [id, watched] : watched_) {
    const bool is_used = std::ranges::count(lowered.reads, id) + std::ranges::count(lowered.writes, id) > 0;
    if (watched.is_written_by_kernels ? !is_running_ : is_used) require_unchanged(id);
  }
}

void BindingState::start(const LinkedRoutine& routine) {
  is_running_ = true;
  for (auto& [id, inout] : inouts_) {
    if (!inout.is_in_place && std::ranges::count(routine.lowered().writes, id) > 0) inout.is_stale = true;
  }
  routine.run(indices_);
}

void BindingState::run(std::string_view routine, const Arguments& values) {
  const LinkedRoutine& found = routine_named(routine);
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
  require_unchanged_for(found);
  indices_ = std::move(indices);
  for (const auto& [name, scalar] : scalars) scalars_.insert_or_assign(name, scalar);
  scalars.merge(std::exchange(unsent_, {}));
  reporting_once([&] {
    for (const auto& [name, scalar] : scalars) from_host(stream(), scalar, *linked_.context->at(name));
    start(found);
  });
}

void BindingState::run_all() {
  for (const auto& routine : linked_.routines) routine->check(indices_);
  reporting_once([&] {
    for (const auto& routine : linked_.routines) start(*routine);
  });
}

void BindingState::finish() {
  reporting_once([&] { stream().await(); });
  if (!std::exchange(is_running_, false)) return;
  for (auto& [id, watched] : watched_) {
    if (watched.is_written_by_kernels) watched.sample.retake();
  }
}

void BindingState::write_back(language::ArrayId id, Inout& inout) {
  require_unchanged(id);
  const DeviceArray& copy = *linked_.context->at(program().arrays[id].name);
  if (copy.device->uses_host_memory()) {
    inout.callers.assign(on_host(program().arrays[id]));
  } else {
    reporting_once([&] { to_host(stream(), copy, inout.callers); });
  }
  inout.is_stale = false;
  for (auto& [other, watched] : watched_) {
    if (may_overlap(watched.sample.array(), inout.callers)) watched.sample.retake();
  }
}

void BindingState::wait() {
  finish();
  for (auto& [id, inout] : inouts_) {
    if (inout.is_stale) write_back(id, inout);
  }
}

Array BindingState::on_host(const language::ArrayDecl& result) const {
  const auto array = linked_.context->find(result.name);  // Null for an out that nothing assigns.
  return array ? view_on_host(stream(), *array, result.name) : new_array(result.name, result.type, result.shape);
}

Array BindingState::result(std::string_view name) {
  std::vector<std::string> names;
  for (const language::ArrayId id : program().arrays.ids()) {
    const language::ArrayDecl& declared = program().arrays[id];
    if (declared.role != language::Role::out && declared.role != language::Role::inout) continue;
    if (declared.name == name) {
      finish();
      require_unchanged(id);
      const Array array = on_host(declared);
      return stream().device()->uses_host_memory() ? copy_of(name, array) : array;
    }
    names.push_back(declared.name);
  }
  throw Error(fmt::format("the program has no out or inout '{}'{}", name, did_you_mean(name, names)));
}

Results BindingState::results() {
  Results results = last_results();
  for (const language::ArrayDecl& declared : program().arrays) {
    // An out in a device's own memory has been copied already.
    if (declared.role == language::Role::inout ||
        (declared.role == language::Role::out && stream().device()->uses_host_memory())) {
      results.at(declared.name) = copy_of(declared.name, results.at(declared.name));
    }
  }
  return results;
}

Results BindingState::last_results() {
  wait();
  Results results;
  for (const auto& [id, inout] : inouts_) {
    require_unchanged(id);
    results.emplace(program().arrays[id].name, inout.callers);
  }
  for (const language::ArrayDecl& declared : program().arrays) {
    if (declared.role == language::Role::out) results.emplace(declared.name, on_host(declared));
  }
  return results;
}

}  // namespace runtime

std::vector<std::string> Binding::routines() const { return state().routines(); }

void Binding::run(std::string_view routine, const Arguments& values) {
  runtime::enter([&] { state().run(routine, values); });
}

void Binding::wait() {
  runtime::enter([&] { state().wait(); });
}

Array Binding::result(std::string_view name) {
  return runtime::enter([&] { return state().result(name); });
}

Results Binding::results() {
  return runtime::enter([&] { return state().results(); });
}

void internal::finish(const Binding& binding) {
  runtime::enter([&] { runtime::Handles::of(binding)->finish(); });
}

Results internal::last_results(const Binding& binding) {
  return runtime::enter([&] { return runtime::Handles::of(binding)->last_results(); });
}

}  // namespace arrayjit
