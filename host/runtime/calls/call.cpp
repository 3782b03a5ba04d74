#include "runtime/calls/call.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <forward_list>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "runtime/streams/transfer.hpp"

namespace arrayjit::runtime {
namespace {

/// Whether kernels would run on the calling thread and in its memory, with no trace or log to keep and nothing to
/// merge.
bool can_launch_directly(const Module& module, const Stream& stream) {
  const Session& session = *stream.device()->session();
  const std::vector<language::Routine>& routines = module.lowered()->program().routines;
  return stream.device()->uses_host_memory() && !session.scheduler.has_worker && !stream.timeline().has_driver() &&
         !session.recorder && session.log.threshold != LogLevel::debug &&
         std::none_of(routines.begin(), routines.end(), [](const auto& routine) { return routine.merged.has_value(); });
}

/// The calling thread, as a device for one routine.
class Caller final : public compiler::Runner::Device {
public:
  Caller(const Module& module, std::size_t tier, const compiler::KernelRoutine& routine, Stream& stream)
      : module_(module), tier_(tier), routine_(routine), stream_(stream) {}

  void launch(std::size_t position, std::span<const aj_buffer> buffers,
              std::span<const std::int64_t> scalars) override {
    const compiler::Launch& launch = routine_.launches[position];
    if (launch.product) return stream_.device()->driver(tier_).multiply(nullptr, launch.product->sizes, buffers);
    const auto [image, kernel] = module_.kernel(tier_, launch.kernel, stream_.device());
    image.launch(nullptr, kernel, buffers, scalars, launch.groups, launch.rounds);
  }

  void read(aj_buffer from, void* to, std::uint64_t bytes) override {
    std::memcpy(to, static_cast<const char*>(from.memory) + from.offset, bytes);
  }

private:
  const Module& module_;
  std::size_t tier_;
  const compiler::KernelRoutine& routine_;
  Stream& stream_;
};

/// For small arrays, the contexts, storages and commands that let work be queued and ordered cost many times what the
/// kernels do, and a caller who does the work itself needs none of them.
void launch_directly(const Module& module, Stream& stream, std::span<const Array* const> arrays,
                     std::span<const std::int64_t> indices) {
  const language::Program& program = module.lowered()->program();
  module.check_suits(*stream.device());
  std::vector<std::uint64_t> status(program.checks.size());
  compiler::Runner runner;
  for (std::size_t position = 0; position < program.routines.size(); ++position) {
    const std::size_t tier = module.final_tier_for(position).value_or(module.first_tier());
    const compiler::KernelRoutine& routine = module.lowered()->tiers[tier].routines[position];
    const auto workspace = routine.uses_workspace ? module.lowered()->workspace(tier, stream) : nullptr;
    const auto buffer_for = [&](const compiler::Argument& argument) {
      if (argument.kind == compiler::Argument::Kind::workspace) return workspace->at(argument.offset);
      if (argument.kind == compiler::Argument::Kind::status) return aj_buffer{status.data(), 0};
      return aj_buffer{const_cast<void*>(arrays[static_cast<std::size_t>(argument.array)]->data()), 0};
    };
    runner.buffers.clear();
    for (const compiler::Argument& argument : routine.buffers) runner.buffers.push_back(buffer_for(argument));
    Caller caller(module, tier, routine, stream);
    runner.run(routine, indices, caller);
    if (!routine.can_fail) continue;
    if (const std::optional<Error> failure = compiler::first_failure(program, status)) throw Error(*failure);
  }
}

std::shared_ptr<const DeviceArray> resident_on(std::shared_ptr<OpenDevice> device, const Array& array) {
  const backends::Memory memory(std::make_shared<Array>(array), const_cast<void*>(array.data()));
  auto storage = std::make_shared<Storage>(Storage{memory, byte_size(array.dtype(), array.shape())});
  return std::make_shared<const DeviceArray>(
      DeviceArray{std::move(device), array.dtype(), array.shape(), std::move(storage), array.is_writable()});
}

void launch_on_stream(const std::shared_ptr<Module>& module, const std::shared_ptr<Stream>& stream,
                      std::span<const Array* const> arrays, std::span<const std::int64_t> indices,
                      const internal::Residents& residents) {
  const language::Program& program = module->lowered()->program();
  const LinkedModule linked = link_to(stream, module, arrays, residents);
  try {
    for (const auto& routine : linked.routines) routine->run(indices);
    stream->await();
    if (stream->device()->uses_host_memory()) return;
    for (const language::ArrayId id : program.arrays.ids()) {
      if (residents.contains(program.arrays[id].name)) continue;
      if (std::ranges::none_of(linked.routines, [&](const auto& routine) { return routine->writes(id); })) continue;
      to_host(*stream, *linked.context->at(program.arrays[id].name), *arrays[static_cast<std::size_t>(id)]);
    }
  } catch (const std::exception&) {
    report_failure(*stream);
  }
}

}  // namespace

void call(const Backend& backend, const std::shared_ptr<Module>& module, std::span<const Array*> arrays,
          std::span<const std::int64_t> indices, const internal::Residents& residents) {
  Timeline::refuse_in_host_task();
  const language::Program& program = module->lowered()->program();
  for (const auto& routine : module->lowered()->tiers[0].routines) check_indices(program, routine, indices);

  struct DenseCopy {
    Array copy;  ///< Or the span of a view that is used in place.
    const Array* to_update;
  };
  std::forward_list<DenseCopy> copies;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i] == nullptr || arrays[i]->is_dense()) continue;
    const language::ArrayDecl& declared = program.arrays[static_cast<language::ArrayId>(i)];
    const bool is_written_back = !declared.layout && declared.role != language::Role::in;
    copies.push_front({declared.layout ? span_of(*arrays[i]) : copy_of(declared.name, *arrays[i]),
                       is_written_back ? arrays[i] : nullptr});
    arrays[i] = &copies.front().copy;
  }
  backend.with_stream([&](const std::shared_ptr<Stream>& stream) {
    if (can_launch_directly(*module, *stream)) return launch_directly(*module, *stream, arrays, indices);
    launch_on_stream(module, stream, arrays, indices, residents);
  });
  for (const auto& [copy, to_update] : copies) {
    if (to_update != nullptr) to_update->assign(copy);
  }
}

LinkedModule link_to(const std::shared_ptr<Stream>& stream, const std::shared_ptr<Module>& module,
                     std::span<const Array* const> arrays, const internal::Residents& residents) {
  Context::Arrays placed;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const language::ArrayDecl& declared = module->lowered()->program().arrays[static_cast<language::ArrayId>(i)];
    if (arrays[i] != nullptr && residents.contains(declared.name)) {
      placed.emplace(declared.name, resident_on(stream->device(), *arrays[i]));
      continue;
    }
    // Linking allocates an out, which is cheaper than an upload.
    if (arrays[i] == nullptr || (declared.role == language::Role::out && !stream->device()->uses_host_memory()))
      continue;
    DeviceArray array = *place(*stream, declared.layout ? span_of(*arrays[i]) : *arrays[i], declared.name);
    array.shape = declared.shape;
    placed.emplace(declared.name, std::make_shared<const DeviceArray>(std::move(array)));
  }
  return link(std::make_shared<const Context>(stream, std::move(placed)), module);
}

void report_failure(Stream& stream) {
  const std::exception_ptr failure = stream.timeline().failures().current();
  if (failure) stream.clear_error();
  std::rethrow_exception(failure ? failure : std::current_exception());
}

}  // namespace arrayjit::runtime
