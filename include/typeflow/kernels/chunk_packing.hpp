#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/upto_region.hpp>

namespace typeflow::detail {

/// The Packing of a kernel, with no bytes if it has none. Under a sanitizer, g++ cannot compare the pointer with null.
template <const Packing* Given>
inline constexpr Packing packing_or_none = *Given;
template <>
inline constexpr Packing packing_or_none<nullptr>{nullptr, 0, 0};

/// Each number of rows in `Sizes` has a kernel that may want the weights of `Region` packed in its own way. So they are
/// kept as they are, and then once more for each kernel that packs them.
template <class Region, std::size_t... Sizes>
class ChunkPacking {
  template <std::size_t Rows>
  static constexpr Packing packing_for = packing_or_none<kernel_on_rows<Region, Rows>.packing>;

  static constexpr std::size_t operand = std::max({packing_for<Sizes>.operand...});
  static constexpr std::size_t plain_bytes = rows_of<Region>.shared_bytes[operand];

  /// Where the weights for `rows` start, after those for more rows.
  static constexpr std::size_t start_of(std::size_t rows) {
    return (round_up(plain_bytes, buffer_alignment) + ... +
            (Sizes > rows ? round_up(packing_for<Sizes>.bytes, buffer_alignment) : 0));
  }

  static void pack(const Arguments& arguments) {
    std::memcpy(arguments.get<void>(1), arguments.get<const void>(0), plain_bytes);
    const auto pack_for = [&](std::size_t rows, const Packing& way) {
      void* const addresses[] = {arguments.get<void>(0), arguments.get<std::byte>(1) + start_of(rows)};
      if (way.bytes != 0) way.run({.addresses = addresses});
    };
    (pack_for(Sizes, packing_for<Sizes>), ...);
  }

  static constexpr Packing all{&pack, operand, start_of(0)};

 public:
  static constexpr const Packing* packing() {
    if constexpr (((packing_for<Sizes>.bytes != 0) || ...) && plain_bytes != 0) return &all;
    return nullptr;
  }

  /// Points `addresses` at the weights that the kernel for `Rows` wants.
  template <std::size_t Rows>
  [[gnu::always_inline]] static void choose([[maybe_unused]] void** addresses, [[maybe_unused]] bool is_packed) {
    if constexpr (packing_for<Rows>.bytes != 0) {
      constexpr std::size_t start = start_of(Rows);
      if (is_packed) addresses[operand] = static_cast<std::byte*>(addresses[operand]) + start;
    }
  }
};

}  // namespace typeflow::detail
