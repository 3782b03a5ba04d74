#include <set>

#include "language/language.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {
namespace {

Parameter::Kind parameter_kind(Declaration::Kind kind) {
  switch (kind) {
    case Declaration::Kind::in: return Parameter::Kind::in;
    case Declaration::Kind::out: return Parameter::Kind::out;
    case Declaration::Kind::inout: return Parameter::Kind::inout;
    default: return Parameter::Kind::index;
  }
}

}  // namespace

std::vector<Parameter> parameters(const Syntax& syntax) {
  std::multimap<std::uint32_t, Parameter> by_place;
  std::set<std::string> sizes_with_defaults;
  for (const Declaration& declared : syntax.declarations) {
    if (declared.kind == Declaration::Kind::size && declared.value) sizes_with_defaults.insert(declared.name);
    if (declared.kind == Declaration::Kind::size || declared.kind == Declaration::Kind::tmp) continue;
    Parameter parameter{declared.name, parameter_kind(declared.kind), declared.type};
    if (const auto used = syntax.subscripts.find(declared.name); used != syntax.subscripts.end())
      parameter.rank = used->second;
    if (declared.type) parameter.rank = declared.shape.size();
    parameter.has_default = declared.is_array() && declared.value;
    by_place.emplace(declared.place.offset, std::move(parameter));
  }
  for (const auto& [name, place] : syntax.sizes) {
    by_place.emplace(
        place.offset,
        Parameter{.name = name, .kind = Parameter::Kind::size, .has_default = sizes_with_defaults.contains(name)});
  }
  std::vector<Parameter> ordered;
  for (auto& [place, parameter] : by_place) ordered.push_back(std::move(parameter));
  return ordered;
}

}  // namespace arrayjit::language
