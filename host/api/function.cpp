#include <mutex>
#include <utility>

#include "api/binding.hpp"
#include "arrayjit/jit.hpp"
#include "runtime/arguments.hpp"
#include "runtime/backend.hpp"

namespace arrayjit {
namespace runtime {

class FunctionState {
public:
  FunctionState(std::shared_ptr<const language::Syntax> syntax, const Options& options)
      : syntax_(std::move(syntax)),
        parameters_(std::make_shared<const std::vector<Parameter>>(language::parameters(*syntax_))),
        backend_(start_backend(options)) {}

  const std::vector<Parameter>& parameters() const { return *parameters_; }
  const Backend& backend() const { return *backend_; }

  language::Checked check(const Arguments& arguments) const {
    return language::check(*syntax_, signature_of(*parameters_, arguments));
  }

  /// Callers with the same signature wait for one compile; those with another do not.
  std::shared_ptr<Module> module_for(const language::Signature& signature) {
    std::unique_lock lock(mutex_);
    Slot& slot = slots_[signature];
    lock.unlock();
    const std::lock_guard compiling(slot.mutex);
    if (!slot.module) slot.module = backend_->compile(language::check(*syntax_, signature));
    return slot.module;
  }

  std::shared_ptr<BindingState> bind(const Arguments& arguments, std::shared_ptr<Stream> stream) {
    // Ahead of the missing inputs, since one that is missing is often there under a misspelt name.
    const language::Signature signature = signature_of(*parameters_, arguments);
    require_inputs(*parameters_, arguments);
    return std::make_shared<BindingState>(parameters_, module_for(signature), std::move(stream), arguments);
  }

  Results call(const Arguments& arguments) {
    Results results;
    backend_->with_stream([&](const std::shared_ptr<Stream>& stream) {
      const std::shared_ptr<BindingState> binding = bind(arguments, stream);
      binding->run_all();
      results = binding->results();
    });
    return results;
  }

private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<Module> module;
  };

  std::shared_ptr<const language::Syntax> syntax_;
  BindingState::Parameters parameters_;
  std::shared_ptr<const Backend> backend_;
  std::mutex mutex_;  ///< Guards the slots, which are never removed.
  std::map<language::Signature, Slot> slots_;
};

}  // namespace runtime

Function jit(std::string_view source, const Options& options) {
  return Function(
      std::make_shared<runtime::FunctionState>(language::parse({options.source_name, std::string(source)}), options));
}

Function jit(const build::Program& program, const Options& options) {
  return Function(std::make_shared<runtime::FunctionState>(language::syntax_of(program, options.source_name), options));
}

Results Function::operator()(const Arguments& arguments) const { return state_->call(arguments); }

Binding Function::bind(const Arguments& arguments) const {
  return Binding(state_->bind(arguments, state_->backend().device()->make_stream()));
}

void Function::compile(const Arguments& arguments) const {
  state_->module_for(runtime::signature_of(parameters(), arguments));
}

std::string Function::explain(const Arguments& arguments, Stage stage) const {
  return state_->backend().lower(state_->check(arguments))->explain(stage);
}

std::map<std::string, ArrayType> Function::array_types(const Arguments& arguments) const {
  const language::Checked checked = state_->check(arguments);
  std::map<std::string, ArrayType> types;
  for (const language::ArrayDecl& array : checked.program.arrays) {
    if (array.role != language::Role::tmp && array.role != language::Role::merged)
      types.emplace(array.name, ArrayType{array.type, array.shape});
  }
  return types;
}

const std::vector<Parameter>& Function::parameters() const { return state_->parameters(); }
const Parameter& Function::parameter(std::string_view name) const {
  return runtime::find_parameter(parameters(), name);
}
const std::string& Function::backend() const { return state_->backend().name(); }
int Function::threads() const { return state_->backend().threads(); }

}  // namespace arrayjit
