#include <fcntl.h>
#include <fmt/core.h>
#include <zip.h>

#include <array>
#include <cstdio>
#include <deque>
#include <exception>

#include "arrayjit/error.hpp"
#include "core/text.hpp"
#include "io/archive.hpp"
#include "io/npy.hpp"

namespace arrayjit {
namespace {

constexpr std::string_view npz_suffix = ".npy";

/// The most that deflate can shrink anything: a match of 258 bytes takes two bits.
constexpr std::uint64_t best_deflate_ratio = 1032;

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipFile = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

[[noreturn]] void fail_with_zip_code(std::string_view action, int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string message = fmt::format("{}: {}", action, zip_error_strerror(&error));
  zip_error_fini(&error);
  throw Error(message);
}

zip_source_t* zip_source_of(const InputFile& file, zip_error_t& error) {
  if (file.is_in_memory()) return zip_source_buffer_create(file.read_all().bytes.data(), file.size(), 0, &error);
  std::FILE* const stream = fdopen(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0), "rb");
  if (stream == nullptr) fail_with_zip_code("cannot read it", ZIP_ER_OPEN);
  zip_source_t* const source = zip_source_filep_create(stream, 0, static_cast<zip_int64_t>(file.size()), &error);
  if (source == nullptr) std::ignore = std::fclose(stream);
  return source;
}

ZipArchive open_zip(const InputFile& file) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_of(file, error);
  ZipArchive zip(source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  if (zip) return zip;
  zip_source_free(source);
  if (file.size() >= 2 && file.read(0, 2).view() == "PK")
    throw Error("it is a zip archive that is cut short or damaged");
  fail_with_zip_code("cannot read it", zip_error_code_zip(&error));
}

void check_zip_sizes(const zip_stat_t& member, std::size_t file_size) {
  if (member.comp_method != ZIP_CM_STORE && member.comp_method != ZIP_CM_DEFLATE) {
    throw Error(fmt::format("it is compressed by zip method {}; only deflate is supported", member.comp_method));
  }
  const std::uint64_t ratio = member.comp_method == ZIP_CM_STORE ? 1 : best_deflate_ratio;
  if (member.comp_size > file_size || member.size > member.comp_size * ratio) {
    throw Error(fmt::format("it claims {} bytes, which is more than the archive can hold", member.size));
  }
}

/// Even a stored member is copied, this once: zip does not align its members, and the checksum needs a pass anyway.
FileBytes unzip(zip_t* zip, const zip_stat_t& member) {
  const ZipFile source(zip_fopen_index(zip, member.index, 0), zip_fclose);
  if (!source) throw Error(fmt::format("cannot read it: {}", zip_strerror(zip)));
  // Asking for a byte more than there should be takes libzip to the end, where it tests the checksum.
  FileBytes content = FileBytes::allocate(member.size + 1);
  for (std::span<char> rest = content.bytes;;) {
    const zip_int64_t count = zip_fread(source.get(), rest.data(), rest.size());
    if (count < 0) throw Error(fmt::format("it is damaged: {}", zip_file_strerror(source.get())));
    if (count == 0 && rest.size() != 1) throw Error("it is damaged: its length is not as recorded");
    if (count == 0) return {content.bytes.first(member.size), content.owner};
    rest = rest.subspan(static_cast<std::size_t>(count));
  }
}

/// A file for libzip to write to. Given a path, it would write beside that, and a signal would leave its file behind.
struct ZipSink {
  const Replacement& file;
  std::exception_ptr failure = {};

  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) noexcept {
    ZipSink& sink = *static_cast<ZipSink*>(state);
    try {
      switch (command) {
        case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
        case ZIP_SOURCE_STAT: return sizeof(zip_stat_t);
        case ZIP_SOURCE_TELL_WRITE: return sink.file.seek(0, SEEK_CUR);
        case ZIP_SOURCE_SEEK_WRITE: {
          const auto& place = *static_cast<const zip_source_args_seek_t*>(data);
          sink.file.seek(place.offset, place.whence);
          return 0;
        }
        case ZIP_SOURCE_WRITE:
          sink.file.write({static_cast<const char*>(data), length});
          return static_cast<zip_int64_t>(length);
        case ZIP_SOURCE_ERROR: return -1;  // `failure` has the cause.
        default: return 0;                 // It starts empty, and its owner commits or drops it.
      }
    } catch (const std::exception&) {
      sink.failure = std::current_exception();
      return -1;
    }
  }
};

ZipArchive create_zip(ZipSink& sink) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_function_create(ZipSink::serve, &sink, &error);
  ZipArchive zip(source == nullptr ? nullptr : zip_open_from_source(source, ZIP_TRUNCATE, &error), zip_discard);
  if (zip) return zip;
  zip_source_free(source);
  fail_with_zip_code("cannot write it", zip_error_code_zip(&error));
}

zip_buffer_fragment_t zip_fragment(std::string_view bytes) {
  return {reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())), bytes.size()};
}

/// `parts` must live until the archive is closed.
bool add_stored_member(zip_t* zip, const std::string& name, const NpyParts& parts) {
  const std::array fragments{zip_fragment(parts.header), zip_fragment(bytes_of(parts.dense))};
  zip_source_t* const source = zip_source_buffer_fragment(zip, fragments.data(), fragments.size(), 0);
  const zip_int64_t index = source == nullptr ? -1 : zip_file_add(zip, name.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(zip, static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0) == 0;
}

}  // namespace

Members open_npz(const InputFile& file) {
  const std::shared_ptr<zip_t> zip = open_zip(file);
  Members members;
  for (zip_int64_t index = 0; index < zip_get_num_entries(zip.get(), 0); ++index) {
    zip_stat_t member;
    if (zip_stat_index(zip.get(), static_cast<zip_uint64_t>(index), 0, &member) != 0) {
      throw Error(fmt::format("it is damaged: {}", zip_strerror(zip.get())));
    }
    std::string_view key = member.name;
    if (key.ends_with('/')) continue;  // A folder.
    if (key.ends_with(npz_suffix)) key.remove_suffix(npz_suffix.size());
    const auto read = [&file, zip, member](std::optional<DType> declared) {
      check_zip_sizes(member, file.size());
      return read_npy(unzip(zip.get(), member), declared);
    };
    if (!members.emplace(key, read).second) throw Error(fmt::format("it has two arrays called {}", excerpt(key)));
  }
  return members;
}

void write_npz(const Replacement& file, const NamedArrays& arrays) {
  std::deque<NpyParts> parts;
  ZipSink sink{file};
  ZipArchive zip = create_zip(sink);
  for (const auto& [key, array] : arrays) {
    if (key.find('\0') != std::string::npos) throw Error(fmt::format("the key {} has a zero byte", excerpt(key)));
    if (!add_stored_member(zip.get(), key + std::string(npz_suffix), parts.emplace_back(npy_parts(array)))) {
      throw Error(fmt::format("cannot add {}: {}", excerpt(key), zip_strerror(zip.get())));
    }
  }
  // Closing does the writing, and frees the archive only if it succeeds.
  if (zip_close(zip.get()) != 0) {
    if (sink.failure) std::rethrow_exception(sink.failure);
    throw Error(fmt::format("cannot write it: {}", zip_strerror(zip.get())));
  }
  std::ignore = zip.release();
}

}  // namespace arrayjit
