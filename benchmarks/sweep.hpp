#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "bench.hpp"

// The shapes around the benchmarked ones at which a kernel could fall off a cliff. `row_for` is a lambda
// that takes the sizes as template arguments, and gives the row's function.
namespace bench {

template <std::size_t... Sizes>
void add_shape(const char* kind, auto row_for) {
  std::string name = std::string("sweep.") + kind;
  char separator = '.';
  for (const std::size_t size : {Sizes...}) (name += std::exchange(separator, 'x')) += std::to_string(size);
#ifdef __clang_analyzer__
  // One shape would show clang-tidy the same code as the next, and each takes it seconds.
  static_cast<void>(row_for);
#else
  add({{name, row_for.template operator()<Sizes...>()}});
#endif
}

/// Rows, depth, columns.
bool sweep_products(auto row_for) {
  const char* const kind = "matmul";
  add_shape<7, 9, 5>(kind, row_for);
  add_shape<15, 15, 15>(kind, row_for);
  add_shape<17, 17, 17>(kind, row_for);
  add_shape<63, 65, 67>(kind, row_for);
  add_shape<100, 100, 100>(kind, row_for);
  add_shape<255, 257, 253>(kind, row_for);
  add_shape<1000, 1000, 1000>(kind, row_for);
  add_shape<1, 783, 127>(kind, row_for);
  add_shape<127, 783, 1>(kind, row_for);
  add_shape<500, 300, 10>(kind, row_for);
  add_shape<3, 1000, 1000>(kind, row_for);
  return true;
}

/// Rows, columns.
bool sweep_rows(const char* kind, auto row_for) {
  add_shape<1024, 3>(kind, row_for);
  add_shape<128, 10>(kind, row_for);
  add_shape<100, 77>(kind, row_for);
  add_shape<127, 769>(kind, row_for);
  add_shape<3, 5001>(kind, row_for);
  return true;
}

/// The side of the image, and the filters of the two layers.
bool sweep_convolutions(auto row_for) {
  add_shape<20, 12, 24>("cnn", row_for);
  add_shape<36, 17, 33>("cnn", row_for);
  return true;
}

/// Single layers of real networks: the side of the image, its channels, the filters, their side, and the stride.
bool sweep_convolution_layers(auto row_for) {
  const char* const kind = "conv";
  add_shape<224, 3, 32, 3, 2>(kind, row_for);
  add_shape<56, 64, 64, 3, 1>(kind, row_for);
  add_shape<32, 16, 32, 3, 2>(kind, row_for);
  add_shape<30, 64, 6, 3, 1>(kind, row_for);
  add_shape<56, 24, 144, 1, 1>(kind, row_for);
  add_shape<7, 960, 160, 1, 1>(kind, row_for);
  return true;
}

/// The side of the image, its channels, the side of the filter, and the stride.
bool sweep_depthwise_layers(auto row_for) {
  add_shape<56, 144, 3, 1>("depthwise", row_for);
  add_shape<28, 88, 5, 2>("depthwise", row_for);
  return true;
}

/// Inputs, hidden units, outputs.
bool sweep_tiny_networks(auto row_for) {
  add_shape<7, 20, 3>("tiny", row_for);
  add_shape<17, 33, 5>("tiny", row_for);
  return true;
}

}  // namespace bench
