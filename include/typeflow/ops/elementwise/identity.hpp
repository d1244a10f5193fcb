#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>

namespace typeflow {
namespace detail {

struct Identity : PassThrough {
  static constexpr std::string_view name = "identity";
};

struct StopGradient : PassThrough {
  static constexpr std::string_view name = "stop_gradient";
  static constexpr bool passes_gradient(std::size_t /*operand*/) { return false; }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(identity, detail::Identity);
TYPEFLOW_UNARY_FUNCTION(stop_gradient, detail::StopGradient);

}  // namespace typeflow
