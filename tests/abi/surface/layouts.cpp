// What users' binaries have built in, besides the library's symbols. Changing a line here takes a new major version.

#include <cstddef>
#include <initializer_list>
#include <memory>

#include "arrayjit/arrayjit.h"
#include "arrayjit/arrayjit.hpp"

namespace arrayjit {

/// Whether these are numbered 0, 1, 2, ...
template <typename Enum>
constexpr bool counts_up(std::initializer_list<Enum> values) {
  int next = 0;
  for (const Enum value : values) {
    if (static_cast<int>(value) != next++) return false;
  }
  return sizeof(Enum) == 1;
}

static_assert(counts_up({DType::boolean, DType::i8, DType::i16, DType::i32, DType::i64, DType::u8, DType::u16,
                         DType::u32, DType::u64, DType::f8e5m2, DType::f16, DType::bf16, DType::f32, DType::f64,
                         DType::f8e4m3, DType::c64, DType::c128}));
static_assert(counts_up({LogLevel::error, LogLevel::warning, LogLevel::info, LogLevel::debug}));
static_assert(counts_up({MemoryMode::virtual_array, MemoryMode::local, MemoryMode::on_device, MemoryMode::hosted}));
static_assert(counts_up({Merge::copy, Merge::streaming}));
static_assert(counts_up({Parameter::Kind::in, Parameter::Kind::out, Parameter::Kind::inout, Parameter::Kind::size,
                         Parameter::Kind::index}));
static_assert(counts_up({Stage::plan, Stage::loops, Stage::source}));

// Other languages copy these numbers from the C API by hand. tests/api/c_test.c has those of its types of elements.
static_assert(sizeof(arrayjit_array) == 40 && offsetof(arrayjit_array, data) == 8 &&
              offsetof(arrayjit_array, dtype) == 16 && offsetof(arrayjit_array, rank) == 20 &&
              offsetof(arrayjit_array, shape) == 24 && offsetof(arrayjit_array, strides) == 32);
static_assert(offsetof(arrayjit_options, backend) == 8 && offsetof(arrayjit_options, config) == 16 &&
              offsetof(arrayjit_options, source_name) == 24 && offsetof(arrayjit_options, threads) == 32);

template <typename... Handles>
constexpr bool are_one_pointer = ((sizeof(Handles) == sizeof(std::shared_ptr<void>)) && ...);

static_assert(are_one_pointer<Backend, Binding, Buffer, Context, CustomModule, Device, Event, Function, Lowered, Module,
                              Routine, Stream, Trace, runtime::UntypedExtension>);
static_assert(are_one_pointer<build::Element, build::Expr, build::Index, build::Operand, build::Program, build::Size>);
static_assert(sizeof(Error) == sizeof(std::runtime_error));

// With libstdc++, on a 64-bit machine.
static_assert(sizeof(Argument) == 96);
static_assert(sizeof(Array) == 88);
static_assert(sizeof(ArrayType) == 32);
static_assert(sizeof(BatchOptions) == 160);
static_assert(sizeof(EinsumOutput) == 104);
static_assert(sizeof(KernelArgument) == 56);
static_assert(sizeof(LaunchShape) == 28);
static_assert(sizeof(Linked) == 64);
static_assert(sizeof(Options) == 168);
static_assert(sizeof(Parameter) == 64);
static_assert(sizeof(PluginStatus) == 120);
static_assert(sizeof(ReadOptions) == 96);
static_assert(sizeof(build::Indices) == 24);
static_assert(sizeof(build::Target) == 32);
static_assert(sizeof(build::Variable) == 32);

}  // namespace arrayjit
