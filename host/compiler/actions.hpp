#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "arrayjit/plugin.h"

/// What the host does to run a routine: launches, and the loops and branches around them. Buffers and launches are
/// named by their positions in the routine's lists.
namespace arrayjit::compiler {

/// A bound or a condition: a constant, plus multiples of the launch's scalars, plus what a kernel has left in a buffer.
struct Quantity {
  std::int64_t constant = 0;
  std::vector<std::pair<std::size_t, std::int64_t>> scalars = {};
  std::optional<std::uint32_t> buffer = {};
  bool is_bool = false;  ///< What the buffer holds. Else an i64.
};

struct Action {
  struct Launch {
    std::size_t position;
  };

  /// Runs the body with a scalar at `start`, and then at each `step` below `end`, or from `end - 1` down.
  struct For {
    std::size_t scalar;
    Quantity start;
    Quantity end;
    bool is_reversed;
    std::int64_t step = 1;
    bool has_long_rounds = false;
  };

  struct While {
    Quantity condition;
  };

  struct If {
    Quantity condition;
  };

  /// From here on, each of two buffers is the other's memory.
  struct Swap {
    std::uint32_t first;
    std::uint32_t second;
    bool only_back = false;  ///< Only if they are swapped now, and after running the body.
  };

  std::variant<Launch, For, While, If, Swap> kind;
  std::string text;  ///< For `explain`.
  std::vector<Action> body = {};
  std::vector<Action> otherwise = {};
};

using Actions = std::vector<Action>;

struct KernelRoutine;

/// Follows a routine's actions on some device. It keeps its memory from one run to the next.
class Runner {
public:
  class Device {
  public:
    /// In all of its rounds.
    virtual void launch(std::size_t position, std::span<const aj_buffer> buffers,
                        std::span<const std::int64_t> scalars) = 0;
    /// Whether launches may still be running when they return.
    virtual bool has_queue() const { return false; }
    virtual void wait() {}
    /// Waits for the launches so far.
    virtual void read(aj_buffer from, void* to, std::uint64_t bytes) = 0;

  protected:
    ~Device() = default;
  };

  /// One for each of `KernelRoutine::buffers`. The caller fills it before each run.
  boost::container::small_vector<aj_buffer, 16> buffers;

  /// Stops soon after a check fails in a loop. Throws if the thread is interrupted.
  void run(const KernelRoutine& routine, std::span<const std::int64_t> indices, Device& device);

private:
  /// False once the run is to stop.
  bool follow(const Actions& actions);
  bool follow(const Action::Launch& launch, const Action& action);
  bool follow(const Action::For& loop, const Action& action);
  bool follow(const Action::While& loop, const Action& action);
  bool follow(const Action::If& branch, const Action& action);
  bool follow(const Action::Swap& swap, const Action& action);
  bool may_go_round(bool was_long);
  std::int64_t value_of(const Quantity& quantity);

  const KernelRoutine* routine_ = nullptr;
  Device* device_ = nullptr;
  std::uint64_t rounds_ = 0;
  boost::container::small_vector<std::int64_t, 8> scalars_;
  boost::container::small_vector<aj_buffer, 16> arguments_;
  boost::container::small_vector<std::uint32_t, 8> swapped_;  ///< The first of each pair.
  std::vector<std::uint64_t> status_;
};

}  // namespace arrayjit::compiler
