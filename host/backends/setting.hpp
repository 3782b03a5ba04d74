#pragma once

#include <yaml-cpp/yaml.h>

#include <cstdint>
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
  std::string source;    ///< A file, or the name of a variable.
  int line = 0;          ///< Zero for the source as a whole.
  std::string key = {};  ///< Its own, or that of the list that it is in.
  const YAML::Node node = {};

  /// "FILE:LINE", or just the source.
  std::string place() const { return line == 0 ? source : source + ":" + std::to_string(line); }
  /// Empty unless it is one value.
  const std::string& text() const { return node.Scalar(); }

  [[noreturn]] void fail(std::string_view cause) const;
  /// Fails, saying what the value should have been.
  [[noreturn]] void reject(std::string_view expected) const;

  const std::string& as_text() const;
  bool as_bool() const;
  /// `alternatives` names what else the key may be.
  int as_count(int most, std::string_view alternatives) const;
  std::uint64_t as_bytes() const;
  /// A relative one starts from `folder`. Empty as for `expand_home`.
  std::filesystem::path as_path(const std::filesystem::path& folder) const;
  /// Its position among `choices`.
  std::size_t as_choice(std::span<const std::string_view> choices) const;
  std::vector<Setting> as_list() const;
  std::vector<Setting> as_map() const;
  /// Checks that it is a map whose keys are among `known`.
  void expect_keys(const std::vector<std::string>& known) const;
  /// Nothing if the map has no such key, or has left it blank.
  std::optional<Setting> find(std::string_view child) const;
};

/// The one document in a YAML file, in any encoding that `decode_text` takes.
Setting read_yaml(const std::filesystem::path& path);

/// Nothing for a variable that is unset or empty.
std::optional<Setting> environment_variable(const char* name);

/// Empty for a path under `~` when there is no home.
std::filesystem::path expand_home(const std::string& path);

}  // namespace arrayjit::backends
