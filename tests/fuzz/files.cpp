#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>

#include "arrayjit/io.hpp"
#include "core/layout.hpp"
#include "core/types.hpp"
#include "properties.hpp"
#include "targets.hpp"

namespace arrayjit::fuzz {
namespace {

/// No format packs elements more tightly than deflate can.
constexpr std::size_t most_bytes_for_each_of_a_file = 1032;

class TemporaryFile {
public:
  explicit TemporaryFile(std::string_view name)
      : path_(std::filesystem::temp_directory_path() /
              ("arrayjit-fuzz-" + std::to_string(getpid()) + "-" + std::string(name))) {}
  TemporaryFile(std::string_view name, std::string_view bytes) : TemporaryFile(name) {
    std::ofstream file(path_, std::ios::binary);
    require(!(file << bytes << std::flush).fail(), "the temporary folder can be written");
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path_.c_str()); }

  const std::filesystem::path& path() const { return path_; }

private:
  std::filesystem::path path_;
};

std::string element_bytes(const Array& array) {
  const Array dense = array.dense();
  return {static_cast<const char*>(dense.data()), byte_size(dense.dtype(), dense.shape())};
}

void require_same(const Array& before, const Array& after) {
  require(before.dtype() == after.dtype() && before.shape() == after.shape() &&
              element_bytes(before) == element_bytes(after),
          "an array survives a write and a read", describe(before.dtype(), before.shape()));
}

std::optional<Array> read_or_refuse(const TemporaryFile& file, ReadOptions options) {
  options.on_note = check_message;
  std::optional<Array> array = unless_refused(file.path().string(), [&] { return read_array(file.path(), options); });
  if (!array) return array;
  require(byte_size(array->dtype(), array->shape()) <= file_size(file.path()) * most_bytes_for_each_of_a_file,
          "an array is in proportion to its file");
  require(array->dtype() == options.type.value_or(array->dtype()), "an array has the type that was asked for");
  return array;
}

/// Any change to the input gives another, so that a corpus meets them all.
DType some_type(std::string_view input) {
  return static_cast<DType>(std::hash<std::string_view>{}(input) % type_traits.size());
}

bool check_archive(std::string_view input, const std::string& extension) {
  const TemporaryFile file("in" + extension, input);
  const auto keys = unless_refused(file.path().string(), [&] { return list_arrays(file.path()); });
  if (!keys) return false;
  read_or_refuse(file, {.type = some_type(input)});
  read_or_refuse(file, {.key = "weights"});

  std::map<std::string, Array> arrays;
  for (const std::string& key : *keys) {
    if (const std::optional<Array> array = read_or_refuse(file, {.key = key})) arrays.emplace(key, *array);
  }
  if (arrays.empty()) return false;
  const TemporaryFile copy("out" + extension);
  write_arrays(copy.path(), arrays);
  require(list_arrays(copy.path()).size() == arrays.size(), "an archive keeps its keys");
  for (const auto& [key, array] : arrays) require_same(array, read_array(copy.path(), {.key = key}));
  return true;
}

bool check_table(std::string_view input, const std::string& extension, DType type, std::size_t rank) {
  const ReadOptions options{.type = type, .rank = rank};
  const std::optional<Array> table = read_or_refuse(TemporaryFile("in" + extension, input), options);
  if (!table) return false;
  require(table->shape().size() == rank && table->size() > 0, "a table has cells, and the rank that was asked for");
  const TemporaryFile copy("out" + extension);
  write_array(copy.path(), *table);
  require_same(*table, read_array(copy.path(), options));
  return true;
}

}  // namespace

bool npy(std::string_view input) {
  if (input.starts_with("PK")) return check_archive(input, ".npz");
  const TemporaryFile file("in.npy", input);
  const std::optional<Array> array = read_or_refuse(file, {});
  if (!array) return false;
  read_or_refuse(file, {.type = some_type(input)});
  const TemporaryFile copy("out.npy");
  write_array(copy.path(), *array);
  require_same(*array, read_array(copy.path()));
  return true;
}

bool safetensors(std::string_view input) { return check_archive(input, ".safetensors"); }

bool csv(std::string_view input) {
  check_table(input, ".txt", some_type(input), 1);
  check_table(input, ".tsv", some_type(input), input.size() % 3);
  const auto readings = {check_table(input, ".csv", DType::f64, 2), check_table(input, ".csv", DType::f64, 1),
                         check_table(input, ".txt", DType::f64, 2), check_table(input, ".csv", DType::c128, 2)};
  return std::find(readings.begin(), readings.end(), true) != readings.end();
}

}  // namespace arrayjit::fuzz
