#include <mutex>
#include <utility>

#include "arrayjit/jit.hpp"
#include "runtime/arguments.hpp"
#include "runtime/backend.hpp"
#include "runtime/binding.hpp"

namespace arrayjit {
namespace runtime {
namespace {

std::vector<Parameter> public_parameters(const language::Syntax& syntax) {
  std::vector<Parameter> result;
  for (const auto& [name, kind, type, rank, has_default] : language::parameters(syntax)) {
    result.push_back({name, static_cast<Parameter::Kind>(kind), type, rank, has_default});
  }
  return result;
}

}  // namespace

class FunctionState {
public:
  FunctionState(std::string_view source, const Options& options)
      : syntax_(language::parse({options.source_name, std::string(source)})),
        parameters_(std::make_shared<const std::vector<Parameter>>(public_parameters(*syntax_))),
        backend_(start_backend(options)) {}

  const std::vector<Parameter>& parameters() const { return *parameters_; }
  const Backend& backend() const { return backend_; }

  language::Checked check(const Arguments& arguments) const {
    return language::check(*syntax_, signature_of(*parameters_, arguments));
  }

  /// Callers with the same signature wait for one compile; those with another do not.
  std::shared_ptr<const Module> module_for(const language::Signature& signature) {
    std::unique_lock lock(mutex_);
    Slot& slot = slots_[signature];
    lock.unlock();
    const std::lock_guard compiling(slot.mutex);
    if (!slot.module) slot.module = backend_.compile(language::check(*syntax_, signature));
    return slot.module;
  }

  std::shared_ptr<BindingState> bind(const Arguments& arguments, std::shared_ptr<Stream> stream) {
    // Ahead of the missing inputs, since one that is missing is often there under a misspelt name.
    const language::Signature signature = signature_of(*parameters_, arguments);
    require_inputs(*parameters_, arguments);
    return std::make_shared<BindingState>(parameters_, module_for(signature), std::move(stream), arguments);
  }

  Results call(const Arguments& arguments) {
    // If the call fails its stream is dropped, which waits for whatever is still using the caller's arrays.
    std::shared_ptr<Stream> stream = take_stream();
    const std::shared_ptr<BindingState> binding = bind(arguments, stream);
    binding->run_all();
    Results results = binding->results();
    const std::lock_guard lock(mutex_);
    idle_streams_.push_back(std::move(stream));
    return results;
  }

private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const Module> module;
  };

  /// Each call in progress has a stream to itself. Later calls reuse it, and so its workspace.
  std::shared_ptr<Stream> take_stream() {
    const std::lock_guard lock(mutex_);
    if (idle_streams_.empty()) return backend_.make_stream();
    std::shared_ptr<Stream> stream = std::move(idle_streams_.back());
    idle_streams_.pop_back();
    return stream;
  }

  std::shared_ptr<const language::Syntax> syntax_;
  BindingState::Parameters parameters_;
  Backend backend_;
  std::mutex mutex_;  ///< Guards the two below. Slots are never removed.
  std::map<language::Signature, Slot> slots_;
  std::vector<std::shared_ptr<Stream>> idle_streams_;
};

}  // namespace runtime

Function jit(std::string_view source, const Options& options) {
  return Function(std::make_shared<runtime::FunctionState>(source, options));
}

Results Function::operator()(const Arguments& arguments) const { return state_->call(arguments); }

Binding Function::bind(const Arguments& arguments) const {
  return Binding(state_->bind(arguments, state_->backend().make_stream()));
}

void Function::compile(const Arguments& arguments) const {
  state_->module_for(runtime::signature_of(parameters(), arguments));
}

std::string Function::explain(const Arguments& arguments, Stage stage) const {
  const language::Checked checked = state_->check(arguments);
  const runtime::Backend& backend = state_->backend();
  if (stage == Stage::plan) return compiler::explain_plan(checked.program, backend.target());
  const compiler::Lowered lowered = compiler::lower(checked.program, backend.target());
  return stage == Stage::loops ? compiler::explain_loops(lowered) : backend.source(lowered);
}

std::map<std::string, ArrayType> Function::array_types(const Arguments& arguments) const {
  const language::Checked checked = state_->check(arguments);
  std::map<std::string, ArrayType> types;
  for (const language::ArrayDecl& array : checked.program.arrays) {
    if (array.role != language::Role::tmp) types.emplace(array.name, ArrayType{array.type, array.shape});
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
