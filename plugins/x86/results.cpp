#include "results.hpp"

#include <algorithm>
#include <stdexcept>

namespace arrayjit::x86 {

Results::Results(Builder& builder, const sdk::Body& body)
    : builder_(builder), body_(body), entries_(body.instructions.size()) {
  for (Id id = 0; id < entries_.size(); ++id) {
    for (const Id operand : body[id].operands) {
      if (operand == AJ_NO_OPERAND) continue;
      ++entries_[operand].uses;
      entries_[operand].last_user = id;
    }
  }
}

void Results::set(Id id, const Value& value) {
  Entry& entry = entries_[id];
  entry.operand = value.held().operand;
  entry.known = value.known;
  entry.is_half = value.is_half;
  entry.depth = builder_.depth();
}

void Results::set_mask(Id id, const Value& mask) {
  Entry& entry = entries_[id];
  entry.mask = mask.operand;
  entry.is_mask = true;
  entry.depth = builder_.depth();
}

void Results::set_address(Id id, Operand address) {
  entries_[id].address = address;
  entries_[id].stores = stores_;
}

void Results::set_piece(Id id, Id from, int which, const Value& piece) {
  Entry& entry = entries_[id];
  for (int at = 0; at * piece_bytes < body_.shape(id).bytes(); ++at) {
    entry.pieces[at] = (at == which ? piece : this->piece(from, at)).operand.base;
  }
  entry.depth = builder_.depth();
}

Value Results::value(Id id) {
  Entry& entry = entries_.at(id);
  if (!entry.operand) {
    entry.operand = builder_.at_depth(entry.depth, [&] {
      if (entry.is_mask) return to_lanes(mask(id)).operand;
      if (entry.pieces[0] == no_register) throw std::runtime_error("an operand is no value");
      std::vector<Value> pieces;
      for (int at = 0; at * piece_bytes < body_.shape(id).bytes(); ++at) pieces.push_back(piece(id, at));
      return join(pieces).operand;
    });
  }
  return {&builder_, body_.shape(id), entry.operand, entry.known, entry.is_half};
}

Value Results::source(Id id) {
  // An instruction on a narrower vector would read a whole piece.
  const Shape shape = body_.shape(id);
  const bool is_read_exactly = shape.bytes() >= (shape.lanes == 1 ? 4 : piece_bytes);
  return entries_.at(id).uses == 1 && is_read_exactly ? reloaded(id) : value(id);
}

Value Results::reloaded(Id id) {
  const Entry& entry = entries_.at(id);
  if (!entry.address || entry.stores != stores_ || entry.depth != builder_.depth()) return value(id);
  return {&builder_, body_.shape(id), entry.address};
}

Value Results::mask(Id id) {
  Entry& entry = entries_.at(id);
  const Shape shape = body_.shape(id);
  if (!entry.mask) {
    entry.mask =
        builder_.at_depth(entry.depth, [&] { return (shape.lanes == 1 ? spread : to_mask)(value(id)).operand; });
  }
  return {&builder_, shape, entry.mask, entry.known};
}

Value Results::piece(Id id, int which) {
  Entry& entry = entries_.at(id);
  if (entry.pieces.at(which) == no_register) {
    const int same = body_[id].op == AJ_OP_BROADCAST ? 0 : which;
    entry.pieces[which] =
        builder_.at_depth(entry.depth, [&] { return part_of(value(id), piece_bytes, same).operand.base; });
  }
  Shape shape = body_.shape(id);
  shape.lanes = std::min(shape.lanes, piece_bytes / shape.element_bytes());
  return {&builder_, shape, register_operand(entry.pieces[which], shape.bytes())};
}

bool Results::is_mask(Id id) const {
  const Entry& entry = entries_.at(id);
  const Shape shape = body_.shape(id);
  const bool is_uniform = shape.lanes > 1 && shape == sdk::mask_for(shape) && (entry.known == 0 || entry.known == -1);
  return entry.is_mask || is_uniform;
}

}  // namespace arrayjit::x86
