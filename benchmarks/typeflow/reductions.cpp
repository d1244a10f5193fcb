// W4: softmax, layer normalization and a squared distance. The first two also as a user would spell them out.
#include "common.hpp"

namespace {

template <std::size_t Rows, std::size_t Columns>
void measure_on_matrix(bench::Bench& bench, auto graph) {
  const auto xs = bench.uniform<Rows * Columns>(4);
  const auto x = tf::placeholder<"x", float, Rows, Columns>();
  measure_call(bench, tf::Session().make_callable(graph(x), x), xs);
}

template <std::size_t Rows, std::size_t Columns>
void softmax(bench::Bench& bench) {
  measure_on_matrix<Rows, Columns>(bench, [](auto x) { return tf::nn::softmax(x); });
}

void spelled_softmax(bench::Bench& bench) {
  measure_on_matrix<128, 1000>(bench, [](auto x) {
    const auto powers = tf::exp(x - tf::reduce_max<1>(x, tf::keepdims));
    return powers / tf::reduce_sum<1>(powers, tf::keepdims);
  });
}

template <std::size_t Rows, std::size_t Columns>
void layer_norm(bench::Bench& bench) {
  const auto gain = uniform_array<Columns>(bench, 0.5f);
  const auto bias = uniform_array<Columns>(bench, 0.5f);
  measure_on_matrix<Rows, Columns>(bench, [&](auto x) { return tf::nn::layer_norm(x, gain, bias); });
}

void spelled_layer_norm(bench::Bench& bench) {
  const auto gain = uniform_array<768>(bench, 0.5f);
  const auto bias = uniform_array<768>(bench, 0.5f);
  measure_on_matrix<128, 768>(bench, [&](auto x) {
    const auto centred = x - tf::reduce_mean<1>(x, tf::keepdims);
    const auto variance = tf::reduce_mean<1>(tf::square(centred), tf::keepdims);
    return centred * tf::rsqrt(variance + 1e-5f) * gain + bias;
  });
}

void squared_distance(bench::Bench& bench) {
  constexpr std::size_t size = 65536;
  const auto xs = bench.uniform<size>(1);
  const auto ys = bench.uniform<size>(1);
  const auto x = tf::placeholder<"x", float, size>();
  const auto y = tf::placeholder<"y", float, size>();
  measure_call(bench, tf::Session().make_callable(tf::reduce_sum(tf::square(x - y)), x, y), xs, ys);
}

template <int Axis, std::size_t Rows, std::size_t Columns>
void sums(bench::Bench& bench) {
  measure_on_matrix<Rows, Columns>(bench, [](auto x) { return tf::reduce_sum<Axis>(x); });
}

const bool added = bench::add({{"W4.softmax", softmax<128, 1000>},
                               {"W4.softmax/spelled", spelled_softmax},
                               {"W4.layernorm", layer_norm<128, 768>},
                               {"W4.layernorm/spelled", spelled_layer_norm},
                               {"W4.sqdist", squared_distance}}) &&
                   bench::sweep_rows("softmax", []<std::size_t... Sizes> { return softmax<Sizes...>; }) &&
                   bench::sweep_rows("layernorm", []<std::size_t... Sizes> { return layer_norm<Sizes...>; }) &&
                   bench::sweep_rows("row_sums", []<std::size_t... Sizes> { return sums<1, Sizes...>; }) &&
                   bench::sweep_rows("column_sums", []<std::size_t... Sizes> { return sums<0, Sizes...>; });

}  // namespace
