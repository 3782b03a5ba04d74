#include "sdk/printer.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <map>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string_view>
#include <unordered_set>

#include "sdk/legalize.hpp"

namespace arrayjit::sdk {
namespace {

// ---- Names ---------------------------------------------------------------------------------------------------------

std::string type_name(Shape shape) {
  const char* element = shape.type == AJ_BOOL ? "flag" : traits_of(shape.type).name;
  return element + (shape.lanes == 1 ? "" : "x" + std::to_string(shape.lanes));
}

std::string value_name(Id id) { return "v" + std::to_string(id); }

/// Whether lanes of u64 have plainly been cut to 32 bits.
bool is_half(const Body& body, Id id) {
  const aj_instruction& instruction = body[id];
  if (instruction.op == AJ_OP_BROADCAST) return is_half(body, instruction.operands[0]);
  const auto has = [&](int operand, std::int64_t constant) {
    return body[instruction.operands[operand]].op == AJ_OP_CONSTANT &&
           body[instruction.operands[operand]].imm == constant;
  };
  return instruction.op == AJ_OP_SHR ? has(1, 32)
                                     : instruction.op == AJ_OP_AND && (has(0, UINT32_MAX) || has(1, UINT32_MAX));
}

/// What a `Rule::pattern` is matched against.
std::string operation_name(const Body& body, const aj_instruction& instruction) {
  std::string name = op_name(instruction.op) + "_" + type_name(shape_of(instruction));
  if (instruction.op == AJ_OP_LOAD || instruction.op == AJ_OP_STORE) {
    const Id guard = instruction.operands[guard_operand(instruction)];
    return guard == AJ_NO_OPERAND ? name : name + "_if_" + type_name(body.shape(guard));
  }
  const Id first = instruction.operands[0];
  if (instruction.op == AJ_OP_MUL && instruction.type == AJ_U64 && instruction.lanes > 1 && is_half(body, first) &&
      is_half(body, instruction.operands[1])) {
    return name + "_of_halves";
  }
  if (first == AJ_NO_OPERAND || body.shape(first) == shape_of(instruction)) return name;
  return name + "_of_" + type_name(body.shape(first));
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// A user's words, with nothing left that could end a comment.
std::string sanitized(const char* hint) {
  constexpr std::size_t longest = 100;
  std::string text(std::string_view(hint == nullptr ? "" : hint).substr(0, longest));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return !is_word_character(c) && c != ','; }, ' ');
  return text;
}

// ---- Constants -----------------------------------------------------------------------------------------------------

/// Unlike `printf` and streams, this ignores the locale.
template <typename... Arguments>
std::string digits(Arguments... arguments) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), arguments...).ptr};
}

/// `long` has 64 bits in every dialect, while OpenCL reserves `long long` for 128.
std::string literal(const aj_instruction& constant) {
  const int unused = 64 - 8 * shape_of(constant).element_bytes();
  const std::uint64_t high = static_cast<std::uint64_t>(constant.imm) << unused;
  if (constant.type != AJ_BOOL && !shape_of(constant).is_signed_integer()) {
    return "0x" + digits(high >> unused, 16) + (unused == 0 ? "ul" : "u");
  }
  const std::int64_t value = static_cast<std::int64_t>(high) >> unused;
  // C has no negative literals, and the lowest number has no positive counterpart.
  if (value == INT64_MIN) return "(" + digits(value + 1) + "l - 1)";
  return digits(value) + (unused == 0 ? "l" : "");
}

/// For the reader, what a float constant's bits mean.
std::string remark(const aj_instruction& instruction) {
  if (instruction.op != AJ_OP_CONSTANT || !shape_of(instruction).is_float()) return "";
  if (instruction.type == AJ_F64) return "  // " + digits(std::bit_cast<double>(instruction.imm));
  return "  // " + digits(std::bit_cast<float>(static_cast<std::uint32_t>(instruction.imm)));
}

std::string immediate(const Body& body, const aj_instruction& instruction) {
  if (instruction.op == AJ_OP_CONSTANT) return literal(instruction);
  if (instruction.op != AJ_OP_SHUFFLE) return digits(instruction.imm);
  std::string lanes;
  for (const int lane : std::span(body.lane_table).subspan(instruction.imm, instruction.lanes)) {
    lanes += (lanes.empty() ? "" : ", ") + digits(lane);
  }
  return lanes;
}

// ---- Rules ---------------------------------------------------------------------------------------------------------

using Placeholders = std::initializer_list<std::pair<char, std::string>>;

/// Replaces the placeholders that it is given, and leaves the others.
std::string substitute(std::string_view text, const Placeholders& placeholders) {
  std::string result;
  result.reserve(2 * text.size());
  for (std::size_t at = text.find('$'); at < text.size() && at + 1 < text.size(); at = text.find('$')) {
    const auto* found = std::ranges::find(placeholders, text[at + 1], &Placeholders::value_type::first);
    if (found == placeholders.end()) {
      result += text.substr(0, at + 1);
      text.remove_prefix(at + 1);
    } else {
      result.append(text.substr(0, at)).append(found->second);
      text.remove_prefix(at + 2);
    }
  }
  result += text;
  return result;
}

/// A rule's text for one shape: only the operands and the immediate are left open.
std::string specialize(std::string text, Shape shape, int lanes, const Dialect& dialect) {
  for (auto open = text.find("${"); open != std::string::npos; open = text.find("${")) {
    const std::size_t length = text.find('}', open) - open;
    std::string repeated;
    for (int lane = 0; lane < lanes; ++lane) {
      repeated += (lane == 0 ? "" : ", ") + substitute(text.substr(open + 2, length - 2), {{'l', digits(lane)}});
    }
    text.replace(open, length + 1, repeated);
  }
  return substitute(text, {{'T', type_name(shape)},
                           {'E', type_name({shape.type})},
                           {'U', type_name(unsigned_for(shape))},
                           {'f', shape.type == AJ_F32 ? dialect.f32_suffix : ""}});
}

/// The declarations that `code` needs, directly or through each other.
std::string declarations_for(std::string_view code, const Dialect& dialect) {
  std::unordered_set<std::string_view> used;
  const auto note_words = [&](std::string_view text) {
    for (auto at = text.begin(); at != text.end();) {
      const auto word = std::find_if(at, text.end(), is_word_character);
      at = std::find_if_not(word, text.end(), is_word_character);
      used.emplace(word, at);
    }
  };
  note_words(code);
  std::string needed;
  for (std::size_t at = dialect.declarations.size(); at-- > 0;) {
    const auto& [name, text] = dialect.declarations[at];
    if (!used.contains(name)) continue;
    note_words(text);
    needed.insert(0, text + "\n");
  }
  return needed;
}

// ---- Kernels -------------------------------------------------------------------------------------------------------

std::string parameter_list(const aj_kernel& kernel, const Dialect& dialect) {
  std::string list;
  const auto add = [&](const std::string& parameter, std::uint32_t count) {
    for (std::uint32_t number = 0; number < count; ++number) {
      list += (list.empty() ? "" : ", ") + substitute(parameter, {{'i', digits(number)}});
    }
  };
  add(dialect.buffer_parameter, kernel.buffer_count);
  add(dialect.scalar_parameter, kernel.scalar_count);
  return list;
}

class Printer {
public:
  explicit Printer(const Dialect& dialect) : dialect_(dialect) {}

  void add_kernel(const std::string& name, const aj_kernel& kernel, const Body& body) {
    const Placeholders head = {{'k', name}, {'p', parameter_list(kernel, dialect_)}, {'w', digits(kernel.workgroup)}};
    kernels_ += "\n/* " + sanitized(kernel.hint) + " */\n" + substitute(dialect_.kernel_begin, head);
    depth_ = std::ranges::count(dialect_.kernel_end, '}');
    if (kernel.scratch_bytes != 0 && !dialect_.scratch.empty()) {
      add_line(substitute(dialect_.scratch, {{'i', digits(kernel.scratch_bytes)}}) + ";");
    }
    for (Id id = 0; id < body.instructions.size(); ++id) add_instruction(body, id);
    kernels_ += dialect_.kernel_end;
  }

  std::string finish() const {
    const std::string code = macros_ + kernels_;
    return dialect_.preamble + declarations_for(code, dialect_) + code;
  }

private:
  void add_line(const std::string& text) { kernels_.append(2 * depth_, ' ').append(text).append("\n"); }

  void add_instruction(const Body& body, Id id) {
    const aj_instruction& instruction = body[id];
    const auto& [a, b, c, d] = instruction.operands;
    const Placeholders values = {{'v', value_name(id)}, {'i', immediate(body, instruction)},
                                 {'a', value_name(a)},  {'b', value_name(b)},
                                 {'c', value_name(c)},  {'d', value_name(d)}};

    const int op = instruction.op;
    if (op == AJ_OP_END_LOOP || op == AJ_OP_ELSE || op == AJ_OP_END_IF) --depth_;
    add_line(substitute(statement(body, instruction), values) + remark(instruction));
    if (op == AJ_OP_LOOP || op == AJ_OP_IF || op == AJ_OP_ELSE) ++depth_;
  }

  std::string statement(const Body& body, const aj_instruction& instruction) {
    switch (instruction.op) {
      case AJ_OP_LOOP: return "for (i64 $v = $a; $v < $b; $v += $i) {";
      case AJ_OP_IF: return "if ($a) {";
      case AJ_OP_ELSE: return "} else {";
      case AJ_OP_BREAK_IF: return "if ($a) break;";
      case AJ_OP_END_LOOP:
      case AJ_OP_END_IF: return "}";
      case AJ_OP_STORE:
      case AJ_OP_SET:
      case AJ_OP_PREFETCH:
      case AJ_OP_BARRIER:
      case AJ_OP_ATOMIC_ADD:
      case AJ_OP_BUFFER:
      case AJ_OP_SCRATCH:
      case AJ_OP_WORKGROUP_BUFFER: return expression(body, instruction) + ";";
      default: return type_name(shape_of(instruction)) + " $v = " + expression(body, instruction) + ";";
    }
  }

  const std::string& expression(const Body& body, const aj_instruction& instruction) {
    const auto [entry, is_new] = expressions_.try_emplace(operation_name(body, instruction));
    if (is_new) {
      const int lanes = instruction.op == AJ_OP_ANY ? body[instruction.operands[0]].lanes : instruction.lanes;
      entry->second = define(entry->first, instruction, lanes);
    }
    return entry->second;
  }

  /// The rules that may apply to an operation: all but the last have a condition.
  std::vector<const Rule*> rules_for(const std::string& name) const {
    std::vector<const Rule*> rules;
    for (const Rule& rule : dialect_.rules) {
      if (fnmatch(rule.pattern.c_str(), name.c_str(), 0) != 0) continue;
      rules.push_back(&rule);
      if (rule.condition.empty()) return rules;
    }
    throw std::runtime_error("this target has no operation " + name);
  }

  /// An operation's text, or a call to a new macro if it has conditions to test or would be long.
  std::string define(const std::string& name, const aj_instruction& instruction, int lanes) {
    const std::vector<const Rule*> rules = rules_for(name);
    const auto text_of = [&](const Rule* rule) {
      return specialize(rule->text, shape_of(instruction), lanes, dialect_);
    };
    if (rules.size() == 1 && rules[0]->text.find("${") == std::string::npos) return text_of(rules[0]);

    std::string arguments;
    for (int i = 0; i < 4 && instruction.operands[i] != AJ_NO_OPERAND; ++i) {
      arguments += {'$', static_cast<char>('a' + i), ',', ' '};
    }
    if (rules.back()->text.find("$i") != std::string::npos) arguments += "$i, ";
    std::string call = name + "(" + arguments.substr(0, arguments.rfind(',')) + ")";

    const Placeholders parameters = {{'a', "a"}, {'b', "b"}, {'c', "c"}, {'d', "d"}};
    const std::string head = "#define " + substitute(call, {{'i', "..."}}) + " ";
    for (const Rule* rule : rules) {
      if (rule != rules.back()) macros_ += (rule == rules.front() ? "#if " : "#elif ") + rule->condition + "\n";
      if (rule == rules.back() && rule != rules.front()) macros_ += "#else\n";
      macros_ += substitute(head + substitute(text_of(rule), {{'i', "__VA_ARGS__"}}), parameters) + "\n";
    }
    if (rules.size() > 1) macros_ += "#endif\n";
    return call;
  }

  const Dialect& dialect_;
  std::map<std::string, std::string> expressions_;  ///< By operation name.
  std::string macros_;
  std::string kernels_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string kernel_name(std::size_t position) { return "kernel_" + std::to_string(position); }

std::string print(const aj_module& module, const Dialect& dialect, int vector_bytes) {
  std::vector<std::uint32_t> all(module.kernel_count);
  std::iota(all.begin(), all.end(), 0);
  return print(module, all, dialect, vector_bytes);
}

std::string print(const aj_module& module, std::span<const std::uint32_t> positions, const Dialect& dialect,
                  int vector_bytes) {
  Printer printer(dialect);
  for (const std::uint32_t position : positions) {
    const aj_kernel& kernel = *module.kernels[position];
    printer.add_kernel(kernel_name(position), kernel, legalize(kernel, vector_bytes));
  }
  return printer.finish();
}

}  // namespace arrayjit::sdk
