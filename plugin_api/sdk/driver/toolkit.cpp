#include "sdk/driver/toolkit.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "sdk/boundary.hpp"
#include "sdk/system.hpp"

namespace arrayjit::sdk {
namespace {

using Folders = std::vector<std::filesystem::path>;

/// The values of those that are set. A relative path is left out, or the working directory could supply code.
Folders roots_in(const std::vector<const char*>& variables) {
  Folders roots;
  for (const char* variable : variables) {
    const char* const value = secure_getenv(variable);
    if (value != nullptr && *value == '/') roots.emplace_back(value);
  }
  return roots;
}

/// The environment whose bin/ has this program, which need not be activated, and then those that are.
Folders environments() {
  Folders roots = roots_in({"VIRTUAL_ENV", "CONDA_PREFIX"});
  // Unlike /proc/self/exe, this has not followed the link from a virtual environment to its base.
  const auto* const program = std::bit_cast<const char*>(getauxval(AT_EXECFN));
  if (program == nullptr || *program != '/' || getauxval(AT_SECURE) != 0) return roots;
  const std::filesystem::path folder = std::filesystem::path(program).parent_path();
  if (folder.filename() == "bin") roots.insert(roots.begin(), folder.parent_path());
  return roots;
}

/// The one that pip installed this plugin in, if it did.
Folders own_site_packages() {
  Folders sites;
  auto above = absolute(file_holding(reinterpret_cast<const void*>(own_site_packages)));
  for (; above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() == "site-packages" || above.filename() == "dist-packages") sites.push_back(above);
  }
  return sites;
}

Folders other_site_packages() {
  Folders sites;
  for (const std::filesystem::path& root : environments()) {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(root / "lib", unreadable)) {
      if (entry.path().filename().string().starts_with("python")) sites.push_back(entry.path() / "site-packages");
    }
  }
  return sites;
}

}  // namespace

std::vector<std::string> Toolkit::places_of(const std::string& soname, const std::string& directory) const {
  if (!directory.empty()) return {directory + "/" + soname};
  std::vector<std::string> places;
  const auto look_in = [&](const std::filesystem::path& folder) {
    const std::string file = folder / soname;
    std::error_code unreadable;
    if (std::filesystem::exists(file, unreadable) && std::ranges::count(places, file) == 0) places.push_back(file);
  };
  const auto look_in_wheels = [&](const Folders& sites) {
    for (const std::filesystem::path& site : sites) {
      for (const std::string& folder : wheels) look_in(site / folder);
    }
  };
  // A process gets one library of each soname. PyTorch, if it is imported later, needs that to be its wheel's.
  if (!is_loaded(soname)) look_in_wheels(own_site_packages());
  places.push_back(soname);
  for (const std::filesystem::path& root : roots_in(variables)) {
    for (const char* folder : {"lib64", "lib"}) look_in(root / folder);
  }
  look_in_wheels(other_site_packages());
  for (const std::filesystem::path& root : environments()) look_in(root / "lib");
  look_in(usual);
  return places;
}

VendorLibrary Toolkit::open(const std::string& what, const std::string& soname, const std::string& directory) const {
  const std::string advice = "; set the plugin's option 'directory' to the folder that holds " + soname;
  try {
    const std::vector<std::string> places = places_of(soname, directory);
    std::vector<std::string> traces = places;
    traces.insert(traces.end(), signs.begin(), signs.end());
    if (directory.empty()) require_installed(name, traces);
    return {what, places};
  } catch (const Absent& absence) {
    throw Absent(absence.what() + advice);
  } catch (const std::runtime_error& failure) {
    // One config may name a folder for the machines that have a GPU, and serve the others too.
    if (!directory.empty() && std::ranges::none_of(signs, is_installed)) throw Absent(failure.what() + advice);
    throw std::runtime_error(failure.what() + advice);
  }
}

}  // namespace arrayjit::sdk
