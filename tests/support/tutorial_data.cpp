#include "tutorial_data.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace recorded {
namespace {

Tensor tensor_from(const nlohmann::json& json) {
  Tensor tensor;
  json.at("dtype").get_to(tensor.dtype);
  json.at("shape").get_to(tensor.shape);
  for (const auto& value : json.at("values")) {
    tensor.values.push_back(value.is_boolean() ? static_cast<double>(value.get<bool>()) : value.get<double>());
  }
  return tensor;
}

}  // namespace

TutorialCase tutorial_case(const std::string& id) {
  static const auto cases = nlohmann::json::parse(std::ifstream(TYPEFLOW_TESTS_DIR "/recorded/tutorial_cases.json"));
  for (const auto& json : cases) {
    if (json.at("id") != id) continue;
    TutorialCase result;
    json.at("printed").get_to(result.printed);
    for (const auto& tensor : json.value("fetched", nlohmann::json::array())) {
      result.fetched.push_back(tensor_from(tensor));
    }
    return result;
  }
  throw std::out_of_range("no tutorial case is named " + id);
}

}  // namespace recorded
