#include "runtime/routine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/types.hpp"
#include "runtime/transfer.hpp"

namespace arrayjit::runtime {
namespace {

using language::Role;

Context with_missing_results(const Context& prior, const language::Program& program) {
  Context::Arrays results;
  for (const language::ArrayDecl& array : program.arrays) {
    if (array.role == Role::tmp) continue;
    const DeviceArray* const found = prior.find(array.name);
    if (found == nullptr) {
      if (array.role != Role::out) throw Error(fmt::format("the context has no array '{}'", array.name));
      results.emplace(array.name,
                      DeviceArray{array.type, array.shape, prior.stream()->device()->allocate(array.bytes())});
    } else if (found->type != array.type || found->shape != array.shape) {
      throw Error(fmt::format("'{}' is {} in the context, but {} in the program", array.name,
                              describe(found->type, found->shape), describe(array.type, array.shape)));
    }
  }
  return prior.child(std::move(results));
}

std::shared_ptr<const Status> make_status(Stream& stream, const std::shared_ptr<const Module>& module) {
  const auto checks = static_cast<std::int64_t>(module->program().checks.size());
  if (checks == 0) return nullptr;
  const Array words(DType::u64, {checks});
  return std::make_shared<const Status>(Status{module, from_host(stream, words).buffer, words});
}

}  // namespace

Routine::Routine(const Context& context, std::shared_ptr<const Module> module, const compiler::LoweredRoutine& lowered,
                 std::shared_ptr<const Status> status, const Buffer& workspace)
    : stream_(context.stream()), module_(std::move(module)), lowered_(&lowered) {
  const auto buffer_of = [&](const compiler::Argument& argument) -> const Buffer& {
    if (argument.kind == compiler::Argument::Kind::workspace) return workspace;
    if (argument.kind == compiler::Argument::Kind::status) return status->on_device;
    return context.find(module_->program().arrays[argument.array].name)->buffer;
  };
  LaunchList list{{module_, &module_->image_on(stream_->device())}};
  for (const compiler::Launch& launch : lowered.launches) {
    std::vector<aj_buffer> buffers;
    buffers.reserve(launch.buffers.size());
    for (const compiler::Argument& argument : launch.buffers) {
      buffers.push_back(list.held.emplace_back(buffer_of(argument)).at(argument.offset));
    }
    list.launches.push_back({launch.kernel, std::move(buffers), launch.groups});
  }
  launches_ = std::make_shared<const LaunchList>(std::move(list));
  if (lowered.can_fail) status_ = std::move(status);
}

void Routine::check(std::span<const std::int64_t> indices) const {
  for (const language::RunIndexId id : lowered_->run_indices) {
    const language::Index& index = module_->program().run_indices[id];
    const std::int64_t value = indices[static_cast<std::size_t>(id)];
    if (value == unset_index) throw Error(fmt::format("no value was given for the index '{}'", index.name));
    if (value < 0 || value >= index.extent) {
      throw Error(fmt::format("the index '{0}' is {1}, outside 0 <= {0} < {2}", index.name, value, index.extent));
    }
  }
}

void Routine::run(std::span<const std::int64_t> indices) const {
  check(indices);
  stream_->submit(RunCommand{launches_, indices}, status_);
}

Linked link(const Context& prior, const std::shared_ptr<const Module>& module) {
  Linked linked{with_missing_results(prior, module->program()), {}};
  std::int64_t workspace_bytes = 0;
  for (const auto& routine : module->routines()) workspace_bytes = std::max(workspace_bytes, routine.workspace_bytes);
  const Buffer workspace = prior.stream()->workspace(workspace_bytes);
  const std::shared_ptr<const Status> status = make_status(*prior.stream(), module);
  for (const auto& routine : module->routines()) {
    linked.routines.emplace_back(linked.context, module, routine, status, workspace);
  }
  return linked;
}

}  // namespace arrayjit::runtime
