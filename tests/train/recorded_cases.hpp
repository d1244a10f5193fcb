#pragma once

#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace recorded {

/// The cases of `op` in op_cases.json. There is at least one.
inline std::vector<nlohmann::json> cases_of(const std::string& op) {
  static const auto all = nlohmann::json::parse(std::ifstream(TYPEFLOW_TESTS_DIR "/recorded/op_cases.json"));
  std::vector<nlohmann::json> cases;
  for (const auto& each : all) {
    if (each["op"] == op) cases.push_back(each);
  }
  REQUIRE(!cases.empty());
  return cases;
}

using Weights = typeflow::Array<float, 2, 3>;

inline Weights weights_of(const nlohmann::json& tensor) { return Weights(tensor["values"].get<std::vector<float>>()); }

inline void check_weights(const Weights& actual, const nlohmann::json& tensor) {
  const Weights expected = weights_of(tensor);
  for (std::size_t i = 0; i < actual.size(); ++i) CHECK(actual[i] == Approx(expected[i]).epsilon(1e-5).margin(1e-5));
}

}  // namespace recorded
