#include "doubled.hpp"

typeflow::Tensor<int, 2> doubled(const typeflow::Tensor<int, 2>& x) { return x + x; }
