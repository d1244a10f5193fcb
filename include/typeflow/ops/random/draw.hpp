#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include <typeflow/building/build.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/graph/digest.hpp>
#include <typeflow/graph/node_registry.hpp>
#include <typeflow/plan/draft.hpp>

// The one random primitive. Each number is a hash of the node's key, the run and the element's index, so a seed gives
// the same numbers on every machine and instruction set. They are not TensorFlow's numbers.
namespace typeflow::detail {

template <class T>
void fill_unit(T* output, std::size_t size, Digest key) {
  constexpr int digits = std::numeric_limits<T>::digits;
  constexpr T scale = 1 / static_cast<T>(std::uint64_t{1} << digits);
  for (std::size_t i = 0; i != size; ++i)
    output[i] = static_cast<T>(static_cast<std::int64_t>(key.then(i).low >> (64 - digits))) * scale;
}

struct RandomKey : Payload {
  Digest key;
};

/// Uniform in [0, 1). Each Session counts the node's draws, so a new Session repeats the sequence.
template <class S>
struct RandomUnit : Operation {
  static constexpr Traits traits{.name = "random", .is_effect = true};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }

  struct Generator {
    Digest key;
    std::uint64_t* draws;
  };

  static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    auto& generator = draft.plan.records.make<Generator>();
    generator = {task.node->as<RandomKey>().key, &draft.state.of(*task.node).count};
    generator.key.high ^= draft.state.random_stream;
    draft.emit(task, &draw, {task.value}).step.arguments.context = &generator;
  }

  static void draw(const Arguments& arguments) {
    const auto& generator = *static_cast<const Generator*>(arguments.context);
    fill_unit(arguments.get<typename S::dtype>(0), live_size<typename S::shape>(arguments),
              generator.key.then((*generator.draws)++));
  }
};

template <class T, class S>
auto random_unit(Digest key) {
  auto unit = build<RandomUnit<Spec<T, S>>>(Site{});
  attach<RandomKey>(*unit.node_).key = key;
  random_nodes().add(unit.node_);
  return unit;
}

}  // namespace typeflow::detail
