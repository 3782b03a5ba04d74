#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace arrayjit::backends {

/// A value from a YAML file or the environment, with where it came from. Each way of reading one throws an `Error`
/// that names the place if the value is not of that form.
struct Setting {
  enum class Kind : bool { list, map };

  std::string place;     ///< "FILE:LINE", or the name of a variable.
  std::string key = {};  ///< Its own, or that of the list that it is in.
  std::optional<std::string> text = {};
  std::optional<Kind> kind = {};  ///< With no text either, the value was left blank.
  std::vector<Setting> children = {};

  bool is_blank() const { return !text && !kind; }

  [[noreturn]] void fail(std::string_view cause) const;
  /// Fails, saying what the value should have been.
  [[noreturn]] void reject(std::string_view expected) const;

  const std::string& as_text() const;
  /// Its position among `choices`.
  std::size_t as_choice(std::span<const std::string_view> choices) const;
  const std::vector<Setting>& as_list() const;
  const std::vector<Setting>& as_map() const;
  /// Checks that it is a map whose keys are among `known`.
  void expect_keys(const std::vector<std::string>& known) const;
  /// Null if the map has no such key, or has left it blank.
  const Setting* find(std::string_view child) const;
};

/// The one document in a YAML file, in any encoding that `decode_text` takes.
Setting read_yaml(const std::filesystem::path& path);

}  // namespace arrayjit::backends
