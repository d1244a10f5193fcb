// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

#include <typeflow/typeflow.hpp>
#include <typeflow/layers.hpp>
// ---- typeflow/onnx.hpp

// What the structs that tools/import-onnx writes are made of. Other programs have no need of it.

// ---- typeflow/core/hide_macros.hpp
// Sets aside other libraries' macros that take names which we, Hana, xsimd or nlohmann/json use. Each public header
// starts with this one and ends with restore_macros.hpp, so neither has `#pragma once`.

// Of <windows.h>.
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small

// Of Xlib.
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("None")
#undef None
#pragma push_macro("NoValue")
#undef NoValue
#pragma push_macro("TileShape")
#undef TileShape

// Of Qt.
#pragma push_macro("emit")
#undef emit
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots

// Of <complex.h>.
#pragma push_macro("I")
#undef I

// Of Arduino.
#pragma push_macro("abs")
#undef abs
#pragma push_macro("round")
#undef round
#pragma push_macro("bit")
#undef bit
#pragma push_macro("word")
#undef word
#pragma push_macro("F")
#undef F

// Of Apple's <AssertMacros.h> and Unreal Engine.
#pragma push_macro("check")
#undef check
#pragma push_macro("require")
#undef require
#pragma push_macro("verify")
#undef verify

#include <array>
#include <cstdint>
#include <limits>
#include <tuple>


// ---- typeflow/onnx/inputs.hpp

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>


namespace typeflow::onnx {

/// In place of an extent that the caller chooses: the batch size.
inline constexpr std::ptrdiff_t any = -1;

}  // namespace typeflow::onnx

namespace typeflow::detail {

template <std::ptrdiff_t... Wanted, std::size_t... Given>
constexpr bool has_extents(Shape<Given...>) {
  if constexpr (sizeof...(Wanted) == sizeof...(Given)) {
    return ((Wanted == onnx::any || static_cast<std::size_t>(Wanted) == Given) && ...);
  } else {
    return false;
  }
}

template <std::size_t Axis, std::size_t... Extents>
constexpr std::size_t extent_as_written(Shape<Extents...>) {
  return std::array{Extents...}[Axis];
}

}  // namespace typeflow::detail

namespace typeflow::onnx {

/// A node, a variable or an Array of this dtype and shape. An imported graph has its shapes built in, so without this
/// check a `reshape` could accept the wrong input and scramble it.
template <class X, class T, std::ptrdiff_t... Extents>
concept tensor = detail::tensor_like<X> && std::same_as<typename X::dtype, T> &&
                 detail::has_extents<Extents...>(typename X::shape{});

template <class X, std::size_t Axis>
inline constexpr std::size_t extent_of = detail::extent_as_written<Axis>(typename std::remove_cvref_t<X>::shape{});

}  // namespace typeflow::onnx
// ---- typeflow/onnx/named.hpp

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>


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
// ---- typeflow/onnx/quantization.hpp

#include <concepts>
#include <limits>


// An integer q stands for the real number (q - zero) * scale. `scale` and `zero` are floats, which broadcast.
namespace typeflow::onnx {

/// Halves go to the even side, and what is out of range saturates.
template <std::integral Q>
auto quantize(const auto& x, const auto& scale, const auto& zero, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  using Limits = std::numeric_limits<Q>;
  return cast<Q>(clip_by_value(typeflow::round(x / scale) + zero, Limits::min(), Limits::max()));
}

auto dequantize(const auto& q, const auto& scale, const auto& zero, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  return (cast<float>(q) - zero) * scale;
}

}  // namespace typeflow::onnx
// ---- typeflow/onnx/quantized_products.hpp

#include <algorithm>
#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

// ---- typeflow/kernels/quantized_convolution.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

// ---- typeflow/kernels/requantization.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>


namespace typeflow::detail {

/// How the sums of a quantized product become its results:
///
///   int32   sum
///   float   (sum + bias) * scale
///   bytes   round(clamp((sum + bias) * scale, least, most)) + zero
///
/// No product is followed by a sum, which a compiler might fuse on one processor and not on another. So all give the
/// same bytes.
template <class Result>
struct Requantization {
  /// One for each filter.
  const float* bias = nullptr;
  const float* scale = nullptr;
  float least = 0;
  float most = 0;
  std::int32_t zero = 0;

  /// A function that is given the sums of `Count` filters from `filter` on, and stores their results.
  template <std::size_t Count>
  [[gnu::always_inline]] auto writer([[maybe_unused]] std::size_t filter, Lanes<Count>) const {
    if constexpr (std::same_as<Result, std::int32_t>) {
      return [](Result* target, auto sums)
                 __attribute__((always_inline)) { simd::store<Count>(target, simd::convert<Result>(sums)); };
    } else {
      return Writer<Count>{simd::load<Count>(bias + filter), simd::load<Count>(scale + filter), least, most, zero};
    }
  }

 private:
  /// It holds copies, since a store of bytes might change anything that it only pointed to.
  template <std::size_t Count>
  struct Writer {
    simd::Pack<float> bias, scale, least, most;
    simd::Words zero;

    [[gnu::always_inline]] void operator()(Result* target, auto sums) const {
      const simd::Pack<float> real = (simd::convert<float>(sums) + bias) * scale;
      if constexpr (std::same_as<Result, float>) {
        simd::store<Count>(target, real);
      } else {
        // This sum has no room for a fraction, so it rounds to even, and its last byte is that of the whole number.
        const simd::Pack<float> shifted = simd::at_most(simd::at_least(real, least), most) + 0x1.8p23F;
        simd::store_narrowed<Count>(target, simd::bit_cast<std::int32_t>(shifted) + zero);
      }
    }
  };
};

}  // namespace typeflow::detail

// Convolutions of bytes. They sum `(pixel - zero) * weight` exactly, in int32, and padding counts as `zero`. A matrix
// product is a convolution whose windows are single pixels.
namespace typeflow::detail {

template <class Byte, class Result>
struct QuantizedOperands {
  const Byte* images;
  std::int32_t zero;
  /// (taps, channels of a group, filters), or what `pack` makes of that.
  const std::int8_t* filter;
  Requantization<Result> requantization;
  Result* output;
};

/// A block of windows is gathered into scratch memory, one to a row, and multiplied by the filter a tile at a time.
///
/// A processor that sums several products in one step needs each filter's consecutive weights side by side, so there
/// they are packed. Any other reads them where they lie, which on a microcontroller is in flash.
template <Windows W, std::size_t Filters, std::size_t Groups>
class QuantizedConvolution {
  using Words = simd::Words;
  using Input = simd::DotInput;
  static constexpr std::size_t lanes = Words::lanes;
  static constexpr std::size_t group_channels = W.channels / Groups;
  static constexpr std::size_t group_filters = Filters / Groups;
  static constexpr std::size_t depth = W.taps() * group_channels;
  static constexpr std::size_t steps = pieces_of(depth, simd::dot_length);
  static constexpr std::size_t row_size = steps * simd::dot_length;

  static constexpr bool packs = simd::dot_length != 1;
  /// A byte has no room for `pixel - zero`. There the sums are given the zero's share, which needs the weights' sums.
  static constexpr bool subtracts_zero_late = sizeof(Input) == 1;

  static constexpr bool has_many_registers = simd::register_count >= 32;
  static constexpr std::size_t tile_vectors =
      std::min<std::size_t>(pieces_of(group_filters, lanes), !simd::has_vectors                     ? 1
                                                             : has_many_registers || W.count() <= 2 ? 4
                                                                                                    : 2);
  static constexpr std::size_t tile_rows =
      std::min<std::size_t>(W.count(), !simd::has_vectors   ? 2
                                       : has_many_registers ? (tile_vectors > 2 ? 6 : 8)
                                                            : 5);
  static constexpr std::size_t tile_columns = tile_vectors * lanes;

  /// A tile's weights are `steps` rows of whole vectors, and then a row of their sums.
  static constexpr std::size_t packed_group_bytes = (steps + 1) * pieces_of(group_filters, lanes) * sizeof(Words);
  /// The tiles of a block share the cost of fetching the weights, and give each other's rows time to reach the cache.
  static constexpr std::size_t block =
      tile_rows * std::min<std::size_t>(pieces_of(W.count(), tile_rows), packs ? 8 : 1);

 public:
  static constexpr std::size_t packed_bytes = packs ? Groups * packed_group_bytes : 0;
  static constexpr std::size_t scratch_bytes = block * row_size * sizeof(Input);
  static constexpr std::size_t instructions = W.count() * Groups * steps * pieces_of(group_filters, lanes);

  [[gnu::cold]] static void pack(const std::int8_t* filter, std::int8_t* packed) {
    std::memset(packed, 0, packed_bytes);
    for (std::size_t column = 0; column != Filters; ++column) {
      const std::size_t within = column % group_filters;
      const std::size_t first = within - within % tile_columns;
      const std::size_t width = std::min(tile_columns, round_up(group_filters - first, lanes));
      std::int8_t* const words = packed + panel_offset(column / group_filters, first) + 4 * (within - first);
      std::int32_t sum = 0;
      for (std::size_t i = 0; i != depth; ++i) {
        const auto weight = simd::DotWeight{filter[i * Filters + column]};
        std::memcpy(words + 4 * width * (i / simd::dot_length) + sizeof weight * (i % simd::dot_length), &weight,
                    sizeof weight);
        sum += weight;
      }
      std::memcpy(words + 4 * width * steps, &sum, sizeof sum);
    }
  }

  template <class Byte, class Result>
  static void run(const QuantizedOperands<Byte, Result>& operands, void* scratch, auto share) {
    // An input is a pixel less `offset`.
    const std::int32_t offset =
        subtracts_zero_late ? std::numeric_limits<Byte>::min() - std::numeric_limits<Input>::min() : operands.zero;
    auto* const rows = static_cast<Input*>(scratch);
    constexpr std::size_t blocks = pieces_of(W.count(), block);
    constexpr bool divides_blocks = blocks >= 8 || blocks >= pieces_of(group_filters, tile_columns);
    for_each_vector<blocks, 1>(share_if<divides_blocks>(share), [&](std::size_t index, auto) {
      const std::size_t first = index * block;
      const std::size_t count = std::min(block, W.count() - first);
      for (std::size_t group = 0; group != Groups; ++group) {
        // The spare rows of a last tile repeat the last window.
        for (std::size_t row = 0; row != pieces_of(count, tile_rows) * tile_rows; ++row) {
          gather(operands.images + group * group_channels, first + std::min(row, count - 1), operands.zero, offset,
                 rows + row * row_size);
        }
        for_each_vector<group_filters, tile_columns>(
            share_if<!divides_blocks>(share), [&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
              for (std::size_t row = 0; row < count; row += tile_rows) {
                multiply_tile<Columns>(operands, rows + row * row_size, offset - operands.zero, first + row, group,
                                       column);
              }
            });
      }
    });
  }

 private:
  static constexpr std::size_t panel_offset(std::size_t group, std::size_t column) {
    return packs ? group * packed_group_bytes + column * (steps + 1) * 4 : group * group_filters + column;
  }

  template <std::size_t Length, class Byte>
  [[gnu::always_inline]] static void copy_run(Input* target, const Byte* source, std::int32_t offset) {
    for_each_vector<Length, simd::inputs_at_once>(
        [=]<std::size_t Count>(std::size_t i, Lanes<Count>)
            __attribute__((always_inline)) { simd::store_as_inputs<Count>(target + i, source + i, offset); });
  }

  template <class Byte>
  [[gnu::always_inline, gnu::flatten]] static void gather(const Byte* images, std::size_t window, std::int32_t zero,
                                                          std::int32_t offset, Input* row) {
    constexpr std::size_t line = W.x.taps * group_channels;
    if constexpr (W.is_pointwise()) {
      copy_run<depth>(row, images + window * W.channels, offset);
    } else {
      const std::size_t x = window % W.x.output;
      const std::size_t y = window / W.x.output % W.y.output;
      const Byte* const image = images + window / W.x.output / W.y.output * W.image_size();
      const bool is_inside_across = W.x.place(x, 0) < W.x.input && W.x.place(x, W.x.taps - 1) < W.x.input;
      const bool is_inside_down = W.y.place(y, 0) < W.y.input && W.y.place(y, W.y.taps - 1) < W.y.input;
      if (!is_inside_across || !is_inside_down) std::fill_n(row, depth, static_cast<Input>(zero - offset));
      for (std::size_t down = 0; down != W.y.taps; ++down) {
        if (W.y.place(y, down) >= W.y.input) continue;
        const Byte* const pixels = image + W.y.place(y, down) * W.x.input * W.channels;
        if (W.x.dilation == 1 && Groups == 1 && is_inside_across) {
          copy_run<line>(row + down * line, pixels + W.x.place(x, 0) * W.channels, offset);
          continue;
        }
        for_each_vector<W.x.taps, 1, simd::has_vectors && group_channels <= 4>([&](std::size_t across, auto) {
          if (const std::size_t column = W.x.place(x, across); column < W.x.input)
            copy_run<group_channels>(row + down * line + across * group_channels, pixels + column * W.channels, offset);
        });
      }
    }
    std::fill(row + depth, row + row_size, Input{});
  }

  /// `missing` is what each input lacks of being `pixel - zero`.
  template <std::size_t Columns, class Byte, class Result>
  [[gnu::noinline, gnu::flatten]] static void multiply_tile(const QuantizedOperands<Byte, Result>& operands,
                                                            const Input* rows, std::int32_t missing, std::size_t window,
                                                            std::size_t group, std::size_t column) {
    constexpr std::size_t vectors = pieces_of(Columns, lanes);
    const std::int8_t* const panel = operands.filter + panel_offset(group, column);
    const auto packed = [panel](auto step, std::size_t vector) {
      return Words::from_raw(simd::load<sizeof(Words)>(panel + (step * vectors + vector) * sizeof(Words)).raw());
    };
    const auto filters_in = []<std::size_t Vector>(Lanes<Vector>) {
      return Lanes<std::min(lanes, Columns - Vector * lanes)>{};
    };

    simd::DotSums sums[tile_rows][vectors]{};
#pragma GCC unroll 1
    for (std::size_t step = 0; step != steps; ++step) {
      Words weights[vectors];
      for_each_register<vectors>([&](auto vector) {
        constexpr std::size_t count = decltype(filters_in(vector))::value;
        weights[vector] =
            packs ? packed(step, vector) : simd::load_widened<count>(panel + step * Filters + vector * lanes);
      });
      for_each_register<tile_rows>([&](auto row) {
        const Input* const source = rows + row * row_size + step * simd::dot_length;
        const Words inputs = reinterpret_cast<const simd::Unaligned<std::int32_t>*>(source)->value;
        for_each_register<vectors>(
            [&](auto vector) { sums[row][vector] = simd::add_dots(sums[row][vector], inputs, weights[vector]); });
      });
    }

    const std::size_t filter = group * group_filters + column;
    Result* const corner = operands.output + window * Filters + filter;
    const std::size_t last_row = W.count() % tile_rows == 0 ? tile_rows : W.count() - 1 - window;
    for_each_register<vectors>([&](auto vector) {
      const auto write = operands.requantization.writer(filter + vector * lanes, filters_in(vector));
      const Words lacking = subtracts_zero_late ? packed(steps, vector) * missing : 0;
      for_each_register<tile_rows>([&](auto row) {
        const std::size_t place = row < W.count() % tile_rows ? row : std::min<std::size_t>(row, last_row);
        write(corner + place * Filters + vector * lanes, Words::from_raw(sums[row][vector]) + lacking);
      });
    });
  }
};

}  // namespace typeflow::detail
// ---- typeflow/kernels/quantized_depthwise.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>


namespace typeflow::detail {

/// A filter of more taps is left to `QuantizedConvolution`, since the weights here are on the stack.
inline constexpr std::size_t most_quantized_depthwise_taps = 128;

/// One filter for each channel. A patch of the image is widened into scratch memory, one vector of channels at a time,
/// and the windows over it then need no check for padding.
///
/// No two products share a lane, so dot products cannot help, and a float's multiply-add is the quickest step. It is
/// exact, since these sums of whole numbers stay under 2^24.
template <Windows W>
class QuantizedDepthwise {
  using P = simd::Pack<float>;
  static constexpr std::size_t taps = W.taps();
  static_assert(taps * 255 * 128 < 1 << 24);

  static constexpr std::size_t pixels_under(const WindowAxis& axis, std::size_t windows) {
    return (windows - 1) * axis.stride + axis.span();
  }
  /// About so many pixels' windows, but enough that neighbouring patches overlap by at most a half.
  static constexpr std::size_t windows_for(const WindowAxis& axis, std::size_t pixels) {
    return std::min(axis.output, pieces_of(std::max(pixels, axis.span()), axis.stride));
  }

  /// Neighbouring windows share loads, and keep the multipliers busy.
  static constexpr std::size_t together = !simd::has_vectors ? 1 : W.x.output <= 6 ? W.x.output : 4;
  static constexpr std::size_t patch_columns =
      pieces_of(W.x.output, pieces_of(W.x.output, windows_for(W.x, simd::has_vectors ? 32 : 16)));
  static constexpr std::size_t width = pixels_under(W.x, patch_columns);
  static constexpr std::size_t patch_rows = windows_for(W.y, (simd::has_vectors ? 320 : 64) / width);
  static constexpr std::size_t bands = pieces_of(W.y.output, patch_rows);

 public:
  static constexpr std::size_t packed_bytes = 0;
  static constexpr std::size_t scratch_bytes = pixels_under(W.y, patch_rows) * width * sizeof(P);
  static constexpr std::size_t instructions = 2 * W.count() * taps * pieces_of(W.channels, P::lanes);

  template <class Byte, class Result>
  static void run(const QuantizedOperands<Byte, Result>& operands, void* scratch, auto share) {
    auto* const pixels = static_cast<float*>(scratch);
    for_each_vector<W.batch * bands, 1>(share, [&](std::size_t band, auto) {
      const std::size_t top = band % bands * patch_rows;
      for (std::size_t left = 0; left < W.x.output; left += patch_columns) {
        // The last patch of a row overlaps the one before it, so that all have one width.
        const Patch patch{band / bands, top, std::min(left, W.x.output - patch_columns),
                          std::min(patch_rows, W.y.output - top)};
        for_each_vector<W.channels, P::lanes>([&](std::size_t channel, auto lanes) {
          widen(operands.images + channel, operands.zero, patch, lanes, pixels);
          convolve(operands, pixels, patch, channel, lanes);
        });
      }
    });
  }

 private:
  /// Counted in windows.
  struct Patch {
    std::size_t image;
    std::size_t top;
    std::size_t left;
    std::size_t rows;
  };

  template <class Byte, std::size_t Count>
  [[gnu::flatten]] static void widen(const Byte* images, std::int32_t zero, Patch patch, Lanes<Count>, float* pixels) {
    const std::size_t first = W.x.place(patch.left, 0);
    for (std::size_t down = 0; down != pixels_under(W.y, patch.rows); ++down, pixels += width * P::lanes) {
      const std::size_t y = W.y.place(patch.top, 0) + down;
      const std::size_t length = y < W.y.input ? W.x.input : 0;
      const std::size_t start = (patch.image * W.y.input + y) * W.x.input;
      for_each_vector<width, 1, simd::has_vectors>([&](std::size_t across, auto) {
        P pixel = 0;
        if (const std::size_t x = patch_columns == W.x.output ? across - W.x.before : first + across; x < length)
          pixel = simd::convert<float>(simd::load_widened<Count>(images + (start + x) * W.channels) - zero);
        simd::store<P::lanes>(pixels + across * P::lanes, pixel);
      });
    }
  }

  template <class Byte, class Result, std::size_t Count>
  [[gnu::noinline, gnu::flatten]] static void convolve(const QuantizedOperands<Byte, Result>& operands,
                                                       const float* pixels, Patch patch, std::size_t channel,
                                                       Lanes<Count> lanes) {
    std::array<P, taps> weights;
    for_each_vector<taps, 1, simd::has_vectors>([&](std::size_t tap, auto) {
      weights[tap] = simd::convert<float>(simd::load_widened<Count>(operands.filter + tap * W.channels + channel));
    });
    const auto write = operands.requantization.writer(channel, lanes);
    Result* row =
        operands.output + ((patch.image * W.y.output + patch.top) * W.x.output + patch.left) * W.channels + channel;

    for (std::size_t y = 0; y != patch.rows; ++y, row += W.x.output * W.channels) {
      for_each_vector<patch_columns, together>([&]<std::size_t Size>(std::size_t x, Lanes<Size>) {
        const float* const corner = pixels + (y * W.y.stride * width + x * W.x.stride) * P::lanes;
        std::array<P, Size> sums;
        for_each_vector<Size, 1, true>([&](std::size_t i, auto) { sums[i] = 0; });
        for_each_vector<W.y.taps, 1, simd::has_vectors && taps <= 9>([&](std::size_t down, auto) {
          for_each_vector<W.x.taps, 1, simd::has_vectors>([&](std::size_t across, auto) {
            for_each_vector<Size, 1, true>([&](std::size_t i, auto) {
              const std::size_t place = down * W.y.dilation * width + across * W.x.dilation + i * W.x.stride;
              sums[i] = simd::fma(simd::load<P::lanes>(corner + place * P::lanes), weights[down * W.x.taps + across],
                                  sums[i]);
            });
          });
        });
        for_each_vector<Size, 1, true>([&](std::size_t i, auto) { write(row + (x + i) * W.channels, sums[i]); });
      });
    }
  }
};

}  // namespace typeflow::detail
// ---- typeflow/onnx/weights.hpp

#include <concepts>
#include <cstddef>


// Variables that can be members of a struct with no constructor. They start as zeros, and are meant to be restored.
namespace typeflow::onnx {

/// A parameter that belongs to no layer.
template <std::floating_point T, std::size_t... Extents>
struct Weight : Variable<T, Extents...> {
  [[gnu::cold]] Weight(detail::Site site = detail::Site::current())
      : Variable<T, Extents...>(detail::all_equal_to<T, Extents...>(T{}), {.name = "weight"}, site) {}
};

/// Numbers that training leaves alone: indices, masks, windows or quantized weights.
template <dtype T, std::size_t... Extents>
struct Table : Variable<T, Extents...> {
  [[gnu::cold]] Table(detail::Site site = detail::Site::current())
      : Variable<T, Extents...>(detail::all_equal_to<T, Extents...>(T{}), {.trainable = false, .name = "table"}, site) {
  }
};

}  // namespace typeflow::onnx

// Convolutions and matrix products of bytes by int8 weights, with exact int32 sums.
namespace typeflow {
namespace onnx {

/// A kernel whose last axis is the filters, and for each filter what makes a result of a sum: `(sum + bias) * scale`.
template <std::size_t... Extents>
struct QuantizedWeights {
  static constexpr std::size_t filters = Shape<Extents...>::extents.back();
  BOOST_HANA_DEFINE_STRUCT(QuantizedWeights, (Table<std::int8_t, Extents...>, kernel), (Table<float, filters>, bias),
                           (Table<float, filters>, scale));
};

/// The bytes that stand for zero in the input and in the result. A result of bytes is also kept from `least` to `most`,
/// which is what becomes of an activation such as `relu6`.
struct zero_points {
  int input = 0;
  int output = 0;
  int least = std::numeric_limits<std::int8_t>::min();
  int most = std::numeric_limits<std::uint8_t>::max();
};

}  // namespace onnx

template <class Input, class Kernel>
struct quantized_product_needs_bytes_and_int8_weights;
template <class Kernel>
struct quantized_kernel_must_not_be_empty;
template <class Result>
struct quantized_result_must_be_int8_uint8_float_or_int32;
template <class Input, class Result>
struct zero_points_must_fit_their_dtypes;
template <class Input, class Kernel>
struct quantized_matmul_needs_a_kernel_with_a_row_for_each_feature;

namespace detail {

template <class T>
concept byte_dtype = std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t>;

/// The shape rule of (...,K) x (K,F) -> (...,F), in the form of `Convolution`'s.
struct RowsByMatrix {
  template <class Input, class Kernel>
  static constexpr ConvolutionSizes sizes = [] {
    const std::size_t features = dims_of<Kernel>[0];
    const std::size_t rows = Input::size / std::max<std::size_t>(features, 1);
    const WindowAxis one{1, 1, 1, 1, 0, 1};
    return ConvolutionSizes{{rows, one, one, features}, dims_of<Kernel>[1], 1, true};
  }();

  template <class T, class Input, class Kernel>
  static constexpr auto infer(Spec<T, Input>, Spec<T, Kernel>) {
    if constexpr (Input::rank == 0 || Kernel::rank != 2 || dims_of<Input>[Input::rank - 1] != dims_of<Kernel>[0]) {
      return Refusal<quantized_matmul_needs_a_kernel_with_a_row_for_each_feature<Input, Kernel>>{};
    } else {
      return to_spec<T, with_extent(dims_of<Input>, one_axis<Input, -1>, dims_of<Kernel>[1])>();
    }
  }
};

/// Input, kernel, bias, scale -> result. A result of int32 is the plain sums, and takes only the first two.
template <class Geometry, class Result, onnx::zero_points Zeros>
struct QuantizedProduct : Computed {
  static constexpr auto traits =
      Traits{.name = std::same_as<Geometry, RowsByMatrix> ? "quantized_matmul" : "quantized_conv",
             .rows = RowRule::independent};
  static constexpr Derivative derivative = passes_no_gradient;

  template <class Byte, class Input, class Weight, class Kernel>
  static constexpr auto infer(Spec<Byte, Input>, Spec<Weight, Kernel>, auto... /*bias_and_scale*/) {
    constexpr bool takes_bytes = byte_dtype<Byte> && std::same_as<Weight, std::int8_t>;
    constexpr bool has_weights = Kernel::size != 0;
    constexpr bool has_result = byte_dtype<Result> || std::same_as<Result, float> || std::same_as<Result, std::int32_t>;
    constexpr bool zeros_fit = fits<Byte>(Zeros.input) && fits<Result>(Zeros.output) && least() <= most();
    return first_refusal(Require<takes_bytes, quantized_product_needs_bytes_and_int8_weights<Byte, Weight>>{},
                         Require<has_weights, quantized_kernel_must_not_be_empty<Kernel>>{},
                         Require<has_result, quantized_result_must_be_int8_uint8_float_or_int32<Result>>{},
                         Require<zeros_fit, zero_points_must_fit_their_dtypes<Byte, Result>>{},
                         Geometry::infer(Spec<Result, Input>{}, Spec<Result, Kernel>{}));
  }

 private:
  template <class T>
  static constexpr bool fits(int number) {
    return !byte_dtype<T> || (std::is_signed_v<T> ? number >= -128 && number <= 127 : number >= 0 && number <= 255);
  }
  static constexpr int least() { return std::max(Zeros.least, std::is_signed_v<Result> ? -128 : 0); }
  static constexpr int most() { return std::min(Zeros.most, std::is_signed_v<Result> ? 127 : 255); }

  template <class Region>
  struct Run {
    static constexpr KernelInfo info{.run = +[](const Arguments&) {}};
  };

  template <class S, class Input, class Kernel, class... BiasAndScale>
    requires(S::shape::size != 0)
  struct Run<Fused<QuantizedProduct, S, Input, Kernel, BiasAndScale...>> {
    static constexpr ConvolutionSizes sizes = Geometry::template sizes<typename Input::shape, typename Kernel::shape>;
    static constexpr bool is_depthwise = sizes.groups != 1 && sizes.groups == sizes.windows.channels &&
                                         sizes.groups == sizes.filters &&
                                         sizes.windows.taps() <= most_quantized_depthwise_taps;
    // The zero points are no part of its type, so layers of one shape share their code.
    using Method = std::conditional_t<is_depthwise, QuantizedDepthwise<sizes.windows>,
                                      QuantizedConvolution<sizes.windows, sizes.filters, sizes.groups>>;
    static constexpr std::size_t output = 2 + sizeof...(BiasAndScale);
    static constexpr bool is_divisible = is_worth_threads(Method::instructions);

    static void run(const Arguments& arguments) {
      QuantizedOperands<typename Input::dtype, Result> operands{
          Input::data(arguments), Zeros.input, Kernel::data(arguments), {}, arguments.get<Result>(output)};
      if constexpr (sizeof...(BiasAndScale) != 0) {
        operands.requantization = {BiasAndScale::data(arguments)..., least() - Zeros.output, most() - Zeros.output,
                                   Zeros.output};
      }
      std::int8_t* scratch = arguments.get<std::int8_t>(output + 1) + arguments.share.index * arguments.bytes;
      if constexpr (Method::packed_bytes != 0) {
        if (!arguments.is_packed) {
          Method::pack(operands.filter, scratch);
          operands.filter = std::exchange(scratch, scratch + Method::packed_bytes);
        }
      }
      Method::run(operands, scratch, share_if<is_divisible>(arguments.share));
    }

    static void pack(const Arguments& arguments) {
      Method::pack(arguments.get<const std::int8_t>(0), arguments.get<std::int8_t>(1));
    }
    static constexpr Packing packing{&pack, Kernel::index, Method::packed_bytes, Method::packed_bytes};

    static constexpr KernelInfo info{.run = &run,
                                     .scratch_bytes = Method::packed_bytes + Method::scratch_bytes,
                                     .is_divisible = is_divisible,
                                     .packing = [] {
                                       if constexpr (Method::packed_bytes != 0) return &packing;
                                       return static_cast<const Packing*>(nullptr);
                                     }()};
  };

 public:
  template <class Region>
  static constexpr KernelInfo kernel = Run<Region>::info;
};

/// A result of int32 needs no bias or scale, so its weights are only a kernel.
template <class Result, class Weights>
struct KernelOf : std::type_identity<Weights> {};
template <class Result, class Weights>
  requires(!std::same_as<Result, std::int32_t>)
struct KernelOf<Result, Weights> : std::type_identity<decltype(Weights::kernel)> {};

template <class Result, class Op, class Weights>
auto make_quantized(Site site, const auto& input, const Weights& weights) {
  if constexpr (std::same_as<Result, std::int32_t>) {
    return make<Op>(site, input, weights);
  } else {
    return make<Op>(site, input, weights.kernel, weights.bias, weights.scale);
  }
}

template <class Result, onnx::zero_points Zeros>
using QuantizedMatmul = QuantizedProduct<RowsByMatrix, Result, Zeros>;

template <class Result, onnx::zero_points Zeros, nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
using QuantizedConv2D = QuantizedProduct<Conv2D<false, Strides, Padding, Dilations>, Result, Zeros>;

}  // namespace detail

namespace onnx {

/// (...,K), (K,F) -> (...,F). The weights are `QuantizedWeights`, or for a Result of int32 a plain int8 tensor.
template <class Result, zero_points Zeros, class Input, class Weights,
          class Op = detail::QuantizedMatmul<Result, Zeros>>
  requires detail::accepts<Op, Input, typename detail::KernelOf<Result, Weights>::type>
auto quantized_matmul(const Input& input, const Weights& weights, detail::Site site = detail::Site::current()) {
  return detail::make_quantized<Result, Op>(site, input, weights);
}
template <class Result, zero_points Zeros, class Input, class Weights>
auto quantized_matmul(const Input&, const Weights&)
    -> decltype(detail::mistake<detail::QuantizedMatmul<Result, Zeros>, Input,
                                typename detail::KernelOf<Result, Weights>::type>());

/// As `nn::conv2d`, with weights as for `quantized_matmul`.
template <class Result, zero_points Zeros, nn::strides Strides, nn::padding Padding,
          nn::dilations Dilations = nn::dilations{1, 1}, class Input, class Weights,
          class Op = detail::QuantizedConv2D<Result, Zeros, Strides, Padding, Dilations>>
  requires detail::accepts<Op, Input, typename detail::KernelOf<Result, Weights>::type>
auto quantized_conv(const Input& input, const Weights& weights, detail::Site site = detail::Site::current()) {
  return detail::make_quantized<Result, Op>(site, input, weights);
}
template <class Result, zero_points Zeros, nn::strides Strides, nn::padding Padding,
          nn::dilations Dilations = nn::dilations{1, 1}, class Input, class Weights>
auto quantized_conv(const Input&, const Weights&)
    -> decltype(detail::mistake<detail::QuantizedConv2D<Result, Zeros, Strides, Padding, Dilations>, Input,
                                typename detail::KernelOf<Result, Weights>::type>());

}  // namespace onnx
}  // namespace typeflow
// ---- typeflow/onnx/scan_batch.hpp

#include <tuple>


namespace typeflow::onnx {

/// `tf::scan` over the time axis of a batch of sequences: (N,T,I), and (N,U) for each part of the state -> (N,T,U) for
/// each. An `upto` axis cannot leave the first place, so with one the sequences run one after another.
template <class Step, class X, class State>
auto scan_batch(const Step& step, const X& sequences, const State& initial, ScanOptions options = {},
                detail::Site site = detail::Site::current()) {
  if constexpr (X::shape::has_upto) {
    const auto run_one = [&](const auto& /*previous*/, const auto& row) {
      const auto& [sequence, state] = row;
      const auto batch_of_one = detail::map_leaves(state, [&](const auto& x) { return expand_dims<0>(x, site); });
      const auto states = scan(step, expand_dims<1>(sequence, site), batch_of_one, options, site);
      return detail::map_leaves(states, [&](const auto& x) { return squeeze<1>(x, site); });
    };
    const auto blank = detail::map_leaves(initial, []<class Part>(const Part&) {
      return zeros<typename Part::dtype, X::shape::extents[1], Part::shape::extents[1]>();
    });
    return scan(run_one, std::tuple{sequences, initial}, blank, {}, site);
  } else {
    const auto swap_axes = [&](const auto& x) { return transpose<1, 0, 2>(x, site); };
    return detail::map_leaves(scan(step, swap_axes(sequences), initial, options, site), swap_axes);
  }
}

}  // namespace typeflow::onnx

// ---- typeflow/core/restore_macros.hpp
// Gives back what hide_macros.hpp set aside.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("near")
#pragma pop_macro("far")
#pragma pop_macro("small")
#pragma pop_macro("Bool")
#pragma pop_macro("None")
#pragma pop_macro("NoValue")
#pragma pop_macro("TileShape")
#pragma pop_macro("emit")
#pragma pop_macro("signals")
#pragma pop_macro("slots")
#pragma pop_macro("I")
#pragma pop_macro("abs")
#pragma pop_macro("round")
#pragma pop_macro("bit")
#pragma pop_macro("word")
#pragma pop_macro("F")
#pragma pop_macro("check")
#pragma pop_macro("require")
#pragma pop_macro("verify")
