#include "language/check/builtins.hpp"

#include <algorithm>
#include <array>

#include "core/nearest.hpp"
#include "core/types.hpp"
#include "language/fail.hpp"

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

template <Op Operation>
Value direct(const Application& x) {
  return x.apply(Operation, x.arguments);
}

template <Op Operation>
Value swapped(const Application& x) {
  return x.apply(Operation, {x[1], x[0]});
}

/// An integer is whole already, and a float could not hold it.
template <Op Operation>
Value rounding(const Application& x) {
  return is_float(x.numbers.type_of(x[0])) ? direct<Operation>(x) : x.numbers.widen(x[0]);
}

struct Builtin {
  std::string_view name;
  std::size_t arity;
  Value (*apply)(const Application&);
};

constexpr auto builtins = std::to_array<Builtin>({
    {"+", 2, direct<Op::add>},
    {"-", 2, direct<Op::subtract>},
    {"*", 2, direct<Op::multiply>},
    {"/", 2, direct<Op::divide>},
    {"//", 2, direct<Op::floor_divide>},
    {"%", 2, direct<Op::modulo>},
    {"**", 2, direct<Op::power>},
    {"+", 1, [](const Application& x) { return x.numbers.widen(x[0]); }},
    {"-", 1, direct<Op::negate>},
    {"<", 2, direct<Op::less>},
    {"<=", 2, direct<Op::less_equal>},
    {">", 2, swapped<Op::less>},
    {">=", 2, swapped<Op::less_equal>},
    {"==", 2, direct<Op::equal>},
    {"!=", 2, direct<Op::not_equal>},
    {"and", 2, direct<Op::logical_and>},
    {"or", 2, direct<Op::logical_or>},
    {"not", 1, direct<Op::logical_not>},

    {"abs", 1, direct<Op::abs>},
    {"sign", 1, direct<Op::sign>},
    {"sqrt", 1, direct<Op::sqrt>},
    {"rsqrt", 1,
     [](const Application& x) {
       return x.apply(Op::divide, {Constant{1.0}, direct<Op::sqrt>(x)});
     }},
    {"exp", 1, direct<Op::exp>},
    {"exp2", 1, direct<Op::exp2>},
    {"expm1", 1, direct<Op::expm1>},
    {"log", 1, direct<Op::log>},
    {"log2", 1, direct<Op::log2>},
    {"log1p", 1, direct<Op::log1p>},
    {"sin", 1, direct<Op::sin>},
    {"cos", 1, direct<Op::cos>},
    {"tan", 1, direct<Op::tan>},
    {"atan2", 2, direct<Op::atan2>},
    {"tanh", 1, direct<Op::tanh>},
    {"erf", 1, direct<Op::erf>},
    {"floor", 1, rounding<Op::floor>},
    {"ceil", 1, rounding<Op::ceil>},
    {"round", 1, rounding<Op::round>},
    {"trunc", 1, rounding<Op::trunc>},
    {"isnan", 1,
     [](const Application& x) {
       return x.apply(Op::not_equal, {x[0], x[0]});
     }},
    {"fma", 3, direct<Op::fma>},

    {"max", 2, direct<Op::max>},
    {"min", 2, direct<Op::min>},
    {"clamp", 3, [](const Application& x) { return x.apply(Op::min, {x.apply(Op::max, {x[0], x[1]}), x[2]}); }},
    {"relu", 1, [](const Application& x) { return x.apply(Op::max, {x[0], Constant{std::int64_t{0}}}); }},
    {"sigmoid", 1, direct<Op::sigmoid>},
    {"where", 3, direct<Op::select>},
    {"pad", 2, nullptr},
    {"merged", 1, nullptr},

    {"uniform", 2, direct<Op::uniform>},
    {"normal", 2, direct<Op::normal>},
});

struct Reduction {
  std::string_view name;
  Reducer reducer;
};

constexpr auto reductions = std::to_array<Reduction>({
    {"sum", Reducer::sum},
    {"prod", Reducer::prod},
    {"mean", Reducer::sum},
    {"max", Reducer::max},
    {"min", Reducer::min},
    {"any", Reducer::max},
    {"all", Reducer::min},
    {"argmax", Reducer::argmax},
    {"argmin", Reducer::argmin},
});

/// Functions of other languages that are one letter from one of ours, and mean something else.
constexpr auto false_friends = std::to_array<std::string_view>(
    {"add", "cosd", "cosh", "cot", "erfc", "erfi", "expm", "fmax", "logb",  "logm", "logn",
     "mad", "mix",  "nor",  "ord", "sinc", "sind", "sinh", "sqr",  "sqrtm", "tand"});

/// The first entry of a table with this name, or null.
template <typename Entry, std::size_t Size>
const Entry* find_named(const std::array<Entry, Size>& table, std::string_view name) {
  for (const Entry& entry : table) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

const Builtin* find_builtin(std::string_view name, std::size_t arity) {
  for (const Builtin& builtin : builtins) {
    if (builtin.arity == arity && builtin.name == name) return &builtin;
  }
  return nullptr;
}

template <typename Table>
std::string nearest_in(const Table& table, std::string_view name) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.emplace_back(entry.name);
  return did_you_mean(name, names);
}

}  // namespace

bool is_function(std::string_view name) { return find_named(builtins, name) != nullptr || dtype_named(name); }

void check_call(const Source& source, const Term& call) {
  const std::string& name = call.name;
  const std::size_t given = call.operands.size();
  if (name == "pad" && given == 2 && call.operands[0].kind != Term::Kind::element) {
    fail(source, start_of(call.operands[0]), "the first argument of pad is an element of an array: pad(x[i - 1], 0)");
  }
  if (find_builtin(name, given) != nullptr || (given == 1 && dtype_named(name))) return;

  if (given == 1 && find_named(reductions, name) != nullptr) {
    fail(source, call.place, "{0} needs the indices that it runs over: {0}[i](...)", name);
  }
  if (name == "pow") fail(source, call.place, "unknown function 'pow'; did you mean '**'?");
  if (!is_function(name)) {
    const bool is_meant = std::find(false_friends.begin(), false_friends.end(), name) != false_friends.end();
    fail(source, call.place, "unknown function '{}'{}", name, is_meant ? "" : nearest_in(builtins, name));
  }
  const std::size_t arity = dtype_named(name) ? 1 : find_named(builtins, name)->arity;
  fail(source, call.place, "{} takes {}, not {}", name, counted(arity, "argument", "arguments"), given);
}

void check_reduction(const Source& source, const Term& reduction) {
  const std::string& name = reduction.name;
  const Reduction* found = find_named(reductions, name);
  if (found == nullptr) fail(source, reduction.place, "unknown reduction '{}'{}", name, nearest_in(reductions, name));
  const std::size_t indices = reduction.operands.size() - 1;
  if (indices == 0) fail(source, reduction.place, "{0} needs the indices that it runs over: {0}[i](...)", name);
  if (indices > 1 && found->reducer >= Reducer::argmax)
    fail(source, reduction.place, "{} runs over one index, not {}", name, indices);
}

Reducer reducer_named(std::string_view name) { return find_named(reductions, name)->reducer; }

Value apply_builtin(Numbers& numbers, std::string_view name, std::vector<Value> arguments, Location place) {
  const Builtin* builtin = find_builtin(name, arguments.size());
  if (builtin == nullptr) return numbers.convert(arguments[0], *dtype_named(name));
  return builtin->apply({numbers, std::move(arguments), place});
}

}  // namespace arrayjit::language
