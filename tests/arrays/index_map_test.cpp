// Slices, reshapes, transpositions, pads and concats that fuse give what they give apart, which is how eager mode runs
// them. Runs are multiples of 16 floats, or of 1, so that the steps are the same on every instruction set.
#include <cstddef>
#include <tuple>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/steps.hpp"

namespace {

const auto x = wavy<4, 64>(1);
const auto bias = wavy<64>(2);

TEST_CASE("slices are read in place, and only what they take is computed") {
  const auto gates = [](auto z, auto b) {
    const auto [input, forget, candidate, output] = tf::split<4, 1>(z + b);
    return tf::abs(output) * (input * candidate - forget);
  };
  CHECK(steps_of(gates, x, bias) == 1);
  CHECK(steps_of([](auto z, auto b) { return tf::reduce_max<1>(std::get<1>(tf::split<2, 1>(z + b))); }, x, bias) == 1);
  CHECK(steps_of([](auto z, auto b) { return -std::get<1>(tf::split<2>(z + b)); }, x, bias) == 1);
  // One lane at a time would be slower than a copy.
  CHECK(steps_of([](auto z) { return -tf::reverse<1>(z); }, x) == 2);
}

TEST_CASE("a reshape ends no region") {
  // The rows of the two broadcasts, of 64 and of 32, differ.
  const auto twice = [](auto z, auto b, auto c) { return tf::reshape<8, 32>(z + b) * c; };
  CHECK(steps_of(twice, x, bias, wavy<8, 1>(3)) == 1);
  const auto projected = [](auto a, auto w, auto c) { return tf::reshape<8, 32>(tf::matmul(a, w)) * c; };
  CHECK(steps_of(projected, wavy<4, 4>(3), x, wavy<8, 1>(3)) == 1);
  CHECK(steps_of(projected, wavy<4, 4>(3), x, wavy<8, 32>(3)) == 1);
  // Softmax needs rows of its own length.
  CHECK(steps_of([](auto z, auto b) { return tf::nn::softmax(tf::reshape<2, 128>(z + b)); }, x, bias) == 2);
}

TEST_CASE("the operands of a concat or a pad are computed in their places") {
  const auto shifted = [](auto z, auto b) { return tf::concat<1>(std::get<1>(tf::split<2, 1>(z)), z + b, z); };
  CHECK(steps_of(shifted, x, bias) == 1);
  const auto padded = [](auto z, auto b) {
    return tf::pad<tf::paddings{{1, 0}, {2, 3}}>(z > b, {.constant_values = true});
  };
  CHECK(steps_of(padded, x, bias) == 1);
}

TEST_CASE("a product reads a transposition in place") {
  CHECK(steps_of([](auto z) { return tf::matmul(z, tf::transpose(z)); }, x) == 1);
}

TEST_CASE("a convolution adds a pad of zeros to its own padding") {
  const auto convolve = [](auto images, auto w) {
    return tf::nn::conv2d<tf::nn::strides{2, 1}, tf::nn::same>(images, w);
  };
  constexpr tf::paddings border{{0, 0}, {1, 2}, {2, 0}, {0, 0}};
  const auto images = wavy<2, 4, 3, 2>(1);
  const auto filter = wavy<3, 2, 2, 3>(2);
  CHECK(steps_of([&](auto a, auto w) { return -convolve(tf::pad<border>(a), w); }, images, filter) == 1);
  CHECK(steps_of([&](auto a, auto w) { return convolve(tf::pad<border>(a, {.constant_values = 1}), w); }, images,
                 filter) == 2);
}

TEST_CASE("no step writes over what it reads in another order") {
  const auto values = wavy<64, 64>(1);  // Large enough to be computed in place.
  const auto flipped = [](auto z) { return tf::reverse<0>(z) + z; };
  CHECK(steps_of([&](auto z) { return flipped(tf::cumsum(z)); }, values) == 2);

  const tf::Variable<float, 64, 64> variable(values);
  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  CHECK(sess.run(tf::assign(variable, flipped(variable))) == flipped(values));
}

}  // namespace
