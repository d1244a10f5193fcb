#pragma once

#include <cstddef>
#include <string_view>

#include <typeflow/building/define_function.hpp>
#include <typeflow/building/elementwise.hpp>

namespace typeflow {
namespace detail {

struct Identity : PassThrough {
  static constexpr auto traits = Traits{.name = "identity", .cost = 0};
};

struct StopGradient : PassThrough {
  static constexpr auto traits = Traits{.name = "stop_gradient", .cost = 0};
  static constexpr Derivative derivative = passes_no_gradient;
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(identity, detail::Identity);
TYPEFLOW_UNARY_FUNCTION(stop_gradient, detail::StopGradient);

}  // namespace typeflow
