#pragma once

#include <functional>
#include <typeflow/typeflow.hpp>

using Samples = typeflow::Array<float, 20>;

struct Plugin {
  /// Triples its input, with a graph and a Session of the library's own.
  std::function<Samples(const Samples&)> process;
  typeflow::Tensor<float> node;
  void (*divide_by_zero)();
};

#if defined(_WIN32)
extern "C" __declspec(dllexport) Plugin* make_plugin();
#endif
