#include "language/check/builtins.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/nearest.hpp"
#include "core/types.hpp"
#include "language/fail.hpp"
#include "language/syntax/precedence.hpp"

namespace arrayjit::language {
namespace {

/// A function or operator being applied.
struct Application {
  Numbers& numbers;
  std::vector<Value> arguments;
  Location place;

  const Value& operator[](std::size_t i) const { return arguments[i]; }
  Value apply(Op op, std::vector<Value> operands) const { return numbers.apply(op, std::move(operands), place); }
};

/// An integer is whole already, and a float could not hold it.
template <Op Operation>
Value rounding(const Application& x) {
  return is_inexact(x.numbers.type_of(x[0])) ? x.apply(Operation, {x[0]}) : x.numbers.widen(x[0]);
}

Value real_part(const Application& x) { return x.apply(Op::real, {x[0]}); }
Value imaginary_part(const Application& x) { return x.apply(Op::imag, {x[0]}); }

Value conjugate(const Application& x) {
  if (!is_complex(x.numbers.type_of(x[0]))) return x[0];
  return x.apply(Op::complex, {real_part(x), x.apply(Op::negate, {imaginary_part(x)})});
}

/// Compares the size of a number with infinity, or those of both its parts.
template <Op Comparison, Op Join>
Value against_infinity(const Application& x) {
  const auto test = [&](const Value& part) {
    return x.apply(Comparison, {x.apply(Op::abs, {part}), Constant{std::numeric_limits<double>::infinity()}});
  };
  return is_complex(x.numbers.type_of(x[0])) ? x.apply(Join, {test(real_part(x)), test(imaginary_part(x))})
                                             : test(x[0]);
}

struct Builtin {
  std::string_view name;
  std::size_t arity;
  Value (*apply)(const Application&);
};

/// The functions that are more than the operation of their name.
constexpr auto builtins = std::to_array<Builtin>({
    {"+", 1, [](const Application& x) { return x.numbers.widen(x[0]); }},
    {">", 2,
     [](const Application& x) {
       return x.apply(Op::less, {x[1], x[0]});
     }},
    {">=", 2,
     [](const Application& x) {
       return x.apply(Op::less_equal, {x[1], x[0]});
     }},
    {"rsqrt", 1,
     [](const Application& x) {
       return x.apply(Op::divide, {Constant{1.0}, x.apply(Op::sqrt, {x[0]})});
     }},
    {"floor", 1, rounding<Op::floor>},
    {"ceil", 1, rounding<Op::ceil>},
    {"round", 1, rounding<Op::round>},
    {"trunc", 1, rounding<Op::trunc>},
    {"isnan", 1,
     [](const Application& x) {
       return x.apply(Op::not_equal, {x[0], x[0]});
     }},
    {"isinf", 1, against_infinity<Op::equal, Op::logical_or>},
    {"isfinite", 1, against_infinity<Op::less, Op::logical_and>},
    {"conj", 1, conjugate},
    {"angle", 1,
     [](const Application& x) {
       return x.apply(Op::atan2, {imaginary_part(x), real_part(x)});
     }},
    {"clamp", 3,
     [](const Application& x) {
       const Value raised = x.numbers.choose(Op::max, x[0], x[1], Tie::first, x.place);
       return x.numbers.choose(Op::min, raised, x[2], Tie::first, x.place);
     }},
    {"relu", 1,
     [](const Application& x) {
       return x.numbers.choose(Op::max, x[0], Constant{std::int64_t{0}}, Tie::second, x.place);
     }},
    {"pad", 2, nullptr},
    {"merged", 1, nullptr},
    {"grad", 2, nullptr},
});

struct Reduction {
  std::string_view name;
  Reducer reducer;
};

constexpr auto reductions = std::to_array<Reduction>({
    {"sum", Reducer::sum},
    {"prod", Reducer::prod},
    {"mean", Reducer::sum},
    {"var", Reducer::sum},
    {"logsumexp", Reducer::logsumexp},
    {"max", Reducer::max},
    {"min", Reducer::min},
    {"any", Reducer::max},
    {"all", Reducer::min},
    {"argmax", Reducer::argmax},
    {"argmin", Reducer::argmin},
});

/// Functions of other languages that are one letter from one of ours, and mean something else.
constexpr auto false_friends =
    std::to_array<std::string_view>({"add", "cosd", "cot", "erfi", "expm", "fmax", "logb", "logm", "logn", "mad", "mix",
                                     "nor", "ord", "sinc", "sind", "gamma", "sqr", "sqrtm", "tand"});

constexpr std::pair<std::string_view, std::string_view> other_spellings[] = {{"pow", "**"},
                                                                             {"arcsin", "asin"},
                                                                             {"arccos", "acos"},
                                                                             {"arctan", "atan"},
                                                                             {"arctan2", "atan2"},
                                                                             {"arcsinh", "asinh"},
                                                                             {"arccosh", "acosh"},
                                                                             {"arctanh", "atanh"},
                                                                             {"conjugate", "conj"},
                                                                             {"std", "sqrt(var[i](x[i]))"},
                                                                             {"cumsum", "sum[j < i + 1](x[j])"},
                                                                             {"cumprod", "prod[j < i + 1](x[j])"},
                                                                             {"median", "sort[j](x[j])[N // 2]"},
                                                                             {"topk", "argsort[j](-x[j])[r]"}};

const Reduction* find_reduction(std::string_view name) {
  const auto* found =
      std::find_if(reductions.begin(), reductions.end(), [&](const Reduction& entry) { return entry.name == name; });
  return found == reductions.end() ? nullptr : found;
}

/// The entry of a table with this name and arity, or null.
template <typename Table>
const auto* find_function(const Table& table, std::string_view name, std::size_t arity) {
  const auto found = std::find_if(table.begin(), table.end(),
                                  [&](const auto& entry) { return entry.arity == arity && entry.name == name; });
  return found == table.end() ? nullptr : &*found;
}

bool takes_more(std::string_view name) { return name == "min" || name == "max"; }

/// How many arguments a function, operator or cast takes. Zero for any other name.
std::size_t arity_of(std::string_view name) {
  for (std::size_t arity = 1; arity <= max_arity; ++arity) {
    if (find_function(builtins, name, arity) != nullptr || find_function(operations(), name, arity) != nullptr)
      return arity;
  }
  return dtype_named(name) ? 1 : 0;
}

}  // namespace

bool is_function(std::string_view name) { return arity_of(name) > 0; }

void check_call(const Source& source, const Term& call) {
  const std::string& name = call.name;
  const std::size_t given = call.operands.size();
  if (name == "pad" && given == 2 && call.operands[0].kind != Term::Kind::element) {
    fail(source, start_of(call.operands[0]), "the first argument of pad is an element of an array: pad(x[i - 1], 0)");
  }
  if (precedence_of(name, given) != Precedence::none || (given > 0 && given == arity_of(name))) return;
  if (takes_more(name) && given > 2) return;

  if (given == 1 && find_reduction(name) != nullptr) {
    fail(source, call.place, "{0} needs the indices that it runs over: {0}[i](...)", name);
  }
  if (is_sort(name))
    fail(source, call.place, "{0} needs the index that it runs over, and a rank: {0}[j](...)[r]", name);
  for (const auto& [unknown, spelling] : other_spellings) {
    if (name == unknown) fail(source, call.place, "unknown function '{}'; did you mean '{}'?", name, spelling);
  }
  if (!is_function(name)) {
    const bool is_meant = std::find(false_friends.begin(), false_friends.end(), name) != false_friends.end();
    std::vector<std::string> known;
    known.reserve(builtins.size() + operations().size());
    for (const Builtin& builtin : builtins) known.emplace_back(builtin.name);
    for (const OpTraits& operation : operations()) {
      if (operation.arity > 0) known.emplace_back(operation.name);
    }
    fail(source, call.place, "unknown function '{}'{}", name, is_meant ? "" : did_you_mean(name, known));
  }
  fail(source, call.place, "{} takes {}, not {}", name, counted(arity_of(name), "argument", "arguments"), given);
}

void check_reduction(const Source& source, const Term& reduction) {
  const std::string& name = reduction.name;
  if (find_reduction(name) == nullptr && !is_sort(name)) {
    if (name == "std") fail(source, reduction.place, "unknown reduction 'std'; did you mean 'sqrt(var[i](...))'?");
    std::vector<std::string> known{"sort", "argsort"};
    for (const Reduction& entry : reductions) known.emplace_back(entry.name);
    fail(source, reduction.place, "unknown reduction '{}'{}", name, did_you_mean(name, known));
  }
  const std::size_t indices = reduction.operands.size() - 1;
  if (indices == 0) fail(source, reduction.place, "{0} needs the indices that it runs over: {0}[i](...)", name);
  if (indices > 1 && (is_sort(name) || gives_position(reducer_named(name))))
    fail(source, reduction.place, "{} runs over one index, not {}", name, indices);
}

Reducer reducer_named(std::string_view name) { return find_reduction(name)->reducer; }

Value apply_builtin(Numbers& numbers, std::string_view name, std::vector<Value> arguments, Location place) {
  if (takes_more(name) && arguments.size() > 2) {
    Value chosen = arguments[0];
    for (const Value& next : std::span(arguments).subspan(1))
      chosen = numbers.choose(name == "min" ? Op::min : Op::max, chosen, next, Tie::pooled, place);
    return chosen;
  }
  if (const Builtin* builtin = find_function(builtins, name, arguments.size()))
    return builtin->apply({numbers, std::move(arguments), place});
  if (const OpTraits* operation = find_function(operations(), name, arguments.size()))
    return numbers.apply(operation->op, std::move(arguments), place);
  const DType type = *dtype_named(name);
  if (type != DType::boolean) numbers.require_room(type, arguments[0], "the result of this cast", place);
  return numbers.convert(arguments[0], type);
}

}  // namespace arrayjit::language
