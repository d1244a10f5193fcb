// Loops whose variables change, and gradients of what has none.
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void control_mistakes() {
  const auto x = tf::constant({1.f, 2.f});
  const auto always = [](auto) { return tf::constant(true); };
  const auto same = [](auto state) { return state; };
  const auto longer = [](auto state) { return tf::concat<0>(state, state); };
  const auto last_row = [](auto, auto row) { return row; };

#if MISTAKE == 1
  auto loop = tf::while_loop(always, longer, x);  // error: loop_variable_changes_shape<.*Shape<2>, .*Shape<4>
#else
  auto loop = tf::while_loop(always, same, x);
#endif

#if MISTAKE == 2
  auto rows = tf::scan(last_row, x, 0);  // error: loop_variable_changes_dtype<int, float>
#else
  auto rows = tf::scan(last_row, x, 0.f);
#endif

#if MISTAKE == 3
  auto slope = tf::gradients(tf::cast<int>(x), x);  // error: gradients_need_float_or_double_not<int>
#else
  auto slope = tf::gradients(-x, x);
#endif

#if MISTAKE == 4
  auto weighted = tf::gradients(-x, x, 1.f);  // error: grad_ys_must_match_ys_in_count_dtype_and_shape
#else
  auto weighted = tf::gradients(-x, x, x);
#endif
}
