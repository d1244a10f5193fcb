// What C++ leaves open around a run: the order of arguments, shared results, callbacks, moves and the processor's mode.
#include <cfenv>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;
using support::marked;

namespace {

using Large = tf::Array<float, 200>;

TEST_CASE("nodes that are built among the arguments of group and run go from left to right") {
  const auto v = tf::Variable(1);
  const auto seen = tf::Variable(0);
  const auto named = v * 10;
  support::PrintingSession sess;
  sess.run(tf::variables_initializer(std::tuple{v, seen}));

  sess.run(tf::group(tf::assign(v, 2), tf::assign(seen, v * 10), tf::assign(v, 3)));
  CHECK(sess.run(v, seen) == std::tuple{3, 20});
  // A node that was built before the call keeps its place.
  sess.run(tf::group(tf::assign(v, 4), tf::assign(seen, named)));
  CHECK(sess.run(v, seen) == std::tuple{4, 30});
  CHECK(sess.run(v * 10, tf::assign(v, 5), named, v * 10) == std::tuple{40, 5, 40, 50});

  const auto one = tf::constant(1);
  sess.run(tf::group(marked(one, "a"), marked(one, "b")), tf::group(marked(one, "c"), marked(one, "d")));
  CHECK(sess.printed() == "a\nb\nc\nd\n");

  // An argument may make a variable, set it, and share it with another argument.
  std::optional<tf::Variable<int>> lazy;
  const auto get = [&] {
    if (!lazy) sess.run(tf::variables_initializer(lazy.emplace(7)));
    return *lazy;
  };
  CHECK(sess.run(get() * 10, tf::assign(get(), 8), get() * 10) == std::tuple{70, 8, 80});
}

TEST_CASE("a loop that is built among the arguments stays in one piece") {
  const auto v = tf::Variable(1);
  tf::Tensor<int, 2> second;
  const auto first_of_two = [&] {
    const auto add = [&](auto sums, auto x) { return std::tuple{std::get<0>(sums) + x, std::get<1>(sums) + v}; };
    const auto results = tf::scan(add, tf::constant({1, 2}), std::tuple{0, 0});
    second = std::get<1>(results);
    return std::get<0>(results);
  };
  const auto both = tf::group(first_of_two(), tf::assign(v, 5));
  tf::Session sess;
  sess.run(tf::variables_initializer(v));
  CHECK(std::get<1>(sess.run(both, second)) == tf::Array<int, 2>{1, 2});
}

TEST_CASE("each call in an expression has its own result") {
  const auto x = tf::placeholder<"x", float>();
  tf::Session sess;
  const auto f = sess.make_callable(x * x, x);
  CHECK(f(3) - f(2) == 5.f);
  const auto sum = [](const auto&... results) { return (results[0] + ...); };
  CHECK(sum(f(1), f(2), f(3), f(4), f(5)) == 55);

  const auto large = sess.make_callable(tf::fill<200>(x), x);
  CHECK(sum(large(1), large(2), large(4), large(8)) == 15);
  const float* const data = large(6).data();
  CHECK(data[199] == 6);
  const Large& kept = large(7);
  CHECK(kept.data() == data);

  std::optional dying = large;
  CHECK([&](const Large& result) { return dying.reset(), result[0]; }((*dying)(9)) == 9);
}

TEST_CASE("calls through the standard wrappers have their own results too") {
  const auto x = tf::placeholder<"x", float>();
  tf::Session sess;
  const auto f = sess.make_callable(x * x, x);
  const auto sum = [](const auto&... results) { return (results[0] + ...); };
  for (int start = 0; start != 3; ++start) {
    CHECK(std::invoke(f, 3) - std::invoke(f, 2) == 5.f);
    CHECK(std::apply(f, std::tuple{3}) - f(2) == 5.f);
    CHECK(f(3) - std::bind_front(std::ref(f), 2)() == 5.f);
    CHECK(sum(std::ref(f)(1), std::ref(f)(2), std::ref(f)(3)) == 14);
    CHECK(std::ref(f)(std::ref(f)(3)) == 81.f);
  }
}

TEST_CASE("a callback may not assign a variable that its run shares") {
  const auto v = tf::Variable(1);
  tf::Session owner;
  owner.run(tf::variables_initializer(v));
  tf::Session borrower = owner.share(v);
  borrower.redirect_prints([&](std::string_view) { owner.run(tf::assign(v, 2)); });
  CHECK_THROWS_WITH(borrower.run(marked(v * 10, "y")), contains("change it after"));
  CHECK(owner.run(v) == 1);
  CHECK(owner.run(tf::assign(v, 3)) == 3);
}

TEST_CASE("calls made while an outer expression holds a result leave it alone, and may read it") {
  const auto x = tf::placeholder<"x", float, 2>();
  tf::Session sess;
  const auto doubled = sess.make_callable(x * 2, x);
  using Pair = tf::Array<float, 2>;
  const auto call_again = [&](const Pair& held) {
    CHECK(doubled(held) == Pair{4, 8});
    const Pair& latest = doubled(Pair{5, 6});
    CHECK(doubled(latest) == Pair{20, 24});
    CHECK(doubled(doubled(held)) == Pair{8, 16});
    CHECK(doubled(Pair{7, 8}) == Pair{14, 16});
    return held;
  };
  CHECK(call_again(doubled(Pair{1, 2})) == Pair{2, 4});
}

TEST_CASE("a callback may replace itself and make other runs, but not disturb its own") {
  const auto v = tf::Variable(1);
  const auto other = tf::Variable(1);
  const auto y = marked(v * 10, "y");
  tf::Session sess;
  sess.run(tf::variables_initializer(std::tuple{v, other}));
  const auto call = sess.make_callable(y);

  sess.redirect_prints([&](std::string_view) { sess.run(y); });
  CHECK_THROWS_WITH(sess.run(y), contains("the very run"));
  sess.redirect_prints([&](std::string_view) { call(); });
  CHECK_THROWS_WITH(call(), contains("the very run"));
  sess.redirect_prints([&](std::string_view) { sess.run(tf::assign(v, 2)); });
  CHECK_THROWS_WITH(call(), contains("change it after"));

  const auto alive = std::make_shared<int>();
  long holders = 0;
  sess.redirect_prints([&, alive](std::string_view) {
    sess.redirect_prints(nullptr);
    holders = alive.use_count();
    sess.run(tf::assign(other, v * 10));
  });
  CHECK(call() == 10);
  CHECK(holders == 2);
  CHECK(sess.run(other) == 10);
}

TEST_CASE("what was moved from throws until it is assigned") {
  const auto x = tf::placeholder<"x", float>();
  tf::Session sess;
  // NOLINTBEGIN(bugprone-use-after-move)
  auto f = sess.make_callable(x * x, x);
  const auto g = std::move(f);
  CHECK_THROWS_WITH(f(1), contains("moved from"));
  CHECK((f = g)(2) == 4.f);

  Large array;
  const Large taken = std::move(array);
  CHECK_THROWS_WITH(array[0], contains("moved from"));
  CHECK((array = taken) == Large{});

  auto feed = tf::feed(x, 1);
  const auto fed = std::move(feed);
  CHECK_THROWS_WITH(sess.run(x * x, feed), contains("moved from"));
  // NOLINTEND(bugprone-use-after-move)
}

TEST_CASE("feeding a Tensor feeds the node that it holds") {
  const auto input = tf::placeholder_with_default<"scale">(1);
  const tf::Tensor<int> first = input;
  const tf::Tensor<int> second = input;
  tf::Session sess;
  CHECK(sess.run(input * 10, second, tf::feed(first, 5)) == std::tuple{50, 5});
  CHECK(sess.run(first, second, tf::feed(first, 5), tf::feed(second, 6)) == std::tuple{5, 6});
}

TEST_CASE("a run that fails for an uninitialized variable changes nothing") {
  const auto count = tf::Variable(0);
  const auto unset = tf::Variable(0, {.name = "unset"});
  const auto wanted = tf::placeholder<"wanted", bool>();
  const auto counted = tf::assign(count, count + 1);
  const auto always = unset * 10;
  const auto sometimes = tf::cond(wanted, [&] { return unset * 10; }, [&] { return 0; });
  tf::Session sess;
  sess.run(tf::variables_initializer(count));
  const auto step = sess.make_callable(std::tuple{counted, sometimes}, wanted);

  CHECK_THROWS_WITH(sess.run(counted, always), contains("uninitialized value unset"));
  CHECK(step(false) == std::tuple{1, 0});
  CHECK_THROWS_WITH(step(true), contains("uninitialized value unset"));
  sess.run(tf::assign(unset, 2));
  CHECK(step(true) == std::tuple{2, 20});
}

TEST_CASE("kernels flush subnormal numbers, and the caller keeps its own mode") {
  constexpr float smallest = std::numeric_limits<float>::min();
  const auto caller_flushes = [] {
    volatile float number = smallest;
    number = number / 2;
    return number == 0;
  };
  const auto x = tf::placeholder<"x", float>();
  const auto half = marked(x, "halving") * 0.5f;
  tf::Session flushing;
  tf::Session keeping({.keep_subnormals = true});
  std::vector<bool> seen;
  flushing.redirect_prints([&](std::string_view) { seen.push_back(caller_flushes()); });
  keeping.redirect_prints([](std::string_view) {});
  const auto flush = flushing.make_callable(half, x);
  const auto keep = keeping.make_callable(half, x);

  float kept = 0;
  {
    tf::detail::FloatModeSwitch mode;
    const tf::detail::InKernelMode as_an_audio_host(mode);
    flush(1);
    flush(1);
    kept = keep(smallest);
    CHECK(caller_flushes());
  }
  CHECK(kept == smallest / 2);
  CHECK(flush(smallest) == 0.f);
  CHECK(seen == std::vector{true, true, false});
  CHECK(tf::Array<float>(smallest) * 0.5f == 0.f);
  CHECK(tf::function([](auto number) { return number * 0.5f; })(smallest) == 0.f);

  flushing.redirect_prints([](std::string_view) { throw tf::Error("stop"); });
  CHECK_THROWS(flush(1));
  CHECK_FALSE(caller_flushes());
}

TEST_CASE("kernels round to the nearest number, whichever way the caller rounds") {
  using Pair = tf::Array<float, 2>;
  const auto x = tf::placeholder<"x", float, 2>();
  tf::Session sess;
  const auto round = sess.make_callable(tf::round(x), x);
  const Pair fractions{0.25f, 0.75f};

  tf::detail::FloatModeSwitch mode;
  const tf::detail::InKernelMode as_an_audio_host(mode);
  for (const int way : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST, FE_DOWNWARD, FE_TONEAREST, FE_TOWARDZERO}) {
    std::fesetround(way);
    const auto before = tf::detail::FloatMode::current().bits;
    const Pair called = round(fractions), eager = tf::round(fractions);
    const auto changed = (tf::detail::FloatMode::current().bits ^ before) & tf::detail::FloatMode::rounding_bits;
    std::fesetround(FE_TONEAREST);
    CHECK(called == Pair{0, 1});
    CHECK(eager == Pair{0, 1});
    CHECK(changed == 0);
  }
}

}  // namespace
