#include "io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "io/limits.hpp"

namespace arrayjit {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// NumPy pads its header so that the data starts at a multiple of this.
constexpr std::size_t npy_alignment = 64;

constexpr std::array<std::pair<std::string_view, DType>, 14> npy_types{{
    {"b1", DType::boolean},
    {"i1", DType::i8},
    {"i2", DType::i16},
    {"i4", DType::i32},
    {"i8", DType::i64},
    {"u1", DType::u8},
    {"u2", DType::u16},
    {"u4", DType::u32},
    {"u8", DType::u64},
    {"f2", DType::f16},
    {"f4", DType::f32},
    {"f8", DType::f64},
    {"c8", DType::c64},
    {"c16", DType::c128},
}};

/// What `numpy.save` writes for the types of ml_dtypes. Its other types of one byte are "V1" too.
constexpr std::array<std::pair<std::string_view, DType>, 3> npy_unnamed_types{{
    {"V2", DType::bf16},
    {"V1", DType::f8e4m3},
    {"f1", DType::f8e5m2},
}};

struct NpyHeader {
  std::string_view descr;
  bool fortran_order;
  Shape shape;
};

/// Reads the Python dictionary that is a header: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class NpyHeaderParser {
public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    list("{", "}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw Error("it holds structured records, which are not supported: save each field alone");
        descr = string();
      } else if (key == "fortran_order") {
        fortran_order = boolean();
      } else if (key == "shape") {
        shape.emplace();
        list("(", ")", [&] {
          shape->push_back(integer());
          check_axes_in_a_file(shape->size());
        });
      } else {
        throw Error(fmt::format("its header has the unknown key {}", excerpt(key)));
      }
    });
    if (!descr || !fortran_order || !shape) throw Error("its header lacks one of 'descr', 'fortran_order' and 'shape'");
    return {*descr, *fortran_order, *shape};
  }

private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(fmt::format("its header is damaged: expected {} at {}", expected, excerpt(rest_)));
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(excerpt(token));
  }

  void list(std::string_view open, std::string_view close, const auto& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) fail("a string");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }

  std::int64_t integer() {
    skip_spaces();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{}) fail("a 64-bit integer");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2's mark of a long integer.
    return value;
  }

  std::string_view rest_;
};

std::string_view npy_kind_name(char kind) {
  switch (kind) {
    case 'c': return "extended-precision complex numbers";
    case 'f': return "extended-precision floats";
    case 'O': return "Python objects";
    case 'S':
    case 'U': return "strings";
    case 'M':
    case 'm': return "dates or times";
    default: return "elements of an unknown type";
  }
}

DType npy_type(std::string_view descr, std::optional<DType> declared) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const auto& [known, type] : npy_types) {
    if (code == known) return type;
  }
  for (const auto& [known, type] : npy_unnamed_types) {
    if (code != known) continue;
    if (type == declared) return type;
    throw Error(
        fmt::format("its elements ({}) are of a type that NumPy lacks; if they are {} from ml_dtypes, declare "
                    "the array with that type",
                    excerpt(descr), name_of(type)));
  }
  const std::string_view kind = npy_kind_name(code.empty() ? '?' : code[0]);
  throw Error(fmt::format("it holds {} ({}), which are not supported", kind, excerpt(descr)));
}

/// Takes the header's text, and all before it, off the front of `rest`.
std::string_view take_npy_header(std::string_view& rest) {
  const auto take = [&](std::size_t count) {
    if (count > rest.size()) throw Error("it is cut short within its header");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  };
  if (rest.starts_with("PK")) throw Error("it is a zip archive, not a .npy file: rename it to .npz");
  if (take(npy_magic.size()) != npy_magic) throw Error("it does not start as a .npy file does");
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) throw Error(fmt::format("it has .npy version {}; only 1 to 3 are known", version));
  const std::string_view length_bytes = take(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  return take(length);
}

Strides column_major_strides(const Shape& shape) {
  const Strides reversed = row_major_strides(Shape(shape.rbegin(), shape.rend()));
  return {reversed.rbegin(), reversed.rend()};
}

}  // namespace

Array read_npy(const FileBytes& file, std::optional<DType> declared) {
  std::string_view rest = file.view();
  const NpyHeader header = NpyHeaderParser(take_npy_header(rest)).parse();
  const DType type = npy_type(header.descr, declared);
  const std::size_t needed = byte_size(type, header.shape);
  if (needed != rest.size()) {
    throw Error(fmt::format("it {}: {} takes {} bytes, but {} follow the header",
                            needed > rest.size() ? "is cut short" : "holds more than its header says",
                            describe(type, header.shape), needed, rest.size()));
  }
  const std::span<char> data = file.bytes.last(needed);
  if (header.descr.starts_with('>')) {
    const std::size_t part = size_of(part_type(type));
    for (std::size_t at = 0; at < needed; at += part) std::reverse(data.data() + at, data.data() + at + part);
  }
  const Strides strides = header.fortran_order ? column_major_strides(header.shape) : Strides{};
  return {type, header.shape, strides, static_cast<void*>(data.data()), file.owner};
}

NpyParts npy_parts(const Array& array) {
  const auto* const known = std::find_if(npy_types.begin(), npy_types.end(),
                                         [&](const auto& entry) { return entry.second == array.dtype(); });
  if (known == npy_types.end()) return npy_parts(convert(array, DType::f32));
  const Shape& shape = array.shape();
  check_axes_in_a_file(shape.size());

  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 size_of(array.dtype()) == 1 ? '|' : '<', known->first, fmt::join(shape, ", "),
                                 shape.size() == 1 ? "," : "");
  const std::size_t text_start = npy_magic.size() + 4;
  text.append(npy_alignment - 1 - (text_start + text.size()) % npy_alignment, ' ') += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return {std::string(npy_magic) + version_and_length + text, array.dense()};
}

void write_npy(const Replacement& file, const Array& array) {
  const NpyParts parts = npy_parts(array);
  file.write(parts.header);
  file.write(bytes_of(parts.dense));
}

}  // namespace arrayjit
