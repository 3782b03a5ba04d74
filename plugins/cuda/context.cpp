#include "context.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <stdexcept>

#include "arrayjit/cuda.h"
#include "sdk/system.hpp"

namespace arrayjit::cuda {
namespace {

/// A word of the config, with its value in the extension and in the driver, which must agree.
struct Named {
  const char* name;
  unsigned ours;
  unsigned value;
};

constexpr std::array<Named, 9> flag_names = {{
    {"auto", AJ_CUDA_SCHEDULE_AUTO, CU_CTX_SCHED_AUTO},
    {"spin", AJ_CUDA_SCHEDULE_SPIN, CU_CTX_SCHED_SPIN},
    {"yield", AJ_CUDA_SCHEDULE_YIELD, CU_CTX_SCHED_YIELD},
    {"blocking_sync", AJ_CUDA_SCHEDULE_BLOCKING_SYNC, CU_CTX_SCHED_BLOCKING_SYNC},
    {"map_host", AJ_CUDA_MAP_HOST, CU_CTX_MAP_HOST},
    {"local_memory_resize_to_max", AJ_CUDA_LOCAL_MEMORY_RESIZE_TO_MAX, CU_CTX_LMEM_RESIZE_TO_MAX},
    {"coredump", AJ_CUDA_COREDUMP, CU_CTX_COREDUMP_ENABLE},
    {"user_coredump", AJ_CUDA_USER_COREDUMP, CU_CTX_USER_COREDUMP_ENABLE},
    {"sync_memops", AJ_CUDA_SYNC_MEMOPS, CU_CTX_SYNC_MEMOPS},
}};

constexpr std::array<Named, 7> limit_names = {{
    {"stack_size", AJ_CUDA_STACK_SIZE, CU_LIMIT_STACK_SIZE},
    {"printf_fifo_size", AJ_CUDA_PRINTF_FIFO_SIZE, CU_LIMIT_PRINTF_FIFO_SIZE},
    {"malloc_heap_size", AJ_CUDA_MALLOC_HEAP_SIZE, CU_LIMIT_MALLOC_HEAP_SIZE},
    {"device_runtime_sync_depth", AJ_CUDA_DEVICE_RUNTIME_SYNC_DEPTH, CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH},
    {"device_runtime_pending_launches", AJ_CUDA_DEVICE_RUNTIME_PENDING_LAUNCHES,
     CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT},
    {"l2_fetch_granularity", AJ_CUDA_L2_FETCH_GRANULARITY, CU_LIMIT_MAX_L2_FETCH_GRANULARITY},
    {"persisting_l2_size", AJ_CUDA_PERSISTING_L2_SIZE, CU_LIMIT_PERSISTING_L2_CACHE_SIZE},
}};

constexpr bool agrees(const Named& named) { return named.ours == named.value; }
static_assert(std::ranges::all_of(flag_names, agrees) && std::ranges::all_of(limit_names, agrees));

bool read_is_own(const std::string& text) {
  if (text.empty() || text == "primary" || text == "own") return text == "own";
  throw std::runtime_error("the option 'context' is '" + text + "', but must be primary or own");
}

unsigned read_flag(const std::string& word) {
  std::string names;
  for (const Named& flag : flag_names) {
    if (word == flag.name) return flag.value;
    names.append(names.empty() ? "" : ", ").append(flag.name);
  }
  throw std::runtime_error("the option 'context_flags' has '" + word + "', which is none of " + names);
}

unsigned read_flags(const std::string& text) {
  unsigned flags = 0;
  for (const std::string& word : sdk::words_of(text)) flags |= read_flag(word);
  if (std::popcount(flags & CU_CTX_SCHED_MASK) > 1) {
    throw std::runtime_error("the option 'context_flags' may have only one of spin, yield and blocking_sync");
  }
  return flags;
}

std::size_t read_limit(const std::string& name, const std::string& text) {
  std::size_t value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault == std::errc{} && end == text.data() + text.size()) return value;
  throw std::runtime_error("the option '" + name + "' is '" + text + "', but must be a whole number");
}

}  // namespace

ContextOptions::ContextOptions(const sdk::Options& options)
    : is_own(read_is_own(options.at("context"))), flags(read_flags(options.at("context_flags"))) {
  if (flags != 0 && !is_own) {
    throw std::runtime_error(
        "the option 'context_flags' needs 'context: own': the primary context is the application's");
  }
  for (const Named& limit : limit_names) {
    const std::string& text = options.at(limit.name);
    if (!text.empty()) limits[static_cast<CUlimit>(limit.value)] = read_limit(limit.name, text);
  }
}

CUcontext create_context(const Driver& driver, CUdevice device, unsigned flags) {
  CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
  CUctxCreateParams plain{};
  driver.cuCtxCreate(&context, &plain, flags, device);
#else
  driver.cuCtxCreate(&context, flags, device);
#endif
  return sdk::result_of(driver.cuCtxPopCurrent);
}

Current::~Current() {
  CUcontext popped = nullptr;
  driver_.cuCtxPopCurrent.status(&popped);
}

Context::Context(const Driver& driver, CUdevice device, const ContextOptions& options)
    : driver_(driver),
      device_(device),
      is_own_(options.is_own),
      context_(is_own_ ? create_context(driver, device, options.flags)
                       : sdk::result_of(driver.cuDevicePrimaryCtxRetain, device)) {}

Context::~Context() {
  if (is_own_) {
    driver_.cuCtxDestroy.status(context_);
  } else {
    driver_.cuDevicePrimaryCtxRelease.status(device_);
  }
}

}  // namespace arrayjit::cuda
