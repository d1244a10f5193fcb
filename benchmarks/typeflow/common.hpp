#pragma once

#include <cstddef>

#include <typeflow/typeflow.hpp>

#include "../bench.hpp"
#include "../sweep.hpp"

namespace tf = typeflow;

template <std::size_t... Extents>
tf::Array<float, Extents...> uniform_array(bench::Bench& bench, float limit) {
  return tf::Array<float, Extents...>(bench.uniform<(Extents * ...)>(limit));
}

/// Times a prepared call on `inputs`.
void measure_call(bench::Bench& bench, const auto& call, auto... inputs) {
  bench.measure([&] { call(inputs...); }, call(inputs...));
}
