// Feeds that are missing, or do not fit.
#include <array>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void feeds_mistakes() {
  const auto image = tf::placeholder<"image", float, 2, 3>();
  const auto deep = tf::repeat<30>(image, [](auto h) { return h + h; });
  const tf::Array<float, 2, 3> pixels;
  tf::Session sess;
  const auto step = sess.make_callable(deep, image);

#if MISTAKE == 1
  sess.run(deep);  // error: missing_feed_for<.*"image"
#else
  sess.run(deep, tf::feed(image, pixels));
#endif

#if MISTAKE == 2
  auto unfed = sess.make_callable(deep);  // error: missing_feed_for<.*"image"
#else
  auto unfed = sess.make_callable(deep, image);
#endif

#if MISTAKE == 3
  sess.run(deep, tf::feed(image, std::array<float, 5>{}));  // error: feed_has_the_wrong_size<.*"image".*Shape<2, 3>, 5>
#else
  sess.run(deep, tf::feed(image, std::array<float, 6>{}));
#endif

#if MISTAKE == 4
  auto turned = tf::feed(image, tf::Array<float, 3, 2>());  // error: feed_has_the_wrong_shape<.*"image".*Shape<2, 3>, .*Shape<3, 2>
#else
  auto turned = tf::feed(image, pixels);
#endif

#if MISTAKE == 5
  auto doubles = tf::feed(image, std::array<double, 6>{});  // error: feed_has_the_wrong_dtype<.*"image".*float, double>
#else
  auto doubles = tf::feed(image, std::array<float, 6>{});
#endif

#if MISTAKE == 6
  sess.run(deep, tf::feed(image, pixels), tf::feed(image, pixels));  // error: two_feeds_for<.*"image"
#else
  sess.run(deep, tf::feed(image, pixels));
#endif

#if MISTAKE == 7
  step(std::array<float, 5>{});  // error: feed_has_the_wrong_size<.*Input<0>.*Shape<2, 3>, 5>
#else
  step(std::array<float, 6>{});
#endif

#if MISTAKE == 8
  step(pixels, pixels);  // error: callable_takes_first_number_of_inputs_not_second<1, 2>
#else
  step(pixels);
#endif
}
