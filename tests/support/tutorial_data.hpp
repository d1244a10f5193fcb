// Reads recorded/tutorial_cases.json. Only tutorial_data.cpp pays for compiling the JSON parser.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace recorded {

struct Tensor {
  std::string dtype;
  std::vector<std::size_t> shape;
  std::vector<double> values;  // Row-major. A double holds every value that these cases fetch.
};

struct TutorialCase {
  std::string printed;          // All of stderr.
  std::vector<Tensor> fetched;  // Empty for an op, and for a case that fails.
};

/// Throws if there is no such case.
TutorialCase tutorial_case(const std::string& id);

}  // namespace recorded
