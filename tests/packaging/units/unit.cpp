// Built twice, with UNIT as `narrow` and as `wide`. Both builds make the same graph types.
#include <tuple>

#include "units.hpp"

namespace tf = typeflow;

#ifndef UNIT
#define UNIT narrow
#endif

namespace {

Model build(tf::Session& sess, const Values& values) {
  const auto x = tf::placeholder<"x", float, 2, 20>();
  const tf::Variable<float, 2, 20> weights(tf::constant(values) * 2);
  const auto output = tf::nn::softmax(x * weights);
  return {weights, output, tf::gradients(x * x, x), sess.make_callable(output, x)};
}

Values eager(const Values& values) {
  Values doubled = values;
  doubled += values;
  return tf::nn::softmax(values * doubled);
}

tf::Tensor<int> printed(const tf::Tensor<int>& x) { return tf::Print(x, std::tuple{x}); }

}  // namespace

Unit UNIT() { return {build, eager, printed}; }
