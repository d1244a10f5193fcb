#pragma once

#include <cstddef>
#include <type_traits>

#include <typeflow/core/shape.hpp>
#include <typeflow/core/spec.hpp>

// A tensor whose first extent is `upto<N>` has memory for N rows, its bound. The leading rows that one run uses are
// live, and the others hold anything.
namespace typeflow::detail {

template <std::size_t Extent, std::size_t First, std::size_t... Rest>
Shape<Extent, Rest...> with_first_extent(Shape<First, Rest...>);
template <std::size_t Extent>
Shape<> with_first_extent(Shape<>);

template <class S, std::size_t Extent>
using WithFirstExtent = decltype(with_first_extent<Extent>(S{}));

/// The bound of a shape with an `upto` axis, and zero for any other.
template <class S>
inline constexpr std::size_t upto_bound = S::has_upto ? bound_of(S::first_extent) : 0;

/// `To`, whose first extent is only a bound if that of `From` is.
template <class From, class To>
struct MarkedAs : std::type_identity<To> {};
template <class From, class To>
  requires(From::has_upto)
struct MarkedAs<From, To> : std::type_identity<WithFirstExtent<To, upto<bound_of(To::first_extent)>>> {};

template <class From, class To>
using WithRowsOf = typename MarkedAs<From, To>::type;

/// The spec `S` with exactly `Rows` rows in place of its `upto` axis, if it has one.
template <class S, std::size_t Rows>
using SpecWithRows =
    std::conditional_t<S::shape::has_upto, Spec<typename S::dtype, WithFirstExtent<typename S::shape, Rows>>, S>;

/// The operation `Op` for operands of `Rows` rows. One whose own type names their number says how, in `with_rows`.
template <class Op, std::size_t Rows>
struct OpWithRows : std::type_identity<Op> {};
template <class Op, std::size_t Rows>
  requires requires { typename Op::template with_rows<Rows>; }
struct OpWithRows<Op, Rows> : std::type_identity<typename Op::template with_rows<Rows>> {};

/// The layout of a tensor's live rows alone. It owns its extents.
class LiveLayout : public Layout {
 public:
  explicit LiveLayout(const Layout& whole) : Layout(whole) { own_extents(); }
  LiveLayout(const Layout& whole, std::size_t rows) : LiveLayout(whole) { set_rows(rows); }
  LiveLayout(const LiveLayout& other) : Layout(other), element_bytes_(other.element_bytes_) { own_extents(); }
  LiveLayout& operator=(const LiveLayout&) = delete;
  ~LiveLayout() = default;

  void set_rows(std::size_t rows) {
    dims_[0] = rows;
    size = dims_.size();
    bytes = size * element_bytes_;
  }

 private:
  void own_extents() {
    for (std::size_t axis = 0; axis != rank; ++axis) dims_.push_back(extents[axis]);
    extents = dims_.extents;
    has_upto = false;
  }

  Dims dims_;
  std::size_t element_bytes_ = size == 0 ? 0 : bytes / size;
};

}  // namespace typeflow::detail
