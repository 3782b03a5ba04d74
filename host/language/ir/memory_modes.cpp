#include "language/ir/memory_modes.hpp"

#include <fmt/core.h>

#include "core/nearest.hpp"

namespace arrayjit::language {

void set_memory_modes(Program& program, const std::map<std::string, MemoryMode>& modes) {
  for (const auto& [name, mode] : modes) {
    const bool is_kept = mode == MemoryMode::on_device || mode == MemoryMode::hosted;
    std::vector<std::string> others;
    int matches = 0;
    for (const ArrayId id : program.arrays.ids()) {
      ArrayDecl& array = program.arrays[id];
      if (array.name != name || array.role == Role::merged) {
        others.push_back(array.name);
        continue;
      }
      if (!is_kept && array.role != Role::tmp) {
        throw Error(fmt::format("'{}' is an input or a result, so it cannot be virtual or local", name));
      }
      if (++matches > 1 && is_kept) {
        throw Error(fmt::format("several routines have an intermediate '{}', so it cannot be kept in a context", name));
      }
      array.mode = mode;
      if (is_kept && array.role == Role::tmp) array.role = Role::out;
    }
    if (matches == 0) throw Error(fmt::format("the program has no array '{}'{}", name, did_you_mean(name, others)));
  }
}

}  // namespace arrayjit::language
