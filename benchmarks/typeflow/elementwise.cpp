// W1 to W3: a cond on an image, a fused sum at three sizes, and GELU from primitives. Then the cost of a call.
#include "common.hpp"

namespace {

template <int Branch>
void cond_on_image(bench::Bench& bench) {
  const auto img = tf::placeholder<"image", float, 1, 256, 256, 3>();
  const auto flag = tf::placeholder<"switch", int>();
  const auto scaled = tf::cond(tf::equal(flag, 1), [&] { return img / 2.f; }, [&] { return img / 3.f; });
  measure_call(bench, tf::Session().make_callable(scaled, img, flag), bench.uniform<decltype(img)::shape::size>(1),
               Branch);
}

template <std::size_t N>
void weighted_sum(bench::Bench& bench) {
  const auto xs = bench.uniform<N>(1);
  const auto ys = bench.uniform<N>(1);
  const auto zs = bench.uniform<N>(1);
  const auto x = tf::placeholder<"x", float, N>();
  const auto y = tf::placeholder<"y", float, N>();
  const auto z = tf::placeholder<"z", float, N>();
  measure_call(bench, tf::Session().make_callable(1.5f * x + -0.75f * y - z, x, y, z), xs, ys, zs);
}

void gelu(bench::Bench& bench) {
  const auto x = tf::placeholder<"x", float, 65536>();
  const auto y = 0.5f * x * (1.f + tf::tanh(0.79788456f * (x + 0.044715f * x * x * x)));
  measure_call(bench, tf::Session().make_callable(y, x), bench.uniform<65536>(4));
}

void scalar_addition(bench::Bench& bench) {
  const auto x = tf::placeholder<"x", float>();
  const auto y = tf::placeholder<"y", float>();
  measure_call(bench, tf::Session().make_callable(x + y, x, y), bench.uniform<1>(1)[0], 2.f);
}

template <std::size_t Rows, std::size_t Columns>
void bias_and_relu(bench::Bench& bench) {
  const auto xs = bench.uniform<Rows * Columns>(1);
  const auto x = tf::placeholder<"x", float, Rows, Columns>();
  const auto bias = uniform_array<Columns>(bench, 1);
  measure_call(bench, tf::Session().make_callable(tf::nn::relu(x + bias), x), xs);
}

const bool added = bench::add({{"W1.half", cond_on_image<1>},
                               {"W1.third", cond_on_image<0>},
                               {"W2.1k", weighted_sum<1024>},
                               {"W2.64k", weighted_sum<65536>},
                               {"W2.16M", weighted_sum<std::size_t{1} << 24U>},
                               {"W3", gelu},
                               {"call", scalar_addition},
                               {"sweep.sum.1001", weighted_sum<1001>}}) &&
                   bench::sweep_rows("bias", []<std::size_t... Sizes> { return bias_and_relu<Sizes...>; });

}  // namespace
