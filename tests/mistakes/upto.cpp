// Rows that only a run knows, where they cannot go.
#include <array>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void upto_mistakes() {
  const auto x = tf::placeholder<"x", float, tf::upto<4>, 4>();
  const auto fixed = tf::placeholder<"fixed", float, 4, 4>();

#if MISTAKE == 1
  auto late = tf::placeholder<"late", float, 4, tf::upto<4>>();  // error: only_the_first_extent_can_be_upto
#endif

#if MISTAKE == 2
  auto sum = x + fixed;  // error: upto_rows_must_stay_the_first_axis.*Shape<90*4, 4>, .*Shape<4, 4>
#else
  auto sum = x + tf::reduce_sum<0>(fixed);
#endif

#if MISTAKE == 3
  auto turned = tf::transpose(x);  // error: upto_rows_must_stay_the_first_axis
#endif

#if MISTAKE == 4
  auto backwards = tf::reverse<0>(x);  // error: upto_rows_must_stay_the_first_axis
#else
  auto backwards = tf::reverse<1>(x);
#endif

#if MISTAKE == 5
  auto flat = tf::reshape<16>(x);  // error: reshape_keeps_upto_rows_only_with_a_first_extent_of_minus_1
#else
  auto flat = tf::reshape<-1>(x);
#endif

#if MISTAKE == 6
  auto root = tf::cholesky(x);  // error: this_operation_cannot_take_upto_rows<.*Cholesky>
#endif

#if MISTAKE == 7
  auto part = tf::feed(x, std::array<float, 6>{});  // error: feed_has_the_wrong_size<.*"x".*, 6>
#else
  auto part = tf::feed(x, std::array<float, 8>{});
#endif
}
