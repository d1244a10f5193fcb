// Fits a small recurrent model through scan: from twenty samples of a sine wave of unknown pitch, each next sample.
#include <cstddef>
#include <iostream>
#include <tuple>
#include <typeflow/layers.hpp>

namespace tf = typeflow;

namespace {

constexpr std::size_t steps = 20;
constexpr std::size_t batch = 16;

struct Predictor {
  BOOST_HANA_DEFINE_STRUCT(Predictor, (tf::layers::GRUCell<1, 16>, cell), (tf::layers::Dense<16, 1>, output));

  /// (steps, batch, 1) -> (steps, batch, 1)
  auto operator()(const auto& samples) const {
    return output(
        tf::scan([&](auto state, auto sample) { return cell(sample, state); }, samples, cell.zero_state<batch>()));
  }
};

}  // namespace

int main() {
  tf::set_random_seed(1);
  const Predictor model;

  // Each run draws new waves.
  const auto pitch = tf::random_uniform<float, batch, 1>({.minval = 0.3, .maxval = 0.9});
  const auto angle = tf::random_uniform<float, batch, 1>({.maxval = 6.28}) +
                     pitch * tf::cast<float>(tf::reshape<steps, 1, 1>(tf::range<steps>()));

  // [fit]
  const auto loss = tf::reduce_mean(tf::square(model(tf::sin(angle)) - tf::sin(angle + pitch)));
  const auto [gradients, norm] = tf::clip_by_global_norm(tf::gradients(loss, tf::variables_of(model)), 1);
  const auto update = tf::train::AdamOptimizer(0.01f).apply_gradients(gradients, model);

  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  const auto step = sess.make_callable(std::tuple{loss, update});
  const float before = std::get<0>(step());
  for (int i = 0; i < 500; ++i) step();
  // [/fit]
  const float after = std::get<0>(step());

  // Repeating the last sample would score 0.18.
  std::cout << std::boolalpha << "loss above 0.2 at first: " << (before > 0.2f) << "\n"
            << "loss below 0.03 after 500 steps: " << (after < 0.03f) << "\n";
}
