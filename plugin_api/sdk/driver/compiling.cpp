#include "sdk/argument_limit.hpp"
#include "sdk/driver/handles.hpp"
#include "sdk/printer.hpp"
#include "sdk/table.hpp"

namespace arrayjit::sdk::driver {
namespace {

/// What a kernel may take on every GPU of either vendor.
constexpr ArgumentLimit argument_limit{.bytes = 4096, .bytes_per_buffer = sizeof(void*)};

aj_error* describe_target(aj_instance* handle, const char* architecture, aj_target* target) {
  return guarded([&] {
    Instance& instance = behind(handle);
    aj_target described = instance.vendor->compiler().target(architecture);
    described.fingerprint = instance.keep(instance.identity + "\n" + architecture);
    described.optional_ops = AJ_OPTIONAL_OP_BIT(AJ_OP_ATOMIC_ADD) | AJ_OPTIONAL_OP_BIT(AJ_OP_SUBGROUP_SHUFFLE);
    described.types = types_up_to(AJ_F64);
    described.flags = AJ_TARGET_FAST_FMA;
    described.max_workgroup = 1024;  // On every GPU that either vendor's compiler knows.
    described.vector_registers = 255;
    fill(target, described);
  });
}

std::string source_of(const Instance& instance, const char* architecture, const aj_module& module) {
  const GpuCompiler& compiler = instance.vendor->compiler();
  return print(module, compiler.dialect(), static_cast<int>(compiler.target(architecture).vector_bytes));
}

aj_error* compile(aj_instance* instance, const char* architecture, const aj_module* module, aj_code** code) {
  return guarded([&] {
    argument_limit.check(*module);
    const std::string source = source_of(behind(instance), architecture, *module);
    // A module with no kernels has no code, and never reaches the vendor: hiprtc refuses an empty source.
    std::string bytes = module->kernel_count == 0 ? "" : code_of(behind(instance), architecture, source, Author::host);
    hand_over(std::make_unique<std::string>(std::move(bytes)), code);
  });
}

void release_code(aj_code* code) { delete &behind(code); }

aj_error* print_source(aj_instance* instance, const char* architecture, const aj_module* module, aj_bytes* text) {
  return guarded([&] { *text = make_bytes(source_of(behind(instance), architecture, *module)); });
}

aj_error* export_code(const aj_code* code, aj_bytes* bytes) {
  return guarded([&] { *bytes = make_bytes(behind(code)); });
}

aj_error* import_code(aj_instance* /*instance*/, const void* data, std::size_t length, aj_code** code) {
  return guarded([&] { hand_over(std::make_unique<std::string>(static_cast<const char*>(data), length), code); });
}

}  // namespace

std::string code_of(const Instance& instance, const std::string& architecture, const std::string& source,
                    Author author) {
  Compiled compiled = instance.vendor->compiler().compile(architecture, source, author);
  compiled.log.erase(compiled.log.find_last_not_of('\n') + 1);
  if (!compiled.log.empty()) instance.log(AJ_LOG_DEBUG, "the compiler's log:\n" + compiled.log);
  return std::move(compiled.code);
}

void add_compiling(aj_plugin& table) {
  table.describe_target = describe_target;
  table.compile = compile;
  table.release_code = release_code;
  table.print_source = print_source;
  table.export_code = export_code;
  table.import_code = import_code;
}

}  // namespace arrayjit::sdk::driver
