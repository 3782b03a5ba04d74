#include <algorithm>

#include "value.hpp"

namespace arrayjit::x86 {
namespace {

using enum Mnemonic;

/// For each unit of a register, its place in two registers laid end to end, or `anything`.
using Pattern = std::vector<int>;
constexpr int anything = -1;

bool agrees(int& known, int wanted) {
  if (known == anything) known = wanted;
  return known == wanted;
}

/// The same in units that are so many times as large, or empty if it splits those.
Pattern coarser(const Pattern& fine, int factor) {
  Pattern coarse(fine.size() / factor, anything);
  for (int at = 0; at < std::ssize(fine); ++at) {
    if (fine[at] == anything) continue;
    if (fine[at] % factor != at % factor || !agrees(coarse[at / factor], fine[at] / factor)) return {};
  }
  return coarse;
}

/// The pattern of four that every piece follows with the same pieces of the sources, or empty.
Pattern within_pieces(const Pattern& words) {
  const int count = static_cast<int>(words.size());
  Pattern shared(4, anything);
  for (int at = 0; at < count; ++at) {
    if (words[at] == anything) continue;
    if (words[at] % count / 4 != at / 4 || !agrees(shared[at % 4], words[at] % 4 + words[at] / count * 4)) return {};
  }
  return shared;
}

template <typename Wanted>
bool follows(const Pattern& pattern, const Wanted& is_wanted) {
  for (int at = 0; at < std::ssize(pattern); ++at) {
    if (pattern[at] != anything && !is_wanted(at, pattern[at])) return false;
  }
  return !pattern.empty();
}

/// Whether the first half comes from the first source, and the rest from the second.
bool takes_a_half_of_each(const Pattern& pattern) {
  const int count = static_cast<int>(pattern.size());
  return follows(pattern, [&](int at, int from) { return from / count == 2 * at / count; });
}

/// An immediate with a field for each unit, that gives its place modulo `1 << bits`.
Operand fields_of(const Pattern& pattern, int bits) {
  int fields = 0;
  for (int at = 0; at < std::ssize(pattern); ++at) fields |= (std::max(pattern[at], 0) % (1 << bits)) << (bits * at);
  return immediate(fields);
}

/// With its sources exchanged.
Pattern mirrored(Pattern pattern) {
  const int count = static_cast<int>(pattern.size());
  for (int& from : pattern) from = from == anything ? from : (from + count) % (2 * count);
  return pattern;
}

/// Only what comes from the first source.
Pattern from_first(Pattern pattern) {
  std::ranges::replace_if(
      pattern, [&](int from) { return from >= std::ssize(pattern); }, anything);
  return pattern;
}

bool is_idle(const Pattern& pattern) { return std::ranges::count(pattern, anything) == std::ssize(pattern); }

Operand indices(const Value& like, std::uint8_t type, const Pattern& pattern) {
  return table(*like.builder, {type, static_cast<int>(pattern.size())}, pattern).operand;
}

/// Empty unless one instruction does it without a table. The sources are whole registers of bytes, here and below.
std::optional<Value> by_immediate(const Value& a, const Value& b, const Pattern& words) {
  const Pattern local = within_pieces(words);
  for (const int first : {0, 2}) {
    if (follows(local, [&](int at, int from) { return from == first + at / 2 + at % 2 * 4; })) {
      return a.apply(first == 0 ? vunpcklps : vunpckhps, {a.operand, b.operand});
    }
  }
  if (takes_a_half_of_each(local)) return a.apply(vshufps, {a.operand, b.operand, fields_of(local, 2)});

  const int count = static_cast<int>(words.size());
  if (count > 4 && follows(words, [&](int at, int from) { return from == at + (2 * at < count ? 0 : count / 2); })) {
    return join(std::array{part_of(a, 2 * count, 0), part_of(b, 2 * count, 0)});
  }
  const Pattern pieces = count > 4 ? coarser(words, 4) : Pattern{};
  if (a.builder->has_avx512 && takes_a_half_of_each(pieces)) {
    return a.apply(vshuff32x4, {a.operand, b.operand, fields_of(pieces, count / 8)});
  }
  if (a.builder->has_avx512 || pieces.empty()) return {};
  return a.apply(vperm2f128, {a.operand, b.operand, fields_of(pieces, 4)});
}

Value permute_words(const Value& a, const Pattern& words) {
  if (follows(words, std::equal_to{})) return a;
  if (const Pattern local = within_pieces(words); !local.empty()) {
    return a.apply(vpermilps, {a.operand, fields_of(local, 2)});
  }
  if (const Pattern pieces = coarser(words, 4); !pieces.empty()) {
    return a.builder->has_avx512 ? a.apply(vshuff32x4, {a.operand, a.operand, fields_of(pieces, a.shape.lanes / 32)})
                                 : a.apply(vperm2f128, {a.operand, a.operand, fields_of(pieces, 4)});
  }
  return a.apply(vpermps, {indices(a, AJ_I32, words), a.operand});
}

Value shuffle_words(const Value& a, const Value& b, const Pattern& words) {
  const Pattern of_a = from_first(words);
  const Pattern of_b = from_first(mirrored(words));
  if (is_idle(of_b)) return permute_words(a, of_a);
  if (is_idle(of_a)) return permute_words(b, of_b);

  const bool is_blend = follows(of_a, std::equal_to{}) && follows(of_b, std::equal_to{});
  if (!is_blend || a.builder->has_avx512) {
    if (const auto made = by_immediate(a, b, words)) return *made;
    if (const auto made = by_immediate(b, a, mirrored(words))) return *made;
  }
  if (a.builder->has_avx512) return a.update(vpermt2ps, {indices(a, AJ_I32, words), b.operand});
  Pattern sources;
  for (const int from : of_b) sources.push_back(from == anything ? 0 : 1);
  return a.apply(vblendps, {permute_words(a, of_a).operand, permute_words(b, of_b).operand, fields_of(sources, 1)});
}

/// Each source is shuffled within its pieces, as it is and with them exchanged. An index of `anything` gives zero.
Value shuffle_bytes(const Value& a, const Value& b, const Pattern& bytes) {
  const int count = static_cast<int>(bytes.size());
  if (a.builder->has_avx512 && count > piece_bytes) {
    return a.update(vpermt2w, {indices(a, AJ_I16, coarser(bytes, 2)), b.operand});
  }
  std::optional<Value> result;
  for (int source = 0; source < 2 * count / piece_bytes; ++source) {
    Pattern taken(count, anything);
    for (int at = 0; at < count; ++at) {
      const bool is_here = bytes[at] != anything && ((bytes[at] ^ at) / piece_bytes) == source;
      if (is_here) taken[at] = bytes[at] % piece_bytes;
    }
    if (is_idle(taken)) continue;
    Value from = source * piece_bytes < count ? a : b;
    if (source * piece_bytes % count != 0) from = permute_words(from, {4, 5, 6, 7, 0, 1, 2, 3});
    const Value part = a.apply(vpshufb, {from.operand, indices(a, AJ_I8, taken)});
    result = result ? a.apply(vorps, {result->operand, part.operand}) : part;
  }
  return result.value();
}

/// `bytes` covers a whole register, of which only the first `needed` matter.
Value shuffle_registers(const Value& a, const Value& b, Pattern bytes, int needed) {
  const int count = static_cast<int>(bytes.size());
  if (is_idle(from_first(bytes))) return shuffle_registers(b, a, mirrored(bytes), needed);
  if (needed < count && count > piece_bytes && is_idle(from_first(mirrored(bytes)))) {
    bytes.resize(count / 2);
    return shuffle_registers(part_of(a, count / 2, 0), part_of(a, count / 2, 1), bytes, needed);
  }
  const Pattern words = coarser(bytes, 4);
  return words.empty() ? shuffle_bytes(a, b, bytes) : shuffle_words(a, b, words);
}

}  // namespace

Value shuffle(const Value& a, const Value& b, std::span<const std::uint8_t> lanes) {
  const Shape shape{a.shape.type, static_cast<int>(lanes.size())};
  const int size = shape.element_bytes();
  const int count = std::max({a.shape.bytes(), shape.bytes(), piece_bytes});
  const int second = a.operand.base == b.operand.base ? 0 : count;
  Pattern bytes(count, anything);
  for (int at = 0; at < shape.bytes(); ++at) {
    const int lane = lanes[at / size];
    bytes[at] = lane % a.shape.lanes * size + at % size + (lane < a.shape.lanes ? 0 : second);
  }
  const auto whole = [&](const Value& source) { return Value{a.builder, {AJ_U8, count}, source.operand.sized(count)}; };
  return {a.builder, shape, shuffle_registers(whole(a), whole(b), bytes, shape.bytes()).operand.sized(shape.bytes())};
}

}  // namespace arrayjit::x86
