// Uses graphs from other units, which may be shared libraries. The wide one is called only if the processor has AVX2.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

#include "units.hpp"

namespace tf = typeflow;

namespace {

void check(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

bool is_close(const Values& a, const Values& b) {
  return std::equal(a.begin(), a.end(), b.begin(), [](float x, float y) { return std::abs(x - y) < 1e-6f; });
}

void use(const Unit& unit, const Unit& other) {
  Values values;
  for (unsigned i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i) / 32;
  const Values expected = unit.eager(values);
  check(std::abs(expected[1] / expected[0] - std::exp(2.f / 32 / 32)) < 1e-6f, "eager mode");

  tf::Session sess;
  const Model model = unit.build(sess, values);
  const Model twin = other.build(sess, values);
  try {
    model.call(values);
    check(false, "an uninitialized variable was read");
  } catch (const tf::Error& error) {
    check(std::string_view(error.what()).find("uninitialized") != std::string_view::npos, error.what());
  }

  sess.run(tf::global_variables_initializer());
  const auto x = tf::placeholder<"x", float, 2, 20>();
  const auto [output, gradient, twin_output, own_output] =
      sess.run(model.output, model.gradient, twin.output, tf::nn::softmax(x * model.weights), tf::feed(x, values));
  check(is_close(output, expected) && is_close(twin_output, expected), "a Tensor");
  check(is_close(own_output, expected), "a Variable");
  check(is_close(model.call(values), expected), "a Callable");
  check(gradient == values + values, "a gradient");

  std::string text;
  sess.redirect_prints([&](std::string_view line) { text += line.substr(0, 3); });
  const tf::Tensor<int> first = unit.printed(1);
  const auto second = tf::Print(first, std::tuple{2});
  const auto third = tf::cond(tf::constant(true), [&] { return other.printed(3); }, [&] { return unit.printed(4); });
  sess.run(third, second);
  check(text == "[1][2][3]", "the order and the scope of effects");
}

}  // namespace

int main() try {
  use(narrow(), narrow());
  if (__builtin_cpu_supports("avx2")) use(wide(), narrow());
} catch (const std::exception& error) {
  std::printf("wrong: %s\n", error.what());
  return 1;
}
