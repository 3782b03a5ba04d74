#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/array.hpp"
#include "arrayjit/backends.hpp"
#include "arrayjit/einsum.hpp"
#include "arrayjit/error.hpp"
#include "arrayjit/export.hpp"
#include "arrayjit/jit.hpp"
#include "arrayjit/options.hpp"

/// What the command line and the Python module need beyond the public API. They ship with the library, so all of this
/// may change in any release, and the header is not installed.
namespace arrayjit::internal {

/// Far above any machine's processors, and few enough that a mistyped count cannot use up the system's threads.
inline constexpr int max_threads = 4096;

// ---- einsum --------------------------------------------------------------------------------------------------------

// Faults in its arguments, which Python tells apart as NumPy does.
class ARRAYJIT_API ValueError : public Error {
public:
  using Error::Error;
};

class ARRAYJIT_API TypeError : public Error {
public:
  using Error::Error;
};

/// How a new result lies in memory: NumPy's orders "C", "F" and "K".
enum class ResultOrder : std::uint8_t { rows, columns, like_operands };

/// As the public `einsum`, whose order is `rows`.
ARRAYJIT_API Array einsum_in_order(std::string_view subscripts, const std::vector<Array>& operands,
                                   const EinsumOutput& output, const Options& options, ResultOrder order);

/// The text of a program that computes an einsum as `result`. Its inputs lack the operands' axes of extent 1.
ARRAYJIT_API std::string einsum_source(std::string_view subscripts, const std::vector<ArrayType>& operands,
                                       DType result);

// ---- Functions -----------------------------------------------------------------------------------------------------

/// As `Function::vjp`, with another prefix than "d_", and with no gradient for the results that are `unused`.
ARRAYJIT_API Function vjp(const Function& function, const std::vector<std::string>& inputs, const std::string& prefix,
                          const std::vector<std::string>& unused);

/// Many calls as one: the inputs that are named, and all results, have one more axis in front.
ARRAYJIT_API Function vmap(const Function& function, const std::vector<std::string>& inputs);

// ---- Bindings ------------------------------------------------------------------------------------------------------

/// As `Binding::wait`, but brings no `inout` up to date.
ARRAYJIT_API void finish(const Binding& binding);

/// As `Binding::results`, with no copies: for a binding that will not run again.
ARRAYJIT_API Results last_results(const Binding& binding);

/// For a caller that will not change its arrays: runs then spend no time looking for a change.
ARRAYJIT_API void stop_watching(const Binding& binding);

/// For an `in` whose array was `made` from something else, such as a list: a change to that, as `hash` shows, is
/// refused.
ARRAYJIT_API void watch_origin(const Binding& binding, std::string_view name, const Array& made,
                               std::function<std::uint64_t()> hash);

/// Of all the elements.
ARRAYJIT_API std::uint64_t hash_of(const Array& array);

// ---- Plugins -------------------------------------------------------------------------------------------------------

struct PluginReport {
  PluginStatus status;
  std::vector<std::string> entries = {};  ///< The "FILE:LINE" of each entry for it in the config.
  std::vector<std::string> missing = {};  ///< Other paths where its library was looked for in vain.
  std::vector<std::string> details = {};  ///< For people, of each device: its architecture, memory, and what it lacks.
};

/// As `list_plugins`, with what helps to mend a config.
ARRAYJIT_API std::vector<PluginReport> report_plugins(const Options& options = {});

enum class Verdict : std::uint8_t { passed, failed, skipped };

struct PluginCheck {
  std::string name;
  Verdict verdict = Verdict::passed;
  std::string detail = {};  ///< What was expected and what was found, or why it was skipped.
};

/// Runs the conformance suite on the plugin at `path`, under every scheduler. If the config has an entry with that
/// path, the plugin gets its options. A check fails if it crashes or takes longer than `patience`.
/// The plugin runs in a fork of this process, so call this while no other thread is at work.
ARRAYJIT_API std::vector<PluginCheck> check_plugin(const std::string& path, const Options& options,
                                                   std::chrono::seconds patience);

// ---- The cache of compiled kernels ---------------------------------------------------------------------------------

struct CacheStatus {
  std::string directory;  ///< Empty if nothing is cached.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t max_bytes = 0;
};

ARRAYJIT_API CacheStatus cache_status(const Options& options = {});

/// Empties the cache, and reports what it held.
ARRAYJIT_API CacheStatus clear_cache(const Options& options = {});

// ---- Files ---------------------------------------------------------------------------------------------------------

/// Whether the extension is that of a known format. Does not look at the disk.
ARRAYJIT_API bool is_array_file(const std::filesystem::path& path);

/// Whether the extension is that of an archive. Does not look at the disk.
ARRAYJIT_API bool is_archive(const std::filesystem::path& path);

/// As `write_arrays` for each file, but none is replaced until all are written.
ARRAYJIT_API void write_files(const std::map<std::filesystem::path, std::map<std::string, Array>>& files);

/// Throws unless the format of `path` is known and holds `count` arrays, and the file can be made or replaced.
/// Changes nothing: it is for failing before a long computation instead of after it.
ARRAYJIT_API void check_destination(const std::filesystem::path& path, std::size_t count = 1);

/// The one spelling of the file that writing to `path` would make or replace. Throws if it could not. Changes nothing.
ARRAYJIT_API std::filesystem::path replaced_file(const std::filesystem::path& path);

}  // namespace arrayjit::internal
