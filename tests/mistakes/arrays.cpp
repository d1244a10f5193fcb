// Shapes and axes that do not fit a reduction, a rearrangement, an index or a loss.
#include <array>
#include <tuple>

#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void array_mistakes() {
  const auto m = tf::placeholder<"m", float, 2, 3>();
  const auto v = tf::placeholder<"v", float, 3>();
  const auto ints = tf::placeholder<"ints", int, 2>();

#if MISTAKE == 1
  auto reshaped = tf::reshape<4, -1>(m);  // error: reshape_must_keep_the_size.*Shape<2, 3>, 4, -1>
#else
  auto reshaped = tf::reshape<3, -1>(m);
#endif

#if MISTAKE == 2
  auto summed = tf::reduce_sum<1, -1>(m, tf::keepdims);  // error: in_range_and_distinct<.*Shape<2, 3>, 1, -1>
#else
  auto summed = tf::reduce_sum<0, -1>(m, tf::keepdims);
#endif

#if MISTAKE == 3
  auto joined = tf::concat<0>(m, v);  // error: differ_only_along_axis<0, .*Shape<2, 3>, .*Shape<3>
#else
  auto joined = tf::concat<0>(m, m);
#endif

#if MISTAKE == 4
  auto sliced = tf::slice<std::array{2}, std::array{2}>(v);  // error: must_lie_inside.*Shape<3>, .*List<2>
#else
  auto sliced = tf::slice<std::array{1}, std::array{2}>(v);
#endif

#if MISTAKE == 5
  auto element = tf::gather_nd(v, ints);  // error: must_not_exceed_the_rank<.*Shape<2>, .*Shape<3>
#else
  auto element = tf::gather_nd(m, ints);
#endif

#if MISTAKE == 6
  auto loss = tf::nn::sparse_softmax_cross_entropy_with_logits(ints, v);  // error: sparse_labels.*<2>, .*<3>
#else
  auto loss = tf::nn::sparse_softmax_cross_entropy_with_logits(ints, m);
#endif
}

// Each case above costs two compiles. These are refused in the same way, and are checked in one: a wrong call, then a
// right one.
#ifndef MISTAKE
template <class M, class V, class Ints>
void refusals(M m, V v, Ints ints) {
  static_assert(!requires { tf::expand_dims<3>(m); });
  static_assert(requires { tf::expand_dims<2>(m); });
  static_assert(!requires { tf::squeeze<0>(m); });
  static_assert(requires { tf::squeeze(m); });
  static_assert(!requires { tf::reduce_all(m); });
  static_assert(requires { tf::reduce_all(m > 0); });
  static_assert(!requires { tf::transpose<0, 0>(m); });
  static_assert(requires { tf::transpose<1, 0>(m); });
  static_assert(!requires { tf::tile<2>(m); });
  static_assert(requires { tf::tile<2, 1>(m); });
  static_assert(!requires { tf::stack<0>(std::tuple{m, v}); });
  static_assert(requires { tf::stack<0>(std::tuple{v, v}); });
  static_assert(!requires { tf::split<2, 1>(m); });
  static_assert(requires { tf::split<3, 1>(m); });
  static_assert(!requires { tf::split<std::array{1, 1}>(v); });
  static_assert(requires { tf::split<std::array{1, 2}>(v); });
  static_assert(!requires { tf::strided_slice<std::array{0, 0}, std::array{1, 1}>(v); });
  static_assert(requires { tf::strided_slice<std::array{0}, std::array{1}>(v); });
  static_assert(!requires { tf::pad<tf::paddings{{1, 1}}>(m); });
  static_assert(requires { tf::pad<tf::paddings{{1, 1}}>(v); });
  static_assert(!requires { tf::pad<tf::paddings{{3, 0}}, tf::reflect>(v); });
  static_assert(requires { tf::pad<tf::paddings{{2, 0}}, tf::reflect>(v); });
  static_assert(!requires { tf::gather(m, v); });
  static_assert(requires { tf::gather(m, ints); });
  static_assert(!requires { tf::scatter_nd<4, 4, 2>(ints, v); });
  static_assert(requires { tf::scatter_nd<4, 4, 3>(ints, v); });
  static_assert(!requires { tf::losses::mean_squared_error(v, m); });
  static_assert(requires { tf::losses::mean_squared_error(m, m); });
  static_assert(!requires { tf::nn::layer_norm(m, v, m); });
  static_assert(requires { tf::nn::layer_norm(m, v, v); });
  static_assert(!requires { tf::argmax(tf::zeros<typename V::dtype, 0>()); });
  static_assert(!requires { tf::range<int{V::shape::size}, 1>(); });
}

void check_refusals() {
  refusals(tf::placeholder<"m", float, 2, 3>(), tf::placeholder<"v", float, 3>(), tf::placeholder<"ints", int, 2>());
}
#endif
