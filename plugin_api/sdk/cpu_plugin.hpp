#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "arrayjit/plugin.h"

namespace arrayjit::sdk {

/// The signature of a compiled kernel, which runs the groups from `begin` up to `end`.
using CpuKernel = void (*)(void* const* buffers, const std::int64_t* scalars, std::int64_t begin, std::int64_t end,
                           void* scratch);

/// Machine code in this process, for as long as the object lives.
class CpuLibrary {
public:
  virtual ~CpuLibrary() = default;
  /// Null if there is no such symbol.
  virtual void* find(const std::string& symbol) const = 0;
};

/// All that one CPU plugin does differently from another. Any thread may call it, and failures are exceptions.
class CpuCompiler {
public:
  virtual ~CpuCompiler() = default;

  /// The one that this machine runs. It lasts as long as the compiler.
  virtual const char* architecture() const = 0;
  /// Need not give the types or the cache sizes.
  virtual aj_target target(std::string_view architecture) const = 0;
  virtual std::string source(std::string_view architecture, const aj_module& module) const = 0;
  /// Gives bytes that `load` takes.
  virtual std::string compile(std::string_view architecture, const aj_module& module) const = 0;
  /// The library has a symbol for each kernel, named by `kernel_name`.
  virtual std::unique_ptr<CpuLibrary> load(const std::string& code) const = 0;
};

/// Whether compiled bytes are worth a place in the host's cache.
enum class Caching : bool { off, on };

using StartCpuCompiler = std::unique_ptr<CpuCompiler> (*)(const aj_host& host, std::span<const aj_option> options);

/// The table of a plugin that has one device: this machine's processors. A plugin calls this once.
aj_plugin cpu_plugin(StartCpuCompiler start, Caching caching);

}  // namespace arrayjit::sdk
