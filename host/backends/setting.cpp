#include "backends/setting.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <set>
#include <sstream>
#include <system_error>

#include "arrayjit/error.hpp"
#include "core/nearest.hpp"
#include "core/text.hpp"

namespace arrayjit::backends {
namespace {

/// Far above any real config. They stop a data file given by mistake, and aliases that expand without end.
constexpr std::size_t most_config_bytes = 1 << 20;
constexpr int most_config_values = 100'000;
constexpr int deepest_config_value = 16;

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

class YamlConverter {
public:
  explicit YamlConverter(std::string file) : file_(std::move(file)) {}

  std::string place_of(int line) const { return fmt::format("{}:{}", file_, std::max(line, 0) + 1); }

  Setting convert(const YAML::Node& node, const YAML::Mark& mark, const std::string& key, int depth) {
    Setting setting{place_of(mark.line), key};
    if (depth > deepest_config_value || ++values_ > most_config_values) setting.fail("values nest or repeat too much");
    if (node.IsScalar()) setting.text = node.Scalar();
    if (node.IsSequence()) {
      setting.kind = Setting::Kind::list;
      for (const YAML::Node& item : node) setting.children.push_back(convert(item, item.Mark(), key, depth + 1));
    }
    if (node.IsMap()) {
      setting.kind = Setting::Kind::map;
      for (const auto& pair : node) {
        setting.children.push_back(convert(pair.second, pair.first.Mark(), pair.first.Scalar(), depth + 1));
      }
    }
    return setting;
  }

  /// yaml-cpp would drop a second document without a word.
  void refuse_second_document(const std::string& text, int first_line) const {
    std::istringstream lines(text);
    bool ended = false;
    int number = 0;
    for (std::string line; std::getline(lines, line); ++number) {
      const bool is_marker = line.starts_with("---") || line.starts_with("...");
      ended = ended || (is_marker && number > first_line);
      const std::size_t content = line.find_first_not_of(" \t", is_marker ? 3 : 0);
      if (ended && content != std::string::npos && line[content] != '#') {
        Setting{place_of(number)}.fail("a config file is one YAML document, and this is in a second");
      }
    }
  }

private:
  std::string file_;
  int values_ = 0;
};

}  // namespace

void Setting::fail(std::string_view cause) const { throw Error(fmt::format("{}: {}", place, cause)); }

void Setting::reject(std::string_view expected) const {
  std::string found = "blank";
  if (text) found = excerpt(*text);
  if (kind) found = *kind == Kind::list ? "a list" : "a set of keys";
  fail(fmt::format("{} should be {}, but is {}", key.empty() ? "this" : "'" + key + "'", expected, found));
}

const std::string& Setting::as_text() const {
  if (!text || text->find('\0') != std::string::npos) reject("one value");
  return *text;
}

std::size_t Setting::as_choice(std::span<const std::string_view> choices) const {
  const auto found = std::find(choices.begin(), choices.end(), text.value_or(""));
  if (found == choices.end()) reject(fmt::format("one of {}", fmt::join(choices, ", ")));
  return found - choices.begin();
}

const std::vector<Setting>& Setting::as_list() const {
  if (kind != Kind::list) reject("a list");
  return children;
}

const std::vector<Setting>& Setting::as_map() const {
  if (kind != Kind::map && !is_blank()) reject("a set of 'key: value' lines");
  std::set<std::string_view> seen;
  for (const Setting& child : children) {
    if (!seen.insert(child.key).second) child.fail(fmt::format("the key {} is given twice", excerpt(child.key)));
  }
  return children;
}

void Setting::expect_keys(const std::vector<std::string>& known) const {
  for (const Setting& child : as_map()) {
    if (std::find(known.begin(), known.end(), child.key) != known.end()) continue;
    child.fail(fmt::format("unknown key {}{}", excerpt(child.key), did_you_mean(child.key, known)));
  }
}

const Setting* Setting::find(std::string_view child) const {
  const auto found = std::find_if(children.begin(), children.end(), [&](const Setting& s) { return s.key == child; });
  return found == children.end() || found->is_blank() ? nullptr : &*found;
}

Setting read_yaml(const std::filesystem::path& path) {
  std::string text;
  try {
    text = read_config_text(path);
  } catch (const Error& failure) {
    Setting{path}.fail(failure.what());
  }
  YamlConverter converter(path);
  try {
    const YAML::Node root = YAML::Load(text);
    converter.refuse_second_document(text, root.Mark().line);
    return converter.convert(root, root.Mark(), "", 0);
  } catch (const YAML::Exception& failure) {
    Setting{converter.place_of(failure.mark.line)}.fail("not valid YAML: " + failure.msg + hint_at_invisible(text));
  }
}

}  // namespace arrayjit::backends
