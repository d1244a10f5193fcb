#pragma once

#include <concepts>
#include <cstddef>

#include <typeflow/layers/convolutional.hpp>
#include <typeflow/layers/history.hpp>
#include <typeflow/layers/stream_state.hpp>
#include <typeflow/layers/streams.hpp>
#include <typeflow/ops/linalg/matmul.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow::layers {

/// Carries the frames that a causal convolution still needs from one run to the next, so that a signal can be given in
/// blocks. `Batch` is the axes between time and the channels. Copies share their state.
template <std::size_t Channels, std::size_t Filters, std::size_t Window, nn::padding Padding, std::size_t Stride,
          std::size_t Dilation, std::floating_point T, bool UseBias, std::size_t... Batch>
class StreamState<Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, UseBias>, Batch...> {
  static_assert(Padding == nn::causal && Stride == 1 && Window * Dilation != 0,
                "only a Conv1D with nn::causal padding and a stride of 1 can stream");
  using Conv = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, UseBias>;
  using Frame = detail::Spec<T, Shape<Batch..., Channels>>;

 public:
  using is_stream = void;

  StreamState(detail::Site site = detail::Site::current()) : history_(site) {}

  /// (N, Batch..., Channels) -> (N, Batch..., Filters), going on from the last run.
  template <class X>
    requires detail::accepts<detail::TakesBlock<Frame>, X>
  auto process(const Conv& conv, const X& block, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    // With each frame's taps side by side, the convolution is one product, the same at every dilation.
    const auto taps = history_.template pass<detail::Taps<Window>>(block);
    return detail::plus_bias(matmul(taps, detail::reshape_to<Shape<Window * Channels, Filters>>(conv.kernel)),
                             conv.bias);
  }
  template <class X>
  auto process(const Conv&, const X&) const -> detail::Mistake<detail::TakesBlock<Frame>, X>;

  /// The same for one frame.
  template <class X>
    requires detail::accepts<detail::TakesFrame<Frame>, X>
  auto step(const Conv& conv, const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return squeeze<0>(process(conv, expand_dims<0>(x)));
  }
  template <class X>
  auto step(const Conv&, const X&) const -> detail::Mistake<detail::TakesFrame<Frame>, X>;

  /// A node that makes the past silent. It also serves as the state's initializer.
  auto reset(detail::Site site = detail::Site::current()) const { return history_.reset(site); }

 private:
  detail::History<T, (Window - 1) * Dilation, Batch..., Channels> history_;
};

}  // namespace typeflow::layers
