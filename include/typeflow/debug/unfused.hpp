#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include <typeflow/graph/node_registry.hpp>
#include <typeflow/lowering/recipes.hpp>
#include <typeflow/plan/demand.hpp>
#include <typeflow/system/mutex.hpp>

// A fused kernel keeps its inner values in registers, where no debugger sees them. So in a unit that includes this
// file, each graph that is run or erased is also lowered with every type stored. A recipe is good for any node of its
// type, so these go into one list, and a debug::Session plans with them first.
namespace typeflow::detail {
namespace debugger {

/// One table in the list. It is there from the start of the program, or while its shared library is loaded.
class [[gnu::visibility("default")]] UnfusedRecipes {
 public:
  explicit UnfusedRecipes(Recipes table) : recipes_(table) {
    const std::lock_guard lock(all().mutex);
    all().tables.push_back(&recipes_);
  }
  UnfusedRecipes(const UnfusedRecipes&) = delete;
  UnfusedRecipes& operator=(const UnfusedRecipes&) = delete;
  ~UnfusedRecipes() {
    const std::lock_guard lock(all().mutex);
    std::erase(all().tables, &recipes_);
  }

  static void teach(Demand& demand) {
    const std::lock_guard lock(all().mutex);
    for (const Recipes* table : all().tables) demand.learn(*table);
  }

 private:
  struct List {
    Mutex mutex;
    std::vector<const Recipes*> tables;
  };

  static List& all() {
    static Immortal<List> list;
    return list.value;
  }

  Recipes recipes_;
};

template <class Roots, std::size_t... Place>
consteval auto unfused_recipes_for(std::index_sequence<Place...>) {
  constexpr const auto& graph = type_graph<Roots>;
  return std::array<Recipe, sizeof...(Place)>{
      recipe_for<typename fold::Bound<graph[Place].type->digest.high, graph[Place].type->digest.low>::type,
                 unfused>()...};
}

template <class Roots>
inline constexpr auto unfused_table = unfused_recipes_for<Roots>(std::make_index_sequence<type_graph<Roots>.size>{});

template <class Roots>
inline const UnfusedRecipes listed_unfused{Recipes{unfused_table<Roots>}};

}  // namespace debugger

/// Instantiating it is what lists the table.
template <class Roots>
void note_runnable() {
  [[maybe_unused]] const auto& listed = debugger::listed_unfused<Roots>;
}

}  // namespace typeflow::detail
