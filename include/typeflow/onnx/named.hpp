#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>

#include <typeflow/ops/values/named.hpp>

namespace typeflow::onnx {

/// `tf::named` for each result of a step that has several. An empty name leaves that one as it is.
template <class... Xs>
auto named(const std::tuple<Xs...>& results, const std::array<std::string_view, sizeof...(Xs)>& names,
           detail::Site site = detail::Site::current()) {
  std::size_t index = 0;
  const auto name_next = [&](const auto& x) {
    if (const std::string_view name = names[index++]; !name.empty()) static_cast<void>(typeflow::named(x, name, site));
  };
  std::apply([&](const auto&... xs) { (name_next(xs), ...); }, results);
  return results;
}

}  // namespace typeflow::onnx
