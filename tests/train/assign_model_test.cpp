#include <boost/hana/define_struct.hpp>
#include <cstddef>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "recorded_cases.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

struct Stack {
  BOOST_HANA_DEFINE_STRUCT(Stack, (std::vector<tf::Variable<float>>, weights), (tf::Variable<int>, count));

  Stack(const std::vector<float>& values, int start) : count(start, {.trainable = false}) {
    for (const float value : values) weights.emplace_back(value);
  }
};

std::vector<float> values_of(tf::Session& sess, const Stack& stack) {
  std::vector<float> values;
  values.reserve(stack.weights.size() + 1);
  for (const auto& weight : stack.weights) values.push_back(sess.run(weight));
  values.push_back(static_cast<float>(sess.run(stack.count)));
  return values;
}

TEST_CASE("assign_moving_average takes TensorFlow's steps") {
  for (const auto& each : recorded::cases_of("train.assign_moving_average")) {
    const auto average = tf::Variable(recorded::weights_of(each["inputs"][0]));
    const auto step = tf::train::assign_moving_average(average, recorded::weights_of(each["inputs"][1]),
                                                       each["attrs"]["decay"].get<double>());
    tf::Session sess;
    sess.run(tf::variables_initializer(average));
    for (const auto& output : each["outputs"]) recorded::check_weights(sess.run(step), output);
  }
}

TEST_CASE("one model is copied or averaged into another") {
  const Stack online({8, 16}, 5);
  Stack target({0, 0}, 0);
  tf::Session sess;
  sess.run(tf::global_variables_initializer());

  const auto decay = tf::placeholder<"decay", double>();
  sess.run(tf::train::assign_moving_average(target, online, decay), tf::feed(decay, 0.75));
  CHECK(values_of(sess, target) == std::vector<float>{2, 4, 5});
  sess.run(tf::assign(target, online));
  CHECK(values_of(sess, target) == std::vector<float>{8, 16, 5});
  CHECK(values_of(sess, online) == std::vector<float>{8, 16, 5});

  // Models that overlap: the two weights change places.
  Stack swapped = target;
  std::swap(swapped.weights[0], swapped.weights[1]);
  sess.run(tf::assign(target, swapped));
  CHECK(values_of(sess, target) == std::vector<float>{16, 8, 5});
}

TEST_CASE("a tied weight is averaged once") {
  Stack online({8, 0}, 0);
  Stack target({0, 0}, 0);
  target.weights[1] = target.weights[0];
  CHECK_THROWS_WITH((void)tf::assign(target, online), contains("ties \"weights.1\""));

  online.weights[1] = online.weights[0];
  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  sess.run(tf::train::assign_moving_average(target, online, 0.5));
  CHECK(values_of(sess, target) == std::vector<float>{4, 4, 0});
}

TEST_CASE("models that do not pair up are refused") {
  const Stack one({1}, 0);
  const Stack two({1, 2}, 0);
  CHECK_THROWS_WITH((void)tf::assign(one, two), contains("only the source has \"weights.1\""));
  CHECK_THROWS_WITH((void)tf::assign(two, one), contains("only the target has \"weights.1\""));
  CHECK_THROWS_WITH((void)tf::assign(Stack(one), one), contains("a copy of a model shares its variables"));
  CHECK_THROWS_WITH((void)tf::train::assign_moving_average(one, Stack({2}, 0), 99.), contains("[0, 1]"));
}

}  // namespace
