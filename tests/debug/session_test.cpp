// debug::Session: stopping at an inf or a NaN, and watching values.
#include <chrono>
#include <cstdint>
#include <limits>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <typeflow/debug.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

/// In checks_test.cpp.
tf::Tensor<double, 3> fused_only_chain(double first);

namespace {

using Pair = tf::Array<float, 2>;
using Strings = std::vector<std::string>;
constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

std::string at_line(int line) { return __FILE__ ":" + std::to_string(line); }

/// Each value that matches, as `name@iteration=elements`.
void collect(tf::debug::Session& dbg, const std::string& pattern, Strings& seen) {
  dbg.watch(pattern, [&seen](const tf::debug::Value& value) {
    std::ostringstream text;
    text << value.name();
    for (const std::int64_t iteration : value.iteration()) text << '@' << iteration;
    for (std::size_t i = 0; i < value.size(); ++i) text << (i == 0 ? '=' : ' ') << value[i];
    seen.push_back(text.str());
  });
}

TEST_CASE("the run stops in the middle of a fused chain, also behind a Tensor or a callable") {
  const auto x = tf::placeholder<"x", float, 2>();
  const int line = __LINE__ + 1;
  const auto chain = tf::maximum(tf::named(tf::log(x - 1), "logarithm") * 2, 0);
  const auto blames_log = contains("log \"logarithm\" (" + at_line(line) + "): it made -inf at [1]");
  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  CHECK_THROWS_WITH(dbg.run(chain, tf::feed(x, Pair{2, 1})), blames_log && contains("from subtract") &&
                                                                 contains("here 0 at [1]") &&
                                                                 contains("placeholder \"x\""));
  CHECK(dbg.run(chain, tf::feed(x, Pair{2, 2})) == Pair{0, 0});
  CHECK_THROWS_WITH(dbg.make_callable(chain, x)(Pair{2, 1}), blames_log);

  const int erased_line = __LINE__ + 1;
  const tf::Tensor<float, 2> erased = tf::minimum(1 / x, 5);
  tf::Session& as_plain = dbg;
  CHECK_THROWS_WITH(
      as_plain.run(erased, tf::feed(x, Pair{0, 1})),
      contains("truediv") && contains("made inf at [0]") && contains("goes into minimum (" + at_line(erased_line)));
  CHECK(tf::debug::Session().run(erased, tf::feed(x, Pair{0, 1})) == Pair{5, 1});
}

TEST_CASE("a product is seen apart from the bias and relu that are fused into it") {
  const auto x = tf::placeholder<"x", float, 2, 2>();
  const auto product = tf::named(tf::matmul(x, tf::constant({{1.f, 0.f}, {0.f, -4.f}})), "product");
  const auto layer = tf::nn::relu(product + tf::constant({1.f, 2.f}));
  REQUIRE_THAT(tf::debug::explain(layer), contains("fused with matmul \"product\", add"));

  using Square = tf::Array<float, 2, 2>;
  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  Strings seen;
  collect(dbg, "product", seen);
  CHECK(dbg.run(layer, tf::feed(x, Square{1, 2, 3, 4})) == Square{2, 0, 4, 0});
  CHECK(seen == Strings{"product=1 -8 3 -16"});

  const auto overflowing = tf::feed(x, Square{1, 2, 3, 3e38f});
  CHECK(tf::Session().run(layer, overflowing) == Square{2, 0, 4, 0});
  CHECK_THROWS_WITH(dbg.run(layer, overflowing), contains("matmul \"product\"") && contains("made -inf at [1,1]"));
}

TEST_CASE("an operand that a step could overwrite is still there to be shown") {
  constexpr std::size_t size = tf::detail::in_place_bytes / sizeof(float);
  const auto x = tf::placeholder<"x", float, size>();
  const auto root = tf::named(tf::sqrt(tf::named(x - 5, "shifted")), "root");
  const auto total = tf::reduce_sum(root);
  std::vector<float> values(size, 9);

  tf::debug::Session watching;
  const auto recorded = watching.record(total, tf::feed(x, values));
  REQUIRE(recorded.size() == 3);
  CHECK(std::tuple(recorded[1].mean(), recorded[2].mean()) == std::tuple(4., 2.));

  values[4000] = 2;
  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  CHECK_THROWS_WITH(dbg.run(total, tf::feed(x, values)),
                    contains("made NaN at [4000]") && contains("min -3, max 4") && contains("here -3 at [4000]"));
}

TEST_CASE("a kernel from a file without the debugger is checked as a whole, and cannot be watched inside") {
  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  CHECK_THROWS_WITH(dbg.run(fused_only_chain(-1)), contains("multiply (") && contains("made NaN at [0]"));
  dbg.watch("inner", [](const tf::debug::Value&) {});
  CHECK_THROWS_WITH(dbg.run(fused_only_chain(1)), contains("log \"inner\"") && contains("compiled only fused"));
}

TEST_CASE("a bad feed, constant or variable is blamed as such") {
  const auto x = tf::placeholder<"x", float, 2>();
  const auto w = tf::Variable(Pair{1, inf}, {.name = "w"});
  const auto large = tf::Variable(Pair{3e38f, 1}, {.name = "large"});
  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  dbg.run(tf::variables_initializer(std::tuple{w, large}));
  CHECK_THROWS_WITH(dbg.run(x - 1, tf::feed(x, Pair{1, nan})), contains("\"x\"") && contains("was fed NaN at [1]"));
  CHECK_THROWS_WITH(dbg.run(w), contains("Variable \"w\"") && contains("holds inf at [1]"));
  const auto nameless = tf::Variable(Pair{inf, 1}, {.name = ""});
  dbg.run(tf::variables_initializer(nameless));
  CHECK_THROWS_WITH(dbg.run(nameless), contains("holds inf at [0]"));
  CHECK_THROWS_WITH(dbg.run(tf::constant({nan, 0.f})), contains("constant") && contains("holds NaN at [0]"));
  CHECK_THROWS_WITH(dbg.run(tf::assign_add(w, Pair{1, 1})), contains("Variable \"w\"") && contains("holds inf"));
  CHECK_THROWS_WITH(dbg.run(tf::assign_add(large, Pair{3e38f, 1})),
                    contains("to Variable \"large\": it made inf at [0]") && contains("here 3e+38"));
}

TEST_CASE("an inf that is meant flows on, until something new goes wrong") {
  const auto x = tf::placeholder<"x", float, 2>();
  const auto mask = tf::placeholder<"mask", float, 2>();
  const auto masked = x + tf::constant({0.f, -inf});
  tf::debug::Session dbg({.stop_on_inf_or_nan = true, .allow = {"ma*"}});
  CHECK(dbg.run(tf::nn::softmax(masked), tf::feed(x, Pair{1, 2})) == Pair{1, 0});
  CHECK_THROWS_WITH(dbg.run(masked * x, tf::feed(x, Pair{1, 0})), contains("multiply") && contains("made NaN at [1]"));
  CHECK_THROWS_WITH(dbg.run(masked * x, tf::feed(x, Pair{1e30f, 1})), contains("made inf at [0]"));
  CHECK(dbg.run(x + mask, tf::feed(x, Pair{1, 2}), tf::feed(mask, Pair{0, -inf})) == Pair{1, -inf});
}

TEST_CASE("loops and their backward passes give the iteration, and the forward operation") {
  const auto x = tf::placeholder<"x", float>();
  const int line = __LINE__ + 1;
  const auto root = [](auto total, auto step) { return tf::named(total + tf::named(tf::sqrt(step), "root"), "total"); };
  const auto totals = tf::scan(root, tf::constant({3.f, 2.f, 1.f, 4.f}) - x, tf::constant(0.f));
  const auto gradient = tf::gradients(totals, x);

  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  CHECK_THROWS_WITH(dbg.run(gradient, tf::feed(x, 2.5f)),
                    contains("sqrt \"root\" (" + at_line(line) + "): it made NaN, in iteration 1 of the loop"));
  CHECK_THROWS_WITH(dbg.run(gradient, tf::feed(x, 1.f)),
                    contains("in the gradient of sqrt \"root\" (" + at_line(line) + "): it made inf") &&
                        contains("going back through iteration 2"));

  Strings seen;
  collect(dbg, "gradients/total", seen);
  CHECK(dbg.run(gradient, tf::feed(x, 0.f))() == Approx(tf::Session().run(gradient, tf::feed(x, 0.f))()));
  CHECK(seen == Strings{"gradients/total@3=1", "gradients/total@2=2", "gradients/total@1=3", "gradients/total@0=4"});
}

TEST_CASE("a value that no function returns can be watched, and so can its gradient") {
  std::ostringstream log;
  // [watch]
  const auto encode = [](auto input) {
    const auto scope = tf::name_scope("encoder");
    return tf::square(tf::named(input * 3, "hidden"));
  };
  const auto x = tf::constant({1.f, 2.f});

  tf::debug::Session dbg;
  dbg.watch("*/hidden", [&](const tf::debug::Value& value) { log << value; });
  dbg.run(tf::gradients(encode(x), x));
  // [/watch]
  CHECK(log.str() == R"(encoder/hidden: float32 [2] min 3, max 6, mean 4.5
[3 6]
gradients/encoder/hidden: float32 [2] min 6, max 12, mean 9
[6 12]
)");
}

TEST_CASE("a watch sees nested iterations, and only the branch that is taken") {
  const auto twice = [](auto body) {
    return tf::while_loop([](auto i) { return i < 2; }, [&](auto i) { return body(i); }, tf::constant(0));
  };
  const auto nested = twice([&](auto i) {
    const auto inner = twice([&](auto j) {
      return tf::cond(j < i, [&] { return tf::named(j + 1, "below"); }, [&] { return tf::named(j + 1, "other"); });
    });
    return i + inner - 1;
  });
  tf::debug::Session dbg;
  Strings seen;
  collect(dbg, "?????", seen);
  CHECK(dbg.run(nested)() == 2);
  CHECK(seen == Strings{"other@0@0=1", "other@0@1=2", "below@1@0=1", "other@1@1=2"});
}

TEST_CASE("a watched gradient is whole, even where the backward pass takes it term by term") {
  const auto w = tf::Variable(Pair{1, 2}, {.name = "w"});
  const auto hidden = tf::name_scope("layer", [&] { return tf::named(tf::named(w * 10, "hidden"), "alias"); });
  const auto scale = [&](float factor) { return hidden * factor; };
  const auto gradient = tf::gradients(scale(2) + scale(3), w);

  tf::debug::Session dbg;
  dbg.run(tf::variables_initializer(w));
  const auto step = dbg.make_callable(gradient);
  Strings seen;
  collect(dbg, "gradients/*", seen);
  collect(dbg, "hiden", seen);
  CHECK(step() == Pair{50, 50});
  CHECK(seen == Strings{"gradients/layer/hidden=5 5", "gradients/layer/alias=5 5", "gradients/w=50 50"});
  CHECK(dbg.unmatched_watches() == Strings{"hiden"});
}

TEST_CASE("a Value has statistics of its finite elements, and outlives its run") {
  const auto x = tf::placeholder<"x", float, 2, 3>();
  tf::debug::Session dbg;
  Strings nodes;
  dbg.before_each_node([&](std::string_view node) { nodes.emplace_back(node.substr(0, node.find(" ("))); });
  const auto values = dbg.record(tf::named(-x, "minus"), tf::feed(x, tf::Array<float, 2, 3>{1, nan, inf, -inf, -7, 0}));
  CHECK(nodes == Strings{"placeholder \"x\"", "negative \"minus\""});
  REQUIRE(values.size() == 2);

  const tf::debug::Value& value = values[1];
  CHECK(std::tuple(value.min(), value.max(), value.mean()) == std::tuple(-1., 7., 2.));
  CHECK(std::tuple(value.inf_count(), value.nan_count(), value.bad_count()) == std::tuple(2U, 1U, 3U));
  CHECK(value.shape() == std::vector<std::size_t>{2, 3});
  CHECK(value.elements<float>()[4] == 7);
  CHECK_THROWS_WITH(value.elements<double>(), contains("cannot be read as float64"));
  CHECK_THROWS_WITH(value[6], contains("has no element 6"));
  std::ostringstream text;
  text << value;
  CHECK(text.str() == "minus: float32 [2,3] min -1, max 7, mean 2, 2 inf, 1 NaN\n[[-1 nan -inf]\n [inf 7 -0]]\n");
}

TEST_CASE("the debugger and a RealtimePrinter see only the live rows") {
  const auto x = tf::placeholder<"x", float, tf::upto<2>>();
  const auto y = tf::named(tf::log(x), "y");
  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  Strings seen;
  collect(dbg, "*y", seen);
  const auto step = dbg.make_callable(tf::Print(tf::gradients(y + y, x), std::tuple{y}), x);
  std::string log;
  dbg.redirect_prints([&](std::string_view text) { log += text; });
  {
#if __has_include(<boost/lockfree/spsc_queue.hpp>)
    const tf::debug::RealtimePrinter printer(dbg, {.interval = std::chrono::hours(1)});
#endif
    CHECK_THROWS_WITH(step(Pair{1, -1}), contains("log \"y\"") && contains("NaN at [1]"));
    seen.clear();
    CHECK(step(std::vector{1.f}).size() == 1);
    CHECK(step(std::vector<float>{}).empty());
  }
  CHECK(seen == Strings{"y=0", "gradients/y=2", "y", "gradients/y"});
  CHECK(log == "[0]\n[]\n");
}

}  // namespace
