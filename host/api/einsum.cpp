#include "arrayjit/einsum.hpp"

#include <algorithm>
#include <forward_list>
#include <string>
#include <utility>

#include "api/cache_key.hpp"
#include "api/entry.hpp"
#include "api/recent.hpp"
#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "language/einsum/contraction.hpp"
#include "language/einsum/promotion.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/handles.hpp"

namespace arrayjit {
namespace runtime {
namespace {

/// More than a large model has distinct einsums, and few enough that their code and mappings go unnoticed.
constexpr std::size_t remembered_einsums = 512;
/// A process uses one or two; each holds an open device.
constexpr std::size_t remembered_backends = 8;

void add_options(CacheKey& key, const Options& options) {
  key.add_list(options.backend);
  key.add_list(options.config);
  key.add_list(options.architecture);
  key.add(options.threads);
  key.add(options.log_level ? static_cast<std::int64_t>(*options.log_level) : -1);
  key.add(options.trace ? reinterpret_cast<std::intptr_t>(Handles::of(*options.trace).get()) : 0);
}

/// Never destroyed, like the einsums, since other threads may still call as the process exits.
auto& recent_backends = *new Recent<const Backend>(remembered_backends);

std::shared_ptr<const Backend> shared_backend(const Options& options) {
  CacheKey key;
  add_options(key, options);
  return recent_backends.get(key.bytes(), [&] { return start_backend(options); });
}

/// An einsum for one set of types, shapes and orders of axes. Its arrays are its operands, and then its result.
struct CompiledEinsum {
  DType type;
  Shape shape;
  std::shared_ptr<const Backend> backend;
  std::shared_ptr<Module> module;  ///< Null if there are no terms, so that the result is zeros.
};

auto& recent_einsums = *new Recent<const CompiledEinsum>(remembered_einsums);

Views views_of(const std::vector<Array>& operands) {
  Views views;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].is_dense()) continue;
    if (auto layout = layout_of_view(as_stored(operands[i])))
      views.emplace(language::operand_name(i), std::move(*layout));
  }
  return views;
}

CompiledEinsum compile_einsum(std::string_view subscripts, const std::vector<Array>& operands,
                              const EinsumOutput& output, const Options& options) {
  std::vector<Shape> shapes;
  std::vector<DType> types;
  for (const Array& operand : operands) {
    shapes.push_back(operand.shape());
    types.push_back(operand.dtype());
  }
  const std::optional<Array>& out = output.out;
  auto notation = language::read_notation(subscripts, shapes, out ? std::optional(out->shape()) : std::nullopt);
  const DType type = language::einsum_type(types, output.dtype, out ? std::optional(out->dtype()) : std::nullopt);
  CompiledEinsum compiled{type, notation.shape_of(notation.result), shared_backend(options), nullptr};

  const auto is_empty = [](const auto& label_and_extent) { return label_and_extent.second == 0; };
  if (std::ranges::any_of(notation.extents, is_empty)) return compiled;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const language::Labels written = std::exchange(notation.operands[i], {});
    for (const std::size_t axis : stored_axes(operands[i])) notation.operands[i].push_back(written[axis]);
  }
  compiled.module = std::make_shared<Module>(enter_compiler([&] {
    const auto syntax = language::syntax_of(language::contraction(notation, types, type), "einsum");
    language::Checked checked = language::check(*syntax, {});
    if (compiled.backend->device()->uses_host_memory()) declare_views(views_of(operands), checked.program);
    return compiled.backend->lower(std::move(checked));
  }));
  return compiled;
}

std::shared_ptr<const CompiledEinsum> cached_einsum(std::string_view subscripts, const std::vector<Array>& operands,
                                                    const EinsumOutput& output, const Options& options) {
  CacheKey key;
  key.add_list(subscripts);
  add_options(key, options);
  key.add(output.dtype ? static_cast<std::int64_t>(*output.dtype) : -1);
  key.add(std::ssize(operands));
  for (const Array& operand : operands) {
    key.add_array(operand);
    key.add_list(stored_axes(operand));
  }
  key.add_views(views_of(operands));
  if (output.out) key.add_array(*output.out);
  return recent_einsums.get(key.bytes(), [&] {
    return std::make_shared<const CompiledEinsum>(compile_einsum(subscripts, operands, output, options));
  });
}

Array call_einsum(const CompiledEinsum& compiled, const std::vector<Array>& operands, const std::optional<Array>& out) {
  const auto overlaps_out = [&](const Array& operand) { return may_overlap(operand, *out); };
  const bool writes_out = compiled.module && out && out->is_dense() && std::ranges::none_of(operands, overlaps_out);
  Array result = writes_out
                     ? *out
                     : (compiled.module ? new_result : new_array)(language::result_name, compiled.type, compiled.shape);
  if (compiled.module) {
    std::vector<const Array*> arrays;
    arrays.reserve(operands.size() + 1);
    std::forward_list<Array> views;
    for (const Array& operand : operands) {
      arrays.push_back(operand.is_dense() ? &operand : &views.emplace_front(as_stored(operand)));
    }
    arrays.push_back(&result);
    call(*compiled.backend, compiled.module, arrays, {});
  }
  if (!out || writes_out) return result;
  out->assign(result);
  return *out;
}

}  // namespace
}  // namespace runtime

Array einsum(std::string_view subscripts, const std::vector<Array>& operands, const EinsumOutput& output,
             const Options& options) {
  return runtime::enter([&] {
    const std::optional<Array>& out = output.out;
    if (out && !out->is_writable()) throw Error("einsum: out is read-only");
    if (out && repeats_elements(*out)) throw Error("einsum: the strides of out put two of its elements in one place");
    return runtime::call_einsum(*runtime::cached_einsum(subscripts, operands, output, options), operands, out);
  });
}

}  // namespace arrayjit
