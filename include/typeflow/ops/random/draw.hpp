#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include <typeflow/building/build.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/graph/digest.hpp>
#include <typeflow/graph/node_registry.hpp>
#include <typeflow/ops/random/seed.hpp>
#include <typeflow/plan/draft.hpp>

// The one random primitive. Each number is a hash of the node's key, the run and the element's index, so a seed gives
// the same bits on every machine and instruction set. They are not TensorFlow's numbers.
namespace typeflow::detail {

/// The attributes of a random node.
struct Distribution : Payload {
  RandomKey key;

  virtual void fill(void* output, std::size_t size, Digest draw) const = 0;
};

/// From 64 random bits to [0, 1).
template <class T>
T unit_from(std::uint64_t bits) {
  constexpr int digits = std::numeric_limits<T>::digits;
  constexpr T scale = 1 / static_cast<T>(std::uint64_t{1} << digits);
  return static_cast<T>(static_cast<std::int64_t>(bits >> (64 - digits))) * scale;
}

template <class T>
struct UnitInterval : Distribution {
  void fill(void* output, std::size_t size, Digest draw) const override {
    for (std::size_t i = 0; i != size; ++i) static_cast<T*>(output)[i] = unit_from<T>(draw.then(i).low);
  }
};

/// What a restored checkpoint says of random nodes. A Session keeps it for the nodes that are built later.
struct SavedDraws : Payload {
  virtual std::uint64_t count_of(const Node& node) const = 0;
};

/// How far `node` has come in its sequence, in this Session.
[[gnu::noinline]] inline std::uint64_t& draws_of(State& state, Node& node) {
  NodeState& own = state.of(node);
  if (own.initialized) return own.count;
  if (!node.as<Distribution>().key.is_seeded) {
    own.count = KeySource::instance().unpredictable();
  } else if (state.saved_draws) {
    own.count = static_cast<const SavedDraws&>(*state.saved_draws).count_of(node);
  }
  own.initialized = true;
  return own.count;
}

/// A step that fills a tensor of any dtype and shape from a distribution.
struct Generator {
  const Distribution* distribution;
  Digest key;
  std::uint64_t* draws;

  [[gnu::cold, gnu::noinline]] static void plan(Draft& draft, Task& task, Kernel kernel) {
    task.value = draft.temporary(task);
    const Distribution& distribution = task.node->as<Distribution>();
    auto& generator = draft.plan.records.make<Generator>();
    generator = {&distribution, distribution.key.digest, &draws_of(draft.state, *task.node)};
    generator.key.high ^= draft.state.random_stream;
    draft.emit(task, kernel, {task.value}).step.arguments.context = &generator;
  }

  static void draw(const Arguments& arguments, std::size_t size) {
    const auto& generator = *static_cast<const Generator*>(arguments.context);
    generator.distribution->fill(arguments.get<void>(0), size, generator.key.then((*generator.draws)++));
  }
};

template <class S>
struct Random : Operation {
  static constexpr auto traits = Traits{.name = "random", .is_effect = true};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }

  static void plan(Draft& draft, Task& task) { Generator::plan(draft, task, &draw); }
  static void draw(const Arguments& arguments) { Generator::draw(arguments, live_size<typename S::shape>(arguments)); }
};

/// A node that draws from a distribution of the type `Kind`. The caller may still set its parameters.
template <class Kind, class S>
auto random_node(RandomKey key) {
  auto drawn = build<Random<S>>(Site{});
  attach<Kind>(*drawn.node_).key = key;
  if (key.is_seeded) random_nodes().add(drawn.node_);
  return drawn;
}

template <class T, class S>
auto random_unit(RandomKey key) {
  return random_node<UnitInterval<T>, Spec<T, S>>(key);
}

}  // namespace typeflow::detail
