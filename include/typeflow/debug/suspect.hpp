#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <typeflow/debug/iterations.hpp>
#include <typeflow/debug/statistics.hpp>
#include <typeflow/graph/node.hpp>

namespace typeflow::detail::debugger {

/// A node's value, as a step sees it.
struct Seen {
  const Node* node;
  Elements elements;
};

/// Where a node's numbers come from. A `cond`, a view or a sum of gradients has no kernel, and passes them on.
enum class Source { computed, passed_on, constant, feed, variable };

/// A node that has just run, and may have made an inf or a NaN.
///
/// It makes a NaN if no input holds one, and an inf if every input is finite. So an inf that is meant, as in a constant
/// mask, flows on freely, and the run still stops if that later turns into a NaN.
struct Suspect {
  Seen output;
  Source source;
  /// For a computed node: the tensors that its kernel read.
  std::vector<Seen> inputs;
  /// Each element comes from the same element of its inputs.
  bool is_elementwise;
  bool is_allowed;
  const LoopCounter* loop;

  /// The element of `input` that is broadcast to element `element` of the output.
  std::size_t source_element(const Layout& input, std::size_t element) const {
    const Layout& whole = *output.elements.layout;
    std::size_t place = 0;
    std::size_t stride = 1;
    for (std::size_t back = 1; back <= input.rank; ++back) {
      const std::size_t extent = input.extents[input.rank - back];
      place += element % whole.extents[whole.rank - back] % extent * stride;
      element /= whole.extents[whole.rank - back];
      stride *= extent;
    }
    return place;
  }

  /// The first element that it is to blame for. `meant` is what the run has let through so far.
  std::optional<std::size_t> first_fault(NonFinite meant) const {
    if (is_allowed) return std::nullopt;
    const NonFinite anywhere = source == Source::passed_on ? meant : given(std::nullopt);
    for (std::size_t element = 0; element < output.elements.layout->size; ++element) {
      const NonFinite found = output.elements.non_finite(element);
      if (!found.any()) continue;
      const NonFinite excuse = is_elementwise ? given(element) : anywhere;
      if (found.nan ? !excuse.nan : !excuse.any()) return element;
    }
    return std::nullopt;
  }

 private:
  /// What came in to one element or, with none named, to any. An inf in a constant is taken to be meant.
  NonFinite given(std::optional<std::size_t> element) const {
    NonFinite all{.inf = source == Source::constant};
    for (const auto& [node, input] : inputs) {
      const NonFinite found = element ? input.non_finite(source_element(*input.layout, *element)) : input.non_finite();
      all = {all.inf || found.inf, all.nan || found.nan};
    }
    return all;
  }
};

}  // namespace typeflow::detail::debugger
