#include <fmt/format.h>

#include <array>

#include "api/entry.hpp"
#include "arrayjit/error.hpp"
#include "arrayjit/runtime.hpp"
#include "core/nearest.hpp"
#include "runtime/calls/routine.hpp"
#include "runtime/handles.hpp"

namespace arrayjit {
namespace {

using runtime::Handles;

std::vector<std::string> array_names(const language::Program& program, const std::vector<language::ArrayId>& arrays) {
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const language::ArrayId array : arrays) names.push_back(program.arrays[array].name);
  return names;
}

}  // namespace

const std::string& Routine::name() const { return state().name(); }
Context Routine::context() const { return Handles::make<Context>(state().context()); }
std::vector<std::string> Routine::inputs() const { return array_names(state().program(), state().lowered().reads); }
std::vector<std::string> Routine::outputs() const { return array_names(state().program(), state().lowered().writes); }

std::vector<std::string> Routine::indices() const {
  std::vector<std::string> names;
  for (const language::RunIndexId id : state().lowered().run_indices)
    names.push_back(state().program().run_indices[id].name);
  return names;
}

void Routine::run(std::span<const std::int64_t> indices) const {
  const std::vector<language::RunIndexId>& used = state().lowered().run_indices;
  if (indices.size() != used.size()) {
    throw Error(fmt::format("the routine '{}' takes the indices [{}], but was given {}", name(),
                            fmt::join(this->indices(), ", "), indices.size()));
  }
  // Kernels number all of the program's indices, of which a routine may use only some.
  const std::size_t declared = state().program().run_indices.size();
  constexpr std::size_t most_on_the_stack = 16;
  std::array<std::int64_t, most_on_the_stack> few{};
  std::vector<std::int64_t> many(declared > few.size() ? declared : 0);
  const std::span<std::int64_t> all(many.empty() ? few.data() : many.data(), declared);
  for (std::size_t i = 0; i < used.size(); ++i) all[static_cast<std::size_t>(used[i])] = indices[i];
  state().run(all);
}

std::vector<std::string> Lowered::routines() const {
  std::vector<std::string> names;
  for (const language::Routine& routine : state().program().routines) names.push_back(routine.name);
  return names;
}

MemoryMode Lowered::memory_mode(std::string_view array) const {
  std::vector<std::string> known;
  for (const auto& [name, mode] : state().tiers.back().memory_modes) {
    if (name == array) return mode;
    known.push_back(name);
  }
  throw Error(fmt::format("the batch has no array '{}'{}", array, did_you_mean(array, known)));
}

std::string Lowered::explain(Stage stage) const {
  return runtime::enter_compiler([&] { return state().explain(stage); });
}

std::vector<std::string> Module::routines() const { return Handles::make<Lowered>(state().lowered()).routines(); }

Linked Module::link(const Context& prior) const {
  const runtime::LinkedModule linked = runtime::link(Handles::of(prior), Handles::of(*this));
  Linked result{Handles::make<Context>(linked.context), {}};
  for (const auto& routine : linked.routines) result.routines.emplace(routine->name(), Handles::make<Routine>(routine));
  return result;
}

}  // namespace arrayjit
