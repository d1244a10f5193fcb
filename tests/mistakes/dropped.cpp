// Effects that are built and dropped, and so never run.
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void dropped_mistakes() {
  const auto x = tf::constant({1, 2});
  const auto v = tf::Variable(x);

#if MISTAKE == 1
  tf::Print(x, std::tuple{x});  // warning: a dropped Print will not print
#else
  tf::function([](auto y) { tf::Print(y, std::tuple{y}); })(1);
#endif

#if MISTAKE == 2
  tf::print("x:", x);  // warning: a dropped Print will not print
#else
  tf::print("x:", tf::Array<int, 2>());
#endif

#if MISTAKE == 3
  tf::assign(v, x);  // warning: runs only if a fetch depends on it
#else
  tf::Session().run(tf::assign(v, x));
#endif
}
