#include <string>
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;
using support::marked;

namespace {

TEST_CASE("a node built in a branch runs only if it is taken, and one built outside always does") {
  const auto flag = tf::placeholder<"flag", bool>();
  const auto outside = marked(tf::constant(1), "outside");
  const auto result =
      tf::cond(flag, [&] { return marked(outside, "true"); }, [&] { return marked(tf::constant(2), "false"); });
  support::PrintingSession sess;
  CHECK(sess.run(result, tf::feed(flag, true)) == 1);
  CHECK(sess.printed() == "outside\ntrue\n");
  CHECK(sess.run(result, tf::feed(flag, false)) == 2);
  CHECK(sess.printed() == "outside\nfalse\n");
}

TEST_CASE("each result of a cond is its own node") {
  const auto x = tf::placeholder<"x", int>();
  const auto [p, q] = tf::cond(
      marked(x > 0, "predicate"),
      [&] {
        const auto shared = marked(x, "shared");
        return std::tuple{shared + 1, marked(shared, "q")};
      },
      [&] { return std::tuple{x, -1}; });
  support::PrintingSession sess;
  CHECK(sess.run(p, tf::feed(x, 5)) == 6);
  CHECK(sess.printed() == "predicate\nshared\n");
  CHECK(sess.run(p, q, tf::feed(x, 5)) == std::tuple{6, 5});
  CHECK(sess.printed() == "predicate\nshared\nq\n");
  CHECK(sess.run(p, q, tf::feed(x, -5)) == std::tuple{-5, -1});
  CHECK(sess.printed() == "predicate\n");
}

TEST_CASE("conds nest, and guard work that would fail") {
  const auto x = tf::placeholder<"x", int>();
  auto never_initialized = tf::Variable(0);
  const auto result = tf::cond(
      x > 100, [&] { return never_initialized; },
      [&] { return tf::cond(tf::equal(x, 0), [] { return -1; }, [&] { return tf::floordiv(12, x); }) * 2; });
  const auto call = tf::Session().make_callable(result, x);
  CHECK(call(0) == -2);
  CHECK_THROWS_WITH(call(101), contains("uninitialized"));
  CHECK(call(4) == 6);
}

TEST_CASE("only the taken branch assigns, and an earlier read keeps its value") {
  const auto flag = tf::placeholder<"flag", bool>();
  auto v = tf::Variable(1);
  const auto before = v.read_value();
  const auto update = tf::cond(flag, [&] { return tf::assign_add(v, 10); }, [&] { return v; });
  tf::Session sess;
  sess.run(tf::variables_initializer(v));
  const auto call = sess.make_callable(std::tuple{update - before, v}, flag);
  CHECK(call(false) == std::tuple{0, 1});
  CHECK(call(true) == std::tuple{10, 11});
  CHECK(call(false) == std::tuple{0, 11});
}

TEST_CASE("branches may have no value") {
  const auto flag = tf::placeholder<"flag", bool>();
  const auto op = tf::cond(flag, [] { return tf::print("taken"); }, [] { return tf::no_op(); });
  support::PrintingSession sess;
  for (const bool value : {false, true}) sess.run(op, tf::feed(flag, value));
  CHECK(sess.printed() == "taken\n");
}

TEST_CASE("a node cannot escape its branch") {
  auto x = tf::constant(1);
  tf::Tensor<int> leaked;
  const auto result = tf::cond(x > 0, [&] { return leaked = x + 1; }, [&] { return x; });
  tf::Session sess;
  CHECK_THROWS_WITH(sess.run(leaked), contains("inside a branch"));
  CHECK_THROWS_WITH(leaked + 1, contains("inside a branch"));
  CHECK_THROWS_WITH(
      tf::cond(x > 0, [&] { return leaked = x + 1; }, [&] { return leaked; }), contains("inside a branch"));
  CHECK_THROWS_WITH(tf::cond(x > 0, [] { return tf::Variable(1); }, [&] { return x; }), contains("inside a branch"));
  CHECK(sess.run(result + 1) == 3);
}

TEST_CASE("on Arrays, cond calls only the chosen function") {
  const tf::Array<int> zero = 0;
  CHECK(tf::cond(tf::equal(zero, 0), [&] { return zero + 1; }, [&] { return tf::floordiv(1, zero); }) == 1);
}

}  // namespace
