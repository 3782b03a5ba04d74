#include "api/binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/entry.hpp"
#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "core/layout.hpp"
#include "core/nearest.hpp"
#include "core/types.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/handles.hpp"
#include "runtime/streams/transfer.hpp"

namespace arrayjit {
namespace runtime {
namespace {

/// A GPU does some 20,000 operations while one thread hashes an element, and hashing should take under a tenth of the
/// time.
constexpr double device_operations_per_hashed_element = 250'000;

bool is_result(const language::ArrayDecl& array) {
  return array.role == language::Role::out || array.role == language::Role::inout;
}

Array as_batch_for(const language::ArrayDecl& input, const Array& array) {
  if (array.shape() == input.shape) return converted(input.name, array, input.type);
  throw Error(fmt::format("the shape of {} is fixed once bound, but it was given {}; bind again for another shape",
                          describe_named(input.name, input.type, input.shape), describe(array.dtype(), array.shape())));
}

}  // namespace

BindingState::BindingState(Parameters parameters, std::shared_ptr<Module> module, const std::shared_ptr<Stream>& stream,
                           const Arguments& arguments)
    : parameters_(std::move(parameters)), module_(std::move(module)), indices_(given_indices(program(), arguments)) {
  Inputs inputs(module_->lowered()->checked, arguments);
  linked_ = link_to(stream, module_, inputs.by_id());

  const auto input = [&](language::ArrayId id) { return inputs.by_id()[static_cast<std::size_t>(id)]; };
  const auto is_updated = [&](const Array& array) {
    return std::ranges::any_of(program().arrays.ids(), [&](language::ArrayId id) {
      return program().arrays[id].role == language::Role::inout && share_elements(*input(id), array);
    });
  };
  for (const language::ArrayId id : program().arrays.ids()) {
    if (input(id) == nullptr) continue;
    const language::ArrayDecl& declared = program().arrays[id];
    const auto given = arguments.find(declared.name);
    const bool is_array = given != arguments.end() && !given->second.is_number();
    const Array& callers = is_array ? given->second.array() : *input(id);
    if (declared.layout) {
      if (&callers == input(id)) {
        views_.emplace(id, callers);
      } else if (!is_updated(callers)) {
        copied_.emplace(id, span_of(callers));
      }
      continue;
    }
    if (stream->device()->uses_host_memory() && &callers == input(id) && callers.is_dense()) continue;
    // An in that overlaps an inout keeps the values that it was bound with.
    if (declared.role == language::Role::inout || (is_array && !is_updated(callers))) copied_.emplace(id, callers);
  }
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
  for (auto& entry : copied_) {
    if (!entry.second.is_dirty()) continue;
    or_log([&] { finish(); });  // What ran before a failure still counts.
    or_log([&] { write_back(entry.first, entry.second); });
  }
}

void BindingState::watch_origin(std::string_view name, CopiedArray array) {
  for (const language::ArrayId id : program().arrays.ids()) {
    if (program().arrays[id].name != name || program().arrays[id].role != language::Role::in) continue;
    copied_.insert_or_assign(id, std::move(array));
    return;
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

language::ArrayId BindingState::settable_input(std::string_view name) const {
  const Parameter& parameter = find_parameter(*parameters_, name);
  for (const language::ArrayId id : program().arrays.ids()) {
    if (program().arrays[id].role == language::Role::in && program().arrays[id].name == parameter.name) return id;
  }
  throw Error(fmt::format("'{}' is fixed once bound: only an in or an index can change", name));
}

template <typename Work>
void BindingState::reporting_once(Work work) {
  try {
    work();
  } catch (const std::exception&) {
    unsent_ = scalars_;  // A failed stream passes over its commands, and so may have over any of their copies.
    report_failure(stream());
  }
}

double BindingState::share_repaid_by(const LinkedRoutine& routine) const {
  double elements = 0;
  for (const auto& [id, copied] : copied_) {
    if (routine.uses(id)) elements += static_cast<double>(copied.callers().size());
  }
  if (!stream().device()->uses_host_memory()) elements *= device_operations_per_hashed_element;
  return routine.lowered().work / std::max(elements, 1.0);
}

void BindingState::copy_or_refuse_change(language::ArrayId id, CopiedArray& copied) {
  const language::ArrayDecl& declared = program().arrays[id];
  if (!copied.can_copy_again()) {
    throw Error(fmt::format("'{}' has changed since it was bound, and the binding works on a copy; bind it again",
                            declared.name));
  }
  DeviceArray copy = *linked_.context->at(declared.name);
  copy.is_writable = true;
  copy.shape = copied.callers().shape();  // That of a view's span.
  reporting_once([&] { from_host(stream(), converted(declared.name, copied.callers(), declared.type), copy); });
  finish();
  copied.mark_clean();
}

void BindingState::take_over(language::ArrayId id) {
  const language::ArrayDecl declared = program().arrays[id];
  std::shared_ptr<Module> module = module_;
  if (declared.layout) {  // The strides of the bound array are compiled in.
    module = std::make_shared<Module>(enter_compiler([&] {
      language::Checked dense = module_->lowered()->checked;
      dense.program.arrays[id].layout.reset();
      return std::make_shared<const Batch>(module_->lowered()->session, std::move(dense));
    }));
  }
  const auto own =
      std::make_shared<const DeviceArray>(stream().device()->allocate(declared.type, declared.shape, declared.name));
  linked_ = link(child_of(linked_.context, {{declared.name, own}}), module);
  module_ = std::move(module);
  copied_.erase(id);
  views_.erase(id);
  taken_over_.insert(id);
}

void BindingState::store_batch(language::ArrayId id, const Array& batch) {
  finish();  // A stream that has failed would pass over the copy.
  if (!taken_over_.contains(id)) take_over(id);
  reporting_once([&] { from_host(stream(), batch, *linked_.context->at(program().arrays[id].name)); });
  finish();  // The caller may now fill its array again.
}

void BindingState::run(std::string_view name, const Arguments& values) {
  const LinkedRoutine& routine = routine_named(name);
  // All is checked before anything is kept, so that a refused call changes nothing.
  std::vector<std::int64_t> indices = indices_;
  std::map<std::string, Array> scalars;
  std::map<language::ArrayId, Array> batches;
  for (const auto& [key, value] : values) {
    if (const auto position = index_named(key)) {
      indices[*position] = integer_argument(key, value);
      continue;
    }
    const language::ArrayId id = settable_input(key);
    const language::ArrayDecl& declared = program().arrays[id];
    if (declared.shape.empty()) {
      scalars.emplace(key, scalar_argument(key, value, declared.type));
    } else {
      batches.emplace(id, as_batch_for(declared, value.array()));
    }
  }
  routine.check(indices);
  const double share = share_repaid_by(routine);
  const auto is_set = [&](const auto& entry) { return values.contains(program().arrays[entry.first].name); };
  for (auto& entry : copied_) {
    auto& [id, copied] = entry;
    if (is_watching_ && routine.uses(id) && !is_set(entry) && copied.finds_change(share))
      copy_or_refuse_change(id, copied);
  }

  for (const auto& [id, batch] : batches) store_batch(id, batch);
  const LinkedRoutine& relinked = batches.empty() ? routine : routine_named(name);
  std::erase_if(copied_, is_set);
  for (auto& [id, copied] : copied_) {
    if (relinked.uses(id)) copied.count_run(relinked.writes(id));
  }
  indices_ = std::move(indices);
  for (const auto& [key, scalar] : scalars) scalars_.insert_or_assign(key, scalar);
  scalars.merge(std::exchange(unsent_, {}));
  reporting_once([&] {
    for (const auto& [key, scalar] : scalars) from_host(stream(), scalar, *linked_.context->at(key));
    relinked.run(indices_);
  });
}

void BindingState::finish() {
  reporting_once([&] { stream().await(); });
}

void BindingState::write_back(language::ArrayId id, CopiedArray& copied) {
  if (is_watching_ && copied.has_changed()) copy_or_refuse_change(id, copied);
  const DeviceArray& copy = *linked_.context->at(program().arrays[id].name);
  if (copy.device->uses_host_memory()) {
    copied.callers().assign(view_on_host(stream(), copy, {}));
  } else {
    reporting_once([&] { to_host(stream(), copy, copied.callers()); });
  }
  copied.mark_clean();
}

void BindingState::wait() {
  finish();
  for (auto& [id, copied] : copied_) {
    if (copied.is_dirty()) write_back(id, copied);
  }
}

Array BindingState::value_of(language::ArrayId id, bool must_be_copy) {
  const language::ArrayDecl& declared = program().arrays[id];
  const auto give = [&](const Array& shared) { return must_be_copy ? copy_of(declared.name, shared) : shared; };
  if (const auto view = views_.find(id); view != views_.end()) return give(view->second);
  if (const auto found = copied_.find(id); found != copied_.end()) {
    if (is_watching_ && found->second.has_changed()) copy_or_refuse_change(id, found->second);
    if (!found->second.is_dirty()) return give(found->second.callers());
  }
  const auto array = linked_.context->find(declared.name);
  if (!array) return new_array(declared.name, declared.type, declared.shape);  // An out that nothing assigns.
  const Array on_host = view_on_host(stream(), *array, declared.name);
  return stream().device()->uses_host_memory() ? give(on_host) : on_host;
}

Array BindingState::result(std::string_view name) {
  std::vector<std::string> names;
  for (const language::ArrayId id : program().arrays.ids()) {
    if (!is_result(program().arrays[id])) continue;
    if (names.emplace_back(program().arrays[id].name) != name) continue;
    finish();
    return value_of(id, true);
  }
  throw Error(fmt::format("the program has no out or inout '{}'{}", name, did_you_mean(name, names)));
}

Results BindingState::results(bool must_be_copies) {
  wait();
  Results results;
  for (const language::ArrayId id : program().arrays.ids()) {
    if (is_result(program().arrays[id])) results.emplace(program().arrays[id].name, value_of(id, must_be_copies));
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
  return runtime::enter([&] { return state().results(true); });
}

void internal::finish(const Binding& binding) {
  runtime::enter([&] { runtime::Handles::of(binding)->finish(); });
}

Results internal::last_results(const Binding& binding) {
  return runtime::enter([&] { return runtime::Handles::of(binding)->results(false); });
}

void internal::watch_origin(const Binding& binding, std::string_view name, const Array& made,
                            std::function<std::uint64_t()> hash) {
  runtime::Handles::of(binding)->watch_origin(name, runtime::CopiedArray(made, std::move(hash)));
}

void internal::stop_watching(const Binding& binding) { runtime::Handles::of(binding)->stop_watching(); }

}  // namespace arrayjit
