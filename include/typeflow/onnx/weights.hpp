#pragma once

#include <concepts>
#include <cstddef>

#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/ops/random/initial_values.hpp>

// Variables that can be members of a struct with no constructor. They start as zeros, and are meant to be restored.
namespace typeflow::onnx {

/// A parameter that belongs to no layer.
template <std::floating_point T, std::size_t... Extents>
struct Weight : Variable<T, Extents...> {
  [[gnu::cold]] Weight(detail::Site site = detail::Site::current())
      : Variable<T, Extents...>(detail::all_equal_to<T, Extents...>(T{}), {.name = "weight"}, site) {}
};

/// Numbers that training leaves alone: indices, masks, windows or quantized weights.
template <dtype T, std::size_t... Extents>
struct Table : Variable<T, Extents...> {
  [[gnu::cold]] Table(detail::Site site = detail::Site::current())
      : Variable<T, Extents...>(detail::all_equal_to<T, Extents...>(T{}), {.trainable = false, .name = "table"}, site) {
  }
};

}  // namespace typeflow::onnx
