#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "core/gemm.hpp"
#include "core/grid.hpp"
#include "core/hardware.hpp"
#include "core/memory.hpp"
#include "core/queue.hpp"
#include "core/status.hpp"

namespace arrayjit::stand_in {

struct Context {
  int device;
  std::set<const Context*> peers = {};  ///< Those whose memory its kernels may use.
  std::shared_ptr<Queue> default_queue = std::make_shared<Queue>();
  /// All the others, oldest first, and whether each takes turns with the default one. Queues outlive their streams.
  std::vector<std::pair<std::shared_ptr<Queue>, bool>> queues = {};
  std::optional<Refusal> fault = {};  ///< Once there is one, no more work runs and every call reports it.

  void throw_any_fault() const {
    if (fault) throw Refusal(fault->status, fault->what());
  }
};

/// What a handle stands for.
struct Resource {
  virtual ~Resource() = default;

  Context* context = nullptr;
};

struct Stream : Resource {
  std::shared_ptr<Queue> queue;
  bool is_blocking = true;
};

struct Event : Resource {
  bool has_timing = true;
  bool was_polled = false;
  Point point;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;  ///< Null until it is recorded.
};

struct Image : Resource {
  std::shared_ptr<const Module> module;
  std::map<std::string, void*> functions;
};

struct Function : Resource {
  std::weak_ptr<const Module> module;
  const Kernel* kernel = nullptr;
  std::size_t most_dynamic_shared = 0;
};

/// All that the two vendors' drivers have in common. Everything but `call` is for use inside one.
class Driver {
public:
  explicit Driver(const Hardware& hardware) : hardware_(hardware) {}

  /// Runs the body of an API call, one at a time.
  Status call(const std::function<void()>& body) noexcept;
  /// Fails if anything is left of that context, or with none given, of any.
  void check_for_leaks(const Context* context = nullptr) const;
  /// Ends the process with status 70.
  [[noreturn]] static void fail_for_leaking(const std::string& what);

  template <typename T>
  T& get(const void* handle) const {
    const auto found = resources_.find(handle);
    T* resource = found != resources_.end() ? dynamic_cast<T*>(found->second.get()) : nullptr;
    require(resource != nullptr, Status::invalid_handle, "no such handle");
    return *resource;
  }
  template <typename T>
  void destroy(const void* handle) {
    get<T>(handle);
    resources_.erase(handle);
  }

  std::size_t free_bytes(int device) const;
  void* allocate(Context& context, std::size_t bytes);
  void free(const void* address) { memory_.free(address); }
  /// The context of the allocation that holds these bytes.
  Context& owner(const void* address, std::size_t bytes = 1) const;

  void* create_stream(Context& context, bool is_blocking);
  /// A null handle is the default stream of `current`.
  Stream stream(const void* handle, Context& current) const;
  static void synchronize(const Stream& stream);
  static void synchronize(Context& context);

  enum class Side : std::uint8_t { host, device };
  /// The host's memory is read or written only when the copy runs.
  void copy(const Stream& stream, Side to_side, void* to, Side from_side, const void* from, std::size_t bytes);
  void fill(const Stream& stream, void* to, unsigned char value, std::size_t bytes);
  void multiply(const Stream& stream, const Gemm& gemm);

  void* create_event(Context& context, bool has_timing);
  static void record(Event& event, const Stream& stream);
  static void wait(const Stream& stream, const Event& event);
  static void synchronize(const Event& event);
  /// The first poll of unfinished work is refused as not ready. The second finishes it, so that polling gets somewhere.
  static void poll(Event& event);
  static float milliseconds_between(const Event& start, const Event& end);

  static std::string read_image(const char* path);
  void* load(Context& context, std::shared_ptr<const Module> module);
  void unload(const void* image);
  void* function(const void* image, const char* name) const;
  void launch(const Stream& stream, const Function& function, const Grid& grid, void* const* arguments);

private:
  void* keep(Context& context, std::unique_ptr<Resource> resource);
  void check_launch(const Function& function, const Grid& grid) const;
  static void add_work(const Stream& stream, std::function<void()> work);
  /// For work that is running.
  Bytes reach(const void* address, std::size_t bytes);

  Hardware hardware_;
  std::mutex mutex_;
  Memory memory_;
  std::map<const void*, std::unique_ptr<Resource>> resources_;
  std::uintptr_t last_handle_ = 0x1000;  // Small numbers stand for special streams.
};

}  // namespace arrayjit::stand_in
