// The text itself is pinned by recorded/print_cases.json.
#include <iostream>
#include <locale>
#include <ostream>
#include <sstream>
#include <streambuf>
#include <string>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/capture.hpp"
#include "support/catch.hpp"
#include "support/printing_session.hpp"
#include "support/temporary_file.hpp"

namespace tf = typeflow;
using support::capture;

namespace {

/// Keeps apart the pieces in which text arrives.
struct Writes : std::streambuf {
  std::vector<std::string> pieces;

  std::streamsize xsputn(const char* text, std::streamsize count) override {
    pieces.emplace_back(text, text + count);
    return count;
  }
  int overflow(int character) override {
    pieces.emplace_back(1, static_cast<char>(character));
    return character;
  }
};

/// 1.234,5
struct CommaDecimal : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

TEST_CASE("a line is one write") {
  const auto m = tf::constant({{1, 2}, {3, 4}});
  Writes writes;
  std::ostream stream(&writes);
  tf::Session sess;
  sess.run(tf::print({.output_stream = stream}, "m:", m, 1.0, true));

  std::streambuf* const original = std::cerr.rdbuf(&writes);
  sess.run(tf::Print(m, std::tuple{m, "text"}, {.message = "m:"}));
  std::cerr.rdbuf(original);
  CHECK(writes.pieces == std::vector<std::string>{"m: [[1 2]\n [3 4]] 1.0 True\n", "m:[[1 2][3...]...][text]\n"});
}

TEST_CASE("the text is the same in every locale") {
  const std::locale original = std::locale::global(std::locale(std::locale::classic(), new CommaDecimal));
  std::ostringstream stream;
  stream << 1234.5 << ' ' << tf::Array<double, 1>{1234.5} << ' ';
  tf::print({.output_stream = stream}, tf::Array<float>(1234.5f), tf::Array<int>(1234567), 1234.5);
  const auto output = capture([] { tf::Session().run(tf::Print(0, std::tuple{tf::constant(1234.5)})); });
  std::locale::global(original);
  CHECK(stream.str() == "1.234,5 [1234.5] 1234.5 1234567 1234.5\n");
  CHECK(output.err == "[1234.5]\n");
}

TEST_CASE("first_n counts for one node in one Session") {
  const auto data = support::marked(tf::constant(1), "data");
  const auto twice = tf::Print(data, std::tuple{data}, {.first_n = 2});
  support::PrintingSession sess;
  sess.run(twice);
  sess.make_callable(twice + 1)();
  sess.run(twice + 2);
  CHECK(sess.printed() == "data\n[1]\ndata\n[1]\ndata\n");

  support::PrintingSession fresh;
  fresh.run(twice);
  CHECK(fresh.printed() == "data\n[1]\n");
}

TEST_CASE("a redirection takes every stream, until it is lifted") {
  const support::TemporaryFile file;
  const auto out = tf::print({.output_stream = "stdout"}, "out");
  const auto log = tf::print({.output_stream = "log(error)"}, "log");
  const auto filed = tf::print({.output_stream = "file://" + file.path()}, "file");
  support::PrintingSession sess;
  const auto silence = capture([&] { sess.run(out, log, filed); });
  CHECK((silence.out + silence.err + file.text()).empty());
  CHECK(sess.printed() == "out\nlog\nfile\n");

  sess.redirect_prints({});
  CHECK(capture([&] { sess.run(out, log, filed); }).out == "out\n");
  CHECK(file.text() == "file\n");
}

TEST_CASE("a stream that cannot be opened is an error") {
  CHECK_THROWS_WITH(tf::print({.output_stream = "stdlog"}, "text"), contains("stdlog") && contains("stdout"));

  const support::TemporaryFile file;
  const std::string path = file.path() + "/in/no/folder";
  tf::Session sess;
  CHECK_THROWS_WITH(sess.run(tf::print({.output_stream = "file://" + path, .name = "lost"}, "text")),
                    contains("cannot open") && contains(path) && contains("\"lost\""));
  CHECK(sess.run(tf::constant(1)) == 1);
}

TEST_CASE("on Arrays, Print prints now and passes its input through") {
  const tf::Array<int, 2> a{1, 2};
  tf::Array<int, 2> passed;
  CHECK(capture([&] { passed = tf::Print(a * 2, std::tuple{a, "text"}); }).err == "[1 2][text]\n");
  CHECK(passed == a * 2);
}

}  // namespace
