#include "core/text.hpp"

#include "arrays.hpp"

namespace arrayjit {
namespace {

using namespace std::string_view_literals;

TEST_CASE("each encoding gives the same text") {
  const std::string text = "a\u00E9\u20AC\U0001F600";
  CHECK(decode_text(text) == text);
  CHECK(decode_text("\uFEFF" + text) == text);
  const std::string little{"a\0\xE9\0\xAC\x20\x3D\xD8\0\xDE"sv};
  const std::string big{"\0a\0\xE9\x20\xAC\xD8\x3D\xDE\0"sv};
  CHECK(decode_text("\xFF\xFE" + little) == text);
  CHECK(decode_text("\xFE\xFF" + big) == text);
  CHECK(decode_text("caf\xE9!") == "caf\xE9!");
  CHECK(decode_text("").empty());
}

TEST_CASE("each kind of line ending becomes one newline") {
  CHECK(decode_text("a\r\nb\rc\nd\r\r\ne\r\n\r\n") == "a\nb\nc\nd\ne\n\n");
}

TEST_CASE("bytes that are not text are refused, with their line") {
  CHECK_REFUSED(decode_text("one\ntw\0o"sv), "line 2: there is a zero byte");
  CHECK_REFUSED(decode_text("a\0"sv), "nor UTF-16 with a byte order mark");
  CHECK_REFUSED(decode_text("\xFF\xFE\n\0x"sv), "line 2: the UTF-16 text is cut short");
  CHECK_REFUSED(decode_text("\xFF\xFE\x3D\xD8x\0"sv), "line 1: this is not valid UTF-16");
}

TEST_CASE("an excerpt is one short line of whole characters") {
  CHECK(excerpt("a\tb\n") == "'a b '");
  const std::string start(59, 'x');
  CHECK(excerpt(start + "\u20AC more") == "'" + start + "...'");
}

TEST_CASE("an excerpt is valid UTF-8 that no terminal obeys") {
  CHECK(excerpt("a\x7F\u009B2J") == "'a  2J'");
  CHECK(excerpt("\xC0\xAF") == "'\uFFFD\uFFFD'");            // An overlong '/'.
  CHECK(excerpt("\xED\xA0\xA1") == "'\uFFFD\uFFFD\uFFFD'");  // Half of a UTF-16 pair.
}

}  // namespace
}  // namespace arrayjit
