// Loads and stores of the first Count lanes. They need no alignment and touch no byte beyond those lanes.
//
// A partial register moves in plain pieces whose sizes are powers of two, never by a masked instruction. A load then
// has the same pieces as the store before it, so the processor forwards each one without waiting for the cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/vector.hpp>

namespace typeflow::detail::simd {

template <class Piece>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  Piece value;
};

/// Moves the first Bytes bytes of a Width-byte value, halving it until a part is either full or empty.
template <std::size_t Width, std::size_t Bytes>
struct Pieces {
  static constexpr std::size_t half = Width / 2;
  using Low = Pieces<half, (Bytes < half ? Bytes : half)>;
  using High = Pieces<half, (Bytes < half ? 0 : Bytes - half)>;

  // Up to eight bytes are put together in an integer, and more in a vector of those.
  using Word = std::conditional_t<
      Width == 1, std::uint8_t,
      std::conditional_t<Width == 2, std::uint16_t, std::conditional_t<Width == 4, std::uint32_t, std::uint64_t>>>;
  using Value = std::conditional_t<(Width <= 8), Word, Vector<Word, Width / sizeof(Word)>>;

  [[gnu::always_inline]] static Value load([[maybe_unused]] const char* source) {
    if constexpr (Bytes == 0) {
      return Value{};
    } else if constexpr (Bytes == Width) {
      return reinterpret_cast<const Unaligned<Value>*>(source)->value;
    } else {
      const auto low = Low::load(source);
      const auto high = High::load(Bytes > half ? source + half : source);
      if constexpr (Width <= 8) return static_cast<Value>(low | Value{high} << 8 * half);
      if constexpr (Width == 16) return Value{low, high};
      if constexpr (Width > 16) return join_lanes(low, high);
    }
  }

  [[gnu::always_inline]] static void store(char* target, Value value) {
    if constexpr (Bytes == Width) {
      reinterpret_cast<Unaligned<Value>*>(target)->value = value;
    } else {
      Low::store(target, part<0>(value));
      if constexpr (Bytes > half) High::store(target + half, part<1>(value));
    }
  }

  template <std::size_t Which>
  [[gnu::always_inline]] static auto part(Value value) {
    if constexpr (Width <= 8) return static_cast<typename Low::Value>(value >> 8 * half * Which);
    if constexpr (Width == 16) return std::uint64_t{value[Which]};
    if constexpr (Width > 16) return slice_lanes<Which * half / 8, half / 8>(value);
  }
};

/// Three floats, as in a point or a colour, move without a detour through the integer registers.
template <>
struct Pieces<16, 12> {
  using Value = Vector<std::uint64_t, 2>;
  using Words = Vector<std::uint32_t, 4>;

  [[gnu::always_inline]] static Value load(const char* source) {
    auto words = reinterpret<Words>(Pieces<16, 8>::load(source));
    words[2] = Pieces<4, 4>::load(source + 8);
    return reinterpret<Value>(words);
  }

  [[gnu::always_inline]] static void store(char* target, Value value) {
    Pieces<16, 8>::store(target, value);
    Pieces<4, 4>::store(target + 8, reinterpret<Words>(value)[2]);
  }
};

template <std::size_t Count, class T>
concept lane_count = Count >= 1 && Count <= lanes_of<T>;

/// The other lanes are zero.
template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline Pack<T> load(const T* source) {
  return Pack<T>::from_raw(Pieces<register_bytes, Count * sizeof(T)>::load(reinterpret_cast<const char*>(source)));
}

template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline void store(T* target, Pack<T> pack) {
  if constexpr (Count == Pack<T>::lanes) {
    // A store that keeps its type cannot change a kernel's pointers, so g++ does not load them again after it.
    using Whole [[gnu::aligned(alignof(T))]] = Vector<T>;
    *reinterpret_cast<Whole*>(target) = pack.raw();
  } else {
    Pieces<register_bytes, Count * sizeof(T)>::store(reinterpret_cast<char*>(target),
                                                     reinterpret<Vector<std::uint64_t>>(pack.raw()));
  }
}

/// The other lanes are false.
template <class T, std::size_t Count>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline Mask<T> load_mask(const bool* source) {
  return convert<T>(load<Count>(reinterpret_cast<const std::uint8_t*>(source)) != 0);
}

template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline void store(bool* target, Mask<T> mask) {
  store<Count>(reinterpret_cast<std::uint8_t*>(target), select(mask, Pack<std::uint8_t>(1), 0));
}

/// Stores a whole Pack past the caches. The target is aligned to `register_bytes`; call `stream_fence` after the last.
template <class T>
[[gnu::always_inline]] inline void stream(T* target, Pack<T> pack) {
#if defined(__AVX512F__)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(target), reinterpret<__m512i>(pack.raw()));
#elif defined(__AVX__)
  _mm256_stream_si256(reinterpret_cast<__m256i*>(target), reinterpret<__m256i>(pack.raw()));
#elif defined(__SSE2__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(target), reinterpret<__m128i>(pack.raw()));
#else
  store<Pack<T>::lanes>(target, pack);
#endif
}

/// Orders streamed stores before later ones, as other threads see them.
[[gnu::always_inline]] inline void stream_fence() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

}  // namespace typeflow::detail::simd
