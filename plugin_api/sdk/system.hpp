#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

/// Files and processes. Failures are exceptions that name the file and the cause.
namespace arrayjit::sdk {

/// A private folder that is removed with all that it holds.
class TemporaryFolder {
public:
  /// Under $TMPDIR, or where that cannot be written, under /tmp or /dev/shm.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Every executable of that name on $PATH, in order; a name with a slash is itself. The working directory is not
/// searched, even if $PATH says so.
std::vector<std::filesystem::path> find_programs(const std::string& name);

/// Text that changes when the file at `path`, or behind it if it is a link, is replaced.
std::string file_identity(const std::filesystem::path& path);

/// The loaded library or program that an address lies in.
std::filesystem::path file_holding(const void* address);

/// Splits a command line at spaces. A word in double quotes may hold them.
std::vector<std::string> words_of(const std::string& text);

/// How much of a compiler's log goes into an error. The first faults say it all, and a kernel can have thousands.
inline constexpr std::size_t longest_log = 4000;

/// Runs a program, without a shell, with `folder` for its temporary files. Gives what it printed, or if it fails,
/// throws that.
std::string run(std::vector<std::string> command, const TemporaryFolder& folder);

}  // namespace arrayjit::sdk
