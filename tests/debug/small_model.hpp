// One small model for all the tests of paths and reports, so that few kernels are compiled.
#pragma once

#include <typeflow/layers.hpp>
#include <vector>

namespace tf = typeflow;

// [model]
struct Block {
  BOOST_HANA_DEFINE_STRUCT(Block, (tf::layers::Dense<4, 4>, up), (tf::layers::Dense<4, 4>, down));
  auto operator()(const auto& x) const { return x + down(tf::named(tf::nn::relu(up(x)), "inner")); }
};
// [/model]

struct Network {
  BOOST_HANA_DEFINE_STRUCT(Network, (std::vector<Block>, blocks), (tf::layers::Dense<4, 1>, head));
  Network() : blocks(3) {}
  auto operator()(const auto& x) const { return head(tf::sequential(blocks, x)); }
};

inline auto ones() { return tf::constant(tf::Array<float, 2, 4>{1, 1, 1, 1, 1, 1, 1, 1}); }
