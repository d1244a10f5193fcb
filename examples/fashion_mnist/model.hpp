#pragma once

#include <cstddef>
#include <cstdint>
#include <typeflow/layers.hpp>
#include <vector>

#include "dataset.hpp"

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

template <std::size_t Batch>
auto classifier(tf::Session& sess, const Model& model) {
  const auto images = tf::placeholder<"images", std::uint8_t, Batch, pixels>();
  return sess.make_callable(tf::argmax<1>(model(images)), images);
}

/// The class of every picture. The short last batch has a graph of its own, with the same weights.
template <std::size_t Count>
std::vector<std::size_t> classify(tf::Session& sess, const Model& model, const Dataset<Count>& data) {
  constexpr std::size_t rest = Count % batch_size;
  std::vector<std::size_t> classes;
  const auto take = [&](const auto& call, std::size_t count) {
    for (const std::int64_t chosen : call(data.pictures(classes.size(), count)))
      classes.push_back(static_cast<std::size_t>(chosen));
  };
  const auto whole = classifier<batch_size>(sess, model);
  while (classes.size() != Count - rest) take(whole, batch_size);
  take(classifier<rest>(sess, model), rest);
  return classes;
}

inline std::size_t count_correct(const std::vector<std::size_t>& classes, const std::vector<std::uint8_t>& labels) {
  std::size_t correct = 0;
  for (std::size_t i = 0; i < classes.size(); ++i) correct += classes[i] == labels[i] ? 1U : 0U;
  return correct;
}

}  // namespace fashion
