// What crosses between the units of one program. unit.cpp defines it once for each instruction set.
#pragma once

#include <typeflow/typeflow.hpp>

using Values = typeflow::Array<float, 2, 20>;

struct Model {
  typeflow::Variable<float, 2, 20> weights;
  typeflow::Tensor<float, 2, 20> output;
  typeflow::Tensor<float, 2, 20> gradient;
  typeflow::Callable<Values(Values)> call;
};

struct Unit {
  /// softmax(x * weights), where the weights start as twice `values`.
  Model (*build)(typeflow::Session& sess, const Values& values);
  /// The same for x = values, at once.
  Values (*eager)(const Values& values);
  typeflow::Tensor<int> (*printed)(const typeflow::Tensor<int>& x);
};

[[gnu::visibility("default")]] Unit narrow();
[[gnu::visibility("default")]] Unit wide();
