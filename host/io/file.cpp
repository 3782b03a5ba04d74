#include "io/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/memory.hpp"
#include "core/signals.hpp"

namespace arrayjit {
namespace {

/// As many links as Linux follows before it takes them for a loop.
constexpr int most_links = 40;

/// The only way to name a file that has none.
constexpr const char* own_descriptors = "/proc/self/fd";

[[noreturn]] void fail_with_errno(std::string_view action) {
  throw Error(fmt::format("{}: {}", action, std::generic_category().message(errno)));
}

using sdk::Descriptor;

int opened_or_fail(int descriptor, std::string_view action) {
  if (descriptor < 0) fail_with_errno(action);
  return descriptor;
}

/// For a file whose size is not known beforehand.
FileBytes read_to_end(const Descriptor& file) {
  FileBytes buffer = FileBytes::allocate(BUFSIZ);
  for (std::size_t size = 0;;) {
    if (size == buffer.bytes.size()) {
      const FileBytes full = std::exchange(buffer, FileBytes::allocate(2 * size));
      std::copy(full.bytes.begin(), full.bytes.end(), buffer.bytes.begin());
    }
    const ssize_t count = read(file.get(), &buffer.bytes[size], buffer.bytes.size() - size);
    if (count == 0) return {buffer.bytes.first(size), buffer.owner};
    if (count < 0 && errno != EINTR) fail_with_errno("cannot read it");
    if (count > 0) size += static_cast<std::size_t>(count);
  }
}

std::optional<FileBytes> map_file(const Descriptor& file, std::size_t size) {
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.get(), 0);
  if (start == MAP_FAILED) return std::nullopt;
  return FileBytes{{static_cast<char*>(start), size}, {start, [size](void* mapping) { munmap(mapping, size); }}};
}

struct stat status_of(const Descriptor& file) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_with_errno("cannot read it");
  return status;
}

auto version_of(const struct stat& file) { return std::tuple(file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec); }

/// Such a link, as /dev/stdout leads to, stands for a file that someone has open, and only seems to hold its name.
bool is_link_of_procfs(const std::filesystem::path& link) {
  struct statfs system {};
  return statfs((link.parent_path() / ".").c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// In a folder such as /tmp, only the owner of a file or of the folder may replace it.
bool is_kept_by_sticky_folder(const std::filesystem::path& path) {
  struct stat file {};
  struct stat folder {};
  if (stat(path.c_str(), &file) != 0 || stat((path.parent_path() / ".").c_str(), &folder) != 0) return false;
  const uid_t user = geteuid();
  return (folder.st_mode & S_ISVTX) != 0 && user != 0 && user != file.st_uid && user != folder.st_uid;
}

/// The file that writing to `path` should make or replace: links are kept, and lead to the new file.
std::filesystem::path file_to_replace(std::filesystem::path path) {
  for (int links = 0; links < most_links && is_symlink(path); ++links) {
    if (is_link_of_procfs(path)) throw Error("cannot replace it: it is an open descriptor, not a file's name");
    path = path.parent_path() / read_symlink(path);
  }
  if (exists(path)) {
    if (!is_regular_file(path)) throw Error("cannot replace it: it is not a regular file");
    if (access(path.c_str(), W_OK) != 0) fail_with_errno("cannot replace it");
    if (is_kept_by_sticky_folder(path)) throw Error("cannot replace it: it is another user's, in a sticky folder");
  }
  return path;
}

/// In the same folder, since a rename cannot cross file systems.
std::filesystem::path hidden_beside(const std::filesystem::path& path, std::string_view stem) {
  std::random_device random;
  return path.parent_path() / fmt::format("{}{:08x}{:08x}.tmp", stem, random(), random());
}

}  // namespace

FileBytes FileBytes::allocate(std::size_t size) {
  const std::shared_ptr<void> memory = allocate_zeroed(size);
  return {{static_cast<char*>(memory.get()), size}, memory};
}

std::string_view bytes_of(const Array& dense) {
  return {static_cast<const char*>(dense.data()), byte_size(dense.dtype(), dense.shape())};
}

InputFile::InputFile(const std::filesystem::path& path, Access access)
    : file_(opened_or_fail(open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot open it")), opened_(status_of(file_)) {
  if (!S_ISREG(opened_.st_mode) || opened_.st_size == 0) {
    whole_ = read_to_end(file_);
  } else if (access == Access::map) {
    whole_ = map_file(file_, size());
  }
  if (size() == 0) throw Error("it is empty");
}

FileBytes InputFile::read(std::size_t offset, std::size_t count) const {
  if (whole_) return {whole_->bytes.subspan(offset, count), whole_->owner};
  FileBytes part = FileBytes::allocate(count);
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got = pread(file_.get(), &part.bytes[done], count - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_with_errno("cannot read it");
    if (got > 0) done += static_cast<std::size_t>(got);
  }
  if (done < count || version_of(status_of(file_)) != version_of(opened_)) {
    throw Error("it changed while it was being read");
  }
  return part;
}

Replacement::Replacement(std::filesystem::path destination, std::string_view hidden_stem, mode_t mode)
    : destination_(std::move(destination)),
      hidden_(hidden_beside(destination_, hidden_stem)),
      file_(opened_or_fail(create(mode), "cannot write in its folder")) {}

Replacement::Replacement(const std::filesystem::path& destination)
    : Replacement(file_to_replace(destination), ".arrayjit-", 0666) {
  struct stat old {};
  if (stat(destination_.c_str(), &old) != 0) return;
  // Only root may give a file away, and some file systems keep no permissions. Neither is a reason to give up.
  for (const uid_t owner : {old.st_uid, geteuid()}) {
    if (fchown(file_.get(), owner, old.st_gid) == 0) break;
  }
  fchmod(file_.get(), old.st_mode & 0777);
}

int Replacement::create(mode_t mode) {
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  if (access(own_descriptors, X_OK) == 0) {
    const std::filesystem::path folder = hidden_.parent_path() / ".";
    if (const int opened = open(folder.c_str(), flags | O_TMPFILE, mode); opened >= 0) return opened;
  }
  is_nameless_ = false;
  return open(hidden_.c_str(), flags | O_CREAT | O_EXCL, mode);
}

Replacement::~Replacement() { unlink(hidden_.c_str()); }

void Replacement::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_with_errno("cannot write it");
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::int64_t Replacement::seek(std::int64_t offset, int whence) const {
  const off_t reached = lseek(file_.get(), offset, whence);
  if (reached < 0) fail_with_errno("cannot write it");
  return reached;
}

void Replacement::commit() const {
  flush();
  const BlockedSignals blocked;
  give_hidden_name();
  rename_into_place();
}

void Replacement::flush() const {
  if (fsync(file_.get()) != 0) fail_with_errno("cannot write it");
}

void Replacement::give_hidden_name() const {
  const std::string source = fmt::format("{}/{}", own_descriptors, file_.get());
  if (is_nameless_ && linkat(AT_FDCWD, source.c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    fail_with_errno("cannot write it");
  }
}

void Replacement::rename_into_place() const {
  if (rename(hidden_.c_str(), destination_.c_str()) != 0) fail_with_errno("cannot replace it");
}

}  // namespace arrayjit
