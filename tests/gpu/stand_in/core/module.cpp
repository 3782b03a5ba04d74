#include "core/module.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "core/status.hpp"
#include "sdk/library.hpp"

namespace arrayjit::stand_in {
namespace {

template <typename T>
std::vector<T> read_array(const char* from, std::size_t count) {
  std::vector<T> items(count);
  std::memcpy(items.data(), from, count * sizeof(T));
  return items;
}

std::multimap<std::string, Elf64_Sym> variables_of(const char* image, const std::vector<Elf64_Shdr>& sections) {
  std::multimap<std::string, Elf64_Sym> variables;
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB) continue;
    const char* names = image + sections[table.sh_link].sh_offset;
    for (const auto& symbol : read_array<Elf64_Sym>(image + table.sh_offset, table.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size > 0) {
        variables.emplace(names + symbol.st_name, symbol);
      }
    }
  }
  return variables;
}

}  // namespace

std::size_t Kernel::shared_bytes() const {
  std::size_t total = 0;
  for (const Bytes variable : shared) total += variable.size();
  return total;
}

Module::Module(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  require(bytes != nullptr && std::strncmp(bytes, ELFMAG, SELFMAG) == 0, Status::invalid_image, "not a module");
  const auto header = read_array<Elf64_Ehdr>(bytes, 1)[0];
  const auto sections = read_array<Elf64_Shdr>(bytes + header.e_shoff, header.e_shnum);
  const auto variables = variables_of(bytes, sections);
  const auto state_symbol = variables.find("stand_in_state");
  require(state_symbol != variables.end(), Status::invalid_image, "not a module from the stand-in compiler");

  // The table of sections comes last.
  library_ = sdk::load_library({bytes, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)});
  auto* state = static_cast<State*>(library_->find("stand_in_state"));
  std::byte* base = reinterpret_cast<std::byte*>(state) - state_symbol->second.st_value;

  constexpr std::string_view entry_prefix = "stand_in_kernel_";
  std::map<std::string, Kernel*> owners;  // By how the mangled names of their static variables start.
  for (const auto& [symbol, unused] : variables) {
    if (!symbol.starts_with(entry_prefix)) continue;
    const std::string name = symbol.substr(entry_prefix.size());
    if (library_->find(name) == nullptr) continue;
    kernels_[name] = {static_cast<const Entry*>(library_->find(symbol)), state};
    owners["_ZZ" + std::to_string(name.size()) + name + "E"] = &kernels_[name];
  }

  for (const auto& [name, symbol] : variables) {
    if (name.starts_with(entry_prefix)) continue;
    const Bytes variable(base + symbol.st_value, symbol.st_size);
    const bool is_shared = name.starts_with("_ZZ") && sections[symbol.st_shndx].sh_type == SHT_NOBITS;
    const auto owner = std::find_if(owners.begin(), owners.end(),
                                    [&name = name](const auto& entry) { return name.starts_with(entry.first); });
    for (auto& [unused, kernel] : kernels_) {
      if (owner == owners.end() || owner->second == &kernel) {
        (is_shared ? kernel.shared : kernel.globals).push_back(variable);
      }
    }
  }
  for (const Elf64_Shdr& section : sections) {
    if ((section.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) != SHF_ALLOC) continue;
    for (auto& [unused, kernel] : kernels_) kernel.globals.emplace_back(base + section.sh_addr, section.sh_size);
  }
}

}  // namespace arrayjit::stand_in
