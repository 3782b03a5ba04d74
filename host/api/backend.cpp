#include "runtime/compiling/backend.hpp"

#include <fmt/core.h>

#include "api/entry.hpp"
#include "arrayjit/error.hpp"
#include "arrayjit/extension.hpp"
#include "arrayjit/runtime.hpp"
#include "io/file.hpp"
#include "language/ir/memory_modes.hpp"
#include "runtime/calls/arguments.hpp"
#include "runtime/handles.hpp"

namespace arrayjit {
namespace runtime {

/// A backend that can be shut down and started again.
class BackendSlot {
public:
  explicit BackendSlot(Options options) : options_(std::move(options)) { start(); }

  void start() {
    const std::lock_guard lock(mutex_);
    if (backend_) return;
    std::shared_ptr<const Backend> started = start_backend(options_);
    const ForkDelay delay;
    backend_ = std::move(started);
    name_ = backend_->name();
  }

  void shut_down() {
    Timeline::refuse_in_host_task();
    std::shared_ptr<const Backend> last;
    {
      const std::lock_guard lock(mutex_);
      const ForkDelay delay;
      last.swap(backend_);
    }
    if (last) last->close();
  }

  /// Null while it is shut down.
  std::shared_ptr<const Backend> find() const {
    const std::lock_guard lock(mutex_);
    return backend_;
  }

  std::shared_ptr<const Backend> get() const {
    if (auto backend = find()) return backend;
    throw Error(fmt::format("the backend '{}' was shut down", name()));
  }

  const std::string& source_name(const BatchOptions& batch) const {
    return batch.source_name.empty() ? options_.source_name : batch.source_name;
  }

  std::string name() const {
    const std::lock_guard lock(mutex_);
    return name_;
  }

private:
  Options options_;
  mutable Mutex mutex_;
  std::shared_ptr<const Backend> backend_;
  std::string name_;
};

struct ExtensionState {
  ExtensionState(const backends::Plugin& plugin, std::string name, std::shared_ptr<aj_device> device = {})
      : name(std::move(name)),
        table(plugin.extension(this->name)),
        instance(plugin.instance().object),
        device(std::move(device)) {}

  std::string name;
  const void* table;
  std::shared_ptr<aj_instance> instance;
  std::shared_ptr<aj_device> device;
};

UntypedExtension::UntypedExtension(const arrayjit::Backend& backend, std::string name)
    : Handle(std::make_shared<ExtensionState>(Handles::of(backend)->get()->plugin(), std::move(name))) {}

UntypedExtension::UntypedExtension(const arrayjit::Device& device, std::string name)
    : Handle(std::make_shared<ExtensionState>(Handles::of(device)->session()->tiers.front().plugin, std::move(name),
                                              Handles::of(device)->driver().handle().object)) {}

const void* UntypedExtension::table() const { return state().table; }

void UntypedExtension::require(const void* slot) const {
  const auto offset = static_cast<std::size_t>(static_cast<const char*>(slot) - static_cast<const char*>(table()));
  if (offset >= *static_cast<const std::size_t*>(table())) {
    throw Error(
        fmt::format("the plugin's extension '{}' is older than its header, and lacks this function", state().name));
  }
}

aj_instance* UntypedExtension::subject(aj_instance* /*kind*/) const { return state().instance.get(); }

aj_device* UntypedExtension::subject(aj_device* /*kind*/) const {
  if (state().device) return state().device.get();
  throw Error(fmt::format("this function is about a device, so get the extension '{}' from one", state().name));
}

void UntypedExtension::check(aj_error* error) { backends::check(error); }

}  // namespace runtime

namespace {

Lowered lower_batch(const runtime::Backend& backend, const language::Syntax& syntax, const BatchOptions& options) {
  language::Checked checked =
      language::check(syntax, runtime::signature_of(language::parameters(syntax), options.arguments));
  language::set_memory_modes(checked.program, options.memory_modes);
  if (options.filter) {
    std::erase_if(checked.program.routines,
                  [&](const language::Routine& routine) { return !options.filter(routine.name); });
  }
  return runtime::Handles::make<Lowered>(backend.lower(std::move(checked)));
}

}  // namespace

Backend::Backend(const Options& options) : Handle(std::make_shared<runtime::BackendSlot>(options)) {}

std::string Backend::name() const { return state().name(); }
int Backend::device_count() const { return state().get()->device_count(); }
Device Backend::device() const { return runtime::Handles::make<Device>(state().get()->device()); }
Device Backend::device(int ordinal) const { return runtime::Handles::make<Device>(state().get()->device(ordinal)); }
int Backend::suggested_streams() const { return state().get()->suggested_streams(); }

Lowered Backend::lower(std::string_view source, const BatchOptions& options) const {
  return runtime::enter_compiler([&] {
    return lower_batch(*state().get(), *language::parse({state().source_name(options), std::string(source)}), options);
  });
}

Lowered Backend::lower(const build::Program& program, const BatchOptions& options) const {
  return runtime::enter_compiler([&] {
    return lower_batch(*state().get(), *language::syntax_of(program, state().source_name(options)), options);
  });
}

Module Backend::compile(const Lowered& lowered) const {
  const std::shared_ptr<const runtime::Batch>& batch = runtime::Handles::of(lowered);
  if (!state().get()->made(*batch)) {
    throw Error(fmt::format("the batch was lowered by another instance of a backend ({})", batch->session->name));
  }
  return runtime::Handles::make<Module>(runtime::enter([&] { return std::make_shared<runtime::Module>(batch); }));
}

bool Backend::is_initialized() const { return state().find() != nullptr; }
void Backend::shut_down() const { state().shut_down(); }
void Backend::start() const { state().start(); }

std::string Backend::debug_info() const {
  const std::shared_ptr<const runtime::Backend> backend = state().find();
  return backend ? backend->debug_info() : name() + ": shut down\n";
}

Trace::Trace() : Handle(std::make_shared<runtime::Recorder>()) {}

void Trace::save(const std::string& path) const {
  try {
    const Replacement file(path);
    file.write(state().json());
    file.commit();
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace arrayjit
