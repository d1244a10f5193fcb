// Trains a 784-128-10 network on Fashion-MNIST, and saves it. Its log for TensorBoard goes beside the checkpoint.
//   train CHECKPOINT [DATA_FOLDER [SEED]]
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <exception>
#include <filesystem>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <typeflow/io.hpp>
#include <typeflow/summary.hpp>
#include <vector>

#include "dataset.hpp"
#include "model.hpp"

namespace tf = typeflow;

namespace {

constexpr int epochs = 10;

/// A function that takes one training step on the pictures whose numbers it is given: a batch, or the short last one.
auto trainer(tf::Session& sess, const fashion::Model& model, const auto& optimizer, const tf::Variable<float>& loss_sum,
             const tf::summary::FileWriter& writer) {
  // [step]
  const auto images = tf::placeholder<"images", std::uint8_t, tf::upto<fashion::batch_size>, fashion::pixels>();
  const auto labels = tf::placeholder<"labels", std::int32_t, tf::upto<fashion::batch_size>>();
  const auto losses = tf::nn::sparse_softmax_cross_entropy_with_logits(labels, model(images));
  const auto loss = tf::reduce_mean(losses);
  const auto batches = tf::Variable(0, {.name = "batches"});
  const auto log = writer.scalar("training/loss", loss, batches, {.every_n = 20});
  const auto learn = optimizer.minimize(loss, model);
  const auto step = tf::group(log, learn, tf::assign_add(batches, 1), tf::assign_add(loss_sum, tf::reduce_sum(losses)));
  // [/step]
  writer.add_graph(step);
  return [call = sess.make_callable(step, images, labels), pictures = std::vector<std::uint8_t>(),
          classes = std::vector<std::int32_t>()](const auto& data, std::span<const std::size_t> numbers) mutable {
    pictures.clear();
    classes.clear();
    for (const std::size_t number : numbers) {
      const auto picture = data.pictures(number, 1);
      pictures.insert(pictures.end(), picture.begin(), picture.end());
      classes.push_back(data.labels[number]);
    }
    call(pictures, classes);
  };
}

void log_weights(const tf::summary::FileWriter& writer, tf::Session& sess, const fashion::Model& model, int epoch) {
  // [weights]
  tf::for_each_variable(
      model, [&](const std::string& path, const auto& variable) { writer.histogram(path, sess.run(variable), epoch); });
  // [/weights]
  // Each hidden unit has a weight for each pixel, which makes a picture of what it looks for.
  const auto patterns = tf::reshape<-1, fashion::side, fashion::side, 1>(tf::transpose(sess.run(model.hidden.kernel)));
  writer.image("hidden_units", patterns, epoch, {.max_outputs = 6});
}

void train(const std::string& checkpoint, const std::string& folder, unsigned seed) {
  const auto data = fashion::training_set(folder);
  const auto test = fashion::test_set(folder);

  tf::set_random_seed(seed);
  const fashion::Model model;
  const tf::train::AdamOptimizer adam(0.001f);
  const auto loss_sum = tf::Variable(0.f, {.trainable = false, .name = "loss_sum"});
  const auto log_loss = tf::print({.output_stream = "stdout"}, "  loss", loss_sum / data.size);
  const auto restart_sum = tf::assign(loss_sum, 0);

  const std::filesystem::path logs = std::filesystem::path(checkpoint).replace_filename("logs");
  const tf::summary::FileWriter writer(logs / ("seed_" + std::to_string(seed)));
  tf::Session sess;
  auto step = trainer(sess, model, adam, loss_sum, writer);
  sess.run(tf::global_variables_initializer());

  std::vector<std::size_t> order(data.size);
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::mt19937 shuffler(seed);
  std::clock_t training_time = 0;
  std::size_t correct = 0;
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    const std::clock_t start = std::clock();
    std::ranges::shuffle(order, shuffler);
    std::printf("epoch %2d/%d ", epoch, epochs);
    for (std::size_t done = 0; done < data.size; done += fashion::batch_size) {
      step(data, std::span(order).subspan(done, std::min(fashion::batch_size, data.size - done)));
      if (done % (50 * fashion::batch_size) != 0) continue;
      std::putchar('.');
      std::fflush(stdout);
    }
    sess.run(log_loss, restart_sum);
    training_time += std::clock() - start;

    correct = fashion::count_correct(fashion::classify(sess, model, test), test.labels);
    writer.scalar("training/test_accuracy", static_cast<double>(correct) / static_cast<double>(test.size), epoch);
    log_weights(writer, sess, model, epoch);
  }
  std::printf("trained in %.2f s of CPU time\n", static_cast<double>(training_time) / CLOCKS_PER_SEC);
  std::printf("test accuracy: %zu of %zu\n", correct, test.size);
  tf::train::Saver(std::tuple{model, adam}).save(sess, checkpoint);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 4) throw std::invalid_argument("usage: train CHECKPOINT [DATA_FOLDER [SEED]]");
  train(argv[1], argc > 2 ? argv[2] : fashion::default_folder,
        argc > 3 ? static_cast<unsigned>(std::stoul(argv[3])) : 1U);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
