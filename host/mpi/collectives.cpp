// The caller makes the MPI calls, and not a host task. Workers would reach their tasks in another order on each rank,
// and a stream that had failed would pass over its task; either would leave the other ranks waiting for ever.

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "arrayjit/error.hpp"
#include "arrayjit/mpi.hpp"
#include "ranks.hpp"
#include "reduce.hpp"

namespace arrayjit::mpi {
namespace {

/// MPI counts in `int`, and may set aside as much again as it is given. This is still far more than repays a call.
constexpr std::size_t most_bytes_in_a_call = std::size_t{16} << 20;

/// Calls `send` with each piece of a dense array.
template <typename Send>
void in_pieces(const Array& array, Send send) {
  auto* const elements = static_cast<std::byte*>(array.writable_data());
  const std::size_t bytes = array.size() * size_of(array.dtype());
  for (std::size_t start = 0; start < bytes; start += most_bytes_in_a_call) {
    send({elements + start, std::min(most_bytes_in_a_call, bytes - start)});
  }
}

/// MPI has no small floats, and its libraries differ in how small integers overflow.
void require_reducible(const std::string& name, DType type, Reduction reduction) {
  if ((type == DType::c64 || type == DType::c128) && (reduction == Reduction::min || reduction == Reduction::max)) {
    throw Error(fmt::format("'{}' is {}, and complex numbers have no min or max", name, name_of(type)));
  }
  if (size_of(type) >= 4) return;
  throw Error(fmt::format("'{}' is {}, and only types of 32 bits or more can be reduced", name, name_of(type)));
}

const char* word_for(Reduction reduction) {
  if (reduction == Reduction::sum) return "sum";
  if (reduction == Reduction::prod) return "product";
  return reduction == Reduction::min ? "min" : "max";
}

Buffer writable_buffer(const Context& context, const std::string& name) {
  Buffer buffer = context.at(name);
  if (!buffer.is_writable()) throw Error(fmt::format("'{}' is read-only", name));
  return buffer;
}

/// The host arrays that `stage` gives for the names, once every rank has its own and they match.
template <typename Stage>
std::vector<Array> agreed_arrays(const Ranks& ranks, const std::string& action, const Context& context,
                                 const std::vector<std::string>& names, Stage stage) {
  std::vector<Array> arrays;
  Intent intent{action};
  try {
    context.stream().await();
    for (const std::string& name : names) {
      const Array& array = arrays.emplace_back(stage(name));
      intent.text += fmt::format(" '{}' ({}[{}])", name, name_of(array.dtype()), fmt::join(array.shape(), ", "));
    }
  } catch (const std::exception& error) {
    intent = {error.what(), true};
  } catch (...) {
    intent = {"a host task threw something that is no std::exception", true};
  }
  ranks.agree_on(intent);
  return arrays;
}

}  // namespace

void broadcast(const Context& context, const std::vector<std::string>& names, int root, MPI_Comm communicator) {
  const Ranks ranks(communicator);
  const auto stage = [&](const std::string& name) {
    if (root < 0 || root >= ranks.count()) {
      throw Error(fmt::format("the root is {}, but the ranks are 0 to {}", root, ranks.count() - 1));
    }
    if (ranks.own() == root) return context.to_host(name);
    const Buffer buffer = writable_buffer(context, name);
    return Array(buffer.dtype(), buffer.shape());
  };
  const auto arrays = agreed_arrays(ranks, fmt::format("broadcast from rank {}", root), context, names, stage);
  for (const Array& array : arrays) {
    in_pieces(array, [&](std::span<std::byte> piece) {
      check(MPI_Bcast(piece.data(), static_cast<int>(piece.size()), MPI_BYTE, root, communicator), "MPI_Bcast");
    });
  }
  if (ranks.own() == root) return;
  for (std::size_t i = 0; i < names.size(); ++i) context.from_host(names[i], arrays[i]);
}

void all_reduce(const Context& context, const std::vector<std::string>& names, Reduction reduction,
                MPI_Comm communicator) {
  const Ranks ranks(communicator);
  const auto stage = [&](const std::string& name) {
    require_reducible(name, writable_buffer(context, name).dtype(), reduction);
    return context.to_host(name);
  };
  const auto arrays = agreed_arrays(ranks, fmt::format("take the {} of", word_for(reduction)), context, names, stage);
  for (const Array& array : arrays) {
    in_pieces(array, [&](std::span<std::byte> piece) { reduce(piece, array.dtype(), reduction, communicator); });
  }
  // Only now, since a failure here must not keep this rank from a call that the others have made.
  for (std::size_t i = 0; i < names.size(); ++i) context.from_host(names[i], arrays[i]);
}

}  // namespace arrayjit::mpi
