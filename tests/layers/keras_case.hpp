#pragma once

#include <cmath>
#include <cstddef>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <typeflow/layers.hpp>
#include <vector>

#include "support/catch.hpp"

/// One case of keras_cases.json: a layer's weights by path, and its inputs and outputs by name.
class KerasCase {
 public:
  explicit KerasCase(const std::string& name)
      : case_(nlohmann::json::parse(std::ifstream(TYPEFLOW_TESTS_DIR "/layers/keras_cases.json")).at(name)) {}

  template <class T, std::size_t... Extents>
  auto tensor(const std::string& name) const {
    return read<T>("tensors", name, typeflow::Shape<Extents...>{});
  }

  /// A Session in which `layer` has Keras's weights, which must have just its paths and shapes.
  typeflow::Session session_for(const auto& layer) const {
    typeflow::Session sess;
    std::size_t found = 0;
    typeflow::for_each_variable(layer, [&]<class Weight>(const std::string& path, const Weight& weight) {
      sess.run(typeflow::assign(weight, read<typename Weight::dtype>("weights", path, typename Weight::shape{})));
      ++found;
    });
    REQUIRE(found == case_.at("weights").size());
    return sess;
  }

 private:
  template <class T, std::size_t... Extents>
  auto read(const std::string& group, const std::string& name, typeflow::Shape<Extents...>) const {
    const nlohmann::json& recorded = case_.at(group).at(name);
    REQUIRE(recorded.at("shape").get<std::vector<std::size_t>>() == std::vector<std::size_t>{Extents...});
    typeflow::Array<T, Extents...> array;
    for (std::size_t i = 0; i != array.size(); ++i)
      array[i] = static_cast<T>(recorded.at("values").at(i).get<double>());
    return array;
  }

  nlohmann::json case_;
};

template <class Array>
void check_close(const Array& actual, const Array& expected) {
  for (std::size_t i = 0; i != actual.size(); ++i) {
    CAPTURE(i, actual[i], expected[i]);
    CHECK(std::abs(actual[i] - expected[i]) < 1e-5f);
  }
}
