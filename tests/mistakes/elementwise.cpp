// Operands that do not fit, and nodes taken for values.
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void elementwise_mistakes() {
  const auto ints = tf::constant({1, 2, 3});
  const auto floats = tf::constant({1.f, 2.f, 3.f});
  const auto pair = tf::constant({1.f, 2.f});
  const auto deep = tf::repeat<30>(floats, [](auto h) { return h + tf::tanh(h); });
  const auto a = tf::constant(1);
  const auto b = tf::constant(2);

#if MISTAKE == 1
  auto sum = floats + pair;  // error: shapes_do_not_broadcast<.*Shape<3>, .*Shape<2>
#else
  auto sum = floats + floats;
#endif

#if MISTAKE == 2
  auto product = tf::exp(tf::multiply(deep, pair)) + 1;  // error: shapes_do_not_broadcast<.*Shape<3>, .*Shape<2>
#else
  auto product = tf::exp(tf::multiply(deep, floats)) + 1;
#endif

#if MISTAKE == 3
  auto mixed = ints + deep;  // error: dtypes_differ_so_use_tf_cast<int, float>
#else
  auto mixed = tf::cast<float>(ints) + deep;
#endif

#if MISTAKE == 4
  auto half = ints * 0.5;  // error: plain_number_cannot_take_the_tensors_dtype<double, int>
#else
  auto half = floats * 0.5;
#endif

#if MISTAKE == 5
  auto squashed = tf::tanh(ints);  // error: needs_float_or_double_not<int>
#else
  auto squashed = tf::tanh(floats);
#endif

#if MISTAKE == 6
  auto chosen = tf::where(ints, floats, deep);  // error: needs_bool_not<int>
#else
  auto chosen = tf::where(ints > 1, floats, deep);
#endif

  // The tutorial case host_equality.
#if MISTAKE == 7
  if (a == b) return;  // error: use_tf_equal_and_tf_cond
#else
  auto equal = tf::equal(a, b);
#endif

#if MISTAKE == 8
  if (a != b) return;  // error: use_tf_not_equal_and_tf_cond
#else
  auto unequal = tf::not_equal(a, b);
#endif

#if MISTAKE == 9
  if (a < b) return;  // error: a node has no value until it runs.*tf::cond.*tf::equal
#else
  auto less = a < b;
#endif

#if MISTAKE == 10
  auto eager = tf::Array<int, 2>() - tf::Array<int, 3>();  // error: shapes_do_not_broadcast<.*Shape<2>, .*Shape<3>
#else
  auto eager = tf::Array<int, 2, 1>() - tf::Array<int, 3>();
#endif

#if MISTAKE == 11
  sum = sum + 1;  // error: its_own_type_so_use_tf_sequential
#else
  tf::Tensor<float, 3> reassigned = sum + 1;
#endif

#if MISTAKE == 12
  tf::Tensor<float, 2> erased = deep;  // error: Shape<3>.*Tensor<float, 2>
#else
  tf::Tensor<float, 3> erased = deep;
#endif
}
