// A Kalman filter in a scan estimates a point's position and velocity, (x, y, dx, dy), from noisy positions.
#include <cstdio>
#include <tuple>
#include <typeflow/io.hpp>

namespace tf = typeflow;

int main() {
  const auto motion = tf::constant(tf::Array<float, 4, 4>{1, 0, 1, 0,  //
                                                          0, 1, 0, 1,  //
                                                          0, 0, 1, 0,  //
                                                          0, 0, 0, 1});
  const auto motion_noise = 0.001 * tf::eye<float, 4>();
  const auto sensor = tf::eye<float, 2, 4>();
  const auto sensor_noise = 0.25 * tf::eye<float, 2>();

  const auto step = [&](const auto& state, const auto& position) {
    const auto& [last_mean, last_covariance] = state;
    const auto mean = tf::matmul(motion, last_mean);
    const auto covariance = tf::matmul<tf::transpose_b>(tf::matmul(motion, last_covariance), motion) + motion_noise;

    const auto surprise = tf::expand_dims<1>(position) - tf::matmul(sensor, mean);
    const auto sensed = tf::matmul(sensor, covariance);
    const auto spread = tf::matmul<tf::transpose_b>(sensed, sensor) + sensor_noise;
    const auto gain = tf::matrix_transpose(tf::matrix_solve(spread, sensed));
    return std::tuple{mean + tf::matmul(gain, surprise), covariance - tf::matmul(gain, sensed)};
  };

  const auto positions = tf::load_npy<float, 40, 2>("data/kalman_positions.npy");
  const auto [means, covariances] =
      tf::scan(step, positions, std::tuple{tf::zeros<float, 4, 1>(), 10 * tf::eye<float, 4>()});
  const auto track = tf::Session().run(tf::squeeze<2>(means));

  for (const int t : {1, 9, 39}) {
    std::printf("step %2d: at (%.2f, %.2f), moving (%.2f, %.2f)\n", t, track(t, 0), track(t, 1), track(t, 2),
                track(t, 3));
  }

  const bool agrees = tf::reduce_all(tf::abs(track - tf::load_npy<float, 40, 4>("data/kalman_outputs.npy")) < 1e-4);
  std::puts(agrees ? "All 40 estimates agree with TensorFlow." : "The estimates differ from TensorFlow's.");
  return agrees ? 0 : 1;
}
