#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include <typeflow/graph/paths.hpp>

namespace typeflow::detail {

/// While it lives, new nodes lie in the scope of a layer, and take the line of the user's call.
class LayerCall : public Call {
 public:
  /// `weight` is the memory of any variable of the layer, and lies `depth` members deep in it.
  [[gnu::noinline]] LayerCall(Site caller, const Handle& weight, std::size_t depth = 1) {
    site = blamed_site(caller);
    enter<Layer>(place, checked(weight.node_)->origin.named_in, depth);
  }

 private:
  struct Layer : Place {
    Layer(const PlacePtr& around, PlacePtr variable, std::size_t levels)
        : Place(around), weight(std::move(variable)), depth(levels) {}

    /// Outside any model, a layer goes by the name of its weight: "dense" for "dense/kernel".
    void add_to(Address& address) const override {
      const auto& variable = static_cast<const VariablePlace&>(*weight);
      const bool is_in_model = !variable.path().empty();
      std::string_view path = is_in_model ? variable.path() : variable.name();
      for (std::size_t level = 0; level != depth; ++level) path = parent_path(path, is_in_model ? '.' : '/');
      add_layer(address, path, variable);
      if (is_in_model || path.empty() || address.namesake != nullptr) return;
      address.namesake = &variable;
      address.namesake_end = address.scope.size() - 1;
    }

    PlacePtr weight;
    std::size_t depth;
  };
};

}  // namespace typeflow::detail
