// What the debugger writes: explanations, pictures, profiles, dumps, comparisons and deferred lines.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <fstream>
#include <limits>
#include <memory>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <typeflow/debug.hpp>
#include <typeflow/io.hpp>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/temporary_file.hpp"

namespace tf = typeflow;

namespace {

using Pair = tf::Array<float, 2>;
using Square = tf::Array<float, 2, 2>;
using Strings = std::vector<std::string>;

/// Markup of both languages, a control character, a lone byte, a surrogate, and then a valid "é".
constexpr std::string_view hostile = "a\"<b>&\\N]\n\x01\xff\xed\xa0\x80\xc3\xa9";

/// `text` with each place in this file as its distance from the line `start`, as in `+2`.
std::string from_line(int start, std::string text) {
  constexpr std::string_view file = __FILE__ ":";
  for (std::size_t at = text.find(file); at != std::string::npos; at = text.find(file)) {
    std::size_t digits = 0;
    const int line = std::stoi(text.substr(at + file.size()), &digits);
    text.replace(at, file.size() + digits, "+" + std::to_string(line - start));
  }
  return text;
}

std::size_t count(std::string_view text, std::string_view part) {
  std::size_t found = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

/// The line of a picture that holds `part`.
std::string line_with(const std::string& dot, std::string_view part) {
  const std::size_t at = dot.find(part);
  REQUIRE(at != std::string::npos);
  const std::size_t start = dot.find_first_not_of(' ', dot.rfind('\n', at) + 1);
  return dot.substr(start, dot.find('\n', at) - start);
}

bool has_arrow(const std::string& dot, std::string_view from, std::string_view to) {
  const auto box = [&](std::string_view part) {
    const std::string line = line_with(dot, part);
    return line.substr(0, line.find(' '));
  };
  const std::string arrow = " " + box(from) + " -> " + box(to);
  return count(dot, arrow + "\n") + count(dot, arrow + " ") != 0;
}

auto sum_of_three(const auto& x) {
  return tf::while_loop([](auto sum) { return sum < 3; }, [&](auto sum) { return tf::named(sum + x, "sum"); },
                        tf::constant(0));
}

TEST_CASE("explain gives the order, the fusion and the memory") {
  const int start = __LINE__;
  const auto x = tf::placeholder<"x", float, 64>();
  const auto w = tf::Variable(tf::Array<float, 64>(), {.name = "w"});
  const auto scaled = tf::exp(tf::named(x * w, "product"));
  const auto shown = tf::Print(scaled, std::tuple{});
  const auto total = tf::reduce_sum(tf::abs(shown));
  CHECK(from_line(start, tf::debug::explain(total)) == R"(Runs, in this order:
  1. exp (+3), fused with multiply "product" -> float32 [64]
  2. Print (+4) -> float32 [64]
  3. reduce_sum (+5), fused with abs -> float32 []
Memory, in bytes: 256 to work in, 256 of variables, 0 of constants, 4 of results
)");
  CHECK_THAT(tf::debug::explain(sum_of_three(tf::placeholder<"n", int>())),
             contains("  in each iteration of the loop at") && contains("    2. add \"sum\""));
}

TEST_CASE("explain says why each Print, Assert and assignment does not run") {
  const int start = __LINE__;
  const auto x = tf::placeholder<"x", float, 2>();
  const auto above = tf::Print(x, std::tuple{}, {.name = "above"});
  const auto fed = tf::Print(above, std::tuple{}, {.name = "fed"});
  const auto w = tf::Variable(tf::Print(tf::constant({1.f, 2.f}), std::tuple{}, {.name = "initial"}), {.name = "w"});
  const auto update = tf::assign(w, x);
  const auto check = tf::Assert(x > 0, std::tuple{}, {.name = "positive"});
  static_cast<void>(tf::Print(x, std::tuple{}, {.name = "dropped"}));
  const auto y = fed + w;

  const std::string report = from_line(start, tf::debug::explain(y, tf::feed(fed, Pair{})));
  CHECK(report.substr(report.find("Does not run")) == R"(Does not run:
  Print "above" (+2): it is above Print "fed" (+3), which is fed
  Print "fed" (+3): it is fed
  Print "initial" (+4): it is in the initial value of Variable "w", and runs with its initializer
  assign (+5) to Variable "w": no fetch depends on it; fetch it, or use tf::control_dependencies
  Assert "positive" (+6): no fetch depends on it; fetch it, or use tf::control_dependencies
  Print "dropped" (+7): it was dropped before any run needed it; use its result
)");
  CHECK_THAT(tf::debug::explain(y, update, check), !contains("no fetch") && !contains("is fed"));
}

TEST_CASE("explain names an action that only one branch uses, if it was built outside the cond") {
  const auto x = tf::placeholder<"x", float, 2>();
  const auto flag = tf::placeholder<"flag", bool>();
  const auto shown = [&](const char* name) { return tf::Print(x, std::tuple{}, {.name = name}); };
  const auto outside = shown("outside");
  const auto in_both = shown("in both");
  const auto y = tf::cond(flag, [&] { return shown("inside") + in_both; }, [&] { return outside + in_both; });

  const std::string report = tf::debug::explain(y);
  const std::string findings = report.substr(report.find("Runs whichever branch is taken:"));
  CHECK_THAT(findings, contains("Print \"outside\"") && contains("is false, but was built outside that cond"));
  CHECK(count(findings, "Print") == 1);
  CHECK_THAT(tf::debug::explain(y, outside), !contains("whichever"));
}

TEST_CASE("a picture has a box for each kernel, frames for scopes, and what is pruned in grey") {
  const auto x = tf::placeholder<"x", float, 2, 2>();
  const auto w = tf::Variable(Square{}, {.name = "w"});
  const auto hidden = tf::name_scope("layer", [&] { return tf::named(tf::nn::relu(tf::matmul(x, w) + 1), "hidden"); });
  const auto silent = tf::Print(hidden, std::tuple{}, {.name = "silent"});
  const auto loss = tf::named(tf::reduce_sum(hidden), "loss");

  const support::TemporaryFile file;
  const std::string path = file.path();
  // [dot]
  std::ofstream(path) << tf::debug::to_dot(loss);
  // [/dot]
  const std::string dot = file.text();
  CHECK(count(dot, "\n  n") + count(dot, "\n    n") == 1 + 4 + 3);  // The defaults, the boxes and the arrows.
  CHECK_THAT(line_with(dot, "<b>hidden</b>"),
             contains("matmul(w [2,2&#93;), add(1), relu") && contains("float32 [2,2"));
  CHECK(dot.find("label=<layer >") < dot.find("<b>hidden</b>"));
  CHECK_THAT(line_with(dot, "<b>silent</b>"), contains("grey"));
  CHECK_THAT(line_with(dot, "<b>loss</b>"), !contains("grey") && contains("penwidth"));
  CHECK(has_arrow(dot, "<b>x</b>", "<b>hidden</b>"));
  CHECK(has_arrow(dot, "<b>hidden</b>", "<b>loss</b>"));
  CHECK(has_arrow(dot, "<b>hidden</b>", "<b>silent</b>"));
  CHECK_FALSE(has_arrow(dot, "<b>x</b>", "<b>loss</b>"));

  const std::string loop = tf::debug::to_dot(sum_of_three(tf::placeholder<"n", int>()));
  CHECK(loop.find("label=<loop >") < loop.find("<b>sum</b>"));
  CHECK(has_arrow(loop, "<b>sum</b>", "loop variable"));
}

TEST_CASE("an optimizer's many assignments are one box, and its slots are in their variables' scopes") {
  const auto weight = [](const char* scope) {
    return tf::name_scope(scope, [] { return tf::Variable(1.f, {.name = "w"}); });
  };
  const auto weights = std::tuple{weight("a"), weight("b"), weight("c")};
  const auto one = tf::placeholder<"gradient", float>();
  const auto train = tf::train::AdamOptimizer(0.1f).apply_gradients(std::tuple{one, one, one}, weights);
  const std::string dot = tf::debug::to_dot(train);
  CHECK(count(dot, "label=<") == 2);
  CHECK(has_arrow(dot, "<b>gradient</b>", "11 assignments"));
  CHECK_THAT(tf::debug::explain(train), contains("Variable \"b/w/Adam\""));
}

TEST_CASE("any name stays text in a picture and in a trace") {
  const auto x = tf::placeholder<"x", float, 2>();
  const auto y = tf::name_scope("<i>", [&] { return tf::named(-x, hostile); });
  const std::string replaced = "\uFFFD\uFFFD\uFFFD\uFFFD\u00E9";
  CHECK_THAT(tf::debug::to_dot(y), contains(R"(<b>a&#34;&#60;b&#62;&#38;\\N&#93;<br/>\\001)" + replaced + "</b>") &&
                                       contains("label=<&#60;i&#62; >"));
  CHECK(tf::debug::to_dot(tf::named(-x, std::string(20'000, 'y'))).size() < 2'000);

  tf::Session sess;
  const auto trace = nlohmann::json::parse(tf::debug::profile(sess, y, tf::feed(x, Pair{})).chrome_trace());
  CHECK(trace.at("traceEvents").at(0).at("name") == "negative \"<i>/a\"<b>&\\N]\n\x01" + replaced + "\"");
}

TEST_CASE("a profile counts the calls of each fused kernel, and its trace adds up to its table") {
  const auto n = tf::placeholder<"n", int>();
  const auto total = tf::Variable(0);
  const auto update = tf::assign_add(total, sum_of_three(n) * 2);
  tf::debug::Session sess;
  int watched = 0;
  sess.watch("sum", [&](const tf::debug::Value&) { ++watched; });
  sess.run(tf::variables_initializer(total));

  const support::TemporaryFile file;
  const std::string path = file.path();
  std::ostringstream log;
  // [profile]
  const auto profile = tf::debug::profile(sess, {.runs = 5}, update, tf::feed(n, 1));
  log << profile;
  std::ofstream(path) << profile.chrome_trace();
  // [/profile]
  const auto row = [&](std::string_view title) {
    const auto found = std::find_if(profile.kernels.begin(), profile.kernels.end(),
                                    [&](const auto& kernel) { return kernel.title == title; });
    REQUIRE(found != profile.kernels.end());
    return *found;
  };
  CHECK(row("add \"sum\"").calls == 15);
  CHECK(row("assign_add").calls == 5);
  CHECK_THAT(row("assign_add").description, contains("fused with multiply"));
  CHECK_THAT(line_with(log.str(), "add \"sum\""), contains(" 15 "));

  double end = 0;
  double traced = 0;
  const auto trace = nlohmann::json::parse(file.text());
  for (const auto& event : trace.at("traceEvents")) {
    CHECK(event.at("ph") == "X");
    CHECK(event.at("ts").get<double>() >= end - 1e-6);
    end = event.at("ts").get<double>() + event.at("dur").get<double>();
    if (event.at("name") == "add \"sum\"") traced += event.at("dur").get<double>();
  }
  CHECK(1000 * traced == Approx(row("add \"sum\"").time.count()));

  CHECK(watched == 0);
  CHECK(sess.run(update, tf::feed(n, 1))() == 36);
  CHECK(watched == 3);
  CHECK(tf::debug::profile(sess, {.most_events = 2}, update, tf::feed(n, 1)).events.size() == 2);
}

TEST_CASE("including the debugger adds no step to an ordinary Session") {
  struct StepCounter : tf::detail::Inspector {
    void before_schedule(tf::detail::Draft& draft) override {
      draft.tasks.for_each([this](const tf::detail::Task& task) {
        for (const auto* step = task.first_step; step != nullptr; step = step->next) ++steps;
      });
    }
    int steps = 0;
  };
  tf::Session sess;
  state_of(sess).inspector = std::make_unique<StepCounter>();
  CHECK(sess.run(tf::named(tf::named(tf::constant(1) * 2, "inner") + 1, "outer"))() == 3);
  CHECK(static_cast<StepCounter&>(*state_of(sess).inspector).steps == 1);
}

TEST_CASE("a dump holds each named value, by its iteration in a loop") {
  const support::TemporaryFile file;
  const auto n = tf::placeholder<"n", int>();
  const auto y = tf::named(tf::named(sum_of_three(n) * 2, "twin") + 1, "twin");
  tf::debug::Session dbg;
  tf::debug::dump(dbg, file.path(), y, tf::feed(n, 2));
  const auto stored = [&](const char* key) { return tf::train::load_variable<int>(file.path(), key)(); };
  CHECK(std::tuple(stored("n"), stored("sum@0"), stored("sum@1"), stored("twin"), stored("twin_1")) ==
        std::tuple(2, 2, 4, 8, 9));

  CHECK(tf::debug::compare(dbg, file.path(), y, tf::feed(n, 2)).agrees());
  const auto other = tf::debug::compare(dbg, file.path(), y, tf::feed(n, 1));
  CHECK(other.diverging.at(0).key == "n");
  CHECK(other.only_in_run == Strings{"sum@2"});
}

TEST_CASE("a comparison says where and by how much values differ") {
  const support::TemporaryFile file;
  const auto x = tf::placeholder<"x", float, 2, 2>();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  tf::debug::Session dbg;
  tf::debug::dump(dbg, file.path(), x, tf::feed(x, Square{1, 2, 3, nan}));
  const auto compare = [&](const Square& ours, tf::debug::Tolerance tolerance = {}) {
    return tf::debug::compare(dbg, file.path(), tolerance, x, tf::feed(x, ours));
  };

  CHECK(compare({1, 2.0001f, 3, nan}).agrees());
  CHECK(compare({1, 2.5f, 3, nan}, {.atol = 0.5}).agrees());
  const auto worst = compare({1.5f, 2, 5, nan}).diverging.at(0);
  CHECK(std::tuple(worst.element, worst.ours, worst.theirs, worst.differing_elements) == std::tuple(2U, 5., 3., 2U));
  CHECK(worst.how == "2 of 4 elements differ, by up to 2 at [1,0]: 5 here and 3 in the file");
  CHECK(compare({9, 2, 3, 4}).diverging.at(0).element == 3);
  CHECK_THAT(compare({1, 3, 2, nan}).diverging.at(0).how, contains("the transpose of the file's"));

  const auto flat = tf::placeholder<"x", float, 2>();
  CHECK(tf::debug::compare(dbg, file.path(), flat, tf::feed(flat, Pair{})).diverging.at(0).how ==
        "it is float32 [2], but the file's is float32 [2,2]");
  CHECK_THROWS_WITH(tf::debug::compare(dbg, file.path(), tf::named(tf::constant(1), "y")),
                    contains("no value of the run has a name that is in it, such as \"x\""));
}

#if __has_include(<boost/lockfree/spsc_queue.hpp>)
TEST_CASE("a RealtimePrinter writes the same lines later, and reports those that do not fit") {
  const auto x = tf::placeholder<"x", float, 4, 9>();
  std::vector<float> block(36);
  for (std::size_t i = 0; i < block.size(); ++i) block[i] = static_cast<float>(i);
  tf::Session sess;
  std::string log;
  sess.redirect_prints([&](std::string_view text) { log += text; });
  const auto y = tf::group(tf::Print(x, std::tuple{"first", x}), tf::print({.summarize = 1}, "edges", x));
  sess.run(y, tf::feed(x, block));
  const std::string lines = std::exchange(log, {});

  {
    // [realtime]
    const auto step = sess.make_callable(y, x);
    tf::debug::RealtimePrinter printer(sess);
    step(block);  // On the real-time thread.
    // [/realtime]
  }
  CHECK(std::exchange(log, {}) == lines);

  {
    tf::debug::RealtimePrinter printer(sess, {.lines = 2, .interval = std::chrono::hours(1)});
    for (int i = 0; i < 3; ++i) sess.run(y, tf::feed(x, block));
    CHECK(log.empty());
    CHECK(printer.lost() == 4);
  }
  CHECK(std::exchange(log, {}) == lines + "typeflow: 4 lines did not fit in the RealtimePrinter's ring\n");

  sess.run(y, tf::feed(x, block));
  CHECK(log == lines);
  CHECK_THROWS_WITH(tf::debug::RealtimePrinter(sess, {.bytes = 0}), contains("must be from 1"));
}
#endif

TEST_CASE("the graph that docs/architecture.md follows takes the steps that it shows") {
  // [architecture]
  const auto x = tf::placeholder<"x", float, 4, 3>();
  const auto w = tf::Variable(tf::ones<float, 3, 2>());
  const auto y = tf::tanh(tf::matmul(x, w));
  const auto dw = tf::gradients(y, w);
  // [/architecture]
  CHECK_THAT(tf::debug::explain(y, dw), contains("fused with matmul -> float32 [4,2]\n  2. multiply in the gradient") &&
                                            contains("fused with broadcast_to, square, subtract") &&
                                            contains("3. matmul in the gradient of matmul") && !contains("\n  4. "));
}

}  // namespace
