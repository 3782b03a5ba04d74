#include "language/ir/expr.hpp"

#include <stdexcept>

namespace arrayjit::language {

OpTraits traits_of(Op op) {
  using enum OpKind;
  switch (op) {
    case Op::constant: return {"constant", structure};
    case Op::index: return {"index", structure};
    case Op::run_index: return {"run_index", structure};
    case Op::load: return {"load", structure};
    case Op::previous: return {"previous", structure};
    case Op::checked: return {"checked", structure};
    case Op::reduce: return {"reduce", structure};
    case Op::compensated_add: return {"compensated_add", structure};
    case Op::match: return {"match", structure};
    case Op::cast: return {"cast", cast};
    case Op::select: return {"where", select};
    case Op::logical_and: return {"and", logic};
    case Op::logical_or: return {"or", logic};
    case Op::logical_not: return {"not", logic};
    case Op::less: return {"<", comparison};
    case Op::less_equal: return {"<=", comparison};
    case Op::equal: return {"==", comparison};
    case Op::not_equal: return {"!=", comparison};
    case Op::negate: return {"-", arithmetic};
    case Op::abs: return {"abs", arithmetic};
    case Op::sign: return {"sign", arithmetic};
    case Op::add: return {"+", arithmetic};
    case Op::subtract: return {"-", arithmetic};
    case Op::multiply: return {"*", arithmetic};
    case Op::floor_divide: return {"//", arithmetic};
    case Op::modulo: return {"%", arithmetic};
    case Op::power: return {"**", arithmetic};
    case Op::min: return {"min", arithmetic};
    case Op::max: return {"max", arithmetic};
    case Op::divide: return {"/", real};
    case Op::fma: return {"fma", real};
    case Op::sqrt: return {"sqrt", real};
    case Op::floor: return {"floor", real};
    case Op::ceil: return {"ceil", real};
    case Op::round: return {"round", real};
    case Op::trunc: return {"trunc", real};
    case Op::exp: return {"exp", real};
    case Op::exp2: return {"exp2", real};
    case Op::expm1: return {"expm1", real};
    case Op::log: return {"log", real};
    case Op::log2: return {"log2", real};
    case Op::log1p: return {"log1p", real};
    case Op::sin: return {"sin", real};
    case Op::cos: return {"cos", real};
    case Op::tan: return {"tan", real};
    case Op::atan2: return {"atan2", real};
    case Op::tanh: return {"tanh", real};
    case Op::erf: return {"erf", real};
    case Op::sigmoid: return {"sigmoid", real};
    case Op::uniform: return {"uniform", random};
    case Op::normal: return {"normal", random};
  }
  throw std::logic_error("not an operation");
}

std::string_view name_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum: return "sum";
    case Reducer::prod: return "prod";
    case Reducer::max: return "max";
    case Reducer::min: return "min";
    case Reducer::argmax: return "argmax";
    case Reducer::argmin: return "argmin";
  }
  throw std::logic_error("not a reducer");
}

}  // namespace arrayjit::language
