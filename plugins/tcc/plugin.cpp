// The tcc plugin: scalar C, compiled in memory by libtcc. It needs no compiler and no file on the machine.

#include <libtcc.h>
#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <stdexcept>

#include "sdk/cpu_plugin.hpp"
#include "sdk/printer.hpp"

namespace arrayjit::tcc {
namespace {

sdk::Dialect make_dialect() {
  sdk::Dialect dialect = sdk::plain_c();
  dialect.prefer({
      // tcc negates by subtracting, which leaves the sign of a NaN as it was.
      {"neg_f32", "({ u32 bits = *(u32*)&$a ^ 0x80000000u; *(f32*)&bits; })"},
      {"neg_f64", "({ u64 bits = *(u64*)&$a ^ 0x8000000000000000ull; *(f64*)&bits; })"},
      // It would call memset to make a union.
      {"constant_f??", "({ $U bits = $i; *($T*)&bits; })"},
  });
  return dialect;
}

template <typename Float>
Float from_u64(std::uint64_t value) {
  return static_cast<Float>(value);
}

/// Kernels also convert what does not fit, and then discard the result. In C++ that would be undefined.
template <typename Float>
std::uint64_t to_u64(Float value) {
  return value >= 0 && value < Float{0x1p64} ? static_cast<std::uint64_t>(value) : 0;
}

/// Gives compiled code all that it may call, since it links no library.
void add_symbols(TCCState* state) {
  const auto add = [&](const char* name, auto* function) {
    tcc_add_symbol(state, name, reinterpret_cast<const void*>(function));
  };
  for (const sdk::MathFunction& function : sdk::math_functions()) add(function.name, function.address);
  add("__floatundisf", from_u64<float>);
  add("__floatundidf", from_u64<double>);
  add("__fixunssfdi", to_u64<float>);
  add("__fixunsdfdi", to_u64<double>);
}

/// False on failure. `memory` is given what holds the code, unless libtcc sees to that.
bool relocate(TCCState* state, [[maybe_unused]] std::shared_ptr<void>& memory) {
#ifdef TCC_RELOCATE_AUTO
  // Left to itself, this version takes pages of the heap. They stay executable once freed, each as a mapping of its
  // own.
  const int bytes = tcc_relocate(state, nullptr);
  if (bytes < 0) return false;
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  memory = {start, [bytes](void* mapping) { munmap(mapping, bytes); }};
  return tcc_relocate(state, start) >= 0;
#else
  return tcc_relocate(state) >= 0;
#endif
}

/// libtcc keeps its compiler's state in globals, and corrupts the heap if two threads use it at once.
std::mutex libtcc_mutex;

class Library : public sdk::CpuLibrary {
public:
  explicit Library(const std::string& source) {
    const std::scoped_lock lock(libtcc_mutex);
    state_.reset(tcc_new());
    if (!state_) throw std::runtime_error("libtcc could not start");
    tcc_set_error_func(state_.get(), &log_, [](void* log, const char* line) noexcept {
      static_cast<std::string*>(log)->append("\n").append(line);
    });
    // Users cannot add options, because libtcc ends the process over one that it does not know.
    tcc_set_options(state_.get(), "-nostdinc -nostdlib");
    tcc_set_output_type(state_.get(), TCC_OUTPUT_MEMORY);
    add_symbols(state_.get());
    if (tcc_compile_string(state_.get(), source.c_str()) != 0 || !relocate(state_.get(), code_)) {
      throw std::runtime_error("libtcc failed:" + log_);
    }
  }

  void* find(const std::string& symbol) const override {
    const std::scoped_lock lock(libtcc_mutex);
    return tcc_get_symbol(state_.get(), symbol.c_str());
  }

private:
  struct Delete {
    void operator()(TCCState* state) const {
      const std::scoped_lock lock(libtcc_mutex);
      tcc_delete(state);
    }
  };

  std::string log_;
  std::shared_ptr<void> code_;
  std::unique_ptr<TCCState, Delete> state_;
};

/// libtcc's code is tied to its address, so the source stands for compiled code and is compiled on loading.
class TccPlugin : public sdk::CpuPlugin {
public:
  static constexpr std::array<const char*, 0> option_names = {};

  TccPlugin(const aj_host& host, const sdk::Options& /*options*/) : CpuPlugin(host) {}

  const char* architecture() const override { return "native"; }

  aj_target target(const std::string& name) override {
    require_native(name);
    aj_target target = sdk::scalar_cpu_target("tcc");
    target.flags |= AJ_TARGET_BREAKS;
    return target;
  }

  std::string source(const std::string& name, const aj_module& module) override {
    require_native(name);
    return sdk::print(module, dialect_, 0);
  }

  std::unique_ptr<aj_code> compile(const std::string& name, const aj_module& module) override {
    return std::make_unique<sdk::Binary>(source(name, module));
  }

  sdk::CpuCode load(const aj_code& code) const override {
    return sdk::kernels_in(std::make_shared<Library>(code.bytes()));
  }

private:
  void require_native(const std::string& name) const {
    if (name == architecture()) return;
    throw std::runtime_error("unknown architecture '" + name + "'; tcc compiles only for native");
  }

  sdk::Dialect dialect_ = make_dialect();
};

}  // namespace
}  // namespace arrayjit::tcc

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return arrayjit::sdk::plugin_table<arrayjit::tcc::TccPlugin>({});
}
