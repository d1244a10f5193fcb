// W6 for a BATCH, or with TRAINING, W7.mlp.
#include <tuple>
#include <typeflow/typeflow.hpp>

#ifndef BATCH
#define BATCH 64
#endif

namespace tf = typeflow;

struct Weights {
  tf::Variable<float, 784, 128> w1;
  tf::Variable<float, 128> b1;
  tf::Variable<float, 128, 10> w2;
  tf::Variable<float, 10> b2;
};

auto prepare(tf::Session& sess, const Weights& weights) {
  const auto& [w1, b1, w2, b2] = weights;
  const auto x = tf::placeholder<"x", float, BATCH, 784>();
  const auto logits = tf::matmul(tf::nn::relu(tf::matmul(x, w1) + b1), w2) + b2;
#ifdef TRAINING
  const auto y = tf::placeholder<"y", float, BATCH, 10>();
  const auto loss = tf::reduce_mean(tf::nn::softmax_cross_entropy_with_logits(y, logits));
  const auto train = tf::train::GradientDescentOptimizer(0.01f).minimize(loss, std::tuple{w1, b1, w2, b2});
  return sess.make_callable(std::tuple{loss, train}, x, y);
#else
  return sess.make_callable(tf::nn::softmax(logits), x);
#endif
}
