#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>

#include <typeflow/building/build.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/ops/random/uniform.hpp>
#include <typeflow/plan/draft.hpp>

// What variables start from. A model has dozens of shapes of them, and fills each once, if at all. So these
// go by sizes that they learn at run time, and compile no kernel for a shape.
namespace typeflow::detail {

template <class T>
struct RepeatedElement : Payload {
  T element{};

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    Arguments& arguments = draft.emit(task, &fill, {task.value}).step.arguments;
    arguments.context = &task.node->as<RepeatedElement>().element;
    arguments.bytes = task.value.bytes;
  }

  static void fill(const Arguments& arguments) {
    T* const output = arguments.get<T>(0);
    for (std::size_t i = 0; i != arguments.bytes / sizeof(T); ++i) output[i] = *static_cast<T*>(arguments.context);
  }

  [[gnu::cold, gnu::noinline]] static void attach_to(Node& node, T value) {
    attach<RepeatedElement>(node).element = value;
  }
};

template <class S>
struct Repeated : Operation {
  static constexpr auto traits = Traits{.name = "fill"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &RepeatedElement<typename S::dtype>::plan;
};

template <class T, std::size_t... Extents>
[[gnu::cold]] auto all_equal_to(T element) {
  auto values = build<Repeated<Spec<T, Shape<Extents...>>>>(Site{});
  RepeatedElement<T>::attach_to(*values.node_, element);
  return values;
}

/// Uniform between the negative and the positive of `sqrt(6 / fans)`, as the distribution `Kind` draws that.
template <class Kind>
[[gnu::cold, gnu::noinline]] Kind& attach_glorot(const NodePtr& node, std::size_t fans) {
  auto& distribution = attach<Kind>(*node);
  const double limit = std::sqrt(6.0 / static_cast<double>(fans));
  distribution.set({.minval = -limit, .maxval = limit}, Site{});
  distribution.key = KeySource::instance().key_for({});
  if (distribution.key.is_seeded) random_nodes().add(node);
  return distribution;
}

/// The last two axes are a kernel's inputs and outputs, and any others its receptive field. A lone axis is both.
constexpr std::size_t fans_of(const Dims& dims) {
  if (dims.rank < 2) return 2 * dims.size(0, dims.rank);
  return dims.size(0, dims.rank - 2) * (dims[dims.rank - 2] + dims[dims.rank - 1]);
}

template <class T, std::size_t... Extents>
[[gnu::cold]] auto glorot_uniform() {
  constexpr std::size_t fans = std::max(fans_of(dims_of<Shape<Extents...>>), std::size_t{2});
  auto values = build<Random<Spec<T, Shape<Extents...>>>>(Site{});
  attach_glorot<UniformFloats<T>>(values.node_, fans);
  return values;
}

template <class T, std::size_t... Extents>
auto default_initial_value() {
  if constexpr (std::floating_point<T>) {
    return glorot_uniform<T, Extents...>();
  } else {
    return all_equal_to<T, Extents...>(T{});
  }
}

/// Random rows, each made orthogonal to those before it and then normalized, by Gram and Schmidt's method.
template <class T>
struct OrthonormalRows : UniformFloats<T> {
  std::size_t columns = 0;

  void fill(void* output, std::size_t size, Digest draw) const override {
    UniformFloats<T>::fill(output, size, draw);
    T* const first_row = static_cast<T*>(output);
    for (T* row = first_row; row != first_row + size; row += columns) {
      for (const T* earlier = first_row; earlier != row; earlier += columns) {
        const T overlap = dot(row, earlier);
        for (std::size_t i = 0; i != columns; ++i) row[i] -= overlap * earlier[i];
      }
      const T length = std::sqrt(dot(row, row));
      for (std::size_t i = 0; i != columns; ++i) row[i] /= length;
    }
  }

 private:
  T dot(const T* a, const T* b) const {
    double sum = 0;
    for (std::size_t i = 0; i != columns; ++i) sum += static_cast<double>(a[i] * b[i]);
    return static_cast<T>(sum);
  }
};

/// There must be no more rows than columns.
template <class T, std::size_t Rows, std::size_t Columns>
[[gnu::cold]] auto orthogonal() {
  auto values = build<Random<Spec<T, Shape<Rows, Columns>>>>(Site{});
  attach_glorot<OrthonormalRows<T>>(values.node_, Rows + Columns).columns = Columns;
  return values;
}

}  // namespace typeflow::detail
