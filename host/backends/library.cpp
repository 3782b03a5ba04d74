#include "backends/library.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cerrno>
#include <cfenv>
#include <cstring>
#include <fstream>
#include <map>

#include "arrayjit/error.hpp"
#include "backends/cache.hpp"
#include "core/fork.hpp"
#include "sdk/system.hpp"

namespace arrayjit::backends {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view library_prefix = "libarrayjit_";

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
  const auto require = [](std::initializer_list<std::pair<const char*, bool>> slots) {
    for (const auto& [name, is_filled] : slots) {
      if (!is_filled) throw Error(fmt::format("its table lacks the required slot '{}'", name));
    }
  };
#define SLOT(name) std::pair(#name, table.name != nullptr)
  require({SLOT(start), SLOT(stop), SLOT(describe_target), SLOT(compile), SLOT(release_code), SLOT(count_devices),
           SLOT(describe_device), SLOT(open_device), SLOT(close_device), SLOT(load), SLOT(unload), SLOT(launch)});
  if (table.export_code || table.import_code) require({SLOT(export_code), SLOT(import_code)});
  if (table.load_custom || table.launch_custom) require({SLOT(load_custom), SLOT(launch_custom)});
  if (table.accept_product || table.multiply) require({SLOT(accept_product), SLOT(multiply)});
  if (table.create_queue || table.record_event) {
    require({SLOT(create_queue), SLOT(destroy_queue), SLOT(record_event), SLOT(queue_after), SLOT(wait_event),
             SLOT(poll_event), SLOT(release_event)});
  }
#undef SLOT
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

void open_library(boost::dll::shared_library& library, const fs::path& path) {
  std::error_code failure;
  if (!fs::is_regular_file(path, failure)) throw Error(failure ? failure.message() : "it is not a file");
  std::string header(sizeof(Elf64_Ehdr), '\0');
  std::ifstream(path, std::ios::binary).read(header.data(), std::ssize(header));
  if (sdk::is_cut_short(header, fs::file_size(path, failure))) {
    throw Error("it is only the start of a library: the file was cut short");
  }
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

struct LoadedPlugin : PluginLibrary {
  boost::dll::shared_library library;
};

fs::path own_folder() {
  if (own_location->empty()) throw Error("cannot find where arrayjit is installed");
  return own_location->parent_path();
}

bool holds_plugins(const fs::path& folder) {
  std::error_code unreadable;
  return std::ranges::any_of(fs::directory_iterator(folder, unreadable),
                             [](const fs::path& file) { return !plugin_name_of(file).empty(); });
}

}  // namespace

fs::path install_prefix() {
  const fs::path folder = own_folder();
  if (const std::string& text = folder.native(); text.ends_with("/" ARRAYJIT_LIBDIR)) {
    return fs::path(text.substr(0, text.rfind(ARRAYJIT_LIBDIR))).parent_path();
  }
  // A build tree has these two. What lies above an application's own folder, such as /tmp, may be anyone's.
  return folder.filename() == "lib" || folder.filename() == "bin" ? folder.parent_path() : folder;
}

fs::path installed_plugin_folder() {
  fs::path folder = own_folder();
  if (std::error_code absent; fs::is_directory(folder / "arrayjit", absent)) return folder / "arrayjit";
  if (holds_plugins(folder)) return folder;
  return (folder.filename() == "bin" ? folder.parent_path() / "lib" : folder) / "arrayjit";
}

fs::path installed_library(const std::string& name) {
  return installed_plugin_folder() / fmt::format("{}{}.so", library_prefix, name);
}

std::string plugin_name_of(const fs::path& library) {
  const std::string stem = library.stem();
  return library.extension() == ".so" && stem.starts_with(library_prefix) ? stem.substr(library_prefix.size()) : "";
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
    if (plugin.table.export_code != nullptr && plugin.digest.empty()) plugin.digest = digest(sdk::read_file(path));
  } catch (const std::runtime_error& failure) {
    throw Error(fmt::format("{}: {}", path.string(), failure.what()));
  }
  return plugin;
}

}  // namespace arrayjit::backends
