// A fed flag chooses what happens to a fed image. Only the chosen branch runs.
#include <iostream>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

namespace tf = typeflow;

int main() {
  // [cond]
  const auto image = tf::placeholder<"image", float, 1, 256, 256, 3>();
  const auto flag = tf::placeholder<"switch", int>();
  const auto result = tf::cond(
      tf::equal(flag, 1),  //
      [&] { return tf::Print(image / 2.f, std::tuple{image}, {.message = "halving "}); }, [&] { return image / 3.f; });

  tf::Session sess;
  const std::vector<float> pixels(tf::shape_of<decltype(image)>::size, 6.f);
  const auto half = sess.run(result, tf::feed(image, pixels), tf::feed(flag, 1));
  std::cout << half(0, 255, 255, 2) << "\n";
  // [/cond]

  // [callable]
  const auto step = sess.make_callable(result, image, flag);
  const auto& third = step(pixels, 0);  // Reads the pixels in place, and allocates nothing.
  // [/callable]
  std::cout << third(0, 255, 255, 2) << "\n";
}
