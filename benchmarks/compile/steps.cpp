// A deep graph: STEPS residual steps, each of which uses the one before it twice.
#include <typeflow/typeflow.hpp>

#ifndef STEPS
#define STEPS 1
#endif

namespace tf = typeflow;

auto run(const tf::Array<float, 16>& values) {
  const auto x = tf::placeholder<"x", float, 16>();
  const auto deep = tf::repeat<STEPS>(x, [](const auto& h) { return h + tf::tanh(h * 0.5f); });
  return tf::Session().run(deep, tf::feed(x, values));
}
