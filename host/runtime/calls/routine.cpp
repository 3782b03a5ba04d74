#include "runtime/calls/routine.hpp"

#include <fmt/core.h>

#include <utility>

#include "arrayjit/error.hpp"

namespace arrayjit::runtime {

LinkedRoutine::LinkedRoutine(std::shared_ptr<const Context> context, std::shared_ptr<Module> module,
                             std::size_t position, std::shared_ptr<const Status> status)
    : context_(std::move(context)), module_(std::move(module)), position_(position), status_(std::move(status)) {
  if (const auto& merged = program().routines[position].merged) {
    const language::ArrayDecl& array = program().arrays[merged->original];
    merged_ = {array.name, array.type, array.shape};
  }
  first_launches_ = launches_for(module_->first_tier());
}

std::shared_ptr<const LaunchList> LinkedRoutine::launches_for(std::size_t tier) const {
  const compiler::KernelRoutine& routine = lowered(tier);
  Stream& stream = *context_->stream;
  const auto storage_for = [&](language::ArrayId array) { return context_->at(program().arrays[array].name)->storage; };

  module_->check_suits(*stream.device());
  LaunchList list{{module_->lowered(), &routine}, &stream.device()->driver(tier)};
  for (const language::ArrayId array : routine.reads) list.reads.push_back(storage_for(array));
  for (const language::ArrayId array : routine.writes) list.writes.push_back(storage_for(array));
  if (routine.uses_workspace) list.workspace = module_->lowered()->workspace(tier, stream);
  if (routine.can_fail) list.status = status_;

  for (const compiler::Launch& launch : routine.launches) {
    const bool is_traced = stream.device()->session()->recorder != nullptr;
    list.launches.push_back({{}, 0, is_traced ? fmt::format("{}: {}", routine.name, launch.hint) : ""});
    LaunchList::Launch& added = list.launches.back();
    if (!launch.product) std::tie(added.image, added.kernel) = module_->kernel(tier, launch.kernel, stream.device());
  }
  for (const compiler::Argument& argument : routine.buffers) {
    using Kind = compiler::Argument::Kind;
    aj_buffer buffer{};
    switch (argument.kind) {
      case Kind::array: buffer = storage_for(argument.array)->at(); break;
      case Kind::workspace: buffer = list.workspace->at(argument.offset); break;
      case Kind::status: buffer = list.status->words->at(); break;
      case Kind::merged: list.merge_slot = list.buffers.size(); break;
    }
    list.buffers.push_back(buffer);
  }
  return std::make_shared<const LaunchList>(std::move(list));
}

const std::shared_ptr<const LaunchList>& LinkedRoutine::best_launches() const {
  if (is_settled_) return final_launches_;
  const std::optional<std::size_t> tier = module_->final_tier_for(position_);
  if (!tier) return first_launches_;
  const std::lock_guard lock(settling_);
  if (is_settled_) return final_launches_;
  auto launches = *tier == module_->first_tier() ? first_launches_ : launches_for(*tier);
  const ForkDelay delay;
  final_launches_ = std::move(launches);
  is_settled_ = true;
  return final_launches_;
}

void check_indices(const language::Program& program, const compiler::KernelRoutine& routine,
                   std::span<const std::int64_t> indices) {
  for (const language::RunIndexId id : routine.run_indices) {
    const language::Index& index = program.run_indices[id];
    const std::int64_t value = indices[static_cast<std::size_t>(id)];
    if (value == unset_index) throw Error(fmt::format("no value was given for the index '{}'", index.name));
    if (value < 0 || value >= index.extent) {
      throw Error(fmt::format("the index '{0}' is {1}, outside 0 <= {0} < {2}", index.name, value, index.extent));
    }
  }
}

void LinkedRoutine::run(std::span<const std::int64_t> indices) const {
  check(indices);
  context_->stream->run(best_launches(), indices, name(), merged_);
}

}  // namespace arrayjit::runtime
