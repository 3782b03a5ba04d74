#include "core/grid.hpp"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdint>
#include <exception>

#include "core/settings.hpp"
#include "core/status.hpp"

namespace arrayjit::stand_in {
namespace {

namespace fibers = boost::context;

/// More than the 512 KiB that a real thread can have, and no power of two, which would crowd stacks into one cache set.
constexpr std::size_t stack_bytes = (576 << 10) + 768;
constexpr std::size_t most_fibers = 1024;

/// Stacks for all of a block's threads. The system gives pages only to the parts that are used.
Bytes all_stacks() {
  static auto* const memory = new std::byte[most_fibers * stack_bytes];
  return {memory, most_fibers * stack_bytes};
}

struct StackOf {
  std::size_t thread;

  fibers::stack_context allocate() const {
    fibers::stack_context stack;
    stack.size = stack_bytes;
    stack.sp = all_stacks().data() + (thread + 1) * stack_bytes;
    return stack;
  }
  static void deallocate(fibers::stack_context&) {}
};

struct Thread {
  enum class Stage : std::uint8_t { ready, at_shuffle, at_barrier, finished };

  Dim index = {};
  int lane = 0;
  Stage stage = Stage::finished;
  int site = 0;             ///< Which barrier.
  int source = 0;           ///< Which lane it shuffles from.
  std::uint64_t lanes = 0;  ///< Which lanes it shuffles with.
  std::uint64_t given = 0;
  std::uint64_t received = 0;
  fibers::fiber fiber = {};
  fibers::fiber scheduler = {};
};

std::size_t volume(Dim size) { return std::size_t{size.x} * size.y * size.z; }

Dim position_in(Dim size, std::size_t serial) {
  return {static_cast<unsigned>(serial % size.x), static_cast<unsigned>(serial / size.x % size.y),
          static_cast<unsigned>(serial / size.x / size.y)};
}

/// Gives each lane that waits at a shuffle its value. False if none does.
bool finish_shuffles(std::span<Thread> warp) {
  std::uint64_t waiting = 0;
  std::uint64_t elsewhere = 0;
  for (const Thread& thread : warp) {
    if (thread.stage == Thread::Stage::at_shuffle) waiting |= std::uint64_t{1} << thread.lane;
    if (thread.stage == Thread::Stage::at_barrier) elsewhere |= std::uint64_t{1} << thread.lane;
  }
  for (Thread& thread : warp) {
    if (thread.stage != Thread::Stage::at_shuffle) continue;
    const std::uint64_t lanes = thread.lanes != 0 ? thread.lanes : waiting;
    require((lanes >> thread.lane & 1) != 0 && (lanes & elsewhere) == 0, Status::launch_failed,
            "the lanes at a shuffle are not those of its mask");
    thread.received = ((lanes & waiting) >> thread.source & 1) != 0 ? warp[thread.source].given : ~std::uint64_t{0};
    thread.stage = Thread::Stage::ready;
  }
  return waiting != 0;
}

/// One launch. Each warp runs as far as it can before the next starts, which is the schedule most likely to show a
/// race.
class Run {
public:
  Run(const Kernel& kernel, const Grid& grid, unsigned warp, void* const* arguments, const Reach& reach)
      : kernel_(kernel),
        grid_(grid),
        warp_(warp),
        arguments_(arguments),
        reach_(reach),
        dynamic_shared_(grid.dynamic_shared_bytes),
        threads_(volume(grid.threads)) {
    running = this;
    *kernel.state = {
        {}, {}, grid.threads, grid.blocks, 0, dynamic_shared_.data(), {touch, barrier, shuffle, give_way, fault}};
    for (std::size_t serial = 0; serial < threads_.size(); ++serial) {
      threads_[serial].index = position_in(grid.threads, serial);
      threads_[serial].lane = static_cast<int>(serial % warp);
    }
  }

  void run_blocks() {
    in_order(volume(grid_.blocks), [&](std::size_t block) { run_block(position_in(grid_.blocks, block)); });
  }

private:
  template <typename Visit>
  void in_order(std::size_t count, const Visit& visit) const {
    for (std::size_t turn = 0; turn < count; ++turn) visit(descending_ ? count - 1 - turn : turn);
  }

  void run_block(Dim block) {
    kernel_.state->block = block;
    for (const Bytes variable : kernel_.shared) std::fill(variable.begin(), variable.end(), garbage);
    std::fill(dynamic_shared_.begin(), dynamic_shared_.end(), garbage);
    for (std::size_t serial = 0; serial < threads_.size(); ++serial) start(threads_[serial], StackOf{serial});
    do {
      in_order((threads_.size() + warp_ - 1) / warp_, [&](std::size_t warp) {
        const std::span rest = std::span(threads_).subspan(warp * warp_);
        run_warp(rest.first(std::min(warp_, rest.size())));
      });
    } while (finish_barrier());
  }

  void start(Thread& thread, StackOf stack) {
    thread.stage = Thread::Stage::ready;
    thread.fiber = fibers::fiber(std::allocator_arg, stack, [this, &thread](fibers::fiber&& scheduler) {
      thread.scheduler = std::move(scheduler);
      try {
        kernel_.entry->call(kernel_.entry->kernel, arguments_);
      } catch (const Refusal&) {
        fault_ = std::current_exception();
      }
      thread.stage = Thread::Stage::finished;
      return std::move(thread.scheduler);
    });
  }

  void run_warp(std::span<Thread> warp) {
    const auto is_ready = [](const Thread& thread) { return thread.stage == Thread::Stage::ready; };
    do {
      in_order(warp.size(), [&](std::size_t lane) {
        if (is_ready(warp[lane])) resume(warp[lane]);
      });
    } while (std::any_of(warp.begin(), warp.end(), is_ready) || finish_shuffles(warp));
  }

  void resume(Thread& thread) {
    current_ = &thread;
    kernel_.state->thread = thread.index;
    kernel_.state->lane = thread.lane;
    thread.fiber = std::move(thread.fiber).resume();
    if (fault_) std::rethrow_exception(fault_);
  }

  /// False if the block has finished.
  bool finish_barrier() {
    const Thread::Stage stage = threads_[0].stage;
    for (Thread& thread : threads_) {
      require(thread.stage == stage && (stage == Thread::Stage::finished || thread.site == threads_[0].site),
              Status::launch_failed, "the threads of a block do not all reach the same barrier");
      thread.stage = Thread::Stage::ready;
    }
    return stage == Thread::Stage::at_barrier;
  }

  Bytes region_around(const void* address, std::size_t bytes) {
    std::vector<Bytes> own = {all_stacks(), dynamic_shared_};
    own.insert(own.end(), kernel_.shared.begin(), kernel_.shared.end());
    own.insert(own.end(), kernel_.globals.begin(), kernel_.globals.end());
    for (const Bytes region : own) {
      if (holds(region, address, bytes)) return region;
    }
    return reach_(address, bytes);
  }

  // The services, which run on the threads' fibers.

  static void touch(const void* address, std::size_t bytes, std::size_t alignment) {
    require((reinterpret_cast<std::size_t>(address) & (alignment - 1)) == 0, Status::misaligned_address,
            "a kernel made a misaligned access");
    for (const Bytes region : running->touched_) {
      if (holds(region, address, bytes)) return;
    }
    running->touched_.push_back(running->region_around(address, bytes));
  }

  static void pause(Thread::Stage stage) {
    Thread& thread = *running->current_;
    thread.stage = stage;
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  static void barrier(int site) {
    running->current_->site = site;
    pause(Thread::Stage::at_barrier);
  }

  static unsigned long long shuffle(unsigned long long lanes, unsigned long long bits, int source) {
    Thread& thread = *running->current_;
    thread.lanes = lanes;
    thread.given = bits;
    thread.source = source;
    pause(Thread::Stage::at_shuffle);
    return thread.received;
  }

  static void give_way() { pause(Thread::Stage::ready); }

  static void fault(const char* reason) { throw Refusal(Status::launch_failed, std::string("a kernel met ") + reason); }

  static inline Run* running = nullptr;

  const Kernel& kernel_;
  Grid grid_;
  std::size_t warp_;
  void* const* arguments_;
  const Reach& reach_;
  bool descending_ = settings::descending();
  std::vector<std::byte> dynamic_shared_;
  std::vector<Bytes> touched_;
  std::exception_ptr fault_;
  Thread* current_ = nullptr;
  std::vector<Thread> threads_;
};

}  // namespace

void run_grid(const Kernel& kernel, const Grid& grid, unsigned warp, void* const* arguments, const Reach& reach) {
  Run(kernel, grid, warp, arguments, reach).run_blocks();
}

}  // namespace arrayjit::stand_in
