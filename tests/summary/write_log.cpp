// Logs the arrays that check_with_tensorboard.py has saved in a folder, and a graph. Then it counts until it is killed.
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <thread>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>
#include <typeflow/summary.hpp>

namespace tf = typeflow;

int main(int /*argc*/, char** argv) {
  const std::filesystem::path folder = argv[1];
  const tf::summary::FileWriter writer(folder / "log");
  const auto floats = tf::load_npy<float, 4, 150, 160, 3>(folder / "floats.npy");
  writer.histogram("floats", floats, 1);
  writer.image("floats", floats, 1, {.max_outputs = 4});
  writer.image("grey", tf::load_npy<std::uint8_t, 2, 5, 7, 1>(folder / "grey.npy"), 1);
  writer.image("holes", tf::load_npy<float, 1, 5, 7, 4>(folder / "holes.npy"), 1, {.max_outputs = 1});
  writer.audio("sound", tf::load_npy<float, 2, 8000, 2>(folder / "sound.npy"), 16000, 1);

  const tf::layers::Dense<3, 2> dense;
  const auto step = tf::Variable(0, {.name = "step"});
  const auto loss = tf::reduce_mean(tf::square(dense(tf::ones<float, 5, 3>())));
  const auto log = writer.scalar("half", tf::cast<float>(step) / 2, step);
  const auto learn = tf::train::AdamOptimizer().minimize(loss, dense);
  const auto train = tf::group(log, learn, tf::assign_add(step, 1));

  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  writer.add_graph(train);
  writer.add_run_metadata(tf::debug::profile(sess, train), "first");
  for (;;) {
    sess.run(train);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}
