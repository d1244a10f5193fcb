#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>

#include "files.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

using Pair = tf::Array<float, 2>;

tf::Variable<float, 2> variable(const std::string& name) { return tf::Variable(Pair{1, 2}, {.name = name}); }

struct Fixture {
  tf::Variable<float, 2> a = variable("a");
  tf::Variable<float, 2> b = variable("b");
  tf::train::Saver saver{std::tuple{a, b}};
  tf::Session sess;
  support::TemporaryFile file;
  Pair other{3, 4};
};

TEST_CASE_METHOD(Fixture, "restoring initializes variables, and reaches callables that were made before") {
  const auto read = sess.make_callable(a);
  tf::train::save_variables(file.path(), {{"a", other}, {"b", other}});
  saver.restore(sess, file.path());
  CHECK(read() == other);
}

TEST_CASE_METHOD(Fixture, "a Saver with no list takes every variable") {
  sess.run(tf::global_variables_initializer());
  tf::train::Saver().save(sess, file.path());
  CHECK(tf::train::list_variables(file.path()).size() == 2);
  CHECK(tf::train::load_variable<float, 2>(file.path(), "b") == Pair{1, 2});
}

TEST_CASE_METHOD(Fixture, "a failed restore names every mismatch, and changes nothing") {
  const auto c = variable("c");
  const auto d = variable("d");
  sess.run(tf::global_variables_initializer());

  tf::train::save_variables(file.path(),
                            {{"a", other}, {"c", files::matrix}, {"d", tf::Array<int, 2>{}}, {"e", other}});
  CHECK_THROWS_WITH(tf::train::Saver().restore(sess, file.path()),
                    contains("missing: \"b\", float32 [2]") && contains("extra: \"e\"") &&
                        contains("mismatched: \"c\" is float32 [2,3], but float32 [2] is expected") &&
                        contains("mismatched: \"d\" is int32 [2]"));
  CHECK(sess.run(a) == Pair{1, 2});

  tf::train::save_variables(file.path(), {{"a", other}, {"b", tf::Array<double, 2>{0, 1e300}}});
  CHECK_THROWS_WITH(saver.restore(sess, file.path()), contains("element 1 of \"b\""));
  CHECK(sess.run(a) == Pair{1, 2});
}

TEST_CASE_METHOD(Fixture, "restore's options are checked") {
  tf::train::save_variables(file.path(), {{"a", other}, {"c", other}});
  CHECK_THROWS_WITH(
      saver.restore(sess, file.path(), {.names = {{"b", "B"}, {"x", "c"}}, .transpose = {{"a", {1}}, {"y", {0}}}}),
      contains("missing: \"B\" (for \"b\")") && contains(".names has \"x\"") && contains(".transpose has \"y\"") &&
          contains("[1] is no permutation"));
  saver.restore(sess, file.path(), {.allow_extra = true, .names = {{"b", "a"}}});
  CHECK(sess.run(b) == other);
}

TEST_CASE_METHOD(Fixture, "a Saver refuses two variables with one key, and variables with no value") {
  CHECK_THROWS_WITH(tf::train::Saver(std::tuple{a, variable("a")}), contains("two variables with the key \"a\""));
  CHECK_NOTHROW(tf::train::Saver(std::tuple{a, a}));
  CHECK_THROWS_WITH(saver.save(sess, file.path()), contains("uninitialized value \"a\" \"b\""));
  CHECK_THROWS_WITH(tf::train::Saver(std::tuple{}).save(sess, file.path()), contains("no variables"));
  CHECK(file.text().empty());
}

TEST_CASE_METHOD(Fixture, "a Session cannot restore weights that it only shares") {
  sess.run(tf::global_variables_initializer());
  tf::Session borrower = sess.share(b);
  tf::train::save_variables(file.path(), {{"a", other}, {"b", other}});
  CHECK_THROWS_WITH(saver.restore(borrower, file.path()), contains("can only read it"));
  CHECK(sess.run(b) == Pair{1, 2});
}

struct Tied {
  BOOST_HANA_DEFINE_STRUCT(Tied, (tf::Variable<float, 2>, in), (tf::Variable<float, 2>, out));
};

TEST_CASE_METHOD(Fixture, "a variable under two keys needs the same value for both") {
  const tf::train::Saver tied(Tied{a, a});
  tf::train::save_variables(file.path(), {{"in", other}, {"out", Pair{}}});
  CHECK_THROWS_WITH(tied.restore(sess, file.path()), contains(R"("in" and "out" are one variable)"));
  tf::train::save_variables(file.path(), {{"in", other}, {"out", other}});
  tied.restore(sess, file.path());
  CHECK(sess.run(a) == other);
}

TEST_CASE_METHOD(Fixture, "try_restore survives every cut and every damaged byte, and then changes nothing") {
  tf::train::save_variables(file.path(), {{"a", other}, {"b", tf::Array<double, 2>{5, 6}}});
  const std::string whole = file.text();
  const auto error_in = [&](const std::string& text) {
    sess.run(tf::variables_initializer(std::tuple{a, b}));
    const std::optional<tf::Error> failed = saver.try_restore(sess, std::as_bytes(std::span(text)));
    if (failed) CHECK(sess.run(a, b) == std::tuple{Pair{1, 2}, Pair{1, 2}});
    return std::string(failed ? failed->what() : "");
  };
  const auto thrown_by = [&](const std::string& text) {
    try {
      saver.restore(sess, std::as_bytes(std::span(text)));
    } catch (const tf::Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  for (const std::string& text : files::damaged(whole)) CHECK(error_in(text) == thrown_by(text));
  CHECK_THAT(error_in(whole.substr(0, 40)), contains("cannot read the bytes given: it is truncated"));
  CHECK(error_in(whole).empty());
  CHECK(sess.run(b) == Pair{5, 6});
  CHECK(saver.try_restore(sess, file.path() + " is missing").has_value());
}

struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (tf::layers::Dense<2, 2>, first), (tf::layers::Dense<2, 2>, second));
};

/// All that one run of a training program has.
struct Program {
  Model model;
  tf::train::AdamOptimizer<float> adam{0.01f};
  tf::train::Saver saver{std::tuple{model, adam}};  // Before `minimize`, whose slots it must still find.
  tf::Tensor<void> step = adam.minimize(
      tf::reduce_sum(tf::square(model.second(tf::tanh(model.first(tf::constant({{1.f, -2.f}})))) - 3)), model);
  tf::Session sess;

  auto weights_after(int steps) {
    for (int i = 0; i < steps; ++i) sess.run(step);
    return sess.run(tf::variables_of(model));
  }
};

TEST_CASE("resumed training matches uninterrupted training bit for bit") {
  const support::TemporaryFile checkpoint;
  Program uninterrupted;
  uninterrupted.sess.run(tf::variables_initializer(std::tuple{uninterrupted.model, uninterrupted.adam}));
  const auto halfway = uninterrupted.weights_after(7);
  uninterrupted.saver.save(uninterrupted.sess, checkpoint.path());

  Program resumed;
  resumed.saver.restore(resumed.sess, checkpoint.path());
  const auto last = resumed.weights_after(7);
  CHECK(last == uninterrupted.weights_after(7));
  CHECK(last != halfway);
  CHECK(tf::train::load_variable<float, 2>(checkpoint.path(), "second.bias/Adam_1") != tf::Array<float, 2>{});
}

TEST_CASE_METHOD(Fixture, "a seeded random node goes on where the checkpoint left it") {
  const auto noise = [] { return tf::random_uniform<float, 2>({.seed = 7}); };
  const auto before = noise();
  tf::train::save_variables(file.path(), {{"a", other}, {"b", other}});
  saver.restore(sess, file.path());
  const auto first = sess.run(before);
  saver.save(sess, file.path());

  const auto after = noise();
  tf::Session resumed;
  saver.restore(resumed, file.path());
  const auto second = resumed.run(after);
  CHECK(second == sess.run(before));
  CHECK(second != first);

  tf::detail::write_safetensors(file.path(), {{"a", Pair{}}, {"b", Pair{}}}, "12");
  CHECK_THROWS_WITH(saver.restore(resumed, file.path()), contains("typeflow_draws is not pairs of numbers"));
  CHECK(resumed.run(a) == other);
}

TEST_CASE_METHOD(Fixture, "random nodes that share a seed resume apart, even if they are built after restoring") {
  const auto next_draws = [&](bool resumes) {
    tf::Session session;
    session.run(tf::variables_initializer(std::tuple{a, b}));
    if (resumes) saver.restore(session, file.path());
    const auto often = tf::random_uniform<float, 2>({.seed = 7});
    const auto never = tf::random_uniform<float, 2>({.seed = 7});
    if (!resumes) {
      for (int i = 0; i < 3; ++i) session.run(often);
      saver.save(session, file.path());
    }
    return std::tuple{session.run(never), session.run(often)};
  };
  const auto straight = next_draws(false);
  CHECK(next_draws(true) == straight);
}

TEST_CASE("a checkpoint of the first release still opens, and training goes on from it as it did then") {
  Program resumed;
  resumed.saver.restore(resumed.sess, files::path("format_1.safetensors"));
  CHECK(std::get<3>(resumed.weights_after(0)) == tf::Array<float, 2>{0.0698675364f, 0.0699043423f});
  const auto first_kernel = std::get<0>(resumed.weights_after(7));
  CHECK(first_kernel[0] == Approx(0.0825007483).margin(1e-5));
}

}  // namespace
