#pragma once

#include <concepts>
#include <cstddef>

#include <typeflow/layers/convolutional.hpp>
#include <typeflow/layers/history.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/stream_state.hpp>
#include <typeflow/layers/streams.hpp>
#include <typeflow/ops/linalg/matmul.hpp>
#include <typeflow/ops/shapes/reshape.hpp>

namespace typeflow::layers {

/// Carries the frames that a causal convolution still needs from one run to the next, so that a signal can be given in
/// blocks. `Batch` is the axes between time and the channels. Copies share their state.
template <std::size_t Channels, std::size_t Filters, std::size_t Window, nn::padding Padding, std::size_t Stride,
          std::size_t Dilation, std::floating_point T, bool UseBias, std::size_t Groups, std::size_t... Batch>
class StreamState<Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, UseBias, Groups>, Batch...> {
  static_assert(Padding == nn::causal && Stride == 1 && Window * Dilation != 0,
                "only a Conv1D with nn::causal padding and a stride of 1 can stream");
  using Conv = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, UseBias, Groups>;
  using Frame = detail::Spec<T, Shape<Batch..., Channels>>;

 public:
  using is_stream = void;

  StreamState(detail::Site site = detail::Site::current()) : history_(site) {}

  /// (N, Batch..., Channels) -> (N, Batch..., Filters), going on from the last run.
  template <class X>
    requires detail::accepts<detail::TakesBlock<Frame>, X>
  auto process(const Conv& conv, const X& block, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(conv.kernel));
    return call.gives(
        detail::plus_bias(weigh(history_.template pass<detail::Taps<Window>>(block), conv.kernel), conv.bias));
  }
  template <class X>
  auto process(const Conv&, const X&) const -> decltype(detail::mistake<detail::TakesBlock<Frame>, X>());

  /// The same for one frame.
  template <class X>
    requires detail::accepts<detail::TakesFrame<Frame>, X>
  auto step(const Conv& conv, const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return squeeze<0>(process(conv, expand_dims<0>(x)));
  }
  template <class X>
  auto step(const Conv&, const X&) const -> decltype(detail::mistake<detail::TakesFrame<Frame>, X>());

  /// A node that makes the past silent. It also serves as the state's initializer.
  auto reset(detail::Site site = detail::Site::current()) const { return history_.reset(site); }

 private:
  /// With each frame's taps side by side, dilation is gone, and what is left is one product for each group.
  template <class Taps>
  static auto weigh(const Taps& taps, const auto& kernel) {
    if constexpr (Groups == 1) {
      return matmul(taps, detail::reshape_to<Shape<Window * Channels, Filters>>(kernel));
    } else {
      // Each frame is an image, with a row for each signal.
      constexpr std::size_t frames = Taps::shape::extents[0];
      const auto images = detail::reshape_to<Shape<frames, Shape<Batch...>::size, Window, Channels>>(taps);
      return detail::reshape_to<Shape<frames, Batch..., Filters>>(
          nn::conv2d<nn::strides{1, 1}, nn::valid>(images, expand_dims<0>(kernel)));
    }
  }

  detail::History<T, (Window - 1) * Dilation, Batch..., Channels> history_;
};

}  // namespace typeflow::layers
