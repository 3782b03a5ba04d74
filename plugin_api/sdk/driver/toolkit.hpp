#pragma once

#include <string>
#include <vector>

#include "sdk/vendor_library.hpp"

namespace arrayjit::sdk {

/// Where a vendor's libraries get installed. `directory` is the plugin's option of that name, and may be empty.
struct Toolkit {
  std::string name;
  std::vector<const char*> variables;  ///< Those that may hold its root.
  std::vector<std::string> wheels;     ///< The folders of its libraries, within Python's site-packages.
  std::string usual;                   ///< The folder in which the vendor's installer puts them.
  std::vector<std::string> signs;      ///< Sonames or paths, any of which shows that the machine has such a GPU.

  /// The candidates for a library: in `directory` alone, if there is one. Else in the wheels beside this plugin, on
  /// the loader's path, under the `variables`, in the environments of pip and conda, and in the `usual` folder.
  std::vector<std::string> places_of(const std::string& soname, const std::string& directory) const;

  /// A failure names the option. It is `Absent` if there is no trace of the library, and none of the `signs`.
  VendorLibrary open(const std::string& what, const std::string& soname, const std::string& directory) const;
};

}  // namespace arrayjit::sdk
