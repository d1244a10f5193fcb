// Assignments that do not fit, and a variable where there is no Session.
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void variables_mistakes() {
  const auto v = tf::Variable(tf::constant({0.f}));
  const auto value = tf::constant({-1.f});
  const auto uses_variable = tf::function([&](auto x) { return x + v; });

  // The tutorial case assign_to_print.
#if MISTAKE == 1
  auto set = tf::assign(tf::Print(v, std::tuple{v, "printing"}), value);  // error: only_a_Variable_can_be_assigned_not_the_result_of<.*Print>
#else
  auto set = tf::assign(v, tf::Print(value, std::tuple{v, "printing"}));
#endif

#if MISTAKE == 2
  auto longer = tf::assign(v, tf::constant({1.f, 2.f}));  // error: assigned_shape_differs_from_the_variables<.*Shape<1>, .*Shape<2>
#else
  auto longer = tf::assign(v, tf::constant({1.f}));
#endif

#if MISTAKE == 3
  auto added = tf::assign_add(v, tf::constant({1}));  // error: dtypes_differ_so_use_tf_cast<float, int>
#else
  auto added = tf::assign_add(v, value);
#endif

#if MISTAKE == 20
  auto scattered = tf::scatter_update(v, tf::constant({0, 0}), value);  // error: scatter_needs_a_scalar_or_updates_of_first_shape_not_second<.*Shape<2>, .*Shape<1>
#else
  auto scattered = tf::scatter_update(v, tf::constant({0}), value);
#endif

#if MISTAKE == 4
  auto called = uses_variable(1.f);  // error: a_function_cannot_use_a_Variable_so_use_Session_make_callable
#else
  auto called = tf::Session().make_callable(value + v);
#endif

#if MISTAKE == 21
  auto target = tf::Variable(v);  // error: would.be.w.itself
#else
  auto target = tf::Variable(v, {});
#endif

#if MISTAKE == 22
  auto many = tf::group(-v, -v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v);  // error: over_16_arguments_have_no_order
#else
  auto many = tf::group(std::tuple{-v, -v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v});
#endif
}
