// A little of everything, checked against plain C++: what each cell of tools/matrix builds. It exits with 0 if all is
// well. It uses no test framework, so that it builds with any flags and in one step.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <tuple>
#include <typeflow/layers.hpp>

namespace tf = typeflow;

namespace {

int failures = 0;

void check(bool holds, const char* what) {
  if (holds) return;
  std::printf("wrong: %s\n", what);
  ++failures;
}

/// By its bits, since -ffast-math lets a comparison with NaN come out either way.
bool is_close(double found, double expected, double tolerance) {
  const auto error = std::bit_cast<std::uint64_t>(found - expected) << 1U;
  return error <= std::bit_cast<std::uint64_t>(tolerance * std::max(std::abs(expected), 1e-2)) << 1U;
}

/// Multiples of a half, or of another step, on both sides of zero.
template <class T, std::size_t... Extents>
tf::Array<T, Extents...> ramp(T step = T{0.5}) {
  tf::Array<T, Extents...> values;
  int index = 0;
  for (T& value : values) value = static_cast<T>(index++ * 7 % 37 - 18) * step;
  return values;
}

template <class T>
void functions(double tolerance) {
  const auto x = ramp<T, 37>();  // More than one vector of any width, and a tail.
  const auto agrees = [&](const char* name, const tf::Array<T, 37>& found, double (*reference)(double)) {
    for (std::size_t i = 0; i < x.size(); ++i)
      check(is_close(static_cast<double>(found[i]), reference(static_cast<double>(x[i])), tolerance), name);
  };
  agrees("exp", tf::exp(x * 8), [](double v) { return std::exp(v * 8); });
  agrees("expm1", tf::expm1(x), [](double v) { return std::expm1(v); });
  agrees("log", tf::log(tf::exp(x)), [](double v) { return v; });
  agrees("log1p", tf::log1p(x * x), [](double v) { return std::log1p(v * v); });
  agrees("tanh", tf::tanh(x * 8), [](double v) { return std::tanh(v * 8); });
  agrees("sigmoid", tf::sigmoid(x * 16), [](double v) { return 1 / (1 + std::exp(v * -16)); });
  agrees("erf", tf::erf(x), [](double v) { return std::erf(v); });
  agrees("sin", tf::sin(x * 512), [](double v) { return std::sin(v * 512); });
  agrees("cos", tf::cos(x), [](double v) { return std::cos(v); });
  agrees("atan", tf::atan(x), [](double v) { return std::atan(v); });
  agrees("pow", tf::pow(x, tf::Array<T>(3)), [](double v) { return v * v * v; });
  agrees("sqrt", tf::sqrt(x * x), [](double v) { return std::abs(v); });
  agrees("round", tf::round(x), [](double v) { return v - std::remainder(v, 1.0); });
  agrees("floor", tf::floor(x), [](double v) { return std::floor(v); });
}

/// The NaN and the infinities arise inside the kernels that test for them.
void special_values(tf::Session& sess) {
  const auto x = tf::placeholder<"x", float, 3>();
  const auto ratio = tf::constant({0.f, -1.f, 1.f}) / tf::constant({0.f, 0.f, 2.f});
  std::string printed;
  sess.redirect_prints([&](std::string_view text) { printed += text; });
  const auto [nan, inf, finite] =
      sess.run(tf::is_nan(tf::log(x)), tf::is_inf(tf::exp(x)), tf::is_finite(tf::Print(ratio, std::tuple{ratio})),
               tf::feed(x, tf::Array<float, 3>{-1, 100, 1}));
  sess.redirect_prints(nullptr);
  check(nan == tf::Array<bool, 3>{true, false, false}, "is_nan");
  check(inf == tf::Array<bool, 3>{false, true, false}, "is_inf");
  check(finite == tf::Array<bool, 3>{false, false, true}, "is_finite");
  check(printed.starts_with("[nan -inf 0.5]"), "Print");
  const auto [root, is_huge, is_steep] =
      sess.run(tf::sqrt(x), tf::is_inf(tf::sqrt(tf::exp(x))), tf::atan(tf::exp(x)) > 1.57f,
               tf::feed(x, tf::Array<float, 3>{0, 121, 49}));
  check(is_steep == tf::Array<bool, 3>{false, true, true}, "atan of infinity");
  check(root == tf::Array<float, 3>{0, 11, 7} && is_huge == tf::Array<bool, 3>{false, true, false}, "exact sqrt");
  check(sess.run(tf::reduce_max(-tf::exp(x)), tf::feed(x, tf::Array<float, 3>{1, 0, 2})) == -1.f, "reduce_max");
}

/// Whatever chooses between numbers passes a NaN on, on either side, and a comparison with one is false.
void choices_keep_nan(tf::Session& sess) {
  const auto x = tf::placeholder<"x", float, 3>();
  const auto y = tf::log(x);
  const auto pooled =
      tf::nn::max_pool<tf::nn::window{1, 3}, tf::nn::strides{1, 1}, tf::nn::valid>(tf::reshape<1, 1, 3, 1>(y));
  const auto all_nan = [](const auto&... values) { return (tf::is_nan(values) && ...); };
  const auto [chosen, reduced, compared] =
      sess.run(all_nan(tf::maximum(y, 0.f), tf::maximum(0.f, y), tf::minimum(y, 0.f), tf::minimum(0.f, y),
                       tf::nn::relu6(y), tf::clip_by_value(y, 0.f, 1.f), tf::tanh(y), tf::sigmoid(y), tf::exp(y)),
               all_nan(tf::reduce_max(y), tf::reduce_min(y), pooled), tf::not_equal(y, y) && !(y < 9) && !(y >= 9),
               tf::feed(x, tf::Array<float, 3>{2, -1, 3}));
  check(chosen == tf::Array<bool, 3>{false, true, false}, "NaN in a choice");
  check(reduced[0], "NaN in a reduction");
  check(compared == chosen, "NaN in a comparison");
}

void control_flow(tf::Session& sess) {
  const auto start = tf::placeholder<"start", std::int32_t>();
  const auto [last, steps] = tf::while_loop(
      [](auto n, auto) { return n > 1; },
      [](auto n, auto count) {
        return std::tuple{
            tf::cond(tf::equal(n % 2, 0), [&] { return tf::floordiv(n, 2); }, [&] { return 3 * n + 1; }), count + 1};
      },
      std::tuple{start, tf::constant(0)});
  check(sess.make_callable(steps, start)(27) == 111, "the Collatz steps from 27");
}

void network(tf::Session& sess) {
  const auto image = ramp<float, 1, 4, 4, 3>(0.125f);
  const auto filter = ramp<float, 3, 3, 3, 5>(0.125f);
  const auto weights = ramp<float, 5, 19>(1.f / 512);
  const auto features = tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::valid>(tf::constant(image), filter);
  const auto found = sess.run(tf::nn::softmax(tf::matmul(tf::reshape<4, 5>(tf::nn::relu(features)), weights)));

  for (int pixel = 0; pixel < 4; ++pixel) {
    tf::Array<float, 19> logits;
    for (int channel = 0; channel < 5; ++channel) {
      float feature = 0;
      for (int k = 0; k < 27; ++k)
        feature += image(0, pixel / 2 + k / 9, pixel % 2 + k / 3 % 3, k % 3) * filter[k * 5 + channel];
      for (int unit = 0; unit < 19; ++unit) logits[unit] += std::max(feature, 0.f) * weights(channel, unit);
    }
    double total = 0;
    for (const float logit : logits) total += std::exp(static_cast<double>(logit));
    for (int unit = 0; unit < 19; ++unit) {
      const double expected = std::exp(static_cast<double>(logits[unit])) / total;
      check(is_close(static_cast<double>(found(pixel, unit)), expected, 1e-5), "conv2d, matmul and softmax");
    }
  }
}

void training(tf::Session& sess) {
  const tf::layers::Dense<2, 1> dense;
  const auto x = tf::constant({{1.f, 0.f}, {0.f, 1.f}, {-1.f, -1.f}});
  const auto loss = tf::reduce_mean(tf::square(dense(x) - tf::constant({{3.f}, {-2.f}, {2.f}})));
  const auto step = sess.make_callable(tf::train::GradientDescentOptimizer(0.25f).minimize(loss, dense));
  sess.run(tf::variables_initializer(dense));
  for (int i = 0; i < 200; ++i) step();
  check(is_close(static_cast<double>(sess.run(dense.kernel)[1]), -3, 1e-4), "gradient descent");
}

/// Ends the program, so that it works with no exceptions too.
void error(tf::Session& sess) {
  tf::set_error_handler([](const tf::Error& seen) {
    check(std::string_view(seen.what()).find("division by zero") != std::string_view::npos, "the error's message");
    std::exit(failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
  });
  sess.run(tf::constant(1) % tf::constant(0));
  check(false, "no error reached the handler");
}

}  // namespace

int main() {
  tf::Session sess;
  functions<float>(1e-5);
  functions<double>(1e-13);
  special_values(sess);
  choices_keep_nan(sess);
  control_flow(sess);
  network(sess);
  training(sess);
  error(sess);
  return EXIT_FAILURE;
}
