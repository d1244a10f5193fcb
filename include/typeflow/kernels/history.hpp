#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/strided_copy.hpp>

// Kernels that keep the last frames of a signal in a ring, where each new frame takes the place of the oldest.
//
// Their operands are the ring, the place of its oldest frame, and a block of new frames. The ring's size is
// `Arguments::bytes` and no part of their type, so one kernel serves every length and dilation.
namespace typeflow::detail {

using RingPlace = std::int64_t;

/// The place is a variable, which a checkpoint could have set to anything.
inline std::size_t oldest_of(std::size_t length, const Arguments& arguments) {
  const auto place = static_cast<std::size_t>(*arguments.get<const RingPlace>(1));
  return place < length ? place : 0;
}

/// (Frames, Width) -> (Frames, Width): the frames that leave the ring.
template <class P, std::size_t Width>
[[gnu::flatten]] void delay_frames(const Arguments& arguments, std::size_t frames) {
  using T = typename P::value_type;
  const std::size_t length = arguments.bytes / (Width * sizeof(T));
  T* const ring = arguments.get<T>(0);
  const T* input = arguments.get<const T>(2);
  T* output = arguments.get<T>(3);

  std::size_t oldest = oldest_of(length, arguments);
  while (frames != 0) {
    const std::size_t run = std::min(frames, length - oldest);
    std::memcpy(output, ring + oldest * Width, run * Width * sizeof(T));
    std::memcpy(ring + oldest * Width, input, run * Width * sizeof(T));
    input += run * Width;
    output += run * Width;
    frames -= run;
    oldest = oldest + run == length ? 0 : oldest + run;
  }
  *arguments.get<RingPlace>(1) = static_cast<RingPlace>(oldest);
}

/// (Frames, Signals, Channels) -> (Frames, Signals, Taps, Channels): for each frame, those that a causal convolution
/// meets, from the oldest in the ring to the frame itself at even steps.
template <class P, std::size_t Signals, std::size_t Channels, std::size_t Taps>
[[gnu::flatten]] void tap_frames(const Arguments& arguments, std::size_t frames) {
  using T = typename P::value_type;
  constexpr std::size_t width = Signals * Channels;
  const std::size_t length = arguments.bytes / (width * sizeof(T));
  const std::size_t dilation = length / (Taps - 1);
  T* const ring = arguments.get<T>(0);
  const T* input = arguments.get<const T>(2);
  T* output = arguments.get<T>(3);

  std::size_t oldest = oldest_of(length, arguments);
  for (; frames != 0; --frames) {
    for (std::size_t signal = 0; signal != width; signal += Channels, input += Channels) {
#pragma GCC unroll 4
      for (std::size_t tap = 0; tap != Taps - 1; ++tap, output += Channels) {
        const std::size_t place = oldest + tap * dilation;
        copy_elements<P, Channels>(ring + (place < length ? place : place - length) * width + signal, output);
      }
      copy_elements<P, Channels>(input, output);
      copy_elements<P, Channels>(input, ring + oldest * width + signal);
      output += Channels;
    }
    oldest = oldest + 1 == length ? 0 : oldest + 1;
  }
  *arguments.get<RingPlace>(1) = static_cast<RingPlace>(oldest);
}

}  // namespace typeflow::detail
