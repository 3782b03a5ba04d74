#include "language/einsum/notation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

/// As in NumPy 2, and as many factors as the compiler finds an order for.
constexpr std::size_t max_operands = 64;

struct Subscript {
  Label label;
  Location place;
};

/// The subscripts of one operand, or of the output.
struct WrittenTerm {
  Location place;
  std::vector<Subscript> subscripts = {};
  std::optional<std::size_t> ellipsis = {};  ///< How many letters come before it.
  Location ellipsis_place = {};

  void expand_ellipsis(std::size_t axes) {
    for (Label label = -1; label >= -static_cast<Label>(axes); --label) {
      subscripts.insert(subscripts.begin() + static_cast<std::ptrdiff_t>(*ellipsis), {label, ellipsis_place});
    }
  }
};

std::string shown_label(Label label) { return label < 0 ? "an axis of '...'" : fmt::format("label '{:c}'", label); }

class NotationReader {
public:
  explicit NotationReader(std::string_view subscripts) : source_{"einsum", std::string(subscripts)} {}

  Notation read(std::span<const Shape> operands, const std::optional<Shape>& out) && {
    std::vector<WrittenTerm> inputs{term()};
    while (accept(",")) inputs.push_back(term());
    const Location end_of_inputs = here();
    const std::optional<WrittenTerm> output = accept("->") ? std::optional(term()) : std::nullopt;
    if (offset_ < source_.text.size()) unexpected(output.has_value());
    if (inputs.size() != operands.size()) {
      fail(source_, inputs.size() > operands.size() ? inputs[operands.size()].place : end_of_inputs,
           "the subscripts are for {}, but {} given", counted(inputs.size(), "operand", "operands"),
           counted(operands.size(), "was", "were"));
    }
    if (inputs.size() > max_operands) {
      fail(source_, inputs[max_operands].place, "there may be up to {} operands", max_operands);
    }

    for (std::size_t i = 0; i < inputs.size(); ++i) add_operand(std::move(inputs[i]), operands[i]);
    const WrittenTerm result = output ? explicit_result(*output) : implicit_result(end_of_inputs);
    for (const Subscript& subscript : result.subscripts) notation_.result.push_back(subscript.label);
    if (out) match_out(result, *out);
    return std::move(notation_);
  }

private:
  Location here() const { return {offset_}; }

  bool accept(std::string_view text) {
    const bool is_next = std::string_view(source_.text).substr(offset_).starts_with(text);
    if (is_next) offset_ += text.size();
    return is_next;
  }

  WrittenTerm term() {
    WrittenTerm written{here()};
    while (true) {
      const Location place = here();
      const char next = source_.text[offset_];
      if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
        written.subscripts.push_back({next, place});
        ++offset_;
      } else if (accept("...")) {
        if (written.ellipsis) fail(source_, place, "a second '...' in the subscripts of one array");
        written.ellipsis = written.subscripts.size();
        written.ellipsis_place = place;
      } else if (!accept(" ")) {
        return written;
      }
    }
  }

  [[noreturn]] void unexpected(bool in_output) const {
    const char next = source_.text[offset_];
    if (next == '.') fail(source_, here(), "a '.' that is not part of '...'");
    if (in_output && (next == ',' || next == '-')) fail(source_, here(), "there is only one output");
    if (next == '-' || next == '>') fail(source_, here(), "a '{}' that is not part of '->'", next);
    fail(source_, here(), "unexpected character; a label is a letter from a to z or from A to Z");
  }

  void add_operand(WrittenTerm written, const Shape& shape) {
    const std::string name = fmt::format("operand {}", notation_.operands.size());
    const std::size_t letters = written.subscripts.size();
    if (letters > shape.size() || (letters < shape.size() && !written.ellipsis)) {
      fail(source_, written.place, "{} has {}, but {}", name, counted(shape.size(), "axis", "axes"),
           counted(letters, "label", "labels"));
    }
    check_axes(written.place, name, shape.size());
    written.expand_ellipsis(shape.size() - letters);
    broadcast_axes_ = std::max(broadcast_axes_, shape.size() - letters);

    Labels labels;
    for (const auto& [label, place] : written.subscripts) {
      const std::size_t axis = labels.size();
      const std::size_t first = std::find(labels.begin(), labels.end(), label) - labels.begin();
      if (shape[first] != shape[axis]) {
        fail(source_, place, "{} takes a diagonal of {}, but is {} on axis {} and {} on axis {}", shown_label(label),
             name, shape[first], first, shape[axis], axis);
      }
      broadcast({label, place}, shape[axis], axis, name);
      labels.push_back(label);
      ++uses_[label];
    }
    notation_.operands.push_back(std::move(labels));
  }

  void check_axes(Location place, std::string_view name, std::size_t rank) const {
    if (rank > max_rank) fail(source_, place, "{} has {} axes, and may have up to {}", name, rank, max_rank);
  }

  void broadcast(Subscript subscript, std::int64_t extent, std::size_t axis, std::string_view name) {
    const auto [known, is_new] = notation_.extents.emplace(subscript.label, extent);
    if (is_new || known->second == 1) {
      known->second = extent;
      origins_[subscript.label] = fmt::format("on axis {} of {}", axis, name);
    } else if (extent != known->second && (extent != 1 || name == out_name)) {
      fail(source_, subscript.place, "{} is {} {}, but {} on axis {} of {}", shown_label(subscript.label),
           known->second, origins_[subscript.label], extent, axis, name);
    }
  }

  WrittenTerm explicit_result(WrittenTerm written) const {
    Labels seen;
    for (const auto& [label, place] : written.subscripts) {
      if (!uses_.contains(label)) fail(source_, place, "{} is in the output, but in no operand", shown_label(label));
      if (std::count(seen.begin(), seen.end(), label) > 0) {
        fail(source_, place, "{} is in the output twice", shown_label(label));
      }
      seen.push_back(label);
    }
    if (broadcast_axes_ > 0 && !written.ellipsis) {
      fail(source_, written.place, "'...' stands for {} of the operands, so the output needs a '...' too",
           counted(broadcast_axes_, "axis", "axes"));
    }
    written.expand_ellipsis(broadcast_axes_);
    check_axes(written.place, "the output", written.subscripts.size());
    return written;
  }

  WrittenTerm implicit_result(Location place) const {
    WrittenTerm result{place};
    for (const auto& [label, uses] : uses_) {
      if (label < 0 || uses == 1) result.subscripts.push_back({label, place});
    }
    check_axes(place, "the output", result.subscripts.size());
    return result;
  }

  /// The operands may broadcast to `out`, but not it to them.
  void match_out(const WrittenTerm& result, const Shape& shape) {
    if (shape.size() != result.subscripts.size()) {
      fail(source_, result.place, "the output has {}, but {} has {}", counted(result.subscripts.size(), "axis", "axes"),
           out_name, shape.size());
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      broadcast(result.subscripts[axis], shape[axis], axis, out_name);
    }
  }

  static constexpr std::string_view out_name = "out";

  Source source_;
  std::uint32_t offset_ = 0;
  Notation notation_;
  std::map<Label, std::size_t> uses_;
  std::map<Label, std::string> origins_;  ///< Where each extent came from.
  std::size_t broadcast_axes_ = 0;        ///< The most that an ellipsis stands for.
};

}  // namespace

Shape Notation::shape_of(const Labels& labels) const {
  Shape shape;
  for (const Label label : labels) shape.push_back(extents.at(label));
  return shape;
}

Notation read_notation(std::string_view subscripts, std::span<const Shape> operands, const std::optional<Shape>& out) {
  return NotationReader(subscripts).read(operands, out);
}

}  // namespace arrayjit::language
