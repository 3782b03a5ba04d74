#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <locale>
#include <random>

#include "samples.hpp"

namespace arrayjit {
namespace {

using Doubles = std::vector<double>;
using TextAndMessage = std::pair<std::string, std::string>;

Array read_csv(std::string_view text, const ReadOptions& options = {}) { return read_sample("x.csv", text, options); }

template <typename T = double>
std::vector<T> read_vector(std::string_view text) {
  const Array array = read_csv(text, {.type = dtype_of<T>(), .rank = 1});
  CHECK(array.shape().size() == 1);
  return elements_of<T>(array);
}

/// All that reading has to say, with the file's folder left out.
std::string notes_on(std::string_view text, std::size_t rank = 2) {
  std::string notes;
  read_csv(text, {.rank = rank,
                  .on_note = [&](const std::string& note) { notes += note.substr(note.find("x.csv")) + '\n'; }});
  return notes;
}

void check_tables_refused(const std::vector<TextAndMessage>& cases) {
  for (const TextAndMessage& each : cases) CHECK_REFUSED(read_csv(each.first), "x.csv: " + each.second);
}

TEST_CASE("a table as people save it reads as a clean one does") {
  for (const std::string text : {
           "0,1.5,2\n3,4,5",
           "\uFEFFa,b,\"c, d\"\r\n0,\"1.5\",2\r\n3,4,5\r\n,,\r\n",
           "a;b;c\n0;1,5;2\n3;4;5\n",
           "# a b c\n0.000000000000000000e+00 1.500000000000000000e+00 2.0e+00\n3.0e+00 4.0e+00 5.0e+00\n",
           "0\t1.5\t2\r3\t4\t5\r",
           "0\t1,5\t2\n3\t4\t5\n",
           "0 1,5 2\n3 4 5\n",
           "  0   1.5  2 \n\n 3\t 4  5\n\n",
           "0, 1.5,\t2\n3 , \"4\" , +5.\n",
           "0|1.5|2\n3|4|5\n",
           "sep=;\n0;1.5;2\n3;4;5\n",
           "\"0\",\"1,5\",\"2\"\n\"3\",\"4\",\"5\"\n\"\",\"\",\"\"\n",
           "Results; first run,,\nYear:,2024,\n,,\n\"two\nlines\",\"say \"\"b\"\"\",c\n-,kg,m\n0,1.5,2\n3,4,5\n",
           "Report for 2024\n0 1.5 2\n3 4 5\n",
           "10%,50%,90%\n0,1.5,2\n3,4,5\n",
           "Quantiles,,\n2.5%,50%,97.5%\n0,1.5,2\n3,4,5\n",
           "a,b,c\nm2,Run 1,PM 2.5\n0,1.5,2\n3,4,5\n",
           "0,1.5,2,\n3,4,5,\n",
           ",a,b,c\n,0,1.5,2\n,3,4,5\n",
           "0,1.5,2\n# a remark\n3,4,5\n",
       }) {
    INFO(text);
    CHECK(is_sample_matrix(read_sample("X.CSV", text)));
    CHECK(is_sample_matrix(read_sample("x.txt", text)));
  }
}

TEST_CASE("a table in UTF-16 is read") {
  std::string bytes = "\xFF\xFE";
  for (const char c : std::string_view("a\tb\tc\r\n0\t1.5\t2\r\n3\t4\t5\r\n")) bytes += {c, 0};
  CHECK(is_sample_matrix(read_sample("x.txt", bytes)));
}

TEST_CASE("a table in Latin-1 is read, with its no-break spaces") {
  CHECK(read_vector("L\xE4nge \xB5m;Temp \xB0\n1\xA0"
                    "234,5;\xA0"
                    "2\xA0\n") == Doubles{1234.5, 2});
}

TEST_CASE("all that is skipped gets a note, except blank lines") {
  CHECK(notes_on("\n1,2\n\n3,4\n").empty());
  CHECK(notes_on(",\n1,2\n,\n,\n") ==
        "x.csv: skipped line 1, above the data: ','\n"
        "x.csv: skipped line 3, and any other empty rows below the data: ','\n");
  CHECK(notes_on("Title\n\na,b\n1,2\n#3,4\n") ==
        "x.csv: skipped line 1, above the data: 'Title'\n"
        "x.csv: skipped line 3, above the data: 'a,b'\n"
        "x.csv: skipped line 5, a comment: '#3,4'\n");
  CHECK(notes_on("1,2,\n3,4,\n") == "x.csv: ignored empty columns at the edge of the table\n");
}

TEST_CASE("past ten skipped lines, there is only a count") {
  std::string text;
  for (int row = 0; row < 100; ++row) text += "# step\n1,2\n";
  CHECK(notes_on(text).ends_with("x.csv: skipped line 19, a comment: '# step'\nx.csv: skipped 100 lines in all\n"));
}

TEST_CASE("one row or column serves as a vector, and one cell as a scalar") {
  CHECK(read_vector("1,5") == Doubles{1, 5});
  CHECK(read_vector("Sales 2024\n1\n\n5\n") == Doubles{1, 5});
  CHECK(read_vector("Channel 1\n1\n5\n") == Doubles{1, 5});
  CHECK(read_vector("1,\n5,\n") == Doubles{1, 5});
  CHECK(read_csv("1\n5\n").shape() == Shape{2, 1});
  CHECK(read_csv("x\n7\n", {.rank = 0}).shape().empty());
  CHECK_REFUSED(read_vector("1,2,3\n4,5,6\n"), "the table is 2 by 3, but a vector needs one row or one column");
  CHECK_REFUSED(read_csv("1\n2\n", {.rank = 0}), "a scalar needs one cell");
  CHECK_REFUSED(read_csv("1\n", {.rank = 3}), "3 axes");
}

TEST_CASE("a column with decimal commas is told from two columns, or called ambiguous") {
  CHECK(read_vector("height\n1,5\n2,25\n") == Doubles{1.5, 2.25});
  CHECK(read_vector("1\n2,25\n") == Doubles{1, 2.25});
  CHECK(notes_on("1\n2,25\n", 1) == "x.csv: read as one column, with the commas as part of its numbers\n");
  CHECK(elements_of(read_sample("x.tsv", "1,5\n2,25\n")) == Doubles{1.5, 2.25});
  CHECK(elements_of(read_csv("1,5\n2,25\n")) == Doubles{1, 5, 2, 25});
  CHECK_REFUSED(read_vector("1,5\n2,25\n"), "line 1: '1,5' is ambiguous");
  CHECK_REFUSED(read_vector("a,b\n1,5\n2,25\n"), "the table is 2 by 2");
}

TEST_CASE("thousands separators are read where some cell shows which mark is the decimal one") {
  CHECK(read_vector("\"1,234\",0.5") == Doubles{1234, 0.5});
  CHECK(read_vector("1.234;0,5;1.000.000,25") == Doubles{1234, 0.5, 1000000.25});
  CHECK(read_vector("1 234,5;1\u202F000;\u22122'000") == Doubles{1234.5, 1000, -2000});
  CHECK(read_vector("1,234;2") == Doubles{1.234, 2});
  CHECK(read_vector("1.234,2") == Doubles{1.234, 2});
  CHECK(read_vector("1.234;0.125") == Doubles{1.234, 0.125});
  check_tables_refused({
      {"1;2\n3;1.234\n", "line 2, column 2: '1.234' is ambiguous"},
      {"1,234\t2\n", "line 1, column 1: '1,234' is ambiguous"},
      {"1.5;2\n3;4,5\n", "line 2, column 2: '4,5' does not have the same decimal mark as '1.5' on line 1"},
      {"1;1.23.456\n", "line 1, column 2: '1.23.456' is not a number"},
  });
}

TEST_CASE("a ragged or cut table is refused at its line") {
  check_tables_refused({
      {"1,2,3\n4,5,6\n7,8\n", "line 3: the table is ragged: this row has 2 cells, but line 1 has 3"},
      {"\"a\nb\",c\n1,2\n\n3,4,5\n", "line 5: the table is ragged"},
      {"1\n2,3\n", "line 2: the table is ragged"},
      {"1,2\n3,\"4", "line 2, column 2: a quote is never closed"},
      {"a,b\n", "it has no row of numbers"},
      {"\n\n", "it has no row of numbers"},
  });
}

TEST_CASE("an empty cell is refused at its place") {
  check_tables_refused({
      {"1,,3\n", "line 1, column 2: the cell is empty"},
      {"1\t\t3\n\t5\t6\n", "line 1, column 2: the cell is empty"},
      {"1,2,\n4,5,6\n", "line 1, column 3: the cell is empty"},
      {"a,b,c\n1,2,\n", "line 2, column 3: the cell is empty"},
      {",0,1\n4,5,6\n", "line 1, column 1: the cell is empty"},
  });
}

TEST_CASE("a row of empty cells is refused where skipping it would shift the rows below") {
  check_tables_refused({
      {"a,b\n1.5,2.5\n,\n3.5,4.5\n", "line 3: the row's cells are empty"},
      {"1\t2\n\t\n\n# remark\n3\t4\n", "line 2: the row's cells are empty"},
      {"1;2\n\"\";\"\"\n3;4\n", "line 2: the row's cells are empty"},
      {"a,b\n,\n1,2\n", "line 2: the row's cells are empty"},
      {"x\n\"\"\n3\n", "line 2: the row's cells are empty"},
      {"1\n\"\"\n3\n", "line 2: the row's cells are empty"},
      {"1\n\"\"\n", "line 2: the row's cells are empty"},
  });
  CHECK(read_csv("Title,\n,\n1,2\n").shape() == Shape{1, 2});
}

TEST_CASE("a blank line inside a table of one column gets a note") {
  CHECK(notes_on("1\n\n3\n\n5\n", 1) ==
        "x.csv: skipped blank lines inside the column, first line 2; write nan for a missing value\n");
  CHECK(notes_on("a\n\n1\n3\n", 1).ends_with("inside the column, first line 2; write nan for a missing value\n"));
  CHECK(notes_on("\n1\n3\n\n\n", 1).empty());
}

TEST_CASE("the unnamed index column of pandas and R is skipped, with a note") {
  for (const std::string text : {
           ",a,b,c\n0,0,1.5,2\n1,3,4,5\n",
           ",a,b,c\n17,0,1.5,2\n4,3,4,5\n",
           ",0,1,2\n0,0,1.5,2\n1,3,4,5\n",
           ",0,1,2\n17,0,1.5,2\n4,3,4,5\n",
           "\t0\t1\t2\n0\t0\t1.5\t2\n1\t3\t4\t5\n",
           ";a;b;c\n0;0;1,5;2\n1;3;4;5\n",
           "Unnamed: 0,a,b,c\n0,0,1.5,2\n1,3,4,5\n",
           "\"\",\"a\",\"b\",\"c\"\n\"1\",0,1.5,2\n\"2\",3,4,5\n",
       }) {
    INFO(text);
    CHECK(is_sample_matrix(read_csv(text)));
    CHECK(notes_on(text).ends_with("x.csv: skipped column 1, an index with no name\n"));
  }
  CHECK(read_vector(",0\n0,1.5\n1,2.5\n") == Doubles{1.5, 2.5});
  CHECK(elements_of(read_csv(",a\n0,1\n1,2.5\n")) == Doubles{1, 2.5});
  CHECK(elements_of(read_csv(",a\n0.5,1\n1.5,2\n")) == Doubles{0.5, 1, 1.5, 2});
  CHECK(notes_on(",a\n0.5,1\n1.5,2\n").ends_with("x.csv: column 1 has no name, and is read as data\n"));
  CHECK(elements_of(read_csv("id,a\n0,7\n1,8\n")) == Doubles{0, 7, 1, 8});
  check_tables_refused({
      {" a b\n0 1.5 2\n1 3 4\n", "line 1, column 1: the column has no name"},
      {"\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" 3 4\n", "line 1, column 1: the column has no name"},
      {",,a\n0,0,1\n0,1,2\n", "line 1, column 1: the column has no name"},
  });
}

TEST_CASE("a first row of 0, 1, ... above decimals is ambiguous, and can be settled either way") {
  check_tables_refused({
      {"0,1\n1.5,2.5\n", "line 1: '0,1' is ambiguous: it may be a header"},
      {"Report\n0;1;2\n3;4;5\n6;7,5;8\n", "line 2: '0;1;2' is ambiguous"},
      {"# a remark\n0,1\n1e-05,2\n", "line 2: '0,1' is ambiguous"},
      {"0,1\n1E-05,2\n", "line 1: '0,1' is ambiguous"},
  });
  CHECK(elements_of(read_csv("#0,1\n1.5,2.5\n")) == Doubles{1.5, 2.5});
  for (const std::string start : {"0.0,1", "a,b\n0,1", "# a,b\n0,1"}) {
    CHECK(elements_of(read_csv(start + "\n1.5,2.5\n")) == Doubles{0, 1, 1.5, 2.5});
  }
  CHECK(elements_of(read_csv("0,1\n2,3\n")) == Doubles{0, 1, 2, 3});
  CHECK(read_vector("0\n1.5\n") == Doubles{0, 1.5});
}

TEST_CASE("a written table whose first row is 0, 1, ... reads back") {
  const Scratch scratch;
  for (const char* name : {"x.csv", "x.tsv", "x.txt"}) {
    write_array(scratch / name, array_of<float>({0, 1, 1.5, 2}, {2, 2}));
    CHECK(elements_of(read_array(scratch / name)) == Doubles{0, 1, 1.5, 2});
  }
}

TEST_CASE("with no type, an integer that f64 would round is refused") {
  CHECK_REFUSED(read_csv("1\n-9007199254740993\n"), "line 2, column 1: '-9007199254740993' would lose digits");
  CHECK(elements_of(read_csv("9007199254740994\n")) == Doubles{9007199254740994.0});
  CHECK(read_vector("9007199254740993\n") == Doubles{0x1p53});
}

TEST_CASE("a faulty row is refused, even where it could pass for a heading or a comment") {
  check_tables_refused({
      {"1,2\nTotal,3\n", "line 2, column 1: 'Total' is not a number"},
      {"1,2\n#N/A,3\n", "line 2, column 1: '#N/A' is not a number"},
      {"1,x,3\n4,5,6\n", "line 1, column 2: 'x' is not a number"},
      {"a,b,c\noops,2,3\n4,5,6\n", "line 2, column 1: 'oops' is not a number"},
      {"NA,NA\n1,2\n", "line 1, column 1: 'NA' is not a number"},
      {"a,1\nb,2\n", "line 1, column 1: 'a' is not a number"},
      {"a,1\nb,2\n3\n", "line 3: the table is ragged"},
      {"12%\n13\n", "line 1, column 1: '12%' is not a number"},
      {"\uFF11\n2\n", "line 1, column 1: '\uFF11' is not a number"},
      {"x\nabout 1.5\n2\n", "line 2, column 1: 'about 1.5' is not a number"},
      {"about 1.5\n2\n", "line 1, column 1: 'about 1.5' is not a number; if this line is a heading"},
      {"a,b\n$1,$2\n3,4\n", "line 2, column 1: '$1' is not a number"},
      {",a,b\n,1 kg,2 kg\n,3,4\n", "line 2, column 2: '1 kg' is not a number"},
      {"1%,2%\n3%,4%\n", "line 2, column 1: '3%' is not a number"},
      {"1,2\n0x10,1e\n", "line 2, column 1: '0x10' is not a number"},
  });
}

TEST_CASE("integers are read exactly, however they are spelt") {
  using Limits = std::numeric_limits<std::int64_t>;
  CHECK(read_vector<std::int64_t>("1111111111111111111\n2\n") == std::vector<std::int64_t>{1111111111111111111, 2});
  CHECK(read_vector<std::int64_t>("-9223372036854775808 9.223372036854775807e18 -0.0 1200e-2 007") ==
        std::vector<std::int64_t>{Limits::min(), Limits::max(), 0, 12, 7});
  CHECK(read_vector<std::uint64_t>("18446744073709551615")[0] == ~std::uint64_t{0});
  CHECK(read_vector<bool>("TRUE,false,1") == std::vector{true, false, true});
  CHECK_REFUSED(read_vector<std::uint8_t>("1\n300\n"), "line 2, column 1: '300' is a number that u8 cannot hold");
  for (const char* text : {"2.5", "1.0000000000000000000001", "9223372036854775808", "1e99999999999", "nan"}) {
    CHECK_REFUSED(read_vector<std::int64_t>(text), "i64 cannot hold");
  }
}

TEST_CASE("floats are rounded once, and may underflow but not overflow") {
  CHECK(read_vector<float>("16777217.0000000001")[0] == 16777218.0F);
  CHECK(read_vector("1e-999,-Inf,.5,1E3") == Doubles{0, -HUGE_VAL, 0.5, 1000});
  CHECK(std::isnan(read_vector("NaN\n1")[0]));
  CHECK_REFUSED(read_vector<float>("1e39"), "f32 cannot hold");
  CHECK_REFUSED(read_vector("1e999"), "f64 cannot hold");
}

TEST_CASE("tables are written with the fewest digits, whatever the locale") {
  struct DecimalComma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::locale usual = std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
  const Scratch scratch;
  write_array(scratch / "x.csv", array_of<float>({0.1F, -2, 1e30F, INFINITY}, {2, 2}));
  write_array(scratch / "x.tsv", sample_matrix());
  write_array(scratch / "x.txt", array_of<std::uint64_t>({~std::uint64_t{0}, 1}));
  CHECK(is_sample_matrix(read_array(scratch / "x.tsv")));
  std::locale::global(usual);
  CHECK(scratch.read("x.csv") == "0.1,-2\n1e+30,inf\n");
  CHECK(scratch.read("x.tsv") == "0\t1.5\t2\n3\t4\t5\n");
  CHECK(scratch.read("x.txt") == "18446744073709551615\n1\n");
  CHECK_REFUSED(write_array(scratch / "x.csv", Array(DType::f32, {1, 2, 3})), "cannot hold f32[1, 2, 3]");
}

TEST_CASE_TEMPLATE("any float comes back from text unchanged", Float, float, double) {
  using Bits = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
  std::vector<Float> values{std::numeric_limits<Float>::denorm_min(), std::numeric_limits<Float>::max()};
  for (std::mt19937_64 random(1); values.size() < 10'000;) {
    const auto value = std::bit_cast<Float>(static_cast<Bits>(random()));
    if (!std::isnan(value)) values.push_back(value);
  }
  const Scratch scratch;
  write_array(scratch / "x.csv", array_of(values));
  CHECK(read_vector<Float>(scratch.read("x.csv")) == values);
}

TEST_CASE("complex cells are read as NumPy, Python, R and spreadsheets write them") {
  using Complex = std::complex<double>;
  for (const std::string text : {
           " (1.5e+00+2.0e+00j)  (0.0e+00-2.5e-01j)\n (3.0e+00+0.0e+00j)  (-4.0e+00-1.0e+01j)\n",
           "i,j\n(1.5+2j),-0.25j\n3,(-4-10j)\n",
           ",0,1\n0,(1.5+2j),-0.25j\n1,(3+0j),(-4-10j)\n",
           "a;b\n1,5+2i;-0,25i\n3;\u22124\u221210i\n",
       }) {
    INFO(text);
    const Array table = read_csv(text);
    CHECK(describe(table.dtype(), table.shape()) == "c128[2, 2]");
    CHECK(elements_of<Complex>(table) == std::vector<Complex>{{1.5, 2}, {0, -0.25}, 3, {-4, -10}});
  }
  CHECK(read_vector<std::complex<float>>("1\n2\n") == std::vector<std::complex<float>>{1, 2});
}

TEST_CASE("a complex cell that is malformed or does not fit is refused at its place") {
  check_tables_refused({{"1j,2\n3,(4)", "line 2, column 2: '(4)' is not a number"},
                        {"1j,2\n3,1+j", "line 2, column 2: '1+j' is not a number"},
                        {"1j,2\n3,(1+2j", "line 2, column 2: '(1+2j' is not a number"},
                        {"1j,2\n3,1+2+3j", "line 2, column 2: '1+2+3j' is not a number"},
                        {"0,1\n(1+2j),(3+4j)", "line 1: '0,1' is ambiguous"}});
  CHECK_REFUSED(read_vector<float>("1\n2+0j"), "line 2, column 1: '2+0j' is a complex number that f32 cannot hold");
  CHECK_REFUSED(read_vector<std::complex<float>>("1+1e39j"), "that c64 cannot hold");
}

}  // namespace
}  // namespace arrayjit
