#include "backends/cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <span>
#include <system_error>
#include <vector>

#include "arrayjit/error.hpp"
#include "io/file.hpp"

// An entry is a file named KEY.kernel that holds a checksum and then the code. It is written under a longer name and
// renamed, so no lock is needed. It is not synced: what a power cut damages, the checksum catches.

namespace arrayjit::backends {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_length = 32;
constexpr const char* entry_extension = ".kernel";
/// Follows the name of an entry while it is written, and comes before random characters.
constexpr const char* unfinished_mark = ".unfinished-";

/// Covers the key too, so that an entry is no good under another's name.
std::string checksum(const std::string& key, std::string_view code) { return digest(key + digest(code)); }

[[noreturn]] void fail_with_errno() { throw std::system_error(errno, std::generic_category()); }

/// Its size, if it is open and only this user can write it. Whoever can write an entry can run code here.
std::optional<std::uint64_t> size_if_private(const sdk::Descriptor& file) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || status.st_uid != geteuid()) return {};
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return {};
  return status.st_size;
}

sdk::Descriptor open_directory(const fs::path& path) {
  return sdk::Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void make_private_directories(const fs::path& path) {
  if (fs::is_directory(path)) return;
  if (path.has_parent_path()) make_private_directories(path.parent_path());
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail_with_errno();
}

struct CacheFile {
  std::string name;  ///< A path would take several times the memory.
  std::uint64_t bytes;
  fs::file_time_type used;
};

/// The user may have chosen a folder with other files in it.
bool is_name_of_entry(const std::string& name) {
  if (name.find_first_not_of("0123456789abcdef") != digest_length) return false;
  const std::string rest = name.substr(digest_length);
  return rest == entry_extension || rest.starts_with(std::string(entry_extension) + unfinished_mark);
}

/// The entries, and any that a killed process left unfinished.
void for_each_cache_file(const fs::path& directory, const std::function<void(CacheFile)>& visit) {
  if (!fs::is_directory(directory)) return;
  for (const fs::directory_entry& file : fs::directory_iterator(directory)) {
    if (!is_name_of_entry(file.path().filename())) continue;
    std::error_code gone;  // Another process may be evicting too.
    const std::uint64_t bytes = file.file_size(gone);
    if (!gone) visit({file.path().filename(), bytes, file.last_write_time(gone)});
  }
}

/// What eviction brings the cache down to.
std::uint64_t most_kept(const CacheConfig& config) { return config.max_bytes - config.max_bytes / 10; }

/// Listing a large cache takes longer than a compile. So a store lists it with a chance in proportion to its size,
/// once in 0.5% of the limit on average, and leaves 10% free. The chance of outgrowing that is e^-20.
void evict(const CacheConfig& config, std::string_view stored) {
  const std::uint64_t interval = config.max_bytes / 200 + 1;
  if (XXH3_64bits(stored.data(), stored.size()) % interval >= stored.size()) return;

  // Most listings find room, and need not hold a list.
  std::uint64_t total = 0;
  for_each_cache_file(config.directory, [&](const CacheFile& file) { total += file.bytes; });
  if (total <= most_kept(config)) return;

  std::vector<CacheFile> files;
  for_each_cache_file(config.directory, [&](CacheFile file) { files.push_back(std::move(file)); });
  std::sort(files.begin(), files.end(), [](const CacheFile& a, const CacheFile& b) { return a.used > b.used; });
  std::uint64_t kept = 0;
  for (const CacheFile& file : files) {
    kept += file.bytes;
    if (kept > most_kept(config)) fs::remove(config.directory / file.name);
  }
}

CacheUsage tally(const fs::path& directory, bool removing) try {
  CacheUsage usage;
  for_each_cache_file(directory, [&](const CacheFile& file) {
    if (removing) fs::remove(directory / file.name);
    usage = {usage.entries + 1, usage.bytes + file.bytes};
  });
  return usage;
} catch (const fs::filesystem_error& failure) {
  throw Error(fmt::format("the kernel cache: {}: {}", failure.path1().string(), failure.code().message()));
}

}  // namespace

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string cache_key(const aj_module& module, std::string_view fingerprint) {
  std::string all = fmt::format("{}.{} {}", AJ_ABI_MAJOR, AJ_ABI_MINOR, digest(fingerprint));
  for (const aj_kernel* kernel : std::span(module.kernels, module.kernel_count)) {
    all += fmt::format("{} {} {} {} {} {};", digest(kernel->hint), kernel->instruction_count, kernel->buffer_count,
                       kernel->scalar_count, kernel->workgroup, kernel->scratch_bytes);
    for (const aj_instruction& instruction : std::span(kernel->instructions, kernel->instruction_count)) {
      all.append(reinterpret_cast<const char*>(&instruction), sizeof instruction);
      if (instruction.op != AJ_OP_SHUFFLE) continue;
      all.append(reinterpret_cast<const char*>(kernel->lane_table + instruction.imm), instruction.lanes);
    }
  }
  return digest(all);
}

std::optional<std::string> KernelCache::find(const std::string& key) const try {
  // Going by descriptors, what is checked is what is read, whoever can change the links and folders that lead there.
  const sdk::Descriptor directory = open_directory(config_.directory);
  if (!size_if_private(directory)) return {};
  const std::string name = key + entry_extension;
  const sdk::Descriptor file(openat(directory.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const std::uint64_t size = size_if_private(file).value_or(0);
  if (size < digest_length || size > config_.max_bytes) return {};

  std::string entry(size, '\0');
  const bool is_whole = read(file.get(), entry.data(), size) == std::ssize(entry);
  std::string code = entry.substr(digest_length);
  if (!is_whole || !entry.starts_with(checksum(key, code))) {
    log_(LogLevel::info, fmt::format("ignoring the damaged cache entry {}", (config_.directory / name).string()));
    return {};
  }
  futimens(file.get(), nullptr);  // Marks it as recently used.
  return code;
} catch (const std::bad_alloc&) {  // A damaged entry may be far larger than its code.
  return {};
}

void KernelCache::store(const std::string& key, std::string_view code) const {
  if (config_.directory.empty() || digest_length + code.size() > most_kept(config_)) return;
  const auto report = [&](LogLevel level, const std::string& cause) {
    log_(level, fmt::format("not caching kernels in {}: {}", config_.directory.string(), cause));
  };
  try {
    make_private_directories(config_.directory);
    const sdk::Descriptor directory = open_directory(config_.directory);
    if (directory.get() < 0) fail_with_errno();
    if (!size_if_private(directory)) {
      if (!has_warned_->exchange(true)) report(LogLevel::warning, "another user owns it, or others can write there");
      return;
    }
    const std::string entry = checksum(key, code).append(code);
    const std::string name = key + entry_extension;
    const Replacement file(config_.directory / name, name + unfinished_mark, S_IRUSR | S_IWUSR);
    file.write(entry);
    file.give_hidden_name();
    file.rename_into_place();
    evict(config_, entry);
  } catch (const std::system_error& failure) {
    report(LogLevel::info, failure.code().message());
  } catch (const Error& failure) {
    report(LogLevel::info, failure.what());
  }
}

CacheUsage KernelCache::usage() const { return tally(config_.directory, false); }

CacheUsage KernelCache::clear() const { return tally(config_.directory, true); }

}  // namespace arrayjit::backends
