#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <typeflow/core/dtype.hpp>

// The element types that files hold, which are more than tensors have, and how each becomes a dtype.
namespace typeflow::detail {

static_assert(std::endian::native == std::endian::little, "typeflow reads and writes files on little-endian machines");

struct BFloat16 {
  std::uint16_t bits;
};

struct Float16 {
  std::uint16_t bits;
};

/// A byte that NumPy takes for true unless it is zero. Only 0 and 1 may be read as a `bool`.
struct BoolByte {
  std::uint8_t bits;
};

/// The value of a stored element, exactly, in the widest type of its kind.
constexpr double widen(std::floating_point auto value) { return static_cast<double>(value); }
constexpr std::int64_t widen(std::signed_integral auto value) { return value; }
constexpr std::uint64_t widen(std::unsigned_integral auto value) { return value; }
constexpr bool widen(BoolByte value) { return value.bits != 0; }
constexpr double widen(BFloat16 value) {
  return static_cast<double>(std::bit_cast<float>(std::uint32_t{value.bits} << 16U));
}
constexpr double widen(Float16 value) {
  const unsigned exponent = value.bits >> 10U & 0x1fU;
  const unsigned fraction = value.bits & 0x3ffU;
  const std::uint64_t sign = std::uint64_t{value.bits} >> 15U << 63U;
  if (exponent == 0) return std::bit_cast<double>(sign | std::bit_cast<std::uint64_t>(fraction * 0x1p-24));
  const std::uint64_t wide_exponent = exponent == 0x1f ? 0x7ff : exponent + (1023 - 15);
  return std::bit_cast<double>(sign | wide_exponent << 52U | std::uint64_t{fraction} << 42U);
}

/// Whether `value` is within the range of `T`. A float may be rounded, but not to an infinity.
template <class T, class Wide>
bool is_in_range(Wide value) {
  if constexpr (std::same_as<T, float>) {
    // Compared as integers, since under -ffast-math a compiler takes every float for finite.
    constexpr auto first_to_overflow = std::bit_cast<std::uint64_t>(0x1.ffffffp127);
    constexpr std::uint64_t infinity = std::uint64_t{0x7ff} << 52U;
    const std::uint64_t magnitude = std::bit_cast<std::uint64_t>(value) << 1U >> 1U;
    return magnitude < first_to_overflow || magnitude >= infinity;
  } else if constexpr (std::same_as<T, double> || std::same_as<T, bool>) {
    return true;
  } else {
    return std::in_range<T>(value);
  }
}

/// Floats convert only to floats, and integers to integers: quantized weights are not floats that happen to be whole.
enum class NumberKind : std::uint8_t { floating, integer, boolean };

template <class T>
inline constexpr NumberKind number_kind = std::floating_point<T>  ? NumberKind::floating
                                          : std::same_as<T, bool> ? NumberKind::boolean
                                                                  : NumberKind::integer;

/// Converts `count` elements to a dtype of their kind. Gives the index of the first that is out of range, or `count`.
template <class Stored>
std::size_t decode(const void* source, std::size_t count, Dtype dtype, void* destination) {
  return visit_dtype(dtype, [&]<class T>(T) {
    std::size_t index = 0;
    if constexpr (number_kind<T> == number_kind<decltype(widen(Stored{}))>) {
      for (; index != count; ++index) {
        const auto value = widen(static_cast<const Stored*>(source)[index]);
        if (!is_in_range<T>(value)) break;
        static_cast<T*>(destination)[index] = static_cast<T>(value);
      }
    }
    return index;
  });
}

struct Encoding {
  std::string_view name;
  std::string_view safetensors_name;
  /// NumPy's `descr`, without the byte order.
  std::string_view npy_name;
  /// The narrowest dtype that is as wide. None is as wide as uint64.
  Dtype dtype;
  NumberKind kind;
  std::size_t bytes;
  std::size_t (*decode)(const void* source, std::size_t count, Dtype dtype, void* destination);
};

template <class Stored, class T = Stored>
constexpr Encoding encoding(std::string_view name, std::string_view safetensors_name, std::string_view npy_name) {
  return {name, safetensors_name, npy_name, dtype_code<T>, number_kind<T>, sizeof(Stored), &decode<Stored>};
}

/// In the order in which Python's safetensors lays tensors out: widest first, so that each is aligned.
inline constexpr Encoding encodings[] = {
    encoding<std::uint64_t, std::int64_t>("uint64", "U64", "u8"),
    encoding<std::int64_t>("int64", "I64", "i8"),
    encoding<double>("float64", "F64", "f8"),
    encoding<float>("float32", "F32", "f4"),
    encoding<std::uint32_t, std::int64_t>("uint32", "U32", "u4"),
    encoding<std::int32_t>("int32", "I32", "i4"),
    encoding<BFloat16, float>("bfloat16", "BF16", {}),
    encoding<Float16, float>("float16", "F16", "f2"),
    encoding<std::uint16_t, std::int32_t>("uint16", "U16", "u2"),
    encoding<std::int16_t, std::int32_t>("int16", "I16", "i2"),
    encoding<std::int8_t>("int8", "I8", "i1"),
    encoding<std::uint8_t>("uint8", "U8", "u1"),
    encoding<BoolByte, bool>("bool", "BOOL", "b1"),
};

/// The encoding that has `name` in the column `naming`, or null.
constexpr const Encoding* find_encoding(std::string_view Encoding::* naming, std::string_view name) {
  for (const Encoding& known : encodings) {
    if (!name.empty() && known.*naming == name) return &known;
  }
  return nullptr;
}

constexpr const Encoding& encoding_of(Dtype dtype) { return *find_encoding(&Encoding::name, name_of(dtype)); }

}  // namespace typeflow::detail
