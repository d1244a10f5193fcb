#pragma once

#include <cstddef>

#include <typeflow/layers/history.hpp>
#include <typeflow/layers/streams.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow::layers {

/// Gives each frame back `Length` frames later, and zeros until then. `Frame` is the shape of one; a sample has none.
template <dtype T, std::size_t Length, std::size_t... Frame>
class DelayLine {
  using FrameSpec = detail::Spec<T, Shape<Frame...>>;

 public:
  using is_stream = void;

  DelayLine(detail::Site site = detail::Site::current()) : history_(site) {}

  /// A block (N, Frame...) -> (N, Frame...), going on from the last run.
  template <class X>
    requires detail::accepts<detail::TakesBlock<FrameSpec>, X>
  auto operator()(const X& block, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return history_.template pass<detail::Delay>(block);
  }

  /// One frame.
  template <detail::operand_of<FrameSpec> X>
  auto operator()(const X& frame, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return squeeze<0>((*this)(expand_dims<0>(detail::as_tensor<T>(frame))));
  }

  template <class X>
    requires(!detail::operand_of<X, FrameSpec>)
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesBlock<FrameSpec>, X>());

  /// A node that fills the line with zeros. It also serves as its initializer.
  auto reset(detail::Site site = detail::Site::current()) const { return history_.reset(site); }

 private:
  detail::History<T, Length, Frame...> history_;
};

}  // namespace typeflow::layers
