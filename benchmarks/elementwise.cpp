// W1 to W3: a cond on an image, a fused sum at three sizes, and GELU from primitives. Then the cost of a call.
#include <Eigen/Core>
#include <cstddef>

#include <typeflow/typeflow.hpp>

#include "harness.hpp"

namespace tf = typeflow;

namespace {

template <class Array>
auto view(Array& array) {
  using Plain = std::conditional_t<std::is_const_v<Array>, const Eigen::ArrayXf, Eigen::ArrayXf>;
  return Eigen::Map<Plain, Eigen::Aligned64>(array.data(), static_cast<Eigen::Index>(array.size()));
}

void cond_on_image(const char* row, int branch) {
  using Image = tf::Array<float, 1, 256, 256, 3>;
  const auto pixels = bench::uniform<Image>(1);
  const volatile int chosen = branch;

  const auto img = tf::placeholder<"image", float, 1, 256, 256, 3>();
  const auto flag = tf::placeholder<"switch", int>();
  const auto scaled = tf::cond(tf::equal(flag, 1), [&] { return img / 2.f; }, [&] { return img / 3.f; });
  const auto call = tf::Session().make_callable(scaled, img, flag);

  Image out;
  const auto peer = [&] {
    if (chosen == 1) {
      view(out) = view(pixels) / 2.f;
    } else {
      view(out) = view(pixels) / 3.f;
    }
  };
  bench::compare(row, [&] { call(pixels, int{chosen}); }, peer);
  bench::check_equal(row, call(pixels, branch), out.data());
}

template <std::size_t N>
void weighted_sum(const char* row) {
  using Vector = tf::Array<float, N>;
  const auto xs = bench::uniform<Vector>(1);
  const auto ys = bench::uniform<Vector>(1);
  const auto zs = bench::uniform<Vector>(1);

  const auto x = tf::placeholder<"x", float, N>();
  const auto y = tf::placeholder<"y", float, N>();
  const auto z = tf::placeholder<"z", float, N>();
  const auto call = tf::Session().make_callable(1.5f * x + -0.75f * y - z, x, y, z);

  Vector out;
  bench::compare(row, [&] { call(xs, ys, zs); }, [&] { view(out) = 1.5f * view(xs) + -0.75f * view(ys) - view(zs); });
  bench::check_equal(row, call(xs, ys, zs), out.data());
}

void gelu(const char* row) {
  using Vector = tf::Array<float, 65536>;
  const auto xs = bench::uniform<Vector>(4);
  const auto formula = [](const auto& x) { return 0.5f * x * (1.f + tanh(0.79788456f * (x + 0.044715f * x * x * x))); };

  const auto x = tf::placeholder<"x", float, 65536>();
  const auto call = tf::Session().make_callable(formula(x), x);

  Vector out;
  bench::compare(row, [&] { call(xs); }, [&] { view(out) = formula(view(xs)); });
  bench::check_equal(row, call(xs), out.data());
}

float plain_sum(float x, float y) { return x + y; }

void scalar_addition(const char* row) {
  const auto x = tf::placeholder<"x", float>();
  const auto y = tf::placeholder<"y", float>();
  const auto call = tf::Session().make_callable(x + y, x, y);

  float (*volatile indirect)(float, float) = &plain_sum;
  const volatile float input = 1;
  volatile float ours = 0;
  volatile float peers = 0;
  bench::compare(row, [&] { ours = call(float{input}, 2.f); }, [&] { peers = indirect(input, 2.f); }, "call ");
  const float expected = peers;
  bench::check_equal(row, tf::Array<float>(float{ours}), &expected);
}

}  // namespace

int main() {
  cond_on_image("W1.half", 1);
  cond_on_image("W1.third", 0);
  weighted_sum<1024>("W2.1k");
  weighted_sum<65536>("W2.64k");
  weighted_sum<std::size_t{1} << 24U>("W2.16M");
  gelu("W3");
  scalar_addition("scalar add");
}
