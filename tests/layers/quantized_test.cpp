#include <cstddef>
#include <cstdint>

#include <typeflow/onnx.hpp>

#include "support/catch.hpp"

namespace {

namespace tf = typeflow;

constexpr tf::onnx::zero_points from_ten{.input = 10};
const tf::Array<std::uint8_t, 2, 3> pixels{10, 11, 255, 0, 10, 12};
const tf::Array<std::int8_t, 3, 2> kernel{1, -128, 2, 0, -3, 127};
const tf::Array<std::int32_t, 2, 2> sums{-733, 31115, -16, 1534};

}  // namespace

TEST_CASE("A quantized product takes a kernel that is fed, and so cannot be packed beforehand") {
  const auto fed = tf::placeholder<"kernel", std::int8_t, 3, 2>();
  tf::Session sess;
  CHECK(sess.run(tf::onnx::quantized_matmul<std::int32_t, from_ten>(pixels, fed), tf::feed(fed, kernel)) == sums);
}

TEST_CASE("A quantized product covers the live rows, and follows its weights") {
  const tf::onnx::QuantizedWeights<3, 2> weights;
  const auto x = tf::placeholder<"x", std::uint8_t, tf::upto<5>, 3>();
  const auto y = tf::onnx::quantized_matmul<float, from_ten>(x, weights);
  tf::Session sess;
  sess.run(tf::assign(weights.kernel, kernel), tf::assign(weights.bias, tf::fill<2>(1.F)),
           tf::assign(weights.scale, tf::fill<2>(0.5F)));
  const auto call = sess.make_callable(y, x);
  for (const float sign : {1.F, 0.F}) {
    const auto& result = call(pixels);
    REQUIRE(result.size() == sums.size());
    for (std::size_t i = 0; i != sums.size(); ++i) CHECK(result[i] == (sign * static_cast<float>(sums[i]) + 1) / 2);
    sess.run(tf::assign(weights.kernel, tf::zeros<std::int8_t, 3, 2>()));
  }
}
