// W1 to W3 in Eigen, and a plain indirect call.
#include "common.hpp"

namespace {

template <std::size_t Size>
auto input(bench::Bench& bench, float limit) {
  return Eigen::Map<const Eigen::ArrayXf, Eigen::Aligned64>(bench.uniform<Size>(limit).data(), Size);
}

/// Times the assignment of `formula()`.
template <std::size_t Size>
void measure_formula(bench::Bench& bench, auto formula) {
  float* const out = bench.room(Size);
  bench.measure([=] { Eigen::Map<Eigen::ArrayXf, Eigen::Aligned64>(out, Size) = formula(); }, {out, Size});
}

template <int Branch>
void cond_on_image(bench::Bench& bench) {
  constexpr std::size_t size = 196608;
  const auto pixels = input<size>(bench, 1);
  const volatile int flag = Branch;
  Eigen::Map<Eigen::ArrayXf, Eigen::Aligned64> out(bench.room(size), size);
  const auto work = [&] {
    if (flag == 1) {
      out = pixels / 2.f;
    } else {
      out = pixels / 3.f;
    }
  };
  bench.measure(work, {out.data(), size});
}

template <std::size_t N>
void weighted_sum(bench::Bench& bench) {
  const auto x = input<N>(bench, 1);
  const auto y = input<N>(bench, 1);
  const auto z = input<N>(bench, 1);
  measure_formula<N>(bench, [&] { return 1.5f * x + -0.75f * y - z; });
}

void gelu(bench::Bench& bench) {
  const auto x = input<65536>(bench, 4);
  measure_formula<65536>(bench, [&] { return 0.5f * x * (1.f + tanh(0.79788456f * (x + 0.044715f * x * x * x))); });
}

void indirect_call(bench::Bench& bench) {
  float (*volatile add)(float, float) = [](float x, float y) { return x + y; };
  const float x = bench.uniform<1>(1)[0];
  float* const out = bench.room(1);
  bench.measure([&] { *out = add(x, 2.f); }, {out, 1});
}

template <std::size_t Rows, std::size_t Columns>
void bias_and_relu(bench::Bench& bench) {
  const float* const x = bench.uniform<Rows * Columns>(1).data();
  const auto bias = row_at<Columns>(bench.uniform<Columns>(1).data());
  float* const out = bench.room(Rows * Columns);
  const auto work = [=] {
    for (std::size_t start = 0; start != Rows * Columns; start += Columns)
      row_at<Columns>(out + start) = (row_at<Columns>(x + start) + bias).max(0.f);
  };
  bench.measure(work, {out, Rows * Columns});
}

const bool added = bench::add({{"W1.half", cond_on_image<1>},
                               {"W1.third", cond_on_image<0>},
                               {"W2.1k", weighted_sum<1024>},
                               {"W2.64k", weighted_sum<65536>},
                               {"W2.16M", weighted_sum<std::size_t{1} << 24U>},
                               {"W3", gelu},
                               {"call", indirect_call},
                               {"sweep.sum.1001", weighted_sum<1001>}}) &&
                   bench::sweep_rows("bias", []<std::size_t... Sizes> { return bias_and_relu<Sizes...>; });

}  // namespace
