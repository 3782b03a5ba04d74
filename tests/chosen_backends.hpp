#pragma once

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace arrayjit {

/// The backends that a suite runs on: those in $ARRAYJIT_TEST_BACKENDS, or else the `usual` ones. Names are separated
/// by spaces, and one with no scheduler stands for all four.
inline std::vector<std::string> chosen_backends(const std::string& usual) {
  const char* const chosen = std::getenv("ARRAYJIT_TEST_BACKENDS");
  std::istringstream words(chosen == nullptr || *chosen == '\0' ? usual : chosen);
  std::vector<std::string> names;
  for (std::string name; words >> name;) {
    if (name.find('_') != std::string::npos) {
      names.push_back(name);
    } else {
      for (const char* scheduler : {"sync_", "multicore_", "pipes_", "native_"}) names.push_back(scheduler + name);
    }
  }
  return names;
}

}  // namespace arrayjit
