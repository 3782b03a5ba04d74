#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "arrayjit/array.hpp"
#include "arrayjit/export.hpp"
#include "arrayjit/handle.hpp"
#include "arrayjit/options.hpp"
#include "arrayjit/parameter.hpp"

namespace arrayjit {
namespace build {
class Program;
}  // namespace build
namespace runtime {
class BindingState;
class FunctionState;
}  // namespace runtime

/// An array, or a number for a scalar, a size or a run-time index.
class Argument {
public:
  Argument(Array array) : array_(std::move(array)) {}

  template <detail::Number T>
  Argument(T number) : array_(dtype_of<T>(), {}), is_number_(true) {
    array_.values<T>()[0] = number;
  }

  /// For a number, an array with no axes.
  const Array& array() const { return array_; }
  bool is_number() const { return is_number_; }

private:
  Array array_;
  bool is_number_ = false;
};

using Arguments = std::map<std::string, Argument>;

/// Every `out` and `inout` of a program, by name.
using Results = std::map<std::string, Array>;

/// A program with its arrays in place on a device. A handle: copies share the arrays. One thread at a time may use it.
///
/// The arrays given to `Function::bind` must outlive it. A change to one is seen where kernels use the array in place.
/// Where they use a copy, the binding throws when it finds the change: see "Changing a bound array" in the manual.
class ARRAYJIT_API Binding : public runtime::Handle<runtime::BindingState> {
public:
  /// In the order of the file. A program without routines has one, called "main".
  std::vector<std::string> routines() const;

  /// Starts a routine, which runs after those started before it. `values` sets inputs and run-time indices, for this
  /// run and later ones. An array among them must have the bound shape. It is copied, once earlier routines have ended.
  /// A failure of the routine is thrown here, or by the next call that waits.
  void run(std::string_view routine, const Arguments& values = {});

  /// Waits for every routine that was started, and brings the caller's `inout` arrays up to date. So does dropping the
  /// last copy of the binding.
  void wait();

  /// Waits, and gives a copy of one `out` or `inout`. No other array is copied, or brought up to date.
  Array result(std::string_view name);

  /// Does `wait`, and gives a copy of every result.
  Results results();

private:
  friend runtime::Handles;
  using Handle::Handle;
};

/// What `Function::explain` shows.
enum class Stage : std::uint8_t {
  plan,   ///< What was fused, stored and tiled, and why.
  loops,  ///< The kernels' instructions.
  source  ///< What the backend's compiler is given.
};

struct ArrayType {
  DType dtype;
  Shape shape;
};

/// A program on a backend. It compiles for each new set of shapes, and keeps the code for the 1,024 latest. A handle
/// that any number of threads may use.
class ARRAYJIT_API Function {
public:
  // With no moves, there is no empty state.
  Function(const Function&) = default;
  Function& operator=(const Function&) = default;

  /// Runs every routine in the order of the file, and waits. An `inout` array is updated in place. An array that is
  /// given for an `out` is filled and returned: it has the result's type and shape, and may overlap an `in`.
  Results operator()(const Arguments& arguments = {}) const;

  /// Compiles, and puts the arrays on the device, ready for routines to be run by name.
  Binding bind(const Arguments& arguments = {}) const;

  /// The function of the same inputs, and of `d_y` for each float result `y`, that gives `d_a` for each input `a` that
  /// is named: the derivative by `a` of the sum of every `y * d_y`. It shares this function's backend.
  Function vjp(const std::vector<std::string>& inputs) const;
  template <std::convertible_to<std::string>... Names>
  Function vjp(const Names&... inputs) const {
    return vjp(std::vector<std::string>{inputs...});
  }

  // These three need no data: an input may be left out where its declaration and the sizes give its shape.
  /// Fills the kernel cache, if the backend uses it.
  void compile(const Arguments& arguments = {}) const;
  /// Text for people to read, whose form may change.
  std::string explain(const Arguments& arguments = {}, Stage stage = Stage::plan) const;
  /// Of every `in`, `out` and `inout`.
  std::map<std::string, ArrayType> array_types(const Arguments& arguments = {}) const;

  /// In order of first appearance.
  const std::vector<Parameter>& parameters() const;
  /// Throws for an unknown name, and offers the nearest known one.
  const Parameter& parameter(std::string_view name) const;

  /// The name of the backend in use, with its scheduler: "native_cc".
  const std::string& backend() const;
  /// The most that one kernel uses.
  int threads() const;

private:
  friend runtime::FunctionState;
  friend ARRAYJIT_API Function jit(std::string_view source, const Options& options);
  friend ARRAYJIT_API Function jit(const build::Program& program, const Options& options);
  explicit Function(std::shared_ptr<runtime::FunctionState> state) : state_(std::move(state)) {}

  std::shared_ptr<runtime::FunctionState> state_;
};

/// Parses a program and starts a backend for it.
ARRAYJIT_API Function jit(std::string_view source, const Options& options = {});

/// The same for a program that was built, as it stands now: later additions to it do not change the function.
ARRAYJIT_API Function jit(const build::Program& program, const Options& options = {});

}  // namespace arrayjit
