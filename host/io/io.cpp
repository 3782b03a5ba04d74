#include "arrayjit/io.hpp"

#include <fmt/format.h>

#include <array>
#include <new>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "core/float_mode.hpp"
#include "core/nearest.hpp"
#include "core/signals.hpp"
#include "core/text.hpp"
#include "io/archive.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/table.hpp"

namespace arrayjit {
namespace {

/// An archive if it has the functions of one, else a table if it has a separator, else .npy.
struct FileFormat {
  std::string_view extension;
  Members (*open_archive)(const InputFile&) = nullptr;
  void (*write_archive)(const Replacement&, const NamedArrays&) = nullptr;
  char separator = '\0';
  bool can_be_mapped = false;

  bool is_archive() const { return open_archive != nullptr; }
};

constexpr std::array<FileFormat, 6> file_formats{{
    {.extension = ".npy", .can_be_mapped = true},
    {.extension = ".npz", .open_archive = open_npz, .write_archive = write_npz},
    {.extension = ".safetensors",
     .open_archive = open_safetensors,
     .write_archive = write_safetensors,
     .can_be_mapped = true},
    {.extension = ".csv", .separator = ','},
    {.extension = ".tsv", .separator = '\t'},
    {.extension = ".txt", .separator = ' '},
}};

const FileFormat* find_file_format(const std::filesystem::path& file) {
  const std::string extension = ascii_lower(file.extension().string());
  for (const FileFormat& format : file_formats) {
    if (format.extension == extension) return &format;
  }
  return nullptr;
}

const FileFormat& file_format(const std::filesystem::path& file) {
  if (const FileFormat* format = find_file_format(file)) return *format;
  std::vector<std::string_view> known;
  known.reserve(file_formats.size());
  for (const FileFormat& format : file_formats) known.push_back(format.extension);
  throw Error(fmt::format("its format is unknown: the name must end in one of {}", fmt::join(known, ", ")));
}

const FileFormat& file_format_to_hold(const std::filesystem::path& file, std::size_t count) {
  const FileFormat& format = file_format(file);
  if (count == 0) throw Error("there are no arrays to write");
  if (count > 1 && !format.is_archive()) {
    throw Error(fmt::format("a {} file holds one array, not {}: use .npz or .safetensors", format.extension, count));
  }
  return format;
}

/// Does `work`, and makes whatever goes wrong an `Error` that starts with `place`.
auto naming_failures(const std::string& place, const auto& work) {
  const DefaultFloatMode mode;
  try {
    return work();
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", place, error.what()));
  } catch (const std::system_error& error) {
    throw Error(fmt::format("{}: {}", place, error.code().message()));
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("{}: out of memory", place));
  }
}

const FileFormat& archive_format(const std::filesystem::path& file) {
  const FileFormat& format = file_format(file);
  if (!format.is_archive()) throw Error(fmt::format("a {} file is one array, and has no keys", format.extension));
  return format;
}

std::vector<std::string> member_keys(const Members& members) {
  std::vector<std::string> keys;
  for (const auto& member : members) keys.push_back(member.first);
  return keys;
}

const Members::value_type& choose_member(const Members& members, const std::optional<std::string>& key) {
  if (members.empty()) throw Error("it holds no arrays");
  if (!key && members.size() == 1) return *members.begin();
  if (key && members.contains(*key)) return *members.find(*key);
  const std::vector<std::string> keys = member_keys(members);
  if (key) throw Error(fmt::format("it has no array called {}{}", excerpt(*key), did_you_mean(*key, keys)));
  throw Error(fmt::format("it holds {} arrays, so name one of them by its key: {}", keys.size(),
                          excerpt(fmt::to_string(fmt::join(keys, ", ")))));
}

Array read_any_format(const std::filesystem::path& path, const ReadOptions& options, Access access) {
  const auto converted = [&](const Array& array) { return convert(array, options.type.value_or(array.dtype())); };
  const FileFormat& format = options.key ? archive_format(path) : file_format(path);
  const InputFile file(path, format.can_be_mapped ? access : Access::copy);
  if (format.is_archive()) {
    const Members members = format.open_archive(file);
    const auto& member = choose_member(members, options.key);
    return naming_failures("array " + excerpt(member.first), [&] { return converted(member.second(options.type)); });
  }
  const FileBytes content = file.read_all();
  if (format.separator != '\0') return read_table(content, format.separator, options);
  return converted(read_npy(content, options.type));
}

Array read_naming_file(const std::filesystem::path& path, const ReadOptions& options, Access access) {
  ReadOptions naming_notes = options;
  naming_notes.on_note = [&](const std::string& note) {
    if (options.on_note) options.on_note(fmt::format("{}: {}", path.string(), note));
  };
  return naming_failures(path.string(), [&] { return read_any_format(path, naming_notes, access); });
}

void write_as(const FileFormat& format, const Replacement& file, const NamedArrays& arrays) {
  if (format.is_archive()) {
    format.write_archive(file, arrays);
  } else if (format.separator != '\0') {
    write_table(file, format.separator, arrays.begin()->second);
  } else {
    write_npy(file, arrays.begin()->second);
  }
  file.flush();
}

}  // namespace

Array read_array(const std::filesystem::path& path, const ReadOptions& options) {
  return read_naming_file(path, options, Access::copy);
}

Array map_array(const std::filesystem::path& path, const ReadOptions& options) {
  return read_naming_file(path, options, Access::map);
}

bool internal::is_array_file(const std::filesystem::path& path) { return find_file_format(path) != nullptr; }

bool internal::is_archive(const std::filesystem::path& path) {
  return is_array_file(path) && file_format(path).is_archive();
}

std::vector<std::string> list_arrays(const std::filesystem::path& path) {
  return naming_failures(path.string(),
                         [&] { return member_keys(archive_format(path).open_archive(InputFile(path))); });
}

void write_array(const std::filesystem::path& path, const Array& array) { write_arrays(path, {{"arr_0", array}}); }

void write_arrays(const std::filesystem::path& path, const NamedArrays& arrays) {
  internal::write_files({{path, arrays}});
}

void internal::write_files(const std::map<std::filesystem::path, NamedArrays>& files) {
  std::map<std::filesystem::path, Replacement> written;
  for (const auto& entry : files) {
    naming_failures(entry.first.string(), [&] {
      const auto& [path, arrays] = entry;
      const FileFormat& format = file_format_to_hold(path, arrays.size());
      write_as(format, written.try_emplace(path, path).first->second, arrays);
    });
  }
  const BlockedSignals blocked;
  for (const auto step : {&Replacement::give_hidden_name, &Replacement::rename_into_place}) {
    for (const auto& entry : written) naming_failures(entry.first.string(), [&] { (entry.second.*step)(); });
  }
}

void internal::check_destination(const std::filesystem::path& path, std::size_t count) {
  naming_failures(path.string(), [&] { file_format_to_hold(path, count); });
  replaced_file(path);
}

std::filesystem::path internal::replaced_file(const std::filesystem::path& path) {
  return naming_failures(path.string(), [&] { return weakly_canonical(absolute(Replacement(path).destination())); });
}

}  // namespace arrayjit
