#include <fmt/core.h>

#include <utility>

#include "arrayjit/error.hpp"
#include "core/types.hpp"
#include "runtime/calls/arguments.hpp"
#include "runtime/calls/routine.hpp"
#include "runtime/streams/transfer.hpp"

namespace arrayjit::runtime {
namespace {

using language::ArrayId;

class Linker {
public:
  Linker(std::shared_ptr<const Context> prior, std::shared_ptr<Module> module)
      : module_(std::move(module)),
        checked_(module_->lowered()->checked),
        program_(checked_.program),
        routines_(module_->lowered()->tiers[0].routines),
        linked_{std::move(prior), {}} {}

  LinkedModule link() {
    std::shared_ptr<const Status> status;
    if (const std::size_t checks = program_.checks.size(); checks > 0) {
      status = std::make_shared<const Status>(
          Status{{module_->lowered(), &program_},
                 stream().device()->allocate(checks * sizeof(std::uint64_t), [] { return "run-time checks"; })});
    }
    for (const compiler::KernelRoutine& routine : routines_) {
      Context::Arrays added;
      for (const ArrayId array : routine.reads) provide(array, routine, added);
      for (const ArrayId array : routine.writes) provide(array, routine, added);
      linked_.context = child_of(linked_.context, std::move(added));
      for (const ArrayId array : routine.writes) require_own_memory(array, routine);
      linked_.routines.push_back(
          std::make_shared<const LinkedRoutine>(linked_.context, module_, linked_.routines.size(), status));
    }
    return std::move(linked_);
  }

private:
  Stream& stream() const { return *linked_.context->stream; }

  void provide(ArrayId id, const compiler::KernelRoutine& routine, Context::Arrays& added) const {
    const language::ArrayDecl& declared = program_.arrays[id];
    if (added.contains(declared.name)) return;
    std::shared_ptr<const DeviceArray> array = linked_.context->find(declared.name);
    if (!array) {
      added[declared.name] = array = make(id, routine);
    } else if (array->type != declared.type || array->shape != declared.shape) {
      throw Error(fmt::format("'{}' is {} in the context, but {} in the program", declared.name,
                              describe(array->type, array->shape), describe(declared.type, declared.shape)));
    }
    if (declared.mode == MemoryMode::hosted) host(stream(), *array);
  }

  std::shared_ptr<const DeviceArray> make(ArrayId id, const compiler::KernelRoutine& user) const {
    const language::ArrayDecl& declared = program_.arrays[id];
    if (checked_.defaults.contains(id)) return place(stream(), default_argument(checked_, id));
    const auto starts_it = [&](const compiler::KernelRoutine& routine) {
      return std::count(routine.writes.begin(), routine.writes.end(), id) >
             std::count(routine.reads.begin(), routine.reads.end(), id);
    };
    if (declared.role != language::Role::out || std::none_of(routines_.begin(), routines_.end(), starts_it)) {
      throw Error(
          fmt::format("the routine '{}' needs '{}', which the context does not have", user.name, declared.name));
    }
    return std::make_shared<const DeviceArray>(
        stream().device()->allocate(declared.type, declared.shape, declared.name));
  }

  void require_own_memory(ArrayId written, const compiler::KernelRoutine& routine) const {
    const std::string& name = program_.arrays[written].name;
    const std::shared_ptr<const DeviceArray> array = linked_.context->at(name);
    if (!array->is_writable)
      throw Error(fmt::format("the routine '{}' writes '{}', which is read-only", routine.name, name));
    for (const std::vector<ArrayId>* others : {&routine.reads, &routine.writes}) {
      for (const ArrayId other : *others) {
        const std::string& other_name = program_.arrays[other].name;
        if (other != written && overlap(*array, *linked_.context->at(other_name))) {
          throw Error(fmt::format("the routine '{}' writes '{}', which shares memory with '{}'", routine.name, name,
                                  other_name));
        }
      }
    }
  }

  static bool overlap(const DeviceArray& a, const DeviceArray& b) {
    if (!a.device->uses_host_memory()) return a.storage == b.storage;
    const auto start = [](const DeviceArray& array) {
      return reinterpret_cast<std::uintptr_t>(array.storage->memory.get());
    };
    return std::max(start(a), start(b)) < std::min(start(a) + a.storage->bytes, start(b) + b.storage->bytes);
  }

  std::shared_ptr<Module> module_;
  const language::Checked& checked_;
  const language::Program& program_;
  const std::vector<compiler::KernelRoutine>& routines_;
  LinkedModule linked_;
};

}  // namespace

LinkedModule link(std::shared_ptr<const Context> prior, const std::shared_ptr<Module>& module) {
  return Linker(std::move(prior), module).link();
}

}  // namespace arrayjit::runtime
