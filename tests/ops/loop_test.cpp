// What runs in a loop or a case, how often, and in what order.
#include <sstream>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;

namespace {

using support::marked;
using Integer = tf::Tensor<int>;
using Triple = tf::Array<int, 3>;

struct Counted : support::PrintingSession {
  int at(const Integer& node, int value) { return run(node, tf::feed(n, value)); }

  decltype(tf::placeholder<"n", int>()) n = tf::placeholder<"n", int>();
};

TEST_CASE_METHOD(Counted, "a condition runs n + 1 times, a body n times, and what was built outside once") {
  const auto one = marked(tf::constant(1), "outside");
  const Integer count = tf::while_loop([&](auto i) { return i < marked(n, "test"); },
                                       [&](auto i) { return i + one + marked(tf::constant(0), "body"); }, 0);
  CHECK(at(count, 2) == 2);
  CHECK(printed() == "outside\ntest\nbody\ntest\nbody\ntest\n");
  CHECK(at(count, 0) == 0);
  CHECK(printed() == "outside\ntest\n");
}

TEST_CASE_METHOD(Counted, "a loop variable that nothing needs does not run, nor does a dangling assignment") {
  const auto v = tf::Variable(0);
  run(tf::variables_initializer(std::tuple{v}));
  const auto body = [&](auto i, auto used, auto unused) {
    static_cast<void>(tf::assign_add(v, 1));
    return std::tuple{i + 1, used + i, marked(unused, "next")};
  };
  const auto [count, sum, idle] = tf::while_loop([&](auto i, auto, auto) { return i < n; }, body,
                                                 std::tuple{0, 10, marked(tf::constant(7), "initial")});
  CHECK(at(sum + count, 4) == 20);
  CHECK(printed().empty());
  CHECK(at(idle, 2) == 7);
  CHECK(printed() == "initial\nnext\nnext\n");
  CHECK(at(v, 0) == 0);
}

TEST_CASE_METHOD(Counted, "loop variables are updated all at once") {
  const auto [count, a, b, c] =
      tf::while_loop([&](auto i, auto...) { return i < n; },
                     [](auto i, auto x, auto y, auto z) { return std::tuple{i + 1, z, x, y}; }, std::tuple{0, 1, 2, 3});
  const Integer digits = 100 * a + 10 * b + c;
  CHECK(at(digits, 0) == 123);
  CHECK(at(digits, 1) == 312);
  CHECK(at(digits, 2) == 231);
}

TEST_CASE_METHOD(Counted, "a body reads what the last iteration assigned, and an earlier read keeps its value") {
  const auto v = tf::Variable(1);
  run(tf::variables_initializer(std::tuple{v}));
  const auto before = tf::identity(v);
  const auto body = [&](auto i, auto sum) {
    const auto seen = sum + v + 100 * before;
    return tf::control_dependencies(std::tuple{tf::assign(v, v * 2)}, [&] { return std::tuple{i + 1, seen}; });
  };
  const auto [count, sum] = tf::while_loop([&](auto i, auto) { return i < n; }, body, std::tuple{0, 0});
  CHECK(at(sum, 3) == 300 + 1 + 2 + 4);
  CHECK(at(v, 0) == 8);
}

TEST_CASE_METHOD(Counted, "loops and branches nest") {
  // Counts up to each odd number below n.
  const auto count_to = [](auto limit) {
    return tf::while_loop([&](auto k) { return k < limit; }, [](auto k) { return marked(k, "k") + 1; }, 0);
  };
  const auto body = [&](auto i, auto sum) {
    const auto odd = tf::equal(i % 2, 1);
    return std::tuple{i + 1, tf::cond(odd, [&] { return sum + count_to(i); }, [&] { return marked(sum, "even"); })};
  };
  const auto loop = [&] { return tf::while_loop([&](auto i, auto) { return i < n; }, body, std::tuple{0, 0}); };
  const Integer total = tf::cond(n < 5, [&] { return std::get<1>(loop()); }, [] { return -1; });
  CHECK(at(total, 4) == 4);
  CHECK(printed() == "even\nk\neven\nk\nk\nk\n");
  CHECK(at(total, 5) == -1);
  CHECK(printed().empty());

  // A loop in a condition.
  CHECK(at(tf::while_loop([&](auto i) { return count_to(i) < n; }, [](auto i) { return i + 1; }, 0), 2) == 2);
  CHECK(printed() == "k\nk\nk\n");
}

TEST_CASE_METHOD(Counted, "a loop's nodes stay inside it, and a failure in it leaves the Session usable") {
  Integer escaped;
  const Integer quotient = tf::while_loop([](auto i) { return i > 1; },
                                          [&](auto i) {
                                            escaped = i;
                                            return tf::floordiv(i, n);
                                          },
                                          8);
  CHECK_THROWS_WITH(at(escaped, 2), contains("inside a branch or a loop"));
  CHECK_THROWS_WITH(at(quotient, 0), contains("division by zero"));
  CHECK(at(quotient, 2) == 1);
}

TEST_CASE("a loop runs at once on Arrays, and keeps its dropped prints in a function") {
  using Scalar = tf::Array<int>;
  const auto below_five = [](auto i) { return i < 5; };
  CHECK(tf::while_loop(below_five, [](auto i) { return i * 2; }, Scalar(1)) == 8);

  std::ostringstream log;
  const auto doubling = tf::function([&](auto start) {
    const auto body = [&](auto i) {
      tf::print({.output_stream = log}, i);
      return i * 2;
    };
    return tf::while_loop(below_five, body, start);
  });
  CHECK(doubling(Scalar(3)) == 6);
  CHECK(doubling(Scalar(2)) == 8);
  CHECK(log.str() == "3\n2\n4\n");
}

TEST_CASE_METHOD(Counted, "scan stacks every state") {
  const auto digits = tf::constant({1, 2, 3});
  const auto append = [](auto number, auto digit) { return marked(number, "step") * 10 + digit; };
  CHECK(run(tf::scan(append, digits, 9)) == Triple{91, 912, 9123});
  CHECK(printed() == "step\nstep\nstep\n");
  CHECK(run(tf::scan(append, digits, 9, {.reverse = true})) == Triple{9321, 932, 93});
  CHECK(run(tf::scan(append, digits)) == Triple{1, 12, 123});
  CHECK(run(tf::scan(append, digits, {.reverse = true})) == Triple{321, 32, 3});
  static_cast<void>(printed());
  run(tf::scan(append, tf::zeros<int, 0>(), 9));
  CHECK(printed().empty());

  const auto step = [](auto state, auto rows) {
    const auto [sum, previous] = state;
    const auto [left, right] = rows;
    return std::tuple{sum + left * right, sum};
  };
  CHECK(run(tf::scan(step, std::tuple{digits, digits}, std::tuple{0, 0})) ==
        std::tuple{Triple{1, 5, 14}, Triple{0, 1, 5}});
}

TEST_CASE_METHOD(Counted, "case_ evaluates every predicate, and runs the first true branch") {
  const auto branch = [](int result, const char* name) { return [=] { return marked(tf::constant(result), name); }; };
  const std::tuple pairs{std::pair{n < 2, branch(10, "first")},
                         std::pair{marked(n, "asked") < 4, branch(20, "second")}};
  const Integer with_default = tf::case_(pairs, branch(30, "default"));
  CHECK(at(with_default, 1) == 10);
  CHECK(printed() == "asked\nfirst\n");
  CHECK(at(with_default, 3) == 20);
  CHECK(at(with_default, 4) == 30);
  CHECK(printed() == "asked\nsecond\nasked\ndefault\n");

  const Integer exclusive = tf::case_(pairs, {.exclusive = true});
  CHECK_THROWS_WITH(at(exclusive, 1), contains("more than one predicate is true"));
  CHECK_THROWS_WITH(at(exclusive, 4), contains("no predicate is true"));
  CHECK(printed() == "asked\nasked\n");
  CHECK(at(exclusive, 3) == 20);

  const std::tuple branches{branch(10, "first"), branch(20, "second")};
  const Integer indexed = tf::switch_case(n, branches);
  const Integer or_default = tf::switch_case(n, branches, branch(30, "default"));
  static_cast<void>(printed());
  CHECK(at(indexed, 0) == 10);
  CHECK(printed() == "first\n");
  CHECK(at(or_default, 1) == 20);
  for (const int out_of_range : {-1, 2}) {
    CHECK(at(indexed, out_of_range) == 20);
    CHECK(at(or_default, out_of_range) == 30);
  }
}

TEST_CASE_METHOD(Counted, "a default runs only if its placeholder is not fed") {
  const auto step = tf::placeholder_with_default<"step">(marked(n, "default"));
  const Integer count = tf::while_loop([](auto i) { return i < 10; }, [&](auto i) { return i + step; }, 0);
  CHECK(at(count, 4) == 12);
  CHECK(printed() == "default\n");
  CHECK(run(count, tf::feed(step, 7)) == 14);
  CHECK(printed().empty());
}

TEST_CASE_METHOD(Counted, "feeding the result of a loop or a branch prunes it, and feeding a variable keeps it") {
  const auto count = tf::while_loop([&](auto i) { return i < n; }, [](auto i) { return marked(i, "body") + 1; }, 0);
  const auto chosen = tf::cond(n < 1, [&] { return marked(count, "branch"); }, [&] { return n; });
  const auto v = tf::Variable(5);
  run(tf::variables_initializer(std::tuple{v}));
  CHECK(run(count + chosen + v, tf::feed(count, 100), tf::feed(chosen, 20), tf::feed(v, 3)) == 123);
  CHECK(printed().empty());
  CHECK(at(v, 0) == 5);
}

}  // namespace
