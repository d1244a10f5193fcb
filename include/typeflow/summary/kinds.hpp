#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <protozero/pbf_builder.hpp>
#include <string>
#include <string_view>
#include <vector>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/debug/statistics.hpp>
#include <typeflow/summary/media.hpp>

// The kinds of summary. Each says which tensors it takes, and encodes one as TensorFlow 1's operation does.
namespace typeflow {

template <class Given>
struct a_scalar_summary_needs_a_scalar_not;
template <class Given>
struct images_need_batch_height_width_and_1_3_or_4_channels_not;
template <class Given>
struct an_image_summary_needs_floats_or_uint8_not;
template <class Given>
struct audio_needs_batch_frames_and_perhaps_channels_not;

namespace detail::board {

using debugger::Elements;

enum class Summary : protozero::pbf_tag_type { value = 1 };
enum class Value : protozero::pbf_tag_type { tag = 1, simple_value = 2, image = 4, histo = 5, audio = 6 };
using SummaryBuilder = protozero::pbf_builder<Summary>;

inline protozero::pbf_builder<Value> add_value(SummaryBuilder& summary, std::string_view tag) {
  protozero::pbf_builder<Value> value(summary, Summary::value);
  value.add_string(Value::tag, as_utf8(tag));
  return value;
}

/// Calls `add(value, elements)` for the first `most` items of a batch, each under a tag of its own.
inline void add_each_item(SummaryBuilder& summary, std::string_view tag, Elements batch, std::size_t most,
                          const auto& add) {
  const Layout& all = *batch.layout;
  for (std::size_t i = 0; i != std::min(most, all.extents[0]); ++i) {
    const Layout one{all.dtype, all.rank - 1, all.extents + 1, all.size / all.extents[0], all.bytes / all.extents[0]};
    auto value = add_value(summary, most == 1 ? std::string(tag) : join({tag, "/", Decimal(i)}));
    add(value, Elements{&one, static_cast<const std::byte*>(batch.data) + i * one.bytes});
  }
}

struct ScalarKind {
  static constexpr std::string_view name = "ScalarSummary";

  template <class T, class S>
  static constexpr auto check(Spec<T, S>) {
    return first_refusal(AnyDtype<T>{}, Require < S::rank == 0, a_scalar_summary_needs_a_scalar_not < S >> {});
  }

  void encode(SummaryBuilder& summary, std::string_view tag, Elements number, const Origin& /*origin*/) const {
    add_value(summary, tag).add_float(Value::simple_value, static_cast<float>(number[0]));
  }
};

struct HistogramKind {
  static constexpr std::string_view name = "HistogramSummary";

  template <class T, class S>
  static constexpr auto check(Spec<T, S>) {
    return AnyDtype<T>{};
  }

  void encode(SummaryBuilder& summary, std::string_view tag, Elements numbers, const Origin& origin) const {
    const auto statistics = debugger::Statistics::of(numbers);
    if (statistics.finite != numbers.layout->size)
      fail_at(origin, {"a histogram has no bucket for NaN or infinity, and its tensor has ", statistics.text()});

    static const std::vector<double> limits = bucket_limits();
    std::vector<double> counts(limits.size());
    double sum = 0;
    double sum_of_squares = 0;
    for (std::size_t i = 0; i != numbers.layout->size; ++i) {
      const double number = numbers[i];
      ++counts[static_cast<std::size_t>(std::upper_bound(limits.begin(), limits.end() - 1, number) - limits.begin())];
      sum += number;
      sum_of_squares += number * number;
    }

    std::vector<double> kept_limits;
    std::vector<double> kept_counts;
    for (std::size_t i = 0; i != limits.size(); ++i) {
      if (counts[i] == 0 && i + 1 != limits.size() && counts[i + 1] == 0) continue;  // Empty neighbours merge.
      kept_limits.push_back(limits[i]);
      kept_counts.push_back(counts[i]);
    }

    auto value = add_value(summary, tag);
    protozero::pbf_builder<Field> histogram(value, Value::histo);
    histogram.add_double(Field::min, statistics.min);
    histogram.add_double(Field::max, statistics.max);
    histogram.add_double(Field::num, static_cast<double>(numbers.layout->size));
    histogram.add_double(Field::sum, sum);
    histogram.add_double(Field::sum_squares, sum_of_squares);
    histogram.add_packed_double(Field::bucket_limit, kept_limits.begin(), kept_limits.end());
    histogram.add_packed_double(Field::bucket, kept_counts.begin(), kept_counts.end());
  }

 private:
  enum class Field : protozero::pbf_tag_type { min = 1, max, num, sum, sum_squares, bucket_limit, bucket };

  /// The right edges of the buckets, which widen by a tenth each on both sides of 0.
  static std::vector<double> bucket_limits() {
    std::vector<double> positive{1e-12};
    while (positive.back() * 1.1 < 1e20) positive.push_back(positive.back() * 1.1);
    positive.push_back(std::numeric_limits<double>::max());

    std::vector<double> limits(positive.rbegin(), positive.rend());
    for (double& limit : limits) limit = -limit;
    limits.push_back(0);
    limits.insert(limits.end(), positive.begin(), positive.end());
    return limits;
  }
};

struct ImageKind {
  static constexpr std::string_view name = "ImageSummary";
  std::size_t max_outputs;

  template <class T, class S>
  static constexpr auto check(Spec<T, S>) {
    constexpr Dims dims = dims_of<S>;
    constexpr bool fits = S::rank == 4 && dims[1] * dims[2] != 0 && (dims[3] == 1 || dims[3] == 3 || dims[3] == 4);
    constexpr bool has_shades = std::floating_point<T> || std::same_as<T, std::uint8_t>;
    return first_refusal(Require<has_shades, an_image_summary_needs_floats_or_uint8_not<T>>{},
                         Require<fits, images_need_batch_height_width_and_1_3_or_4_channels_not<S>>{});
  }

  void encode(SummaryBuilder& summary, std::string_view tag, Elements batch, const Origin& /*origin*/) const {
    add_each_item(summary, join({tag, "/image"}), batch, max_outputs, [](auto& value, Elements pixels) {
      const auto height = static_cast<std::uint32_t>(pixels.layout->extents[0]);
      const auto width = static_cast<std::uint32_t>(pixels.layout->extents[1]);
      const std::size_t channels = pixels.layout->extents[2];
      protozero::pbf_builder<Field> image(value, Value::image);
      image.add_uint32(Field::height, height);
      image.add_uint32(Field::width, width);
      image.add_uint64(Field::colorspace, channels);
      image.add_bytes(Field::encoded_image_string, png_file(as_bytes(pixels, channels), height, width, channels));
    });
  }

 private:
  enum class Field : protozero::pbf_tag_type { height = 1, width, colorspace, encoded_image_string };

  /// Floats are scaled to fill a byte, with 0 in the middle if any is negative. A pixel that is not finite is red.
  static std::string as_bytes(Elements image, std::size_t channels) {
    const std::size_t size = image.layout->size;
    if (image.layout->dtype == Dtype::uint8) return {static_cast<const char*>(image.data), size};

    const auto is_bad = [&](std::size_t i) { return image.non_finite(i - i % channels, channels).any(); };
    bool has_negative = false;
    double peak = 0;
    for (std::size_t i = 0; i != size; ++i) {
      if (is_bad(i)) continue;
      has_negative = has_negative || image[i] < 0;
      peak = std::max(peak, std::abs(image[i]));
    }

    constexpr std::string_view red("\xff\0\0\xff", 4);
    std::string bytes(size, '\0');
    for (std::size_t i = 0; i != size; ++i) {
      const double share = peak < 1e-6 || is_bad(i) ? 0 : image[i] / peak;
      const auto shade = static_cast<std::uint8_t>(has_negative ? 128 + 127 * share : 255 * share);
      bytes[i] = is_bad(i) ? red[i % channels] : static_cast<char>(shade);
    }
    return bytes;
  }
};

struct AudioKind {
  static constexpr std::string_view name = "AudioSummary";
  std::size_t max_outputs;
  std::uint32_t sample_rate;

  template <class T, class S>
  static constexpr auto check(Spec<T, S>) {
    constexpr bool fits = S::rank == 2 || (S::rank == 3 && dims_of<S>[2] != 0 && dims_of<S>[2] <= INT16_MAX);
    return first_refusal(Floats<T>{}, Require<fits, audio_needs_batch_frames_and_perhaps_channels_not<S>>{});
  }

  void encode(SummaryBuilder& summary, std::string_view tag, Elements batch, const Origin& /*origin*/) const {
    add_each_item(summary, join({tag, "/audio"}), batch, max_outputs, [&](auto& value, Elements clip) {
      const auto channels = static_cast<std::uint16_t>(clip.layout->rank == 2 ? clip.layout->extents[1] : 1);
      protozero::pbf_builder<Field> audio(value, Value::audio);
      audio.add_float(Field::sample_rate, static_cast<float>(sample_rate));
      audio.add_uint64(Field::num_channels, channels);
      audio.add_uint64(Field::length_frames, clip.layout->extents[0]);
      audio.add_bytes(Field::encoded_audio_string, wav_file(as_samples(clip), sample_rate, channels));
      audio.add_string(Field::content_type, "audio/wav");
    });
  }

 private:
  enum class Field : protozero::pbf_tag_type {
    sample_rate = 1,
    num_channels,
    length_frames,
    encoded_audio_string,
    content_type
  };

  /// Whatever lies outside [-1, 1] is clipped, and NaN is silence.
  static std::string as_samples(Elements clip) {
    std::string samples;
    for (std::size_t i = 0; i != clip.layout->size; ++i) {
      const double level = clip.non_finite(i).nan ? 0 : std::clamp(clip[i] * 32768, -32768.0, 32767.0);
      samples += little_endian(static_cast<std::uint16_t>(std::lround(level)));
    }
    return samples;
  }
};

}  // namespace detail::board
}  // namespace typeflow
