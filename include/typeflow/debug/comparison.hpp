#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <typeflow/debug/value.hpp>

namespace typeflow {
namespace debug {

/// As for NumPy's `isclose`, a float agrees if `|ours - theirs| <= atol + rtol * |theirs|`. Integers must be equal.
struct Tolerance {
  double rtol = 1e-4;
  double atol = 1e-5;
};

/// A value that is not the one in the file.
struct Divergence {
  /// Its key in the file, and the node's operation, name and line.
  std::string key;
  std::string node;
  /// How it differs, in words.
  std::string how;
  /// The element that differs most, by its place in row-major order. All four are zero if the shapes differ.
  std::size_t element = 0;
  double ours = 0;
  double theirs = 0;
  std::size_t differing_elements = 0;
};

/// Each list of keys but the last is in the order of the run.
struct Comparison {
  std::vector<std::string> agreeing;
  std::vector<Divergence> diverging;
  std::vector<std::string> only_in_run;
  std::vector<std::string> only_in_file;

  bool agrees() const { return diverging.empty(); }

  friend std::ostream& operator<<(std::ostream& stream, const Comparison& comparison) {
    std::vector<std::string> later;
    for (const Divergence& divergence : comparison.diverging) {
      if (&divergence != comparison.diverging.data()) later.push_back(divergence.key);
    }
    if (comparison.agrees()) {
      stream << "No value diverges.\n";
    } else {
      stream << "The first to diverge is " << comparison.diverging[0].node << ":\n  " << comparison.diverging[0].how
             << '\n';
    }
    return stream << listed("Agree", comparison.agreeing) << listed("Diverge later", later)
                  << listed("Only in the run", comparison.only_in_run)
                  << listed("Only in the file", comparison.only_in_file);
  }

 private:
  static std::string listed(std::string_view heading, const std::vector<std::string>& keys) {
    constexpr std::size_t most_shown = 12;
    if (keys.empty()) return {};
    std::string text(heading);
    for (std::size_t i = 0; i < std::min(keys.size(), most_shown); ++i)
      detail::append(text, {i == 0 ? ": " : ", ", keys[i]});
    if (keys.size() > most_shown) detail::append(text, {", and ", detail::Decimal(keys.size() - most_shown), " more"});
    return text + '\n';
  }
};

}  // namespace debug

namespace detail::debugger {

/// Compares two tensors of any dtypes, element by element.
class Difference {
 public:
  Difference(Elements ours, Elements theirs, debug::Tolerance tolerance)
      : ours_(ours), theirs_(theirs), tolerance_(tolerance) {}

  /// With no key and no node yet.
  std::optional<debug::Divergence> find() const {
    const Layout& layout = *ours_.layout;
    const char* const hint = is_transpose() ? "; it is the transpose of the file's" : "";
    if (!std::equal(layout.extents, layout.extents + layout.rank, theirs_.layout->extents,
                    theirs_.layout->extents + theirs_.layout->rank)) {
      return {{.key{},
               .node{},
               .how = join({"it is ", describe(layout), ", but the file's is ", describe(*theirs_.layout), hint})}};
    }

    debug::Divergence found;
    for (std::size_t i = 0; i < layout.size; ++i) {
      if (agrees(i, i)) continue;
      if (found.differing_elements++ == 0 || is_worse(i, found.element)) found.element = i;
    }
    if (found.differing_elements == 0) return std::nullopt;
    found.ours = ours_[found.element];
    found.theirs = theirs_[found.element];
    found.how = join({Decimal(found.differing_elements), " of ", counted(layout.size, "element"),
                      found.differing_elements == 1 ? " differs" : " differ", ", by up to ", brief(gap(found.element)),
                      " at ", index_text(layout, found.element), ": ", text_of(ours_, found.element), " here and ",
                      text_of(theirs_, found.element), " in the file", hint});
    return found;
  }

 private:
  static bool is_float(Elements elements) {
    return elements.layout->dtype == Dtype::float32 || elements.layout->dtype == Dtype::float64;
  }

  /// A double cannot hold every int64.
  static std::int64_t integer_at(Elements elements, std::size_t i) {
    return elements.layout->dtype == Dtype::int64 ? static_cast<const std::int64_t*>(elements.data)[i]
                                                  : static_cast<std::int64_t>(elements[i]);
  }

  static std::string text_of(Elements elements, std::size_t i) {
    return is_float(elements) ? brief(elements[i], 5) : join({Decimal(integer_at(elements, i))});
  }

  bool agrees(std::size_t our, std::size_t their) const {
    if (!is_float(ours_) && !is_float(theirs_)) return integer_at(ours_, our) == integer_at(theirs_, their);
    const NonFinite a = ours_.non_finite(our);
    const NonFinite b = theirs_.non_finite(their);
    if (a.any() || b.any()) return (a.nan && b.nan) || (a.inf && b.inf && (ours_[our] < 0) == (theirs_[their] < 0));
    return std::abs(ours_[our] - theirs_[their]) <= tolerance_.atol + tolerance_.rtol * std::abs(theirs_[their]);
  }

  double gap(std::size_t i) const { return std::abs(ours_[i] - theirs_[i]); }
  bool is_finite(std::size_t i) const { return !ours_.non_finite(i).any() && !theirs_.non_finite(i).any(); }
  bool is_worse(std::size_t i, std::size_t than) const {
    return is_finite(than) && (!is_finite(i) || gap(i) > gap(than));
  }

  bool is_transpose() const {
    if (ours_.layout->rank != 2 || theirs_.layout->rank != 2) return false;
    const std::size_t rows = ours_.layout->extents[0];
    const std::size_t columns = ours_.layout->extents[1];
    if (theirs_.layout->extents[0] != columns || theirs_.layout->extents[1] != rows) return false;
    for (std::size_t i = 0; i < ours_.layout->size; ++i) {
      if (!agrees(i, i % columns * rows + i / columns)) return false;
    }
    return true;
  }

  Elements ours_;
  Elements theirs_;
  debug::Tolerance tolerance_;
};

}  // namespace detail::debugger
}  // namespace typeflow
