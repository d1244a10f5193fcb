// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

#include <typeflow/typeflow.hpp>
// ---- typeflow/firmware.hpp

// For programs that give typeflow its memory, and have their weights read where they lie. It works on any system.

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


// ---- typeflow/core/fixed_memory.hpp

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

// ---- typeflow/core/first_fit.hpp

#include <cstddef>
#include <cstdint>
#include <new>


namespace typeflow::detail {

/// A heap that grows from one end of a buffer, upwards or downwards. A block goes into the first hole that holds it,
/// or else on top. It does not know where the other end is, so no choice depends on how large the buffer is.
///
/// Places are offsets from the origin. Blocks have no headers, and each hole holds its own link in a sorted list. Holes
/// are poisoned for AddressSanitizer, which is why it is kept from these functions.
class FirstFit {
  struct Hole {
    std::size_t bytes;
    std::size_t next;
  };

 public:
  /// Every size is a multiple of this, so that whatever is left over can be a hole.
  static constexpr std::size_t granule = sizeof(Hole) < usual_alignment ? usual_alignment : sizeof(Hole);

  enum class Direction : bool { up, down };

  FirstFit(std::byte* origin, Direction direction) : origin_(origin), direction_(direction) {}

  /// How far from the origin its last block ends.
  std::size_t extent() const { return top_; }

  bool holds(const void* memory, std::size_t bytes) const { return offset_of(memory, bytes) < top_; }

  /// Null if no hole will do.
  [[gnu::no_sanitize_address]] void* take_from_hole(std::size_t bytes, std::size_t alignment) {
    for (std::size_t* link = &first_hole_; *link != none; link = &hole_at(*link).next) {
      const std::size_t hole = *link;
      const std::size_t start = round_up(hole, alignment);
      const std::size_t end = hole + hole_at(hole).bytes;
      if (start > end || bytes > end - start) continue;
      *link = hole_at(hole).next;
      insert(link, start + bytes, end);
      insert(link, hole, start);
      return address_of(start, bytes);
    }
    return nullptr;
  }

  /// What `take_from_top` would make the extent.
  std::size_t extent_with(std::size_t bytes, std::size_t alignment) const { return round_up(top_, alignment) + bytes; }

  void* take_from_top(std::size_t bytes, std::size_t alignment) {
    const std::size_t padding = top_;
    top_ = extent_with(bytes, alignment);
    if (top_ - bytes != padding) free(padding, top_ - bytes);
    return address_of(top_ - bytes, bytes);
  }

  void take_back(const void* memory, std::size_t bytes) {
    const std::size_t start = offset_of(memory, bytes);
    free(start, start + bytes);
  }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  /// Joins the range with the holes beside it, or with the space above the top.
  [[gnu::no_sanitize_address]] void free(std::size_t start, std::size_t end) {
    std::size_t* link = &first_hole_;
    while (*link != none && *link + hole_at(*link).bytes < start) link = &hole_at(*link).next;
    for (; *link <= end; *link = hole_at(*link).next) {
      if (*link < start) start = *link;
      if (*link == end) end += hole_at(*link).bytes;
    }
    if (end == top_) {
      top_ = start;
    } else {
      insert(link, start, end);
    }
  }

  [[gnu::no_sanitize_address]] void insert(std::size_t* link, std::size_t start, std::size_t end) {
    if (start == end) return;
    Hole* const hole = ::new (address_of(start, sizeof(Hole))) Hole;
    hole->bytes = end - start;
    hole->next = *link;
    *link = start;
  }

  Hole& hole_at(std::size_t offset) const { return *static_cast<Hole*>(address_of(offset, sizeof(Hole))); }

  void* address_of(std::size_t offset, std::size_t bytes) const {
    return direction_ == Direction::up ? origin_ + offset : origin_ - offset - bytes;
  }

  /// For memory on the other side of the origin, this wraps around to more than any extent.
  std::size_t offset_of(const void* memory, std::size_t bytes) const {
    const auto address = reinterpret_cast<std::uintptr_t>(memory);
    const auto origin = reinterpret_cast<std::uintptr_t>(origin_);
    return direction_ == Direction::up ? address - origin : origin - address - bytes;
  }

  std::byte* origin_;
  Direction direction_;
  std::size_t top_ = 0;
  std::size_t first_hole_ = none;
};

}  // namespace typeflow::detail
// ---- typeflow/system/poison.hpp

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif
#endif


// Tells AddressSanitizer, if it is on, which parts of a buffer are free.
namespace typeflow::detail {

#if defined(ASAN_POISON_MEMORY_REGION)
inline void poison(void* memory, std::size_t bytes) { ASAN_POISON_MEMORY_REGION(memory, bytes); }
inline void unpoison(void* memory, std::size_t bytes) { ASAN_UNPOISON_MEMORY_REGION(memory, bytes); }
#else
inline void poison(void*, std::size_t) {}
inline void unpoison(void*, std::size_t) {}
#endif

}  // namespace typeflow::detail

namespace typeflow {

/// While it lives, all of typeflow's memory comes from `buffer`, on every thread: nodes, Sessions, plans, tensors and
/// large Arrays. Make it before them, and let it outlive them. A program has one at a time.
class FixedMemory final : detail::MemorySource {
 public:
  explicit FixedMemory(std::span<std::byte> buffer)
      : buffer_(buffer),
        room_(buffer.size() < slack ? 0 : (buffer.size() - slack) / Heap::granule * Heap::granule),
        lasting_(start(), Heap::Direction::up),
        brief_(start() + room_, Heap::Direction::down) {
    if (detail::memory_source != nullptr) detail::fail({"a tf::FixedMemory was made while another is alive"});
    detail::memory_source = this;
    detail::poison(start(), room_);
  }
  FixedMemory(void* buffer, std::size_t bytes) : FixedMemory(std::span(static_cast<std::byte*>(buffer), bytes)) {}
  FixedMemory(const FixedMemory&) = delete;
  FixedMemory& operator=(const FixedMemory&) = delete;

  ~FixedMemory() {
    detail::memory_source = nullptr;
    detail::unpoison(start(), room_);
    if (used_ == 0) return;
    detail::halt({"a tf::FixedMemory died while ", detail::Decimal(used_),
                  " bytes of it were in use; make it before the graphs, Sessions and Arrays that use it"});
  }

  /// The size of the smallest buffer, at any address, in which the program would have come this far.
  std::size_t needed_bytes() const {
    const std::lock_guard lock(mutex_);
    return most_extent_ == 0 ? 0 : most_extent_ + slack;
  }

  /// How many bytes are in use now.
  std::size_t used_bytes() const {
    const std::lock_guard lock(mutex_);
    return used_;
  }

 private:
  using Heap = detail::FirstFit;

  /// The most that aligning the start can cost. It is always paid, so that the buffer's address makes no difference.
  static constexpr std::size_t slack = detail::buffer_alignment - 1;
  static_assert(detail::buffer_alignment % Heap::granule == 0);

  static std::size_t rounded(std::size_t bytes) { return detail::round_up(bytes == 0 ? 1 : bytes, Heap::granule); }

  std::byte* start() const {
    const auto address = reinterpret_cast<std::uintptr_t>(buffer_.data());
    return buffer_.data() + (room_ == 0 ? 0 : detail::round_up(address, detail::buffer_alignment) - address);
  }

  void* take(std::size_t bytes, std::size_t wish, detail::Lifetime lifetime) override {
    // Whatever asks for more, as a page, does so only for speed.
    const std::size_t alignment = wish < detail::buffer_alignment ? wish : detail::buffer_alignment;
    std::size_t extent = 0;
    void* const memory = try_to_take(rounded(bytes), alignment, lifetime, extent);
    // The lock is free by now, so the error handler may call `used_bytes`.
    if (memory == nullptr) refuse(extent + slack);
    detail::unpoison(memory, bytes);
    return memory;
  }

  /// Null if the two heaps would overlap. `extent` then says how much room they would take.
  void* try_to_take(std::size_t bytes, std::size_t alignment, detail::Lifetime lifetime, std::size_t& extent) {
    const std::lock_guard lock(mutex_);
    const bool is_brief = lifetime == detail::Lifetime::brief;
    Heap& heap = is_brief ? brief_ : lasting_;
    void* memory = heap.take_from_hole(bytes, alignment);
    if (memory == nullptr) {
      extent = heap.extent_with(bytes, alignment) + (is_brief ? lasting_ : brief_).extent();
      if (extent > room_) return nullptr;
      if (extent > most_extent_) most_extent_ = extent;
      memory = heap.take_from_top(bytes, alignment);
    }
    used_ += bytes;
    return memory;
  }

  bool take_back(void* memory, std::size_t bytes) noexcept override {
    const std::size_t whole = rounded(bytes);
    const std::lock_guard lock(mutex_);
    Heap& heap = lasting_.holds(memory, whole) ? lasting_ : brief_;
    if (!heap.holds(memory, whole)) return false;
    heap.take_back(memory, whole);
    used_ -= whole;
    detail::poison(memory, whole);
    return true;
  }

  [[noreturn, gnu::cold, gnu::noinline]] void refuse(std::size_t needed) const {
    detail::fail({"the buffer of the tf::FixedMemory is too small: it has ", detail::Decimal(buffer_.size()),
                  " bytes, and at least ", detail::Decimal(needed),
                  " are needed; with a larger one, needed_bytes() gives the exact size"});
  }

  std::span<std::byte> buffer_;
  std::size_t room_;
  /// They grow towards each other. The planner's notes then leave one free space behind, which the tensors take.
  Heap lasting_;
  Heap brief_;
  std::size_t most_extent_ = 0;
  std::size_t used_ = 0;
  mutable detail::Mutex mutex_;
};

}  // namespace typeflow
// ---- typeflow/session/bound_weights.hpp

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>


// Weights that kernels read where they lie, as in flash. No copy of them is made, not even a rearranged one.
namespace typeflow {

/// The numbers of one variable, under the key that a checkpoint would give it. It owns neither.
struct WeightView {
  std::string_view key;
  const detail::Layout* layout;
  const void* data;
};

/// `tf::weight_view<3, 2>("dense.kernel", numbers)`, for a flat array in row-major order.
template <std::size_t... Extents, dtype T, std::size_t Size>
constexpr WeightView weight_view(std::string_view key, const T (&numbers)[Size]) {
  constexpr std::size_t size = Shape<Extents...>::size;
  static_assert(Size == (size == 0 ? 1 : size), "the array must have as many elements as the shape");
  return {key, &detail::Spec<T, Shape<Extents...>>::layout, numbers};
}
template <std::size_t... Extents, dtype T, std::size_t Size>
WeightView weight_view(std::string_view, const T (&&)[Size]) = delete;

/// As `tf::constant`, but with no copy. `numbers` must outlive the node, and stay as they are.
template <std::size_t... Extents, dtype T, std::size_t Size>
auto constant_view(const T (&numbers)[Size], detail::Site site = detail::Site::current()) {
  auto constant = detail::build<detail::Constant<detail::Spec<T, Shape<Extents...>>>>(site);
  detail::attach<detail::ConstantValue>(*constant.node_).bytes =
      detail::AlignedBytes::viewing(weight_view<Extents...>({}, numbers).data);
  return constant;
}
template <std::size_t... Extents, dtype T, std::size_t Size>
void constant_view(const T (&&)[Size]) = delete;

struct BindOptions {
  /// Whether the model may have variables that no weight is given for. They stay ordinary variables.
  bool allow_missing = false;
  /// Whether there may be weights that no variable takes.
  bool allow_extra = false;
};

namespace detail {

/// Pairs variables with weights by their keys.
class Binding {
 public:
  Binding(const KeyedVariables& variables, Span<const WeightView> weights) : variables_(variables), weights_(weights) {}

  /// Every mismatch is found before the first variable is bound.
  [[gnu::cold, gnu::noinline]] void apply(State& state, BindOptions options) const {
    for (const KeyedVariable& variable : variables_) {
      if (const WeightView* const weight = weight_for(variable.key)) {
        check(state, variable, *weight);
      } else if (!options.allow_missing) {
        refuse(variable, {"has no weight; .allow_missing leaves such variables as they are"});
      }
    }
    for (const WeightView& weight : weights_) {
      if (weight_for(weight.key) != &weight) fail({"bind_weights: two weights have the key \"", weight.key, "\""});
      if (!options.allow_extra && !is_taken(weight))
        fail({"bind_weights: \"", weight.key, "\" belongs to no variable; .allow_extra skips such weights"});
    }
    for (const KeyedVariable& variable : variables_) {
      if (const WeightView* const weight = weight_for(variable.key)) state.bind(*variable.memory, weight->data);
    }
  }

 private:
  const WeightView* weight_for(std::string_view key) const {
    for (const WeightView& weight : weights_) {
      if (weight.key == key) return &weight;
    }
    return nullptr;
  }

  bool is_taken(const WeightView& weight) const {
    for (const KeyedVariable& variable : variables_) {
      if (variable.key == weight.key) return true;
    }
    return false;
  }

  void check(const State& state, const KeyedVariable& variable, const WeightView& weight) const {
    const Layout& layout = *variable.memory->type->layout;
    if (layout != *weight.layout)
      refuse(variable, {"is ", describe(layout), ", but its weight is ", describe(*weight.layout)});
    // Plans hold the address of its memory.
    if (state.knows(*variable.memory)) refuse(variable, {"is already in use; bind it first, in a new Session"});
    for (const KeyedVariable& earlier : Span(variables_.data(), std::size_t(&variable - variables_.data()))) {
      if (earlier.memory != variable.memory) {
        if (earlier.key == variable.key) refuse(variable, {"is the key of two variables; give each its own .name"});
      } else if (const WeightView* const tied = weight_for(earlier.key)) {
        if (std::memcmp(tied->data, weight.data, layout.bytes) != 0)
          refuse(variable, {"and \"", earlier.key, "\" are one variable, but have different weights"});
      }
    }
  }

  [[noreturn]] static void refuse(const KeyedVariable& variable, Pieces cause) {
    Words text = join({"bind_weights: \"", variable.key, "\" "});
    append(text, cause);
    fail({text});
  }

  const KeyedVariables& variables_;
  Span<const WeightView> weights_;
};

}  // namespace detail

/// Has `session` read the variables of `model` from `weights`, where they lie, and never assign them. It takes the
/// place of initializing or restoring. The numbers must outlive the Session and its callables.
template <detail::holds_variables Model>
void bind_weights(Session& session, const Model& model, std::span<const WeightView> weights, BindOptions options = {}) {
  detail::Binding(detail::keyed_variables(model), weights).apply(state_of(session), options);
}

}  // namespace typeflow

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
