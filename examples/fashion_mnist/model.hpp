#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <typeflow/layers.hpp>
#include <vector>

#include "pictures.hpp"

namespace fashion {

namespace tf = typeflow;

inline constexpr std::size_t batch_size = 64;

// [model]
struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (tf::layers::Dense<pixels, 128>, hidden), (tf::layers::Dense<128, 10>, output));

  /// (batch, 784) bytes -> (batch, 10) logits
  auto operator()(const auto& images) const {
    return output(tf::nn::relu(hidden(tf::cast<float>(images) * (1 / 255.f))));
  }
};
// [/model]

/// The class of every picture.
std::vector<std::size_t> classify(tf::Session& sess, const Model& model, const auto& data) {
  const auto images = tf::placeholder<"images", std::uint8_t, tf::upto<batch_size>, pixels>();
  const auto choose = sess.make_callable(tf::argmax<1>(model(images)), images);

  std::vector<std::size_t> classes;
  for (std::size_t first = 0; first < data.size; first += batch_size) {
    for (const std::int64_t chosen : choose(data.pictures(first, std::min(batch_size, data.size - first))))
      classes.push_back(static_cast<std::size_t>(chosen));
  }
  return classes;
}

inline std::size_t count_correct(const std::vector<std::size_t>& classes, const std::vector<std::uint8_t>& labels) {
  std::size_t correct = 0;
  for (std::size_t i = 0; i < classes.size(); ++i) correct += classes[i] == labels[i] ? 1U : 0U;
  return correct;
}

}  // namespace fashion
