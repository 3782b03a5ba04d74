#pragma once

#include "compiler/expressions.hpp"
#include "compiler/target.hpp"

/// Sorting. By the time that it comes here, what is sorted is i32 or i64: see `keys.hpp`.
namespace arrayjit::compiler::order {

/// For each value of `rows`, the keys that `index` gives while it is below `limit`.
struct Keys {
  Indices rows;
  IndexId index;
  ExprId limit;
  ExprId key;
  /// Each key is *paired* with its position, which has the same type and breaks ties. A *record* is a key or a pair.
  bool is_paired;
};

/// The ranks that are wanted of each row.
struct Window {
  ExprId first;  ///< A formula of the rows, from 0 to `end - count`.
  std::int64_t count;
  std::int64_t end;
};

/// Vectors that are sorted in registers.
struct Block {
  int lanes = 1;
  int vectors = 2;

  int size() const { return lanes * vectors; }
};

/// What one kernel does to bring a window of each row into `result`.
///
/// A long row is cut into *parts*. The first launch makes a sorted *run* of each, and every later one merges runs in
/// twos, from one side of `result` to the other.
struct Ordering {
  enum class Method : std::uint8_t {
    sort,
    select,  ///< Sorts only what lies between two keys of a sample.
    stream,  ///< Keeps only what is below the highest of the best so far.
  };

  Keys keys;
  Window window;
  Method method = Method::sort;
  Block block = {};
  std::int64_t part = 0;
  std::int64_t parts = 1;
  /// Its axes: the keys and then any positions, for each side; the rows; and the window. It ends up on the first side.
  ArrayId result = {};

  int words() const { return keys.is_paired ? 2 : 1; }
  /// The length of any run is a multiple of this, and is made up with the highest record.
  int granule() const { return block.size() / 2; }
  std::int64_t longest_run() const;
  /// The room in `result` for the run of one part.
  std::int64_t slot() const { return std::min(part, longest_run()); }
  int merges() const;
};

/// The most records that a CPU sorts in its cache, or a workgroup in its memory. A power of two.
std::int64_t records_at_once(const Program& program, const Target& target, const Keys& keys);

/// Whether each row has a length of its own from data. Its extent may then be that of all the rows together.
bool is_ragged(const Program& program, const Keys& keys);

/// Adds the result to `program`. It may widen the window.
Ordering choose_ordering(Program& program, const Target& target, const std::string& name, const Keys& keys,
                         const Window& window);

}  // namespace arrayjit::compiler::order
