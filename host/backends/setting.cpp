#include "backends/setting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <system_error>

#include "arrayjit/error.hpp"
#include "core/nearest.hpp"
#include "core/text.hpp"

namespace arrayjit::backends {
namespace {

/// Far above any real config. It stops a data file that is given by mistake.
constexpr std::size_t most_config_bytes = 1 << 20;

std::string read_config_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 4096> chunk{};
  while (file && bytes.size() <= most_config_bytes) {
    bytes.append(chunk.data(), file.read(chunk.data(), chunk.size()).gcount());
  }
  if (file) throw Error("it is too large for a config file");
  if (!file.eof()) throw Error("cannot read the config: " + std::generic_category().message(errno));
  return decode_text(bytes);
}

/// yaml-cpp's messages do not mention the two mistakes that cannot be seen.
std::string hint_at_invisible(const std::string& text) {
  if (text.starts_with('\t') || text.find("\n\t") != std::string::npos) return "; indent with spaces, not tabs";
  return text.find("\u00a0") == std::string::npos ? "" : "; the file has a non-breaking space";
}

int line_of(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

/// yaml-cpp would drop a second document without a word.
void refuse_second_document(const std::string& text, const Setting& root) {
  std::istringstream lines(text);
  bool ended = false;
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    const bool is_marker = line.starts_with("---") || line.starts_with("...");
    ended = ended || (is_marker && number > root.line);
    const std::size_t content = line.find_first_not_of(" \t", is_marker ? 3 : 0);
    if (ended && content != std::string::npos && line[content] != '#') {
      Setting{root.source, number}.fail("a config file is one YAML document, and this is in a second");
    }
  }
}

}  // namespace

void Setting::fail(std::string_view cause) const { throw Error(fmt::format("{}: {}", place(), cause)); }

void Setting::reject(std::string_view expected) const {
  const std::string found = node.IsScalar()     ? excerpt(text())
                            : node.IsSequence() ? "a list"
                            : node.IsMap()      ? "a set of keys"
                                                : "blank";
  fail(fmt::format("{} should be {}, but is {}", key.empty() ? "this" : "'" + key + "'", expected, found));
}

const std::string& Setting::as_text() const {
  if (!node.IsScalar() || text().find('\0') != std::string::npos) reject("one value");
  return text();
}

bool Setting::as_bool() const {
  const std::string word = ascii_lower(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject("true or false");
}

int Setting::as_count(int most, std::string_view alternatives) const {
  const char* const end = text().data() + text().size();
  int count = 0;
  if (std::from_chars(text().data(), end, count).ptr == end && count >= 1 && count <= most) return count;
  reject(fmt::format("{} or a whole number from 1 to {}", alternatives, most));
}

std::uint64_t Setting::as_bytes() const {
  static constexpr std::pair<std::string_view, double> units[] = {
      {"", 1},      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
      {"tb", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const std::string lower = ascii_lower(text());
  double number = -1;
  std::string_view unit = std::from_chars(lower.data(), lower.data() + lower.size(), number).ptr;
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  for (const auto& [name, factor] : units) {
    if (name == unit && number >= 0 && number * factor < 0x1p63) return std::llround(number * factor);
  }
  reject("a size such as 500MB or 1.5GiB");
}

std::filesystem::path Setting::as_path(const std::filesystem::path& folder) const {
  const std::filesystem::path path = expand_home(as_text());
  return path.empty() ? path : folder / path;
}

std::size_t Setting::as_choice(std::span<const std::string_view> choices) const {
  const auto found = std::find(choices.begin(), choices.end(), text());
  if (found == choices.end()) reject(fmt::format("one of {}", fmt::join(choices, ", ")));
  return found - choices.begin();
}

std::vector<Setting> Setting::as_list() const {
  if (!node.IsSequence()) reject("a list");
  std::vector<Setting> items;
  for (const YAML::Node& item : node) items.push_back({source, line_of(item.Mark()), key, item});
  return items;
}

std::vector<Setting> Setting::as_map() const {
  if (!node.IsMap() && !node.IsNull()) reject("a set of 'key: value' lines");
  std::vector<Setting> children;
  std::set<std::string> seen;
  for (const auto& pair : node) {
    const Setting child{source, line_of(pair.first.Mark()), pair.first.Scalar(), pair.second};
    if (!seen.insert(child.key).second) child.fail(fmt::format("the key {} is given twice", excerpt(child.key)));
    children.push_back(child);
  }
  return children;
}

void Setting::expect_keys(const std::vector<std::string>& known) const {
  for (const Setting& child : as_map()) {
    if (std::find(known.begin(), known.end(), child.key) != known.end()) continue;
    child.fail(fmt::format("unknown key {}{}", excerpt(child.key), did_you_mean(child.key, known)));
  }
}

std::optional<Setting> Setting::find(std::string_view child) const {
  for (const Setting& each : as_map()) {
    if (each.key == child && !each.node.IsNull()) return each;
  }
  return {};
}

Setting read_yaml(const std::filesystem::path& path) {
  std::string text;
  try {
    text = read_config_text(path);
  } catch (const Error& failure) {
    Setting{path}.fail(failure.what());
  }
  try {
    const YAML::Node node = YAML::Load(text);
    Setting root{path, line_of(node.Mark()), "", node};
    refuse_second_document(text, root);
    return root;
  } catch (const YAML::Exception& failure) {
    Setting{path, line_of(failure.mark)}.fail("not valid YAML: " + failure.msg + hint_at_invisible(text));
  }
}

std::optional<Setting> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return {};
  return Setting{.source = name, .node = YAML::Node(value)};
}

std::filesystem::path expand_home(const std::string& path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  const auto home = environment_variable("HOME");
  return home && home->text().starts_with('/') ? home->text() + path.substr(1) : "";
}

}  // namespace arrayjit::backends
