#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <string>

#include <typeflow/core/non_finite.hpp>
#include <typeflow/core/spec.hpp>

namespace typeflow::detail::debugger {

/// Elements of any dtype that belong to someone else.
struct Elements {
  const Layout* layout;
  const void* data;

  double operator[](std::size_t index) const {
    return visit_dtype(layout->dtype,
                       [&]<class T>(T) { return static_cast<double>(static_cast<const T*>(data)[index]); });
  }

  NonFinite non_finite(std::size_t first, std::size_t count = 1) const {
    if (layout->dtype == Dtype::float32) return find_non_finite(static_cast<const float*>(data) + first, count);
    if (layout->dtype == Dtype::float64) return find_non_finite(static_cast<const double*>(data) + first, count);
    return {};
  }
  NonFinite non_finite() const { return non_finite(0, layout->size); }
};

/// Enough digits to tell what went wrong, and few enough to read.
inline std::string brief(double number, int digits = 4) {
  if (find_non_finite(&number, 1).nan) return "NaN";
  return join({Decimal(number, std::chars_format::general, digits)});
}

/// `1 element`, `2 elements`
inline std::string counted(std::size_t count, std::string_view noun) {
  return join({Decimal(count), " ", noun, count == 1 ? "" : "s"});
}

/// The first three are of the finite elements, and zero if there are none.
struct Statistics {
  double min = 0;
  double max = 0;
  double mean = 0;
  std::size_t finite = 0;
  std::size_t infs = 0;
  std::size_t nans = 0;

  static Statistics of(Elements elements) {
    return visit_dtype(elements.layout->dtype,
                       [&]<class T>(T) { return of(static_cast<const T*>(elements.data), elements.layout->size); });
  }

  /// `min 0, max 1, mean 0.25, 2 NaN`, or the value itself if there is just one.
  std::string text() const {
    if (finite == 1 && infs + nans == 0) return brief(min);
    std::string all =
        finite == 0 ? "no finite element" : join({"min ", brief(min), ", max ", brief(max), ", mean ", brief(mean)});
    if (infs != 0) append(all, {", ", Decimal(infs), " inf"});
    if (nans != 0) append(all, {", ", Decimal(nans), " NaN"});
    return all;
  }

 private:
  template <class T>
  static Statistics of(const T* first, std::size_t size) {
    Statistics found;
    long double sum = 0;
    for (const T* element = first; element != first + size; ++element) {
      if constexpr (std::floating_point<T>) {
        const NonFinite kind = find_non_finite(element, 1);
        if (kind.any()) {
          ++(kind.nan ? found.nans : found.infs);
          continue;
        }
      }
      const auto number = static_cast<double>(*element);
      found.min = found.finite == 0 ? number : std::min(found.min, number);
      found.max = found.finite == 0 ? number : std::max(found.max, number);
      sum += static_cast<long double>(number);
      ++found.finite;
    }
    if (found.finite != 0) found.mean = static_cast<double>(sum / static_cast<long double>(found.finite));
    return found;
  }
};

}  // namespace typeflow::detail::debugger
