#pragma once

#include <cstddef>
#include <cstdint>

/// The part of XLA's foreign function interface that a handler reads, so that building needs no jaxlib. XLA only ever
/// adds to the end of these structs. tests/python/test_jax_primitive.py compares them with jaxlib's header.
namespace arrayjit::python::xla {

/// What the handler says that it was written for. XLA refuses a version newer than its own.
inline constexpr int major_version = 0, minor_version = 1;

inline constexpr int metadata_extension = 1;
inline constexpr int execute_stage = 3;
inline constexpr int invalid_argument = 3;
inline constexpr int string_attribute = 4;

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

/// How most of the structs start.
struct Header {
  std::size_t size;
  Extension* extensions;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

struct MetadataExtension {
  Extension extension;
  Metadata* metadata;
};

struct ErrorRequest {
  Header header;
  const char* message;
  int code;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  void* (*make_error)(ErrorRequest*);
};

/// Dense and row-major.
struct Buffer {
  Header header;
  int type;
  void* data;
  std::int64_t rank;
  const std::int64_t* shape;
};

struct Buffers {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* buffers;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Attributes {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* values;
};

struct Frame {
  Header header;
  const Api* api;
  void* context;
  int stage;
  Buffers operands;
  Buffers results;
  Attributes attributes;
};

}  // namespace arrayjit::python::xla
