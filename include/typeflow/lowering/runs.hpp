#pragma once

#include <cstddef>

#include <typeflow/core/spec.hpp>
#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/simd/target.hpp>

// A kernel reads a region in runs of neighbouring elements. Broadcasts and index maps cut those runs short, and fusion
// asks here whether they would still be long enough.
namespace typeflow::detail {

/// The extent of the axis that is `back` from the last, and 1 before the first.
constexpr std::size_t extent_from_end(const Layout& layout, std::size_t back) {
  return back < layout.rank ? layout.extents[layout.rank - 1 - back] : 1;
}

/// As `longest_row`, for an operand that is broadcast to `result`.
constexpr std::size_t broadcast_run(const Layout& operand, const Layout& result) {
  if (operand.size == result.size || operand.size == 1) return result.size;
  std::size_t run = 1;
  std::size_t distinct = 1;
  for (std::size_t back = 0; back < result.rank; ++back) {
    distinct *= extent_from_end(operand, back);
    if (distinct != 1 && distinct != run * extent_from_end(result, back)) break;
    run *= extent_from_end(result, back);
  }
  return run;
}

/// How many elements of `part` stay side by side when it is joined to others to make `whole`.
constexpr std::size_t joined_run(const Layout& part, const Layout& whole) {
  std::size_t run = 1;
  for (std::size_t back = 0; back < part.rank; ++back) {
    run *= extent_from_end(part, back);
    if (extent_from_end(part, back) != extent_from_end(whole, back)) break;
  }
  return run;
}

/// Whether a run is made of whole trailing axes, as reductions and softmax need.
constexpr bool is_whole_axes(std::size_t run, const Layout& layout) {
  std::size_t size = extent_from_end(layout, 0);
  for (std::size_t back = 1; back < layout.rank && size < run; ++back) size *= extent_from_end(layout, back);
  return size == run;
}

/// Whether a loop over such runs beats copying the elements together first. The last vector of each run has empty
/// lanes, which matter more the more a vector costs. Two runs never waste as much as a step of its own would.
constexpr bool is_long_enough(std::size_t run, const Layout& layout, std::size_t cost) {
  const std::size_t lanes = layout.bytes == 8 * layout.size ? simd::lanes_of<double> : simd::lanes_of<float>;
  const std::size_t empty = (lanes - run % lanes) % lanes;
  return 2 * run >= layout.size || empty * (cost <= light_loop_cost ? 3 : 15) <= run;
}

}  // namespace typeflow::detail
