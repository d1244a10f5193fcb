#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "recorded_cases.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

/// Takes three steps with the optimizer that `make` builds from each recorded case of `op`.
void check_recorded(const std::string& op, auto make) {
  using recorded::weights_of;
  for (const auto& each : recorded::cases_of(op)) {
    CAPTURE(each["id"].dump());
    const auto w = tf::Variable(weights_of(each["inputs"][0]));
    const auto loss = tf::reduce_sum(weights_of(each["inputs"][2]) * tf::square(w - weights_of(each["inputs"][1])));
    const auto step = make(each["attrs"]).minimize(loss, w);
    tf::Session sess;
    sess.run(tf::global_variables_initializer());
    for (const auto& output : each["outputs"]) recorded::check_weights(std::get<1>(sess.run(step, w)), output);
  }
}

TEST_CASE("optimizers take TensorFlow's steps") {
  using Attrs = const nlohmann::json&;
  const auto rate = [](Attrs attrs) { return attrs["learning_rate"].get<float>(); };
  check_recorded("train.GradientDescentOptimizer",
                 [&](Attrs attrs) { return tf::train::GradientDescentOptimizer(rate(attrs)); });
  check_recorded("train.MomentumOptimizer", [&](Attrs attrs) {
    return tf::train::MomentumOptimizer(rate(attrs), attrs["momentum"],
                                        {.use_nesterov = attrs.value("use_nesterov", false)});
  });
  check_recorded("train.RMSPropOptimizer", [&](Attrs attrs) {
    tf::train::RMSPropOptions given;
    given.decay = attrs.value("decay", given.decay);
    given.momentum = attrs.value("momentum", given.momentum);
    given.epsilon = attrs.value("epsilon", given.epsilon);
    return tf::train::RMSPropOptimizer(rate(attrs), given);
  });
  check_recorded("train.AdamOptimizer", [&](Attrs attrs) {
    tf::train::AdamOptions given;
    given.beta1 = attrs.value("beta1", given.beta1);
    given.beta2 = attrs.value("beta2", given.beta2);
    given.epsilon = attrs.value("epsilon", given.epsilon);
    return tf::train::AdamOptimizer(rate(attrs), given);
  });
  check_recorded("train.AdamW", [&](Attrs attrs) {
    tf::train::AdamWOptions given;
    given.weight_decay = attrs.value("weight_decay", given.weight_decay);
    given.beta1 = attrs.value("beta_1", given.beta1);
    given.beta2 = attrs.value("beta_2", given.beta2);
    given.epsilon = attrs.value("epsilon", given.epsilon);
    return tf::train::AdamWOptimizer(rate(attrs), given);
  });
}

TEST_CASE("AdamW spares the variables that it is told to") {
  const auto kernel = tf::Variable(8.0, {.name = "kernel"});
  const auto bias = tf::Variable(8.0, {.name = "head/bias"});
  const tf::train::AdamWOptimizer adamw(0.5, {.weight_decay = 0.5, .exclude_from_weight_decay = {"gamma", "bias"}});
  const auto step = adamw.apply_gradients(std::tuple{0.0, 0.0}, std::tuple{kernel, bias});
  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  sess.run(step);
  CHECK(sess.run(kernel, bias) == std::tuple{6.0, 8.0});
}

TEST_CASE("a step sees the weights from before it, and leaves frozen variables alone") {
  const auto a = tf::Variable(2.f, {.name = "a"});
  const auto b = tf::Variable(3.f, {.name = "b"});
  const auto frozen = tf::Variable(5.f, {.trainable = false, .name = "frozen"});
  const auto unused = tf::Variable(7.f, {.trainable = false, .name = "unused"});
  const auto counter = tf::Variable(0);
  const auto rate = tf::placeholder<"rate", float>();
  const auto loss = a * b * frozen;
  const tf::train::GradientDescentOptimizer optimizer(rate);
  tf::Session sess;
  sess.run(tf::global_variables_initializer());

  const auto step = optimizer.minimize(loss, std::tuple{a, b, frozen, unused, counter});
  CHECK(std::get<1>(sess.run(step, loss, tf::feed(rate, 0.125f))) == 30.f);
  CHECK(sess.run(a, b, frozen) == std::tuple{tf::Array<float>(0.125f), tf::Array<float>(1.75f), tf::Array<float>(5.f)});

  const auto pairs = optimizer.compute_gradients(loss, std::tuple{b, frozen});
  CHECK(std::get<1>(sess.run(pairs)) == std::tuple{0.f, 5.f});
  sess.run(optimizer.apply_gradients(pairs), tf::feed(rate, 2));
  CHECK(sess.run(b) == 0.5f);
  sess.run(optimizer.apply_gradients(std::tuple{std::pair{tf::constant(1.f), b}}), tf::feed(rate, 2));
  CHECK(sess.run(b) == -1.5f);

  const auto stray = tf::Variable(1.f, {.name = "stray"});
  CHECK_THROWS_WITH((void)optimizer.minimize(loss, std::tuple{a, stray}),
                    contains("\"stray\"") && contains("no gradient"));
  CHECK_THROWS_WITH((void)optimizer.minimize(loss, std::tuple{a, a}), contains("listed twice"));
  CHECK_THROWS_WITH((void)optimizer.minimize(loss, frozen), contains("trainable"));
}

TEST_CASE("one optimizer keeps one state, in a loop too") {
  const auto w = tf::Variable(1.0);
  const tf::train::AdamOptimizer adam(0.1);
  const auto once = adam.minimize(tf::square(w), w);
  const auto twice = tf::while_loop(
      [](auto i) { return i < 2; },
      [&](auto i) { return tf::control_dependencies(adam.minimize(tf::square(w), w), [&] { return i + 1; }); }, 0);
  const auto after = [&](const auto&... steps) {
    tf::Session sess;
    sess.run(tf::variables_initializer(std::tuple{w, adam}));
    (sess.run(steps), ...);
    return sess.run(w);
  };
  CHECK(after(once, once, once) == after(once, twice));
  CHECK(after(once) != after(once, twice));
}

TEST_CASE("clip_by_global_norm scales all tensors together") {
  const auto x = tf::placeholder<"x", float, 2>();
  const auto [clipped, norm] = tf::clip_by_global_norm(std::tuple{x, tf::constant(12.f)}, 6.5);
  const auto call = tf::Session().make_callable(std::tuple{std::get<0>(clipped), std::get<1>(clipped), norm}, x);
  CHECK(call(tf::Array<float, 2>{3, 4}) ==
        std::tuple{tf::Array<float, 2>{1.5f, 2}, tf::Array<float>(6), tf::Array<float>(13)});
  CHECK(std::isnan(std::get<1>(call(tf::Array<float, 2>{std::numeric_limits<float>::infinity(), 0}))()));
  CHECK(std::get<0>(tf::clip_by_global_norm(tf::Array<float, 2>{3, 4}, 10)) == tf::Array<float, 2>{3, 4});
}

}  // namespace
