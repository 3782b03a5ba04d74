#include "backends/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cerrno>
#include <cfenv>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "arrayjit/error.hpp"
#include "backends/cache.hpp"
#include "core/fork.hpp"

namespace arrayjit::backends {
namespace {

namespace fs = std::filesystem;

/// The library that this code is in, or the program if it was linked into one. Empty if it cannot be found.
fs::path locate_self() {
  std::error_code failure;
  fs::path self = boost::dll::this_line_location(failure);
  if (self == program_invocation_name) self = boost::dll::program_location(failure);
  return fs::canonical(self, failure);
}

/// Found while loading, because the loader's name for it may be relative to a working directory that then changes.
const fs::path* const own_location = new fs::path(locate_self());

void verify_slots(const aj_plugin& table) {
  const auto require = [](bool present, const char* slot) {
    if (!present) throw Error(fmt::format("its table lacks the required slot '{}'", slot));
  };
#define REQUIRE_SLOT(slot) require(table.slot != nullptr, #slot)
  REQUIRE_SLOT(start);
  REQUIRE_SLOT(stop);
  REQUIRE_SLOT(describe_target);
  REQUIRE_SLOT(compile);
  REQUIRE_SLOT(release_code);
  REQUIRE_SLOT(count_devices);
  REQUIRE_SLOT(describe_device);
  REQUIRE_SLOT(open_device);
  REQUIRE_SLOT(close_device);
  REQUIRE_SLOT(load);
  REQUIRE_SLOT(unload);
  REQUIRE_SLOT(launch);
  if (table.export_code != nullptr || table.import_code != nullptr) {
    REQUIRE_SLOT(export_code);
    REQUIRE_SLOT(import_code);
  }
  if (table.create_queue != nullptr || table.record_event != nullptr) {
    REQUIRE_SLOT(create_queue);
    REQUIRE_SLOT(destroy_queue);
    REQUIRE_SLOT(record_event);
    REQUIRE_SLOT(queue_after);
    REQUIRE_SLOT(wait_event);
    REQUIRE_SLOT(poll_event);
    REQUIRE_SLOT(release_event);
  }
  if (table.load_custom != nullptr || table.launch_custom != nullptr) {
    REQUIRE_SLOT(load_custom);
    REQUIRE_SLOT(launch_custom);
  }
#undef REQUIRE_SLOT
}

aj_plugin read_table(const boost::dll::shared_library& library) {
  if (!library.has(AJ_ENTRY_POINT)) throw Error("it is a library but no plugin: it does not export " AJ_ENTRY_POINT);
  const aj_plugin* offered = library.get<decltype(arrayjit_plugin)>(AJ_ENTRY_POINT)(AJ_ABI_MAJOR, AJ_ABI_MINOR);
  if (offered == nullptr) throw Error("its entry point gave no table");
  if (offered->major != AJ_ABI_MAJOR) {
    throw Error(fmt::format("it is for version {}.{} of the plugin ABI, and this arrayjit has version {}.{}",
                            offered->major, offered->minor, AJ_ABI_MAJOR, AJ_ABI_MINOR));
  }
  aj_plugin table{};
  std::memcpy(&table, offered, std::min(offered->size, sizeof table));
  verify_slots(table);
  return table;
}

/// The loader maps a library that was cut short without complaint, and the process dies on touching what is not there.
bool is_cut_short(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](auto& record) { return file.read(reinterpret_cast<char*>(&record), sizeof record).good(); };
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  if (!read(header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment) {
    return false;
  }
  const std::uint64_t size = file.seekg(0, std::ios::end).tellg();
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum; ++i) {
    if (!read(segment) || (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size)) return true;
  }
  return false;
}

void open_library(boost::dll::shared_library& library, const fs::path& path) {
  std::error_code failure;
  if (!fs::is_regular_file(path, failure)) throw Error(failure ? failure.message() : "it is not a file");
  if (is_cut_short(path)) throw Error("it is only the start of a library: the file was cut short");
  std::fenv_t before;  // A library that was built with -ffast-math flushes subnormals as it loads.
  std::fegetenv(&before);
  // Binding now shows a missing symbol here, and not as a crash at its first call.
  library.load(path, failure, boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_local);
  std::fesetenv(&before);
  if (!failure) return;
  // Boost's own message gives an unrelated errno.
  const char* cause = dlerror();
  throw Error(
      fmt::format("it cannot be loaded as a shared library ({})", cause == nullptr ? "no reason given" : cause));
}

std::string digest_of_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return digest(bytes.view());
}

struct LoadedPlugin : PluginLibrary {
  boost::dll::shared_library library;
};

/// Whether this code lies where the build was told to install it. If not, it is in the lib/ or bin/ of a build tree.
bool is_in_libdir() { return own_location->parent_path().native().ends_with("/" ARRAYJIT_LIBDIR); }

}  // namespace

fs::path install_prefix() {
  if (own_location->empty()) throw Error("cannot find where arrayjit is installed");
  const std::string folder = own_location->parent_path();
  if (is_in_libdir()) return fs::path(folder.substr(0, folder.rfind(ARRAYJIT_LIBDIR))).parent_path();
  return fs::path(folder).parent_path();
}

fs::path installed_plugin_folder() {
  return (is_in_libdir() ? own_location->parent_path() : install_prefix() / "lib") / "arrayjit";
}

fs::path installed_config_folder() {
  const fs::path prefix = install_prefix();
  std::error_code ignored;
  const bool is_beside = prefix.filename() == "usr" && !fs::exists(prefix / "etc/arrayjit", ignored);
  return (is_beside ? prefix.parent_path() : prefix) / "etc/arrayjit";
}

const PluginLibrary& load_plugin_library(const fs::path& path) {
  static constinit Mutex mutex;
  const BriefLock lock(mutex);
  // Never destroyed: code and errors from a plugin may be in use until the last thread has gone.
  static auto& loaded = *new std::map<fs::path, LoadedPlugin>;
  LoadedPlugin& plugin = loaded[path];
  try {
    if (!plugin.library) open_library(plugin.library, path);
    if (plugin.table.size == 0) plugin.table = read_table(plugin.library);
  } catch (const Error& failure) {
    throw Error(fmt::format("{}: {}", path.string(), failure.what()));
  }
  if (plugin.table.export_code != nullptr && plugin.digest.empty()) plugin.digest = digest_of_file(path);
  return plugin;
}

}  // namespace arrayjit::backends
