#include "plugin.hpp"

#include <memory>

namespace tf = typeflow;

Plugin* make_plugin() {
  const auto x = tf::placeholder<"x", float, 20>();
  const auto gain = tf::Variable(3.f);
  const auto sess = std::make_shared<tf::Session>();
  sess->run(tf::global_variables_initializer());
  return new Plugin{[sess, call = sess->make_callable(x * gain, x)](const Samples& samples) { return call(samples); },
                    gain * 2, [] { tf::Session().run(tf::constant(1) % tf::constant(0)); }};
}
