#include "arrayjit/einsum.hpp"

#include <algorithm>
#include <forward_list>
#include <string>
#include <utility>

#include "api/cache_key.hpp"
#include "api/entry.hpp"
#include "api/recent.hpp"
#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "core/layout.hpp"
#include "language/einsum/contraction.hpp"
#include "language/einsum/promotion.hpp"
#include "language/einsum/result_order.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/handles.hpp"

namespace arrayjit {
namespace runtime {
namespace {

using internal::ResultOrder;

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
  Shape shape;  ///< Of the result as it is stored.
  std::shared_ptr<const Backend> backend;
  std::shared_ptr<Module> module;      ///< Null if there are no terms, so that the result is zeros.
  std::vector<std::size_t> axes = {};  ///< The stored axis that each of the result's is. Empty if they are in order.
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

/// Does `work`, and makes its `Error` one of this kind.
template <typename Kind>
auto failing_as(const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Kind(error.what());
  }
}

/// Reorders the result's labels as they are to be stored, and returns where each went; nothing if none moved.
std::vector<std::size_t> reorder_result(language::Notation& notation, ResultOrder order) {
  const language::Labels written = notation.result;
  if (order == ResultOrder::columns) std::ranges::reverse(notation.result);
  if (order == ResultOrder::like_operands) notation.result = language::result_like_operands(notation);
  if (notation.result == written) return {};
  std::vector<std::size_t> axes(written.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i] = std::ranges::find(notation.result, written[i]) - notation.result.begin();
  }
  return axes;
}

Array transposed(const Array& array, const std::vector<std::size_t>& axes) {
  Shape shape(axes.size());
  Strides strides(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shape[i] = array.shape()[axes[i]];
    strides[i] = array.strides()[axes[i]];
  }
  return {array.dtype(), std::move(shape), std::move(strides), array.writable_data(), std::make_shared<Array>(array)};
}

CompiledEinsum compile_einsum(std::string_view subscripts, const std::vector<Array>& operands,
                              const EinsumOutput& output, const Options& options, ResultOrder order) {
  std::vector<Shape> shapes;
  std::vector<DType> types;
  for (const Array& operand : operands) {
    shapes.push_back(operand.shape());
    types.push_back(operand.dtype());
  }
  const std::optional<Array>& out = output.out;
  auto notation = failing_as<internal::ValueError>(
      [&] { return language::read_notation(subscripts, shapes, out ? std::optional(out->shape()) : std::nullopt); });
  const DType type = failing_as<internal::TypeError>(
      [&] { return language::einsum_type(types, output.dtype, out ? std::optional(out->dtype()) : std::nullopt); });
  CompiledEinsum compiled{type, notation.shape_of(notation.result), shared_backend(options), nullptr};

  const auto is_empty = [](const auto& label_and_extent) { return label_and_extent.second == 0; };
  if (std::ranges::any_of(notation.extents, is_empty)) return compiled;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const language::Labels written = std::exchange(notation.operands[i], {});
    for (const std::size_t axis : stored_axes(operands[i])) notation.operands[i].push_back(written[axis]);
  }
  if (!out) compiled.axes = reorder_result(notation, order);
  compiled.shape = notation.shape_of(notation.result);
  compiled.module = std::make_shared<Module>(enter_compiler([&] {
    const auto syntax = language::syntax_of(language::contraction(notation, types, type), "einsum");
    language::Checked checked = language::check(*syntax, {});
    if (compiled.backend->device()->uses_host_memory()) declare_views(views_of(operands), checked.program);
    return compiled.backend->lower(std::move(checked));
  }));
  return compiled;
}

std::shared_ptr<const CompiledEinsum> cached_einsum(std::string_view subscripts, const std::vector<Array>& operands,
                                                    const EinsumOutput& output, const Options& options,
                                                    ResultOrder order) {
  CacheKey key;
  key.add_list(subscripts);
  key.add(static_cast<std::int64_t>(order));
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
    return std::make_shared<const CompiledEinsum>(compile_einsum(subscripts, operands, output, options, order));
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
  if (!compiled.axes.empty()) return transposed(result, compiled.axes);
  if (!out || writes_out) return result;
  out->assign(result);
  return *out;
}

}  // namespace
}  // namespace runtime

Array einsum(std::string_view subscripts, const std::vector<Array>& operands, const EinsumOutput& output,
             const Options& options) {
  return internal::einsum_in_order(subscripts, operands, output, options, internal::ResultOrder::rows);
}

std::string internal::einsum_source(std::string_view subscripts, const std::vector<ArrayType>& operands, DType result) {
  std::vector<Shape> shapes;
  std::vector<DType> types;
  for (const auto& [type, shape] : operands) {
    shapes.push_back(shape);
    types.push_back(type);
  }
  auto notation =
      runtime::failing_as<ValueError>([&] { return language::read_notation(subscripts, shapes, std::nullopt); });
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const language::Labels written = std::exchange(notation.operands[i], {});
    for (std::size_t axis = 0; axis < written.size(); ++axis) {
      if (shapes[i][axis] != 1) notation.operands[i].push_back(written[axis]);
    }
  }
  return language::contraction(notation, types, result).text();
}

Array internal::einsum_in_order(std::string_view subscripts, const std::vector<Array>& operands,
                                const EinsumOutput& output, const Options& options, ResultOrder order) {
  return runtime::enter([&] {
    const std::optional<Array>& out = output.out;
    if (out && !out->is_writable()) throw ValueError("einsum: out is read-only");
    if (out && repeats_elements(*out))
      throw ValueError("einsum: the strides of out put two of its elements in one place");
    return runtime::call_einsum(*runtime::cached_einsum(subscripts, operands, output, options, order), operands, out);
  });
}

}  // namespace arrayjit
