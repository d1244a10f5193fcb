// A graph that is put together at run time, from Tensors, beside an interpreter that keeps every value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <typeflow/typeflow.hpp>
#include <utility>
#include <vector>

#include "naive_matrix.hpp"

namespace assembled {

namespace tf = typeflow;

using Tensor = tf::Tensor<double, side, side>;
using Id = std::size_t;

class Graph {
 public:
  /// A line for each step, to show when a test fails.
  std::string outline;

  explicit Graph(std::uint64_t seed) : seed_(seed) {}

  std::size_t random(std::size_t count) {
    seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;
    return (seed_ >> 33U) % count;
  }

  Matrix random_matrix(bool is_finite) {
    Matrix made = tabulate([&](int, int) { return static_cast<double>(random(7)) - 3; });
    constexpr double infinity = std::numeric_limits<double>::infinity();
    for (const double odd : {infinity, -infinity, not_a_number}) {
      if (!is_finite && random(4) == 0) made[random(made.size())] = odd;
    }
    return made;
  }

  /// A step of the interpreter alone, for something inside a typed piece whose place in the order matters.
  Id hidden(std::vector<Id> inputs, std::function<Matrix()> compute, const char* piece = __builtin_FUNCTION()) {
    outline.append(std::to_string(nodes_.size())).append(" = ").append(piece);
    for (const Id input : inputs) outline.append(" ").append(std::to_string(input));
    outline.append("\n");
    nodes_.push_back({{}, std::move(inputs), std::move(compute)});
    return nodes_.size() - 1;
  }

  /// A node that later pieces may use.
  Id add(const Tensor& tensor, std::vector<Id> inputs, std::function<Matrix()> compute,
         const char* piece = __builtin_FUNCTION()) {
    const Id id = hidden(std::move(inputs), std::move(compute), piece);
    nodes_[id].tensor = tensor;
    visible_.push_back(id);
    return id;
  }

  /// Prefers recent nodes.
  Id pick() { return visible_[visible_.size() - 1 - random(random(visible_.size()) + 1)]; }
  Id last() const { return visible_.back(); }

  /// A copy, since adding nodes moves them.
  Tensor operator[](Id id) const { return nodes_[id].tensor; }
  const Matrix& value(Id id) const { return nodes_[id].value; }

  /// The nodes of a branch or a loop's body. They run only when `run` is called on them.
  struct Block {
    Id begin = 0;
    Id end = 0;
  };

  Block block(const auto& build) {
    const std::size_t outside = visible_.size();
    const Id begin = hidden({}, {});
    build();
    visible_.resize(outside);
    nodes_[begin].skip_to = nodes_.size();
    return {begin + 1, nodes_.size()};
  }

  /// Leaves to `compute` a step that was added before what it needs was known.
  void define(Id id, std::function<Matrix()> compute) { nodes_[id].compute = std::move(compute); }

  void run(Block block) {
    for (Id id = block.begin; id < block.end; id = nodes_[id].skip_to != 0 ? nodes_[id].skip_to : id + 1) {
      if (is_needed_[id]) nodes_[id].value = nodes_[id].compute();
    }
  }

  /// Runs what `fetches` need, in the order it was built.
  void interpret(const std::vector<Id>& fetches, const std::vector<std::pair<Id, Matrix>>& feeds) {
    is_needed_.assign(nodes_.size(), false);
    for (const Id id : fetches) is_needed_[id] = true;
    for (Id id = nodes_.size(); id-- != 0;) {
      for (const auto& [fed, given] : feeds) {
        if (fed != id) continue;
        nodes_[id].value = given;
        is_needed_[id] = false;
      }
      for (const Id input : nodes_[id].inputs) is_needed_[input] = is_needed_[input] || is_needed_[id];
    }
    run({0, nodes_.size()});
  }

 private:
  struct Node {
    Tensor tensor;
    std::vector<Id> inputs;
    std::function<Matrix()> compute;
    Matrix value{};
    Id skip_to = 0;
  };

  std::uint64_t seed_;
  std::vector<Node> nodes_;
  std::vector<Id> visible_;
  std::vector<bool> is_needed_;
};

}  // namespace assembled
