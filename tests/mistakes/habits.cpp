// What people write out of habit from Python.
#include <iostream>
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void habits() {
  auto x = tf::ones<float, 2, 3>();
  auto w = tf::Variable(x);

#if MISTAKE == 1
  std::cout << x;  // error: no_value_to_write
#else
  std::cout << tf::Session().run(x);
#endif

#if MISTAKE == 2
  auto sums = tf::reduce_sum(x, 1);  // error: axes_and_shapes_are_template_arguments
#else
  auto sums = tf::reduce_sum<1>(x);
#endif

#if MISTAKE == 3
  auto turned = tf::reshape(x, {3, 2});  // error: axes_and_shapes_are_template
#else
  auto turned = tf::reshape<3, 2>(x);
#endif

#if MISTAKE == 4
  auto joined = tf::concat({x, -x}, 0);  // error: axes_and_shapes_are_template
#else
  auto joined = tf::concat<0>(x, -x);
#endif

#if MISTAKE == 5
  auto shown = tf::Print(x, {x, -x});  // error: a_list_of_tensors_is_a_std_tuple
#else
  auto shown = tf::Print(x, std::tuple{x, -x});
#endif

#if MISTAKE == 6
  auto input = tf::placeholder<float, 4>();  // error: takes_its_name_first
#else
  auto input = tf::placeholder<"x", float, 4>();
#endif

#if MISTAKE == 7
  w = w + x;  // error: changes_only_by_running_tf_assign
#else
  auto moved = tf::assign(w, w + x);
#endif

#if MISTAKE == 8
  x += x;  // error: its_own_type_so_use_tf_sequential
#else
  auto doubled = x + x;
#endif

#if MISTAKE == 9
  auto either = tf::cond(tf::constant(true), x, -x);  // error: each_branch_as_a_lambda
#else
  auto either = tf::cond(tf::constant(true), [&] { return x; }, [&] { return -x; });
#endif
}
