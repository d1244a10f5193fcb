// Loads and stores of the first Count lanes. They need no alignment and touch no byte beyond those lanes.
//
// A partial register moves in plain parts whose sizes are powers of two. xsimd 8 has no partial loads, and the masked
// ones of later versions must wait for a store just before them to reach the cache, which plain parts need not.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/vector.hpp>

namespace typeflow::detail::simd {

template <class Value>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  Value value;
};

/// The widest unsigned integer of at most Bytes bytes.
template <std::size_t Bytes>
using Word = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t, std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

/// What one instruction moves.
template <std::size_t Bytes>
using Part = std::conditional_t<(Bytes <= 8), Word<Bytes>, Vector<Word<Bytes>, Bytes / sizeof(Word<Bytes>)>>;

/// Runs of Run lanes, from `even` and `odd` in turn. Each of the two repeats itself after Run lanes, so any of its runs
/// will do, and these are the ones that a single instruction reaches.
template <std::size_t Run, class V, std::size_t... Lane>
[[gnu::always_inline]] inline V alternate(V even, V odd, std::index_sequence<Lane...>) {
  constexpr std::size_t block = 16 / sizeof(even[0]);
  return __builtin_shufflevector(
      even, odd, (Lane / Run % 2 * sizeof...(Lane) + (Run == 1 ? Lane / block * block + Lane % block / 2 : Lane))...);
}

/// A part, repeated through the whole register.
template <std::size_t Size>
[[gnu::always_inline]] inline Vector<Word<Size>> broadcast_part(const char* source) {
  const Part<Size> part = reinterpret_cast<const Unaligned<Part<Size>>*>(source)->value;
#if TYPEFLOW_X86 && defined(__AVX__) && !defined(__AVX512F__) && \
    !defined(__clang__)  // g++ would follow the load with a slow shuffle.
  if constexpr (Size == 16) {
    return reinterpret<Vector<Word<Size>>>(
        _mm256_broadcast_pd(static_cast<const __m128d*>(static_cast<const void*>(source))));
  }
#endif
#if TYPEFLOW_X86 && defined(__AVX512F__) && !defined(__clang__)
  if constexpr (Size == 16)
    return reinterpret<Vector<Word<Size>>>(_mm512_maskz_broadcast_i32x4(0xFFFF, reinterpret<__m128i>(part)));
  if constexpr (Size == 32)
    return reinterpret<Vector<Word<Size>>>(_mm512_maskz_broadcast_i64x4(0xFF, reinterpret<__m256i>(part)));
#endif
  if constexpr (Size <= 8) {
    return part - Vector<Word<Size>>{};
  } else {
    return fill_register<true>(part);
  }
}

/// Loads Bytes bytes, and repeats each of their parts after it.
template <std::size_t Bytes>
[[gnu::always_inline]] inline auto load_repeating(const char* source) {
  constexpr std::size_t size = std::bit_floor(Bytes);
  if constexpr (size == Bytes) {
    return broadcast_part<size>(source);
  } else {
    return alternate<size / sizeof(Word<size>)>(
        broadcast_part<size>(source), reinterpret<Vector<Word<size>>>(load_repeating<Bytes - size>(source + size)),
        std::make_index_sequence<lanes_of<Word<size>>>{});
  }
}

/// Loads the first Bytes bytes of a value, halving it until a half is either full or empty. The rest are zero.
template <std::size_t Bytes, std::size_t Width>
[[gnu::always_inline]] inline Part<Width> load_parts(const char* source) {
  constexpr std::size_t half = Width / 2;
  if constexpr (Bytes == Width) {
    return reinterpret_cast<const Unaligned<Part<Width>>*>(source)->value;
  } else if constexpr (Bytes == 12 && Width == 16) {  // Three floats, as in a point, stay out of the integer registers.
    auto words = reinterpret<Vector<std::uint32_t, 4>>(load_parts<8, 16>(source));
    words[2] = load_parts<4, 4>(source + 8);
    return reinterpret<Part<Width>>(words);
  } else {
    const Part<half> low = load_parts<(Bytes < half ? Bytes : half), half>(source);
    Part<half> high{};
    if constexpr (Bytes > half) high = load_parts<Bytes - half, half>(source + half);
    if constexpr (Width <= 8) return static_cast<Part<Width>>(low | Part<Width>{high} << 8 * half);
    if constexpr (Width == 16) return Part<Width>{low, high};
    if constexpr (Width > 16) return join_lanes(low, high);
  }
}

/// The mirror image of `load_parts`.
template <std::size_t Bytes, std::size_t Width>
[[gnu::always_inline]] inline void store_parts(char* target, Part<Width> value) {
  constexpr std::size_t half = Width / 2;
  if constexpr (Bytes == Width) {
    reinterpret_cast<Unaligned<Part<Width>>*>(target)->value = value;
  } else if constexpr (Width > 16) {
    store_parts<(Bytes < half ? Bytes : half), half>(target, slice_lanes<0, half / 8>(value));
    if constexpr (Bytes > half) store_parts<Bytes - half, half>(target + half, slice_lanes<half / 8, half / 8>(value));
  } else if constexpr (Bytes == 12) {
    store_parts<8, 8>(target, value[0]);
    store_parts<4, 4>(target + 8, reinterpret<Vector<std::uint32_t, 4>>(value)[2]);
  } else if constexpr (Width == 16) {
    store_parts<(Bytes < half ? Bytes : half), half>(target, value[0]);
    if constexpr (Bytes > half) store_parts<Bytes - half, half>(target + half, value[1]);
  } else {
    __builtin_memcpy(target, &value, Bytes);
  }
}

template <std::size_t Count, class T>
concept lane_count = Count >= 1 && Count <= lanes_of<T>;

/// The spare lanes repeat real ones, as `repeated_lane` says, and every tensor's repeat the same ones. So whatever is
/// computed lane by lane raises no floating-point flag that the real elements do not: zeros would make 1 / x trap.
template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline Pack<T> load(const T* source) {
  if constexpr (Count == Pack<T>::lanes) {
    return Batch<T>::load_unaligned(source);
  } else {
    return Pack<T>::from_raw(load_repeating<Count * sizeof(T)>(reinterpret_cast<const char*>(source)));
  }
}

/// The spare lanes are zero, for a kernel that adds all the lanes up, or only moves them.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline Pack<T> load_padded(const T* source) {
  return Pack<T>::from_raw(load_parts<Count * sizeof(T), register_bytes>(reinterpret_cast<const char*>(source)));
}

template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline void store(T* target, Pack<T> pack) {
  if constexpr (Count == Pack<T>::lanes) {
    // xsimd's store may alias anything, so g++ would load a kernel's pointers again after each one.
    using Whole [[gnu::aligned(alignof(T))]] = Vector<T>;
    *reinterpret_cast<Whole*>(target) = pack.raw();
  } else {
    store_parts<Count * sizeof(T), register_bytes>(
        reinterpret_cast<char*>(target), reinterpret<Part<register_bytes>>(with_every_lane_computed(pack.raw())));
  }
}

template <class T, std::size_t Count>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline Mask<T> load_mask(const bool* source) {
  return Mask<T>(load<Count>(reinterpret_cast<const std::uint8_t*>(source)) != 0);
}

template <std::size_t Count, class T>
  requires lane_count<Count, T>
[[gnu::always_inline]] inline void store(bool* target, Mask<T> mask) {
  store<Count>(reinterpret_cast<std::uint8_t*>(target), select(mask, Pack<std::uint8_t>(1), 0));
}

/// Stores a whole Pack past the caches. The target is aligned to `register_bytes`; call `stream_fence` after the last.
/// xsimd 8 has no such store.
template <class T>
[[gnu::always_inline]] inline void stream(T* target, Pack<T> pack) {
#if TYPEFLOW_X86 && defined(__AVX512F__)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(target), reinterpret<__m512i>(pack.raw()));
#elif TYPEFLOW_X86 && defined(__AVX__)
  _mm256_stream_si256(reinterpret_cast<__m256i*>(target), reinterpret<__m256i>(pack.raw()));
#elif TYPEFLOW_X86
  _mm_stream_si128(reinterpret_cast<__m128i*>(target), reinterpret<__m128i>(pack.raw()));
#else
  store<Pack<T>::lanes>(target, pack);
#endif
}

/// Orders streamed stores before later ones, as other threads see them.
[[gnu::always_inline]] inline void stream_fence() {
#if TYPEFLOW_X86
  _mm_sfence();
#endif
}

}  // namespace typeflow::detail::simd
