#include <fstream>
#include <utility>

#include "example.hpp"

namespace arrayjit::example {

namespace {

struct Fence {
  std::string language;
  std::vector<std::string> lines;
};

std::vector<Fence> read_fences(std::istream& page) {
  std::vector<Fence> fences;
  for (std::string line; std::getline(page, line);) {
    if (!line.starts_with("```")) continue;
    fences.push_back({line.substr(3), {}});
    while (std::getline(page, line) && line != "```") fences.back().lines.push_back(line);
  }
  return fences;
}

/// Joins the lines that start with `label`, without it.
std::string labelled(const Fence& fence, std::string_view label, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const std::string& line : fence.lines) {
    if (line.starts_with(label)) text.append(std::exchange(before, separator)).append(line, label.size());
  }
  return text;
}

}  // namespace

TEST_CASE("every example in the manual gives the results or the error that it shows") {
  std::ifstream page(MANUAL);
  std::vector<Fence> fences = read_fences(page);
  REQUIRE(!fences.empty());
  REQUIRE(fences.size() % 2 == 0);
  for (std::size_t i = 0; i < fences.size(); i += 2) {
    const std::string program = labelled(fences[i], "", "\n");
    CAPTURE(program);
    Fence& shown = fences[i + 1];
    REQUIRE(fences[i].language == "aj");
    REQUIRE(shown.language == "text");

    const std::string given = labelled(shown, "given ", "; ");
    std::erase_if(shown.lines, [](const std::string& line) { return line.starts_with("given "); });
    const std::string results = labelled(shown, "gives ", "; ");
    CHECK(transcript(program, given) == (results.empty() ? labelled(shown, "", "\n") : results));
  }
}

}  // namespace arrayjit::example
