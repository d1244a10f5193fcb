// What an optimizer, a jacobian or a hessian cannot take.
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

namespace tf = typeflow;

void training_mistakes() {
  const auto w = tf::Variable(tf::zeros<float, 2>());
  const auto loss = tf::reduce_sum(w * w);
  const tf::train::GradientDescentOptimizer optimizer(0.1f);

#if MISTAKE == 1
  auto step = optimizer.minimize(loss, std::tuple{w * 2});  // error: an_optimizer_needs_float_Variables_not
#elif MISTAKE == 4
  auto step = optimizer.minimize(loss);  // error: list_the_Variables_or_the_model_after_the_loss
#else
  auto step = optimizer.minimize(loss, std::tuple{w});
#endif

#if MISTAKE == 2
  auto update = optimizer.apply_gradients(loss, w);  // error: must_match_their_Variables<.*Shape<>.*Shape<2>
#else
  auto update = optimizer.apply_gradients(w * 2, w);
#endif

#if MISTAKE == 11
  auto slope = tf::jvp(loss, w, loss);  // error: direction_must_match_xs
#elif MISTAKE == 12
  auto deep = tf::sequential(std::vector(2, [](auto h) { return tf::reduce_sum(h); }), w);  // error: need_a_std_array
#endif

#if MISTAKE == 5
  auto copy = tf::assign(std::tuple{w}, std::tuple{w, w});  // error: both_models_must_have_one_type
#elif MISTAKE == 6
  auto row = loss[0];  // error: brackets_need_a_first_axis
#elif MISTAKE == 7
  auto row = w[loss];  // error: brackets_need_a_first_axis_and_an_integer_index
#elif MISTAKE == 8
  auto weighed = tf::losses::huber_loss(w, w, tf::ones<float, 2, 1>());  // error: weights_need_to_be_a_scalar
#endif

#if MISTAKE == 3
  auto curvature = tf::hessian(w * w, w);  // error: hessian_needs_a_scalar_not<.*Shape<2>
#else
  auto curvature = tf::hessian(loss, w);
#endif
}
