#include <array>
#include <cmath>
#include <exception>
#include <string>
#include <tuple>
#include <typeflow/layers.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;
namespace layers = tf::layers;

namespace {

using Cell = layers::LSTMCell<3, 2>;

struct Encoder {
  BOOST_HANA_DEFINE_STRUCT(Encoder, (layers::Dense<3, 2>, dense), (Cell, cell), (layers::StreamState<Cell>, state));
};

struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (Encoder, encoder), (std::array<layers::Dense<3, 2>, 2>, heads));
};

std::string error_of(const auto& fetch) {
  try {
    tf::Session().run(fetch);
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

TEST_CASE("parameters are named by their paths, and streaming state is not among them") {
  std::vector<std::string> paths;
  tf::for_each_variable(Model{}, [&](const std::string& path, const auto&) { paths.push_back(path); });
  CHECK(paths == std::vector<std::string>{"encoder.dense.kernel", "encoder.dense.bias", "encoder.cell.kernel",
                                          "encoder.cell.recurrent_kernel", "encoder.cell.bias", "heads.0.kernel",
                                          "heads.0.bias", "heads.1.kernel", "heads.1.bias"});
}

TEST_CASE("a layer without a bias has only its kernel") {
  STATIC_REQUIRE(std::tuple_size_v<decltype(tf::variables_of(layers::WithoutBias<layers::Conv1D<1, 2, 3>>()))> == 1);
  STATIC_REQUIRE(std::tuple_size_v<decltype(tf::variables_of(
                     layers::WithoutBias<layers::Conv2D<1, 2, tf::nn::window{1, 3}>>()))> == 1);
  const layers::WithoutBias<layers::Dense<3, 2>> dense;
  tf::Session sess;
  sess.run(tf::variables_initializer(dense));
  const auto kernel = sess.run(dense.kernel);
  CHECK(sess.run(dense(tf::constant({0.f, 1.f, 0.f}))) == tf::Array<float, 2>{kernel(1, 0), kernel(1, 1)});
}

TEST_CASE("what is trainable") {
  CHECK(layers::Dense<3, 2>().kernel.trainable());
  CHECK(!layers::Dense<3, 2>({.trainable = false}).bias.trainable());
  CHECK(!std::get<0>(layers::StreamState<Cell>().variables).trainable());
}

TEST_CASE("an uninitialized weight is reported with its layer, and the user's file") {
  const auto x = tf::ones<float, 3>();
  CHECK(error_of(layers::Dense<3, 2>()(x)).find("uninitialized value dense/kernel") != std::string::npos);

  const std::string named = error_of(layers::Dense<3, 2>({.name = "head"})(x));
  CHECK(named.find("uninitialized value head/kernel") != std::string::npos);
  CHECK(named.find("model_test.cpp") != std::string::npos);
}

TEST_CASE("a seed repeats a model's weights, and each layer has its own") {
  const auto kernels = [](int seed) {
    tf::set_random_seed(seed);
    const Model model;
    tf::Session sess;
    sess.run(tf::variables_initializer(model));
    return std::array{sess.run(model.heads[0].kernel), sess.run(model.heads[1].kernel)};
  };
  CHECK(kernels(1) == kernels(1));
  CHECK(kernels(1) != kernels(2));
  CHECK(kernels(1)[0] != kernels(1)[1]);
}

TEST_CASE("weights start as Keras's do") {
  tf::set_random_seed(1);
  const Cell cell;
  const layers::Conv1D<10, 20, 5> conv;
  const layers::LayerNormalization<2> norm;
  tf::Session sess;
  sess.run(tf::variables_initializer(std::tuple{cell, conv, norm}));

  const float glorot_limit = std::sqrt(6.f / (5 * 10 + 5 * 20));
  CHECK(std::abs(sess.run(tf::reduce_max(conv.kernel)) / glorot_limit - 1) < 0.02f);
  CHECK(std::abs(sess.run(tf::reduce_min(conv.kernel)) / glorot_limit + 1) < 0.02f);
  CHECK(sess.run(conv.bias) == tf::Array<float, 20>{});
  CHECK(sess.run(norm.gamma) == tf::Array<float, 2>{1, 1});
  CHECK(sess.run(norm.beta) == tf::Array<float, 2>{});
  CHECK(sess.run(cell.bias) == tf::Array<float, 8>{0, 0, 1, 1, 0, 0, 0, 0});
  const auto overlaps = tf::matmul<tf::transpose_b>(cell.recurrent_kernel, cell.recurrent_kernel);
  CHECK(sess.run(tf::reduce_max(tf::abs(overlaps - tf::eye<float, 2>()))) < 1e-5f);
}

}  // namespace
