#include "mapped_inputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>

#include "arrayjit/error.hpp"

namespace arrayjit::cli {
namespace {

/// A smaller file is cheap to copy, and the copy is safe from whatever happens to the file afterwards.
constexpr std::uintmax_t least_mapped_file = std::uintmax_t{1} << 20;

bool is_worth_mapping(const std::filesystem::path& path) {
  std::error_code failure;
  return (path.extension() == ".npy" || path.extension() == ".safetensors") &&
         file_size(path, failure) >= least_mapped_file && !failure;
}

}  // namespace

MappedInputs::Version MappedInputs::version_of(std::FILE* file) {
  struct stat status {};
  if (fstat(fileno(file), &status) != 0) return {};
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

Array MappedInputs::load(const std::string& path, const ReadOptions& options) {
  std::FILE* const file = is_worth_mapping(path) ? std::fopen(path.c_str(), "re") : nullptr;
  if (file == nullptr) return read_array(path, options);
  watched_.try_emplace(path, Watched{{file, std::fclose}, version_of(file)});
  return map_array(path, options);
}

void MappedInputs::check_unchanged() const {
  for (const auto& [path, watched] : watched_) {
    if (version_of(watched.file.get()) != watched.version) {
      throw Error(fmt::format("{}: it changed during the run, so the results cannot be trusted", path));
    }
  }
}

}  // namespace arrayjit::cli
