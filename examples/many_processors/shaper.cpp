// Compiled once for each variant.
#include "shaper.hpp"

// [definition]
template <tf::Variant>
Shaper make_shaper(tf::Session& sess) {
  const auto x = tf::placeholder<"x", float, 64>();
  return sess.make_callable(tf::tanh(4 * (x - tf::reduce_mean(x))), x);
}

template Shaper make_shaper<tf::this_variant>(tf::Session&);
// [/definition]
