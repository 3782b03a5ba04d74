#include "compiler/schedule.hpp"

#include <fmt/format.h>

#include "compiler/cpu/emit.hpp"
#include "compiler/cpu/tiling.hpp"
#include "compiler/gpu/emit.hpp"
#include "compiler/nest/emit.hpp"

namespace arrayjit::compiler {

EmittedKernel emit_kernel(Program& /*program*/, const Target& /*target*/, const Product& product) {
  return {{}, {product.arrays.begin(), product.arrays.end()}, 1};
}

std::vector<std::string> describe(const Program& program, const Product& product) {
  const aj_product& sizes = product.sizes;
  const auto factor = [&](std::size_t at, const aj_matrix& matrix, std::int64_t rows, std::int64_t columns) {
    const language::ArrayDecl& array = program.arrays[product.arrays[at]];
    return fmt::format("{}{} as {}[{}, {}]", array.name, matrix.is_transposed != 0 ? " transposed" : "",
                       name_of(array.type), rows, columns);
  };
  return {fmt::format("{} times {}{}", factor(0, sizes.a, sizes.rows, sizes.terms),
                      factor(1, sizes.b, sizes.terms, sizes.columns),
                      sizes.batches > 1 ? fmt::format(", in {} batches", sizes.batches) : "")};
}

Heuristics heuristics_for(const Target& target) {
  if (target.workgroups) return {gpu::suits_one_kernel, gpu::choose_blocks};
  return {cpu::suits_one_kernel, cpu::choose_blocks};
}

Schedule schedule_for(Program& program, const Target& target, const Group& group) {
  if (group.product) return *group.product;
  if (group.ordering && target.workgroups) return order::schedule_for_gpu(program, target, *group.ordering);
  if (group.ordering) return order::schedule_for_cpu(program, target, *group.ordering);
  if (target.workgroups) return gpu::choose_schedule(program, target, group);
  return cpu::choose_schedule(program, target, group);
}

EmittedKernel kernel_for(Program& program, const Target& target, const Schedule& schedule) {
  return std::visit([&](const auto& chosen) { return emit_kernel(program, target, chosen); }, schedule);
}

}  // namespace arrayjit::compiler
