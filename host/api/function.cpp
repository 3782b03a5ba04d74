#include <mutex>
#include <utility>

#include "api/binding.hpp"
#include "api/cache_key.hpp"
#include "api/entry.hpp"
#include "api/exchange.hpp"
#include "api/recent.hpp"
#include "arrayjit/internal.hpp"
#include "arrayjit/jit.hpp"
#include "language/derive/definition.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/calls/outputs.hpp"
#include "runtime/handles.hpp"

namespace arrayjit {
namespace runtime {
namespace {

/// More ways of calling one function than a loop goes through. Forgetting one costs a search, and no compile.
constexpr std::size_t remembered_calls = 256;

/// Each may take five of the 65,530 mappings that Linux gives a process, so a server whose inputs have ever new shapes
/// must forget some.
constexpr std::size_t remembered_modules = 1024;

CacheKey key_of(const language::Signature& signature, const Views& views) {
  CacheKey key;
  key.add_views(views);
  key.add(std::ssize(signature.inputs));
  for (const auto& [name, data] : signature.inputs) {
    key.add_list(name);
    key.add(static_cast<std::int64_t>(data.type));
    key.add_list(data.shape);
  }
  for (const auto& [name, size] : signature.sizes) {
    key.add_list(name);
    key.add(size);
  }
  return key;
}

}  // namespace

class FunctionState final : public Callable {
public:
  FunctionState(language::Definition definition, std::shared_ptr<const Backend> backend)
      : definition_(std::make_shared<const language::Definition>(std::move(definition))),
        parameters_(definition_, &definition_->parameters),
        backend_(std::move(backend)) {}

  FunctionState(std::shared_ptr<const language::Syntax> syntax, const Options& options)
      : FunctionState(language::Definition(std::move(syntax)), start_backend(options)) {}

  static Function derive(const Function& from, const language::Derivation& derivation) {
    const FunctionState& state = *from.state_;
    return Function(enter([&] {
      return std::make_shared<FunctionState>(language::derive(*state.definition_, derivation), state.backend_);
    }));
  }

  static std::shared_ptr<Callable> of(const Function& function) { return function.state_; }

  std::shared_ptr<Callable> sibling(const std::string& source) const override {
    const auto syntax = enter_compiler([&] { return language::parse({"<copy>", source}); });
    return std::make_shared<FunctionState>(language::Definition(syntax), backend_);
  }

  const std::vector<Parameter>& parameters() const override { return *parameters_; }
  const Backend& backend() const override { return *backend_; }

  language::Checked check(const Arguments& arguments) const {
    return check(signature_of(*parameters_, arguments), views_of(arguments));
  }

  /// A device with its own memory gets dense copies.
  Views views_of(const Arguments& arguments) const {
    const auto is_dense = [](const auto& argument) { return argument.second.array().is_dense(); };
    if (std::ranges::all_of(arguments, is_dense) || !backend_->device()->uses_host_memory()) return {};
    return views_among(*parameters_, arguments);
  }

  /// Callers with the same signature wait for one compile; those with another do not.
  std::shared_ptr<Module> module_for(const language::Signature& signature, const Views& views) {
    const std::shared_ptr<Slot> slot =
        slots_.get(key_of(signature, views).bytes(), [] { return std::make_shared<Slot>(); });
    const std::lock_guard compiling(slot->mutex);
    if (slot->module) return slot->module;
    auto module = std::make_shared<Module>(enter_compiler([&] { return backend_->lower(check(signature, views)); }));
    const ForkDelay delay;
    return slot->module = std::move(module);
  }

  std::shared_ptr<BindingState> bind(const Arguments& arguments) {
    for (const auto& [name, argument] : arguments) {
      if (find_parameter(*parameters_, name).kind == Parameter::Kind::out)
        throw Error(fmt::format("'{}' is an out, which a binding keeps in memory of its own", name));
    }
    const std::shared_ptr<Module> module = module_to_call(arguments);
    return std::make_shared<BindingState>(parameters_, module, backend_->device()->make_stream(), arguments);
  }

  Results call(const Arguments& arguments) { return run(module_to_call(arguments), arguments, {}); }

  Results run(const std::shared_ptr<Module>& module, const Arguments& arguments,
              const internal::Residents& residents) override {
    const language::Checked& checked = module->lowered()->checked;
    Inputs inputs(checked, arguments);
    Outputs outputs(checked.program, arguments, inputs.by_id());
    runtime::call(*backend_, module, inputs.by_id(), given_indices(checked.program, arguments), residents);
    return std::move(outputs).deliver();
  }

private:
  language::Checked check(const language::Signature& signature, const Views& views) const {
    language::Checked checked = language::check(*definition_, signature);
    declare_views(views, checked.program);
    return checked;
  }

  /// Arguments that are like some before them in all that a signature depends on are not checked again.
  std::shared_ptr<Module> module_to_call(const Arguments& arguments) override {
    CacheKey key;
    for (const auto& [name, argument] : arguments) {
      key.add_list(name);
      key.add_array(argument.array());
      const bool is_size =
          argument.array().shape().empty() && find_parameter(*parameters_, name).kind == Parameter::Kind::size;
      if (is_size) key.add(integer_argument(name, argument));
    }
    const Views views = views_of(arguments);
    key.add_views(views);
    return calls_.get(key.bytes(), [&] {
      // Ahead of the missing inputs, since one that is missing is often there under a misspelt name.
      const language::Signature signature = signature_of(*parameters_, arguments);
      require_inputs(definition_->written_parameters, arguments);
      return module_for(signature, views);
    });
  }

  struct Slot {
    Mutex mutex;
    std::shared_ptr<Module> module;
  };

  std::shared_ptr<const language::Definition> definition_;
  BindingState::Parameters parameters_;
  std::shared_ptr<const Backend> backend_;
  Recent<Slot> slots_{remembered_modules};
  Recent<Module> calls_{remembered_calls};
};

}  // namespace runtime

Function jit(std::string_view source, const Options& options) {
  const auto syntax = runtime::enter_compiler([&] {
    return language::parse({options.source_name, std::string(source)});
  });
  return Function(runtime::enter([&] { return std::make_shared<runtime::FunctionState>(syntax, options); }));
}

Function jit(const build::Program& program, const Options& options) {
  const auto syntax = runtime::enter_compiler([&] { return language::syntax_of(program, options.source_name); });
  return Function(runtime::enter([&] { return std::make_shared<runtime::FunctionState>(syntax, options); }));
}

Results Function::operator()(const Arguments& arguments) const {
  return runtime::enter([&] { return state_->call(arguments); });
}

Binding Function::bind(const Arguments& arguments) const {
  return runtime::Handles::make<Binding>(runtime::enter([&] { return state_->bind(arguments); }));
}

Function Function::vjp(const std::vector<std::string>& inputs) const {
  return runtime::FunctionState::derive(*this, {language::Derivation::Kind::vjp, inputs});
}

Function internal::vjp(const Function& function, const std::vector<std::string>& inputs, const std::string& prefix,
                       const std::vector<std::string>& unused) {
  return runtime::FunctionState::derive(function, {language::Derivation::Kind::vjp, inputs, prefix, unused});
}

Function internal::vmap(const Function& function, const std::vector<std::string>& inputs) {
  return runtime::FunctionState::derive(function, {language::Derivation::Kind::vmap, inputs});
}

std::shared_ptr<const internal::Exchange> internal::exchange_of(const Function& function) {
  return runtime::make_exchange(runtime::FunctionState::of(function));
}

void Function::compile(const Arguments& arguments) const {
  runtime::enter(
      [&] { state_->module_for(runtime::signature_of(parameters(), arguments), state_->views_of(arguments)); });
}

std::string Function::explain(const Arguments& arguments, Stage stage) const {
  return runtime::enter_compiler([&] { return state_->backend().lower(state_->check(arguments))->explain(stage); });
}

std::map<std::string, ArrayType> Function::array_types(const Arguments& arguments) const {
  const language::Checked checked = runtime::enter_compiler([&] { return state_->check(arguments); });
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
