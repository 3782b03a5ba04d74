#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "io/archive.hpp"
#include "io/limits.hpp"

// A file is the length of a JSON header in 8 bytes, then the header, then the tensors' bytes.

namespace arrayjit {
namespace {

using nlohmann::json;

constexpr const char* safetensors_metadata = "__metadata__";

using SafetensorsType = std::pair<std::string_view, DType>;
constexpr auto safetensors_types = std::to_array<SafetensorsType>({{"BOOL", DType::boolean},
                                                                   {"I8", DType::i8},
                                                                   {"I16", DType::i16},
                                                                   {"I32", DType::i32},
                                                                   {"I64", DType::i64},
                                                                   {"U8", DType::u8},
                                                                   {"U16", DType::u16},
                                                                   {"U32", DType::u32},
                                                                   {"U64", DType::u64},
                                                                   {"F8_E5M2", DType::f8e5m2},
                                                                   {"F8_E4M3", DType::f8e4m3},
                                                                   {"F16", DType::f16},
                                                                   {"BF16", DType::bf16},
                                                                   {"F32", DType::f32},
                                                                   {"F64", DType::f64},
                                                                   {"C64", DType::c64}});

DType tensor_type(const json& tensor) {
  if (!tensor.contains("dtype") || !tensor["dtype"].is_string()) throw Error("it has no 'dtype'");
  const auto name = tensor["dtype"].get<std::string>();
  const auto* const known = std::ranges::find(safetensors_types, name, &SafetensorsType::first);
  if (known == safetensors_types.end()) throw Error(fmt::format("its type, {}, is not supported", excerpt(name)));
  return known->second;
}

std::string_view tensor_type_name(const std::string& key, DType type) {
  const auto* const known = std::ranges::find(safetensors_types, type, &SafetensorsType::second);
  if (known != safetensors_types.end()) return known->first;
  throw Error(fmt::format("{} is {}, which the format lacks: use .npz, or make it c64", excerpt(key), name_of(type)));
}

std::vector<std::int64_t> tensor_sizes(const json& tensor, const std::string& field) {
  const auto is_size = [](const json& item) {
    return item.is_number_unsigned() && std::in_range<std::int64_t>(item.get<std::uint64_t>());
  };
  const auto list = tensor.find(field);
  if (list == tensor.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size)) {
    throw Error(fmt::format("its '{}' is not a list of sizes", field));
  }
  return list->get<std::vector<std::int64_t>>();
}

Array read_tensor(const json& tensor, const InputFile& file, std::size_t data_start) {
  const DType type = tensor_type(tensor);
  const Shape shape = tensor_sizes(tensor, "shape");
  check_axes_in_a_file(shape.size());
  const std::vector<std::int64_t> offsets = tensor_sizes(tensor, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) throw Error("its 'data_offsets' are not a start and an end");
  const std::size_t needed = byte_size(type, shape);
  if (std::cmp_not_equal(offsets[1] - offsets[0], needed)) {
    throw Error(
        fmt::format("{} takes {} bytes, but it has {}", describe(type, shape), needed, offsets[1] - offsets[0]));
  }
  const std::size_t data_size = file.size() - data_start;
  if (std::cmp_greater(offsets[1], data_size)) {
    throw Error(fmt::format("it is cut short: it ends at byte {} of the data, which has {}", offsets[1], data_size));
  }
  const FileBytes data = file.read(data_start + static_cast<std::size_t>(offsets[0]), needed);
  return {type, shape, {}, static_cast<void*>(data.bytes.data()), data.owner};
}

void check_header_length(std::uint64_t length) {
  if (length > longest_safetensors_header) {
    throw Error(fmt::format("its header has {} bytes, and may have up to {}", length, longest_safetensors_header));
  }
}

json parse_safetensors_header(std::string_view text) {
  try {
    json header = json::parse(text);
    if (!header.is_object()) throw Error("its header is not a JSON object");
    return header;
  } catch (const json::parse_error& error) {
    throw Error(fmt::format("its header is not valid JSON, at byte {}", error.byte));
  } catch (const json::out_of_range&) {
    throw Error("its header has a number that is out of range");
  }
}

std::string print_safetensors_header(const json& header) {
  try {
    return header.dump();
  } catch (const json::type_error&) {
    throw Error("a key is not valid UTF-8");
  }
}

struct SafetensorsHeader {
  json entries;
  std::size_t data_start;
};

SafetensorsHeader read_safetensors_header(const InputFile& file) {
  std::uint64_t length = 0;
  if (file.size() < sizeof length) throw Error("it is cut short before its header");
  std::memcpy(&length, file.read(0, sizeof length).bytes.data(), sizeof length);
  if (const std::size_t rest = file.size() - sizeof length; length > rest) {
    throw Error(fmt::format("it is cut short, or is not a .safetensors file: its header takes {} bytes, but {} follow",
                            length, rest));
  }
  check_header_length(length);
  return {parse_safetensors_header(file.read(sizeof length, length).view()), sizeof length + length};
}

/// Null unless `path` is a .safetensors file with metadata, which is a flat map.
json metadata_in(const std::filesystem::path& path) {
  try {
    json metadata = std::move(read_safetensors_header(InputFile(path)).entries[safetensors_metadata]);
    if (metadata.is_object() && std::all_of(metadata.begin(), metadata.end(), std::mem_fn(&json::is_primitive))) {
      return metadata;
    }
  } catch (const Error&) {  // There is no such file yet, or it is of another kind.
  }
  return nullptr;
}

}  // namespace

Members open_safetensors(const InputFile& file) {
  const auto header = std::make_shared<const SafetensorsHeader>(read_safetensors_header(file));
  Members members;
  for (const auto& item : header->entries.items()) {
    if (item.key() == safetensors_metadata) continue;
    members.emplace(item.key(), [header, &file, &tensor = item.value()](std::optional<DType>) {
      return read_tensor(tensor, file, header->data_start);
    });
  }
  return members;
}

void write_safetensors(const Replacement& file, const NamedArrays& arrays) {
  // The format allows no gaps between tensors. With the widest first, each is aligned without any.
  std::multimap<std::size_t, const NamedArrays::value_type*, std::greater<>> by_width;
  for (const auto& entry : arrays) by_width.emplace(size_of(entry.second.dtype()), &entry);

  json header;
  if (json kept = metadata_in(file.destination()); !kept.is_null()) header[safetensors_metadata] = std::move(kept);
  std::size_t end = 0;
  for (const auto& [width, entry] : by_width) {
    const auto& [key, array] = *entry;
    if (key == safetensors_metadata) throw Error(fmt::format("the format keeps the key '{}' for itself", key));
    check_axes_in_a_file(array.shape().size());
    const std::size_t start = std::exchange(end, end + byte_size(array.dtype(), array.shape()));
    header[key] = {
        {"dtype", tensor_type_name(key, array.dtype())}, {"shape", array.shape()}, {"data_offsets", {start, end}}};
  }
  std::string text = print_safetensors_header(header);
  text.append(-text.size() % sizeof(std::uint64_t), ' ');

  const std::uint64_t length = text.size();
  check_header_length(length);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(text);
  for (const auto& [width, entry] : by_width) file.write(bytes_of(entry->second.dense()));
}

}  // namespace arrayjit
