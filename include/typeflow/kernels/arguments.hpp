#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <typeflow/core/origin.hpp>
#include <typeflow/core/spec.hpp>

namespace typeflow::detail {

/// One thread's part in a kernel that several run at once.
struct Share {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
  void (*barrier)() = nullptr;

  /// Its part of `total` things is [`first(total)`, `last(total)`).
  std::size_t first(std::size_t total) const { return total * index / count; }
  std::size_t last(std::size_t total) const { return total * (index + 1) / count; }

  void wait_for_the_others() const {
    if (count != 1) barrier();
  }
};

/// All that a kernel is given. Its operands come first, then its output, then any scratch memory.
struct Arguments {
  void* const* addresses = nullptr;
  /// For kernels that are not templates: whatever their operation prepared, and a byte count. For a divisible
  /// kernel, the count is that of each thread's scratch memory.
  void* context = nullptr;
  std::size_t bytes = 0;
  const Origin* origin = nullptr;
  Share share{};
  /// Where the output, or else the first operand that has an `upto` axis, finds its number of live rows.
  const std::size_t* rows = nullptr;
  /// The operand that the kernel's `Packing` names has been through it.
  bool is_packed = false;

  template <class T>
  [[gnu::always_inline]] T* get(std::size_t index) const {
    return static_cast<T*>(addresses[index]);
  }
};

/// The rows of a tensor of shape `S` that a kernel is to work on, and their elements. Without `upto` they are
/// constants.
template <class S>
[[gnu::always_inline]] inline std::size_t live_rows([[maybe_unused]] const Arguments& arguments) {
  if constexpr (S::has_upto) return *arguments.rows;
  return S::first_extent;
}

template <class S>
[[gnu::always_inline]] inline std::size_t live_size([[maybe_unused]] const Arguments& arguments) {
  if constexpr (S::has_upto) return *arguments.rows * (S::size / S::extents[0]);
  return S::size;
}

using Kernel = void (*)(const Arguments&);

/// For a kernel that starts by rearranging one operand: a kernel that does only that, so that weights need it once.
struct Packing {
  Kernel run;
  std::size_t operand;
  std::size_t bytes;
  /// The scratch memory that the kernel then does without.
  std::size_t spared_bytes = 0;
};

/// A kernel, and what the planner must know of it.
struct KernelInfo {
  Kernel run;
  std::size_t scratch_bytes = 0;
  /// Several threads may run it at once, each on its Share.
  bool is_divisible = false;
  /// It may write its output over an operand of the same size, and is large enough to gain by it.
  bool works_in_place = false;
  const Packing* packing = nullptr;
};

inline void copy_kernel(const Arguments& arguments) {
  std::memmove(arguments.get<void>(1), arguments.get<const void>(0), arguments.bytes);
}

/// Its context is the layout of the live rows.
inline void copy_live_rows(const Arguments& arguments) {
  std::memmove(arguments.get<void>(1), arguments.get<const void>(0),
               static_cast<const Layout*>(arguments.context)->bytes);
}

}  // namespace typeflow::detail
