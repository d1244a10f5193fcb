// Branches that differ, and predicates that are not one bool.
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void cond_mistakes() {
  const auto flag = tf::constant(true);
  const auto one = [] { return tf::constant(1); };
  const auto fraction = [] { return tf::constant(1.f); };
  const auto both = [&] { return std::tuple{one(), one()}; };
  const auto pair = [] { return tf::constant({1, 2}); };
  const auto deep = [] { return tf::repeat<30>(tf::constant({1, 2, 3}), [](auto h) { return h + h; }); };

  // The tutorial case cond_dtype_mismatch.
#if MISTAKE == 1
  auto dtype = tf::cond(flag, one, fraction);  // error: cond_branches_differ_in_dtype<int, float>
#else
  auto dtype = tf::cond(flag, one, one);
#endif

  // The tutorial case cond_count_mismatch.
#if MISTAKE == 2
  auto count = tf::cond(flag, both, one);  // error: cond_branches_differ_in_count<2, 1>
#else
  auto count = tf::cond(flag, both, both);
#endif

  // The tutorial case cond_shape_mismatch.
#if MISTAKE == 3
  auto shape = tf::cond(flag, pair, deep);  // error: cond_branches_differ_in_shape<.*Shape<2>, .*Shape<3>
#else
  auto shape = tf::cond(flag, deep, deep);
#endif

#if MISTAKE == 4
  auto vector = tf::cond(pair() > 1, one, one);  // error: predicate_must_be_a_scalar_bool_not<bool, .*Shape<2>
#else
  auto vector = tf::cond(one() > 1, one, one);
#endif

#if MISTAKE == 5
  auto integer = tf::cond(one(), one, one);  // error: predicate_must_be_a_scalar_bool_not<int, .*Shape<>
#else
  auto integer = tf::cond(tf::cast<bool>(one()), one, one);
#endif

#if MISTAKE == 6
  auto host = tf::cond(true, one, one);  // error: predicate_must_be_a_scalar_bool_tensor_not_a_plain<bool>
#else
  auto host = tf::cond(flag, one, [&] { return std::tuple{one()}; });
#endif

#if MISTAKE == 7
  auto nothing = tf::cond(flag, [] {}, [] {});  // error: cond_branches_must_return_tensors_not<void>
#else
  auto nothing = tf::cond(flag, [] { return tf::no_op(); }, [] { return tf::no_op(); });
#endif
}
