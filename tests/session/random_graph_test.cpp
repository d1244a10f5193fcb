// Random graphs of arithmetic, variables, Prints and nested conds, against an interpreter that keeps every value.
// This is what exercises the reuse of buffers, and reads that borrow their variable's memory.
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/printing_session.hpp"

namespace tf = typeflow;

namespace {

using Byte = std::uint8_t;  // It wraps, in C++ as in a graph.
using Tensor = tf::Tensor<Byte>;

class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed) : seed_(seed) {
    add(tf::placeholder<"x", Byte>(), {}, [this] { return input_; });
    grow(25);
  }

  /// Compares one run of two random nodes, and of the variables, with the interpreter.
  void check_run(support::PrintingSession& sess) {
    const std::size_t a = pick();
    const std::size_t b = visible_.back();
    input_ = static_cast<Byte>(random(256));
    const auto results = sess.run(nodes_[a].tensor, nodes_[b].tensor, variables[0], variables[1],
                                  tf::feed(tf::placeholder<"x", Byte>(), input_));
    interpret(a, b);
    REQUIRE(results == std::tuple{value(a), value(b), stored_[0], stored_[1]});
    REQUIRE(sess.printed() == std::exchange(printed_, {}));
  }

  const std::array<tf::Variable<Byte>, 2> variables{tf::Variable<Byte>(1), tf::Variable<Byte>(2)};

 private:
  /// Each cond around a node: the node whose value decides it, and which branch this is.
  using Guards = std::vector<std::pair<std::size_t, bool>>;

  struct Node {
    Tensor tensor;
    std::vector<std::size_t> inputs;
    std::function<int()> compute;
    Guards guards;
    Byte value = 0;
  };

  std::size_t random(std::size_t count) {
    seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;
    return (seed_ >> 33U) % count;
  }
  std::size_t pick() { return visible_[visible_.size() - 1 - random(random(visible_.size()) + 1)]; }
  Byte value(std::size_t node) const { return nodes_[node].value; }
  bool decides_true(std::size_t node) const { return value(node) < 128; }

  void add(const Tensor& tensor, std::vector<std::size_t> inputs, std::function<int()> compute) {
    visible_.push_back(nodes_.size());
    nodes_.push_back({tensor, std::move(inputs), std::move(compute), guards_});
  }

  void grow(std::size_t count) {
    for (std::size_t step = 0; step < count; ++step) {
      const std::size_t a = pick();
      const std::size_t b = pick();
      Tensor x = nodes_[a].tensor;
      const Tensor y = nodes_[b].tensor;
      const std::size_t v = random(2);
      const std::size_t kind = random(guards_.size() < 3 ? 8 : 7);
      if (kind < 2) {
        add(x * 3 + y, {a, b}, [=, this] { return value(a) * 3 + value(b); });
      } else if (kind == 2) {
        add(variables[v], {}, [=, this] { return stored_[v]; });
      } else if (kind == 3) {
        add(tf::assign(variables[v], x), {a}, [=, this] { return stored_[v] = value(a); });
      } else if (kind == 4) {
        add(tf::assign_add(variables[v], x - y), {a, b},
            [=, this] { return stored_[v] = static_cast<Byte>(stored_[v] + value(a) - value(b)); });
      } else if (kind == 5) {
        add(tf::Print(x, std::tuple{y}), {a, b}, [=, this] {
          printed_.append("[").append(std::to_string(value(b))).append("]\n");
          return value(a);
        });
      } else if (kind == 6) {
        add(tf::control_dependencies(std::tuple{y}, [&] { return x; }), {a, b}, [=, this] { return value(a); });
      } else {
        add_cond(a);
      }
    }
  }

  void add_cond(std::size_t decider) {
    std::array<std::array<std::size_t, 2>, 2> results{};
    const auto branch = [&](bool when) {
      const std::size_t outside = visible_.size();
      guards_.emplace_back(decider, when);
      grow(random(5));
      const auto [first, second] = results[when ? 1 : 0] = {pick(), pick()};
      guards_.pop_back();
      visible_.resize(outside);
      return std::array{nodes_[first].tensor, nodes_[second].tensor};
    };
    const auto as_tuple = [](const std::array<Tensor, 2>& pair) { return std::tuple{pair[0], pair[1]}; };
    const auto [p, q] = tf::cond(
        nodes_[decider].tensor < 128, [&] { return as_tuple(branch(true)); }, [&] { return as_tuple(branch(false)); });
    for (std::size_t i = 0; i < 2; ++i) {
      add(i == 0 ? p : q, {decider, results[0][i], results[1][i]},
          [=, this] { return value(results[decides_true(decider) ? 1 : 0][i]); });
    }
  }

  void interpret(std::size_t a, std::size_t b) {
    std::vector<bool> runs(nodes_.size());
    runs[a] = runs[b] = true;
    for (std::size_t node = nodes_.size(); node-- > 0;) {
      for (const std::size_t input : nodes_[node].inputs) runs[input] = runs[input] || runs[node];
    }
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      for (const auto& [decider, when] : nodes_[node].guards) runs[node] = runs[node] && decides_true(decider) == when;
      if (runs[node]) nodes_[node].value = static_cast<Byte>(nodes_[node].compute());
    }
  }

  std::uint64_t seed_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> visible_;
  Guards guards_;
  Byte input_ = 0;
  std::array<Byte, 2> stored_{1, 2};
  std::string printed_;
};

TEST_CASE("random graphs run as an interpreter would") {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    RandomGraph graph(seed);
    support::PrintingSession sess;
    sess.run(tf::variables_initializer(std::tuple{graph.variables[0], graph.variables[1]}));
    for (int run = 0; run < 6; ++run) graph.check_run(sess);
  }
}

}  // namespace
