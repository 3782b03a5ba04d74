#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// The symbol behind a name in a vendor's header, which may be a macro: `cuMemAlloc` gives "cuMemAlloc_v2". The plain
/// name is often exported too, with older arguments.
#define ARRAYJIT_SYMBOL(name) ARRAYJIT_QUOTED(name)
#define ARRAYJIT_QUOTED(name) #name

namespace arrayjit::sdk {

/// A vendor's shared library, opened at run time so that a plugin loads where it is missing. It stays mapped until
/// the process ends, because drivers leave threads and exit handlers behind.
class VendorLibrary {
public:
  /// Opens the first of `candidates` that loads, each a soname or a path. Else throws "cannot open `what`", and why.
  VendorLibrary(const std::string& what, const std::vector<std::string>& candidates);

  bool has(const char* symbol) const;

  /// Throws if there is no such symbol. Use as `find<decltype(cuInit)>(ARRAYJIT_SYMBOL(cuInit))`.
  template <typename Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

  /// The file that was opened.
  const std::filesystem::path& path() const { return path_; }

private:
  void* address_of(const char* symbol) const;

  void* handle_ = nullptr;
  std::filesystem::path path_;
};

/// Whether a soname or a path names something, even if that cannot be loaded.
bool is_installed(const std::string& name);

/// Throws `Absent` if none of `candidates` exists. One that exists and cannot be loaded is broken, and passes.
void require_installed(const std::string& what, const std::vector<std::string>& candidates);

/// Throws unless an option's `file` is a soname or a whole path. Any other would come from the working directory.
void require_fixed_place(const std::string& option, const std::string& file);

/// The candidates for a library: in the `chosen` folder alone, or if that is empty, on the loader's search path and
/// then in the folder where the vendor's installer puts it.
std::vector<std::string> places_of(const std::string& soname, const std::string& chosen, const std::string& usual);

}  // namespace arrayjit::sdk
