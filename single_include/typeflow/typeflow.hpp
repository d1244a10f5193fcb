// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

// ---- typeflow/typeflow.hpp
// typeflow: a TensorFlow-style dataflow graph as a C++ type.

// ---- typeflow/core/target.hpp
// Keeps apart the code of units that are built for different instruction sets. It comes before every other header.
//
// The linker keeps one copy of each inline function and template, from whichever unit it meets first. So all of
// `detail` lies in an inline namespace that is named for the target, and a public function has the target in its symbol
// because it takes a `detail::Site` or an Expression. The types that cross between units (Array, Tensor, Variable,
// Session, Callable) have one name and one layout everywhere.
//
// Clang leaves an inline namespace out of the symbols of one that is reopened through it. So the types that every
// kernel names, and every way to a kernel, carry the target as a tag too: Pack, Mask, Spec and Site.

#include <cstdint>
#include <string_view>

#if defined(__AVX512FP16__)
#define TYPEFLOW_TARGET on_avx512fp16
#elif defined(__AVX512VBMI__)
#define TYPEFLOW_TARGET on_avx512vbmi
#elif defined(__AVX512BW__) && defined(__AVX512DQ__)
#define TYPEFLOW_TARGET on_avx512
#elif defined(__AVX512F__)
#define TYPEFLOW_TARGET on_avx512f
#elif defined(__AVX2__) && defined(__FMA__)
#define TYPEFLOW_TARGET on_avx2_fma
#elif defined(__AVX2__)
#define TYPEFLOW_TARGET on_avx2
#elif defined(__FMA__)
#define TYPEFLOW_TARGET on_avx_fma
#elif defined(__AVX__)
#define TYPEFLOW_TARGET on_avx
#elif defined(__SSE4_2__)
#define TYPEFLOW_TARGET on_sse42
#elif defined(__SSE4_1__)
#define TYPEFLOW_TARGET on_sse41
#elif defined(__SSSE3__)
#define TYPEFLOW_TARGET on_ssse3
#elif defined(__SSE2__)
#define TYPEFLOW_TARGET on_sse2
#elif defined(__ARM_FEATURE_SVE)
#define TYPEFLOW_TARGET on_sve
#elif defined(__aarch64__)
#define TYPEFLOW_TARGET on_neon
#else
#error "typeflow needs SSE2 or 64-bit NEON"
#endif

#define TYPEFLOW_QUOTE(name) #name
#define TYPEFLOW_SPELL(macro) TYPEFLOW_QUOTE(macro)
/// For those types, and for a public function that runs kernels but may be given none. typeflow.hpp undefines these
/// macros.
#define TYPEFLOW_PER_TARGET [[gnu::abi_tag(TYPEFLOW_SPELL(TYPEFLOW_TARGET))]]

namespace typeflow {

/// What a process has just one of, whatever its targets. Each is also marked visible, to reach across shared libraries.
namespace detail_global {}

// From here on, `namespace typeflow::detail` reopens this one.
inline namespace TYPEFLOW_TARGET {
namespace detail {

using namespace detail_global;

inline constexpr std::string_view target_scope = "typeflow::" TYPEFLOW_SPELL(TYPEFLOW_TARGET) "::";

}  // namespace detail
}  // namespace TYPEFLOW_TARGET

// The tag passes to whatever names an Expression, the user's own templates included.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
struct TYPEFLOW_PER_TARGET Expression;

}  // namespace typeflow
// The rest may come in any order.

// ---- typeflow/autodiff/custom_gradient.hpp

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// ---- typeflow/autodiff/steering.hpp

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/autodiff/backward_types.hpp

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

// ---- typeflow/autodiff/accumulate.hpp

#include <cstddef>
#include <cstring>
#include <string_view>

// ---- typeflow/building/elementwise.hpp

#include <concepts>
#include <cstddef>
#include <type_traits>

// ---- typeflow/building/inference.hpp

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

// ---- typeflow/building/operand.hpp

#include <type_traits>
#include <utility>

// ---- typeflow/core/array.hpp

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>

// ---- typeflow/core/array_storage.hpp

#include <cstddef>
#include <type_traits>

// ---- typeflow/core/aligned_bytes.hpp

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#endif

// ---- typeflow/core/decimal.hpp

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <string_view>


namespace typeflow::detail {

/// A number's digits, the same in every locale, held without allocating.
class Decimal {
 public:
  explicit Decimal(std::integral auto number) { write_integer(static_cast<long long>(number)); }

  /// `format` is whatever `std::to_chars` takes after the number.
  explicit Decimal(std::floating_point auto number, auto... format) { write(number, format...); }

  operator std::string_view() const { return {digits_.data(), length_}; }

  Decimal without_sign() const {
    Decimal magnitude = *this;
    if (digits_[0] == '-') std::string_view(*this).copy(magnitude.digits_.data(), --magnitude.length_, 1);
    return magnitude;
  }

 private:
  /// `std::to_chars` on integers is all inline, and slow to compile.
  [[gnu::noinline]] void write_integer(long long number) {
    length_ = static_cast<std::size_t>(std::snprintf(digits_.data(), digits_.size(), "%lld", number));
  }

  void write(auto... arguments) {
    char* const first = digits_.data();
    length_ = static_cast<std::size_t>(std::to_chars(first, first + digits_.size(), arguments...).ptr - first);
  }

  std::array<char, 32> digits_{};
  std::size_t length_ = 0;
};

}  // namespace typeflow::detail
// ---- typeflow/core/error.hpp

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>


namespace typeflow {

/// Every mistake that types cannot show. The message names the node, the cause and the remedy.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using ErrorHandler = void (*)(const Error&);

namespace detail_global {

[[gnu::visibility("default")]] inline std::atomic<ErrorHandler> error_handler{nullptr};

}  // namespace detail_global

namespace detail {

using Pieces = std::initializer_list<std::string_view>;

/// Kept out of line, since `std::string`'s inlined appends are slow to compile.
[[gnu::noinline]] inline void append(std::string& text, Pieces pieces) {
  for (const std::string_view piece : pieces) text.append(piece);
}

[[gnu::noinline]] inline std::string join(Pieces pieces) {
  std::string text;
  append(text, pieces);
  return text;
}

/// The one place that throws.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(Pieces message) {
  const Error error(join(message));
  if (const ErrorHandler handler = error_handler) handler(error);
#ifdef __cpp_exceptions
  throw Error(error);
#else
  std::fprintf(stderr, "typeflow: %s\n", error.what());
  std::abort();
#endif
}

}  // namespace detail

/// Has `handler` see every error first, on the thread where it arises, and returns the handler before it. If `handler`
/// returns, the error is thrown or, in a build with no exceptions, printed before the program aborts.
inline ErrorHandler set_error_handler(ErrorHandler handler) { return detail::error_handler.exchange(handler); }

}  // namespace typeflow

namespace typeflow::detail {

/// A cache line, which is also the widest vector.
inline constexpr std::size_t buffer_alignment = 64;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Buffers of a page or more start on one. A processor takes a load for dependent on an earlier store whose address is
/// equal modulo a page, which slows a loop by up to a third when its output starts a few cache lines past an input.
constexpr std::size_t alignment_for(std::size_t bytes) {
  constexpr std::size_t page = 4096;
  return bytes < page ? buffer_alignment : bytes < huge_page ? page : huge_page;
}

/// Uninitialized heap memory, aligned for its size.
class AlignedBytes {
 public:
  AlignedBytes() = default;

  [[gnu::noinline]] explicit AlignedBytes(std::size_t bytes)
      : alignment_(std::align_val_t{alignment_for(bytes)}), data_(::operator new(bytes, alignment_, std::nothrow)) {
    if (data_ == nullptr) fail({"out of memory: cannot allocate ", Decimal(bytes), " bytes for tensors"});
#ifdef __linux__
    // Walking down the columns of a large matrix touches more small pages than the processor can remember.
    if (bytes >= huge_page) ::madvise(data_, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  }

  AlignedBytes(const void* source, std::size_t bytes) : AlignedBytes(bytes) {
    if (bytes != 0) std::memcpy(data_, source, bytes);
  }

  AlignedBytes(AlignedBytes&& other) noexcept
      : alignment_(other.alignment_), data_(std::exchange(other.data_, nullptr)) {}
  AlignedBytes& operator=(AlignedBytes&& other) noexcept {
    std::swap(alignment_, other.alignment_);
    std::swap(data_, other.data_);
    return *this;
  }
  ~AlignedBytes() { ::operator delete(data_, alignment_); }

  void* data() const { return data_; }

  /// Where the address is kept, so that a plan can refer to memory before it is allocated.
  void* const* cell() const { return &data_; }

 private:
  std::align_val_t alignment_{buffer_alignment};
  void* data_ = nullptr;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

template <class T, std::size_t Size>
struct InlineStorage {
  T elements[Size == 0 ? 1 : Size];

  constexpr T* data() { return elements; }
  constexpr const T* data() const { return elements; }
};

template <class T, std::size_t Size>
class HeapStorage {
 public:
  HeapStorage() : bytes_(Size * sizeof(T)) {}
  HeapStorage(const HeapStorage& other) : bytes_(other.data(), Size * sizeof(T)) {}
  HeapStorage(HeapStorage&&) noexcept = default;
  HeapStorage& operator=(HeapStorage&&) noexcept = default;
  ~HeapStorage() = default;

  /// Reuses the memory, unless it was moved away, so that copying a result out of a prepared call does not allocate.
  HeapStorage& operator=(const HeapStorage& other) {
    if (this == &other) return *this;
    if (data() == nullptr) bytes_ = AlignedBytes(Size * sizeof(T));
    std::memcpy(data(), other.data(), Size * sizeof(T));
    return *this;
  }

  T* data() { return static_cast<T*>(bytes_.data()); }
  const T* data() const { return static_cast<const T*>(bytes_.data()); }

 private:
  AlignedBytes bytes_;
};

/// Larger Arrays live on the heap, so that a model's worth of them fits on a small stack.
inline constexpr std::size_t largest_inline_array_bytes = 512;

template <class T, std::size_t Size>
using ArrayStorage =
    std::conditional_t<Size * sizeof(T) <= largest_inline_array_bytes, InlineStorage<T, Size>, HeapStorage<T, Size>>;

}  // namespace typeflow::detail
// ---- typeflow/core/dtype.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>


namespace typeflow {

/// The element types of tensors.
template <class T>
concept dtype = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
                std::same_as<T, std::int64_t> || std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t> ||
                std::same_as<T, bool>;

namespace detail {

/// A dtype as a value. `none` belongs to nodes that yield nothing, whose C++ dtype is `void`.
enum class Dtype : std::uint8_t { none, float32, float64, int32, int64, int8, uint8, boolean };

template <class T>
inline constexpr Dtype dtype_code = Dtype::none;
template <>
inline constexpr Dtype dtype_code<float> = Dtype::float32;
template <>
inline constexpr Dtype dtype_code<double> = Dtype::float64;
template <>
inline constexpr Dtype dtype_code<std::int32_t> = Dtype::int32;
template <>
inline constexpr Dtype dtype_code<std::int64_t> = Dtype::int64;
template <>
inline constexpr Dtype dtype_code<std::int8_t> = Dtype::int8;
template <>
inline constexpr Dtype dtype_code<std::uint8_t> = Dtype::uint8;
template <>
inline constexpr Dtype dtype_code<bool> = Dtype::boolean;

template <class T>
inline constexpr std::size_t element_bytes = sizeof(T);
template <>
inline constexpr std::size_t element_bytes<void> = 0;

/// TensorFlow's name for a dtype.
constexpr std::string_view name_of(Dtype code) {
  constexpr const char* names[] = {"none", "float32", "float64", "int32", "int64", "int8", "uint8", "bool"};
  return names[static_cast<std::size_t>(code)];
}

/// Calls `visitor(T{})` for the C++ type of `code`, which is not `none`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(Dtype code, Visitor&& visitor) {
  switch (code) {
    case Dtype::float32:
      return visitor(float{});
    case Dtype::float64:
      return visitor(double{});
    case Dtype::int32:
      return visitor(std::int32_t{});
    case Dtype::int64:
      return visitor(std::int64_t{});
    case Dtype::int8:
      return visitor(std::int8_t{});
    case Dtype::uint8:
      return visitor(std::uint8_t{});
    default:
      return visitor(bool{});
  }
}

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/core/number.hpp

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>


namespace typeflow::detail {

/// A plain C++ number. It has no dtype of its own, and takes that of the tensor it meets.
template <class N>
concept number = std::is_arithmetic_v<N>;

/// Whether a number of type `N` can stand for a `T`: no fraction becomes an integer, and bools keep to themselves.
template <class N, class T>
concept number_for = number<N> && dtype<T> && (std::same_as<N, bool> == std::same_as<T, bool>) &&
                     (std::integral<N> || std::floating_point<T>);

/// The dtype of a number that meets no tensor.
template <number N>
using NaturalDtype =
    std::conditional_t<dtype<N>, N,
                       std::conditional_t<std::floating_point<N>, double,
                                          std::conditional_t<(sizeof(N) < 4), std::int32_t, std::int64_t>>>;

/// Throws rather than wrap, since `bytes < 300` would otherwise mean `bytes < 44`.
template <class T, number_for<T> N>
constexpr T convert_number(N value) {
  if constexpr (std::integral<T> && !std::same_as<T, N>) {
    if (!std::in_range<T>(+value)) {
      fail({"the number ", Decimal(value), " does not fit in ", name_of(dtype_code<T>),
            "; tf::cast the tensor to a wider dtype"});
    }
  }
  return static_cast<T>(value);
}

}  // namespace typeflow::detail
// ---- typeflow/core/shape.hpp

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>


namespace typeflow {
namespace detail {

inline constexpr std::size_t max_rank = 32;

/// A shape as a value, so that shape rules are ordinary `constexpr` code. `to_shape` turns it back into a type.
struct Dims {
  std::size_t rank = 0;
  std::size_t extents[max_rank]{};

  constexpr Dims() = default;
  constexpr Dims(std::initializer_list<std::size_t> list) {
    for (const std::size_t extent : list) push_back(extent);
  }

  constexpr void push_back(std::size_t extent) { extents[rank++] = extent; }
  constexpr std::size_t& operator[](std::size_t axis) { return extents[axis]; }
  constexpr std::size_t operator[](std::size_t axis) const { return extents[axis]; }
  constexpr const std::size_t* begin() const { return extents; }
  constexpr const std::size_t* end() const { return extents + rank; }

  /// The product of the extents of axes `[first, last)`.
  constexpr std::size_t size(std::size_t first = 0, std::size_t last = max_rank) const {
    std::size_t product = 1;
    for (std::size_t axis = first; axis < last && axis < rank; ++axis) product *= extents[axis];
    return product;
  }

  /// How many elements apart two neighbours along `axis` lie.
  constexpr std::size_t stride(std::size_t axis) const { return size(axis + 1); }

  friend constexpr bool operator==(const Dims&, const Dims&) = default;
};

/// Whether the bytes of a tensor of the widest dtype can be counted.
constexpr bool is_addressable(std::initializer_list<std::size_t> extents) {
  std::size_t room = PTRDIFF_MAX / sizeof(double);
  for (const std::size_t extent : extents) room /= extent == 0 ? 1 : extent;
  return room != 0;
}

}  // namespace detail

/// The extents of a row-major tensor. `Shape<>` is a scalar's.
template <std::size_t... Extents>
struct Shape {
  static_assert(sizeof...(Extents) <= detail::max_rank, "a tensor has at most 32 axes");
  static_assert(detail::is_addressable({Extents...}), "the size of this shape overflows");

  static constexpr std::size_t rank = sizeof...(Extents);
  static constexpr std::size_t size = (std::size_t{1} * ... * Extents);
  static constexpr std::array<std::size_t, rank> extents{Extents...};
};

namespace detail {

template <class S>
inline constexpr Dims dims_of;
template <std::size_t... Extents>
inline constexpr Dims dims_of<Shape<Extents...>>{Extents...};

template <std::size_t... Extents>
constexpr std::size_t flat_index(Shape<Extents...>, auto... indices) {
  std::size_t index = 0;
  ((index = index * Extents + static_cast<std::size_t>(indices)), ...);
  return index;
}

template <Dims D>
constexpr auto to_shape() {
  return []<std::size_t... Axes>(std::index_sequence<Axes...>) {
    return Shape<D[Axes]...>{};
  }(std::make_index_sequence<D.rank>{});
}

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/core/spec.hpp

#include <cstddef>
#include <string>


namespace typeflow::detail {

/// A dtype and a shape as a value, for code that is not a template.
struct Layout {
  Dtype dtype;
  std::size_t rank;
  const std::size_t* extents;
  std::size_t size;
  std::size_t bytes;
};

/// A dtype and a shape as a type: all that shape rules and kernels know of a tensor.
template <class T, class S>
struct TYPEFLOW_PER_TARGET Spec {
  using dtype = T;
  using shape = S;
  static constexpr Layout layout{dtype_code<T>, S::rank, dims_of<S>.extents, S::size, S::size* element_bytes<T>};
};

/// The result of a shape rule that was worked out as a value.
template <class T, Dims D>
constexpr auto to_spec() {
  return Spec<T, decltype(to_shape<D>())>{};
}

/// The spec of a node that is run only for its effects.
using NoValue = Spec<void, Shape<>>;

/// `float32 [2,3]`
[[gnu::noinline]] inline std::string describe(const Layout& layout) {
  std::string text = join({name_of(layout.dtype), " ["});
  for (std::size_t axis = 0; axis < layout.rank; ++axis)
    append(text, {axis == 0 ? "" : ",", Decimal(layout.extents[axis])});
  append(text, {"]"});
  return text;
}

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

/// Asks for an Array that a kernel is about to fill.
struct Uninitialized {};

/// A container or a view of `T`s that knows its size.
template <class Range, class T>
concept range_of = requires(const Range& range) {
  std::size(range);
  requires std::same_as<std::iter_value_t<decltype(std::begin(range))>, T>;
};

}  // namespace detail

/// Numbers in memory, row-major. An operation on Arrays alone runs at once.
template <dtype T, std::size_t... Extents>
class Array {
 public:
  using value_type = T;
  using dtype = T;
  using shape = Shape<Extents...>;

  /// All zeros.
  TYPEFLOW_PER_TARGET constexpr Array() {
    for (T& element : *this) element = T{};
    if constexpr (shape::size == 0) *data() = T{};
  }

  /// Every element, flat.
  template <detail::number_for<T>... Numbers>
    requires(sizeof...(Numbers) == shape::size && shape::size > 0)
  TYPEFLOW_PER_TARGET constexpr Array(Numbers... elements) {
    T* next = data();
    ((*next++ = detail::convert_number<T>(elements)), ...);
  }

  /// A copy of a flat container, which must hold exactly `size()` elements.
  template <detail::range_of<T> Range>
  TYPEFLOW_PER_TARGET explicit Array(const Range& range) {
    if (std::size(range) != size()) {
      detail::fail({"an Array of ", detail::describe(detail::Spec<T, shape>::layout), " holds ",
                    detail::Decimal(size()), " elements, but was given ", detail::Decimal(std::size(range))});
    }
    T* next = data();
    for (const T element : range) *next++ = element;
  }

  explicit Array(detail::Uninitialized) {
    if constexpr (shape::size == 0) *data() = T{};  // No kernel writes the spare element, but a copy reads it.
  }

  static constexpr std::size_t size() { return shape::size; }
  constexpr T* data() { return storage_.data(); }
  constexpr const T* data() const { return storage_.data(); }
  constexpr T* begin() { return data(); }
  constexpr const T* begin() const { return data(); }
  constexpr T* end() { return data() + size(); }
  constexpr const T* end() const { return data() + size(); }

  /// One index for each axis, unchecked.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == shape::rank)
  constexpr T& operator()(Indices... indices) {
    return data()[detail::flat_index(shape{}, indices...)];
  }
  template <std::integral... Indices>
    requires(sizeof...(Indices) == shape::rank)
  constexpr const T& operator()(Indices... indices) const {
    return data()[detail::flat_index(shape{}, indices...)];
  }

  /// A flat index, unchecked.
  constexpr T& operator[](std::integral auto index) { return data()[index]; }
  constexpr const T& operator[](std::integral auto index) const { return data()[index]; }

  constexpr operator T() const
    requires(shape::rank == 0)
  {
    return *data();
  }

  /// Whether all elements are equal. Deduced, so that `scalar == 5` compares elements instead of converting the 5.
  template <std::same_as<Array> Other>
  constexpr bool operator==(const Other& other) const {
    for (std::size_t i = 0; i != size(); ++i) {
      if (data()[i] != other.data()[i]) return false;
    }
    return true;
  }

 private:
  detail::ArrayStorage<T, shape::size> storage_;
};

namespace detail {

template <class X>
inline constexpr bool is_array = false;
template <class T, std::size_t... Extents>
inline constexpr bool is_array<Array<T, Extents...>> = true;

template <class X>
concept array = is_array<X>;

template <class T, std::size_t... Extents>
Array<T, Extents...> array_with(Spec<T, Shape<Extents...>>);

template <class S>
using ArrayOf = decltype(array_with(S{}));

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/core/structure.hpp

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>


// A structure is one leaf, or a std::tuple of structures: what users pass for Python's nested lists of tensors.
namespace typeflow::detail {

namespace hana = boost::hana;

template <class X>
inline constexpr bool is_tuple = false;
template <class... Xs>
inline constexpr bool is_tuple<std::tuple<Xs...>> = true;

template <class X>
concept tuple = is_tuple<X>;

constexpr auto joined() { return hana::basic_tuple<>{}; }

template <class... Pointers>
constexpr auto joined(const hana::basic_tuple<Pointers...>& first, const auto&... rest) {
  return hana::unpack(joined(rest...), [&](auto*... later) {
    return hana::unpack(first, [&](auto*... earlier) { return hana::make_basic_tuple(earlier..., later...); });
  });
}

/// Pointers to the leaves, depth first, in a flat Hana tuple.
template <class X>
constexpr auto leaves(X& structure) {
  if constexpr (tuple<std::remove_const_t<X>>) {
    return std::apply([](auto&... parts) { return joined(leaves(parts)...); }, structure);
  } else {
    return hana::make_basic_tuple(&structure);
  }
}

/// Calls `visit` on each leaf, depth first.
template <class X>
void for_each_leaf(X& structure, const auto& visit) {
  if constexpr (tuple<std::remove_const_t<X>>) {
    std::apply([&](auto&... parts) { (for_each_leaf(parts, visit), ...); }, structure);
  } else {
    visit(structure);
  }
}

/// The same structure with each leaf replaced by `function(leaf)`, called in order.
template <class X, class Function>
auto map_leaves(const X& structure, const Function& function) {
  if constexpr (tuple<X>) {
    return std::apply(
        [&](const auto&... parts) {
          return std::tuple<decltype(map_leaves(parts, function))...>{map_leaves(parts, function)...};
        },
        structure);
  } else {
    return function(structure);
  }
}

/// As `map_leaves`, over two structures of one form. A tuple of one matches a bare leaf, as in TensorFlow.
template <class X, class Y, class Function>
auto zip_leaves(const X& left, const Y& right, const Function& function) {
  if constexpr (tuple<X> && tuple<Y>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<decltype(zip_leaves(std::get<I>(left), std::get<I>(right), function))...>{
          zip_leaves(std::get<I>(left), std::get<I>(right), function)...};
    }(std::make_index_sequence<std::tuple_size_v<X>>{});
  } else if constexpr (tuple<X>) {
    return zip_leaves(std::get<0>(left), right, function);
  } else if constexpr (tuple<Y>) {
    return zip_leaves(left, std::get<0>(right), function);
  } else {
    return function(left, right);
  }
}

template <class... Xs>
struct TypeList {
  static constexpr std::size_t size = sizeof...(Xs);
};

template <class... Xs, class... Ys>
TypeList<Xs..., Ys...> operator+(TypeList<Xs...>, TypeList<Ys...>);

template <class X>
struct Flattened : std::type_identity<TypeList<X>> {};
template <class... Xs>
struct Flattened<std::tuple<Xs...>>
    : std::type_identity<decltype((TypeList<>{} + ... + typename Flattened<std::remove_cvref_t<Xs>>::type{}))> {};

/// The types of the leaves of all of `Xs`.
template <class... Xs>
using LeafTypes = typename Flattened<std::tuple<Xs...>>::type;

}  // namespace typeflow::detail
// ---- typeflow/graph/expression.hpp

#include <cstdint>
#include <type_traits>
#include <utility>

// ---- typeflow/graph/node.hpp

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

// ---- typeflow/core/origin.hpp

#include <source_location>
#include <string>
#include <string_view>


namespace typeflow::detail {

/// A line of the user's program. An operator cannot capture one, and passes `Site{}`.
/// It is a type of ours so that whatever takes one is compiled for each target.
struct TYPEFLOW_PER_TARGET Site : std::source_location {
  static constexpr Site current(std::source_location here = std::source_location::current()) { return {here}; }
};

/// What a message calls a node.
struct Origin {
  std::string_view op;
  std::string name;
  Site site;
  /// False for an operator, whose site is that of an operand.
  bool has_own_site = true;
  /// The name scopes around it, each followed by a slash.
  std::string name_scope{};
  /// In a backward pass: the title of the forward node whose derivative it belongs to.
  std::string gradient_of{};
};

/// `log "loss/entropy"`, `log in "loss/"` or `multiply in the gradient of log`.
[[gnu::noinline]] inline std::string title_of(const Origin& origin) {
  std::string text = join({origin.op});
  if (!origin.name.empty()) {
    append(text, {" \"", origin.name_scope, origin.name, "\""});
  } else if (!origin.gradient_of.empty()) {
    append(text, {origin.op == "gradient" ? " of " : " in the gradient of ", origin.gradient_of});
  } else if (!origin.name_scope.empty()) {
    append(text, {" in \"", origin.name_scope, "\""});
  }
  return text;
}

/// `Print "y" (model.cpp:12)`, less whatever is unknown.
[[gnu::noinline]] inline std::string describe(const Origin& origin) {
  std::string text = title_of(origin);
  if (origin.site.line() != 0) append(text, {" (", origin.site.file_name(), ":", Decimal(origin.site.line()), ")"});
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_at(const Origin& origin, Pieces cause) {
  std::string text = describe(origin);
  append(text, {": "});
  append(text, cause);
  fail({text});
}

}  // namespace typeflow::detail
// ---- typeflow/graph/globals.hpp

#include <atomic>
#include <cstdint>


namespace typeflow {
namespace detail {

class Context;
struct Node;

}  // namespace detail

namespace detail_global {

[[gnu::visibility("default")]] inline std::atomic<std::uint64_t> last_serial{0};

[[gnu::visibility("default")]] inline thread_local const detail::Context* innermost_context = nullptr;

/// Told of each action that dies before any plan has needed it. debug.hpp sets it as the program starts.
[[gnu::visibility("default")]] inline void (*on_dropped_action)(const detail::Node&) = nullptr;

}  // namespace detail_global

namespace detail {

/// Remembers which `last_serial` its maker saw. Numbers from two counters would take one node for another, in silence.
class SerialSource {
 public:
  void check() const {
    if (counter_ == &last_serial) return;
    fail(
        {"a node or a Session came from a shared library that has its own copy of typeflow's globals; link the "
         "program with -rdynamic, and the library without -Bsymbolic or a version script that hides them"});
  }

 private:
  const void* counter_ = &last_serial;
};

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/graph/node_type.hpp

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

// ---- typeflow/graph/digest.hpp

#include <cstdint>
#include <string_view>


namespace typeflow::detail {

/// 128 bits that stand for a graph type, or for a list of serial numbers.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// The digest of this one followed by `word`. Each half depends on every bit of both.
  constexpr Digest then(std::uint64_t word) const {
    const std::uint64_t first = scramble(high + word + 0x9e3779b97f4a7c15) ^ low;
    return {scramble(first) + high, first};
  }
  constexpr Digest then(Digest other) const { return then(other.high).then(other.low); }

  friend constexpr bool operator==(Digest a, Digest b) { return a.high == b.high && a.low == b.low; }
  friend constexpr bool operator<(Digest a, Digest b) { return a.high != b.high ? a.high < b.high : a.low < b.low; }

 private:
  /// The finalizer of SplitMix64.
  static constexpr std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }
};

constexpr Digest digest_of(std::string_view text) {
  Digest digest;
  std::uint64_t word = 0;
  for (const char character : text) {
    word = word << 8U | static_cast<unsigned char>(character);
    if (word >> 56U == 0) continue;
    digest = digest.then(word);
    word = 0;
  }
  return digest.then(word);
}

}  // namespace typeflow::detail

namespace typeflow::detail {

/// The ways in which one operation can run inside the kernel of another.
enum class Fusing : std::uint8_t {
  none,
  /// Element by element, as the kernel reads it.
  elementwise,
  /// By reading its operand with the last two axes exchanged.
  transposition,
  /// As a product, whose kernel then applies the other operation to each result.
  product,
};

/// What `Operation::pullback` is until an operation hides it with a function.
struct NoDerivative {
  /// Ends the error for a gradient that would have to pass through the operation.
  std::string_view excuse;
};

/// The base of every operation. Passes ask these questions and know no operation by name; an operation answers by
/// hiding a default. It also gives `name` and `infer`, and `kernel`, `plan` or both: see docs/adding-an-operation.md.
struct Operation {
  /// It prints, assigns, reads a variable, draws random numbers or can fail, so it runs exactly once, in build order.
  static constexpr bool is_effect = false;
  /// It is built for what it does, as a Print or an assignment is, so a user will ask why it did not run.
  static constexpr bool is_action = false;
  /// How it can run inside the kernel of a node that uses it.
  static constexpr Fusing fuses_as = Fusing::none;
  /// Which operands its own kernel can take in.
  static constexpr Fusing fuses = Fusing::none;
  /// Roughly, the instructions that one vector takes.
  static constexpr std::size_t cost = 1;
  /// Operands from this one on are only made to run. Their values are not used.
  static constexpr std::size_t first_control_operand = SIZE_MAX;
  /// The name that it is fed by, for a placeholder.
  static constexpr std::string_view feed_name{};
  /// A run that reaches it cannot do without a feed.
  static constexpr bool needs_feed = false;
  /// It stands for an argument of a `tf::function`.
  static constexpr bool starts_trace = false;
  /// It hides such arguments from the nodes that use it.
  static constexpr bool ends_trace = false;
  /// Dropping it is no mistake, wherever it is built.
  static constexpr bool is_droppable = false;
  /// Its derivative: see building/pullback.hpp. Asking for a gradient through an operation without one is an error.
  static constexpr NoDerivative pullback{
      "has no derivative; give its operation a pullback, or use tf::custom_gradient"};
  /// Its pullback only applies operations to its arguments, so one compiled copy serves all nodes of equal specs.
  static constexpr bool has_plain_pullback = true;
  /// False where the gradient stops on purpose, as TensorFlow's does at `floor`.
  static constexpr bool passes_gradient(std::size_t /*operand*/) { return true; }
  /// It holds one value of a loop from iteration to iteration.
  static constexpr bool is_loop_variable = false;
  /// It is a part of a branch or a loop, which a backward pass needs in order to go the same way.
  static constexpr bool steers = false;
  /// A plain number in this position takes the dtype that the other operands share.
  static constexpr bool shares_dtype(std::size_t /*operand*/) { return true; }
};

/// There is one for each instruction set in each program or shared library, as there may be of any `op_info`.
TYPEFLOW_PER_TARGET [[gnu::visibility("hidden")]] inline constexpr char this_home = 0;

/// An operation's answers as a value.
struct OpInfo {
  std::string_view name;
  std::string_view feed_name;
  std::size_t cost;
  std::size_t first_control_operand;
  bool is_effect;
  bool is_action;
  Fusing fuses_as;
  Fusing fuses;
  bool needs_feed;
  /// Null if it has a derivative.
  const NoDerivative* no_derivative;
  bool has_derivative;
  bool is_loop_variable;
  bool steers;
  /// `passes_gradient` for each operand. Those beyond the last bit share it.
  std::uint64_t gradient_operands;
  const char* home = &this_home;

  constexpr bool passes_gradient(std::size_t operand) const {
    return (gradient_operands >> (operand < 63 ? operand : 63)) % 2 != 0;
  }

  constexpr bool can_be_epilogue() const { return fuses_as == Fusing::elementwise && !is_effect; }

  /// An effect must happen exactly once, so it never runs inside another node's kernel.
  constexpr bool can_take_in(const OpInfo& operand) const {
    if (operand.fuses_as == Fusing::product) return can_be_epilogue();
    return fuses != Fusing::none && fuses == operand.fuses_as && !operand.is_effect;
  }
};

template <class Op>
concept lacks_derivative = std::is_same_v<decltype(Op::pullback), const NoDerivative>;

template <class Op>
inline constexpr const NoDerivative* no_derivative_of = nullptr;
template <lacks_derivative Op>
inline constexpr const NoDerivative* no_derivative_of<Op> = &Op::pullback;

template <class Op>
constexpr std::uint64_t gradient_operands() {
  std::uint64_t bits = 0;
  for (std::size_t operand = 0; operand < 64; ++operand) bits |= std::uint64_t{Op::passes_gradient(operand)} << operand;
  return bits;
}

/// Its address identifies the operation, among those of one `home`.
template <class Op>
inline constexpr OpInfo op_info{Op::name,
                                Op::feed_name,
                                Op::cost,
                                Op::first_control_operand,
                                Op::is_effect,
                                Op::is_action,
                                Op::fuses_as,
                                Op::fuses,
                                Op::needs_feed,
                                no_derivative_of<Op>,
                                !lacks_derivative<Op>,
                                Op::is_loop_variable,
                                Op::steers,
                                gradient_operands<Op>()};

/// A graph type as a value that points to its operands' values, so that whole-graph analysis is `constexpr` code.
struct NodeType {
  Digest digest;
  const OpInfo* op;
  const Layout* layout;
  const NodeType* const* operands;
  std::size_t arity;
  /// It depends on an argument of a `tf::function`.
  bool is_traced;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

struct Node;
struct Recipes;
struct Scope;
using NodePtr = std::shared_ptr<Node>;
using ScopePtr = std::shared_ptr<Scope>;

/// Whatever is owned without its type being known: a constant's numbers, a Print's options, a cached plan.
struct Payload {
  Payload() = default;
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  virtual ~Payload() = default;
};

/// A branch, or a part of a loop. Its nodes run only when `guard`, if it has one, equals `when`.
struct Scope {
  ScopePtr parent;
  NodePtr guard;
  bool when = true;
  /// A loop is two scopes: one for its variables and condition, which has these set, and in it a guarded one for its
  /// body.
  bool repeats = false;
  std::weak_ptr<Node> loop_end{};
  /// How often the body runs, or SIZE_MAX if only a run can tell.
  std::size_t iterations = SIZE_MAX;
  /// In a backward pass: the forward scope that this one retraces, and whose nodes it may use.
  ScopePtr retraces{};
};

/// Whether `inner` is `outer` or lies inside it. Null is the outermost scope.
inline bool encloses(const Scope* outer, const Scope* inner) {
  while (inner != nullptr && inner != outer) inner = inner->parent.get();
  return inner == outer;
}

/// The scope that is `inner` or around it, and retraces `forward`. Null if there is none.
inline const Scope* retracing(const Scope* forward, const Scope* inner) {
  while (inner != nullptr && (!inner->retraces || inner->retraces.get() != forward)) inner = inner->parent.get();
  return inner;
}

/// One node of a graph, whatever its C++ type. It owns its inputs, and only its labels change once it is built.
struct Node : std::enable_shared_from_this<Node> {
  const NodeType* type = nullptr;
  /// The operation as the unit that built the node saw it. See `Demand::check_operation`.
  const OpInfo* op = nullptr;
  /// Its identity, and its place in the order of effects.
  std::uint64_t serial = 0;
  SerialSource serial_source;
  ScopePtr scope;
  Origin origin;
  /// The operands that its type names, then any that are known only at run time.
  std::vector<NodePtr> inputs;
  std::unique_ptr<Payload> attributes;
  /// Where a type was erased: the kernels for this node and for everything above it.
  const Recipes* recipes = nullptr;
  /// For the debugger: a list of `Label`s, and whether any plan has needed it.
  std::unique_ptr<Payload> labels;
  std::atomic<bool> was_needed{false};
  Node* next_to_destroy = nullptr;

  template <class Attributes>
  Attributes& as() const {
    return static_cast<Attributes&>(*attributes);
  }
};

/// Destroys the nodes that die with `node` one after another, since recursion would overflow the stack on a long chain.
[[gnu::noinline]] inline void destroy_node(Node* node) {
  thread_local Node* waiting = nullptr;
  thread_local bool draining = false;
  if (node->op->is_action && !node->was_needed && on_dropped_action != nullptr) on_dropped_action(*node);
  node->next_to_destroy = std::exchange(waiting, node);
  if (std::exchange(draining, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next_to_destroy);
  draining = false;
}

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

/// What every expression holds: a share of its node. Copying and dropping one are kept out of line, or they would be
/// most of the code that building a graph compiles to.
struct Handle {
  Handle(NodePtr&& node) : node_(std::move(node)) {}
  [[gnu::noinline]] Handle(const Handle&) = default;
  Handle(Handle&&) noexcept = default;
  [[gnu::noinline]] Handle& operator=(const Handle&) = default;
  [[gnu::noinline]] Handle& operator=(Handle&&) noexcept = default;
  [[gnu::noinline]] ~Handle() = default;

  NodePtr node_;

  __attribute__((
      unavailable("a node has no value until it runs; branch with tf::cond, and compare with tf::equal"))) explicit
  operator bool() const;
};

/// The part of an expression that is the same for every graph of one dtype and shape.
template <class T, class S>
struct Typed : Handle {
  using dtype = T;
  using shape = S;
};

/// The lowest bit of a type's digest says that a node of that type may be dropped.
constexpr bool is_droppable(std::uint64_t low) { return low % 2 != 0; }

}  // namespace detail

/// A node of dtype `T` and shape `S`. The two numbers are a digest of the whole graph above it, so write `auto`.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
struct [[nodiscard(
    "a node runs only if a fetch depends on it, so a dropped Print will not print; "
    "use its result, fetch it, or pass it to tf::control_dependencies")]] Expression : detail::Typed<T, S> {
  __attribute__((unavailable(
      "each graph has its own type; to reassign, declare the variable as a tf::Tensor<dtype, dims...>"))) void
  operator=(const detail::Typed<T, S>&);
};

/// A node inside a `tf::function`, which runs its effects even if they are dropped.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
  requires(detail::is_droppable(Low))
struct Expression<T, S, High, Low> : detail::Typed<T, S> {};

namespace detail {

/// Also takes a Tensor to the Expression that it derives from.
template <class T, class S, std::uint64_t High, std::uint64_t Low>
Expression<T, S, High, Low> expression_base(const Expression<T, S, High, Low>&);

template <class X>
concept expression = std::is_base_of_v<Handle, X>;

template <class X>
using SpecOf = Spec<typename X::dtype, typename X::shape>;

}  // namespace detail
}  // namespace typeflow

// What an operation accepts.
namespace typeflow::detail {

/// The base of `tf::Variable`, which becomes a node each time it is used.
struct VariableBase {};

template <class X>
concept variable = std::is_base_of_v<VariableBase, X>;

template <class X>
concept node_like = expression<X> || variable<X>;

template <class X>
concept tensor_like = node_like<X> || array<X>;

template <class X>
concept operand = tensor_like<X> || number<X>;

template <class List>
inline constexpr bool all_operands = false;
template <operand... Xs>
inline constexpr bool all_operands<TypeList<Xs...>> = true;

/// An operand, or nested tuples of them.
template <class X>
concept operands = all_operands<LeafTypes<X>>;

template <class List>
inline constexpr bool any_node = false;
template <class... Xs>
inline constexpr bool any_node<TypeList<Xs...>> = (node_like<Xs> || ...);

template <class List>
inline constexpr bool all_arrays = false;
template <array... Xs>
inline constexpr bool all_arrays<TypeList<Xs...>> = true;

template <tensor_like X>
SpecOf<X> kind_of(const X&);
template <number N>
N kind_of(const N&);

/// All that matters of an operand to a shape rule: its Spec or, for a plain number, its C++ type.
template <class X>
using KindOf = decltype(detail::kind_of(std::declval<const X&>()));

template <class T, class S>
Spec<T, S> spec_alone(Spec<T, S>);
template <number N>
Spec<NaturalDtype<N>, Shape<>> spec_alone(N);

/// The spec of an operand that meets no other.
template <class X>
using SpecAlone = decltype(detail::spec_alone(KindOf<X>{}));

/// The node that `x` is, as a feed or a gradient names it: for a variable its memory, and not a read of it.
template <node_like X>
const auto& own_node(const X& x) {
  if constexpr (variable<X>) {
    return memory_of(x);
  } else {
    return static_cast<const decltype(detail::expression_base(x))&>(x);
  }
}

template <class X>
using OwnNodeOf = std::remove_cvref_t<decltype(detail::own_node(std::declval<const X&>()))>;

}  // namespace typeflow::detail

// How a mistake becomes one short error on the user's line.
//
// An operation's `infer` returns the Spec of its result, or a `Refusal` that holds a struct which is never defined and
// whose name is the message. Each public function has two overloads: the real one, constrained by `accepts`, and a bare
// declaration that returns `Mistake`. Calling the second fails at the call, since its return type is incomplete, and
// nothing in the library is instantiated.
namespace typeflow::detail {

template <class Message>
struct Refusal {
  using message = Message;
};

template <class Verdict>
concept refusal = requires { typename Verdict::message; };

/// The first of the verdicts that is a refusal, or else the last.
template <class First, class... Rest>
constexpr auto first_refusal(First first, Rest... rest) {
  if constexpr (refusal<First> || sizeof...(Rest) == 0) {
    return first;
  } else {
    return first_refusal(rest...);
  }
}

struct Accepted {};

template <bool Holds, class Message>
using Require = std::conditional_t<Holds, Accepted, Refusal<Message>>;

template <class Number, class Dtype>
struct plain_number_cannot_take_the_tensors_dtype;

template <class Op, class Indices, class... Kinds>
struct Inference;

template <class Op, std::size_t... I, class... Kinds>
struct Inference<Op, std::index_sequence<I...>, Kinds...> {
  /// The operand whose dtype plain numbers take: the first tensor, or else the first fraction, or else the first.
  static constexpr std::size_t leader() {
    constexpr int claims[] = {(!Op::shares_dtype(I) ? 0 : !number<Kinds> ? 3 : std::floating_point<Kinds> ? 2 : 1)...};
    std::size_t best = 0;
    for (std::size_t i = 0; i < sizeof...(I); ++i) best = claims[i] > claims[best] ? i : best;
    return best;
  }

  template <class Kind>
  using Alone = decltype(spec_alone(Kind{}));
  using Shared = Spec<typename Alone<std::tuple_element_t<leader(), std::tuple<Kinds...>>>::dtype, Shape<>>;

  template <std::size_t Index, class Kind>
  using Resolved = std::conditional_t<number<Kind> && Op::shares_dtype(Index), Shared, Alone<Kind>>;

  template <class Kind, class T>
  using NumberFits = Require<!number<Kind> || number_for<Kind, T>, plain_number_cannot_take_the_tensors_dtype<Kind, T>>;

  using dtypes = TypeList<typename Resolved<I, Kinds>::dtype...>;
  using verdict = decltype(first_refusal(NumberFits<Kinds, typename Resolved<I, Kinds>::dtype>{}...,
                                         Op::infer(Resolved<I, Kinds>{}...)));
};

template <class Op, class... Xs>
using InferenceFor = Inference<Op, std::index_sequence_for<Xs...>, KindOf<Xs>...>;

/// The Spec of `Op` on operands of the C++ types `Xs`, or a Refusal.
template <class Op, class... Xs>
using Verdict = typename InferenceFor<Op, Xs...>::verdict;

template <class Op, class... Xs>
concept accepts = requires { typename Verdict<Op, Xs...>::shape; };

template <class Op, class... Xs>
using Mistake = typename Verdict<Op, Xs...>::message;

}  // namespace typeflow::detail
// ---- typeflow/building/pullback.hpp

#include <type_traits>


// An operation gives its derivative as ordinary operations, in
//
//   static auto pullback(const auto& grad, const auto& out, const auto&... operands);
//
// All three are nodes: `grad` is the gradient with respect to the result `out`. It returns the gradient with respect to
// the operand, or a std::tuple with one for each, in that operand's dtype and shape. An elementwise operation may
// return the shape of `out` instead, and broadcasting is undone for it.
namespace typeflow::detail {

/// In place of a gradient, for an operand that has none, such as an index. It is an error to ask for a gradient that
/// would have to pass that way, so a slope that is truly zero is `zeros_like(operand)`.
struct NoGradient {};

/// In place of a `pullback`, for an operation that hands its gradient on unchanged to each input that passes one.
struct Relay {};

/// A Relay whose inputs are in other scopes than its own says where it uses each, in `scope_of_use(node, input)`.
template <class Op>
concept relays_gradient = std::is_same_v<decltype(Op::pullback), const Relay>;

}  // namespace typeflow::detail
// ---- typeflow/core/broadcast.hpp

#include <cstddef>
#include <initializer_list>


namespace typeflow::detail {

/// `dims` with leading ones, up to `rank`: NumPy aligns shapes on their last axis.
constexpr Dims padded_to(std::size_t rank, const Dims& dims) {
  Dims padded;
  while (padded.rank + dims.rank < rank) padded.push_back(1);
  for (const std::size_t extent : dims) padded.push_back(extent);
  return padded;
}

/// Whether repeating `from` along its missing and unit axes gives `to`.
constexpr bool stretches_to(const Dims& from, const Dims& to) {
  if (from.rank > to.rank) return false;
  for (std::size_t axis = 0; axis < from.rank; ++axis) {
    if (from[axis] != 1 && from[axis] != to[to.rank - from.rank + axis]) return false;
  }
  return true;
}

/// The shape that all of `shapes` stretch to, if there is one.
constexpr Dims broadcast(std::initializer_list<Dims> shapes) {
  Dims result;
  for (const Dims& dims : shapes) {
    result = padded_to(dims.rank, result);
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      if (dims[axis] != 1) result[result.rank - dims.rank + axis] = dims[axis];
    }
  }
  return result;
}

template <class... Shapes>
concept broadcastable = (stretches_to(dims_of<Shapes>, broadcast({dims_of<Shapes>...})) && ...);

}  // namespace typeflow::detail
// ---- typeflow/kernels/elementwise.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

// ---- typeflow/kernels/abreast.hpp

#include <cstddef>

// ---- typeflow/kernels/loops.hpp

#include <cstddef>
#include <type_traits>

// ---- typeflow/kernels/arguments.hpp

#include <cstddef>
#include <cstdint>
#include <cstring>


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

  template <class T>
  [[gnu::always_inline]] T* get(std::size_t index) const {
    return static_cast<T*>(addresses[index]);
  }
};

using Kernel = void (*)(const Arguments&);

inline void copy_kernel(const Arguments& arguments) {
  std::memmove(arguments.get<void>(1), arguments.get<const void>(0), arguments.bytes);
}

}  // namespace typeflow::detail

// Loops over a length that is known at compile time, for one thread or for several.
namespace typeflow::detail {

template <std::size_t Count>
using Lanes = std::integral_constant<std::size_t, Count>;

/// How many pieces of at most `piece` make up `whole`.
constexpr std::size_t pieces_of(std::size_t whole, std::size_t piece) { return (whole + piece - 1) / piece; }

/// Calls `body(column, lanes)` over `Length` elements: whole vectors, then one partial vector.
template <std::size_t Length, std::size_t Count, bool Unrolled = false>
[[gnu::always_inline]] inline void for_each_vector(auto body) {
  constexpr std::size_t whole = Length / Count * Count;
  if constexpr (whole != 0 && Unrolled) {
#pragma GCC unroll 8
    for (std::size_t column = 0; column != whole; column += Count) body(column, Lanes<Count>{});
  } else if constexpr (whole != 0) {
#pragma GCC unroll 1
    for (std::size_t column = 0; column != whole; column += Count) body(column, Lanes<Count>{});
  }
  if constexpr (whole != Length) body(whole, Lanes<Length - whole>{});
}

/// In place of a Share, where one thread does all of a loop. Its bounds then stay constants.
struct Alone {
  static constexpr std::size_t first(std::size_t /*total*/) { return 0; }
  static constexpr std::size_t last(std::size_t total) { return total; }
  static void wait_for_the_others() {}
};

template <std::size_t Length, std::size_t Count, bool Unrolled = false>
[[gnu::always_inline]] inline void for_each_vector(Alone, auto body) {
  for_each_vector<Length, Count, Unrolled>(body);
}

/// Only the vectors that fall to `share`. They are the same vectors however many threads there are.
template <std::size_t Length, std::size_t Count, bool Unrolled = false>
[[gnu::always_inline]] inline void for_each_vector(Share share, auto body) {
  constexpr std::size_t whole = Length / Count * Count;
  const std::size_t first = share.first(pieces_of(Length, Count)) * Count;
  const std::size_t last = share.last(pieces_of(Length, Count)) * Count;
  if constexpr (whole != 0) {
    const std::size_t last_whole = last < whole ? last : whole;
    if constexpr (Unrolled) {
#pragma GCC unroll 4
      for (std::size_t column = first; column < last_whole; column += Count) body(column, Lanes<Count>{});
    } else {
#pragma GCC unroll 1
      for (std::size_t column = first; column < last_whole; column += Count) body(column, Lanes<Count>{});
    }
  }
  if constexpr (whole != Length) {
    if (last > whole) body(whole, Lanes<Length - whole>{});
  }
}

/// Of nested loops only one is divided, and each gets its share through this.
template <bool IsDivided>
[[gnu::always_inline]] inline auto share_if([[maybe_unused]] auto share) {
  if constexpr (IsDivided) {
    return share;
  } else {
    return Alone{};
  }
}

/// Fewer vector instructions take less time than waking the threads and moving the data between their caches.
constexpr bool is_worth_threads(std::size_t instructions) { return instructions >= std::size_t{1} << 17U; }

}  // namespace typeflow::detail

// A function such as tanh is one long chain of dependent instructions, and the processor cannot look far enough ahead
// to overlap one vector's chain with the next. So several vectors are computed abreast, and the compiler is asked to
// interleave their instructions, which on x86 g++ does not do unasked and clang does not do at all.
#ifdef __clang__
#define TYPEFLOW_INTERLEAVED [[gnu::flatten]]
#else
#define TYPEFLOW_INTERLEAVED [[gnu::flatten, gnu::optimize("schedule-insns", "sched-pressure")]]
#endif

namespace typeflow::detail {

/// What a division, or a function made of a polynomial, costs beside an addition.
inline constexpr std::size_t division_cost = 4;
inline constexpr std::size_t transcendental_cost = 16;

/// Up to this cost a loop's own bookkeeping shows, so it is unrolled.
inline constexpr std::size_t light_loop_cost = 8;

/// How many vectors to compute at once, where each takes `cost` instructions. A very costly one has chains of its own.
constexpr std::size_t vectors_abreast([[maybe_unused]] std::size_t cost) {
#ifdef __clang__
  return 1;
#else
  return cost <= light_loop_cost || cost > 64 ? 1 : cost <= 32 ? 4 : 2;
#endif
}

/// `write(i, read(i))` for each i below `Count`. The reads come first, since none could be moved above a write.
template <std::size_t Count>
[[gnu::always_inline]] inline void abreast(const auto& read, const auto& write) {
  if constexpr (Count == 1) {
    write(0, read(0));
  } else if constexpr (Count != 0) {
    decltype(read(0)) values[Count];
#pragma GCC unroll 4
    for (std::size_t i = 0; i != Count; ++i) values[i] = read(i);
#pragma GCC unroll 4
    for (std::size_t i = 0; i != Count; ++i) write(i, values[i]);
  }
}

/// `write(column, lanes, read(column, lanes))` over `Length` elements, where a read takes `Cost` instructions.
template <std::size_t Length, std::size_t Count, std::size_t Cost>
[[gnu::always_inline]] inline void map_row(auto share, auto read, auto write) {
  constexpr std::size_t group = vectors_abreast(Cost) * Count;
  for_each_vector<Length, group, (Cost <= light_loop_cost)>(
      share, [=]<std::size_t Size>(std::size_t first, Lanes<Size> lanes) __attribute__((always_inline)) {
        if constexpr (Size <= Count) {
          write(first, lanes, read(first, lanes));
        } else {
          abreast<Size / Count>(
              [&](std::size_t i) __attribute__((always_inline)) { return read(first + i * Count, Lanes<Count>{}); },
              [&](std::size_t i, auto value)
                  __attribute__((always_inline)) { write(first + i * Count, Lanes<Count>{}, value); });
          if constexpr (constexpr Lanes<Size % Count> rest; rest != 0) {
            write(first + Size - rest, rest, read(first + Size - rest, rest));
          }
        }
      });
}

}  // namespace typeflow::detail
// ---- typeflow/kernels/joined_rows.hpp

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

// ---- typeflow/kernels/region.hpp

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// ---- typeflow/simd/simd.hpp
// The SIMD layer: the only part of typeflow that knows about instruction sets or xsimd.

// ---- typeflow/simd/arithmetic.hpp
// Arithmetic that has no operator.

#include <cmath>
#include <concepts>
#include <type_traits>

// ---- typeflow/simd/batch.hpp
// The way to and from xsimd's batches, for the functions that come from there.

#include <concepts>

// ---- typeflow/simd/pack.hpp
// One register of numbers, with the arithmetic operators.

#include <concepts>
#include <cstddef>
#include <type_traits>

// ---- typeflow/simd/as_written.hpp
// Keeps -ffast-math out of vector arithmetic, where rounding, infinities and NaN are often the point.

#include <concepts>

// ---- typeflow/simd/vector.hpp
// The compiler's vector types, which Pack and Mask wrap. Their operators are right for every element type on every
// target, which those of xsimd 8 are not.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// ---- typeflow/simd/target.hpp
// The instruction set this unit is compiled for.

#include <cstddef>


// GCC 12 warns about the deliberately undefined registers inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

namespace typeflow::detail::simd {

#if defined(__AVX512F__)
inline constexpr std::size_t register_bytes = 64;
#elif defined(__AVX__)
inline constexpr std::size_t register_bytes = 32;
#else
inline constexpr std::size_t register_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t register_count = 32;
#else
inline constexpr std::size_t register_count = 16;
#endif

/// Chosen by width, not by default, as xsimd may prefer a vector unit (SVE) that the rest of this folder does not use.
#if defined(__aarch64__)
using Architecture = xsimd::neon64;
#elif defined(XSIMD_DEFAULT_ARCH) && XSIMD_VERSION_MAJOR >= 11
using Architecture = xsimd::best_arch;  // The user has made the default another, perhaps narrower, one.
#else
using Architecture = xsimd::default_arch;
#endif

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

template <class T, std::size_t Lanes>
struct VectorOf {
  using type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};

template <class T>
inline constexpr std::size_t lanes_of = register_bytes / sizeof(T);

/// A whole register of T, unless told otherwise.
template <class T, std::size_t Lanes = lanes_of<T>>
using Vector = typename VectorOf<T, Lanes>::type;

/// The signed integer as wide as T.
template <class T>
using SignedOf =
    std::conditional_t<sizeof(T) == 1, std::int8_t, std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>;

template <class T>
using UnsignedOf = std::make_unsigned_t<SignedOf<T>>;

/// The same bits as another vector or intrinsic type.
template <class To, class From>
[[gnu::always_inline]] inline To reinterpret(From from) {
  return __builtin_bit_cast(To, from);
}

/// Lanes First + I... of `low` followed by `high`.
template <std::size_t First, class V, std::size_t... I>
[[gnu::always_inline]] inline auto pick_lanes(V low, V high, std::index_sequence<I...>) {
  return __builtin_shufflevector(low, high, (First + I)...);
}

template <std::size_t First, std::size_t Count, class V>
[[gnu::always_inline]] inline auto slice_lanes(V vector) {
  return pick_lanes<First>(vector, vector, std::make_index_sequence<Count>{});
}

template <class V>
[[gnu::always_inline]] inline auto join_lanes(V low, V high) {
  return pick_lanes<0>(low, high, std::make_index_sequence<2 * sizeof(V) / sizeof(low[0])>{});
}

/// Fills a register with a shorter vector and zeros.
template <class V>
[[gnu::always_inline]] inline auto pad_lanes(V vector) {
  if constexpr (sizeof(V) == register_bytes) {
    return vector;
  } else {
    return pad_lanes(join_lanes(vector, V{}));
  }
}

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || __FINITE_MATH_ONLY__
inline constexpr bool has_fast_math = true;
#else
inline constexpr bool has_fast_math = false;
#endif

/// Under -ffast-math every Pack is made through this. The compiler then knows nothing of its value, so it neither
/// regroups the operations around it nor takes it for finite. It costs no instruction.
template <class T>
[[gnu::always_inline]] inline void keep_as_written(Vector<T>& raw) {
#if defined(__SSE2__)
  __asm__("" : "+v"(raw));
#else
  __asm__("" : "+w"(raw));
#endif
}

/// On x86, -ffast-math would estimate a quotient of floats, and make NaN of 1 / 0.
template <std::floating_point T>
[[gnu::always_inline]] inline void divide_as_written(Vector<T>& dividend, const Vector<T>& divisor) {
#if defined(__SSE2__)
  if constexpr (has_fast_math && std::same_as<T, float>) {
#if defined(__AVX__)
    __asm__("vdivps {%1, %0, %0|%0, %0, %1}" : "+v"(dividend) : "v"(divisor));
#else
    __asm__("divps {%1, %0|%0, %1}" : "+x"(dividend) : "x"(divisor));
#endif
    return;
  }
#endif
  dividend /= divisor;
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/mask.hpp
// A truth value for each lane of a Pack.

#include <concepts>
#include <cstddef>

// ---- typeflow/simd/mask_register.hpp
// How the target holds the result of a comparison: a bit for each lane on AVX-512, a lane of ones or zeros elsewhere.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// ---- typeflow/simd/vector_convert.hpp
// Conversion between registers of different element types. Lane i goes to lane i, and lanes left over become zero.

#include <cstdint>
#include <type_traits>


namespace typeflow::detail::simd {

/// Sign- or zero-extends the first bytes. GCC 12 would do the portable form a lane at a time.
template <class Byte>
[[gnu::always_inline]] inline Vector<std::int32_t> widen_bytes(Vector<Byte> bytes) {
  using Result = Vector<std::int32_t>;
#if defined(__SSE2__)
  [[maybe_unused]] constexpr bool is_signed = std::is_signed_v<Byte>;
  [[maybe_unused]] const auto low = reinterpret<__m128i>(slice_lanes<0, 2>(reinterpret<Vector<std::int64_t>>(bytes)));
#endif
#if defined(__AVX512F__)
  return reinterpret<Result>(is_signed ? _mm512_maskz_cvtepi8_epi32(0xffff, low)
                                       : _mm512_maskz_cvtepu8_epi32(0xffff, low));
#elif defined(__AVX2__)
  return reinterpret<Result>(is_signed ? _mm256_cvtepi8_epi32(low) : _mm256_cvtepu8_epi32(low));
#elif defined(__SSE2__) && !defined(__AVX__)
  const __m128i twice = _mm_unpacklo_epi8(low, low);
  const __m128i four_times = _mm_unpacklo_epi16(twice, twice);
  return reinterpret<Result>(is_signed ? _mm_srai_epi32(four_times, 24) : _mm_srli_epi32(four_times, 24));
#else
  return __builtin_convertvector(slice_lanes<0, lanes_of<std::int32_t>>(bytes), Result);
#endif
}

/// Keeps the low byte of each lane.
template <class Byte>
[[gnu::always_inline]] inline Vector<Byte> narrow_to_bytes(Vector<std::int32_t> words) {
#if defined(__AVX512F__)
  return reinterpret<Vector<Byte>>(pad_lanes(_mm512_maskz_cvtepi32_epi8(0xffff, reinterpret<__m512i>(words))));
#elif defined(__SSE2__)
  const auto masked = reinterpret<Vector<long long>>(words & 0xff);
  const __m128i zero{};
#if defined(__AVX__)
  const __m128i shorts = _mm_packs_epi32(slice_lanes<0, 2>(masked), slice_lanes<2, 2>(masked));
#else
  const __m128i shorts = _mm_packs_epi32(masked, zero);
#endif
  return reinterpret<Vector<Byte>>(pad_lanes(_mm_packus_epi16(shorts, zero)));
#else
  return pad_lanes(__builtin_convertvector(words, Vector<Byte, lanes_of<std::int32_t>>));
#endif
}

/// As static_cast on each lane, so a float must be in the range of the integer it becomes.
template <class To, class From>
[[gnu::always_inline]] inline Vector<To> convert_vector(Vector<From> from) {
  if constexpr (sizeof(To) == sizeof(From)) {
    return __builtin_convertvector(from, Vector<To>);
  } else if constexpr (sizeof(From) == 1) {
    return convert_vector<To, std::int32_t>(widen_bytes<From>(from));
  } else if constexpr (sizeof(To) == 1) {
    return narrow_to_bytes<To>(convert_vector<std::int32_t, From>(from));
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return pad_lanes(__builtin_convertvector(from, Vector<To, lanes_of<From>>));
#if defined(__AVX512F__)
  } else if constexpr (std::is_same_v<From, std::int32_t> && std::is_same_v<To, double>) {
    // The form below crashes GCC 12 at -O0.
    return _mm512_maskz_cvtepi32_pd(0xff, reinterpret<__m256i>(slice_lanes<0, 8>(from)));
#endif
  } else {
    // Widening all the lanes and dropping half is one instruction; GCC takes four to widen half of them.
    const auto wide = __builtin_convertvector(from, Vector<To, lanes_of<From>>);
    Vector<To> first_half;
    __builtin_memcpy(&first_half, &wide, sizeof first_half);
    return first_half;
  }
}

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

enum class Relation { equal, unequal, less, less_or_equal };

#if defined(__AVX512BW__) && defined(__AVX512DQ__)

template <class T>
struct MaskRegister {
  using type = std::conditional_t<sizeof(T) == 1, __mmask64, std::conditional_t<sizeof(T) == 4, __mmask16, __mmask8>>;

  template <std::size_t Count>
  [[gnu::always_inline]] static type first() {
    return static_cast<type>(Count == 64 ? ~0ULL : (1ULL << Count % 64) - 1);
  }

  [[gnu::always_inline]] static bool any(type mask) { return mask != 0; }

  template <class From>
  [[gnu::always_inline]] static type from(typename MaskRegister<From>::type mask) {
    return static_cast<type>(mask);
  }

  template <Relation R>
  [[gnu::always_inline]] static type compare(Vector<T> a, Vector<T> b) {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr int code = predicate(R, _CMP_EQ_OQ, _CMP_NEQ_UQ, _CMP_LT_OQ, _CMP_LE_OQ);
      if constexpr (sizeof(T) == 4) return _mm512_cmp_ps_mask(a, b, code);
      if constexpr (sizeof(T) == 8) return _mm512_cmp_pd_mask(a, b, code);
    } else {
      constexpr int code = predicate(R, _MM_CMPINT_EQ, _MM_CMPINT_NE, _MM_CMPINT_LT, _MM_CMPINT_LE);
      const auto left = reinterpret<__m512i>(a), right = reinterpret<__m512i>(b);
      if constexpr (std::is_same_v<T, std::uint8_t>) return _mm512_cmp_epu8_mask(left, right, code);
      if constexpr (std::is_same_v<T, std::int8_t>) return _mm512_cmp_epi8_mask(left, right, code);
      if constexpr (sizeof(T) == 4) return _mm512_cmp_epi32_mask(left, right, code);
      if constexpr (sizeof(T) == 8) return _mm512_cmp_epi64_mask(left, right, code);
    }
  }

  [[gnu::always_inline]] static Vector<T> blend(type mask, Vector<T> yes, Vector<T> no) {
    if constexpr (std::is_same_v<T, float>) {
      return _mm512_mask_blend_ps(mask, no, yes);
    } else if constexpr (std::is_same_v<T, double>) {
      return _mm512_mask_blend_pd(mask, no, yes);
    } else {
      const auto set = reinterpret<__m512i>(yes), clear = reinterpret<__m512i>(no);
      if constexpr (sizeof(T) == 1) return reinterpret<Vector<T>>(_mm512_mask_blend_epi8(mask, clear, set));
      if constexpr (sizeof(T) == 4) return reinterpret<Vector<T>>(_mm512_mask_blend_epi32(mask, clear, set));
      if constexpr (sizeof(T) == 8) return reinterpret<Vector<T>>(_mm512_mask_blend_epi64(mask, clear, set));
    }
  }

 private:
  static constexpr int predicate(Relation relation, int equal, int unequal, int less, int less_or_equal) {
    const int codes[] = {equal, unequal, less, less_or_equal};
    return codes[static_cast<int>(relation)];
  }
};

#else

template <class T>
struct MaskRegister {
  using type = Vector<SignedOf<T>>;

  template <std::size_t Count>
  [[gnu::always_inline]] static type first() {
    return ones_before<Count>(std::make_index_sequence<lanes_of<T>>{});
  }

  [[gnu::always_inline]] static bool any(type mask) {
#if defined(__AVX__) && !defined(__AVX512F__)
    return !_mm256_testz_si256(reinterpret<__m256i>(mask), reinterpret<__m256i>(mask));
#elif defined(__SSE2__) && !defined(__AVX__)
    return _mm_movemask_epi8(reinterpret<__m128i>(mask)) != 0;
#else
    const auto words = reinterpret<Vector<std::uint64_t>>(mask);
    std::uint64_t found = 0;
    for (std::size_t i = 0; i < lanes_of<std::uint64_t>; ++i) found |= words[i];
    return found != 0;
#endif
  }

  template <class From>
  [[gnu::always_inline]] static type from(typename MaskRegister<From>::type mask) {
    return convert_vector<SignedOf<T>, SignedOf<From>>(mask);
  }

  template <Relation R>
  [[gnu::always_inline]] static type compare(Vector<T> a, Vector<T> b) {
    if constexpr (R == Relation::equal) return reinterpret<type>(a == b);
    if constexpr (R == Relation::unequal) return reinterpret<type>(a != b);
    if constexpr (R == Relation::less) return reinterpret<type>(a < b);
    if constexpr (R == Relation::less_or_equal) return reinterpret<type>(a <= b);
  }

  [[gnu::always_inline]] static Vector<T> blend(type mask, Vector<T> yes, Vector<T> no) {
#if defined(__AVX2__)
    return mask < 0 ? yes : no;  // The blend instructions read only the sign.
#else
    return reinterpret<Vector<T>>((mask & reinterpret<type>(yes)) | (~mask & reinterpret<type>(no)));
#endif
  }

 private:
  template <std::size_t Count, std::size_t... I>
  [[gnu::always_inline]] static type ones_before(std::index_sequence<I...>) {
    return type{(I < Count ? -1 : 0)...};
  }
};

#endif

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

template <class T>
class TYPEFLOW_PER_TARGET Mask {
 public:
  using value_type = bool;
  using Register = typename MaskRegister<T>::type;
  static constexpr std::size_t lanes = lanes_of<T>;

  Mask() = default;

  template <std::same_as<bool> Bool>
  [[gnu::always_inline]] Mask(Bool value) : raw_(value ? MaskRegister<T>::template first<lanes>() : Register{}) {}

  [[gnu::always_inline]] static Mask from_raw(Register raw) {
    Mask mask;
    mask.raw_ = raw;
    return mask;
  }

  [[gnu::always_inline]] Register raw() const { return raw_; }

  [[gnu::always_inline]] Mask operator!() const { return from_raw(static_cast<Register>(~raw_)); }

  template <class U>
  [[gnu::always_inline]] Mask operator&(Mask<U> other) const {
    return from_raw(raw_ & MaskRegister<T>::template from<U>(other.raw()));
  }

  template <class U>
  [[gnu::always_inline]] Mask operator|(Mask<U> other) const {
    return from_raw(raw_ | MaskRegister<T>::template from<U>(other.raw()));
  }

  template <class U>
  [[gnu::always_inline]] Mask operator^(Mask<U> other) const {
    return from_raw(raw_ ^ MaskRegister<T>::template from<U>(other.raw()));
  }

 private:
  Register raw_;
};

/// True in the first Count lanes only.
template <class T, std::size_t Count>
  requires(Count <= lanes_of<T>)
[[gnu::always_inline]] inline Mask<T> first_lanes() {
  return Mask<T>::from_raw(MaskRegister<T>::template first<Count>());
}

/// Whether any of the first Count lanes is true.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline bool any(Mask<T> mask) {
  return MaskRegister<T>::any((mask & first_lanes<T, Count>()).raw());
}

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

/// Holds float, double, int32_t, int64_t, int8_t or uint8_t. Integers wrap on overflow.
template <class T>
class TYPEFLOW_PER_TARGET Pack {
 public:
  using value_type = T;
  static constexpr std::size_t lanes = lanes_of<T>;

  Pack() = default;

  /// The number in every lane. Subtracting zero is how a vector is filled; adding it would lose the sign of -0.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  [[gnu::always_inline]] Pack(Number number) : raw_(static_cast<T>(number) - Vector<T>{}) {
    if constexpr (has_fast_math) keep_as_written<T>(raw_);
  }

  /// The bits of any vector or intrinsic type that fills a register.
  template <class Register>
  [[gnu::always_inline]] static Pack from_raw(Register raw) {
    Pack pack;
    pack.raw_ = reinterpret<Vector<T>>(raw);
    if constexpr (has_fast_math) keep_as_written<T>(pack.raw_);
    return pack;
  }

  [[gnu::always_inline]] Vector<T> raw() const { return raw_; }
  [[gnu::always_inline]] T operator[](std::size_t lane) const { return raw_[lane]; }

  [[gnu::always_inline]] friend Pack operator-(Pack a) { return from_raw(-a.wrapping()); }
  [[gnu::always_inline]] friend Pack operator+(Pack a, Pack b) { return from_raw(a.wrapping() + b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator-(Pack a, Pack b) { return from_raw(a.wrapping() - b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator*(Pack a, Pack b) { return from_raw(a.wrapping() * b.wrapping()); }
  [[gnu::always_inline]] friend Pack operator/(Pack a, Pack b)
    requires std::floating_point<T>
  {
    divide_as_written<T>(a.raw_, b.raw_);
    return from_raw(a.raw_);
  }

  [[gnu::always_inline]] friend Pack operator~(Pack a)
    requires std::integral<T>
  {
    return from_raw(~a.raw_);
  }
  [[gnu::always_inline]] friend Pack operator&(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ & b.raw_);
  }
  [[gnu::always_inline]] friend Pack operator|(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ | b.raw_);
  }
  [[gnu::always_inline]] friend Pack operator^(Pack a, Pack b)
    requires std::integral<T>
  {
    return from_raw(a.raw_ ^ b.raw_);
  }

  /// Shifts are by less than the width of T. A signed lane keeps its sign when shifted right.
  [[gnu::always_inline]] friend Pack operator<<(Pack a, int bits)
    requires std::integral<T>
  {
    return from_raw(a.wrapping() << static_cast<Wrapping>(bits));
  }
  [[gnu::always_inline]] friend Pack operator>>(Pack a, int bits)
    requires std::integral<T>
  {
    return from_raw(a.raw_ >> static_cast<T>(bits));
  }

  [[gnu::always_inline]] Pack& operator+=(Pack other) { return *this = *this + other; }
  [[gnu::always_inline]] Pack& operator-=(Pack other) { return *this = *this - other; }
  [[gnu::always_inline]] Pack& operator*=(Pack other) { return *this = *this * other; }
  [[gnu::always_inline]] Pack& operator/=(Pack other) { return *this = *this / other; }
  [[gnu::always_inline]] Pack& operator&=(Pack other) { return *this = *this & other; }
  [[gnu::always_inline]] Pack& operator|=(Pack other) { return *this = *this | other; }
  [[gnu::always_inline]] Pack& operator^=(Pack other) { return *this = *this ^ other; }
  [[gnu::always_inline]] Pack& operator<<=(int bits) { return *this = *this << bits; }
  [[gnu::always_inline]] Pack& operator>>=(int bits) { return *this = *this >> bits; }

  [[gnu::always_inline]] friend Mask<T> operator==(Pack a, Pack b) { return compare<Relation::equal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator!=(Pack a, Pack b) { return compare<Relation::unequal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator<(Pack a, Pack b) { return compare<Relation::less>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator<=(Pack a, Pack b) { return compare<Relation::less_or_equal>(a, b); }
  [[gnu::always_inline]] friend Mask<T> operator>(Pack a, Pack b) { return b < a; }
  [[gnu::always_inline]] friend Mask<T> operator>=(Pack a, Pack b) { return b <= a; }

 private:
  /// Signed overflow is undefined in vectors too, so integers are computed unsigned.
  using Wrapping = std::conditional_t<std::integral<T>, UnsignedOf<T>, T>;

  [[gnu::always_inline]] Vector<Wrapping> wrapping() const { return reinterpret<Vector<Wrapping>>(raw_); }

  template <Relation R>
  [[gnu::always_inline]] static Mask<T> compare(Pack a, Pack b) {
    return Mask<T>::from_raw(MaskRegister<T>::template compare<R>(a.raw_, b.raw_));
  }

  Vector<T> raw_;
};

/// A parameter that takes its type from an earlier one, and so accepts a plain number too: `maximum(x, 0)`.
template <class T>
using Operand = std::type_identity_t<Pack<T>>;

/// Applies a scalar function to each lane, for the few operations that have no exact vector form.
template <class Function, class T, class... Packs>
inline Pack<T> map_lanes(Function function, Pack<T> first, Packs... others) {
  Vector<T> result{};
  for (std::size_t lane = 0; lane < Pack<T>::lanes; ++lane) result[lane] = function(first[lane], others[lane]...);
  return Pack<T>::from_raw(result);
}

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

template <std::floating_point T>
using Batch = xsimd::batch<T, Architecture>;

template <class T>
[[gnu::always_inline]] inline Batch<T> to_batch(Pack<T> pack) {
  return Batch<T>(reinterpret<typename Batch<T>::register_type>(pack.raw()));
}

template <class T>
[[gnu::always_inline]] inline Pack<T> to_pack(xsimd::batch<T, Architecture> batch) {
  return Pack<T>::from_raw(static_cast<typename Batch<T>::register_type>(batch));
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/convert.hpp
// Conversion and selection between Packs and Masks of any element types.
//
// A loop that mixes types advances by the lane count of its widest one, so lane i always goes to lane i. Lanes that the
// source does not have hold harmless values.

#include <concepts>


namespace typeflow::detail::simd {

template <class To, class From>
  requires(sizeof(To) == sizeof(From))
[[gnu::always_inline]] inline Pack<To> bit_cast(Pack<From> pack) {
  return Pack<To>::from_raw(pack.raw());
}

template <class To, class From>
[[gnu::always_inline]] inline Mask<To> convert(Mask<From> mask) {
  return Mask<To>::from_raw(MaskRegister<To>::template from<From>(mask.raw()));
}

template <class U, class T>
[[gnu::always_inline]] inline Pack<T> select(Mask<U> condition, Pack<T> yes, Operand<T> no) {
  return Pack<T>::from_raw(MaskRegister<T>::blend(convert<T>(condition).raw(), yes.raw(), no.raw()));
}

template <class U, class A, class B>
[[gnu::always_inline]] inline Mask<A> select(Mask<U> condition, Mask<A> yes, Mask<B> no) {
  const Mask<A> chosen = convert<A>(condition);
  return (chosen & yes) | ((!chosen) & no);
}

/// Floats truncate toward zero and integers wrap. A NaN, or a float too large for the integer, gives some value.
template <class To, class From>
[[gnu::always_inline]] inline Pack<To> convert(Pack<From> pack) {
  if constexpr (std::floating_point<From> && std::integral<To>) {
    // Compilers assume that the value fits, so make sure it does. Bytes are converted by way of int32.
    constexpr From limit = sizeof(To) == 8 ? From{0x1p63} : From{0x1p31};
    pack = select((pack > -limit) & (pack < limit), pack, -limit);
  }
  return Pack<To>::from_raw(convert_vector<To, From>(pack.raw()));
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/floating.hpp
// The sign and class of floating-point lanes. All read the bits, so -ffast-math cannot assume the answer.

#include <concepts>
#include <limits>


namespace typeflow::detail::simd {

template <std::floating_point T>
struct Format {
  using Bits = SignedOf<T>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr Bits exponent_bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits sign_bit = std::numeric_limits<Bits>::min();
  static constexpr Bits infinity_bits = (2 * exponent_bias + 1) << fraction_bits;
  /// From here on, every number is an integer.
  static constexpr T integer_threshold = static_cast<T>(Bits{1} << fraction_bits);
  /// Adding this rounds a much smaller number to an integer, and leaves that integer in the low bits of the sum.
  static constexpr T shifter = integer_threshold + integer_threshold / 2;
};

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<SignedOf<T>> bits_of(Pack<T> x) {
  return bit_cast<SignedOf<T>>(x);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<SignedOf<T>> magnitude_bits(Pack<T> x) {
  return bits_of(x) & ~Format<T>::sign_bit;
}

// These three are made of bits, since under -ffast-math clang drops code that names an infinity or a NaN.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> not_a_number() {
  return bit_cast<T>(Pack<SignedOf<T>>(Format<T>::infinity_bits | Format<T>::infinity_bits >> 1));
}

/// Infinity, or the largest integer.
template <class T>
[[gnu::always_inline]] inline Pack<T> highest() {
  if constexpr (std::floating_point<T>) return bit_cast<T>(Pack<SignedOf<T>>(Format<T>::infinity_bits));
  return std::numeric_limits<T>::max();
}

template <class T>
[[gnu::always_inline]] inline Pack<T> lowest() {
  if constexpr (std::floating_point<T>) return bit_cast<T>(bits_of(highest<T>()) | Format<T>::sign_bit);
  return std::numeric_limits<T>::lowest();
}

/// Negates the lanes of x where `signs` has its top bit set.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> flip_sign(Pack<T> x, Pack<SignedOf<T>> signs) {
  return bit_cast<T>(bits_of(x) ^ (signs & Format<T>::sign_bit));
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> copysign(Pack<T> magnitude, Operand<T> sign) {
  return flip_sign(bit_cast<T>(magnitude_bits(magnitude)), bits_of(sign));
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_nan(Pack<T> x) {
  return convert<T>(magnitude_bits(x) > Format<T>::infinity_bits);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_inf(Pack<T> x) {
  return convert<T>(magnitude_bits(x) == Format<T>::infinity_bits);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Mask<T> is_finite(Pack<T> x) {
  return convert<T>(magnitude_bits(x) < Format<T>::infinity_bits);
}

/// Has g++ put the value in a register, rather than fold what makes it into the instruction that uses it.
template <class T>
[[gnu::always_inline]] inline Pack<T> in_register(Pack<T> pack) {
  Vector<T> raw = pack.raw();
#if !defined(__clang__) && (defined(__FMA__) || defined(__AVX512F__))
  if constexpr (std::floating_point<T>) __asm__("" : "+v"(raw));
#elif !defined(__clang__) && defined(__aarch64__)
  if constexpr (std::floating_point<T>) __asm__("" : "+w"(raw));
#endif
  return Pack<T>::from_raw(raw);
}

/// Keeps the compiler from contracting a product with the sum that follows it. Clang does not, across statements.
template <class T>
[[gnu::always_inline]] inline Pack<T> rounded(Pack<T> product) {
  return in_register(product);
}

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

#if defined(__AVX512F__) || defined(__FMA__) || defined(__aarch64__)
template <class T>
inline constexpr bool has_fma = std::floating_point<T>;
#else
template <class T>
inline constexpr bool has_fma = false;
#endif

/// a * b + c, rounded once where the target has the instruction and twice elsewhere.
template <class T>
[[gnu::always_inline]] inline Pack<T> fma(Pack<T> a, Operand<T> b, Operand<T> c) {
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_fmadd_ps(a.raw(), b.raw(), c.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_fmadd_pd(a.raw(), b.raw(), c.raw()));
#elif defined(__FMA__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_fmadd_ps(a.raw(), b.raw(), c.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_fmadd_pd(a.raw(), b.raw(), c.raw()));
#elif defined(__aarch64__)
  if constexpr (std::floating_point<T>) return to_pack(xsimd::fma(to_batch(a), to_batch(b), to_batch(c)));
#endif
  return a * b + c;
}

/// x, or `limit` where x exceeds it. A NaN in x stays and one in `limit` is ignored, as in one x86 instruction.
template <class T>
[[gnu::always_inline]] inline Pack<T> at_most(Pack<T> x, Operand<T> limit) {
  const Vector<T> a = limit.raw(), b = x.raw();
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_min_ps(0xffff, a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_min_pd(0xff, a, b));
#elif defined(__AVX__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_min_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_min_pd(a, b));
#elif defined(__SSE2__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm_min_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm_min_pd(a, b));
#endif
  return Pack<T>::from_raw(a < b ? a : b);
}

/// The mirror image of `at_most`.
template <class T>
[[gnu::always_inline]] inline Pack<T> at_least(Pack<T> x, Operand<T> limit) {
  const Vector<T> a = limit.raw(), b = x.raw();
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_max_ps(0xffff, a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_max_pd(0xff, a, b));
#elif defined(__AVX__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm256_max_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm256_max_pd(a, b));
#elif defined(__SSE2__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm_max_ps(a, b));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm_max_pd(a, b));
#endif
  return Pack<T>::from_raw(a > b ? a : b);
}

/// `source` where that is NaN, else `result`. No intrinsic is used, so a constant source (relu's zero) costs nothing.
template <class T>
[[gnu::always_inline]] inline Pack<T> keep_nan(Pack<T> source, Pack<T> result) {
  return Pack<T>::from_raw(source.raw() != source.raw() ? source.raw() : result.raw());
}

/// A NaN on either side gives NaN.
template <class T>
[[gnu::always_inline]] inline Pack<T> minimum(Pack<T> a, Operand<T> b) {
  return keep_nan(b, at_most(a, b));
}

/// A NaN on either side gives NaN.
template <class T>
[[gnu::always_inline]] inline Pack<T> maximum(Pack<T> a, Operand<T> b) {
  return keep_nan(b, at_least(a, b));
}

/// The most negative integer stays as it is.
template <class T>
[[gnu::always_inline]] inline Pack<T> abs(Pack<T> x) {
  if constexpr (std::floating_point<T>) return bit_cast<T>(magnitude_bits(x));
  if constexpr (std::signed_integral<T>) return at_least(x, -x);
  return x;
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> sqrt(Pack<T> x) {
#if defined(__aarch64__)  // xsimd 8 only estimates it there.
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(vsqrtq_f32(x.raw()));
#endif
  return to_pack(xsimd::sqrt(to_batch(x)));
}

/// Exact, as C's.
template <std::floating_point T>
inline Pack<T> fmod(Pack<T> a, Operand<T> b) {
  return map_lanes([](T x, T y) { return std::fmod(x, y); }, a, b);
}

/// Rounds toward zero and never traps: a zero divisor gives some value, and the most negative integer over -1 wraps.
template <std::integral T>
inline Pack<T> truncate_divide(Pack<T> a, Operand<T> b) {
  const auto divide = [](T x, T y) { return static_cast<T>(x / y); };
  b = select(b != 0, b, 1);
  if constexpr (std::is_unsigned_v<T>) return map_lanes(divide, a, b);
  return select(b == -1, -a, map_lanes(divide, a, select(b != -1, b, 1)));
}

/// What `truncate_divide` leaves; it has the sign of a.
template <std::integral T>
[[gnu::always_inline]] inline Pack<T> truncate_modulo(Pack<T> a, Operand<T> b) {
  return a - truncate_divide(a, b) * b;
}

/// c0 + c1 x + c2 x^2 + ... by Horner's rule.
template <class T, class... Higher>
[[gnu::always_inline]] inline Pack<T> polynomial([[maybe_unused]] Pack<T> x, double constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return fma(polynomial(x, higher...), x, constant);
  }
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/erf.hpp
// The error function. That of xsimd is 68 ulp off near 2.2 for doubles, and overflows on huge ones.
//
// The polynomials were fitted by the Remez exchange, for the least error in erf itself.

#include <concepts>

// ---- typeflow/simd/exponential.hpp
// exp and expm1. Those of xsimd overflow too early and have no subnormal results.

#include <concepts>


namespace typeflow::detail::simd {

/// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
template <class T>
inline constexpr double log_two_high = std::same_as<T, float> ? 0x1.62e4p-1 : 0x1.62e42fefa4p-1;
template <class T>
inline constexpr double log_two_low = std::same_as<T, float> ? 0x1.7f7d1cp-20 : -0x1.8432a1b0e2634p-43;

/// x = power * ln 2 + remainder, with a whole power and |remainder| <= ln 2 / 2.
template <class T>
struct LogTwoSplit {
  Pack<T> power, remainder;
};

template <class T>
[[gnu::always_inline]] inline LogTwoSplit<T> split_by_log_two(Pack<T> x) {
  constexpr T shifter = Format<T>::shifter;
  const Pack<T> power = fma(x, 1.4426950408889634, shifter) - shifter;
  return {power, fma(power, -log_two_low<T>, fma(power, -log_two_high<T>, x))};
}

/// `s` times (e^r - 1 - r) / r^2 for a remainder r. Fitted by the Remez exchange for the least absolute error: 6e-8 and
/// 1e-16.
template <class T>
[[gnu::always_inline]] inline Pack<T> exp_tail(Pack<T> r, double s = 1) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(r, s * 0.5, s * 0.166665766, s * 0.0416663741, s * 0.00836323508, s * 0.00139412183);
  } else {
    return polynomial(r, s * 0.50000000000000011, s * 0.16666666666666674, s * 0.041666666666623817,
                      s * 0.0083333333333221252, s * 0.0013888888917368799, s * 0.00019841269886838796,
                      s * 2.4801521055554926e-05, s * 2.7557242057037719e-06, s * 2.762020255544038e-07,
                      s * 2.5110155093092287e-08);
  }
}

/// x * 2^power, for a whole power of up to twice the exponent range. It overflows and underflows as a product does.
template <class T>
[[gnu::always_inline]] inline Pack<T> scale_by_power_of_two(Pack<T> x, Pack<T> power) {
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) return Pack<T>::from_raw(_mm512_maskz_scalef_ps(0xffff, x.raw(), power.raw()));
  if constexpr (std::same_as<T, double>) return Pack<T>::from_raw(_mm512_maskz_scalef_pd(0xff, x.raw(), power.raw()));
#else
  // 2^power itself may be out of range, so apply it as two factors, sharing out the sum of their exponent fields.
  constexpr T offset = Format<T>::shifter + 2 * Format<T>::exponent_bias;
  const auto both = reinterpret<Vector<UnsignedOf<T>>>((power + offset).raw());
  const auto first = (both >> 1) << Format<T>::fraction_bits;
  const auto second = (both << Format<T>::fraction_bits) - first;
  return (x * Pack<T>::from_raw(first)) * Pack<T>::from_raw(second);
#endif
}

/// Arguments at which e^x has already become infinite, and zero.
template <class T>
inline constexpr T exp_overflow = std::same_as<T, float> ? 89 : 710;
template <class T>
inline constexpr T exp_underflow = std::same_as<T, float> ? -105 : -746;

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> exp(Pack<T> x) {
  const auto [power, r] = split_by_log_two(at_most(at_least(x, exp_underflow<T>), exp_overflow<T>));
  return scale_by_power_of_two(fma(fma(exp_tail(r), r, 1), r, 1), power);
}

/// The same value as `exp` in fewer instructions, for an x that is not above zero.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> exp_of_negative(Pack<T> x) {
  const auto [power, r] = split_by_log_two(at_least(x, exp_underflow<T>));
#if defined(__AVX512F__)
  return scale_by_power_of_two(fma(fma(exp_tail(r), r, 1), r, 1), power);
#else
  // With 2^-64 in the polynomial, the rest of the power is always a normal number.
  constexpr double small = 0x1p-64;
  const auto exponent = bits_of(power + (Format<T>::shifter + Format<T>::exponent_bias + 64));
  return rounded(fma(fma(exp_tail(r, small), r, small), r, small) * bit_cast<T>(exponent << Format<T>::fraction_bits));
#endif
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> expm1(Pack<T> x) {
  const auto [power, r] = split_by_log_two(at_most(at_least(x, -40), exp_overflow<T>));
  const Pack<T> near_zero = fma(exp_tail(r), r * r, r);
  // 2^power * near_zero + (2^power - 1), computed at half size because 2^power overflows before the result does.
  const Pack<T> half = scale_by_power_of_two(Pack<T>(0.5), power);
  return select(power == 0, copysign(near_zero, x), 2 * fma(half, near_zero, half - 0.5));
}

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

/// erf(x) / x - 1 for |x| <= 1, from the square of x.
template <class T>
[[gnu::always_inline]] inline Pack<T> erf_excess(Pack<T> square) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(square, 0.128379166, -0.376126258, 0.112835851, -0.026853812, 0.00518832773, -0.000801019399,
                      7.8538625e-05);
  } else {
    return polynomial(square, 0.12837916709551256, -0.37612638903183521, 0.11283791670944185, -0.026866170643111479,
                      0.0052239776061185758, -0.00085483259293197829, 0.00012055293577066666, -1.4924712305310657e-05,
                      1.6447131613087269e-06, -1.6206314085345138e-07, 1.371098183503464e-08, -7.7794712058142141e-10);
  }
}

/// log(1 - erf(x)) for x >= 1. It stops changing where erf rounds to 1.
template <class T>
[[gnu::always_inline]] inline Pack<T> log_erfc(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(at_most(x, 4) - 1, -1.84960552, -2.63896682, -0.843118337, -0.041500687, 0.00989088994,
                      -0.00182616178, 0.000185573629);
  } else {
    return polynomial(at_most(x, 6) - 1, -1.8496055099332482, -2.6389675142347757, -0.84310725635941286,
                      -0.041561098025076154, 0.010033825179098078, -0.0019779012157746076, 0.00023731643510597759,
                      2.6296325020096097e-05, -2.7198967671570219e-05, 9.6713688771734045e-06, -2.1319309755521457e-06,
                      2.0480511187958847e-07, 5.8015348269144804e-08, -3.3392727938404266e-08, 8.5191715075407126e-09,
                      -1.3191744977379566e-09, 1.1933347620637164e-10, -4.8653812735865821e-12);
  }
}

template <std::floating_point T>
inline Pack<T> erf(Pack<T> x) {
  const Pack<T> size = abs(x);
  return copysign(select(size < 1, fma(erf_excess(x * x), size, size), 1 - exp(log_erfc(size))), x);
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/fold.hpp
// Reduction of a Pack to one number.

#include <cstddef>
#include <utility>


namespace typeflow::detail::simd {

/// Exchanges each lane with the one Distance away.
template <std::size_t Distance, class T, std::size_t... I>
[[gnu::always_inline]] inline Pack<T> swap_lanes(Pack<T> pack, std::index_sequence<I...>) {
  return Pack<T>::from_raw(__builtin_shufflevector(pack.raw(), pack.raw(), (I ^ Distance)...));
}

/// Combines the lanes as a balanced tree. `combine` takes two Packs and gives one. If those from `Used` on hold its
/// identity, they may be left out.
template <std::size_t Used = register_bytes, std::size_t Distance = 1, class T, class Combine>
[[gnu::always_inline]] inline T fold_lanes(Pack<T> pack, Combine combine) {
  if constexpr (Distance == Pack<T>::lanes || Distance >= Used) {
    return pack[0];
  } else {
    const Pack<T> swapped = swap_lanes<Distance>(pack, std::make_index_sequence<Pack<T>::lanes>{});
    return fold_lanes<Used, 2 * Distance, T>(combine(pack, swapped), combine);
  }
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/logarithm.hpp
// log and log1p. Those of xsimd 8 are wrong for subnormal doubles, and do not compile for AVX-512 at -O0.

#include <concepts>
#include <limits>


namespace typeflow::detail::simd {

/// (2 atanh(s) / s - 2) / z with z = s^2. Fitted by the Remez exchange for the least relative error in atanh.
template <class T>
[[gnu::always_inline]] inline Pack<T> atanh_tail(Pack<T> z) {
  if constexpr (std::same_as<T, float>) {
    return polynomial(z, 0.666667765, 0.39977527, 0.29872153);
  } else {
    return polynomial(z, 0.6666666666666734, 0.39999999999413549, 0.28571428742663812, 0.22222198542500013,
                      0.18183566035638932, 0.15314004022145489, 0.14796441992962428);
  }
}

/// log(x) + correction, where the correction is too small to be added afterwards.
template <class T>
[[gnu::always_inline]] inline Pack<T> corrected_log(Pack<T> x, Operand<T> correction) {
  using Limits = std::numeric_limits<T>;
  constexpr int fraction_bits = Format<T>::fraction_bits;
  const Mask<T> subnormal = x < Limits::min();
  const auto bits = bits_of(select(subnormal, x * 0x1p64, x));

  // x = 2^power (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const auto exponent = (bits - bits_of(Pack<T>(0.70710678118654752))) >> fraction_bits;
  const Pack<T> f = bit_cast<T>(bits - (exponent << fraction_bits)) - 1;
  const Pack<T> shifter = Format<T>::shifter;
  const Pack<T> power = bit_cast<T>(bits_of(shifter) + exponent) - select(subnormal, shifter + 64, shifter);

  // log(1 + f) = 2 atanh(s), and 2 s = f - s f: the exact f leads, and the rounded s only adjusts it.
  const Pack<T> s = f / (2 + f), z = s * s;
  const Pack<T> adjustment = fma(s, fma(z, atanh_tail(z), -f), fma(power, log_two_low<T>, correction));
  const Pack<T> result = fma(power, log_two_high<T>, f + adjustment);

  const Pack<T> special = select(x < 0, not_a_number<T>(), select(x == 0, lowest<T>(), x));
  return select((x > 0) & (x <= Limits::max()), result, special);
}

template <std::floating_point T>
inline Pack<T> log(Pack<T> x) {
  return corrected_log(x, 0);
}

template <std::floating_point T>
inline Pack<T> log1p(Pack<T> x) {
  const Pack<T> sum = 1 + x;
  const Pack<T> rounded_away = x - (sum - 1);
  return copysign(corrected_log(sum, rounded_away / sum), x);
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/memory.hpp
// Loads and stores of the first Count lanes. They need no alignment and touch no byte beyond those lanes.
//
// A partial register moves in plain pieces whose sizes are powers of two, never by a masked instruction. A load then
// has the same pieces as the store before it, so the processor forwards each one without waiting for the cache.

#include <cstddef>
#include <cstdint>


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
// ---- typeflow/simd/power.hpp
// Raising to a power.

#include <cmath>
#include <concepts>

// ---- typeflow/simd/rounding.hpp
// Rounding to whole numbers. All keep the sign of zero, and pass infinities and NaN through.

#include <concepts>


namespace typeflow::detail::simd {

#if defined(__SSE4_1__) || defined(__aarch64__)

/// Halves go to the even side.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> round(Pack<T> x) {
  return to_pack(xsimd::nearbyint(to_batch(x)));
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> floor(Pack<T> x) {
#if defined(__aarch64__)  // xsimd 8 loses the sign of zero there.
  return copysign(to_pack(xsimd::floor(to_batch(x))), x);
#else
  return to_pack(xsimd::floor(to_batch(x)));
#endif
}

#else

/// Halves go to the even side. SSE2 has no instruction for this, but a large enough sum has no room for a fraction.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> round(Pack<T> x) {
  constexpr T large = Format<T>::integer_threshold;
  return select(abs(x) < large, copysign((abs(x) + large) - large, x), x);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> floor(Pack<T> x) {
  const Pack<T> nearest = round(x);
  return nearest - select(nearest > x, Pack<T>(1), 0);
}

#endif

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> ceil(Pack<T> x) {
  return -floor(-x);
}

}  // namespace typeflow::detail::simd

namespace typeflow::detail::simd {

/// base^exponent for floats with base >= 0. Working in double keeps the digits that the exponent would magnify.
template <std::same_as<float> T>
[[gnu::always_inline]] inline Pack<T> positive_pow(Pack<T> base, Pack<T> exponent) {
  constexpr std::size_t half = Pack<T>::lanes / 2;
  const auto upper = [](Pack<T> x) { return Pack<T>::from_raw(pad_lanes(slice_lanes<half, half>(x.raw()))); };
  const auto lower_power = [](Pack<T> x, Pack<T> y) {
    return slice_lanes<0, half>(convert<T>(exp(convert<double>(y) * log(convert<double>(x)))).raw());
  };
  return Pack<T>::from_raw(join_lanes(lower_power(base, exponent), lower_power(upper(base), upper(exponent))));
}

/// As C's, corner cases included.
template <std::floating_point T>
inline Pack<T> pow(Pack<T> base, Operand<T> exponent) {
  if constexpr (std::same_as<T, float>) {
    const Mask<T> whole = floor(exponent) == exponent;
    const Mask<T> odd = whole & (floor(exponent * 0.5) != exponent * 0.5);
    const Mask<T> undefined = (base < 0) & is_finite(base) & !whole;
    const Mask<T> one = (exponent == 0) | (base == 1) | ((base == -1) & is_inf(exponent));
    const Pack<T> magnitude = positive_pow(abs(base), exponent);
    const Pack<T> result = select(odd, copysign(magnitude, base), magnitude);
    return select(one, Pack<T>(1), select(undefined, not_a_number<T>(), result));
  } else {
    return map_lanes([](T x, T y) { return std::pow(x, y); }, base, exponent);
  }
}

/// Wraps on overflow. A negative exponent counts as zero.
template <std::integral T>
inline Pack<T> pow(Pack<T> base, Operand<T> exponent) {
  Pack<T> result = 1;
  for (exponent = maximum(exponent, 0); any<Pack<T>::lanes>(exponent != 0); exponent >>= 1) {
    result = select((exponent & 1) != 0, result * base, result);
    base *= base;
  }
  return result;
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/saturating.hpp
// tanh and sigmoid, without branches: they sit in the inner loops of most networks.

#include <concepts>


namespace typeflow::detail::simd {

/// numerator / denominator held to [-1, 1], for a denominator that is positive or NaN.
template <std::same_as<float> T>
[[gnu::always_inline]] inline Pack<T> saturating_quotient(Pack<T> numerator, Pack<T> denominator) {
#if defined(__AVX512DQ__)
  constexpr int smaller_magnitude_with_first_sign = 0b0010;
  return Pack<T>::from_raw(_mm512_range_ps(numerator.raw(), denominator.raw(), smaller_magnitude_with_first_sign)) /
         denominator;
#elif defined(__AVX2__)
  // Compared as integers, which spares the multipliers. Signed, that holds a positive number; unsigned, a negative one.
  const auto limit = reinterpret<__m256i>(denominator.raw());
  const auto held = _mm256_min_epu32(_mm256_min_epi32(reinterpret<__m256i>(numerator.raw()), limit),
                                     reinterpret<__m256i>((bits_of(denominator) | Format<T>::sign_bit).raw()));
  return Pack<T>::from_raw(held) / denominator;
#else
  return at_most(at_least(numerator / denominator, -1), 1);
#endif
}

template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> tanh(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    // x P(x^2) / Q(x^2), fitted by the Remez exchange for the least relative error, then tuned by a random search for
    // the least error after rounding. Q is monic, so its first step is an addition and spares the busy multipliers.
    // Past |x| = 8.55 only the factor x grows, which carries the quotient into saturation.
    const Pack<T> square = at_most(x * x, 73.1269531);
    const Pack<T> p = polynomial(square, 1203021.25, 161537.328, 4272.18945, 25.9134102, 0.0176706575);
    const Pack<T> q = fma(fma(fma(square + 406.286346, square, 31384.2578), square, 562544.375), square, 1203021.25);
    return saturating_quotient(x * p, q);
  } else {
    const Pack<T> grown = expm1(2 * at_most(abs(x), 20));
    return copysign(grown / (grown + 2), x);
  }
}

/// 1 / (1 + e^-x). The exponential is taken on the side where it is small, which keeps the negative tail accurate.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> sigmoid(Pack<T> x) {
  const Pack<T> small = exp_of_negative(copysign(x, -1));
  return select(x < 0, small, 1) / (1 + small);
}

}  // namespace typeflow::detail::simd
// ---- typeflow/simd/trigonometric.hpp
// sin, cos, tan and atan. The first three are not xsimd's, which choose how to reduce the angle from all the lanes
// together: a result would depend on its neighbours, and so on where in a tensor an element lies.

#include <cmath>
#include <concepts>


namespace typeflow::detail::simd {

/// An angle as a number of quarter turns, and the sine and cosine of what remains.
template <class T>
struct ReducedAngle {
  /// Up to here the count of quarter turns has 12 (20) bits, so its products with the parts of pi/2 are exact.
  static constexpr T limit = std::same_as<T, float> ? 6'000 : 1'000'000;

  Pack<SignedOf<T>> quarters;  // Only the low bits count.
  Pack<T> sine, cosine;

  /// The polynomials were fitted by the Remez exchange on [0, 1.01 pi/4], for the least error relative to the sine
  /// (4e-9, 4e-18) and the least absolute error in the cosine (1e-10, 5e-20).
  [[gnu::always_inline]] explicit ReducedAngle(Pack<T> angle) {
    const Pack<T> shifted = fma(angle, 0.63661977236758134, Format<T>::shifter);
    const Pack<T> count = shifted - Format<T>::shifter;
    quarters = bits_of(shifted);
    if constexpr (std::same_as<T, float>) {
      const Pack<T> r = subtract(angle, count, 0x1.922p+0, -0x1.2aep-18, -0x1.deap-31, 0x1.184698p-44), z = r * r;
      sine = fma(polynomial(z, -0.166666542, 0.0083321315, -0.000195108394), r * z, r);
      cosine = polynomial(z, 1, -0.5, 0.0416666457, -0.0013887306, 2.44312051e-05);
    } else {
      const Pack<T> r =
          subtract(angle, count, 0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104);
      const Pack<T> z = r * r;
      sine = fma(polynomial(z, -0.16666666666666627, 0.0083333333333212856, -0.00019841269828869957,
                            2.7557313355959787e-06, -2.5050704031584332e-08, 1.589358347442142e-10),
                 r * z, r);
      cosine = polynomial(z, 1, -0.5, 0.041666666666666588, -0.0013888888888872598, 2.4801587288491667e-05,
                          -2.755731405645864e-07, 2.0875681864136349e-09, -1.1357447892382937e-11);
    }
  }

  /// The sine of the angle that lies `more` quarter turns further on.
  [[gnu::always_inline]] Pack<T> sine_after(int more) const {
    const auto turned = quarters + more;
    return flip_sign(select((turned & 1) == 0, sine, cosine), turned << (int{8 * sizeof(T)} - 2));
  }

 private:
  template <class... Parts>
  [[gnu::always_inline]] static Pack<T> subtract(Pack<T> angle, Pack<T> count, Parts... parts) {
    ((angle = fma(count, -parts, angle)), ...);
    return angle;
  }
};

/// Leaves the lanes that are too large to reduce to the C library.
template <class T, class Function>
[[gnu::always_inline]] inline Pack<T> mend_large_angles(Pack<T> result, Pack<T> x, Function function) {
  const Mask<T> large = abs(x) > ReducedAngle<T>::limit;
  if (any<Pack<T>::lanes>(large)) [[unlikely]] {
    return select(large, map_lanes(function, x), result);
  }
  return result;
}

template <std::floating_point T>
inline Pack<T> sin(Pack<T> x) {
  const Pack<T> result = flip_sign(ReducedAngle<T>(abs(x)).sine_after(0), bits_of(x));
  return mend_large_angles(result, x, [](T angle) { return std::sin(angle); });
}

template <std::floating_point T>
inline Pack<T> cos(Pack<T> x) {
  return mend_large_angles(ReducedAngle<T>(abs(x)).sine_after(1), x, [](T angle) { return std::cos(angle); });
}

template <std::floating_point T>
inline Pack<T> tan(Pack<T> x) {
  const ReducedAngle<T> reduced(abs(x));
  const Pack<T> result = flip_sign(reduced.sine_after(0) / reduced.sine_after(1), bits_of(x));
  return mend_large_angles(result, x, [](T angle) { return std::tan(angle); });
}

template <std::floating_point T>
inline Pack<T> atan(Pack<T> x) {
  return to_pack(xsimd::atan(to_batch(x)));
}

}  // namespace typeflow::detail::simd

// A region is the part of a graph that one kernel computes: a tree of `Fused` operations over `Leaf` tensors in memory.
// Its type names nothing above those leaves, so equal layers share one kernel.
//
// A kernel reads a region through `reader`, which is given the flat index at which a row starts and returns a function
// from a column and a lane count to a Pack, or to a Mask for bools. The function holds its pointers and scalars by
// value: vector stores may alias anything, so whatever it read through a reference would be loaded again after each
// one.
namespace typeflow::detail {

/// The longest run of consecutive elements of `to` along which a tensor of shape `from` either always advances or
/// stays.
constexpr std::size_t longest_row(const Dims& from, const Dims& to) {
  const Dims padded = padded_to(to.rank, from);
  std::size_t row = 1;
  std::size_t distinct = 1;
  for (std::size_t axis = to.rank; axis-- > 0;) {
    distinct *= padded[axis];
    if (distinct != 1 && distinct != row * to[axis]) break;
    row *= to[axis];
  }
  return row;
}

/// Whether a tensor of shape `from` advances along the rows of `to`.
constexpr bool advances_along_rows(const Dims& from, const Dims& to) {
  const Dims padded = padded_to(to.rank, from);
  for (std::size_t axis = to.rank; axis-- > 0;) {
    if (to[axis] != 1) return padded[axis] != 1;
  }
  return true;
}

/// The element of a tensor of shape `From` that is broadcast to element `index` of `To`.
template <class From, class To>
[[gnu::always_inline]] inline std::size_t broadcast_source(std::size_t index) {
  if constexpr (From::size == To::size) {
    return index;
  } else {
    return [index]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      constexpr std::size_t added = To::rank - From::rank;
      return (std::size_t{0} + ... +
              (index / std::integral_constant<std::size_t, dims_of<To>.stride(added + Axis)>::value %
               dims_of<From>[Axis] * std::integral_constant<std::size_t, dims_of<From>.stride(Axis)>::value));
    }(std::make_index_sequence<From::rank>{});
  }
}

/// A loop that mixes dtypes advances by the lanes of its widest one, and holds bools in masks of that width.
template <std::size_t Bytes>
using IntegerOfWidth =
    std::conditional_t<Bytes == 8, std::int64_t, std::conditional_t<Bytes == 4, std::int32_t, std::uint8_t>>;

/// The reader of a tensor that has one value along the whole row.
template <class T, class Repeated = simd::Pack<T>>
struct Uniform {
  T value;
  [[gnu::always_inline]] Repeated operator()(std::size_t /*column*/, auto /*lanes*/) const { return Repeated(value); }
};

/// A reader of plain memory.
template <class T>
[[gnu::always_inline]] inline auto memory_reader(const T* first) {
  return [first]<std::size_t Count>(std::size_t column, Lanes<Count>)
             __attribute__((always_inline)) { return simd::load<Count>(first + column); };
}

/// The kernel's operand number `Index`. Naming the instruction set keeps units built for different ones from sharing
/// kernels.
template <class S, std::size_t Index, class InstructionSet = simd::Architecture>
struct Leaf {
  using spec = S;
  using dtype = typename S::dtype;
  using shape = typename S::shape;
  using product = void;

  static constexpr std::size_t leaves = 1;
  static constexpr std::size_t cost = 0;
  static constexpr std::size_t widest = sizeof(dtype);
  template <class To>
  static constexpr std::size_t row = longest_row(dims_of<shape>, dims_of<To>);

  [[gnu::always_inline]] static const dtype* data(const Arguments& arguments) {
    return arguments.get<const dtype>(Index);
  }

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t start) {
    using Carrier = IntegerOfWidth<Width>;
    const dtype* const first = data(arguments) + broadcast_source<shape, To>(start);
    if constexpr (advances_along_rows(dims_of<shape>, dims_of<To>)) {
      return [first]<std::size_t Count>(std::size_t column, Lanes<Count>) __attribute__((always_inline)) {
        if constexpr (std::same_as<dtype, bool>) {
          return simd::load_mask<Carrier, Count>(first + column);
        } else {
          return simd::load<Count>(first + column);
        }
      };
    } else {
      using Repeated = std::conditional_t<std::same_as<dtype, bool>, simd::Mask<Carrier>, simd::Pack<dtype>>;
      return Uniform<dtype, Repeated>{*first};
    }
  }
};

/// A product or a convolution inside an elementwise region, which is its epilogue. The kernel works it out, and says
/// where it can be read.
template <class Product>
struct Produced {
  using spec = typename Product::spec;
  using dtype = typename Product::dtype;
  using shape = typename Product::shape;
  using product = Product;

  static constexpr std::size_t leaves = Product::leaves;
  static constexpr std::size_t cost = 0;
  static constexpr std::size_t widest = sizeof(dtype);
  template <class To>
  static constexpr std::size_t row = To::size;

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const auto& arguments, std::size_t start) {
    return arguments.product_reader(start);
  }
};

/// The one of `Products` that is not void, if any.
template <class... Products>
struct OnlyProduct : std::type_identity<void> {};
template <class First, class... Rest>
struct OnlyProduct<First, Rest...>
    : std::conditional_t<std::is_void_v<First>, OnlyProduct<Rest...>, std::type_identity<First>> {};

/// An operation that rejects some values: `faults` marks their lanes, and `fault` is the message.
template <class Op>
concept fallible = requires { Op::fault; };

/// `Op` applied to `Operands`, with a result of spec `S`.
template <class Op, class S, class... Operands>
struct Fused {
  using op = Op;
  using product = typename OnlyProduct<typename Operands::product...>::type;
  using spec = S;
  using dtype = typename S::dtype;
  using shape = typename S::shape;

  static constexpr std::size_t leaves = (0 + ... + Operands::leaves);
  static constexpr std::size_t cost = (Op::cost + ... + Operands::cost);
  static constexpr std::size_t widest = std::max({sizeof(dtype), Operands::widest...});
  template <class To>
  static constexpr std::size_t row = std::min({To::size, Operands::template row<To>...});

  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const auto& arguments, std::size_t start) {
    return combine(arguments.origin, Operands::template reader<To, Width>(arguments, start)...);
  }

 private:
  /// An operation may have a `reader` of its own, for operands that let it do part of its work once a row.
  [[gnu::always_inline]] static auto combine([[maybe_unused]] const Origin* origin, auto... operands) {
    if constexpr (requires { Op::reader(operands...); }) {
      return Op::reader(operands...);
    } else {
      return [=](std::size_t column, auto lanes)
                 __attribute__((always_inline)) { return apply(origin, lanes, operands(column, lanes)...); };
    }
  }

  template <std::size_t Count>
  [[gnu::always_inline]] static auto apply([[maybe_unused]] const Origin* origin, Lanes<Count>, auto... values) {
    if constexpr (fallible<Op>) {
      if (simd::any<Count>(Op::faults(values...))) [[unlikely]]
        fail_at(*origin, {Op::fault});
    }
    return Op::apply(values...);
  }
};

}  // namespace typeflow::detail
// ---- typeflow/kernels/shuffle.hpp

#include <cstddef>
#include <utility>


namespace typeflow::detail {

/// Lane `i` of the result is lane `First + i * Step` of `low` followed by `high`.
template <int First, int Step, class T>
[[gnu::always_inline]] inline simd::Pack<T> strided_lanes(simd::Pack<T> low, simd::Pack<T> high) {
  return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    return simd::Pack<T>::from_raw(__builtin_shufflevector(low.raw(), high.raw(), (First + I * Step)...));
  }(std::make_integer_sequence<int, simd::Pack<T>::lanes>{});
}

/// The vector at `Offset` of a sequence that cycles through `Period` lanes of `pack`, and takes each `Repeats` times.
template <std::size_t Offset, std::size_t Repeats, std::size_t Period, class P>
[[gnu::always_inline]] inline P cycle_lanes(P pack) {
  return [pack]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
    return P::from_raw(__builtin_shufflevector(pack.raw(), pack.raw(), ((Offset + I) / Repeats % Period)...));
  }(std::make_index_sequence<P::lanes>{});
}

/// Calls `body(0)` to `body(Count - 1)` with no loop, so that arrays indexed by the argument stay in registers.
template <std::size_t Count>
[[gnu::always_inline]] inline void for_each_register(auto body) {
  [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
    (body(std::integral_constant<std::size_t, I>{}), ...);
  }(std::make_index_sequence<Count>{});
}

/// One column of a matrix that is `Width` wide, and whose rows fill `Width` Packs.
template <std::size_t Column, std::size_t Width, std::size_t Last = Width - 1, class P>
[[gnu::always_inline]] inline P column_of(const P* packs) {
  return [packs]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
    if constexpr (Last == 1) {
      return P::from_raw(
          __builtin_shufflevector(packs[0].raw(), packs[1].raw(), ((I * Width + Column) % (2 * P::lanes))...));
    } else {
      return P::from_raw(__builtin_shufflevector(
          column_of<Column, Width, Last - 1>(packs).raw(), packs[Last].raw(),
          ((I * Width + Column) / P::lanes == Last ? P::lanes + (I * Width + Column) % P::lanes : I)...));
    }
  }(std::make_index_sequence<P::lanes>{});
}

}  // namespace typeflow::detail

// A broadcast over narrow rows, such as points or colours, would leave most lanes empty. So as many rows as a vector
// has lanes are joined into one run of whole vectors, and each broadcast leaf is shuffled to match.
namespace typeflow::detail {

/// Stands in for a broadcast `Leaf`, in the vector at `Offset` of each run. Its reader's column is where a run starts.
template <class Leaf, std::size_t Length, std::size_t Offset>
struct ShuffledLeaf : Leaf {
  template <class To, std::size_t Width>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t /*start*/) {
    const auto* const data = Leaf::data(arguments);
    if constexpr (advances_along_rows(dims_of<typename Leaf::shape>, dims_of<To>)) {
      return [row = cycle_lanes<Offset, 1, Length>(simd::load<Length>(data))](std::size_t, auto)
                 __attribute__((always_inline)) { return row; };
    } else {
      return [data]<std::size_t Count>(std::size_t column, Lanes<Count>) __attribute__((always_inline)) {
        return cycle_lanes<Offset, Length, Count>(simd::load<Count>(data + column / Length));
      };
    }
  }
};

/// The `type` of `Region` with ShuffledLeaves. It `is_possible` if each of those is one row, or one value for each row.
template <class Region, class To, std::size_t Length, std::size_t Offset = 0>
struct Joined {
  static constexpr std::size_t size = Region::shape::size;
  static constexpr bool is_broadcast = size != 1 && size != To::size;
  static constexpr bool advances = advances_along_rows(dims_of<typename Region::shape>, dims_of<To>);
  static constexpr bool is_possible =
      !is_broadcast || (!std::same_as<typename Region::dtype, bool> && Region::template row<To> == Length &&
                        size == (advances ? Length : To::size / Length));
  using type = std::conditional_t<is_broadcast, ShuffledLeaf<Region, Length, Offset>, Region>;
};

template <class Op, class S, class... Operands, class To, std::size_t Length, std::size_t Offset>
struct Joined<Fused<Op, S, Operands...>, To, Length, Offset> {
  static constexpr bool is_possible = (Joined<Operands, To, Length, Offset>::is_possible && ...);
  using type = Fused<Op, S, typename Joined<Operands, To, Length, Offset>::type...>;
};

/// Whether joining pays, in a loop of `Count` lanes. The code for a run holds a copy of the region for each column.
template <class Region, std::size_t Count, class To = typename Region::shape,
          std::size_t Length = Region::template row<To>>
concept has_joinable_rows =
    Length <= 8 && Length < Count && To::size >= Length * Count && Joined<Region, To, Length>::is_possible;

/// A function that computes the run of `Count` rows from the element `start` on, and gives its vectors to `write`.
template <class Region, std::size_t Count, std::size_t... I>
[[gnu::always_inline]] inline auto joined_rows_mapper(const auto& arguments, auto write, std::index_sequence<I...>) {
  using To = typename Region::shape;
  return [write, ... read = Joined<Region, To, sizeof...(I), I * Count>::type::template reader<To, Region::widest>(
                     arguments, I * Count)](std::size_t start) __attribute__((always_inline)) {
    const decltype((read(start, Lanes<Count>{}), ...)) values[] = {read(start, Lanes<Count>{})...};
    (write(start + I * Count, Lanes<Count>{}, values[I]), ...);
  };
}

}  // namespace typeflow::detail

namespace typeflow::detail {

/// An output this large leaves the last cache before anything reads it, so it is written past the caches.
inline constexpr std::size_t streaming_bytes = std::size_t{16} << 20U;

/// Writes to a row that starts at `target`.
template <bool Streamed = false, class T>
[[gnu::always_inline]] inline auto memory_writer(T* target) {
  return [target]<std::size_t Count>(std::size_t column, Lanes<Count>, auto value) __attribute__((always_inline)) {
    if constexpr (Streamed && Count * sizeof(T) == simd::register_bytes) {
      simd::stream(target + column, value);
    } else {
      simd::store<Count>(target + column, value);
    }
  };
}

/// Writes every element of `Region` to `output`, which may be one of its leaves of the same size.
template <class Region, bool Streamed = false>
[[gnu::always_inline]] inline void evaluate(auto arguments, typename Region::dtype* output, auto share) {
  using Shape = typename Region::shape;
  constexpr std::size_t length = Region::template row<Shape>;
  constexpr std::size_t count = simd::register_bytes / Region::widest;
  constexpr std::size_t rows = Shape::size / length;
  constexpr std::size_t together = vectors_abreast(Region::cost);
  // A store may alias anything but a local, so each row would otherwise load the addresses again.
  void* addresses[Region::leaves + 1];
  if constexpr (rows > 1) {
    std::memcpy(static_cast<void*>(addresses), static_cast<const void*>(arguments.addresses),
                Region::leaves * sizeof(void*));
    arguments.addresses = addresses;
  }
  const auto map_one_row = [&](std::size_t row, auto part) __attribute__((always_inline)) {
    map_row<length, count, Region::cost>(part, Region::template reader<Shape, Region::widest>(arguments, row * length),
                                         memory_writer<Streamed>(output + row * length));
  };
  if constexpr (has_joinable_rows<Region, count>) {
    const auto map_run =
        joined_rows_mapper<Region, count>(arguments, memory_writer(output), std::make_index_sequence<length>{});
    for_each_vector<rows, count>(share, [&]<std::size_t Rows>(std::size_t first, Lanes<Rows>) {
      if constexpr (Rows == count) {
        map_run(first * length);
      } else {
        for_each_vector<Rows, 1>([&](std::size_t row, auto) { map_one_row(first + row, Alone{}); });
      }
    });
  } else if constexpr (rows >= together && length < together * count && together != 1) {
    // A row has too few vectors, so those abreast come from several.
    for_each_vector<rows, together>(share, [&]<std::size_t Rows>(std::size_t first, Lanes<Rows>) {
      for_each_vector<length, count>([&](std::size_t column, auto lanes) {
        abreast<Rows>(
            [&](std::size_t i) {
              return Region::template reader<Shape, Region::widest>(arguments, (first + i) * length)(column, lanes);
            },
            [&](std::size_t i, auto value) { memory_writer(output + (first + i) * length)(column, lanes, value); });
      });
    });
  } else {
    constexpr bool divides_rows = rows >= length / count;
    const std::size_t last = share_if<divides_rows>(share).last(rows);
    for (std::size_t row = share_if<divides_rows>(share).first(rows); row < last && row < rows; ++row)
      map_one_row(row, share_if<!divides_rows>(share));
  }
}

/// Streaming needs whole registers at aligned addresses in every row.
template <class Region, class T = typename Region::dtype, class Shape = typename Region::shape,
          std::size_t Row = Region::template row<Shape>>
concept streamable = Shape::size * sizeof(T) >= streaming_bytes && !std::same_as<T, bool> &&
                     Region::widest == sizeof(T) && (Row == Shape::size || Row * sizeof(T) % simd::register_bytes == 0);

/// The one loop of a fused region.
template <class Region>
struct ElementwiseKernel {
  static constexpr std::size_t scratch_bytes = 0;
  static constexpr std::size_t vectors = Region::shape::size / (simd::register_bytes / Region::widest);
  /// An error must not be thrown on another thread.
  static constexpr bool is_divisible =
      !fallible<typename Region::op> && is_worth_threads(vectors * (Region::cost + Region::leaves + 1));

  TYPEFLOW_INTERLEAVED static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Region::shape::size != 0) {
      auto* const output = arguments.get<typename Region::dtype>(Region::leaves);
      const auto share = share_if<is_divisible>(arguments.share);
      if constexpr (streamable<Region>) {
        if (reinterpret_cast<std::uintptr_t>(output) % simd::register_bytes == 0) {
          evaluate<Region, true>(arguments, output, share);
          return simd::stream_fence();
        }
      }
      evaluate<Region>(arguments, output, share);
    }
  }

  static constexpr Kernel kernel = &run;
};

}  // namespace typeflow::detail
// ---- typeflow/kernels/epilogue.hpp

#include <concepts>
#include <cstddef>
#include <type_traits>


// The kernels of a product or a convolution: alone, and with an elementwise region around it as its epilogue.
//
// Its operation gives a `Method<Region>`, which has `scratch_bytes`, `instructions`, `finishes_in_registers`, and
// `run(arguments, output, scratch, epilogue, share)`. An epilogue's row is counted over all axes but the last.
namespace typeflow::detail {

template <class Product>
using MethodOf = typename Product::op::template Method<Product>;

template <class Product, std::size_t Slot>
[[gnu::always_inline]] inline auto* scratch_for([[maybe_unused]] const Arguments& arguments) {
  using T = typename Product::dtype;
  if constexpr (MethodOf<Product>::scratch_bytes == 0) {
    return static_cast<T*>(nullptr);
  } else {
    return arguments.get<T>(Slot) + arguments.share.index * (arguments.bytes / sizeof(T));
  }
}

/// An epilogue maps each finished value of a product, once, on its way to memory. It is given `Count` neighbours in one
/// row of the result, and the place of the first. The lanes past them hold anything.
struct NoEpilogue {
  template <std::size_t Count, class P>
  [[gnu::always_inline]] P operator()(std::size_t /*row*/, std::size_t /*column*/, Lanes<Count>, P values) const {
    return values;
  }
};

template <class Product>
inline constexpr bool product_is_divisible = is_worth_threads(MethodOf<Product>::instructions);

template <Kernel Run>
[[gnu::flatten]] void with_no_calls(const Arguments& arguments) {
  Run(arguments);
}

/// The calls inside a small product would take as long as its sums. A large one is left in parts, which other kernels
/// can share.
template <class Product, Kernel Run>
consteval Kernel sized_for() {
  if constexpr (MethodOf<Product>::instructions <= 2048) {
    return &with_no_calls<Run>;
  } else {
    return Run;
  }
}

template <class Product>
void product_kernel([[maybe_unused]] const Arguments& arguments) {
  if constexpr (Product::shape::size != 0) {
    MethodOf<Product>::run(arguments, arguments.get<typename Product::dtype>(Product::leaves),
                           scratch_for<Product, Product::leaves + 1>(arguments), NoEpilogue{},
                           share_if<product_is_divisible<Product>>(arguments.share));
  }
}

template <class Region>
class EpilogueKernel {
  using Product = typename Region::product;
  using Method = MethodOf<Product>;
  using Shape = typename Region::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;

  /// A tile holds a copy of the epilogue for each of its sums, so a long one is left to a loop of its own.
  static constexpr bool is_in_registers =
      Method::finishes_in_registers && Region::widest == sizeof(T) &&
      (Region::cost <= light_loop_cost || (Shape::size <= 4 * P::lanes && Shape::size == Shape::extents.back()));

 public:
  static constexpr std::size_t scratch_bytes = Method::scratch_bytes;
  static constexpr bool is_divisible = product_is_divisible<Product>;

  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Shape::size != 0) {
      T* const output = arguments.get<T>(Region::leaves);
      T* const scratch = scratch_for<Product, Region::leaves + 1>(arguments);
      const auto share = share_if<is_divisible>(arguments.share);
      if constexpr (is_in_registers) {
        Method::run(arguments, output, scratch, Epilogue{&arguments}, share);
      } else {
        Method::run(arguments, output, scratch, NoEpilogue{}, share);
        share.wait_for_the_others();
        finish(arguments, output, share);
      }
    }
  }

  static constexpr Kernel kernel = sized_for<Product, &run>();

 private:
  /// What the region reads: the kernel's operands, and the product by way of `product_reader`.
  struct WithSums : Arguments {
    P sums;
    [[gnu::always_inline]] auto product_reader(std::size_t /*start*/) const {
      return [this](std::size_t, auto) __attribute__((always_inline)) { return sums; };
    }
  };
  struct WithStoredProduct : Arguments {
    const T* stored;
    [[gnu::always_inline]] auto product_reader(std::size_t start) const { return memory_reader(stored + start); }
  };

  struct Epilogue {
    const Arguments* arguments;

    [[gnu::always_inline, gnu::flatten]] P operator()(std::size_t row, std::size_t column, auto lanes, P sums) const {
      const WithSums operands{{.addresses = arguments->addresses}, sums};
      return Region::template reader<Shape, sizeof(T)>(operands, row * Shape::extents.back())(column, lanes);
    }
  };

  TYPEFLOW_INTERLEAVED static void finish(const Arguments& arguments, T* output, auto share) {
    evaluate<Region>(WithStoredProduct{{.addresses = arguments.addresses}, output}, output, share);
  }
};

}  // namespace typeflow::detail
// ---- typeflow/lowering/recipes.hpp

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

// ---- typeflow/graph/definition.hpp

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

// ---- typeflow/graph/fold.hpp

#include <cstdint>


// The trick that keeps graph types short.
//
// Nested plainly, the type of `x = x + tanh(x)` doubles in length with each step, and so do its symbols and debug
// information. So a type names its operands only by a digest, and this file is the compile-time map from a digest back
// to the type. `Key` declares a function, `Binding` defines it when it is instantiated, and the function's return type
// is the answer. Such friends are all overloads in their namespace, and adding to a large overload set is slow, so the
// keys are dealt over 64 namespaces.
namespace typeflow::detail::fold {

template <std::uint64_t Index>
struct Shard;

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif

#define TYPEFLOW_SHARD(octal)                                        \
  namespace shard##octal {                                           \
    template <std::uint64_t High, std::uint64_t Low>                 \
    struct Key {                                                     \
      friend auto unfold(Key);                                       \
    };                                                               \
    template <class K, class Value>                                  \
    struct Binding : K {                                             \
      friend auto unfold(K) { return static_cast<Value*>(nullptr); } \
    };                                                               \
  }                                                                  \
  template <>                                                        \
  struct Shard<octal> {                                              \
    template <std::uint64_t High, std::uint64_t Low>                 \
    using Key = shard##octal::Key<High, Low>;                        \
    template <class K, class Value>                                  \
    using Binding = shard##octal::Binding<K, Value>;                 \
  };
// clang-format off
#define TYPEFLOW_EIGHT_SHARDS(prefix)                                                                     \
  TYPEFLOW_SHARD(prefix##0) TYPEFLOW_SHARD(prefix##1) TYPEFLOW_SHARD(prefix##2) TYPEFLOW_SHARD(prefix##3) \
  TYPEFLOW_SHARD(prefix##4) TYPEFLOW_SHARD(prefix##5) TYPEFLOW_SHARD(prefix##6) TYPEFLOW_SHARD(prefix##7)
TYPEFLOW_EIGHT_SHARDS(00) TYPEFLOW_EIGHT_SHARDS(01) TYPEFLOW_EIGHT_SHARDS(02) TYPEFLOW_EIGHT_SHARDS(03)
TYPEFLOW_EIGHT_SHARDS(04) TYPEFLOW_EIGHT_SHARDS(05) TYPEFLOW_EIGHT_SHARDS(06) TYPEFLOW_EIGHT_SHARDS(07)
#undef TYPEFLOW_EIGHT_SHARDS
#undef TYPEFLOW_SHARD
// clang-format on

#pragma GCC diagnostic pop

        template <std::uint64_t High, std::uint64_t Low>
        using Key = typename Shard<High % 64>::template Key<High, Low>;

/// Instantiating this binds the digest to `Value`.
template <std::uint64_t High, std::uint64_t Low, class Value>
using Binding = typename Shard<High % 64>::template Binding<Key<High, Low>, Value>;

template <class Value>
Value pointee(Value*);

/// The type that a digest was bound to.
template <std::uint64_t High, std::uint64_t Low>
struct Bound {
  using type = decltype(fold::pointee(unfold(Key<High, Low>{})));
};

}  // namespace typeflow::detail::fold

namespace typeflow::detail {

template <class Op>
constexpr std::string_view spelling_of() {
  return __PRETTY_FUNCTION__;
}

/// Two units may each have their own `Op` of one spelling. They would share a digest, and the linker would merge them.
constexpr bool spells_linkage(std::string_view spelling) {
  for (const std::string_view sign : {"{anonymous}", "(anonymous ", "<lambda(", "(lambda at ", ")::"}) {
    if (spelling.find(sign) != std::string_view::npos) return false;
  }
  return true;
}

template <class Op>
inline constexpr bool has_linkage = spells_linkage(spelling_of<Op>());

/// A graph has one digest on all targets, so the target's namespace, which g++ spells out, does not count.
constexpr Digest digest_of_spelling(std::string_view spelling) {
  Digest digest;
  for (std::size_t found = 0; (found = spelling.find(target_scope)) != std::string_view::npos;) {
    digest = digest.then(digest_of(spelling.substr(0, found)));
    spelling.remove_prefix(found + target_scope.size());
  }
  return digest.then(digest_of(spelling));
}

template <class Op>
inline constexpr Digest op_digest = digest_of_spelling(spelling_of<Op>());

template <class T, class S, std::uint64_t High, std::uint64_t Low>
typename fold::Bound<High, Low>::type definition_of(const Expression<T, S, High, Low>&);

/// The `Definition` that an expression's digest stands for.
template <class E>
using DefinitionOf = decltype(detail::definition_of(std::declval<const E&>()));

constexpr Digest type_digest(Digest op, std::initializer_list<Digest> operands, bool droppable) {
  for (const Digest operand : operands) op = op.then(operand);
  return {op.high, op.low << 1U | (droppable ? 1U : 0U)};
}

/// A graph type: `Op` applied to `Operands`, which are Expressions and so short, however deep their graphs are.
template <class Op, class... Operands>
struct Definition {
  using spec = decltype(Op::infer(SpecOf<Operands>{}...));

  static constexpr const NodeType* operands[] = {&DefinitionOf<Operands>::type..., nullptr};
  static constexpr bool is_traced = !Op::ends_trace && (Op::starts_trace || ... || DefinitionOf<Operands>::is_traced);
  static constexpr NodeType type{
      type_digest(op_digest<Op>, {DefinitionOf<Operands>::type.digest...}, is_traced || Op::is_droppable),
      &op_info<Op>,
      &spec::layout,
      operands,
      sizeof...(Operands),
      is_traced};

  static_assert(sizeof(fold::Binding<type.digest.high, type.digest.low, Definition>) != 0);
  using Result = Expression<typename spec::dtype, typename spec::shape, type.digest.high, type.digest.low>;
};

/// The type of a node that applies `Op` to nodes of types `Operands`.
template <class Op, class... Operands>
using NodeOf = typename Definition<Op, decltype(detail::expression_base(std::declval<const Operands&>()))...>::Result;

template <class Op, class... Operands>
Op op_of(const Definition<Op, Operands...>&);

/// The last operation of an expression.
template <class E>
using OpOf = decltype(detail::op_of(DefinitionOf<E>{}));

}  // namespace typeflow::detail
// ---- typeflow/lowering/fusion.hpp

#include <cstddef>
#include <cstdint>

// ---- typeflow/lowering/type_graph.hpp

#include <cstddef>
#include <cstdint>


namespace typeflow::detail {

/// A list of graph types as a value.
struct NodeTypes {
  const NodeType* const* first;
  std::size_t size;

  constexpr const NodeType* const* begin() const { return first; }
  constexpr const NodeType* const* end() const { return first + size; }

  constexpr bool contains(const NodeType& type) const {
    for (const NodeType* listed : *this) {
      if (listed->digest == type.digest) return true;
    }
    return false;
  }
};

template <class... Expressions>
inline constexpr const NodeType* node_type_array[] = {&DefinitionOf<Expressions>::type..., nullptr};

template <class List>
inline constexpr NodeTypes node_types{};
template <class... Expressions>
inline constexpr NodeTypes node_types<TypeList<Expressions...>>{node_type_array<Expressions...>,
                                                                sizeof...(Expressions)};

/// The distinct types that some roots reach, each after its operands.
///
/// Compilers cap both the depth and the steps of a constant evaluation, so this is a loop over plain arrays.
template <std::size_t Capacity>
class TypeGraph {
 public:
  static constexpr std::size_t capacity = Capacity;

  struct Vertex {
    const NodeType* type;
    /// How many operand positions, over all types, name this one.
    std::uint32_t uses;
    /// It is a root, or some user of it cannot take it in.
    bool must_be_stored;
    /// The depth-first walk's stack.
    std::uint32_t reached_from;
    std::uint32_t next_operand;
  };

  /// The walk does not go above the types in `opaque`.
  constexpr TypeGraph(NodeTypes roots, NodeTypes opaque) {
    for (const NodeType* root : roots) {
      std::uint32_t current = enter(*root, 0, true);
      while (current != 0 && !overflowed) {
        Vertex& vertex = vertices[current];
        if (vertex.next_operand == vertex.type->arity || (opaque.size != 0 && opaque.contains(*vertex.type))) {
          order[size++] = current;
          current = vertex.reached_from;
        } else {
          const NodeType& operand = *vertex.type->operands[vertex.next_operand++];
          current = enter(operand, current, !vertex.type->op->can_take_in(*operand.op));
        }
      }
    }
  }

  /// Vertices are numbered from one. Zero means that the graph does not hold the type.
  constexpr std::uint32_t number_of(const NodeType& type) const { return slots_[slot_of(type)]; }

  /// The vertex at a place in the order.
  constexpr const Vertex& operator[](std::size_t place) const { return vertices[order[place]]; }

  Vertex vertices[Capacity + 1]{};
  std::uint32_t order[Capacity]{};
  std::size_t size = 0;
  bool overflowed = false;

 private:
  /// Counts a use of `type`, and returns the vertex to go on from: its own if it is new, and otherwise `from`.
  constexpr std::uint32_t enter(const NodeType& type, std::uint32_t from, bool must_be_stored) {
    std::uint32_t& number = slots_[slot_of(type)];
    if (number != 0) {
      ++vertices[number].uses;
      vertices[number].must_be_stored |= must_be_stored;
      return from;
    }
    if (entered_ == Capacity) {
      overflowed = true;
      return 0;
    }
    vertices[number = ++entered_] = {&type, 1, must_be_stored, from, 0};
    return number;
  }

  constexpr std::size_t slot_of(const NodeType& type) const {
    std::size_t slot = type.digest.high % (2 * Capacity);
    while (slots_[slot] != 0 && vertices[slots_[slot]].type->digest != type.digest) slot = (slot + 1) % (2 * Capacity);
    return slot;
  }

  std::uint32_t slots_[2 * Capacity]{};
  std::uint32_t entered_ = 0;
};

template <class Roots, class Opaque, std::size_t Capacity>
inline constexpr TypeGraph<Capacity> attempted_graph{node_types<Roots>, node_types<Opaque>};

/// A graph's size is not known until it has been walked, so the capacity grows until the walk fits.
template <class Roots, class Opaque, std::size_t Capacity = 128>
constexpr const auto& fitting_graph() {
  if constexpr (attempted_graph<Roots, Opaque, Capacity>.overflowed) {
    return fitting_graph<Roots, Opaque, 8 * Capacity>();
  } else {
    return attempted_graph<Roots, Opaque, Capacity>;
  }
}

template <class Roots, class Opaque = TypeList<>>
inline constexpr const auto& type_graph = fitting_graph<Roots, Opaque>();

}  // namespace typeflow::detail
// ---- typeflow/plan/recipe.hpp

#include <cstddef>
#include <cstdint>

// ---- typeflow/core/span.hpp

#include <cstddef>


namespace typeflow::detail {

/// Consecutive records. Every program compiles the planner, and each `std::span` in it took as long to instantiate as
/// one of its passes.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* first, std::size_t count) : first_(first), count_(count) {}
  template <class Container>
  constexpr Span(const Container& container) : first_(container.data()), count_(container.size()) {}

  constexpr T* data() const { return first_; }
  constexpr std::size_t size() const { return count_; }
  constexpr bool empty() const { return count_ == 0; }
  constexpr T* begin() const { return first_; }
  constexpr T* end() const { return first_ + count_; }
  constexpr T& operator[](std::size_t index) const { return first_[index]; }
  constexpr T& back() const { return first_[count_ - 1]; }
  constexpr Span from(std::size_t index) const { return {first_ + index, count_ - index}; }

 private:
  T* first_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

class Demand;
class Draft;
struct Task;

/// The nodes that one kernel covers, depth first from the lowest bit: a one for an operation, whose operands follow,
/// and a zero for a tensor read from memory.
using RegionBits = std::uint64_t;

inline constexpr RegionBits unfused = 1;

/// How to run any node of one type. Lowering writes it at compile time, and the planner follows it.
struct Recipe {
  const NodeType* type;
  RegionBits region;
  /// How many tensors the region reads.
  std::size_t leaves;
  /// Null for an operation whose `plan` brings its own steps.
  Kernel kernel;
  std::size_t scratch_bytes;
  /// Null where the node needs just its operands.
  void (*demand)(Demand&, Task&);
  void (*plan)(Draft&, Task&);
  bool is_divisible;
};

/// The recipes for one set of fetches, or for one erased type.
struct Recipes {
  Span<const Recipe> entries;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// Operations and leaves in one region. More would spill registers, and slow the compiler.
inline constexpr std::size_t largest_region = 56;

/// A type with several uses is computed again in each if it costs no more than storing and loading it would.
inline constexpr std::size_t recompute_cost = 2;

/// Only a product with sums this short takes an epilogue. A longer one hides the cost of a second loop. And types
/// cannot tell when fusing repeats work, as it does for a node that is shared, or is used in a loop that it was built
/// outside.
inline constexpr std::size_t deepest_fused_product = 64;

/// The terms in each of a product's sums, by the elements that its right operand has for each column of the result.
constexpr bool is_shallow(const NodeType& product) {
  const Layout& result = *product.layout;
  return product.operands[1]->layout->size <= deepest_fused_product * result.extents[result.rank - 1];
}

/// A type whose value is kept in memory, and the region that computes it.
struct StoredType {
  Digest digest;
  RegionBits region;
};

/// Decides, on types alone, which operations run inside the loop of another.
template <std::size_t Capacity>
class Fusion {
 public:
  constexpr Fusion(const TypeGraph<Capacity>& graph, NodeTypes fed) {
    for (const NodeType* type : fed) is_stored_[graph.number_of(*type)] = true;
    for (std::size_t place = 0; place < graph.size; ++place) {
      is_stored_[graph.order[place]] |= graph[place].must_be_stored;
      regions_[graph.order[place]] = grow(graph, *graph[place].type);
    }
    for (std::size_t place = 0; place < graph.size; ++place) {
      if (is_stored_[graph.order[place]])
        stored[size++] = {graph[place].type->digest, regions_[graph.order[place]].bits};
    }
  }

  StoredType stored[Capacity]{};
  std::size_t size = 0;

 private:
  /// No member has a default: g++ 12 loses those in the elements of a constexpr array.
  struct Region {
    RegionBits bits;
    std::size_t length;
    std::size_t cost;
    bool has_product;
  };

  /// The region of `type`, from those of its operands.
  constexpr Region grow(const TypeGraph<Capacity>& graph, const NodeType& type) {
    Region region{unfused, 1, type.op->cost, false};
    for (std::size_t i = 0; i < type.arity; ++i) {
      const NodeType& operand = *type.operands[i];
      const std::uint32_t number = graph.number_of(operand);
      const Region& above = regions_[number];
      if (type.op->fuses != Fusing::none && !is_stored_[number] &&
          is_worth_fusing(type, region, operand, above, graph.vertices[number].uses) &&
          region.length + above.length + (type.arity - i - 1) <= largest_region) {
        region = {region.bits | above.bits << region.length, region.length + above.length, region.cost + above.cost,
                  region.has_product || above.has_product};
      } else {
        is_stored_[number] = true;
        ++region.length;
      }
    }
    region.has_product |= type.op->fuses_as == Fusing::product;
    return region;
  }

  static constexpr bool is_worth_fusing(const NodeType& type, const Region& region, const NodeType& operand,
                                        const Region& above, std::uint32_t uses) {
    const bool is_repeated_by_broadcast =
        operand.op->fuses_as != Fusing::transposition && operand.layout->size < type.layout->size;
    if (is_repeated_by_broadcast) return false;
    if (!above.has_product) return uses == 1 || above.cost <= recompute_cost;
    // The product is summed in the output's memory, so the two are alike.
    return uses == 1 && !region.has_product && type.op->can_be_epilogue() && type.layout->size != 0 &&
           type.layout->dtype == operand.layout->dtype &&
           (operand.op->fuses_as != Fusing::product || is_shallow(operand));
  }

  Region regions_[Capacity + 1]{};
  bool is_stored_[Capacity + 1]{};
};

template <class Roots, class Fed>
inline constexpr Fusion fusion{type_graph<Roots>, node_types<Fed>};

}  // namespace typeflow::detail
// ---- typeflow/lowering/region_type.hpp

#include <cstddef>
#include <type_traits>
#include <utility>


// From a graph type and the bits that fusion chose, to the `Fused` and `Leaf` types that a kernel is instantiated on.
namespace typeflow::detail {

/// A place in a region: the bits from there on, and the number of leaves before it.
struct RegionCursor {
  RegionBits bits;
  std::size_t leaf;

  /// The place of operand `operand` of the operation `type` that is here. Its arity gives the place after it.
  constexpr RegionCursor at_operand(const NodeType& type, std::size_t operand) const {
    RegionCursor cursor{bits >> 1U, leaf};
    for (std::size_t i = 0; i < operand; ++i) {
      const NodeType& passed = *type.operands[i];
      cursor = cursor.bits % 2 == 0 ? RegionCursor{cursor.bits >> 1U, cursor.leaf + 1}
                                    : cursor.at_operand(passed, passed.arity);
    }
    return cursor;
  }
};

template <class D, RegionBits Bits, std::size_t FirstLeaf = 0, class Indices = std::make_index_sequence<D::type.arity>>
struct RegionType {
  using type = Leaf<typename D::spec, FirstLeaf>;
  using as_operand = type;
};

template <class Op, class... Operands, RegionBits Bits, std::size_t FirstLeaf, std::size_t... I>
  requires(Bits % 2 == 1)
struct RegionType<Definition<Op, Operands...>, Bits, FirstLeaf, std::index_sequence<I...>> {
  using D = Definition<Op, Operands...>;
  static constexpr RegionCursor here{Bits, FirstLeaf};
  using type = Fused<Op, typename D::spec,
                     typename RegionType<DefinitionOf<Operands>, here.at_operand(D::type, I).bits,
                                         here.at_operand(D::type, I).leaf>::as_operand...>;
  using as_operand = std::conditional_t<Op::fuses_as == Fusing::product, Produced<type>, type>;
};

}  // namespace typeflow::detail
// ---- typeflow/plan/draft.hpp

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

// ---- typeflow/plan/index.hpp

#include <cstddef>
#include <cstdlib>
// ---- typeflow/plan/pool.hpp

#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>


namespace typeflow::detail {

/// Owns records that point at each other and die together.
///
/// The planner keeps its records here, in intrusive lists, rather than in a standard container for each: every program
/// compiles the planner, and those containers were most of its compile time.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  [[gnu::noinline]] ~Pool() {
    while (newest_ != nullptr) {
      if (newest_->destroy != nullptr) newest_->destroy(newest_ + 1);
      ::operator delete(std::exchange(newest_, newest_->older));
    }
  }

  template <class T>
  T& make(auto&&... members) {
    T* const object = new (allocate(sizeof(T))) T{std::forward<decltype(members)>(members)...};
    if constexpr (!std::is_trivially_destructible_v<T>)
      newest_->destroy = [](void* memory) { static_cast<T*>(memory)->~T(); };
    return *object;
  }

  /// `count` plain records with every bit zero.
  template <class T>
  Span<T> zeroed(std::size_t count) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    return {static_cast<T*>(allocate(count * sizeof(T))), count};
  }

  std::size_t bytes() const { return bytes_; }

 private:
  struct alignas(std::max_align_t) Header {
    Header* older;
    void (*destroy)(void*);
  };

  [[gnu::noinline]] void* allocate(std::size_t bytes) {
    newest_ = new (::operator new(sizeof(Header) + bytes)) Header{newest_, nullptr};
    bytes_ += sizeof(Header) + bytes;
    return std::memset(static_cast<void*>(newest_ + 1), 0, bytes);
  }

  Header* newest_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace typeflow::detail
#include <utility>

namespace typeflow::detail {

/// The one hash table that every `Index` shares. Every program compiles the planner, and a standard map is slow to
/// compile.
class UntypedIndex {
 public:
  UntypedIndex() = default;
  UntypedIndex(const UntypedIndex&) = delete;
  UntypedIndex& operator=(const UntypedIndex&) = delete;
  ~UntypedIndex() { delete[] slots_.data(); }

 protected:
  /// A slot whose record is null stays taken until the table is rebuilt.
  struct Slot {
    Digest key;
    void* record;
    bool is_taken;
  };

  [[gnu::noinline]] void* lookup(Digest key) const { return slots_.empty() ? nullptr : slot_for(key).record; }

  [[gnu::noinline]] void store(Digest key, void* record) {
    if (2 * taken_ >= slots_.size()) rebuild();
    Slot& slot = slot_for(key);
    if (!slot.is_taken) ++taken_;
    slot = {key, record, true};
  }

  /// The entries in the order of their keys, copied into `pool`.
  [[gnu::noinline]] Span<Slot> sorted(Pool& pool) const {
    Slot* const entries = pool.zeroed<Slot>(taken_).data();
    std::size_t count = 0;
    for (const Slot& slot : slots_) {
      if (slot.record != nullptr) entries[count++] = slot;
    }
    std::qsort(entries, count, sizeof(Slot), [](const void* a, const void* b) {
      return static_cast<const Slot*>(a)->key < static_cast<const Slot*>(b)->key ? -1 : 1;
    });
    return {entries, count};
  }

 private:
  [[gnu::noinline]] Slot& slot_for(Digest key) const {
    std::size_t place = key.then(key.low).high % slots_.size();
    while (slots_[place].is_taken && slots_[place].key != key) place = (place + 1) % slots_.size();
    return slots_[place];
  }

  [[gnu::noinline]] void rebuild() {
    std::size_t size = 16;
    for (const Slot& slot : slots_) size += slot.record == nullptr ? 0 : 4;
    const Span<Slot> old = std::exchange(slots_, {new Slot[size]{}, size});
    taken_ = 0;
    for (const Slot& slot : old) {
      if (slot.record != nullptr) store(slot.key, slot.record);
    }
    delete[] old.data();
  }

  Span<Slot> slots_;
  std::size_t taken_ = 0;
};

/// A map to records that are owned elsewhere.
template <class T>
class Index : UntypedIndex {
 public:
  T* find(Digest key) const { return static_cast<T*>(lookup(key)); }
  void set(Digest key, T* record) { store(key, const_cast<void*>(static_cast<const void*>(record))); }
  void erase(Digest key) { store(key, nullptr); }

  /// Visits the records that are there now, in the order of their keys.
  void for_each(auto visit) const {
    Pool pool;
    for (const Slot& entry : sorted(pool)) visit(*static_cast<T*>(entry.record));
  }

  void for_each_backwards(auto visit) const {
    Pool pool;
    const Span<Slot> entries = sorted(pool);
    for (std::size_t i = entries.size(); i-- != 0;) visit(*static_cast<T*>(entries[i].record));
  }
};

}  // namespace typeflow::detail
// ---- typeflow/plan/plan.hpp

#include <cstddef>


namespace typeflow::detail {

/// One kernel call or, with no kernel, a test that jumps to `target` unless its operand equals `when`.
struct Step {
  Kernel kernel;
  Arguments arguments;
  Step* target;
  bool when;
  /// Set on steps that check or mark a variable's initialization: they do nothing once this flag is true.
  const bool* idle_after;
  /// Its place once those steps are dropped.
  Step* moves_to;
};

/// Memory that the caller provides. Steps hold its address, so that kernels load nothing else to find it, and they are
/// rewritten only when it moves.
struct Port {
  struct Use {
    void** slot;
    std::size_t offset;
    const Use* next;
  };

  void point_at(const void* memory) {
    if (memory == address) return;
    address = const_cast<void*>(memory);
    for (const Use* use = uses; use != nullptr; use = use->next)
      *use->slot = static_cast<std::byte*>(address) + use->offset;
  }

  void* address;
  const Use* uses;
};

/// A flat list of steps, and the memory they work in. Running it allocates nothing.
class Plan : public Payload {
 public:
  /// Before a run, the caller points these at each feed, and at room for each fetch.
  Span<Port> feeds;
  Span<Port> outputs;

  void run() {
    if (has_idle_steps_) [[unlikely]]
      drop_idle_steps();
    const Step* const end = end_;
    for (const Step* step = begin_; step != end;) {
      if (step->kernel != nullptr) [[likely]] {
        step->kernel(step->arguments);
        ++step;
      } else {
        step = *step->arguments.get<const bool>(0) == step->when ? step + 1 : step->target;
      }
    }
  }

  void set_steps(Span<Step> steps) {
    begin_ = steps.data();
    end_ = steps.data() + steps.size();
  }

  Span<const Step> steps() const { return {begin_, static_cast<std::size_t>(end_ - begin_)}; }

  Pool records;
  AlignedBytes arena;
  std::size_t arena_bytes = 0;

 private:
  /// A variable never becomes uninitialized again, so once all are initialized their checks can go for good.
  [[gnu::cold, gnu::noinline]] void drop_idle_steps() {
    for (const Step* step = begin_; step != end_; ++step) {
      if (step->idle_after != nullptr && !*step->idle_after) return;
    }
    has_idle_steps_ = false;

    Step* kept = begin_;
    for (Step* step = begin_; step != end_; ++step) {
      step->moves_to = kept;
      if (step->idle_after == nullptr) ++kept;
    }
    for (Step* step = begin_; step != end_; ++step) {
      if (step->kernel == nullptr) step->target = step->target == end_ ? kept : step->target->moves_to;
    }
    for (const Step* step = begin_; step != end_; ++step) {
      if (step->idle_after == nullptr) *step->moves_to = *step;
    }
    end_ = kept;
  }

  Step* begin_ = nullptr;
  Step* end_ = nullptr;
  bool has_idle_steps_ = true;
};

}  // namespace typeflow::detail
// ---- typeflow/plan/state.hpp

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

// ---- typeflow/plan/node_cache.hpp

#include <cstddef>
#include <memory>
#include <utility>


namespace typeflow::detail {

/// Keeps things for as long as the nodes they belong to are alive. Keys come from serial numbers, never from addresses.
class NodeCache {
 public:
  NodeCache() = default;
  NodeCache(const NodeCache&) = delete;
  NodeCache& operator=(const NodeCache&) = delete;
  [[gnu::noinline]] ~NodeCache() {
    while (newest_ != nullptr) delete std::exchange(newest_, newest_->older);
  }

  Payload* find(Digest key) const { return index_.find(key); }

  /// Keeps `payload`, which weighs about `bytes`, until one of `owners` dies. There is at least one.
  [[gnu::cold]] void keep(Digest key, Span<const NodePtr> owners, std::unique_ptr<Payload> payload, std::size_t bytes) {
    // Sweeping each time the weight has doubled bounds both the dead weight and the time spent.
    if (bytes_ + bytes > 2 * bytes_after_sweep_) sweep();
    for (const NodePtr& owner : owners) newest_ = new Claim{key, owner, newest_};
    index_.set(key, payload.get());
    newest_->payload = std::move(payload);
    newest_->bytes = bytes;
    bytes_ += bytes;
  }

 private:
  /// One owner of an entry. An entry's claims are neighbours in the list, and the first of them holds it.
  struct Claim {
    Digest key;
    std::weak_ptr<Node> owner;
    Claim* older;
    std::unique_ptr<Payload> payload{};
    std::size_t bytes = 0;
  };

  [[gnu::cold]] void sweep() {
    for (Claim** link = &newest_; *link != nullptr;) {
      const Digest key = (*link)->key;
      bool orphaned = false;
      Claim** end = link;
      for (; *end != nullptr && (*end)->key == key; end = &(*end)->older)
        orphaned = orphaned || (*end)->owner.expired();
      if (orphaned) {
        index_.erase(key);
        bytes_ -= (*link)->bytes;
        for (const Claim* const kept = *end; *link != kept;) delete std::exchange(*link, (*link)->older);
      } else {
        link = end;
      }
    }
    bytes_after_sweep_ = bytes_;
  }

  Index<Payload> index_;
  Claim* newest_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t bytes_after_sweep_ = 0;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// What a session remembers of one node from run to run.
struct NodeState : Payload {
  /// A variable's value.
  AlignedBytes value;
  bool initialized = false;
  /// How often a Print's condition has held, or a random node has drawn.
  std::uint64_t count = 0;
  /// For a variable that another session lends: the state there, which stands in for this one.
  NodeState* lent = nullptr;
};

struct PrintJob;

/// Where a session's prints are redirected to. It is not a `std::function`, whose header is slow to compile.
struct PrintSink : Payload {
  virtual void take(std::string_view text) = 0;
  /// True if it has taken the values as they are, to make text of them later.
  virtual bool defers(const PrintJob&) { return false; }
};

class Demand;
class Draft;

/// Takes part in the making of each plan, between its passes. This is all that the planner knows of the debugger.
struct Inspector : Payload {
  virtual void before_demand(Demand&) {}
  virtual void before_steps(Draft&) {}
  virtual void before_schedule(Draft&) {}
};

/// All that a session shares with its callables.
class State {
 public:
  /// Made on first use, with room for a value of `bytes`. It stays where it is while the node lives.
  NodeState& of(Node& node, std::size_t bytes = 0) {
    NodeState& state = own(node, bytes);
    return state.lent == nullptr ? state : *state.lent;
  }

  /// As `of`, for a variable that is about to be given a value.
  NodeState& to_write(Node& variable) {
    NodeState& state = own(variable, variable.type->layout->bytes);
    if (state.lent == nullptr) return state;
    fail_at(variable.origin, {"this Session shares it and can only read it; set it in the Session that shared it, "
                              "and initialize the others here with tf::variables_initializer"});
  }

  /// Makes this new state one that `borrow`s from `lender`, and draws other random numbers than it and its other
  /// borrowers do.
  void branch_from(const std::shared_ptr<State>& lender) {
    lender_ = lender;
    random_stream = Digest{lender->random_stream, 0}.then(++lender->borrowers_).low;
  }

  /// Looks the variable up now, so that the lender is not touched later, when another thread may be using it.
  void borrow(Node& variable) { own(variable, 0).lent = &lender_->of(variable, variable.type->layout->bytes); }

  /// The plans of `Session::run`, by fetches and feeds.
  NodeCache plans;
  /// If set, takes the text of every Print and print in place of its stream.
  std::shared_ptr<PrintSink> print_sink;
  /// False for a `tf::function`, which has no Session to keep values in.
  bool holds_variables = true;
  SerialSource serial_source;
  /// Mixed into the key of every random node.
  std::uint64_t random_stream = 0;
  /// The pass that gives large steps to `threads` threads, if the Session asked for several.
  void (*spread_over_threads)(Draft&) = nullptr;
  std::uint32_t threads = 1;
  /// An `Inspector`, in a `debug::Session`.
  std::unique_ptr<Payload> inspector;

 private:
  [[gnu::noinline]] NodeState& own(Node& node, std::size_t bytes) {
    const Digest key{0, node.serial};
    if (Payload* known = nodes_.find(key)) return static_cast<NodeState&>(*known);
    auto* const made = new NodeState;
    std::unique_ptr<Payload> owned(made);
    made->value = AlignedBytes(bytes);
    const NodePtr owner = node.shared_from_this();
    nodes_.keep(key, {&owner, 1}, std::move(owned), sizeof(NodeState) + bytes);
    return *made;
  }

  NodeCache nodes_;
  std::shared_ptr<State> lender_;
  std::uint64_t borrowers_ = 0;
};

}  // namespace typeflow::detail

// A plan in the making. Operations add buffers and steps to it; the passes in this folder order and place them.
namespace typeflow::detail {

struct DraftStep;
struct Task;

/// `offset` bytes past the address that `cell` will hold when the plan is linked.
struct Address {
  void* const* cell;
  std::size_t offset;
};

/// Memory for one tensor. It has no address until the arena is laid out, unless it lies outside the arena.
struct Buffer {
  std::size_t bytes = 0;
  Address address{};
  /// Set if the caller provides it.
  Port* port = nullptr;
  /// The scope in which it is written.
  const Scope* scope = nullptr;
  /// Set once it turns out to be the same memory as another buffer.
  Buffer* merged_into = nullptr;
  /// The variable that it borrows, and for a variable, the buffers that borrow it at the step being looked at.
  Buffer* lender = nullptr;
  Buffer* borrowers = nullptr;
  /// For a variable: the serial number of the last node so far that writes it.
  std::uint64_t last_written = 0;
  DraftStep* first_use = nullptr;
  DraftStep* last_use = nullptr;
  /// Its neighbour in whichever list a pass has put it in.
  Buffer* next = nullptr;

  bool is_placed() const { return address.cell != nullptr; }

  Buffer& resolved() {
    Buffer* buffer = this;
    while (buffer->merged_into != nullptr) buffer = buffer->merged_into;
    return *buffer;
  }
};

/// A node's result: a part of a buffer, usually all of it.
struct Value {
  Buffer* buffer;
  std::size_t offset;
  std::size_t bytes;
};

struct DraftStep {
  enum class Kind { call, test, label };

  /// A label does nothing, but can be jumped to, and keeps its operands alive.
  Kind kind = Kind::label;
  Step step{};
  Span<Value> operands;
  const Scope* scope = nullptr;
  /// Where a test jumps to.
  DraftStep* target = nullptr;
  /// On the label that starts a loop: the test that jumps back to it, and the label of the loop around it.
  DraftStep* loop_end = nullptr;
  DraftStep* outer_loop = nullptr;
  /// The variable that it writes, element by element.
  Buffer* overwrites = nullptr;
  /// Set if it may write its task's value over one of that task's operands.
  const Task* in_place_for = nullptr;
  /// The buffers that nothing uses after it.
  Buffer* dying = nullptr;
  std::size_t position = 0;
  DraftStep* next = nullptr;
};

/// A node that the run needs.
struct Task {
  Node* node = nullptr;
  const Recipe* recipe = nullptr;
  /// The leaves of its region, then the inputs that its type does not name.
  Span<Task*> operands{};
  Value value{};
  /// The feed that stands in for its value, if any.
  const Value* feed = nullptr;
  /// False for a fed node, unless a control dependency wants its effect.
  bool runs = false;
  /// It was first reached on behalf of a variable's initial value.
  bool initializes = false;
  /// Steps run in the order of their tasks' serial numbers, whichever task's plan added them.
  DraftStep* first_step = nullptr;
  DraftStep* last_step = nullptr;
  Task* next_pending = nullptr;
  /// Its stand-in in the backward scope that last used it.
  Task* replay = nullptr;
  const Scope* replayed_in = nullptr;

  const Layout& layout() const { return *node->type->layout; }
  const Scope* scope() const { return node->scope.get(); }
};

class Draft {
 public:
  Draft(Plan& made, State& session) : plan(made), state(session) {}

  Task* task_of(const Node& node) const { return tasks.find({0, node.serial}); }

  /// A buffer in the arena.
  [[gnu::noinline]] Value temporary(std::size_t bytes, const Scope* scope) {
    auto& buffer = records.make<Buffer>();
    buffer.bytes = bytes;
    buffer.scope = scope;
    return {&buffer, 0, bytes};
  }
  Value temporary(const Task& task) { return temporary(task.layout().bytes, task.scope()); }

  /// Memory outside the arena, whose address is in `cell`.
  [[gnu::noinline]] Value external(void* const* cell, std::size_t bytes) {
    const Value value = temporary(bytes, nullptr);
    value.buffer->address.cell = cell;
    return value;
  }

  Value external(Port& port, std::size_t bytes) {
    const Value value = external(&port.address, bytes);
    value.buffer->port = &port;
    return value;
  }

  /// A step that belongs to no task yet. It calls `kernel`, or is a label if that is null.
  [[gnu::noinline, gnu::cold]] DraftStep& make_step(Kernel kernel, std::initializer_list<Value> operands) {
    auto& step = records.make<DraftStep>();
    step.kind = kernel == nullptr ? DraftStep::Kind::label : DraftStep::Kind::call;
    step.step.kernel = kernel;
    step.operands = records.zeroed<Value>(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) step.operands[i] = operands.begin()[i];
    return step;
  }

  /// Adds a step after those that `task` has, in its scope.
  [[gnu::noinline, gnu::cold]] DraftStep& emit(Task& task, Kernel kernel, std::initializer_list<Value> operands = {}) {
    DraftStep& step = make_step(kernel, operands);
    step.scope = task.scope();
    step.step.arguments.origin = &task.node->origin;
    (task.last_step == nullptr ? task.first_step : task.last_step->next) = &step;
    return *(task.last_step = &step);
  }

  /// As `emit`, but before the steps that `task` has.
  [[gnu::cold]] DraftStep& emit_first(Task& task, Kernel kernel, std::initializer_list<Value> operands = {}) {
    Task alone{.node = task.node};
    DraftStep& step = emit(alone, kernel, operands);
    step.next = std::exchange(task.first_step, &step);
    if (task.last_step == nullptr) task.last_step = &step;
    return step;
  }

  /// Adds a step that takes the task's operands from number `first` on, and then `more`.
  [[gnu::noinline, gnu::cold]] DraftStep& emit_on_operands(Task& task, Kernel kernel, std::size_t first,
                                                           std::initializer_list<Value> more = {}) {
    DraftStep& step = emit(task, kernel);
    step.operands = records.zeroed<Value>(task.operands.size() - first + more.size());
    Value* next = step.operands.data();
    for (const Task* operand : task.operands.from(first)) *next++ = operand->value;
    for (const Value& value : more) *next++ = value;
    return step;
  }

  [[gnu::noinline]] DraftStep& emit_copy(Task& task, Value from, Value to) {
    DraftStep& step = emit(task, &copy_kernel, {from, to});
    step.step.arguments.bytes = to.bytes;
    return step;
  }

  /// Gets `from` into the whole buffer `to`, in `scope`. Where it can, it has `from` computed there in the first place.
  [[gnu::cold]] void move(Task& task, Value from, Value to, const Scope* scope) {
    if (to.bytes == 0) return;
    Buffer& source = *from.buffer;
    const bool is_free = !source.is_placed() && source.merged_into == nullptr && source.lender == nullptr;
    if (is_free && source.scope == scope && source.bytes == to.bytes) {
      source.merged_into = to.buffer;
    } else {
      emit_copy(task, from, to).scope = scope;
    }
  }

  Plan& plan;
  State& state;
  Pool records;
  /// By serial number.
  Index<Task> tasks;
  /// Set by the first step that borrows a variable, so that a program with no variables does not compile the pass.
  void (*settle_borrowing)(DraftStep* first) = nullptr;
  /// Set likewise by the first step that may work in place.
  void (*compute_in_place)(DraftStep* first) = nullptr;
  /// Set likewise by the first backward loop, to see each later task before it is planned.
  void (*before_planning)(Draft&, Task&) = nullptr;
};

/// The plan of an operation with a kernel: one step, into a buffer of its own.
[[gnu::cold]] inline void plan_kernel(Draft& draft, Task& task) {
  task.value = draft.temporary(task);
  draft.emit_on_operands(task, task.recipe->kernel, 0,
                         {task.value, draft.temporary(task.recipe->scratch_bytes, task.scope())});
}

/// The plan of an operation whose value is its first operand's memory.
inline void plan_alias(Draft&, Task& task) { task.value = task.operands[0]->value; }

/// The plan of an operation that has no value, and only makes its operands run.
inline void plan_nothing(Draft&, Task&) {}

}  // namespace typeflow::detail
// ---- typeflow/plan/in_place.hpp

#include <cstddef>


// An elementwise step may write over an operand that nothing needs afterwards, which keeps less memory in the cache.
namespace typeflow::detail {

/// Whether `step` reads `buffer` only element for element with its output.
inline bool reads_in_step(const DraftStep& step, const Buffer& buffer) {
  const Task& task = *step.in_place_for;
  for (const Task* operand : task.operands) {
    if (&operand->value.buffer->resolved() != &buffer) continue;
    if (operand->value.bytes != buffer.bytes || operand->layout().size != task.layout().size) return false;
  }
  return true;
}

/// Has such operands computed in the output's memory in the first place.
[[gnu::cold]] inline void compute_in_place(DraftStep* first) {
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (step->in_place_for == nullptr) continue;
    const std::size_t leaves = step->in_place_for->operands.size();
    Buffer& output = step->operands[leaves].buffer->resolved();
    for (std::size_t i = 0; i != leaves && output.first_use == step; ++i) {
      Buffer& operand = step->operands[i].buffer->resolved();
      if (operand.is_placed() || operand.last_use != step || operand.bytes != output.bytes) continue;
      if (!reads_in_step(*step, operand)) continue;
      operand.merged_into = &output;
      output.first_use = operand.first_use;
    }
  }
}

/// The plan of a large elementwise operation.
[[gnu::cold]] inline void plan_in_place(Draft& draft, Task& task) {
  plan_kernel(draft, task);
  task.last_step->in_place_for = &task;
  draft.compute_in_place = &compute_in_place;
}

}  // namespace typeflow::detail

// The only place where a graph's kernels are instantiated, so a type that no root reaches costs no code.
namespace typeflow::detail {

/// An operation that is computed by a kernel, which it makes for a region with itself at the root.
struct Computed : Operation {
  template <class Region>
  static constexpr std::size_t scratch_bytes = 0;
  /// Several threads may run the kernel at once, each on its Share.
  template <class Region>
  static constexpr bool is_divisible = false;
  /// The kernel may write its output over an operand of the same size, and is large enough to gain by it.
  template <class Region>
  static constexpr bool works_in_place = false;
  static constexpr auto plan = &plan_kernel;
};

template <class Op>
concept has_kernel = std::is_base_of_v<Computed, Op>;

template <class Op>
concept has_demand = requires { Op::demand; };

template <class D, RegionBits Bits>
consteval Recipe recipe_for() {
  using Op = decltype(op_of(D{}));
  Recipe recipe{&D::type, Bits, D::type.arity, nullptr, 0, nullptr, Op::plan, false};
  if constexpr (has_kernel<Op>) {
    using Region = typename RegionType<D, Bits>::type;
    recipe.leaves = Region::leaves;
    recipe.kernel = Op::template kernel<Region>;
    recipe.scratch_bytes = Op::template scratch_bytes<Region>;
    recipe.is_divisible = Op::template is_divisible<Region>;
    if constexpr (Op::template works_in_place<Region>) recipe.plan = &plan_in_place;
  }
  if constexpr (has_demand<Op>) recipe.demand = Op::demand;
  return recipe;
}

/// A pack expansion, since recursion would reach the compiler's depth limit on a deep graph.
template <const auto& Fusion, std::size_t... I>
consteval auto recipes_for(std::index_sequence<I...>) {
  return std::array<Recipe, sizeof...(I)>{
      recipe_for<typename fold::Bound<Fusion.stored[I].digest.high, Fusion.stored[I].digest.low>::type,
                 Fusion.stored[I].region>()...};
}

template <class Roots, class Fed>
inline constexpr auto recipe_table =
    recipes_for<fusion<Roots, Fed>>(std::make_index_sequence<fusion<Roots, Fed>.size>{});

/// The recipes for fetching nodes of the types `Roots` while nodes of the types `Fed` are fed.
template <class Roots, class Fed = TypeList<>>
inline constexpr Recipes recipes{recipe_table<Roots, Fed>};

/// The same, for nodes that a Session may run. In a unit that includes debug.hpp, before or after the call, argument-
/// dependent lookup finds a `compile_unfused`, which leaves the debugger a second set. The result is the same either
/// way.
template <class Roots, class Fed = TypeList<>>
const Recipes& recipes_to_run() {
  if constexpr (requires { compile_unfused(Roots{}); }) compile_unfused(Roots{});
  return recipes<Roots, Fed>;
}

}  // namespace typeflow::detail

namespace typeflow::detail {

template <class... Shapes>
struct shapes_do_not_broadcast;
template <class... Dtypes>
struct dtypes_differ_so_use_tf_cast;
template <class Given>
struct needs_float_or_double_not;
template <class Given>
struct needs_a_numeric_dtype_not;
template <class Given>
struct needs_an_integer_dtype_not;
template <class Given>
struct needs_bool_not;
struct this_node_has_no_value;

// The dtypes that an operation is defined on.
template <class T>
using Floats = Require<std::floating_point<T>, needs_float_or_double_not<T>>;
template <class T>
using Numbers = Require<dtype<T> && !std::same_as<T, bool>, needs_a_numeric_dtype_not<T>>;
template <class T>
using Integers = Require<std::integral<T> && !std::same_as<T, bool>, needs_an_integer_dtype_not<T>>;
template <class T>
using Bools = Require<std::same_as<T, bool>, needs_bool_not<T>>;
template <class T>
using AnyDtype = Require<dtype<T>, this_node_has_no_value>;

template <class First, class... Rest>
using SameDtype = Require<(std::same_as<typename First::dtype, typename Rest::dtype> && ...),
                          dtypes_differ_so_use_tf_cast<typename First::dtype, typename Rest::dtype...>>;

/// A `T` of the shape that all of `Shapes` broadcast to.
template <class T, class... Shapes>
constexpr auto broadcast_spec() {
  if constexpr (broadcastable<Shapes...>) {
    return to_spec<T, broadcast({dims_of<Shapes>...})>();
  } else {
    return Refusal<shapes_do_not_broadcast<Shapes...>>{};
  }
}

/// Smaller tensors stay in the nearest cache wherever they are put.
inline constexpr std::size_t in_place_bytes = std::size_t{16} << 10U;

template <class Region>
concept has_product = !std::is_void_v<typename Region::product>;

template <class Region>
using KernelFor = std::conditional_t<has_product<Region>, EpilogueKernel<Region>, ElementwiseKernel<Region>>;

/// An operation that maps each element through its `apply`, a function of Packs (Masks for bool), and so fuses.
/// Its operands share a dtype that `Domain` accepts, and broadcast. Its dtype is theirs, unless `Result` is given.
template <template <class> class Domain, class Result = void>
struct Elementwise : Computed {
  static constexpr Fusing fuses_as = Fusing::elementwise;
  static constexpr Fusing fuses = Fusing::elementwise;

  template <class First, class... Rest>
  static constexpr auto infer(First, Rest...) {
    using T = typename First::dtype;
    return first_refusal(SameDtype<First, Rest...>{}, Domain<T>{},
                         broadcast_spec<std::conditional_t<std::is_void_v<Result>, T, Result>, typename First::shape,
                                        typename Rest::shape...>());
  }

  template <class Region>
  static constexpr Kernel kernel = KernelFor<Region>::kernel;
  template <class Region>
  static constexpr std::size_t scratch_bytes = KernelFor<Region>::scratch_bytes;
  template <class Region>
  static constexpr bool is_divisible = KernelFor<Region>::is_divisible;
  template <class Region, class Op = typename Region::op>
  static constexpr bool works_in_place =
      !has_product<Region> && !Op::is_effect && Region::cost != 0 && Region::spec::layout.bytes >= in_place_bytes &&
      Region::spec::layout.bytes < streaming_bytes;
};

/// A step function. As in TensorFlow, no gradient passes it.
template <template <class> class Domain>
struct Stepwise : Elementwise<Domain> {
  static constexpr bool passes_gradient(std::size_t /*operand*/) { return false; }
};

/// An operation whose value is its operand's. It fuses, and where it has nothing to fuse it takes no step at all.
struct PassThrough : Elementwise<AnyDtype> {
  static constexpr std::size_t cost = 0;
  static auto apply(auto x) { return x; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/) { return grad; }
  static void plan(Draft& draft, Task& task) {
    (task.recipe->region == unfused ? plan_alias : plan_kernel)(draft, task);
  }
};

}  // namespace typeflow::detail
// ---- typeflow/ops/control/loop.hpp

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/building/build.hpp

#include <memory>
#include <utility>

// ---- typeflow/graph/context.hpp

#include <string_view>
#include <utility>
#include <vector>


namespace typeflow::detail {

/// Where this thread is building nodes. A new Context starts as a copy of the one around it, and is current until it
/// dies.
class Context {
 public:
  Context() : outer_(std::exchange(innermost_context, this)) {
    if (outer_ == nullptr) return;
    scope = outer_->scope;
    site = outer_->site;
    effects = outer_->effects;
    name_scope = outer_->name_scope;
    gradient_of = outer_->gradient_of;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { innermost_context = outer_; }

  /// Null outside every branch, function, name scope and composite operation.
  static const Context* current() { return innermost_context; }

  ScopePtr scope;
  /// The user's call, while the library builds nodes on its behalf.
  Site site;
  /// While a `tf::function` is traced: the effects that are to run on every call.
  std::vector<NodePtr>* effects = nullptr;
  /// For the Origin of each new node. The Context that sets one owns its text.
  std::string_view name_scope;
  std::string_view gradient_of;

 private:
  const Context* outer_;
};

inline bool is_tracing() { return Context::current() != nullptr && Context::current()->effects != nullptr; }

/// The line to blame for a node: the call that the library is working for, if any, and otherwise `own`.
inline Site blamed_site(Site own) {
  const Context* const context = Context::current();
  return context != nullptr && context->site.line() != 0 ? context->site : own;
}

/// While it lives, the library builds nodes for the user's call at `caller`.
struct OnBehalfOf : Context {
  explicit OnBehalfOf(Site caller) { site = blamed_site(caller); }
};

}  // namespace typeflow::detail
// ---- typeflow/graph/make_node.hpp

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>


namespace typeflow::detail {

inline const NodePtr& checked(const NodePtr& node) {
  if (!node) fail({"an empty Tensor, or a node that was moved from, was used; assign a value to it first"});
  node->serial_source.check();
  return node;
}

inline void check_visible(const Node& node, const Scope* from) {
  if (encloses(node.scope.get(), from) || retracing(node.scope.get(), from) != nullptr) return;
  fail_at(node.origin,
          {"it was built inside a branch or a loop, and is used outside it; return it from that function instead"});
}

/// Adds an input that `node` uses in the scope `used_in`.
[[gnu::noinline]] inline void add_input(Node& node, const NodePtr& input, const Scope* used_in) {
  check_visible(*checked(input), used_in);
  node.inputs.push_back(input);
}

/// A scope inside the current one, whose nodes run when `guard` equals `when`, or always if `guard` is null.
[[gnu::noinline]] inline ScopePtr open_scope(const NodePtr& guard, bool when) {
  ScopePtr scope(new Scope{Context::current() == nullptr ? nullptr : Context::current()->scope, guard, when});
  if (guard) check_visible(*guard, scope->parent.get());
  return scope;
}

/// A new node in the current scope. One with no site of its own, an operator's, takes that of its newest input.
[[gnu::noinline]] inline NodePtr make_node(const NodeType& type, const OpInfo& op, Site site,
                                           std::initializer_list<const NodePtr*> inputs) {
  NodePtr node(new Node, &destroy_node);
  node->type = &type;
  node->op = &op;
  node->serial = ++last_serial;
  node->origin.op = op.name;
  node->origin.site = blamed_site(site);
  node->origin.has_own_site = node->origin.site.line() != 0;
  if (const Context* context = Context::current()) {
    node->scope = context->scope;
    append(node->origin.name_scope, {context->name_scope});
    append(node->origin.gradient_of, {context->gradient_of});
  }

  std::uint64_t newest = node->origin.has_own_site ? node->serial : 0;
  for (const NodePtr* input : inputs) {
    add_input(*node, *input, node->scope.get());
    if ((*input)->serial < newest || (*input)->origin.site.line() == 0) continue;
    newest = (*input)->serial;
    node->origin.site = (*input)->origin.site;
  }
  return node;
}

}  // namespace typeflow::detail
// ---- typeflow/graph/node_registry.hpp

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>


namespace typeflow::detail {

/// Nodes from any thread, held weakly. Sweeping each time the list has doubled keeps it in proportion to the living.
class NodeRegistry {
 public:
  [[gnu::noinline]] void add(const NodePtr& node) {
    const std::lock_guard lock(mutex_);
    if (nodes_.size() >= 2 * size_after_sweep_) {
      std::erase_if(nodes_, [](const std::weak_ptr<Node>& known) { return known.expired(); });
      size_after_sweep_ = nodes_.size();
    }
    nodes_.emplace_back(node);
  }

  /// In the order they were added.
  [[gnu::noinline]] std::vector<NodePtr> alive() {
    std::vector<NodePtr> snapshot;
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<Node>& known : nodes_) {
      if (const NodePtr node = known.lock()) snapshot.push_back(node);
    }
    return snapshot;
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Node>> nodes_;
  std::size_t size_after_sweep_ = 0;
};

}  // namespace typeflow::detail

namespace typeflow::detail_global {

/// The nodes that a user may expect a run to reach: actions, such as a Print, and those that were given a name.
[[gnu::visibility("default"), gnu::noinline]] inline detail::NodeRegistry& notable_nodes() {
  static detail::NodeRegistry registry;
  return registry;
}

/// The memory of every variable in the process.
[[gnu::visibility("default"), gnu::noinline]] inline detail::NodeRegistry& all_variables() {
  static detail::NodeRegistry registry;
  return registry;
}

/// Every node that draws random numbers.
[[gnu::visibility("default"), gnu::noinline]] inline detail::NodeRegistry& random_nodes() {
  static detail::NodeRegistry registry;
  return registry;
}

}  // namespace typeflow::detail_global

namespace typeflow::detail {

/// Has the `tf::function` being traced, if any, run `effect` on every call. No fetch may reach it, so it is compiled
/// here.
template <expression E>
void keep_in_trace(const E& effect) {
  if (!is_tracing()) return;
  effect.node_->recipes = &recipes_to_run<TypeList<E>>();
  Context::current()->effects->push_back(effect.node_);
}

/// Inside a `tf::function`, an effect that depends on an argument may be dropped.
template <class Op, class E>
concept traced_effect = Op::is_effect && is_droppable(DefinitionOf<E>::type.digest.low);

/// A typed handle on a node of `Op` that was put together by hand.
template <class Op, expression Result>
Result adopt(NodePtr node) {
  Result result{{{std::move(node)}}};
  if constexpr (traced_effect<Op, Result>) keep_in_trace(result);
  return result;
}

/// A typed handle on a new node that applies `Op`. The caller may still add attributes, and inputs that the type omits.
template <class Op, expression... Operands>
auto build(Site site, const Operands&... operands) {
  static_assert(has_linkage<Op>, "declare an operation at namespace scope, outside any unnamed namespace");
  using Result = NodeOf<Op, Operands...>;
  Result result{{{make_node(DefinitionOf<Result>::type, op_info<Op>, site, {&operands.node_...})}}};
  if constexpr (Op::is_action) notable_nodes().add(result.node_);
  if constexpr (traced_effect<Op, Result>) keep_in_trace(result);
  return result;
}

/// Gives a node that was just built its attributes.
template <class Attributes>
Attributes& attach(Node& node) {
  auto* const attributes = new Attributes;
  node.attributes.reset(attributes);
  return *attributes;
}

/// A typed handle on a node that is known to have the type `E`.
template <expression E>
E handle_to(NodePtr node) {
  return E{{{std::move(node)}}};
}

}  // namespace typeflow::detail
// ---- typeflow/plan/demand.hpp

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>


namespace typeflow::detail {

/// A node, and the memory that stands in for its value.
struct FedNode {
  const Node* node;
  Value value;
};

/// The first pass: finds the nodes that a run needs, and gives each one task, however many others use it.
class Demand {
 public:
  Demand(Draft& draft, Span<const FedNode> feeds) : draft_(draft), feeds_(feeds) {}

  /// A recipe is good for any node of its type, so those of all erased types go into one index. The first one wins.
  [[gnu::cold, gnu::noinline]] void learn(const Recipes& recipes) {
    const Digest identity{0, reinterpret_cast<std::uintptr_t>(&recipes)};
    if (learned_.find(identity) != nullptr) return;
    learned_.set(identity, &recipes);
    for (const Recipe& recipe : recipes.entries) {
      if (recipes_.find(recipe.type->digest) == nullptr) recipes_.set(recipe.type->digest, &recipe);
    }
  }

  /// The task of `node`. `for_effect` makes it run even if it is fed.
  [[gnu::cold, gnu::noinline]] Task& require(Node& node, bool for_effect = false) {
    Task* task = draft_.task_of(node);
    if (task == nullptr) {
      task = &draft_.records.make<Task>();
      task->node = &node;
      task->feed = feed_for(node);
      task->initializes = initializing;
      draft_.tasks.set({0, node.serial}, task);
    }
    if (!task->runs && (task->feed == nullptr || (for_effect && node.op->feed_name.empty()))) {
      task->runs = true;
      node.was_needed = true;
      task->next_pending = std::exchange(pending_, task);
    }
    return *task;
  }

  /// Requires the leaves of the task's region, and the inputs that its type does not name.
  [[gnu::cold, gnu::noinline]] void require_operands(Task& task) {
    const Node& node = *task.node;
    task.operands = draft_.records.zeroed<Task*>(task.recipe->leaves + node.inputs.size() - node.type->arity);
    RegionBits region = task.recipe->region;
    Task** next = task.operands.data();
    walk_region(node, *task.recipe->type, region, next);
  }

  /// Follows every requirement, without recursion.
  [[gnu::cold]] void complete() {
    while (pending_ != nullptr) {
      Task& task = *std::exchange(pending_, pending_->next_pending);
      const Node& node = *task.node;
      if (node.recipes != nullptr) learn(*node.recipes);
      task.recipe = recipes_.find(node.type->digest);
      if (task.recipe == nullptr) {
        fail_at(
            node.origin,
            {"a dropped effect depends on this node, but no fetch does; return the effect from its branch or loop"});
      }
      initializing = task.initializes;
      for (const Scope* scope = task.scope(); scope != nullptr; scope = scope->parent.get()) {
        if (scope->guard) require(*scope->guard);
        if (!scope->repeats) continue;
        const NodePtr loop_end = scope->loop_end.lock();
        if (!loop_end)
          fail_at(node.origin, {"it was dropped in a loop whose results were dropped too; use one of them"});
        require(*loop_end);
      }
      if (task.recipe->demand == nullptr) {
        require_operands(task);
      } else {
        task.recipe->demand(*this, task);
      }
    }
  }

  /// Passed on to the tasks that are required next.
  bool initializing = false;

 private:
  /// Recurses only as deep as a region, whose size is capped.
  [[gnu::cold]] void walk_region(const Node& node, const NodeType& expected, RegionBits& region, Task**& next) {
    check_operation(node, expected);
    region >>= 1U;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Node& input = *node.inputs[i];
      if (region % 2 == 0) {
        region >>= 1U;
        *next++ = &require(input, i >= node.op->first_control_operand);
      } else if (feed_for(input) == nullptr) {
        walk_region(input, *expected.operands[i], region, next);
      } else {
        fail_at(input.origin, {"it cannot be fed, since it was fused into a Tensor's kernel; make it a Tensor itself"});
      }
    }
  }

  /// Two operations of one spelling in two units have one digest, and would silently share a kernel.
  static void check_operation(const Node& node, const NodeType& expected) {
    if (node.op == expected.op || node.op->home != expected.op->home) return;
    fail_at(node.origin, {"two different operations have this C++ name; give each its own, with external linkage"});
  }

  /// Placeholders go by name, and every other node by identity.
  [[gnu::cold, gnu::noinline]] const Value* feed_for(const Node& node) const {
    const Value* found = nullptr;
    for (const FedNode& feed : feeds_) {
      if (node.op->feed_name.empty() ? feed.node != &node : feed.node->op->feed_name != node.op->feed_name) continue;
      if (found != nullptr) fail_at(node.origin, {"it is fed twice in one run"});
      if (const std::string fed = describe(*feed.node->type->layout); fed != describe(*node.type->layout)) {
        fail_at(node.origin, {"it is ", describe(*node.type->layout), ", but the feed of that name is ", fed});
      }
      found = &feed.value;
    }
    return found;
  }

  Draft& draft_;
  Span<const FedNode> feeds_;
  Index<const Recipe> recipes_;
  Index<const Recipes> learned_;
  Task* pending_ = nullptr;
};

}  // namespace typeflow::detail

// The nodes of a loop, in the order they are built, which is the order of their steps:
//
//   initial values | entry | variables, condition | body, next values | end | results
//
// A variable is a fresh leaf. It asks for its own initial and next value, so one that nothing needs is pruned with
// them.
namespace typeflow::detail {

/// Marks where a loop starts.
struct LoopEntry : Operation {
  static constexpr std::string_view name = "while_loop";
  static constexpr NoValue infer() { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// The inputs of a loop's end node: its entry, its condition, and then its variables, initial values and next values.
class LoopParts {
 public:
  struct Attributes : Payload {
    ScopePtr body;
  };

  explicit LoopParts(const Node& end) : end_(end) {}

  /// The loop whose variables are in `scope`.
  static LoopParts of(const Scope& scope) { return LoopParts(*scope.loop_end.lock()); }

  const Node& end() const { return end_; }
  const ScopePtr& body() const { return end_.as<Attributes>().body; }
  const NodePtr& entry() const { return end_.inputs[0]; }
  const NodePtr& condition() const { return end_.inputs[1]; }
  std::size_t size() const { return (end_.inputs.size() - 2) / 3; }
  const NodePtr& variable(std::size_t i) const { return end_.inputs[2 + i]; }
  const NodePtr& initial(std::size_t i) const { return end_.inputs[2 + size() + i]; }
  const NodePtr& next(std::size_t i) const { return end_.inputs[2 + 2 * size() + i]; }

  std::size_t index_of(const Node& leaf) const {
    std::size_t i = 0;
    while (variable(i).get() != &leaf) ++i;
    return i;
  }

 private:
  const Node& end_;
};

/// Its value is its own buffer, which starts as the initial value and is overwritten at the end of each iteration.
struct LoopVariableSteps {
  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    const LoopParts loop = LoopParts::of(*task.scope());
    demand.require(*loop.initial(loop.index_of(*task.node)));
    demand.require(*loop.next(loop.index_of(*task.node)));
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const LoopParts loop = LoopParts::of(*task.scope());
    Task& entry = *draft.task_of(*loop.entry());
    task.value = draft.temporary(task.layout().bytes, entry.scope());
    draft.emit_copy(entry, draft.task_of(*loop.initial(loop.index_of(*task.node)))->value, task.value);
  }
};

template <class S, bool Traced>
struct LoopVariable : Operation, LoopVariableSteps {
  static constexpr std::string_view name = "loop variable";
  static constexpr bool is_loop_variable = true;
  static constexpr bool steers = true;
  static constexpr bool starts_trace = Traced;
  static constexpr S infer() { return {}; }
};

/// An operand that is always `Flag`.
template <bool Flag>
Value constant_flag(Draft& draft) {
  static bool flag = Flag;
  static void* const cell = &flag;
  return draft.external(&cell, sizeof flag);
}

struct LoopEnd : Operation {
  static constexpr std::string_view name = "while_loop";
  /// In a `tf::function`, the dropped effects in its body need it.
  static constexpr bool is_effect = true;
  static constexpr NoValue infer(auto... /*parts*/) { return {}; }
  /// Its derivative is a backward loop: see autodiff/backprop.hpp.
  static constexpr bool pullback = true;
  static constexpr bool steers = true;

  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    demand.require(*LoopParts(*task.node).entry());
    demand.require(*LoopParts(*task.node).condition());
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const LoopParts loop(*task.node);
    update_variables(draft, task, loop);

    DraftStep& jump = draft.emit(task, nullptr, {constant_flag<false>(draft)});
    jump.kind = DraftStep::Kind::test;
    jump.step.when = true;
    jump.scope = loop.body().get();
    jump.target = &draft.emit(*draft.task_of(*loop.entry()), nullptr);
    jump.target->loop_end = &jump;
  }

 private:
  /// All at once: a next value that lies in a variable's buffer is set aside before any variable is written.
  [[gnu::cold]] static void update_variables(Draft& draft, Task& task, const LoopParts& loop) {
    const Span<Value> sources = draft.records.zeroed<Value>(loop.size());
    for (std::size_t i = 0; i < loop.size(); ++i) {
      const Task* const variable = draft.task_of(*loop.variable(i));
      if (variable == nullptr) continue;
      const Value next = draft.task_of(*loop.next(i))->value;
      if (next.buffer == variable->value.buffer) continue;
      sources[i] = next;
      for (std::size_t k = 0; k < i; ++k) {
        const Task* const earlier = draft.task_of(*loop.variable(k));
        if (earlier == nullptr || earlier->value.buffer != next.buffer) continue;
        sources[i] = draft.temporary(next.bytes, loop.body().get());
        draft.emit_copy(task, next, sources[i]).scope = loop.body().get();
      }
    }
    for (std::size_t i = 0; i < loop.size(); ++i) {
      if (sources[i].buffer == nullptr) continue;
      draft.emit_copy(task, sources[i], draft.task_of(*loop.variable(i))->value).scope = loop.body().get();
    }
  }
};

/// What a node of a loop holds when the loop has ended. A second operand, the loop's end, brings in the loop's type.
struct LoopResult : Operation {
  static constexpr std::string_view name = "while_loop";
  static constexpr auto infer(auto value, auto... /*end*/) { return value; }
  static constexpr auto plan = &plan_alias;
  static constexpr Relay pullback{};
};

/// A node of type `type`, in `outer`, that takes `value` out of its loop.
[[gnu::noinline]] inline NodePtr leave_loop(const NodeType& type, const NodePtr& value, const NodePtr& end,
                                            const ScopePtr& outer) {
  NodePtr result = make_node(type, *type.op, value->origin.site, {});
  result->scope = outer;
  result->inputs.push_back(value);
  if (end) result->inputs.push_back(end);
  return result;
}

/// Puts a loop together, part by part, in the current scope.
class LoopBuilder {
 public:
  [[gnu::noinline]] LoopBuilder(const NodeType& entry, Site site, std::size_t iterations)
      : entry_(make_node(entry, *entry.op, site, {})), head_(open_scope(nullptr, true)) {
    head_->repeats = true;
    head_->iterations = iterations;
  }

  /// The scope of the variables and the condition, and that of the body.
  const ScopePtr& head() const { return head_; }
  const ScopePtr& body() const { return body_; }

  [[gnu::noinline]] NodePtr add_variable(const NodeType& type, const NodePtr& initial) {
    check_visible(*checked(initial), entry_->scope.get());
    initials_.push_back(initial);
    variables_.push_back(make_node(type, *type.op, entry_->origin.site, {}));
    variables_.back()->scope = head_;
    return variables_.back();
  }

  [[gnu::noinline]] void set_condition(const NodePtr& condition) {
    Context context;
    context.scope = head_;
    body_ = open_scope(checked(condition), true);
  }

  /// One for each variable, in order.
  void add_next(const NodePtr& value) { nexts_.push_back(value); }

  [[gnu::noinline]] NodePtr finish(const NodeType& type) const {
    NodePtr end = make_node(type, *type.op, entry_->origin.site, {});
    end->scope = entry_->scope;
    add_input(*end, entry_, body_.get());
    add_input(*end, body_->guard, body_.get());
    for (const auto* nodes : {&variables_, &initials_, &nexts_}) {
      for (const NodePtr& node : *nodes) add_input(*end, node, body_.get());
    }
    attach<LoopParts::Attributes>(*end).body = body_;
    head_->loop_end = end;
    return end;
  }

 private:
  NodePtr entry_;
  ScopePtr head_;
  ScopePtr body_;
  std::vector<NodePtr> variables_;
  std::vector<NodePtr> initials_;
  std::vector<NodePtr> nexts_;
};

}  // namespace typeflow::detail
// ---- typeflow/ops/elementwise/arithmetic.hpp

#include <concepts>
#include <string_view>
#include <tuple>

// ---- typeflow/building/define_function.hpp

// ---- typeflow/building/make.hpp

#include <tuple>
#include <type_traits>

// ---- typeflow/building/eager.hpp

#include <cstddef>
#include <span>
#include <utility>

// ---- typeflow/building/view.hpp

#include <cstddef>


namespace typeflow::detail {

/// An operation whose value is consecutive elements of its operand, from `FirstElement` on. It takes no step.
template <std::size_t FirstElement = 0>
struct View : Operation {
  static constexpr std::size_t first_element = FirstElement;

  static void plan(Draft&, Task& task) {
    const Value& whole = task.operands[0]->value;
    const Layout& part = task.layout();
    task.value = {whole.buffer, whole.offset + (part.size == 0 ? 0 : FirstElement * (part.bytes / part.size)),
                  part.bytes};
  }
};

template <class Op>
concept view = requires { Op::first_element; };

}  // namespace typeflow::detail

namespace typeflow::detail {

/// Runs `Op` on Arrays at once, with the kernel that a graph would use if it fused nothing.
template <has_kernel Op, array... Arrays>
auto run_eagerly(Site site, const Arrays&... operands) {
  using S = decltype(Op::infer(SpecOf<Arrays>{}...));
  ArrayOf<S> result{Uninitialized{}};
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    using Region = Fused<Op, S, Leaf<SpecOf<Arrays>, I>...>;
    AlignedBytes scratch;
    if constexpr (Op::template scratch_bytes<Region> != 0) scratch = AlignedBytes(Op::template scratch_bytes<Region>);
    void* const addresses[] = {const_cast<typename Arrays::dtype*>(operands.data())..., result.data(), scratch.data()};
    const Origin origin{Op::name, {}, blamed_site(site)};
    Op::template kernel<Region>({.addresses = addresses, .origin = &origin});
  }(std::index_sequence_for<Arrays...>{});
  return result;
}

/// Arrays own their numbers, so what is a view in a graph is a copy here.
template <view Op, array X>
auto run_eagerly(Site, const X& operand) {
  using Result = ArrayOf<decltype(Op::infer(SpecOf<X>{}))>;
  return Result(std::span(operand.data() + Op::first_element, Result::size()));
}

}  // namespace typeflow::detail
// ---- typeflow/building/literal.hpp

#include <string_view>


// How Arrays, plain numbers and variables become operands of a node.
namespace typeflow::detail {

struct ConstantValue : Payload {
  AlignedBytes bytes;

  /// Kernels read the numbers where the node keeps them.
  static void plan(Draft& draft, Task& task) {
    task.value = draft.external(task.node->as<ConstantValue>().bytes.cell(), task.layout().bytes);
  }

  [[gnu::noinline]] static void copy_into(Node& node, const void* data) {
    attach<ConstantValue>(node).bytes = AlignedBytes(data, node.type->layout->bytes);
  }
};

template <class S>
struct Constant : Operation {
  static constexpr std::string_view name = "constant";
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &ConstantValue::plan;
};

template <class S>
auto make_constant(const void* data, Site site) {
  auto constant = build<Constant<S>>(site);
  ConstantValue::copy_into(*constant.node_, data);
  return constant;
}

/// `x` as a tensor: a plain number becomes a scalar Array of dtype `T`, and a variable is read, here and once.
template <class T, operand X>
decltype(auto) as_tensor(const X& x) {
  if constexpr (number<X>) {
    return Array<T>(x);
  } else if constexpr (variable<X>) {
    return x.read_value(Site{});
  } else {
    return x;
  }
}

/// As `as_tensor`, and an Array is then copied into a constant.
template <class T, operand X>
decltype(auto) as_node(const X& x) {
  if constexpr (node_like<X>) {
    return as_tensor<T>(x);
  } else {
    return make_constant<Spec<T, typename SpecAlone<X>::shape>>(as_tensor<T>(x).data(), Site{});
  }
}

/// For an operand that meets no other. The result is a plain Expression, by value, even for a Tensor.
template <operand X>
auto to_node(const X& x) {
  using Made = decltype(as_node<typename SpecAlone<X>::dtype>(x));
  return decltype(detail::expression_base(std::declval<Made>()))(as_node<typename SpecAlone<X>::dtype>(x));
}

template <class X>
using NodeFor = decltype(detail::to_node(std::declval<const X&>()));

}  // namespace typeflow::detail

namespace typeflow::detail {

/// An operation that is a plain function, `compose`, of other operations. Its `infer` checks the operands first, so
/// that a mistake is still reported on the user's line.
struct Composite : Operation {};

template <class Op, class... Dtypes, class... Xs>
auto make_with(TypeList<Dtypes...>, Site site, const Xs&... operands) {
  if constexpr (std::is_base_of_v<Composite, Op>) {
    const OnBehalfOf caller(site);
    return Op::compose(as_tensor<Dtypes>(operands)...);
  } else if constexpr ((node_like<Xs> || ...)) {
    return build<Op>(site, as_node<Dtypes>(operands)...);
  } else {
    return run_eagerly<Op>(site, as_tensor<Dtypes>(operands)...);
  }
}

/// Applies an operation that `accepts` the operands: builds a node if any of them is one, and otherwise runs at once.
template <class Op, class... Xs>
auto make(Site site, const Xs&... operands) {
  if constexpr (!std::is_base_of_v<Composite, Op> && (expression<Xs> && ...)) {
    return build<Op>(site, operands...);  // The usual case, with fewer functions to instantiate for each graph type.
  } else {
    return make_with<Op>(typename InferenceFor<Op, Xs...>::dtypes{}, site, operands...);
  }
}

template <class Op, class... Xs>
auto make_from_tuple(Site site, const std::tuple<Xs...>& operands) {
  return std::apply([&](const auto&... xs) { return make<Op>(site, xs...); }, operands);
}

}  // namespace typeflow::detail

// Each macro writes the pair of overloads that inference.hpp describes, for one public name. They are functions rather
// than objects so that `tanh(x)` is found by argument-dependent lookup, and does not clash with ::tanh. A named
// function takes the caller's line as a last, defaulted argument; an operator cannot. typeflow.hpp undefines the
// macros.

#define TYPEFLOW_UNARY_FUNCTION(name, Op)                              \
  template <class X>                                                   \
    requires detail::accepts<Op, X>                                    \
  auto name(const X& x, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x);                                  \
  }                                                                    \
  template <class X>                                                   \
  auto name(const X&) -> detail::Mistake<Op, X>

#define TYPEFLOW_BINARY_FUNCTION(name, Op)                                         \
  template <class X, class Y>                                                      \
    requires detail::accepts<Op, X, Y>                                             \
  auto name(const X& x, const Y& y, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x, y);                                           \
  }                                                                                \
  template <class X, class Y>                                                      \
  auto name(const X&, const Y&) -> detail::Mistake<Op, X, Y>

#define TYPEFLOW_TERNARY_FUNCTION(name, Op)                                                    \
  template <class X, class Y, class Z>                                                         \
    requires detail::accepts<Op, X, Y, Z>                                                      \
  auto name(const X& x, const Y& y, const Z& z, detail::Site site = detail::Site::current()) { \
    return detail::make<Op>(site, x, y, z);                                                    \
  }                                                                                            \
  template <class X, class Y, class Z>                                                         \
  auto name(const X&, const Y&, const Z&) -> detail::Mistake<Op, X, Y, Z>

#define TYPEFLOW_UNARY_OPERATOR(symbol, Op)              \
  template <detail::tensor_like X>                       \
    requires detail::accepts<Op, X>                      \
  TYPEFLOW_PER_TARGET auto operator symbol(const X& x) { \
    return detail::make<Op>(detail::Site{}, x);          \
  }                                                      \
  template <detail::tensor_like X>                       \
  auto operator symbol(const X&)->detail::Mistake<Op, X>

#define TYPEFLOW_BINARY_OPERATOR(symbol, Op)                         \
  template <class X, class Y>                                        \
    requires detail::accepts<Op, X, Y>                               \
  TYPEFLOW_PER_TARGET auto operator symbol(const X& x, const Y& y) { \
    return detail::make<Op>(detail::Site{}, x, y);                   \
  }                                                                  \
  template <class X, class Y>                                        \
  auto operator symbol(const X&, const Y&)->detail::Mistake<Op, X, Y>

// The refusing overload of a function that takes lambdas; `verdict` is a value, in parentheses. g++ adds a second error
// when such a function is called but never defined, so there a defaulted argument fails instead of the return type.
#ifdef __clang__
#define TYPEFLOW_REFUSING_OVERLOAD(name, verdict, ...) auto name(__VA_ARGS__) -> typename decltype verdict ::message
#else
#define TYPEFLOW_REFUSING_OVERLOAD(name, verdict, ...) void name(__VA_ARGS__, typename decltype verdict ::message = {})
#endif

// Integers wrap on overflow.
namespace typeflow {
namespace detail {

struct Add : Elementwise<Numbers> {
  static constexpr std::string_view name = "add";
  static auto apply(auto x, auto y) { return x + y; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/, const auto& /*y*/) {
    return std::tuple{grad, grad};
  }
};

struct Subtract : Elementwise<Numbers> {
  static constexpr std::string_view name = "subtract";
  static auto apply(auto x, auto y) { return x - y; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/, const auto& /*y*/) {
    return std::tuple{grad, -grad};
  }
};

/// The product is rounded even where a sum follows, so that a value does not depend on what it was fused with.
struct Multiply : Elementwise<Numbers> {
  static constexpr std::string_view name = "multiply";
  static auto apply(auto x, auto y) { return simd::rounded(x * y); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{grad * y, grad * x};
  }
};

struct Negative : Elementwise<Numbers> {
  static constexpr std::string_view name = "negative";
  static auto apply(auto x) { return -x; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/) { return -grad; }
};

struct Square : Elementwise<Numbers> {
  static constexpr std::string_view name = "square";
  static auto apply(auto x) { return Multiply::apply(x, x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * (2 * x); }
};

struct SquaredDifference : Elementwise<Numbers> {
  static constexpr std::string_view name = "squared_difference";
  static constexpr std::size_t cost = 2;
  static auto apply(auto x, auto y) { return Square::apply(x - y); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    const auto slope = grad * (2 * (x - y));
    return std::tuple{slope, -slope};
  }
};

/// -1, 0 or 1, and NaN for NaN.
struct Sign : Elementwise<Numbers> {
  static constexpr std::string_view name = "sign";
  static constexpr std::size_t cost = 4;
  template <class P>
  static auto apply(P x) {
    return select(x > 0, P(1), select(x < 0, P(-1), select(x == 0, P(0), x)));
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/) { return zeros_like(grad); }
};

struct Abs : Elementwise<Numbers> {
  static constexpr std::string_view name = "abs";
  static auto apply(auto x) { return simd::abs(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * sign(x); }
};

template <class... Shapes>
struct add_n_needs_equal_shapes;

struct AddN : Composite {
  template <class First, class... Rest>
  static constexpr auto infer(First first, Rest... rest) {
    return first_refusal(Require<(std::same_as<typename First::shape, typename Rest::shape> && ...),
                                 add_n_needs_equal_shapes<typename First::shape, typename Rest::shape...>>{},
                         Add::infer(first, rest...));
  }
  static auto compose(const auto&... terms) { return (... + terms); }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(add, detail::Add);
TYPEFLOW_BINARY_FUNCTION(subtract, detail::Subtract);
TYPEFLOW_BINARY_FUNCTION(multiply, detail::Multiply);
TYPEFLOW_BINARY_FUNCTION(squared_difference, detail::SquaredDifference);
TYPEFLOW_UNARY_FUNCTION(negative, detail::Negative);
TYPEFLOW_UNARY_FUNCTION(square, detail::Square);
TYPEFLOW_UNARY_FUNCTION(sign, detail::Sign);
TYPEFLOW_UNARY_FUNCTION(abs, detail::Abs);

TYPEFLOW_BINARY_OPERATOR(+, detail::Add);
TYPEFLOW_BINARY_OPERATOR(-, detail::Subtract);
TYPEFLOW_BINARY_OPERATOR(*, detail::Multiply);
TYPEFLOW_UNARY_OPERATOR(-, detail::Negative);

/// The sum of tensors of one shape.
template <class... Xs>
  requires detail::accepts<detail::AddN, Xs...>
auto add_n(const std::tuple<Xs...>& inputs, detail::Site site = detail::Site::current()) {
  return detail::make_from_tuple<detail::AddN>(site, inputs);
}
template <class... Xs>
auto add_n(const std::tuple<Xs...>&) -> detail::Mistake<detail::AddN, Xs...>;

}  // namespace typeflow

namespace typeflow::detail {

/// Carries a gradient into the scope where it applies. It takes no step.
struct Gate : PassThrough {
  static constexpr std::string_view name = "gradient";
};

inline void zero_kernel(const Arguments& arguments) { std::memset(arguments.get<void>(0), 0, arguments.bytes); }

/// Adds up a task's operands. One that was built in a branch counts only if that branch ran, and one that was built in
/// a loop counts in every iteration.
class Accumulation {
 public:
  [[gnu::cold]] static void plan(Draft& draft, Task& task, Kernel add) {
    Accumulation sum(draft, task, add);
    for (Task* term : task.operands) {
      if (const Scope* const loop = sum.outermost_loop(*term)) sum.add_in_loop(*term, *loop);
    }
    for (const Task* term : task.operands) {
      if (sum.always_counts(*term)) sum.add_always(*term);
    }
    for (const Task* term : task.operands) {
      if (!sum.always_counts(*term) && sum.outermost_loop(*term) == nullptr) sum.add_in_branch(*term);
    }
    if (task.value.buffer == nullptr) sum.start_from_zero(draft.emit(task, &zero_kernel, {sum.total_}));
  }

 private:
  Accumulation(Draft& draft, Task& task, Kernel add)
      : draft_(draft), task_(task), add_(add), total_(draft.temporary(task)) {}

  bool always_counts(const Task& term) const { return encloses(term.scope(), task_.scope()); }

  const Scope* outermost_loop(const Task& term) const {
    const Scope* loop = nullptr;
    for (const Scope* scope = term.scope(); !encloses(scope, task_.scope()); scope = scope->parent.get()) {
      if (scope->repeats) loop = scope;
    }
    return loop;
  }

  void start_from_zero(DraftStep& zero) {
    zero.step.arguments.bytes = total_.bytes;
    zero.scope = task_.scope();
    task_.value = total_;
  }

  /// Terms come in the order they were built, so the first is in the earliest loop.
  void add_in_loop(Task& term, const Scope& loop) {
    if (task_.value.buffer == nullptr) {
      start_from_zero(draft_.emit_first(*draft_.task_of(*LoopParts::of(loop).entry()), &zero_kernel, {total_}));
    }
    draft_.emit(term, add_, {total_, term.value, total_});
  }

  /// A single term is the sum, with no step.
  void add_always(const Task& term) {
    if (task_.value.buffer != nullptr) draft_.emit(task_, add_, {task_.value, term.value, total_});
    task_.value = task_.value.buffer == nullptr ? term.value : total_;
  }

  void add_in_branch(const Task& term) {
    if (task_.value.buffer == nullptr) start_from_zero(draft_.emit(task_, &zero_kernel, {total_}));
    if (task_.value.buffer != total_.buffer) draft_.emit_copy(task_, task_.value, total_);
    task_.value = total_;
    draft_.emit(task_, add_, {total_, term.value, total_}).scope = term.scope();
  }

  Draft& draft_;
  Task& task_;
  Kernel add_;
  Value total_;
};

/// The gradient of a node, from those of its uses.
///
/// A type with one use can still be a node with two, so the number of terms is known only at run time. The operands of
/// this type are the kinds of term there can be, and the inputs of its node are the terms there are: any number of each
/// kind.
template <class S>
struct Accumulate : Operation {
  static constexpr std::string_view name = "gradient";
  static constexpr S infer(auto... /*kinds*/) { return {}; }

  static void plan(Draft& draft, Task& task) {
    Accumulation::plan(draft, task, &ElementwiseKernel<Fused<Add, S, Leaf<S, 0>, Leaf<S, 1>>>::run);
  }

  static constexpr Relay pullback{};
  static const ScopePtr& scope_of_use(const Node& node, std::size_t input) {
    const ScopePtr& own = node.inputs[input]->scope;
    return encloses(own.get(), node.scope.get()) ? node.scope : own;
  }
};

}  // namespace typeflow::detail
// ---- typeflow/autodiff/backprop.hpp

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

// ---- typeflow/autodiff/gradient_names.hpp

#include <string>
#include <string_view>

// ---- typeflow/graph/labels.hpp

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>


// Names are text on nodes. No type holds one, so they change no kernel.
namespace typeflow::detail {

/// Something that a node is known as, beside the name in its Origin.
struct Label : Payload {
  /// A further name, with its scopes.
  std::string name;
  /// Or else a sum that the node is a term of, and that only a debugger computes. Its attributes are a `TermCount`.
  NodePtr term_of;
  std::unique_ptr<Payload> next;

  static const Label* first_of(const Node& node) { return static_cast<const Label*>(node.labels.get()); }
  const Label* following() const { return static_cast<const Label*>(next.get()); }

  [[gnu::noinline]] static Label& add_to(Node& node) {
    auto* const label = new Label;
    label->next.swap(node.labels);
    node.labels.reset(label);
    return *label;
  }
};

struct TermCount : Payload {
  std::size_t terms = 0;
};

/// The first name of a node is the one that messages use. A later one does not replace it.
[[gnu::noinline]] inline void add_name(Node& node, std::string_view name_scope, std::string_view name) {
  Origin& origin = node.origin;
  if (origin.name.empty()) {
    origin.name_scope.assign(name_scope);
    origin.name.assign(name);
    return;
  }
  const std::string whole = join({name_scope, name});
  bool is_known = whole == join({origin.name_scope, origin.name});
  for (const Label* label = Label::first_of(node); label != nullptr; label = label->following())
    is_known = is_known || label->name == whole;
  if (!is_known) Label::add_to(node).name.assign(whole);
}

/// While it lives, new nodes are in the name scope `name`, inside the current one.
class NameScope : Context {
 public:
  [[gnu::noinline]] explicit NameScope(std::string_view name)
      : path_(join({name_scope, name, name.empty() || name.ends_with('/') ? "" : "/"})) {
    name_scope = path_;
  }

 private:
  std::string path_;
};

}  // namespace typeflow::detail

// The gradient with respect to "layer/hidden" is called "gradients/layer/hidden".
namespace typeflow::detail {

inline constexpr std::string_view gradients_scope = "gradients/";

/// While it lives, new nodes belong to the derivative of `forward`, and take its line.
class InGradientOf : public Context {
 public:
  [[gnu::noinline]] explicit InGradientOf(const Node& forward)
      : path_(join({gradients_scope, forward.origin.name_scope})), title_(title_of(forward.origin)) {
    site = forward.origin.site;
    name_scope = path_;
    gradient_of = title_;
  }

 private:
  std::string path_;
  std::string title_;
};

/// A node of type `type`, with no inputs yet, that stands for the whole gradient with respect to `forward`.
[[gnu::noinline]] inline NodePtr make_gradient_node(const Node& forward, const NodeType& type, const ScopePtr& scope) {
  InGradientOf context(forward);
  context.scope = scope;
  NodePtr gradient = make_node(type, *type.op, Site{}, {});
  gradient->origin.op = "gradient";
  gradient->origin.name.assign(forward.origin.name);
  for (const Label* label = Label::first_of(forward); label != nullptr; label = label->following()) {
    if (!label->name.empty()) add_name(*gradient, gradients_scope, label->name);
  }
  return gradient;
}

/// For a gradient whose terms are pulled back one by one, so that no node holds it.
[[gnu::noinline]] inline void label_terms(const Node& forward, Span<const NodePtr> terms, const ScopePtr& scope) {
  const NodePtr sum = make_gradient_node(forward, *forward.type, scope);
  attach<TermCount>(*sum).terms = terms.size();
  for (const NodePtr& term : terms) Label::add_to(*term).term_of = sum;
}

}  // namespace typeflow::detail
// ---- typeflow/autodiff/reach.hpp

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>


namespace typeflow::detail {

constexpr bool is_float(const NodeType& type) {
  return type.layout->dtype == Dtype::float32 || type.layout->dtype == Dtype::float64;
}

/// A node that lies above the target of a gradient.
struct Reached {
  /// How a path from the target gets here.
  enum Way : std::uint8_t { open, past_missing_derivative, past_stop, way_count };

  Node* node = nullptr;
  bool visited[way_count]{};
  /// The node at which each way that is not open stopped being so.
  const Node* barrier[way_count]{};
  /// The gradients of its uses so far, and then their sum.
  std::vector<NodePtr> terms{};
  NodePtr gradient{};
  /// For a named node, those that were pulled back one by one instead.
  std::vector<NodePtr> unsummed_terms{};
};

/// Finds, on the nodes themselves, where a gradient can flow. Types cannot tell: two variables of one shape share a
/// type.
class Reach {
 public:
  /// `base` is the scope in which the gradient is asked for. A loop around it is not differentiated.
  [[gnu::noinline]] Reach(Node& target, const Scope* base) : base_(base) { walk(target, Reached::open, nullptr); }

  /// For an `input` to which the pullback of `user` turns out to give no gradient.
  void block(const Node& user, Node& input) { walk(input, Reached::past_missing_derivative, &user); }

  /// Placeholders go by name, and come before all other nodes.
  [[gnu::noinline]] Reached& operator[](Node& node) {
    const Digest key = node.op->needs_feed ? Digest{0, node.type->digest.low} : Digest{node.serial, 0};
    if (Reached* const known = index_.find(key)) return *known;
    auto& made = records_.make<Reached>();
    made.node = &node;
    index_.set(key, &made);
    return made;
  }

  /// Newest first, so each node comes after all its users.
  void for_each_open(auto visit) const {
    index_.for_each_backwards([&](Reached& reached) {
      if (reached.visited[Reached::open]) visit(reached);
    });
  }

  bool is_differentiated_loop(const Scope& scope) const { return scope.repeats && !encloses(&scope, base_); }

  /// Throws where the gradient for `source` would silently lack a part, or be zero.
  [[gnu::noinline]] void check(Node& source, bool may_be_unconnected) {
    const Reached& reached = (*this)[source];
    if (const Node* const barrier = reached.barrier[Reached::past_missing_derivative]) {
      if (const std::string_view obstacle = loop_obstacle(*barrier); !obstacle.empty())
        fail_at(barrier->origin, {obstacle});
      fail_at(barrier->origin,
              {"the gradient for ", describe(source.origin), " would have to pass through this node, which ",
               barrier->op->has_derivative
                   ? "gives NoGradient for that operand; return its gradient, or zeros_like if that is truly zero"
                   : barrier->op->no_derivative->excuse,
               ", or cut the path with tf::stop_gradient"});
    }
    if (reached.visited[Reached::open] || may_be_unconnected) return;
    const Node* const stop = reached.barrier[Reached::past_stop];
    fail_at(source.origin,
            {"no gradient reaches it: ", stop == nullptr ? "the target does not depend on it" : "it is stopped by ",
             stop == nullptr ? "" : describe(stop->origin),
             "; leave it out, or pass {.unconnected_gradients = tf::UnconnectedGradients::ZERO}"});
  }

 private:
  struct Visit {
    Node* node;
    Reached::Way way;
    const Node* barrier;
    const Visit* next;
  };

  [[gnu::noinline]] void walk(Node& start, Reached::Way way, const Node* barrier) {
    enqueue(start, way, barrier);
    while (pending_ != nullptr) {
      const Visit visit = *std::exchange(pending_, pending_->next);
      follow_inputs(*visit.node, visit.way, visit.barrier);
    }
  }

  void enqueue(Node& node, Reached::Way way, const Node* barrier) {
    if (way == Reached::open && !loop_obstacle(node).empty()) {
      way = Reached::past_missing_derivative;
      barrier = &node;
    }
    Reached& reached = (*this)[node];
    if (std::exchange(reached.visited[way], true)) return;
    reached.barrier[way] = barrier;
    pending_ = &(records_.make<Visit>() = {&node, way, barrier, pending_});
  }

  [[gnu::noinline]] void follow_inputs(Node& node, Reached::Way way, const Node* barrier) {
    if (way == Reached::open) open_loops_around(node);
    if (node.op->is_loop_variable && is_differentiated_loop(*node.scope)) {
      const LoopParts loop = LoopParts::of(*node.scope);
      enqueue(*loop.initial(loop.index_of(node)), way, barrier);
      enqueue(*loop.next(loop.index_of(node)), way, barrier);
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Node& input = *node.inputs[i];
      if (way != Reached::past_stop && (!node.op->passes_gradient(i) || !is_float(*input.type))) {
        enqueue(input, Reached::past_stop, node.op->passes_gradient(i) ? &input : &node);
      } else if (way == Reached::open && !node.op->has_derivative) {
        enqueue(input, Reached::past_missing_derivative, &node);
      } else {
        enqueue(input, way, barrier);
      }
    }
  }

  /// A loop's end and entry have no gradient, but mark where its backward loop starts and ends.
  void open_loops_around(const Node& node) {
    for (const Scope* scope = node.scope.get(); !encloses(scope, base_); scope = scope->parent.get()) {
      if (!scope->repeats) continue;
      (*this)[*scope->loop_end.lock()].visited[Reached::open] = true;
      (*this)[*LoopParts::of(*scope).entry()].visited[Reached::open] = true;
    }
  }

  /// Why no gradient can enter the loops around `node`, or nothing. That matters only if a source lies beyond them.
  /// A backward loop uses up what its forward loop put on tape, so it can run only once for each run of that.
  std::string_view loop_obstacle(const Node& node) const {
    for (const Scope* loop = node.scope.get(); !encloses(loop, base_); loop = loop->parent.get()) {
      if (!loop->repeats) continue;
      if (loop->retraces) {
        return "the gradient of a loop cannot be differentiated again; unroll the loop with tf::repeat, or cut the "
               "path with tf::stop_gradient";
      }
      for (const Scope* scope = base_; !encloses(scope, loop); scope = scope->parent.get()) {
        if (!scope->repeats) continue;
        return "its loop runs once, but is differentiated inside a later loop; build it in that loop's body, or take "
               "the gradient before that loop";
      }
    }
    return {};
  }

  const Scope* base_;
  Pool records_;
  Index<Reached> index_;
  const Visit* pending_ = nullptr;
};

}  // namespace typeflow::detail
// ---- typeflow/autodiff/replay.hpp

#include <cstddef>
#include <cstdint>
#include <string_view>

// ---- typeflow/autodiff/tape.hpp

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>


namespace typeflow::detail {

/// The values that one node took in a loop, for the backward loop to take back, last first.
class Tape {
 public:
  /// With room for every value, a run never allocates. Otherwise the tape grows, and keeps its room for the next run.
  void reserve(std::size_t bytes) {
    AlignedBytes larger(bytes);
    if (used_ != 0) std::memcpy(larger.data(), memory_.data(), used_);
    memory_ = std::move(larger);
    capacity_ = bytes;
  }

  // Kernels, whose context is the tape.

  /// A run that failed may have left values behind.
  static void clear(const Arguments& arguments) { of(arguments).used_ = 0; }

  static void push(const Arguments& arguments) {
    Tape& tape = of(arguments);
    if (tape.used_ + arguments.bytes > tape.capacity_) tape.reserve(2 * (tape.used_ + arguments.bytes));
    std::memcpy(tape.top(), arguments.get<const void>(0), arguments.bytes);
    tape.used_ += arguments.bytes;
  }

  static void pop(const Arguments& arguments) {
    Tape& tape = of(arguments);
    tape.used_ -= arguments.bytes;
    std::memcpy(arguments.get<void>(0), tape.top(), arguments.bytes);
  }

 private:
  static Tape& of(const Arguments& arguments) { return *static_cast<Tape*>(arguments.context); }
  std::byte* top() const { return static_cast<std::byte*>(memory_.data()) + used_; }

  AlignedBytes memory_;
  std::size_t capacity_ = 0;
  std::size_t used_ = 0;
};

}  // namespace typeflow::detail
// ---- typeflow/plan/borrowing.hpp

#include <utility>


// A read of a variable keeps its value whatever is assigned later. It borrows the variable's own memory, and is copied
// only when an assignment falls inside its lifetime.
namespace typeflow::detail {

/// A step that writes a variable element by element may read the same elements as it goes.
inline bool survives(const Buffer& borrower, const DraftStep& write) {
  if (borrower.last_use != &write) return borrower.last_use->position < write.position;
  for (const Value& operand : write.operands) {
    if (operand.buffer == &borrower && operand.bytes != borrower.bytes) return false;
  }
  return true;
}

/// Drops the copy of each read that no assignment disturbs.
[[gnu::cold]] inline void settle_borrowing(DraftStep* first) {
  const auto borrower_made_by = [](DraftStep& step) -> Buffer* {
    Buffer* const target = step.operands.empty() ? nullptr : step.operands.back().buffer;
    return target != nullptr && target->lender != nullptr && target->first_use == &step ? target : nullptr;
  };
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (Buffer* const borrower = borrower_made_by(*step))
      borrower->next = std::exchange(borrower->lender->borrowers, borrower);
    if (step->overwrites == nullptr) continue;
    for (Buffer* borrower = std::exchange(step->overwrites->borrowers, nullptr); borrower != nullptr;
         borrower = borrower->next) {
      if (!survives(*borrower, *step)) borrower->lender = nullptr;
    }
  }
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (Buffer* const borrower = borrower_made_by(*step)) {
      borrower->merged_into = borrower->lender;
      step->kind = DraftStep::Kind::label;
    }
  }
}

/// The value that `variable` has at this point of `task`.
[[gnu::cold]] inline Value borrow(Draft& draft, Task& task, Value variable) {
  const Value value = draft.temporary(variable.bytes, task.scope());
  value.buffer->lender = variable.buffer;
  draft.emit_copy(task, variable, value);
  draft.settle_borrowing = &settle_borrowing;
  return value;
}

}  // namespace typeflow::detail

// A backward loop runs once for each iteration of its forward loop, last first, and its nodes use the forward nodes as
// ordinary operands. The planner puts each such value on a tape, so no forward effect runs again.
namespace typeflow::detail {

/// The steps that carry values from one forward scope to the backward scope that retraces it.
class Retrace {
 public:
  /// `backward` is the body of a backward loop, or a branch in one.
  Retrace(Draft& draft, const Scope& backward) : draft_(draft), backward_(backward), body_(&backward) {
    while (!body_->parent->repeats) body_ = body_->parent.get();
  }

  /// Gives each operand of `task` that belongs to a forward loop a stand-in.
  [[gnu::cold]] static void replace_operands(Draft& draft, Task& task) {
    for (Task*& operand : task.operands) {
      const Scope* scope = task.scope();
      const Scope* inner = nullptr;
      for (; scope != nullptr && (!scope->retraces || scope->retraces.get() != operand->scope());
           scope = scope->parent.get())
        inner = scope;
      if (!rewinds(scope) || operand->value.bytes == 0) continue;
      // A loop variable is taken back in the body, which the last test of the condition does not reach.
      operand = &Retrace(draft, scope->repeats ? *inner : *scope).stand_in(*operand);
    }
  }

  /// A new tape for values of `bytes`, with room for all of them if every loop around has a known length.
  [[gnu::cold]] Tape& make_tape(std::size_t bytes, std::size_t extra_each_loop = 0) const {
    auto& tape = draft_.plan.records.make<Tape>();
    std::size_t room = bytes;
    for (const Scope* scope = body_->parent.get(); scope != nullptr; scope = scope->parent.get()) {
      if (!scope->repeats || !scope->retraces) continue;
      const std::size_t iterations = scope->retraces->iterations;
      if (iterations == SIZE_MAX || __builtin_mul_overflow(room, iterations + extra_each_loop, &room)) room = 0;
    }
    tape.reserve(room);
    return tape;
  }

  /// It goes before whatever else was put at the start of the outermost forward loop.
  void clear_at_start(Tape& tape) const { on(tape, draft_.emit_first(outermost_entry(), &Tape::clear)); }

  /// At the end of each forward iteration that entered the scope, before the variables are updated.
  void push(Tape& tape, Value value) const {
    on(tape, draft_.emit_first(*draft_.task_of(forward_loop().end()), &Tape::push, {value})).scope =
        backward_.retraces.get();
  }

  LoopParts forward_loop() const { return LoopParts::of(*body_->parent->retraces); }

  static DraftStep& on(Tape& tape, DraftStep& step) {
    step.step.arguments.context = &tape;
    if (!step.operands.empty()) step.step.arguments.bytes = step.operands[0].bytes;
    return step;
  }

 private:
  /// Whether `scope` retraces a part of a loop. The values of a branch outside all loops are still there.
  static bool rewinds(const Scope* scope) {
    while (scope != nullptr && scope->retraces && !scope->repeats) scope = scope->parent.get();
    return scope != nullptr && scope->retraces;
  }

  [[gnu::cold]] Task& stand_in(Task& forward) const {
    if (forward.value.buffer->is_placed()) return forward;  // A constant or a feed is the same in every iteration.
    if (forward.replayed_in == &backward_) return *forward.replay;
    forward.replayed_in = &backward_;
    forward.replay = &(draft_.records.make<Task>() = {.node = forward.node, .value = forward.value});

    // Values come back right after the backward condition, and a branch's after its predicate, which came back earlier.
    Task& start = *draft_.task_of(*body_->guard);
    Value& value = forward.replay->value;
    Buffer* const variable = value.buffer->lender;
    if (variable != nullptr && variable->last_written < outermost_entry().node->serial) {
      // Weights that nothing has assigned since the loop began are read again instead.
      value.buffer = borrow(draft_, start, {variable, 0, variable->bytes}).buffer;
    } else {
      Tape& tape = make_tape(value.bytes);
      push(tape, value);
      clear_at_start(tape);
      value = draft_.temporary(value.bytes, body_->parent.get());
      on(tape, draft_.emit(start, &Tape::pop, {value}));
    }
    start.last_step->scope = &backward_;
    return *forward.replay;
  }

  Task& outermost_entry() const {
    const Scope* outermost = nullptr;
    for (const Scope* scope = body_; scope != nullptr; scope = scope->parent.get()) {
      if (scope->repeats && scope->retraces) outermost = scope->retraces.get();
    }
    return *draft_.task_of(*LoopParts::of(*outermost).entry());
  }

  Draft& draft_;
  const Scope& backward_;
  const Scope* body_;
};

/// The condition of a backward loop: whether a forward iteration is left. The forward loop tapes a false, and then a
/// true for each iteration. Its one input is the forward loop's end.
struct Rewind : Operation {
  static constexpr std::string_view name = "gradient";
  static constexpr Spec<bool, Shape<>> infer() { return {}; }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Retrace retrace(draft, *LoopParts::of(*task.scope()).body());
    Tape& tape = retrace.make_tape(sizeof(bool), 1);
    retrace.push(tape, constant_flag<true>(draft));
    Retrace::on(tape, draft.emit_first(*draft.task_of(*retrace.forward_loop().entry()), &Tape::push,
                                       {constant_flag<false>(draft)}));
    retrace.clear_at_start(tape);
    task.value = draft.temporary(task);
    Retrace::on(tape, draft.emit(task, &Tape::pop, {task.value}));
    draft.before_planning = &Retrace::replace_operands;
  }
};

/// The predicate of a branch in a backward loop. Its one input is the forward predicate, which comes off a tape.
struct RetracedGuard : Operation {
  static constexpr std::string_view name = "gradient";
  static constexpr Spec<bool, Shape<>> infer() { return {}; }
  static constexpr auto plan = &plan_alias;
};

/// The end of a backward loop. Its type names only the helpers above; `Steered` names the rest.
struct BackwardLoopEnd : LoopEnd {
  static constexpr std::string_view name = "gradient";
  static constexpr bool passes_gradient(std::size_t /*operand*/) { return false; }
};

using BackwardEnd = NodeOf<BackwardLoopEnd, NodeOf<LoopEntry>, NodeOf<Rewind>, NodeOf<RetracedGuard>>;

}  // namespace typeflow::detail

namespace typeflow::detail {

class Backprop;

/// The types that carry the gradient of one loop variable through a backward loop.
struct CarriedTypes {
  const NodeType* variable;
  const NodeType* into_body;
  const NodeType* result;
};

/// Builds the gradients for a node's inputs.
struct Pullback {
  /// Null if there are none.
  void (*run)(Backprop&, Node&, const NodePtr& gradient, const NodeType* const* terms);
  /// Their types.
  const NodeType* const* terms;
};

/// How to differentiate any node of one type. It is worked out at compile time.
struct Rule {
  const NodeType* forward;
  /// The type that sums its gradient. Null where each use's gradient is pulled back by itself, which lets it fuse.
  const NodeType* sum;
  Pullback pullback;
  const CarriedTypes* carried;
};

/// Builds the backward nodes, from the newest forward node to the oldest. Nothing here is a template.
///
/// A node's gradient is built in that node's scope, so the gradient of a branch runs only if the branch did. A loop
/// gets a backward loop, whose scopes retrace the forward ones.
class Backprop {
 public:
  [[gnu::noinline]] Backprop(Span<const Rule> rules, const NodePtr& target)
      : base_(Context::current() == nullptr ? nullptr : Context::current()->scope),
        target_(target),
        reach_(*target, base_.get()) {
    for (const Rule& rule : rules) rules_.set(rule.forward->digest, &rule);
  }

  void add_source(Node& source, bool may_be_unconnected) {
    check_visible(source, base_.get());
    reach_.check(source, may_be_unconnected);
  }

  [[gnu::noinline]] void run() {
    reach_.for_each_open([this](Reached& reached) {
      Node& node = *reached.node;
      if (&node == target_.get()) return pull_back(node, nullptr);
      if (node.type->layout->dtype == Dtype::none)
        return node.inputs.empty() ? close_loop() : open_loop(LoopParts(node));
      if (!reached.unsummed_terms.empty()) label_terms(node, reached.unsummed_terms, scope_for(node.scope));
      if (reached.terms.empty() || is_carried(node)) return;
      reached.gradient = sum_terms(reached, scope_for(node.scope));
      pull_back(node, reached.gradient);
    });
  }

  /// A node of type `sum` that holds the gradient for `source`, which is zero if none came.
  [[gnu::noinline]] NodePtr gradient_of(Node& source, const NodeType& sum) {
    reach_.check(source, true);  // A pullback may have blocked a path since.
    const NodePtr& gradient = reach_[source].gradient;
    return gradient ? gradient : make_node(sum, *sum.op, source.origin.site, {});
  }

  /// A scope does not own its loop's end, so the gradients must.
  const std::vector<NodePtr>& loop_ends() const { return loop_ends_; }

  /// Records `term` as the gradient of one use of `node`.
  [[gnu::noinline]] void contribute(Node& node, const NodePtr& term) {
    const Rule* const rule = rules_.find(node.type->digest);
    if (rule == nullptr) return;
    if (rule->sum != nullptr) return reach_[node].terms.push_back(term);
    if (!node.origin.name.empty()) reach_[node].unsummed_terms.push_back(term);
    pull_back(node, term);
  }

  /// In place of `contribute`, where the pullback of `user` has no gradient for `input`.
  void withhold(const Node& user, Node& input) { reach_.block(user, input); }

  /// Hands `gradient` on to `input`, if the scope `used_in` runs.
  [[gnu::noinline]] void relay(Node& input, const ScopePtr& used_in, const NodeType& gate, const NodePtr& gradient) {
    if (!reach_[input].visited[Reached::open]) return;  // It is in a loop that no gradient enters.
    Context context;
    context.scope = innermost(scope_for(used_in), gradient);
    contribute(input, make_node(gate, *gate.op, Site{}, {&gradient}));
  }

 private:
  /// The backward scope that retraces a forward one.
  struct Retraced {
    ScopePtr scope;
  };

  /// A backward loop that is being built, and the forward variables whose gradients it carries.
  struct OpenLoop {
    LoopParts forward;
    LoopBuilder backward;
    std::vector<NodePtr> variables{};
    std::vector<NodePtr> gradients{};
    OpenLoop* outer = nullptr;
  };

  bool is_carried(const Node& node) const {
    return node.op->is_loop_variable && reach_.is_differentiated_loop(*node.scope);
  }
  const Rule& rule_of(const Node& node) const { return *rules_.find(node.type->digest); }

  static ScopePtr innermost(const ScopePtr& scope, const NodePtr& gradient) {
    if (!gradient) return scope;
    const Scope* const forward = scope && scope->retraces ? scope->retraces.get() : scope.get();
    const bool is_inside = encloses(scope.get(), gradient->scope.get()) || retracing(forward, gradient->scope.get());
    return is_inside ? gradient->scope : scope;
  }

  [[gnu::noinline]] void pull_back(Node& node, const NodePtr& gradient) {
    const Rule* const rule = rules_.find(node.type->digest);
    if (rule == nullptr || rule->pullback.run == nullptr) return;
    InGradientOf context(node);
    context.scope = innermost(scope_for(node.scope), gradient);
    rule->pullback.run(*this, node, gradient, rule->pullback.terms);
  }

  [[gnu::noinline]] NodePtr sum_terms(Reached& reached, const ScopePtr& scope) const {
    NodePtr sum = make_gradient_node(*reached.node, *rule_of(*reached.node).sum, scope);
    sum->inputs = std::exchange(reached.terms, {});
    return sum;
  }

  static Digest key_of(const ScopePtr& scope) { return {0, reinterpret_cast<std::uintptr_t>(scope.get())}; }

  void retrace(const ScopePtr& forward, const ScopePtr& backward) {
    backward->retraces = forward;
    retraced_.set(key_of(forward), &(records_.make<Retraced>() = {backward}));
  }

  /// Where the gradients of the nodes of `forward` are built.
  [[gnu::noinline]] ScopePtr scope_for(const ScopePtr& forward) {
    if (encloses(forward.get(), base_.get())) return base_;
    if (const Retraced* const known = retraced_.find(key_of(forward))) {
      return forward->repeats ? scope_for(LoopParts::of(*forward).body()) : known->scope;
    }
    Context context;
    context.scope = scope_for(forward->parent);
    if (context.scope == forward->parent) return forward;
    // The branch is retraced in a backward loop, or in the later branch or loop that asks for the gradient.
    const NodeType& taped = DefinitionOf<NodeOf<RetracedGuard>>::type;
    const NodePtr guard =
        is_in_differentiated_loop(*forward) ? make_node(taped, *taped.op, Site{}, {&forward->guard}) : forward->guard;
    retrace(forward, open_scope(guard, forward->when));
    return scope_for(forward);
  }

  bool is_in_differentiated_loop(const Scope& scope) const {
    return reach_.is_differentiated_loop(scope) || (scope.parent && is_in_differentiated_loop(*scope.parent));
  }

  /// The terms that a variable has so far are those of its result, and its backward variable starts from them.
  [[gnu::noinline]] void open_loop(const LoopParts& forward) {
    InGradientOf context(forward.end());
    context.scope = scope_for(forward.end().scope);
    std::vector<NodePtr> variables;
    std::vector<NodePtr> initials;
    for (std::size_t i = 0; i < forward.size(); ++i) {
      Reached& variable = reach_[*forward.variable(i)];
      if (!variable.visited[Reached::open]) continue;
      variables.push_back(forward.variable(i));
      initials.push_back(sum_terms(variable, context.scope));
    }

    open_ = &records_.make<OpenLoop>(forward, LoopBuilder(*forward.entry()->type, Site{}, SIZE_MAX), variables,
                                     std::vector<NodePtr>{}, open_);
    LoopBuilder& backward = open_->backward;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      open_->gradients.push_back(backward.add_variable(*rule_of(*variables[i]).carried->variable, initials[i]));
    }
    const NodeType& rewind = DefinitionOf<NodeOf<Rewind>>::type;
    const NodePtr condition = make_node(rewind, *rewind.op, Site{}, {});
    condition->inputs.push_back(forward.body()->parent->loop_end.lock());
    condition->scope = backward.head();
    backward.set_condition(condition);
    retrace(forward.body()->parent, backward.head());
    retrace(forward.body(), backward.body());

    for (std::size_t i = 0; i < variables.size(); ++i) {
      relay(*forward.next(forward.index_of(*variables[i])), forward.body(), *rule_of(*variables[i]).carried->into_body,
            open_->gradients[i]);
    }
  }

  /// The terms that a variable has gathered since are its backward variable's next value.
  [[gnu::noinline]] void close_loop() {
    OpenLoop& loop = *std::exchange(open_, open_->outer);
    const InGradientOf context(loop.forward.end());
    for (const NodePtr& variable : loop.variables)
      loop.backward.add_next(sum_terms(reach_[*variable], loop.backward.body()));
    const NodePtr end = loop.backward.finish(DefinitionOf<BackwardEnd>::type);
    for (std::size_t i = 0; i < loop.variables.size(); ++i) {
      const Node& variable = *loop.variables[i];
      contribute(*loop.forward.initial(loop.forward.index_of(variable)),
                 leave_loop(*rule_of(variable).carried->result, loop.gradients[i], end, end->scope));
    }
    loop_ends_.push_back(end);
    loop_ends_.push_back(loop.forward.body()->parent->loop_end.lock());
  }

  std::vector<NodePtr> loop_ends_;
  ScopePtr base_;
  NodePtr target_;
  Reach reach_;
  Index<const Rule> rules_;
  Pool records_;
  Index<Retraced> retraced_;
  OpenLoop* open_ = nullptr;
};

}  // namespace typeflow::detail
// ---- typeflow/autodiff/gradient_graph.hpp

#include <cstddef>
#include <cstdint>


namespace typeflow::detail {

/// A gradient is passed through at most this many types in a row without being summed, which bounds the recursion.
inline constexpr std::uint32_t longest_unsummed_chain = 16;

/// Whether a gradient can flow from a node of type `user` to its operand. A loop's end has no value, but leads to the
/// loop.
constexpr bool carries_gradient(const NodeType& user, std::size_t operand) {
  const NodeType& used = *user.operands[operand];
  return user.op->has_derivative && user.op->passes_gradient(operand) &&
         (is_float(used) || (used.layout->dtype == Dtype::none && used.op->has_derivative));
}

constexpr std::size_t count_edges(const auto& graph) {
  std::size_t edges = 0;
  for (std::size_t place = 0; place < graph.size; ++place) edges += graph[place].type->arity;
  return edges;
}

/// The types between the target of a gradient and its sources, each before its operands, and the uses that connect
/// them.
template <std::size_t Capacity, std::size_t Edges>
class GradientGraph {
 public:
  /// Operand number `operand` of the type at `place`.
  struct Use {
    std::uint32_t place;
    std::uint32_t operand;
  };

  struct Vertex {
    Digest digest;
    std::uint32_t first_use;
    std::uint32_t use_count;
    /// Its gradient is stored. Otherwise it has one use, whose gradient is its own, and the two can fuse.
    bool is_summed;
    bool steers;
  };

  constexpr GradientGraph(const TypeGraph<Capacity>& graph, NodeTypes sources) {
    find_leads(graph, sources);
    std::uint32_t use_counts[Capacity + 1]{};
    std::uint32_t chain[Capacity + 1]{};
    for (std::size_t place = graph.size; place-- > 0;) {
      const std::uint32_t number = graph.order[place];
      const NodeType& type = *graph[place].type;
      if (use_counts[number] == 0 && place + 1 != graph.size) continue;
      const bool is_summed = use_counts[number] != 1 || type.op->fuses_as != Fusing::elementwise ||
                             sources.contains(type) || chain[number] == longest_unsummed_chain;
      places_[number] = static_cast<std::uint32_t>(size) + 1;
      vertices[size++] = {type.digest, use_total_, 0, is_summed, type.op->steers};
      use_total_ += use_counts[number];
      for_each_edge(graph, type, [&](std::uint32_t operand, std::size_t) {
        ++use_counts[operand];
        chain[operand] = is_summed ? 1 : chain[number] + 1;
      });
    }
    for (std::size_t place = graph.size; place-- > 0;) {
      const std::uint32_t user = places_[graph.order[place]];
      if (user == 0) continue;
      for_each_edge(graph, *graph[place].type, [&](std::uint32_t operand, std::size_t index) {
        Vertex& used = vertices[places_[operand] - 1];
        uses[used.first_use + used.use_count++] = {user - 1, static_cast<std::uint32_t>(index)};
      });
    }
  }

  /// The place of the type with this number in the type graph, or `size` if no gradient gets to it.
  constexpr std::size_t place_of(std::uint32_t number) const {
    return places_[number] == 0 ? size : places_[number] - 1;
  }

  Vertex vertices[Capacity]{};
  Use uses[Edges + 1]{};
  std::size_t size = 0;

 private:
  /// A loop variable's type does not say what it stands for, so each is taken to lead to a source.
  constexpr void find_leads(const TypeGraph<Capacity>& graph, NodeTypes sources) {
    for (std::size_t place = 0; place < graph.size; ++place) {
      const NodeType& type = *graph[place].type;
      bool leads = sources.contains(type) || type.op->is_loop_variable;
      for_each_edge(graph, type, [&](std::uint32_t, std::size_t) { leads = true; });
      leads_to_source_[graph.order[place]] = leads;
    }
  }

  constexpr void for_each_edge(const TypeGraph<Capacity>& graph, const NodeType& type, auto visit) const {
    for (std::size_t i = 0; i < type.arity; ++i) {
      const std::uint32_t operand = graph.number_of(*type.operands[i]);
      if (leads_to_source_[operand] && carries_gradient(type, i)) visit(operand, i);
    }
  }

  bool leads_to_source_[Capacity + 1]{};
  std::uint32_t places_[Capacity + 1]{};
  std::uint32_t use_total_ = 0;
};

}  // namespace typeflow::detail
// ---- typeflow/autodiff/pullback_call.hpp

#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

// ---- typeflow/autodiff/terms.hpp

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>


// What a pullback may return. Users write pullbacks too, so each mistake has its own message.
namespace typeflow::detail {

template <class Op, std::size_t Operands, std::size_t Gradients>
struct pullback_must_return_one_gradient_for_each_operand;
template <class Op, class Returned>
struct pullback_must_return_tensors_not;
template <class Op, class Operand, class Gradient>
struct gradient_must_have_its_operands_dtype;
template <class Op, class Operand, class Gradient>
struct gradient_must_have_its_operands_shape;

template <class Terms>
inline constexpr std::size_t term_count = 1;
template <class... Terms>
inline constexpr std::size_t term_count<std::tuple<Terms...>> = sizeof...(Terms);

/// The gradient for operand `I`. A single one needs no tuple.
template <std::size_t I, class Terms>
const auto& term_at(const Terms& terms) {
  if constexpr (tuple<Terms>) {
    return std::get<I>(terms);
  } else {
    return terms;
  }
}

/// Whether `Term` can be the gradient of an operand of spec `Operand`. It may also have the shape `Broadcast`.
template <class Op, class Term, class Operand, class Broadcast = typename Operand::shape>
constexpr auto gradient_verdict() {
  if constexpr (std::same_as<Term, NoGradient>) {
    return NoGradient{};
  } else if constexpr (!tensor_like<Term>) {
    return Refusal<pullback_must_return_tensors_not<Op, Term>>{};
  } else if constexpr (!std::same_as<typename Term::dtype, typename Operand::dtype>) {
    return Refusal<gradient_must_have_its_operands_dtype<Op, typename Operand::dtype, typename Term::dtype>>{};
  } else {
    return Require<std::same_as<typename Term::shape, typename Operand::shape> ||
                       std::same_as<typename Term::shape, Broadcast>,
                   gradient_must_have_its_operands_shape<Op, typename Operand::shape, typename Term::shape>>{};
  }
}

/// Accepted, NoGradient or a Refusal, for what the pullback of `Op` returned for operand `I`. Operands that pass no
/// gradient may be left off the end.
template <class Op, std::size_t I, class Terms, class Out, class... Operands>
constexpr auto term_verdict() {
  constexpr std::size_t count = term_count<Terms>;
  if constexpr (count > sizeof...(Operands) || (count < sizeof...(Operands) && Op::passes_gradient(count))) {
    return Refusal<pullback_must_return_one_gradient_for_each_operand<Op, sizeof...(Operands), count>>{};
  } else {
    using Term = std::remove_cvref_t<decltype(term_at<I>(std::declval<const Terms&>()))>;
    using Operand = std::tuple_element_t<I, std::tuple<Operands...>>;
    using Broadcast = std::conditional_t<Op::fuses_as == Fusing::elementwise, Out, Operand>;
    return gradient_verdict<Op, Term, Operand, typename Broadcast::shape>();
  }
}

}  // namespace typeflow::detail
// ---- typeflow/ops/reductions/sum_to.hpp

// ---- typeflow/core/axes.hpp

#include <cstddef>
#include <cstdint>
#include <initializer_list>


namespace typeflow::detail {

/// Bit `n` stands for axis `n`.
using AxisSet = std::uint64_t;

constexpr bool has_axis(AxisSet axes, std::size_t axis) { return (axes >> axis) % 2 != 0; }

constexpr AxisSet every_axis(std::size_t rank) { return (AxisSet{1} << rank) - 1; }

/// A negative axis counts from the end. One that is out of range gives `rank` or more.
constexpr std::size_t axis_index(int axis, std::size_t rank) {
  return static_cast<std::size_t>(axis) + (axis < 0 ? rank : 0);
}

/// Those of `axes` that are in range.
constexpr AxisSet axis_set(std::initializer_list<int> axes, std::size_t rank) {
  AxisSet set = 0;
  for (const int axis : axes) set |= axis_index(axis, rank) < rank ? AxisSet{1} << axis_index(axis, rank) : 0;
  return set;
}

/// The extents of `axes` alone.
constexpr Dims only_axes(const Dims& dims, AxisSet axes) {
  Dims chosen;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) {
    if (has_axis(axes, axis)) chosen.push_back(dims[axis]);
  }
  return chosen;
}

/// `dims` with `extent` along each of `axes`.
constexpr Dims with_extent(Dims dims, AxisSet axes, std::size_t extent) {
  for (std::size_t axis = 0; axis < dims.rank; ++axis) dims[axis] = has_axis(axes, axis) ? extent : dims[axis];
  return dims;
}

/// `dims` with `middle` in place of the axes `[first, last)`.
constexpr Dims spliced(const Dims& dims, std::size_t first, std::size_t last, const Dims& middle) {
  Dims result = only_axes(dims, every_axis(first));
  for (const std::size_t extent : middle) result.push_back(extent);
  for (std::size_t axis = last; axis < dims.rank; ++axis) result.push_back(dims[axis]);
  return result;
}

}  // namespace typeflow::detail
// ---- typeflow/ops/reductions/sum.hpp

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

// ---- typeflow/ops/elementwise/cast.hpp

#include <concepts>
#include <string_view>


namespace typeflow {
namespace detail {

template <class To>
struct Cast : Elementwise<AnyDtype, To> {
  static constexpr std::string_view name = "cast";
  template <class X>
  static auto apply(X x) {
    if constexpr (std::same_as<typename X::value_type, To>) {
      return x;
    } else if constexpr (std::same_as<To, bool>) {
      return x != 0;
    } else if constexpr (std::same_as<typename X::value_type, bool>) {
      return simd::select(x, simd::Pack<To>(1), 0);
    } else {
      return simd::convert<To>(x);
    }
  }
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X& /*x*/) {
    return make<Cast<typename X::dtype>>(Site{}, grad);
  }
};

}  // namespace detail

/// Floats truncate toward zero, integers wrap, and whatever is not zero is true, NaN included.
template <dtype To, class X>
  requires detail::accepts<detail::Cast<To>, X>
auto cast(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Cast<To>>(site, x);
}
template <dtype To, class X>
auto cast(const X&) -> detail::Mistake<detail::Cast<To>, X>;

}  // namespace typeflow
// ---- typeflow/ops/elementwise/division.hpp

#include <bit>
#include <concepts>
#include <cstddef>
#include <limits>
#include <string_view>
#include <tuple>
#include <type_traits>


namespace typeflow {
namespace detail {

/// 1 / `value` if both are normal, positive powers of two, and otherwise zero. Their exponents mirror each other.
template <std::floating_point T>
[[gnu::always_inline]] inline T exact_reciprocal(T value) {
  using Bits = simd::UnsignedOf<T>;
  constexpr auto smallest = std::bit_cast<Bits>(std::numeric_limits<T>::min());
  constexpr auto mirror = 2 * std::bit_cast<Bits>(T{1});
  const auto bits = std::bit_cast<Bits>(value);
  return bits % smallest == 0 && bits - smallest < mirror - smallest ? std::bit_cast<T>(mirror - bits) : T{0};
}

/// Integers are divided as floats: bytes as float, and wider ones as double.
struct TrueDiv : Elementwise<Numbers> {
  static constexpr std::string_view name = "truediv";
  static constexpr std::size_t cost = division_cost;

  template <class T>
  using Quotient =
      std::conditional_t<std::floating_point<T>, T, std::conditional_t<element_bytes<T> == 1, float, double>>;

  template <class X>
  static constexpr auto infer(X x, auto y) {
    return Elementwise<Numbers, Quotient<typename X::dtype>>::infer(x, y);
  }
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    return simd::convert<Quotient<T>>(x) / simd::convert<Quotient<T>>(y);
  }

  /// Dividing by a power of two is exactly multiplying by its reciprocal, which is several times faster.
  template <std::floating_point T>
  [[gnu::always_inline]] static auto reader(auto x, Uniform<T> y) {
    return [x, y, reciprocal = exact_reciprocal(y.value)](std::size_t column, auto lanes)
               __attribute__((always_inline)) {
                 const auto dividend = x(column, lanes);
                 return std::bit_cast<simd::UnsignedOf<T>>(reciprocal) == 0 ? dividend / y.value
                                                                            : simd::rounded(dividend * reciprocal);
               };
  }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/, const auto& y) {
    return std::tuple{grad / y, -grad * (out / y)};
  }
};

struct Reciprocal : Elementwise<Floats> {
  static constexpr std::string_view name = "reciprocal";
  static constexpr std::size_t cost = division_cost;
  static auto apply(auto x) { return 1 / x; }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return -grad * square(out); }
};

/// Whether truncating left `remainder` with the other sign than `divisor`, so that flooring goes one further.
auto was_rounded_up(auto remainder, auto divisor) { return (remainder != 0) & ((remainder < 0) ^ (divisor < 0)); }

/// A division that fails on a zero when it is on integers. Only that form is an effect.
template <class Op>
struct OnIntegers : Op {
  static constexpr bool is_effect = true;
  static constexpr std::string_view fault = "Integer division by zero";
  static auto faults(auto /*x*/, auto y) { return y == 0; }
};

struct FloorDiv : Stepwise<Numbers> {
  static constexpr std::string_view name = "floordiv";
  static constexpr std::size_t cost = transcendental_cost;
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::floor(x / y);
    } else {
      const auto quotient = simd::truncate_divide(x, y);
      return select(was_rounded_up(x - quotient * y, y), quotient - 1, quotient);
    }
  }
};

struct TruncateDiv : Stepwise<Numbers> {
  static constexpr std::string_view name = "truncatediv";
  static constexpr std::size_t cost = transcendental_cost;
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::copysign(simd::floor(simd::abs(x / y)), x / y);
    } else {
      return simd::truncate_divide(x, y);
    }
  }
};

/// It has the sign of `x`.
struct TruncateMod : Elementwise<Numbers> {
  static constexpr std::string_view name = "truncatemod";
  static constexpr std::size_t cost = transcendental_cost;
  template <class T>
  static auto apply(simd::Pack<T> x, simd::Pack<T> y) {
    if constexpr (std::floating_point<T>) {
      return simd::fmod(x, y);
    } else {
      return simd::truncate_modulo(x, y);
    }
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{grad, -grad * truncatediv(x, y)};
  }
};

/// It has the sign of `y`.
struct FloorMod : Elementwise<Numbers> {
  static constexpr std::string_view name = "floormod";
  static constexpr std::size_t cost = transcendental_cost;
  static auto apply(auto x, auto y) {
    const auto remainder = TruncateMod::apply(x, y);
    return select(was_rounded_up(remainder, y), remainder + y, remainder);
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{grad, -grad * floor(x / y)};
  }
};

/// `Op` on floats, and `OnIntegers` on integers.
template <class Op, class IntegerOp = OnIntegers<Op>>
struct ByDtype : Composite {
  static constexpr auto infer(auto x, auto y) { return Op::infer(x, y); }
  template <class X>
  static auto compose(const X& x, const auto& y) {
    return make<std::conditional_t<std::floating_point<typename X::dtype>, Op, IntegerOp>>(Site{}, x, y);
  }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(truediv, detail::TrueDiv);
TYPEFLOW_BINARY_FUNCTION(divide, detail::TrueDiv);
TYPEFLOW_BINARY_FUNCTION(floordiv, detail::ByDtype<detail::FloorDiv>);
TYPEFLOW_BINARY_FUNCTION(floormod, detail::ByDtype<detail::FloorMod>);
TYPEFLOW_BINARY_FUNCTION(mod, detail::ByDtype<detail::FloorMod>);
TYPEFLOW_BINARY_FUNCTION(truncatediv, detail::ByDtype<detail::TruncateDiv>);
TYPEFLOW_BINARY_FUNCTION(truncatemod, detail::ByDtype<detail::TruncateMod>);
TYPEFLOW_UNARY_FUNCTION(reciprocal, detail::Reciprocal);

TYPEFLOW_BINARY_OPERATOR(/, detail::TrueDiv);
TYPEFLOW_BINARY_OPERATOR(%, detail::ByDtype<detail::FloorMod>);

}  // namespace typeflow
// ---- typeflow/ops/reductions/reduce.hpp

#include <concepts>
#include <string_view>
#include <type_traits>

// ---- typeflow/kernels/reduction.hpp

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

// ---- typeflow/kernels/accumulate.hpp

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>

// ---- typeflow/kernels/reducers.hpp

#include <cstddef>
#include <string_view>


// The ways to make one number of many. Each has an `identity`, and a `combine` of two Packs.
namespace typeflow::detail {

struct Reducer {
  /// Rounding errors pile up along a chain of `combine`, so chains are kept short.
  static constexpr bool drifts = false;
  /// The result, from what `Terms` numbers combined to.
  template <std::size_t Terms>
  static auto finish(auto total) {
    return total;
  }
};

struct Summing : Reducer {
  static constexpr std::string_view name = "reduce_sum";
  static constexpr bool drifts = true;
  template <class T>
  static simd::Pack<T> identity() {
    return 0;
  }
  static auto combine(auto total, auto x) { return total + x; }
};

struct Averaging : Summing {
  static constexpr std::string_view name = "reduce_mean";
  template <std::size_t Terms>
  static auto finish(auto total) {
    return total / Terms;
  }
};

struct Multiplying : Reducer {
  static constexpr std::string_view name = "reduce_prod";
  template <class T>
  static simd::Pack<T> identity() {
    return 1;
  }
  static auto combine(auto total, auto x) { return total * x; }
};

struct Maximizing : Reducer {
  static constexpr std::string_view name = "reduce_max";
  template <class T>
  static simd::Pack<T> identity() {
    return simd::lowest<T>();
  }
  static auto combine(auto total, auto x) { return simd::maximum(total, x); }
};

struct Minimizing : Reducer {
  static constexpr std::string_view name = "reduce_min";
  template <class T>
  static simd::Pack<T> identity() {
    return simd::highest<T>();
  }
  static auto combine(auto total, auto x) { return simd::minimum(total, x); }
};

/// These two skip NaN, provided that `total` began as the identity.
struct MaximizingNumbers : Maximizing {
  static auto combine(auto total, auto x) { return simd::at_least(total, x); }
};

struct MinimizingNumbers : Minimizing {
  static auto combine(auto total, auto x) { return simd::at_most(total, x); }
};

}  // namespace typeflow::detail

// The loops that reductions are made of. `R` is a Reducer, `P` a Pack, and `Count` the lanes that one read fills. Each
// element is read exactly once, so a reader may also store what it computes.
namespace typeflow::detail {

template <std::size_t Index, class Op, class S, class First, class... Rest>
auto region_operand(Fused<Op, S, First, Rest...>) {
  if constexpr (Index == 0) {
    return First{};
  } else {
    return region_operand<Index - 1>(Fused<Op, S, Rest...>{});
  }
}

/// The Leaf or Fused that is operand `Index` of the operation at the root of `Region`.
template <class Region, std::size_t Index = 0>
using RegionOperand = decltype(region_operand<Index>(Region{}));

template <class R, class P>
[[gnu::always_inline]] inline P identity_pack() {
  return R::template identity<typename P::value_type>();
}

/// `pack` with the identity in the lanes from `Count` on, whatever a fused operation made of their padding.
template <class R, class P, std::size_t Count>
[[gnu::always_inline]] inline P without_padding(P pack, Lanes<Count>) {
  if constexpr (Count == P::lanes) {
    return pack;
  } else {
    return simd::select(simd::first_lanes<typename P::value_type, Count>(), pack, identity_pack<R, P>());
  }
}

/// Independent running totals, which hide the latency of `combine`.
template <class R, class P, std::size_t Size>
struct Totals {
  P packs[Size];

  /// Takes `term(i)` into each total `i`.
  [[gnu::always_inline]] void take(auto term) {
    for_each_register<Size>([&](auto i) __attribute__((always_inline)) { packs[i] = R::combine(packs[i], term(i)); });
  }
  [[gnu::always_inline]] void merge(const Totals& other) {
    take([&](auto i) __attribute__((always_inline)) { return other.packs[i]; });
  }
};

/// How many floats are added one after another. Longer sums add such blocks in pairs.
inline constexpr std::size_t summation_block = 32;

/// `Size` totals of `Terms` terms each. `terms(t)` gives a function from a total's number to its term `t`.
template <class R, class P, std::size_t Size, std::size_t Terms>
[[gnu::always_inline]] inline Totals<R, P, Size> accumulate(auto terms) {
  const auto chain = [&](std::size_t first, std::size_t last) __attribute__((always_inline)) {
    Totals<R, P, Size> totals;
    for_each_register<Size>([&](auto i) __attribute__((always_inline)) { totals.packs[i] = identity_pack<R, P>(); });
#pragma GCC unroll 1
    for (std::size_t term = first; term != last; ++term) totals.take(terms(term));
    return totals;
  };
  if constexpr (Terms <= summation_block || !R::drifts || std::integral<typename P::value_type>) {
    return chain(0, Terms);
  } else {
    // Like the carries of a binary counter: `waiting[n]` holds the total of 2^n blocks, until its twin is complete.
    constexpr std::size_t blocks = (Terms + summation_block - 1) / summation_block;
    Totals<R, P, Size> waiting[static_cast<std::size_t>(std::bit_width(blocks))];
    for (std::size_t block = 0;; ++block) {
      auto totals = chain(block * summation_block, std::min(Terms, (block + 1) * summation_block));
      const bool is_last = block + 1 == blocks;
      std::size_t level = 0;
      for (std::size_t carries = block; is_last ? carries != 0 : carries % 2 != 0; carries /= 2, ++level) {
        if (carries % 2 != 0) totals.merge(waiting[level]);
      }
      if (is_last) return totals;
      waiting[level] = totals;
    }
  }
}

/// A Pack whose lanes combine to the reduction of the `Length` elements of `read`.
template <class R, class P, std::size_t Length, std::size_t Count>
[[gnu::always_inline]] inline P fold_along_row(const auto& read) {
  const auto clean = [&](std::size_t column, auto lanes)
                         __attribute__((always_inline)) { return without_padding<R, P>(read(column, lanes), lanes); };
  constexpr std::size_t stride = 4 * Count;
  constexpr std::size_t bulk = Length / stride * stride;
  P total = identity_pack<R, P>();
  if constexpr (bulk != 0) {
    const auto totals = accumulate<R, P, 4, bulk / stride>([&](std::size_t term) __attribute__((always_inline)) {
      return [&, term](std::size_t i)
                 __attribute__((always_inline)) { return clean(term * stride + i * Count, Lanes<Count>{}); };
    });
    total = R::combine(R::combine(totals.packs[0], totals.packs[1]), R::combine(totals.packs[2], totals.packs[3]));
  }
  for_each_vector<Length - bulk, Count, true>([&](std::size_t column, auto lanes) __attribute__((always_inline)) {
    total = R::combine(total, clean(bulk + column, lanes));
  });
  return total;
}

/// Every lane holds the combination of the lanes of `pack`, in which those from `Used` on hold the identity.
template <class R, std::size_t Used, class P>
[[gnu::always_inline]] inline P across_lanes(P pack) {
  return P(simd::fold_lanes<Used>(pack, [](P a, P b) __attribute__((always_inline)) { return R::combine(a, b); }));
}

/// Lane `i` holds the combination of all the lanes of `packs[i]`, at three instructions a Pack.
template <class R, class P, std::size_t Size = P::lanes>
[[gnu::always_inline]] inline P across_lanes_of_each(const P* packs) {
  if constexpr (Size == 1) {
    return *packs;
  } else {
    const P low = across_lanes_of_each<R, P, Size / 2>(packs);
    const P high = across_lanes_of_each<R, P, Size / 2>(packs + Size / 2);
    return R::combine(strided_lanes<0, 2>(low, high), strided_lanes<1, 2>(low, high));
  }
}

/// Reduces `Rows` rows of `Width` elements to one, several vectors abreast. `row(r)` gives a reader, and
/// `write(column, lanes, total)` takes the results.
template <class R, class P, std::size_t Rows, std::size_t Width, std::size_t Count>
[[gnu::always_inline]] inline void fold_down_columns(auto row, auto write) {
  constexpr std::size_t band = simd::register_count / 4 * Count;
  for_each_vector<Width, band>([&]<std::size_t Band>(std::size_t first, Lanes<Band>) __attribute__((always_inline)) {
    constexpr std::size_t size = (Band + Count - 1) / Count;
    const auto totals = accumulate<R, P, size, Rows>([&](std::size_t r) __attribute__((always_inline)) {
      return [first, read = row(r)]<std::size_t I>(Lanes<I>) __attribute__((always_inline)) {
        return read(first + I * Count, Lanes<std::min(Count, Band - I * Count)>{});
      };
    });
    for_each_register<size>([&]<std::size_t I>(Lanes<I>) __attribute__((always_inline)) {
      write(first + I * Count, Lanes<std::min(Count, Band - I * Count)>{}, totals.packs[I]);
    });
  });
}

}  // namespace typeflow::detail

namespace typeflow::detail {

/// How many consecutive elements are reached by moving along `axes` alone.
constexpr std::size_t contiguous_run(const Dims& dims, AxisSet axes) {
  std::size_t run = 1;
  for (std::size_t axis = dims.rank; axis-- > 0;) {
    if (!has_axis(axes, axis) && dims[axis] != 1) break;
    run *= dims[axis];
  }
  return run;
}

/// The flat position in `S` of the element numbered `index` among those that are at 0 on every axis but `Axes`.
template <class S, AxisSet Axes, std::size_t Rank = S::rank>
[[gnu::always_inline]] inline std::size_t position_along([[maybe_unused]] std::size_t index) {
  constexpr AxisSet left = Axes & every_axis(Rank);
  if constexpr (left == 0) {
    return 0;
  } else if constexpr (!has_axis(Axes, Rank - 1)) {
    return position_along<S, Axes, Rank - 1>(index);
  } else {
    // Neighbouring axes count as one, so the usual cases need no division.
    constexpr auto first = static_cast<std::size_t>(std::bit_width(~left & every_axis(Rank)));
    constexpr std::size_t extent = dims_of<S>.size(first, Rank);
    constexpr std::size_t stride = dims_of<S>.size(Rank);
    if constexpr ((left & every_axis(first)) == 0) return index * stride;
    return index % extent * stride + position_along<S, Axes, first>(index / extent);
  }
}

/// Reduces the operand of `Region`, which may be fused, over any set of `Axes` in one pass.
template <class R, AxisSet Axes, class Region>
class ReductionKernel {
  using X = RegionOperand<Region>;
  using S = typename X::shape;
  using T = typename X::dtype;
  using P = simd::Pack<T>;

  static constexpr std::size_t count = simd::register_bytes / X::widest;
  static constexpr std::size_t results = Region::shape::size;
  static constexpr std::size_t terms = only_axes(dims_of<S>, Axes).size();
  static constexpr std::size_t readable = X::template row<S>;
  static constexpr std::size_t reduced_run = std::min(readable, contiguous_run(dims_of<S>, Axes));
  static constexpr std::size_t kept_run = std::min(readable, contiguous_run(dims_of<S>, ~Axes));

 public:
  [[gnu::flatten]] static void run(const Arguments& arguments) {
    T* const output = arguments.get<T>(Region::leaves);
    if constexpr (S::size == 0) {
      for_each_vector<results, P::lanes>(
          [output](std::size_t column, auto lanes) { finisher(output)(column, lanes, identity_pack<R, P>()); });
    } else if constexpr (reduced_run > 1) {
      reduce_rows(arguments, output);
    } else {
      for (std::size_t result = 0; result != results; result += kept_run) {
        reduce_columns(arguments, result, output + result);
      }
    }
  }

 private:
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t result, std::size_t term) {
    return X::template reader<S, X::widest>(arguments,
                                            position_along<S, ~Axes>(result) + position_along<S, Axes>(term));
  }

  [[gnu::always_inline]] static auto finisher(T* output) {
    return [output]<std::size_t Count>(std::size_t column, Lanes<Count>, P total) __attribute__((always_inline)) {
      simd::store<Count>(output + column, R::template finish<terms>(total));
    };
  }

  [[gnu::always_inline]] static P lanes_of_result(const Arguments& arguments, std::size_t result) {
    const auto run = [&](std::size_t number) __attribute__((always_inline)) {
      return fold_along_row<R, P, reduced_run, count>(reader(arguments, result, number * reduced_run));
    };
    if constexpr (terms == reduced_run) {
      return run(0);
    } else {
      const auto term = [&](std::size_t number) { return [pack = run(number)](std::size_t) { return pack; }; };
      return accumulate<R, P, 1, terms / reduced_run>(term).packs[0];
    }
  }

  /// Lane `i` holds the result `first + i`.
  [[gnu::always_inline]] static P reduce_rows_from(const Arguments& arguments, std::size_t first) {
    constexpr bool are_tiny_and_adjacent =
        terms == reduced_run && terms * (terms - 1) <= 2 * count && readable == S::size && count == P::lanes;
    if constexpr (are_tiny_and_adjacent) {
      // Whole vectors are read, and dealt out so that each holds one column.
      P vectors[terms];
      const auto read = reader(arguments, first, 0);
      for_each_register<terms>([&](auto i) { vectors[i] = read(i * count, Lanes<count>{}); });
      P total = identity_pack<R, P>();
      for_each_register<terms>([&](auto column) { total = R::combine(total, column_of<column, terms>(vectors)); });
      return total;
    } else {
      P rows[P::lanes];
      for (std::size_t i = 0; i != P::lanes; ++i) rows[i] = lanes_of_result(arguments, first + i);
      return across_lanes_of_each<R>(rows);
    }
  }

  /// The last axis is reduced. A register's worth of rows cross their lanes together, or short rows would do little
  /// else.
  [[gnu::always_inline]] static void reduce_rows(const Arguments& arguments, T* output) {
    constexpr std::size_t together = sizeof(T) == 1 ? 0 : results / P::lanes * P::lanes;
    if constexpr (together != 0) {
      for (std::size_t first = 0; first != together; first += P::lanes)
        finisher(output)(first, Lanes<P::lanes>{}, reduce_rows_from(arguments, first));
    }
    if constexpr (together != results) {
      for (std::size_t result = together; result != results; ++result) {
        finisher(output)(result, Lanes<1>{}, across_lanes<R, reduced_run>(lanes_of_result(arguments, result)));
      }
    }
  }

  /// How many narrow rows to read as one, so that it fills several whole vectors. They must follow one another.
  static constexpr std::size_t rows_to_join() {
    const AxisSet from_first_reduced = ~every_axis(static_cast<std::size_t>(std::countr_zero(Axes | 1ULL << S::rank)));
    const std::size_t block = terms * kept_run;
    if (kept_run >= 4 * count || readable < block || contiguous_run(dims_of<S>, from_first_reduced) != block) return 1;
    std::size_t rows = 1;
    while (rows * kept_run % count != 0 || rows * kept_run < 4 * count) rows *= 2;
    return terms >= 4 * rows && rows * kept_run * sizeof(T) <= 4096 ? rows : 1;
  }

  /// The last axis is kept, so lanes never meet.
  [[gnu::always_inline]] static void reduce_columns(const Arguments& arguments, std::size_t result, T* output) {
    constexpr std::size_t joined = rows_to_join();
    const auto row = [&](std::size_t r)
                         __attribute__((always_inline)) { return reader(arguments, result, r * joined); };
    if constexpr (joined == 1) {
      fold_down_columns<R, P, terms, kept_run, count>(row, finisher(output));
    } else {
      T partial[joined * kept_run];
      const auto keep = [&]<std::size_t Count>(std::size_t column, Lanes<Count>, P total) {
        simd::store<Count>(partial + column, total);
      };
      fold_down_columns<R, P, terms / joined, joined * kept_run, count>(row, keep);
      for_each_vector<terms % joined * kept_run, count>([&](std::size_t column, auto lanes) {
        keep(column, lanes, R::combine(memory_reader(partial)(column, lanes), row(terms / joined)(column, lanes)));
      });
      fold_down_columns<R, P, joined, kept_run, count>(
          [&](std::size_t r) { return memory_reader(partial + r * kept_run); }, finisher(output));
    }
  }
};

}  // namespace typeflow::detail
// ---- typeflow/ops/shapes/axis_rules.hpp


namespace typeflow::detail {

template <class Given, int Axis>
struct shape_has_no_such_axis;
template <class Given, int... Axes>
struct axes_must_be_in_range_and_distinct;

template <class S, int Axis>
using ValidAxis = Require<(axis_index(Axis, S::rank) < S::rank), shape_has_no_such_axis<S, Axis>>;

template <class S, int... Axes>
inline constexpr bool are_distinct_axes = only_axes(dims_of<S>, axis_set({Axes...}, S::rank)).rank == sizeof...(Axes);

template <class S, int... Axes>
using ValidAxes = Require<are_distinct_axes<S, Axes...>, axes_must_be_in_range_and_distinct<S, Axes...>>;

/// The axis as a set, which is empty if it is out of range.
template <class S, int Axis>
inline constexpr AxisSet one_axis = axis_set({Axis}, S::rank);

}  // namespace typeflow::detail
// ---- typeflow/ops/shapes/reshape.hpp

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string_view>


// The same elements in the same order, under another shape. None of these copies anything in a graph.
namespace typeflow {
namespace detail {

template <class From, std::ptrdiff_t... To>
struct reshape_must_keep_the_size_with_at_most_one_minus_1;
template <class Given, int... Axes>
struct squeeze_needs_axes_of_extent_1;

template <class To>
struct ReshapeTo : View<> {
  static constexpr std::string_view name = "reshape";
  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X) {
    return {};
  }
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&) {
    return make<ReshapeTo<typename X::shape>>(Site{}, grad);
  }
};

/// `x` in the shape `To`, which has its size; `x` itself if that is its shape.
template <class To, class X>
auto reshape_to(const X& x) {
  static_assert(To::size == X::shape::size);
  if constexpr (std::same_as<To, typename X::shape>) {
    return x;
  } else {
    return make<ReshapeTo<To>>(Site{}, x);
  }
}

/// The base of an operation that only has to `infer` its shape.
template <class Op>
struct Reshaping : Composite {
  template <class X>
  static auto compose(const X& x) {
    return reshape_to<typename decltype(Op::infer(SpecOf<X>{}))::shape>(x);
  }
};

template <std::ptrdiff_t... Extents>
struct Reshape : Reshaping<Reshape<Extents...>> {
  static constexpr int unknowns = (0 + ... + (Extents == -1 ? 1 : 0));
  static constexpr std::size_t known = (std::size_t{1} * ... * static_cast<std::size_t>(Extents < 0 ? 1 : Extents));

  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    constexpr std::size_t missing = unknowns == 1 && known != 0 ? From::size / known : 1;
    if constexpr (((Extents >= -1) && ...) && unknowns <= (known == 0 ? 0 : 1) && known * missing == From::size) {
      return first_refusal(AnyDtype<T>{},
                           Spec<T, Shape<(Extents < 0 ? missing : static_cast<std::size_t>(Extents))...>>{});
    } else {
      return Refusal<reshape_must_keep_the_size_with_at_most_one_minus_1<From, Extents...>>{};
    }
  }
};

template <int Axis>
struct ExpandDims : Reshaping<ExpandDims<Axis>> {
  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    constexpr std::size_t axis = axis_index(Axis, From::rank + 1);
    if constexpr (axis <= From::rank) {
      return first_refusal(AnyDtype<T>{}, to_spec<T, spliced(dims_of<From>, axis, axis, {1})>());
    } else {
      return Refusal<shape_has_no_such_axis<From, Axis>>{};
    }
  }
};

constexpr AxisSet unit_axes(const Dims& dims) {
  AxisSet axes = 0;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) axes |= dims[axis] == 1 ? AxisSet{1} << axis : 0;
  return axes;
}

template <int... Axes>
struct Squeeze : Reshaping<Squeeze<Axes...>> {
  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    constexpr AxisSet units = unit_axes(dims_of<From>);
    constexpr AxisSet dropped = sizeof...(Axes) == 0 ? units : axis_set({Axes...}, From::rank);
    return first_refusal(AnyDtype<T>{}, ValidAxes<From, Axes...>{}, Require < (dropped & ~units) == 0,
                         squeeze_needs_axes_of_extent_1 < From, Axes... >> {},
                         to_spec<T, only_axes(dims_of<From>, ~dropped)>());
  }
};

}  // namespace detail

/// One extent may be -1, and is then worked out from the size.
template <std::ptrdiff_t... Extents, class X>
  requires detail::accepts<detail::Reshape<Extents...>, X>
auto reshape(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Reshape<Extents...>>(site, x);
}
template <std::ptrdiff_t... Extents, class X>
auto reshape(const X&) -> detail::Mistake<detail::Reshape<Extents...>, X>;

/// The result has an extent of 1 at `Axis`.
template <int Axis, class X>
  requires detail::accepts<detail::ExpandDims<Axis>, X>
auto expand_dims(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::ExpandDims<Axis>>(site, x);
}
template <int Axis, class X>
auto expand_dims(const X&) -> detail::Mistake<detail::ExpandDims<Axis>, X>;

/// Drops `Axes`, or with none given every axis of extent 1.
template <int... Axes, class X>
  requires detail::accepts<detail::Squeeze<Axes...>, X>
auto squeeze(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Squeeze<Axes...>>(site, x);
}
template <int... Axes, class X>
auto squeeze(const X&) -> detail::Mistake<detail::Squeeze<Axes...>, X>;

}  // namespace typeflow

// What all reductions share.
namespace typeflow {
namespace detail {

template <bool Keeps>
struct KeepDims : std::bool_constant<Keeps> {};

/// The base of a primitive that reduces `Axes` with `R`. `To` is any shape of the result's size.
template <class R, AxisSet Axes, class To>
struct Reduce : Computed {
  static constexpr std::string_view name = R::name;
  static constexpr Fusing fuses = Fusing::elementwise;

  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X) {
    return {};
  }
  template <class Region>
  static constexpr Kernel kernel = &ReductionKernel<R, Axes, Region>::run;
};

/// The shape of `X` with ones along `Axes`.
template <AxisSet Axes, class X>
constexpr auto kept_shape() {
  return to_shape<with_extent(dims_of<typename X::shape>, Axes, 1)>();
}

/// Applies a reduction so that the result broadcasts against `x`.
template <template <AxisSet, class> class Op, AxisSet Axes, class X>
auto reduce_keeping(const X& x) {
  return make<Op<Axes, decltype(kept_shape<Axes, X>())>>(Site{}, x);
}

/// A result of reducing `Axes` of an `X`, in a shape that broadcasts against it.
template <AxisSet Axes, class X, class Reduced>
auto lined_up(const Reduced& reduced) {
  using Kept = decltype(kept_shape<Axes, X>());
  if constexpr (padded_to(Kept::rank, dims_of<typename Reduced::shape>) == dims_of<Kept>) {
    return reduced;
  } else {
    return reshape_to<Kept>(reduced);
  }
}

/// A reduction as it is called. `How` gives the dtypes it accepts, and `reduce<Axes, To>(x)`.
template <class How, class Keep, int... Axes>
struct Reduction : Composite {
  template <class From>
  static constexpr AxisSet axes = sizeof...(Axes) == 0 ? every_axis(From::rank) : axis_set({Axes...}, From::rank);

  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    constexpr Dims to = Keep::value ? with_extent(dims_of<From>, axes<From>, 1) : only_axes(dims_of<From>, ~axes<From>);
    return first_refusal(typename How::template Domain<T>{}, ValidAxes<From, Axes...>{}, to_spec<T, to>());
  }
  template <class X>
  static auto compose(const X& x) {
    return How::template reduce<axes<typename X::shape>, typename decltype(infer(SpecOf<X>{}))::shape>(x);
  }
};

/// The `How` of a reduction that is one primitive.
template <template <AxisSet, class> class Op>
struct ByPrimitive {
  template <class T>
  using Domain = Numbers<T>;
  template <AxisSet Axes, class To>
  static auto reduce(const auto& x) {
    return make<Op<Axes, To>>(Site{}, x);
  }
};

}  // namespace detail

/// As the last argument of a reduction, leaves an extent of 1 in place of each reduced axis.
inline constexpr detail::KeepDims<true> keepdims;

}  // namespace typeflow

// `name<Axes...>(x)` reduces those axes, and `name(x)` all of them. typeflow.hpp undefines the macro.
#define TYPEFLOW_REDUCTION(name, How)                                                                \
  template <int... Axes, class X, bool Keeps = false>                                                \
    requires detail::accepts<detail::Reduction<How, detail::KeepDims<Keeps>, Axes...>, X>            \
  auto name(const X& x, detail::KeepDims<Keeps> = {}, detail::Site site = detail::Site::current()) { \
    return detail::make<detail::Reduction<How, detail::KeepDims<Keeps>, Axes...>>(site, x);          \
  }                                                                                                  \
  template <int... Axes, class X, bool Keeps = false>                                                \
  auto name(const X&, detail::KeepDims<Keeps> = {})                                                  \
      -> detail::Mistake<detail::Reduction<How, detail::KeepDims<Keeps>, Axes...>, X>
// ---- typeflow/ops/values/fill.hpp

#include <cstddef>
#include <string_view>

// ---- typeflow/ops/values/constant.hpp

#include <array>
#include <cstddef>
#include <type_traits>


// A constant holds a copy of its numbers. Its dtype is theirs, unless one is given: `tf::constant<float>({1, 2})`.
namespace typeflow {
namespace detail {

template <class T, std::size_t... Extents>
auto constant_of(const void* data, Site site) {
  return make_constant<Spec<T, Shape<Extents...>>>(data, site);
}

template <class Given, class N>
using DtypeOr = std::conditional_t<std::is_void_v<Given>, NaturalDtype<N>, Given>;

}  // namespace detail

template <class T = void, detail::number N>
  requires detail::number_for<N, detail::DtypeOr<T, N>>
auto constant(N value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<detail::DtypeOr<T, N>>(Array<detail::DtypeOr<T, N>>(value).data(), site);
}

template <dtype T, std::size_t... Extents>
auto constant(const Array<T, Extents...>& value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, Extents...>(value.data(), site);
}

template <dtype T, std::size_t A>
auto constant(const std::array<T, A>& value, detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A>(value.data(), site);
}

// Nested braces. C++ deduces one rank at a time, so higher ranks come from an Array.
template <dtype T, std::size_t A>
auto constant(const T (&value)[A], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A>(value, site);
}

template <dtype T, std::size_t A, std::size_t B>
auto constant(const T (&value)[A][B], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C>
auto constant(const T (&value)[A][B][C], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C, std::size_t D>
auto constant(const T (&value)[A][B][C][D], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C, D>(value, site);
}

template <dtype T, std::size_t A, std::size_t B, std::size_t C, std::size_t D, std::size_t E>
auto constant(const T (&value)[A][B][C][D][E], detail::Site site = detail::Site::current()) {
  return detail::constant_of<T, A, B, C, D, E>(value, site);
}

}  // namespace typeflow

namespace typeflow {
namespace detail {

template <class From, class To>
struct cannot_broadcast_first_shape_to_second;
template <class Given>
struct fill_needs_a_scalar_not;

/// It fuses, so a tensor of one repeated value takes no memory unless it is fetched.
template <class To>
struct BroadcastTo : Elementwise<AnyDtype> {
  static constexpr std::string_view name = "broadcast_to";
  static constexpr std::size_t cost = 0;

  template <class T, class From>
  static constexpr auto infer(Spec<T, From>) {
    return first_refusal(
        AnyDtype<T>{},
        Require<stretches_to(dims_of<From>, dims_of<To>), cannot_broadcast_first_shape_to_second<From, To>>{},
        Spec<T, To>{});
  }
  static auto apply(auto x) { return x; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*x*/) { return grad; }
};

template <class To>
struct Fill : Composite {
  template <class T, class From>
  static constexpr auto infer(Spec<T, From> value) {
    return first_refusal(Require < From::rank == 0, fill_needs_a_scalar_not < From >> {},
                         BroadcastTo<To>::infer(value));
  }
  static auto compose(const auto& value) { return make<BroadcastTo<To>>(Site{}, value); }
};

/// `value` in the dtype and shape of `X`, and an Array if that is one.
template <class X>
auto filled_like(int value, Site site) {
  using T = typename X::dtype;
  if constexpr (array<X>) {
    return make<Fill<typename X::shape>>(site, static_cast<T>(value));
  } else {
    return make<Fill<typename X::shape>>(site, constant(static_cast<T>(value)));
  }
}

template <class X>
concept valued = tensor_like<X> && dtype<typename X::dtype>;

}  // namespace detail

template <std::size_t... Extents, class X>
  requires detail::accepts<detail::BroadcastTo<Shape<Extents...>>, X>
auto broadcast_to(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::BroadcastTo<Shape<Extents...>>>(site, x);
}
template <std::size_t... Extents, class X>
auto broadcast_to(const X&) -> detail::Mistake<detail::BroadcastTo<Shape<Extents...>>, X>;

/// A scalar, repeated. A plain number gives a node, as `constant` does.
template <std::size_t... Extents, class X>
  requires detail::accepts<detail::Fill<Shape<Extents...>>, X>
auto fill(const X& value, detail::Site site = detail::Site::current()) {
  if constexpr (detail::number<X>) {
    return fill<Extents...>(constant(value), site);
  } else {
    return detail::make<detail::Fill<Shape<Extents...>>>(site, value);
  }
}
template <std::size_t... Extents, class X>
auto fill(const X&) -> detail::Mistake<detail::Fill<Shape<Extents...>>, X>;

template <dtype T = float, std::size_t... Extents>
auto zeros(detail::Site site = detail::Site::current()) {
  return fill<Extents...>(static_cast<T>(0), site);
}

template <dtype T = float, std::size_t... Extents>
auto ones(detail::Site site = detail::Site::current()) {
  return fill<Extents...>(static_cast<T>(1), site);
}

/// It needs only the type of `x`, so `x` does not run.
template <detail::valued X>
auto zeros_like(const X&, detail::Site site = detail::Site::current()) {
  return detail::filled_like<X>(0, site);
}

template <detail::valued X>
auto ones_like(const X&, detail::Site site = detail::Site::current()) {
  return detail::filled_like<X>(1, site);
}

}  // namespace typeflow

namespace typeflow {
namespace detail {

template <AxisSet Axes, class To>
struct ReduceSum : Reduce<Summing, Axes, To> {
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&) {
    return make<BroadcastTo<typename X::shape>>(Site{}, lined_up<Axes, X>(grad));
  }
};

template <AxisSet Axes, class To>
struct ReduceMean : Reduce<Averaging, Axes, To> {
  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X& x) {
    constexpr std::size_t terms = only_axes(dims_of<typename X::shape>, Axes).size();
    return ReduceSum<Axes, To>::pullback(grad / static_cast<typename X::dtype>(terms), out, x);
  }
};

/// Integers are summed in 64 bits, and their mean is truncated.
struct Mean : ByPrimitive<ReduceMean> {
  template <AxisSet Axes, class To, class X>
  static auto reduce(const X& x) {
    if constexpr (std::floating_point<typename X::dtype>) {
      return make<ReduceMean<Axes, To>>(Site{}, x);
    } else {
      constexpr std::size_t terms = std::max<std::size_t>(only_axes(dims_of<typename X::shape>, Axes).size(), 1);
      const auto sum = make<ReduceSum<Axes, To>>(Site{}, cast<std::int64_t>(x));
      return cast<typename X::dtype>(make<TruncateDiv>(Site{}, sum, static_cast<std::int64_t>(terms)));
    }
  }
};

}  // namespace detail

TYPEFLOW_REDUCTION(reduce_sum, detail::ByPrimitive<detail::ReduceSum>);
TYPEFLOW_REDUCTION(reduce_mean, detail::Mean);

}  // namespace typeflow

namespace typeflow::detail {

/// Undoes a broadcast from the shape `To` to that of `x`, by adding up the copies of each element.
template <class To, class X>
auto sum_to(const X& x) {
  using From = typename X::shape;
  static_assert(stretches_to(dims_of<To>, dims_of<From>));
  constexpr Dims padded = padded_to(From::rank, dims_of<To>);
  if constexpr (To::size == From::size) {
    return reshape_to<To>(x);
  } else {
    return make<ReduceSum<unit_axes(padded), To>>(Site{}, x);
  }
}

}  // namespace typeflow::detail

// Each layer of a deep graph has its own types, and compiling a pullback for each would be most of the compiler's work.
// So a pullback is compiled once, on stand-ins that have only a spec. The real types are then put in their places: in
// the result's type at compile time, and in its nodes at run time.
namespace typeflow::detail {

/// Argument number `Index` of a pullback.
template <class S, std::size_t Index>
struct StandIn : Operation {
  static constexpr std::string_view name = "gradient";
  static constexpr S infer() { return {}; }
};

/// The graph type `D`, `With` real types for its stand-ins.
template <class D>
struct Pattern;

template <class Op, class... Operands>
struct Pattern<Definition<Op, Operands...>> {
  template <class Arguments>
  using With = typename Definition<Op, typename Pattern<DefinitionOf<Operands>>::template With<Arguments>...>::Result;
};

template <class S, std::size_t Index>
struct Pattern<Definition<StandIn<S, Index>>> {
  template <class Arguments>
  using With = std::tuple_element_t<Index, Arguments>;
};

/// Gives the nodes that a pullback has just built their real types. It stops at the arguments, which have theirs.
[[gnu::noinline]] inline void retype(Node& node, const NodeType& type) {
  if (node.type->digest == type.digest) return;
  node.type = &type;
  for (std::size_t i = 0; i < node.inputs.size() && i < type.arity; ++i) retype(*node.inputs[i], *type.operands[i]);
}

/// The pullback of `Op`, compiled for arguments of these types.
template <class Op, class Gradient, class Out, class... Operands>
class PullbackCode {
  using Terms = decltype(Op::pullback(std::declval<const Gradient&>(), std::declval<const Out&>(),
                                      std::declval<const Operands&>()...));

  template <std::size_t I>
  using Verdict = decltype(term_verdict<Op, I, Terms, SpecOf<Out>, SpecOf<Operands>...>());

  template <std::size_t I>
  static auto term([[maybe_unused]] const Terms& terms) {
    using Operand = std::tuple_element_t<I, std::tuple<Operands...>>;
    if constexpr (std::same_as<Verdict<I>, Accepted>) {
      return to_node(sum_to<typename Operand::shape>(term_at<I>(terms)));
    } else {
      return build<Accumulate<SpecOf<Operand>>>(Site{});
    }
  }

  template <std::size_t I>
  static void hand_on(Backprop& backprop, const Node& node, const Terms& terms, const NodeType& type) {
    // Not in `term`, where an error would leave clang with no type, and draw many more.
    if constexpr (refusal<Verdict<I>>) static_cast<void>(typename Verdict<I>::message{});
    if constexpr (std::same_as<Verdict<I>, NoGradient>) return backprop.withhold(node, *node.inputs[I]);
    const auto gradient = term<I>(terms);
    retype(*gradient.node_, type);
    backprop.contribute(*node.inputs[I], gradient.node_);
  }

 public:
  /// The type of the gradient for operand `I`.
  template <std::size_t I>
  using Term = decltype(term<I>(std::declval<const Terms&>()));

  template <std::size_t... Wanted>
  static void run(Backprop& backprop, Node& node, const NodePtr& gradient, const NodeType* const* types) {
    const Terms terms = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Op::pullback(handle_to<Gradient>(gradient), handle_to<Out>(node.shared_from_this()),
                          handle_to<Operands>(node.inputs[I])...);
    }(std::index_sequence_for<Operands...>{});
    (hand_on<Wanted>(backprop, node, terms, **types++), ...);
  }
};

template <class Op, class Indices, class... Specs>
struct CodeOnStandIns;
template <class Op, std::size_t... I, class... Specs>
struct CodeOnStandIns<Op, std::index_sequence<I...>, Specs...> {
  using type = PullbackCode<Op, NodeOf<StandIn<Specs, I>>...>;
};

/// The code that runs the pullback of `Op` on `Arguments`, and the type that it gives operand `I`.
template <class Op, class... Arguments>
struct PullbackCall {
  using Code = PullbackCode<Op, Arguments...>;

  template <std::size_t I>
  using Term = typename Code::template Term<I>;
};

template <class Op, class... Arguments>
  requires(Op::has_plain_pullback)
struct PullbackCall<Op, Arguments...> {
  using Code = typename CodeOnStandIns<Op, std::index_sequence_for<Arguments...>, SpecOf<Arguments>...>::type;

  template <std::size_t I>
  using Term = typename Pattern<DefinitionOf<typename Code::template Term<I>>>::template With<std::tuple<Arguments...>>;
};

}  // namespace typeflow::detail

// From a graph's type to the types of its backward graph, and to the Rules with which `Backprop` builds nodes of those
// types.
namespace typeflow::detail {

/// The types of a backward loop's variable of spec `S`.
template <class S>
struct Carried {
  using Variable = NodeOf<LoopVariable<S, false>>;
  using IntoBody = NodeOf<Gate, Variable>;
  using Result = NodeOf<LoopResult, Variable, BackwardEnd>;
  static constexpr CarriedTypes types{&DefinitionOf<Variable>::type, &DefinitionOf<IntoBody>::type,
                                      &DefinitionOf<Result>::type};
};

/// The backward pass through a type `D` whose gradient has the type `Gradient`. `Term<I>` is the type of the gradient
/// that it gives operand `I`, and `pullback` builds those of the operands in `Wanted`.
template <class D, class Gradient>
struct Reversed;

template <class Op, class... Operands, class Gradient>
struct Reversed<Definition<Op, Operands...>, Gradient> {
  using Call = PullbackCall<Op, Gradient, typename Definition<Op, Operands...>::Result, Operands...>;

  template <std::size_t I>
  using Term = typename Call::template Term<I>;

  template <std::size_t... Wanted>
  static constexpr Pullback pullback{&Call::Code::template run<Wanted...>, node_type_array<Term<Wanted>...>};
};

/// It goes by the node's inputs, since a sum has other ones than its type names.
template <relays_gradient Op>
void relay_to_inputs(Backprop& backprop, Node& node, const NodePtr& gradient, const NodeType* const* gate) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!Op::passes_gradient(i) || !is_float(*node.inputs[i]->type)) continue;
    if constexpr (requires { Op::scope_of_use(node, i); }) {
      backprop.relay(*node.inputs[i], Op::scope_of_use(node, i), **gate, gradient);
    } else {
      backprop.relay(*node.inputs[i], node.scope, **gate, gradient);
    }
  }
}

template <relays_gradient Op, class... Operands, class Gradient>
struct Reversed<Definition<Op, Operands...>, Gradient> {
  template <std::size_t>
  using Term = NodeOf<Gate, Gradient>;

  template <std::size_t...>
  static constexpr Pullback pullback{&relay_to_inputs<Op>, node_type_array<Term<0>>};
};

/// `Backprop` builds the backward loop itself. The operands are the entry, the condition, and three equal lists.
template <class... Operands, class Gradient>
struct Reversed<Definition<LoopEnd, Operands...>, Gradient> {
  static constexpr std::size_t variables = (sizeof...(Operands) - 2) / 3;

  template <std::size_t I, class Types = Carried<SpecOf<std::tuple_element_t<I, std::tuple<Operands...>>>>>
  using Term = std::conditional_t<(I >= 2 + 2 * variables), typename Types::IntoBody, typename Types::Result>;

  template <std::size_t...>
  static constexpr Pullback pullback{};
};

/// The backward graph from a node of type `Target` to nodes of the types `Sources`.
template <class Target, class Sources>
struct Backward {
  static constexpr const auto& forward = type_graph<TypeList<Target>>;
  static constexpr GradientGraph<std::remove_cvref_t<decltype(forward)>::capacity, count_edges(forward)> graph{
      forward, node_types<Sources>};
};

template <class B, std::size_t Place>
using ForwardAt = typename fold::Bound<B::graph.vertices[Place].digest.high, B::graph.vertices[Place].digest.low>::type;

template <class B, std::size_t Place>
struct GradientAt;

/// The type of the gradient that comes by way of use number `Use`.
template <class B, std::size_t Use, std::size_t User = B::graph.uses[Use].place>
using TermAt = typename Reversed<ForwardAt<B, User>,
                                 typename GradientAt<B, User>::type>::template Term<B::graph.uses[Use].operand>;

template <class B, std::size_t Place, std::size_t... Use>
auto gradient_type(std::index_sequence<Use...>) {
  using S = typename ForwardAt<B, Place>::spec;
  constexpr std::size_t first = B::graph.vertices[Place].first_use;
  if constexpr (std::is_void_v<typename S::dtype>) {
    return std::type_identity<NodeOf<LoopEntry>>{};  // Any type with no value will do.
  } else if constexpr (B::graph.vertices[Place].is_summed) {
    return std::type_identity<NodeOf<Accumulate<S>, TermAt<B, first + Use>...>>{};
  } else {
    return std::type_identity<TermAt<B, first>>{};
  }
}

/// The type of the gradient of the type at `Place`.
template <class B, std::size_t Place>
struct GradientAt : decltype(gradient_type<B, Place>(std::make_index_sequence<B::graph.vertices[Place].use_count>{})) {
};

template <class B, class D, std::size_t... I>
constexpr auto wanted_operands(std::index_sequence<I...>) {
  [[maybe_unused]] constexpr auto is_wanted = [](std::size_t i) {
    return carries_gradient(D::type, i) &&
           B::graph.place_of(B::forward.number_of(*D::type.operands[i])) != B::graph.size;
  };
  return (TypeList<>{} + ... +
          std::conditional_t<is_wanted(I), TypeList<std::integral_constant<std::size_t, I>>, TypeList<>>{});
}

template <class R, class... Wanted>
constexpr Pullback pullback_for(TypeList<Wanted...>) {
  if constexpr (sizeof...(Wanted) == 0) {
    return {};
  } else {
    return R::template pullback<Wanted::value...>;
  }
}

template <class B, std::size_t Place>
consteval Rule rule_at() {
  using D = ForwardAt<B, Place>;
  using Gradient = typename GradientAt<B, Place>::type;
  using Wanted = decltype(wanted_operands<B, D>(std::make_index_sequence<D::type.arity>{}));
  Rule rule{&D::type, B::graph.vertices[Place].is_summed ? &DefinitionOf<Gradient>::type : nullptr,
            pullback_for<Reversed<D, Gradient>>(Wanted{}), nullptr};
  if constexpr (D::type.op->is_loop_variable) rule.carried = &Carried<typename D::spec>::types;
  return rule;
}

/// The expansion goes from the target up, so each type finds its users' gradients made, and instantiation stays
/// shallow.
template <class B, std::size_t... Place>
consteval auto rules_at(std::index_sequence<Place...>) {
  return std::array<Rule, sizeof...(Place)>{rule_at<B, Place>()...};
}

template <class B>
inline constexpr auto rules = rules_at<B>(std::make_index_sequence<B::graph.size>{});

}  // namespace typeflow::detail
// ---- typeflow/ops/control/cond.hpp

#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

// ---- typeflow/ops/control/matching.hpp

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>

// ---- typeflow/ops/control/dependencies.hpp

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>


// Effects run in the order they were built, so a dependency has only to make sure that a node runs at all.
namespace typeflow {
namespace detail {

struct Group : Operation {
  static constexpr std::string_view name = "group";
  static constexpr std::size_t first_control_operand = 0;
  static constexpr NoValue infer(auto... /*inputs*/) { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// Its first operand, once the second has run.
struct After : Operation {
  static constexpr std::string_view name = "control_dependencies";
  static constexpr std::size_t first_control_operand = 1;
  static constexpr auto infer(auto value, auto /*dependency*/) { return value; }
  static constexpr Relay pullback{};
  static constexpr bool passes_gradient(std::size_t operand) { return operand == 0; }
  static constexpr auto plan = &plan_alias;
};

template <class Structure>
auto build_group(Site site, const Structure& inputs) {
  return hana::unpack(leaves(inputs), [&](const auto*... input) { return build<Group>(site, to_node(*input)...); });
}

/// Calls `body`, and makes each of its results wait for the node that `dependency()` then gives. With no result, that
/// node is the result.
template <class AfterOp>
auto build_after(Site site, auto&& body, const auto& dependency) {
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return dependency();
  } else {
    const auto results = map_leaves(body(), [](const auto& result) { return to_node(result); });
    const auto awaited = dependency();
    return map_leaves(results, [&](const auto& result) { return build<AfterOp>(site, result, awaited); });
  }
}

}  // namespace detail

/// A node with no value that runs all of `inputs`: nodes, or tuples of them.
template <detail::operands... Inputs>
auto group(const Inputs&... inputs) {
  return detail::build_group({}, std::tie(inputs...));
}

inline auto no_op(detail::Site site = detail::Site::current()) { return detail::build<detail::Group>(site); }

/// Calls `body`, and returns its results, each of which now runs `control_inputs` first.
template <detail::operands Inputs, std::invocable Body>
auto control_dependencies(const Inputs& control_inputs, Body&& body, detail::Site site = detail::Site::current()) {
  auto inputs = detail::build_group(site, control_inputs);
  return detail::build_after<detail::After>(site, body, [&] { return inputs; });
}

}  // namespace typeflow

// The checks that branches and loops share.
namespace typeflow::detail {

template <class Dtype, class Shape>
struct predicate_must_be_a_scalar_bool_not;
template <class Given>
struct predicate_must_be_a_scalar_bool_tensor_not_a_plain;

template <class X>
constexpr auto predicate_verdict() {
  if constexpr (tensor_like<X>) {
    return Require<std::same_as<SpecOf<X>, Spec<bool, Shape<>>>,
                   predicate_must_be_a_scalar_bool_not<typename X::dtype, typename X::shape>>{};
  } else {
    return Refusal<predicate_must_be_a_scalar_bool_tensor_not_a_plain<X>>{};
  }
}

/// How tuples nest in a structure. A tuple of one counts as its element.
template <class X>
struct Nesting : std::type_identity<void> {};
template <class X>
struct Nesting<std::tuple<X>> : Nesting<std::remove_cvref_t<X>> {};
template <class... Xs>
struct Nesting<std::tuple<Xs...>> : std::type_identity<TypeList<typename Nesting<std::remove_cvref_t<Xs>>::type...>> {};

template <class Messages, class... Xs, class... Ys>
constexpr auto leaves_verdict(TypeList<Xs...>, TypeList<Ys...>) {
  constexpr auto pair_verdict = []<class T, class S, class U, class R>(Spec<T, S>, Spec<U, R>) {
    return first_refusal(Require<std::same_as<T, U>, typename Messages::template dtype<T, U>>{},
                         Require<std::same_as<S, R>, typename Messages::template shape<S, R>>{});
  };
  return first_refusal(pair_verdict(SpecAlone<Xs>{}, SpecAlone<Ys>{})...);
}

/// Whether two structures hold as many tensors, nested alike, of the same dtypes and shapes. `Messages` words the
/// refusal.
template <class Messages, class X, class Y>
constexpr auto match_verdict() {
  if constexpr (std::is_void_v<X> || std::is_void_v<Y>) {
    return Refusal<typename Messages::template no_tensor<void>>{};
  } else if constexpr (!operands<X> || !operands<Y>) {
    return Refusal<typename Messages::template no_tensor<std::conditional_t<operands<X>, Y, X>>>{};
  } else if constexpr (LeafTypes<X>::size != LeafTypes<Y>::size) {
    return Refusal<typename Messages::template count<LeafTypes<X>::size, LeafTypes<Y>::size>>{};
  } else if constexpr (LeafTypes<X>::size == 0) {
    return Refusal<typename Messages::template no_tensor<X>>{};
  } else if constexpr (!std::same_as<typename Nesting<X>::type, typename Nesting<Y>::type>) {
    return Refusal<typename Messages::nesting>{};
  } else {
    return leaves_verdict<Messages>(LeafTypes<X>{}, LeafTypes<Y>{});
  }
}

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

template <class Returned>
struct cond_branches_must_return_tensors_not;
template <std::size_t First, std::size_t Second>
struct cond_branches_differ_in_count;
struct cond_branches_differ_in_how_their_tuples_nest;
template <class First, class Second>
struct cond_branches_differ_in_dtype;
template <class First, class Second>
struct cond_branches_differ_in_shape;

struct BranchMessages {
  template <class Returned>
  using no_tensor = cond_branches_must_return_tensors_not<Returned>;
  template <std::size_t First, std::size_t Second>
  using count = cond_branches_differ_in_count<First, Second>;
  using nesting = cond_branches_differ_in_how_their_tuples_nest;
  template <class First, class Second>
  using dtype = cond_branches_differ_in_dtype<First, Second>;
  template <class First, class Second>
  using shape = cond_branches_differ_in_shape<First, Second>;
};

template <class Function>
using Returned = std::remove_cvref_t<std::invoke_result_t<Function&>>;

template <class Predicate, class TrueFn, class FalseFn>
using CondVerdict = decltype(first_refusal(predicate_verdict<Predicate>(),
                                           match_verdict<BranchMessages, Returned<TrueFn>, Returned<FalseFn>>()));

/// The two scopes of a `cond`.
struct Branches {
  ScopePtr if_true;
  ScopePtr if_false;

  [[gnu::noinline]] explicit Branches(const NodePtr& predicate)
      : if_true(open_scope(checked(predicate), true)), if_false(open_scope(predicate, false)) {}
};

/// One result of a `cond`. Its operands are the predicate, and a value from each branch.
struct Cond : Operation {
  static constexpr std::string_view name = "cond";
  /// In a `tf::function`, the dropped effects in its branches need its predicate.
  static constexpr bool is_effect = true;
  static constexpr auto infer(auto /*predicate*/, auto if_true, auto /*if_false*/) { return if_true; }

  struct Attributes : Payload {
    ScopePtr scopes[2];
  };

  /// The gradient goes into the branch that was taken, and nothing in the other one runs.
  static constexpr Relay pullback{};
  static constexpr bool steers = true;
  static const ScopePtr& scope_of_use(const Node& node, std::size_t input) {
    return node.as<Attributes>().scopes[input - 1];
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    for (std::size_t i = 0; i < 2; ++i) {
      draft.move(task, task.operands[1 + i]->value, task.value, task.node->as<Attributes>().scopes[i].get());
    }
  }

  [[gnu::noinline]] static NodePtr merge(const NodeType& type, Site site, const Branches& branches,
                                         const NodePtr& if_true, const NodePtr& if_false) {
    NodePtr node = make_node(type, *type.op, site, {&branches.if_true->guard});
    add_input(*node, if_true, branches.if_true.get());
    add_input(*node, if_false, branches.if_false.get());
    auto& scopes = attach<Attributes>(*node).scopes;
    scopes[0] = branches.if_true;
    scopes[1] = branches.if_false;
    return node;
  }
};

/// Calls `function` with `scope` current, and makes nodes of its results there.
auto build_in(const ScopePtr& scope, auto&& function) {
  Context context;
  context.scope = scope;
  return map_leaves(function(), [](const auto& result) { return to_node(result); });
}

template <class Predicate>
auto build_cond(Site site, const Predicate& predicate, auto& true_fn, auto& false_fn) {
  const Branches branches(predicate.node_);
  const auto if_true = build_in(branches.if_true, true_fn);
  const auto if_false = build_in(branches.if_false, false_fn);
  return zip_leaves(if_true, if_false, [&]<class X, class Y>(const X& x, const Y& y) {
    using Result = NodeOf<Cond, Predicate, X, Y>;
    return adopt<Cond, Result>(Cond::merge(DefinitionOf<Result>::type, site, branches, x.node_, y.node_));
  });
}

}  // namespace detail

/// The result of `true_fn` if the scalar `pred` is true when it runs, and otherwise that of `false_fn`: a tensor, or a
/// tuple. Both functions are called now. What they build runs only if their branch is taken; what was built before runs
/// either way. With Arrays alone, only the chosen function is called.
template <class Predicate, std::invocable TrueFn, std::invocable FalseFn>
  requires(!detail::refusal<detail::CondVerdict<Predicate, TrueFn, FalseFn>>)
auto cond(const Predicate& pred, TrueFn&& true_fn, FalseFn&& false_fn, detail::Site site = detail::Site::current()) {
  using Result = detail::Returned<TrueFn>;
  if constexpr (std::same_as<Result, detail::Returned<FalseFn>> &&
                !detail::any_node<detail::LeafTypes<Predicate, Result>>) {
    return pred() ? Result(true_fn()) : Result(false_fn());
  } else {
    return detail::build_cond(site, detail::to_node(pred), true_fn, false_fn);
  }
}
template <class Predicate, class TrueFn, class FalseFn>
TYPEFLOW_REFUSING_OVERLOAD(cond, (detail::CondVerdict<Predicate, TrueFn, FalseFn>{}), const Predicate&, TrueFn&&,
                           FalseFn&&);

}  // namespace typeflow

// A backward pass goes the way that the forward pass went, so it needs nodes that are no operand of any gradient: the
// predicates, the forward loops, and the next values of its own loops, which feed on themselves as no type can say.
namespace typeflow::detail {

/// Lists the types of such nodes, so that they get recipes. Its node has no inputs.
struct Steering : Operation {
  static constexpr std::string_view name = "gradient";
  static constexpr NoValue infer(auto... /*types*/) { return {}; }
  static constexpr auto plan = &plan_nothing;
};

/// A gradient, which is its node's one input, and then a Steering for each part of a branch or loop that it came
/// through.
struct Steered : Operation {
  static constexpr std::string_view name = "gradient";
  static constexpr auto infer(auto gradient, auto... /*steering*/) { return gradient; }
  static constexpr auto plan = &plan_alias;
  static constexpr Relay pullback{};
  static constexpr bool passes_gradient(std::size_t operand) { return operand == 0; }
  static constexpr bool steers = true;

  struct Attributes : Payload {
    std::vector<NodePtr> loop_ends;
  };
};

template <class Gradient, class Predicate, class... Branches>
NodeOf<Steering, Predicate> steering_for(Definition<Cond, Predicate, Branches...>);

template <class Gradient, class... Parts>
NodeOf<Steering, NodeOf<LoopEnd, Parts...>> steering_for(Definition<LoopEnd, Parts...>);

template <class Gradient, class S, bool Traced>
NodeOf<Steering, Gradient, typename Carried<S>::Result> steering_for(Definition<LoopVariable<S, Traced>>);

template <class Gradient, class First, class... Earlier>
NodeOf<Steering, Earlier...> steering_for(Definition<Steered, First, Earlier...>);

template <class B>
constexpr auto steering_places() {
  constexpr std::size_t count = [] {
    std::size_t found = 0;
    for (std::size_t place = 0; place < B::graph.size; ++place) found += B::graph.vertices[place].steers ? 1U : 0U;
    return found;
  }();
  std::array<std::size_t, count> places{};
  for (std::size_t place = 0, next = 0; next != count; ++place) {
    if (B::graph.vertices[place].steers) places[next++] = place;
  }
  return places;
}

template <class B>
inline constexpr auto steering_places_of = steering_places<B>();

template <class B, std::size_t Place>
using SteeringAt = decltype(steering_for<typename GradientAt<B, Place>::type>(ForwardAt<B, Place>{}));

/// `gradient`, with all that the backward graph `B` needs to find its way.
template <class B, class Gradient>
auto steered(const Gradient& gradient, const Backprop& backprop) {
  if constexpr (steering_places_of<B>.empty()) {
    return gradient;
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      using Result = NodeOf<Steered, Gradient, SteeringAt<B, steering_places_of<B>[I]>...>;
      auto result =
          handle_to<Result>(make_node(DefinitionOf<Result>::type, op_info<Steered>, Site{}, {&gradient.node_}));
      attach<Steered::Attributes>(*result.node_).loop_ends = backprop.loop_ends();
      return result;
    }(std::make_index_sequence<steering_places_of<B>.size()>{});
  }
}

}  // namespace typeflow::detail
// ---- typeflow/ops/effects/variable.hpp

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

// ---- typeflow/building/tensor.hpp

#include <concepts>
#include <cstddef>
#include <string_view>
#include <utility>


namespace typeflow {
namespace detail {

/// A leaf to the compiler. Its node has one input, and the recipes for everything above it.
template <class S>
struct Erased : Operation {
  static constexpr std::string_view name = "Tensor";
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_alias;
  static constexpr NoDerivative pullback{
      "has erased its graph's type; keep the expression as auto, and loop with tf::repeat, tf::scan or tf::while_loop"};
};

/// It belongs to its input's scope, so naming a value in a branch does not trap it there.
[[gnu::noinline]] inline NodePtr erase(const NodeType& erased, const NodePtr& input, const Recipes& recipes) {
  NodePtr node = make_node(erased, *erased.op, Site{}, {&input});
  node->scope = input->scope;
  node->recipes = &recipes;
  return node;
}

/// An operand of exactly this dtype and shape.
template <class X, class S>
concept operand_of =
    static_cast<bool>(std::same_as<KindOf<X>, S> || (number_for<X, typename S::dtype> && S::shape::rank == 0));

}  // namespace detail

/// Any expression of this dtype and shape, with its graph type erased: what a loop reassigns, and what a function that
/// is not a template returns. Converting to it compiles the expression, and nothing fuses across it. `Tensor<void>`
/// holds a node that has no value, such as a `print` or a `group`.
template <class T, std::size_t... Extents>
  requires dtype<T> || (std::is_void_v<T> && sizeof...(Extents) == 0)
class Tensor : public detail::NodeOf<detail::Erased<detail::Spec<T, Shape<Extents...>>>> {
  using Spec = detail::Spec<T, Shape<Extents...>>;
  using Base = detail::NodeOf<detail::Erased<Spec>>;

 public:
  /// Empty: using it throws, until it is assigned.
  Tensor() : Base{{{nullptr}}} {}

  template <detail::operand_of<Spec> X>
  Tensor(const X& value) : Base{{{erase(detail::to_node(detail::as_tensor<T>(value)))}}} {}

 private:
  template <class E>
  static detail::NodePtr erase(const E& value) {
    return detail::erase(detail::DefinitionOf<Base>::type, value.node_,
                         detail::recipes_to_run<detail::TypeList<E, Base>>());
  }
};

template <class T, std::size_t... Extents>
Tensor(const detail::Typed<T, Shape<Extents...>>&) -> Tensor<T, Extents...>;
template <class T, std::size_t... Extents>
Tensor(const Array<T, Extents...>&) -> Tensor<T, Extents...>;

}  // namespace typeflow

namespace typeflow {

struct VariableOptions {
  bool trainable = true;
  std::string name = "Variable";
};

namespace detail {

[[noreturn]] inline void refuse_in_function(const Origin& variable) {
  fail_at(variable, {"a tf::function has no Session to keep a variable in; use Session::make_callable"});
}

/// The attributes of a variable's own node, which stands for its memory in a Session.
struct VariableRecord : Payload {
  NodePtr initial_value;
  bool trainable = true;

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    if (!draft.state.holds_variables) {
      refuse_in_function(task.node->origin);
    }
    task.value = draft.external(state_of(draft, task).value.cell(), task.layout().bytes);
  }

  static NodeState& state_of(Draft& draft, const Task& variable) {
    return draft.state.of(*variable.node, variable.layout().bytes);
  }

  /// Has `task` fail here unless `variable` is initialized.
  [[gnu::cold]] static void emit_check(Draft& draft, Task& task, const Task& variable) {
    constexpr Kernel check = [](const Arguments& arguments) {
      if (*static_cast<const bool*>(arguments.context)) return;
      fail_at(*arguments.origin, {"Attempting to use uninitialized value ", arguments.origin->name,
                                  "; run tf::global_variables_initializer() in this Session first"});
    };
    emit_on_flag(draft, task, variable, check);
  }

  /// Records that `write`, the last step of `task`, gives `variable` a whole new value.
  [[gnu::cold]] static void finish_write(Draft& draft, Task& task, const Task& variable, DraftStep& write) {
    if (variable.feed != nullptr)
      fail_at(variable.node->origin, {"it is both fed and assigned in one run; do one or the other"});
    draft.state.to_write(*variable.node);
    write.overwrites = variable.value.buffer;
    variable.value.buffer->last_written = task.node->serial;
    emit_on_flag(draft, task, variable,
                 [](const Arguments& arguments) { *static_cast<bool*>(arguments.context) = true; });
  }

 private:
  static void emit_on_flag(Draft& draft, Task& task, const Task& variable, Kernel kernel) {
    bool& initialized = state_of(draft, variable).initialized;
    Step& step = draft.emit(task, kernel).step;
    step.arguments.context = &initialized;
    step.arguments.origin = &variable.node->origin;
    step.idle_after = &initialized;
  }
};

template <class S>
struct VariableMemory : Operation {
  static constexpr std::string_view name = "Variable";
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &VariableRecord::plan;
};

/// A variable's value at one point of a run. On behalf of another variable's initializer, a variable that has no value
/// yet gives its initial value, as in TensorFlow.
struct Read : Operation {
  static constexpr std::string_view name = "read";
  static constexpr bool is_effect = true;
  static constexpr auto infer(auto variable) { return variable; }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*variable*/) { return grad; }

  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    demand.require_operands(task);
    if (task.initializes) demand.require(initial_value(task));
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Task& variable = *task.operands[0];
    if (variable.feed != nullptr) return plan_alias(draft, task);
    if (!task.initializes) {
      VariableRecord::emit_check(draft, task, variable);
      task.value = borrow(draft, task, variable.value);
      return;
    }
    task.value = draft.temporary(task);
    Step& step = draft
                     .emit(task, &copy_current_or_initial,
                           {variable.value, draft.task_of(initial_value(task))->value, task.value})
                     .step;
    step.arguments.context = &VariableRecord::state_of(draft, variable).initialized;
    step.arguments.bytes = task.value.bytes;
  }

 private:
  static Node& initial_value(const Task& task) { return *task.node->inputs[0]->as<VariableRecord>().initial_value; }

  static void copy_current_or_initial(const Arguments& arguments) {
    const bool initialized = *static_cast<const bool*>(arguments.context);
    std::memcpy(arguments.get<void>(2), arguments.get<const void>(initialized ? 0 : 1), arguments.bytes);
  }
};

/// Added to a serial number, puts a node after all others.
inline constexpr std::uint64_t after_the_run = std::uint64_t{1} << 63U;

[[gnu::noinline]] inline void define_variable(const NodePtr& node, NodePtr initial_value, VariableOptions options) {
  node->origin.name = std::move(options.name);
  if (is_tracing()) refuse_in_function(node->origin);
  if (node->scope)
    fail_at(node->origin, {"a variable cannot be made inside a branch or a loop; make it before, and use it there"});
  auto& record = attach<VariableRecord>(*node);
  record.initial_value = std::move(initial_value);
  record.trainable = options.trainable;
  all_variables().add(node);
}

}  // namespace detail

/// A tensor that keeps its value from run to run. Each Session has its own value. Copies are the same variable.
/// It is read where it is used as an operand, and that read keeps its value whatever is assigned later.
template <dtype T, std::size_t... Extents>
class Variable : detail::VariableBase {
  using Spec = detail::Spec<T, Shape<Extents...>>;
  using Memory = detail::NodeOf<detail::VariableMemory<Spec>>;

 public:
  using dtype = T;
  using shape = Shape<Extents...>;

  /// `initial_value` is computed each time the variable's initializer runs, and only then.
  template <detail::operand_of<Spec> X>
  explicit Variable(const X& initial_value, VariableOptions options = {}, detail::Site site = detail::Site::current())
      : Variable(Tensor<T, Extents...>(initial_value).node_, std::move(options), site) {}

  auto read_value(detail::Site site = detail::Site::current()) const {
    return detail::build<detail::Read>(site, memory_);
  }

  const std::string& name() const { return detail::checked(memory_.node_)->origin.name; }
  bool trainable() const { return detail::checked(memory_.node_)->template as<detail::VariableRecord>().trainable; }

  /// For the library: the node that assignments and feeds name, and the read that a fetch stands for.
  friend const Memory& memory_of(const Variable& variable) { return variable.memory_; }
  friend const auto& final_read_of(const Variable& variable) { return variable.final_read_; }

 private:
  Variable(detail::NodePtr initial_value, VariableOptions options, detail::Site site)
      : memory_(detail::build<detail::VariableMemory<Spec>>(site)),
        final_read_(detail::build<detail::Read>(site, memory_)) {
    memory_.node_->recipes = &detail::recipes<detail::TypeList<Memory>>;
    final_read_.node_->serial += detail::after_the_run;
    detail::define_variable(memory_.node_, std::move(initial_value), std::move(options));
  }

  Memory memory_;
  detail::NodeOf<detail::Read, Memory> final_read_;
};

template <class T, std::size_t... Extents>
Variable(const detail::Typed<T, Shape<Extents...>>&, VariableOptions = {}) -> Variable<T, Extents...>;
template <class T, std::size_t... Extents>
Variable(const Array<T, Extents...>&, VariableOptions = {}) -> Variable<T, Extents...>;
template <class T, std::size_t... Extents>
Variable(const Variable<T, Extents...>&, VariableOptions) -> Variable<T, Extents...>;
template <detail::number N>
Variable(N, VariableOptions = {}) -> Variable<detail::NaturalDtype<N>>;

}  // namespace typeflow

// A user's gradient function is a lambda, which cannot be part of a graph's type. So it is always called on one type,
// `Upstream`, the node keeps it, and the operation's type names what it returns.
namespace typeflow {
namespace detail {

/// The gradient that a user's function is given. Its node's one input is the real gradient.
template <class S>
struct Upstream : Operation {
  static constexpr std::string_view name = "custom_gradient";
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_alias;
  static constexpr NoDerivative pullback{
      "is the dy of a gradient function, and cannot be differentiated again; define an operation with a pullback"};
};

/// What the user's function returned, and then the real gradient, whose type Upstream hides and every later pass needs.
struct FromUpstream : After {
  static constexpr std::string_view name = "custom_gradient";
  static constexpr bool steers = true;
};

template <class Gradient, class Returned, class Real>
NodeOf<Steering, Real> steering_for(Definition<FromUpstream, Returned, Real>);

/// A part of what the user's function returned, as a node unless it is NoGradient.
template <class X>
auto gradient_node(const X& gradient) {
  if constexpr (std::same_as<X, NoGradient>) {
    return gradient;
  } else {
    return to_node(gradient);
  }
}

/// Its first operand, whose gradient goes to the other operands by way of a function that returns `Gradients`.
template <class S, class... Gradients>
struct CustomGradient : Operation {
  static constexpr std::string_view name = "custom_gradient";
  static constexpr S infer(auto... /*operands*/) { return {}; }
  static constexpr auto plan = &plan_alias;
  static constexpr bool passes_gradient(std::size_t operand) { return operand != 0; }
  static constexpr bool has_plain_pullback = false;

  struct Function : Payload {
    virtual std::tuple<Gradients...> call(const NodeOf<Upstream<S>>& upstream) = 0;
  };

  static auto pullback(const auto& grad, const auto& out, const auto&... /*operands*/) {
    const auto upstream = build<Upstream<S>>(Site{});
    add_input(*upstream.node_, grad.node_, upstream.node_->scope.get());
    const auto with_real = [&]<class X>(const X& gradient) {
      if constexpr (std::same_as<X, NoGradient>) {
        return gradient;
      } else {
        return build<FromUpstream>(Site{}, gradient, grad);
      }
    };
    return std::apply([&](const auto&... gradient) { return std::tuple{NoGradient{}, with_real(gradient)...}; },
                      out.node_->template as<Function>().call(upstream));
  }
};

template <class Op, class GradFn>
struct StoredGradFn;

template <class S, class... Gradients, class GradFn>
struct StoredGradFn<CustomGradient<S, Gradients...>, GradFn> : CustomGradient<S, Gradients...>::Function {
  explicit StoredGradFn(GradFn given) : grad_fn(std::move(given)) {}

  std::tuple<Gradients...> call(const NodeOf<Upstream<S>>& upstream) override {
    const auto gradients = grad_fn(upstream);
    return hana::unpack(leaves(gradients),
                        [](const auto*... gradient) { return std::tuple<Gradients...>{gradient_node(*gradient)...}; });
  }

  GradFn grad_fn;
};

template <class S, class... Xs>
CustomGradient<S, decltype(gradient_node(std::declval<const Xs&>()))...> custom_gradient_op(TypeList<Xs...>);

/// A trainable variable that the function read by itself would silently get no gradient through it.
inline void refuse_hidden_variables(const NodePtr& result, std::uint64_t last_before) {
  Index<const Node> seen;
  std::vector<NodePtr> pending{result};
  while (!pending.empty()) {
    const NodePtr node = std::move(pending.back());
    pending.pop_back();
    if (node->serial <= last_before || seen.find({0, node->serial}) != nullptr) continue;
    seen.set({0, node->serial}, node.get());
    if (node->op->name == Read::name && node->op->is_effect && node->inputs[0]->as<VariableRecord>().trainable) {
      fail_at(node->inputs[0]->origin,
              {"it is used inside a tf::custom_gradient, which gives it no gradient; pass it as an argument"});
    }
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      if (node->op->passes_gradient(i)) pending.push_back(node->inputs[i]);
    }
  }
}

template <class Function, class... Xs>
auto call_with_custom_gradient(Site site, const Function& function, const Xs&... inputs) {
  const std::uint64_t last_before = last_serial;
  auto [value, grad_fn] = function(inputs...);
  const auto result = to_node(value);
  refuse_hidden_variables(checked(result.node_), last_before);

  using S = SpecAlone<decltype(value)>;
  using Returned = LeafTypes<std::invoke_result_t<decltype(grad_fn)&, const NodeOf<Upstream<S>>&>>;
  static_assert(Returned::size == sizeof...(Xs),
                "the function of a tf::custom_gradient must return one gradient for each argument");
  using Op = decltype(custom_gradient_op<S>(Returned{}));
  auto node = build<Op>(site, result, inputs...);
  node.node_->attributes.reset(new StoredGradFn<Op, decltype(grad_fn)>(std::move(grad_fn)));
  return node;
}

}  // namespace detail

/// Gives `function` a derivative of the user's own. `function(xs...)` returns a `std::pair` of its result and
/// `grad_fn`, and `grad_fn(dy)` returns the gradient for each of `xs`. It is called later, so it must capture by value.
template <class Function>
auto custom_gradient(Function function, detail::Site site = detail::Site::current()) {
  return [function = std::move(function), site](const detail::operand auto&... xs) {
    return detail::call_with_custom_gradient(site, function, detail::to_node(xs)...);
  };
}

}  // namespace typeflow
// ---- typeflow/autodiff/gradients.hpp

#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>


namespace typeflow {

enum class UnconnectedGradients : std::uint8_t {
  /// TensorFlow gives None. Here it throws.
  NONE,
  ZERO,
};

struct GradientOptions {
  UnconnectedGradients unconnected_gradients = UnconnectedGradients::NONE;
};

namespace detail {

/// The root of a backward graph. Its operands are `Count` targets, and then the gradient that each starts with.
template <std::size_t Count>
struct Seeds : Operation {
  static constexpr std::string_view name = "gradient";
  static constexpr NoValue infer(auto... /*operands*/) { return {}; }
  static constexpr bool passes_gradient(std::size_t operand) { return operand < Count; }

  static auto pullback(const auto& /*grad*/, const auto& /*out*/, const auto&... operands) {
    return [all = std::tie(operands...)]<std::size_t... I>(std::index_sequence<I...>) {
      return std::make_tuple(std::get<Count + I>(all)...);
    }(std::make_index_sequence<Count>{});
  }
};

template <class B, class Source>
auto gradient_for(Backprop& backprop, const Source& source) {
  constexpr std::size_t place = B::graph.place_of(B::forward.number_of(DefinitionOf<Source>::type));
  using Sum =
      typename std::conditional_t<place == B::graph.size, std::type_identity<NodeOf<Accumulate<SpecOf<Source>>>>,
                                  GradientAt<B, place>>::type;
  return steered<B>(handle_to<Sum>(backprop.gradient_of(*source.node_, DefinitionOf<Sum>::type)), backprop);
}

template <class... Xs>
TypeList<OwnNodeOf<Xs>...> own_node_types(TypeList<Xs...>);

template <class Targets, class Starts>
auto build_seeds(const Targets& targets, const Starts& starts) {
  return hana::unpack(joined(leaves(targets), leaves(starts)), [](const auto*... operand) {
    return build<Seeds<sizeof...(operand) / 2>>(Site{}, to_node(*operand)...);
  });
}

template <class Targets, class Sources, class Starts>
auto build_gradients(Site site, const Targets& targets, const Sources& sources, const Starts& starts,
                     GradientOptions options) {
  const OnBehalfOf caller(site);
  const auto seeds = build_seeds(targets, starts);
  using B = Backward<std::remove_const_t<decltype(seeds)>, decltype(own_node_types(LeafTypes<Sources>{}))>;
  // Naming the rules' type makes every gradient type in order, before any is asked for out of it.
  static_assert(rules<B>.size() != 0);
  Backprop backprop(rules<B>, seeds.node_);
  for_each_leaf(sources, [&](const auto& source) {
    backprop.add_source(*checked(own_node(source).node_), options.unconnected_gradients == UnconnectedGradients::ZERO);
  });
  backprop.run();
  return map_leaves(sources, [&](const auto& source) { return gradient_for<B>(backprop, own_node(source)); });
}

template <class Given>
struct gradients_need_nodes_not;
template <class Given>
struct gradients_need_float_or_double_not;
template <class... Given>
struct grad_ys_must_match_ys_in_count_dtype_and_shape;

template <class X>
constexpr auto differentiable_verdict() {
  if constexpr (node_like<X>) {
    return Require<std::floating_point<typename X::dtype>, gradients_need_float_or_double_not<typename X::dtype>>{};
  } else {
    return Refusal<gradients_need_nodes_not<X>>{};
  }
}

template <class... Xs>
constexpr auto all_differentiable(TypeList<Xs...>) {
  return first_refusal(differentiable_verdict<Xs>()..., Accepted{});
}

template <class... Structures>
using GradientsVerdict = decltype(all_differentiable(LeafTypes<Structures...>{}));

template <class... Xs>
TypeList<SpecAlone<Xs>...> specs_of(TypeList<Xs...>);

template <operands Targets, class Sources, operands Starts, class Wanted = decltype(specs_of(LeafTypes<Targets>{})),
          class Given = decltype(specs_of(LeafTypes<Starts>{}))>
using SeededVerdict = decltype(first_refusal(
    GradientsVerdict<Targets, Sources>{},
    Require<std::same_as<Wanted, Given>, grad_ys_must_match_ys_in_count_dtype_and_shape<Wanted, Given>>{}));

}  // namespace detail

/// The gradient of the sum of all elements of `ys` with respect to each of `xs`: variables, placeholders or any other
/// nodes. Each is a node or a tuple, and the result has the form of `xs`. It is a graph like any other. Throws if one
/// of `xs` is unconnected, or is reached through a Tensor or an operation with no derivative.
template <class Targets, class Sources>
  requires(!detail::refusal<detail::GradientsVerdict<Targets, Sources>>)
auto gradients(const Targets& ys, const Sources& xs, GradientOptions options = {},
               detail::Site site = detail::Site::current()) {
  return detail::build_gradients(site, ys, xs,
                                 detail::map_leaves(ys, [&](const auto& y) { return ones_like(y, site); }), options);
}
template <class Targets, class Sources>
auto gradients(const Targets&, const Sources&, GradientOptions = {}) ->
    typename detail::GradientsVerdict<Targets, Sources>::message;

/// The same, with each element of `ys` weighted by that of `grad_ys`.
template <class Targets, class Sources, detail::operands Starts>
  requires(!detail::refusal<detail::SeededVerdict<Targets, Sources, Starts>>)
auto gradients(const Targets& ys, const Sources& xs, const Starts& grad_ys, GradientOptions options = {},
               detail::Site site = detail::Site::current()) {
  return detail::build_gradients(site, ys, xs, grad_ys, options);
}
template <class Targets, class Sources, detail::operands Starts>
auto gradients(const Targets&, const Sources&, const Starts&, GradientOptions = {}) ->
    typename detail::SeededVerdict<Targets, Sources, Starts>::message;

}  // namespace typeflow
// ---- typeflow/autodiff/jacobian.hpp

#include <cstddef>
#include <utility>

// ---- typeflow/ops/shapes/concat.hpp

#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

// ---- typeflow/kernels/strided_copy.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

// ---- typeflow/kernels/matrix_transpose.hpp

#include <cstddef>
#include <utility>


namespace typeflow::detail {

/// One stage of a transposition in registers: the lanes of `low` whose index has the bit `Distance` change places with
/// the lanes of `high` whose index lacks it.
template <std::size_t Distance, class P, std::size_t... I>
[[gnu::always_inline]] inline void exchange_lanes(P& low, P& high, std::index_sequence<I...>) {
  const auto a = low.raw();
  const auto b = high.raw();
  low = P::from_raw(__builtin_shufflevector(a, b, ((I & Distance) == 0 ? I : P::lanes + I - Distance)...));
  high = P::from_raw(__builtin_shufflevector(a, b, ((I & Distance) == 0 ? I + Distance : P::lanes + I)...));
}

/// Transposes a square of registers.
template <class P, std::size_t Distance = 1>
[[gnu::always_inline]] inline void transpose_registers(P (&rows)[P::lanes]) {
  if constexpr (Distance < P::lanes) {
#pragma GCC unroll 16
    for (std::size_t pair = 0; pair < P::lanes / 2; ++pair) {
      const std::size_t row = pair / Distance * 2 * Distance + pair % Distance;
      exchange_lanes<Distance>(rows[row], rows[row + Distance], std::make_index_sequence<P::lanes>{});
    }
    transpose_registers<P, 2 * Distance>(rows);
  }
}

/// Transposes at most a square of registers. The strides are not static, so that most matrices share one function.
template <class P, std::size_t Rows, std::size_t Columns, class T>
[[gnu::noinline]] void transpose_block(const T* source, std::size_t source_stride, T* target,
                                       std::size_t target_stride) {
  // Bytes would take more registers than there are, and a few elements are not worth the shuffles.
  if constexpr (sizeof(T) == 1 || Rows * Columns <= 2 * P::lanes) {
    for (std::size_t row = 0; row != Rows; ++row) {
      for (std::size_t column = 0; column != Columns; ++column)
        target[column * target_stride + row] = source[row * source_stride + column];
    }
  } else {
    P rows[P::lanes];
#pragma GCC unroll 16
    for (std::size_t row = 0; row < P::lanes; ++row)
      rows[row] = row < Rows ? simd::load<Columns>(source + row * source_stride) : P(0);
    transpose_registers(rows);
#pragma GCC unroll 16
    for (std::size_t column = 0; column < Columns; ++column)
      simd::store<Rows>(target + column * target_stride, rows[column]);
  }
}

/// (Rows,Columns) -> (Columns,Rows). Each stride is the distance from one row of its matrix to the next.
template <class P, std::size_t Rows, std::size_t Columns, class T>
void transpose_matrix(const T* source, std::size_t source_stride, T* target, std::size_t target_stride) {
  // A band of rows is finished column by column, so that whole cache lines are written while it stays in the cache.
  constexpr std::size_t band = 256 / sizeof(T);
  for_each_vector<Rows, band>([=]<std::size_t Band>(std::size_t first, Lanes<Band>) {
    for_each_vector<Columns, P::lanes>([=]<std::size_t Width>(std::size_t column, Lanes<Width>) {
      for_each_vector<Band, P::lanes>([=]<std::size_t Height>(std::size_t row, Lanes<Height>) {
        transpose_block<P, Height, Width>(source + (first + row) * source_stride + column, source_stride,
                                          target + column * target_stride + first + row, target_stride);
      });
    });
  });
}

}  // namespace typeflow::detail

namespace typeflow::detail {

/// What elements of dtype `T` are moved as.
template <class T>
using Moved = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;

/// One loop of a copy: `Extent` turns, each `From` elements further in the source and `To` further in the target.
template <std::size_t Extent, std::ptrdiff_t From, std::ptrdiff_t To>
struct Sweep {
  static constexpr std::size_t extent = Extent;
  static constexpr std::ptrdiff_t from = From;
  static constexpr std::ptrdiff_t to = To;
  using Back = Sweep<Extent, To, From>;
};

template <class P, std::size_t Size, class T>
[[gnu::always_inline]] inline void fill_elements(T* target, T value) {
  for_each_vector<Size, P::lanes, true>(
      [=]<std::size_t Count>(std::size_t i, Lanes<Count>) { simd::store<Count>(target + i, P(value)); });
}

template <class P, std::size_t Size, class T>
[[gnu::always_inline]] inline void copy_elements(const T* source, T* target) {
  for_each_vector<Size, P::lanes, true>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
    simd::store<Count>(target + i, simd::load<Count>(source + i));
  });
}

template <class P, std::size_t Size, class T>
[[gnu::always_inline]] inline void copy_elements_backwards(const T* source, T* target) {
  for_each_vector<Size, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
    const P pack = simd::load<Count>(source + (Size - Count - i));
    simd::store<Count>(target + i, strided_lanes<P::lanes + Count - 1, -1>(pack, pack));
  });
}

/// Nested loops, outermost first, with no more left to run.
template <class P, class T>
void copy_sweeps(const T* source, T* target) {
  *target = *source;
}

template <class P, class T, class Outer, class... Inner>
void copy_sweeps(const T* source, T* target, Outer, Inner... inner) {
  constexpr std::size_t extent = Outer::extent;
  constexpr std::size_t depth = sizeof...(Inner);
  // One side is contiguous along this loop and the other along the innermost, which makes a matrix transposition.
  using Last = decltype((Outer{}, ..., Inner{}));
  constexpr bool reads_rows = depth != 0 && Outer::from == 1 && Last::to == 1 && Outer::to > 0 && Last::from > 1;
  constexpr bool writes_rows = depth != 0 && Outer::to == 1 && Last::from == 1 && Outer::from > 0 && Last::to > 1;

  if constexpr (depth == 0 && Outer::from == 1 && Outer::to == 1) {
    copy_elements<P, extent>(source, target);
  } else if constexpr (depth == 0 && Outer::from * Outer::to == -1) {
    copy_elements_backwards<P, extent>(source - (Outer::from < 0 ? extent - 1 : 0),
                                       target - (Outer::to < 0 ? extent - 1 : 0));
  } else if constexpr (depth == 1 && reads_rows) {
    transpose_matrix<P, Last::extent, extent>(source, Last::from, target, Outer::to);
  } else if constexpr (depth == 1 && writes_rows) {
    transpose_matrix<P, extent, Last::extent>(source, Outer::from, target, Last::to);
  } else if constexpr (reads_rows || writes_rows) {
    [=](auto next, auto... rest) { copy_sweeps<P>(source, target, next, Outer{}, rest...); }(inner...);
  } else {
    for (std::ptrdiff_t i = 0; i != static_cast<std::ptrdiff_t>(extent); ++i) {
      copy_sweeps<P>(source + i * Outer::from, target + i * Outer::to, inner...);
    }
  }
}

/// Some elements of a tensor, none of them twice: those that the `Sweeps` reach from element `First`. The other side
/// of the sweeps is a tensor that holds just these.
template <std::size_t First, class... Sweeps>
struct Lattice {
  static constexpr std::size_t size = (std::size_t{1} * ... * Sweeps::extent);

  template <class Region>
  static void extract([[maybe_unused]] const Arguments& arguments) {
    using T = Moved<typename Region::dtype>;
    if constexpr (size != 0)
      copy_sweeps<simd::Pack<T>>(arguments.get<const T>(0) + First, arguments.get<T>(1), Sweeps{}...);
  }

  /// The other elements are a second, scalar operand, or else zero.
  template <class Region>
  static void embed([[maybe_unused]] const Arguments& arguments) {
    using T = Moved<typename Region::dtype>;
    [[maybe_unused]] T* const output = arguments.get<T>(Region::leaves);
    if constexpr (size != Region::shape::size) {
      fill_elements<simd::Pack<T>, Region::shape::size>(output, Region::leaves == 2 ? *arguments.get<const T>(1) : T{});
    }
    if constexpr (size != 0)
      copy_sweeps<simd::Pack<T>>(arguments.get<const T>(0), output + First, typename Sweeps::Back{}...);
  }
};

/// Joins the operands, each of which is `Rows` rows of its own length, side by side.
template <std::size_t Rows, class Region>
struct ConcatKernel;

template <std::size_t Rows, class Op, class S, class... Parts>
struct ConcatKernel<Rows, Fused<Op, S, Parts...>> {
  using T = Moved<typename S::dtype>;

  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (S::shape::size != 0) {
      T* target = arguments.get<T>(sizeof...(Parts));
      std::size_t part = 0;
      ((target = place<Parts::shape::size / Rows>(arguments.get<const T>(part++), target)), ...);
    }
  }

 private:
  template <std::size_t Length>
  static T* place(const T* source, T* target) {
    using EachRow =
        Sweep<Rows, static_cast<std::ptrdiff_t>(Length), static_cast<std::ptrdiff_t>(S::shape::size / Rows)>;
    copy_sweeps<simd::Pack<T>>(source, target, EachRow{}, Sweep<Length, 1, 1>{});
    return target + Length;
  }
};

}  // namespace typeflow::detail
// ---- typeflow/ops/shapes/extract.hpp

#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>


// The two primitives behind slices, transpositions, reversals and padding. Each is the other's derivative.
namespace typeflow::detail {

/// Evenly spaced elements of a tensor, as a value: from element `first`, `dims[a]` steps of `strides[a]` on each axis.
struct Selection {
  std::ptrdiff_t first = 0;
  Dims dims;
  std::ptrdiff_t strides[max_rank]{};

  constexpr void add_axis(std::size_t extent, std::ptrdiff_t stride) {
    strides[dims.rank] = stride;
    dims.push_back(extent);
  }

  /// Along `axis` of `whole`, takes `extent` elements that are `step` apart, from `begin` on.
  constexpr void take(const Dims& whole, std::size_t axis, std::ptrdiff_t begin, std::size_t extent,
                      std::ptrdiff_t step = 1) {
    const auto stride = static_cast<std::ptrdiff_t>(whole.stride(axis));
    first += begin * stride;
    add_axis(extent, extent > 1 ? step * stride : 0);
  }

  /// The same elements with as few axes as can be.
  constexpr Selection merged() const {
    Selection result;
    if (dims.size() == 0) {
      result.add_axis(0, 1);
      return result;
    }
    result.first = first;
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      if (dims[axis] == 1) continue;
      std::size_t extent = dims[axis];
      const std::size_t rank = result.dims.rank;
      if (rank != 0 && result.strides[rank - 1] == strides[axis] * static_cast<std::ptrdiff_t>(extent)) {
        extent *= result.dims[--result.dims.rank];
      }
      result.add_axis(extent, strides[axis]);
    }
    return result;
  }

  constexpr bool is_contiguous() const {
    return merged().dims.rank == 0 || (merged().dims.rank == 1 && merged().strides[0] == 1);
  }
};

template <Selection Merged, std::size_t... Axis>
constexpr auto lattice_of(std::index_sequence<Axis...>) {
  return Lattice<
      static_cast<std::size_t>(Merged.first),
      Sweep<Merged.dims[Axis], Merged.strides[Axis], static_cast<std::ptrdiff_t>(Merged.dims.stride(Axis))>...>{};
}

template <Selection Chosen>
constexpr auto to_lattice() {
  return lattice_of<Chosen.merged()>(std::make_index_sequence<Chosen.merged().dims.rank>{});
}

template <class Where, class To>
struct Extract;

/// A `To` that holds the operand at the lattice `Where`, and elsewhere a second, scalar operand, or zeros.
template <class Where, class To>
struct Embed : Computed {
  static constexpr std::string_view name = "pad";
  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X, auto...) {
    return {};
  }
  template <class Region>
  static constexpr Kernel kernel = &Where::template embed<Region>;

  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&) {
    return make<Extract<Where, typename X::shape>>(Site{}, grad);
  }
  static auto pullback(const auto& grad, const auto& out, const auto& x, const auto& /*background*/) {
    return std::tuple{pullback(grad, out, x), NoGradient{}};
  }
};

/// The operand's elements at the lattice `Where`, as a `To`.
template <class Where, class To, class Base>
struct Extraction : Base {
  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X) {
    return {};
  }
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&) {
    return make<Embed<Where, typename X::shape>>(Site{}, grad);
  }
};

template <class Where, class To>
struct Extract : Extraction<Where, To, Computed> {
  static constexpr std::string_view name = "strided_copy";
  template <class Region>
  static constexpr Kernel kernel = &Where::template extract<Region>;
};

template <std::size_t First, class To>
struct Excerpt : Extraction<Lattice<First, Sweep<To::size, 1, 1>>, To, View<First>> {
  static constexpr std::string_view name = "slice";
};

/// The `Chosen` elements of `x`, which are copied only if they do not already lie side by side.
template <Selection Chosen, class X>
auto extract(const X& x) {
  using To = decltype(to_shape<Chosen.dims>());
  if constexpr (!Chosen.is_contiguous() || To::size == 0) {
    return make<Extract<decltype(to_lattice<Chosen>()), To>>(Site{}, x);
  } else if constexpr (To::size != X::shape::size) {
    return make<Excerpt<static_cast<std::size_t>(Chosen.merged().first), To>>(Site{}, x);
  } else {
    return reshape_to<To>(x);
  }
}

/// All of `whole`, but for the elements along `axis`.
constexpr Selection selection_along(const Dims& whole, std::size_t axis, std::size_t begin, std::size_t extent,
                                    std::ptrdiff_t step = 1) {
  Selection chosen;
  for (std::size_t other = 0; other < whole.rank; ++other) {
    if (other == axis) {
      chosen.take(whole, axis, static_cast<std::ptrdiff_t>(begin), extent, step);
    } else {
      chosen.take(whole, other, 0, whole[other]);
    }
  }
  return chosen;
}

template <std::size_t Axis, std::size_t Begin, std::size_t Extent, std::ptrdiff_t Step = 1, class X>
auto slice_along(const X& x) {
  return extract<selection_along(dims_of<typename X::shape>, Axis, Begin, Extent, Step)>(x);
}

}  // namespace typeflow::detail

// Several tensors, given one by one or as a std::tuple, into one.
namespace typeflow {
namespace detail {

template <int Axis, class... Shapes>
struct concat_needs_shapes_that_differ_only_along_axis;
template <class... Shapes>
struct stack_needs_equal_shapes;

template <int Axis>
struct Concat : Computed {
  static constexpr std::string_view name = "concat";

  template <class First, class... Rest>
  static constexpr auto infer(First, Rest...) {
    using S = typename First::shape;
    constexpr AxisSet axis = one_axis<S, Axis>;
    constexpr bool agree =
        ((with_extent(dims_of<typename Rest::shape>, axis, 0) == with_extent(dims_of<S>, axis, 0)) && ...);
    return first_refusal(
        SameDtype<First, Rest...>{}, ValidAxis<S, Axis>{},
        Require<agree, concat_needs_shapes_that_differ_only_along_axis<Axis, S, typename Rest::shape...>>{},
        to_spec<typename First::dtype, with_extent(dims_of<S>, axis, (extent<First> + ... + extent<Rest>))>());
  }

  template <class Region, class S = typename Region::shape>
  static constexpr Kernel kernel = &ConcatKernel<dims_of<S>.size(0, axis_index(Axis, S::rank)), Region>::run;

  template <class Out, class... Xs>
  static auto pullback(const auto& grad, const Out&, const Xs&...) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple{slice_along<axis_index(Axis, Out::shape::rank), start<Xs...>(I), extent<Xs>>(grad)...};
    }(std::index_sequence_for<Xs...>{});
  }

 private:
  template <class X, class S = typename X::shape>
  static constexpr std::size_t extent = only_axes(dims_of<S>, one_axis<S, Axis>).size();

  template <class... Xs>
  static constexpr std::size_t start(std::size_t part) {
    std::size_t index = 0;
    std::size_t sum = 0;
    ((sum += index++ < part ? extent<Xs> : 0), ...);
    return sum;
  }
};

template <int Axis>
struct Stack : Composite {
  template <class First, class... Rest>
  static constexpr auto infer(First first, Rest...) {
    return first_refusal(SameDtype<First, Rest...>{},
                         Require<(std::same_as<typename First::shape, typename Rest::shape> && ...),
                                 stack_needs_equal_shapes<typename First::shape, typename Rest::shape...>>{},
                         ExpandDims<Axis>::infer(first));
  }
  static auto compose(const auto&... xs) { return make<Concat<Axis>>(Site{}, ExpandDims<Axis>::compose(xs)...); }
};

}  // namespace detail

/// Joins tensors along an axis that they have.
template <int Axis, class X, class... Xs>
  requires detail::accepts<detail::Concat<Axis>, X, Xs...>
TYPEFLOW_PER_TARGET auto concat(const X& x, const Xs&... xs) {
  return detail::make<detail::Concat<Axis>>(detail::Site{}, x, xs...);
}
template <int Axis, class X, class... Xs>
auto concat(const X&, const Xs&...) -> detail::Mistake<detail::Concat<Axis>, X, Xs...>;

template <int Axis, class X, class... Xs>
  requires detail::accepts<detail::Concat<Axis>, X, Xs...>
auto concat(const std::tuple<X, Xs...>& values, detail::Site site = detail::Site::current()) {
  return detail::make_from_tuple<detail::Concat<Axis>>(site, values);
}
template <int Axis, class X, class... Xs>
auto concat(const std::tuple<X, Xs...>&) -> detail::Mistake<detail::Concat<Axis>, X, Xs...>;

/// Joins tensors of one shape along a new axis.
template <int Axis = 0, class X, class... Xs>
  requires detail::accepts<detail::Stack<Axis>, X, Xs...>
TYPEFLOW_PER_TARGET auto stack(const X& x, const Xs&... xs) {
  return detail::make<detail::Stack<Axis>>(detail::Site{}, x, xs...);
}
template <int Axis = 0, class X, class... Xs>
auto stack(const X&, const Xs&...) -> detail::Mistake<detail::Stack<Axis>, X, Xs...>;

template <int Axis = 0, class X, class... Xs>
  requires detail::accepts<detail::Stack<Axis>, X, Xs...>
auto stack(const std::tuple<X, Xs...>& values, detail::Site site = detail::Site::current()) {
  return detail::make_from_tuple<detail::Stack<Axis>>(site, values);
}
template <int Axis = 0, class X, class... Xs>
auto stack(const std::tuple<X, Xs...>&) -> detail::Mistake<detail::Stack<Axis>, X, Xs...>;

}  // namespace typeflow

// One backward pass for each element of the result, all of one type, so these suit small sizes.
namespace typeflow {
namespace detail {

inline constexpr std::size_t most_jacobian_rows = 256;

template <class Given>
struct a_jacobian_takes_from_1_to_256_elements_not;
template <class Given>
struct hessian_needs_a_scalar_not;

template <class S>
using FewRows =
    Require<(S::size >= 1 && S::size <= most_jacobian_rows), a_jacobian_takes_from_1_to_256_elements_not<S>>;

template <node_like Y, node_like X>
using JacobianVerdict = decltype(first_refusal(GradientsVerdict<Y, X>{}, FewRows<typename Y::shape>{}));

template <node_like Y, node_like X>
using HessianVerdict = decltype(first_refusal(
    GradientsVerdict<Y, X>{}, Require<Y::shape::rank == 0, hessian_needs_a_scalar_not<typename Y::shape>>{},
    FewRows<typename X::shape>{}));

template <std::size_t... Outer, std::size_t... Inner>
Shape<Outer..., Inner...> nested_shape(Shape<Outer...>, Shape<Inner...>);

}  // namespace detail

/// (Y), (X) -> (Y, X): the derivative of each element of `y` with respect to each element of `x`.
template <class Y, class X>
  requires(!detail::refusal<detail::JacobianVerdict<Y, X>>)
auto jacobian(const Y& y, const X& x, GradientOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto row = [&](std::size_t element) {
    detail::ArrayOf<detail::SpecOf<Y>> unit;
    unit[element] = 1;
    return gradients(y, x, unit, options);
  };
  const auto rows = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return stack<0>(row(I)...);
  }(std::make_index_sequence<Y::shape::size>{});
  return detail::reshape_to<decltype(detail::nested_shape(typename Y::shape{}, typename X::shape{}))>(rows);
}
template <class Y, class X>
auto jacobian(const Y&, const X&, GradientOptions = {}) -> typename detail::JacobianVerdict<Y, X>::message;

/// (), (X) -> (X, X): the second derivatives of the scalar `y`. They are zero where `y` is linear.
template <class Y, class X>
  requires(!detail::refusal<detail::HessianVerdict<Y, X>>)
auto hessian(const Y& y, const X& x, GradientOptions options = {}, detail::Site site = detail::Site::current()) {
  return jacobian(gradients(y, x, options, site), x, {.unconnected_gradients = UnconnectedGradients::ZERO}, site);
}
template <class Y, class X>
auto hessian(const Y&, const X&, GradientOptions = {}) -> typename detail::HessianVerdict<Y, X>::message;

}  // namespace typeflow
// ---- typeflow/ops/control/case.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// ---- typeflow/ops/elementwise/comparison.hpp

#include <concepts>
#include <string_view>

// ---- typeflow/core/fixed_string.hpp

#include <cstddef>
#include <string_view>


namespace typeflow::detail {

/// A string literal as a template argument.
template <std::size_t N>
struct FixedString {
  char text[N]{};

  constexpr FixedString(const char (&literal)[N]) {
    for (std::size_t i = 0; i < N; ++i) text[i] = literal[i];
  }

  constexpr std::string_view view() const { return {text, N - 1}; }
};

}  // namespace typeflow::detail

// NaN is unequal to everything, and neither less nor greater.
namespace typeflow {
namespace detail {

struct NotEqual : Elementwise<AnyDtype, bool> {
  static constexpr std::string_view name = "not_equal";
  template <class X>
  static auto apply(X x, auto y) {
    if constexpr (std::same_as<typename X::value_type, bool>) {
      return x ^ y;
    } else {
      return x != y;
    }
  }
};

struct Equal : Elementwise<AnyDtype, bool> {
  static constexpr std::string_view name = "equal";
  static auto apply(auto x, auto y) { return !NotEqual::apply(x, y); }
};

struct Less : Elementwise<Numbers, bool> {
  static constexpr std::string_view name = "less";
  static auto apply(auto x, auto y) { return x < y; }
};

struct LessEqual : Elementwise<Numbers, bool> {
  static constexpr std::string_view name = "less_equal";
  static auto apply(auto x, auto y) { return x <= y; }
};

struct Greater : Elementwise<Numbers, bool> {
  static constexpr std::string_view name = "greater";
  static auto apply(auto x, auto y) { return x > y; }
};

struct GreaterEqual : Elementwise<Numbers, bool> {
  static constexpr std::string_view name = "greater_equal";
  static auto apply(auto x, auto y) { return x >= y; }
};

struct IsNan : Elementwise<Floats, bool> {
  static constexpr std::string_view name = "is_nan";
  static auto apply(auto x) { return simd::is_nan(x); }
};

struct IsInf : Elementwise<Floats, bool> {
  static constexpr std::string_view name = "is_inf";
  static auto apply(auto x) { return simd::is_inf(x); }
};

struct IsFinite : Elementwise<Floats, bool> {
  static constexpr std::string_view name = "is_finite";
  static auto apply(auto x) { return simd::is_finite(x); }
};

/// Clang shows only the first 34 characters of the advice.
template <FixedString Advice>
struct nodes_have_no_values_to_compare;

template <class X, class Y>
concept compared_with_node = operand<X> && operand<Y> && (node_like<X> || node_like<Y>);

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(equal, detail::Equal);
TYPEFLOW_BINARY_FUNCTION(not_equal, detail::NotEqual);
TYPEFLOW_BINARY_FUNCTION(less, detail::Less);
TYPEFLOW_BINARY_FUNCTION(less_equal, detail::LessEqual);
TYPEFLOW_BINARY_FUNCTION(greater, detail::Greater);
TYPEFLOW_BINARY_FUNCTION(greater_equal, detail::GreaterEqual);
TYPEFLOW_UNARY_FUNCTION(is_nan, detail::IsNan);
TYPEFLOW_UNARY_FUNCTION(is_inf, detail::IsInf);
TYPEFLOW_UNARY_FUNCTION(is_finite, detail::IsFinite);

TYPEFLOW_BINARY_OPERATOR(<, detail::Less);
TYPEFLOW_BINARY_OPERATOR(<=, detail::LessEqual);
TYPEFLOW_BINARY_OPERATOR(>, detail::Greater);
TYPEFLOW_BINARY_OPERATOR(>=, detail::GreaterEqual);

// In TensorFlow 1 these compare identity, silently.
template <class X, class Y>
  requires detail::compared_with_node<X, Y>
auto operator==(const X&, const Y&) -> detail::nodes_have_no_values_to_compare<"use tf::equal and tf::cond">;

template <class X, class Y>
  requires detail::compared_with_node<X, Y>
auto operator!=(const X&, const Y&) -> detail::nodes_have_no_values_to_compare<"use tf::not_equal and tf::cond">;

}  // namespace typeflow

// Both are chains of `cond`s, so their branches follow its rules.
namespace typeflow {

struct CaseOptions {
  /// Fail the run if more than one predicate is true.
  bool exclusive = false;
};

namespace detail {

template <class Dtype, class Shape>
struct branch_index_must_be_a_scalar_integer_not;

/// Fails when its first operand exceeds its second.
struct CountCheck : Elementwise<Integers> {
  static constexpr std::string_view name = "case";
  static constexpr bool is_effect = true;
  static auto faults(auto count, auto limit) { return count > limit; }
  static auto apply(auto count, auto /*limit*/) { return count; }
};

struct AtMostOneTrue : CountCheck {
  static constexpr std::string_view fault = "more than one predicate is true, and exclusive is set";
};

struct AtLeastOneTrue : CountCheck {
  static constexpr std::string_view fault = "no predicate is true, and there is no default; pass a default function";
};

template <class First, class... Rest>
constexpr auto branches_verdict() {
  return first_refusal(match_verdict<BranchMessages, Returned<First>, Returned<First>>(),
                       match_verdict<BranchMessages, Returned<First>, Returned<Rest>>()...);
}

/// The result of the first of `branches` whose predicate is true. The last has none, and takes what is left.
template <std::size_t I = 0, class Predicates, class... Branches>
auto first_true(Site site, const Predicates& predicates, const std::tuple<Branches...>& branches) {
  if constexpr (I + 1 == sizeof...(Branches)) {
    return map_leaves(std::get<I>(branches)(), [](const auto& result) { return to_node(result); });
  } else {
    const auto otherwise = [&] { return first_true<I + 1>(site, predicates, branches); };
    return build_cond(site, std::get<I>(predicates), std::get<I>(branches), otherwise);
  }
}

template <std::size_t I, class Pair>
using PartOf = std::remove_cvref_t<std::tuple_element_t<I, std::remove_cvref_t<Pair>>>;

template <class Defaults, class... Pairs>
struct CaseRule;
template <std::invocable... Default, class... Pairs>
  requires((std::tuple_size<std::remove_cvref_t<Pairs>>::value == 2) && ...)
struct CaseRule<TypeList<Default...>, Pairs...> {
  using verdict = decltype(first_refusal(predicate_verdict<PartOf<0, Pairs>>()...,
                                         branches_verdict<const PartOf<1, Pairs>..., const Default...>()));
};

template <class... Pairs, class... Default>
auto build_case(Site site, CaseOptions options, const std::tuple<Pairs...>& pairs, const Default&... default_fn) {
  return std::apply(
      [&](const auto&... pair) {
        const std::tuple predicates{to_node(std::get<0>(pair))...};
        const auto count =
            std::apply([](const auto&... predicate) { return (... + cast<std::int32_t>(predicate)); }, predicates);
        const auto checks = std::make_tuple(make<AtMostOneTrue>(site, count, options.exclusive ? 1 : sizeof...(Pairs)),
                                            make<AtLeastOneTrue>(site, sizeof...(Default) == 0 ? 1 : 0, count));
        return control_dependencies(
            checks, [&] { return first_true(site, predicates, std::tie(std::get<1>(pair)..., default_fn...)); }, site);
      },
      pairs);
}

template <class Index, std::invocable... Branches>
using SwitchVerdict = decltype(first_refusal(
    Require<!refusal<Integers<typename SpecAlone<Index>::dtype>> && SpecAlone<Index>::shape::rank == 0,
            branch_index_must_be_a_scalar_integer_not<typename SpecAlone<Index>::dtype,
                                                      typename SpecAlone<Index>::shape>>{},
    branches_verdict<const Branches...>()));

}  // namespace detail

/// The result of the function beside the first true predicate, or else of `default_fn`. `pred_fn_pairs` is a tuple of
/// pairs. Every predicate is evaluated.
template <class... Pairs, std::invocable Default>
  requires(sizeof...(Pairs) > 0 &&
           !detail::refusal<typename detail::CaseRule<detail::TypeList<Default>, Pairs...>::verdict>)
auto case_(const std::tuple<Pairs...>& pred_fn_pairs, const Default& default_fn, CaseOptions options = {},
           detail::Site site = detail::Site::current()) {
  return detail::build_case(site, options, pred_fn_pairs, default_fn);
}
template <class... Pairs, std::invocable Default>
TYPEFLOW_REFUSING_OVERLOAD(case_, (typename detail::CaseRule<detail::TypeList<Default>, Pairs...>::verdict{}),
                           const std::tuple<Pairs...>&, const Default&, CaseOptions = {});

/// With no default, a run in which no predicate is true fails.
template <class... Pairs>
  requires(sizeof...(Pairs) > 0 && !detail::refusal<typename detail::CaseRule<detail::TypeList<>, Pairs...>::verdict>)
auto case_(const std::tuple<Pairs...>& pred_fn_pairs, CaseOptions options = {},
           detail::Site site = detail::Site::current()) {
  return detail::build_case(site, options, pred_fn_pairs);
}
template <class... Pairs>
TYPEFLOW_REFUSING_OVERLOAD(case_, (typename detail::CaseRule<detail::TypeList<>, Pairs...>::verdict{}),
                           const std::tuple<Pairs...>&, CaseOptions = {});

/// One pair, since C++ takes `std::tuple{std::pair{pred, fn}}` for `std::tuple{pred, fn}`.
template <detail::operand Predicate, std::invocable Branch, std::invocable Default>
auto case_(const std::tuple<Predicate, Branch>& pred_fn_pair, const Default& default_fn, CaseOptions options = {},
           detail::Site site = detail::Site::current()) {
  return case_(std::make_tuple(pred_fn_pair), default_fn, options, site);
}
template <detail::operand Predicate, std::invocable Branch>
auto case_(const std::tuple<Predicate, Branch>& pred_fn_pair, CaseOptions options = {},
           detail::Site site = detail::Site::current()) {
  return case_(std::make_tuple(pred_fn_pair), options, site);
}

/// The result of function number `branch_index`. An index out of range runs the last one.
template <detail::operand Index, std::invocable... Branches>
  requires(!detail::refusal<detail::SwitchVerdict<Index, Branches...>>)
auto switch_case(const Index& branch_index, const std::tuple<Branches...>& branch_fns,
                 detail::Site site = detail::Site::current()) {
  const auto index = detail::to_node(branch_index);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return control_dependencies(
        index, [&] { return detail::first_true(site, std::make_tuple(equal(index, I, site)...), branch_fns); }, site);
  }(std::make_index_sequence<sizeof...(Branches) - 1>{});
}
template <detail::operand Index, class... Branches>
TYPEFLOW_REFUSING_OVERLOAD(switch_case, (detail::SwitchVerdict<Index, Branches...>{}), const Index&,
                           const std::tuple<Branches...>&);

/// An index out of range runs `default_fn`.
template <detail::operand Index, std::invocable... Branches, std::invocable Default>
  requires(!detail::refusal<detail::SwitchVerdict<Index, Branches..., Default>>)
auto switch_case(const Index& branch_index, const std::tuple<Branches...>& branch_fns, const Default& default_fn,
                 detail::Site site = detail::Site::current()) {
  return std::apply(
      [&](const auto&... branch) { return switch_case(branch_index, std::tie(branch..., default_fn), site); },
      branch_fns);
}
template <detail::operand Index, class... Branches, std::invocable Default>
TYPEFLOW_REFUSING_OVERLOAD(switch_case, (detail::SwitchVerdict<Index, Branches..., Default>{}), const Index&,
                           const std::tuple<Branches...>&, const Default&);

}  // namespace typeflow
// ---- typeflow/ops/control/repeat.hpp

#include <cstddef>
#include <tuple>
#include <type_traits>


namespace typeflow {
namespace detail {

/// A tuple of state is spread over the function's parameters, unless the function takes it whole.
template <class Function, class State>
inline constexpr bool takes_spread = false;
template <class Function, class... Parts>
inline constexpr bool takes_spread<Function, std::tuple<Parts...>> = std::is_invocable_v<Function&, const Parts&...>;

}  // namespace detail

/// `body(body(... body(state)))`, `Count` times. It is unrolled, so the graph stays a type and the steps can fuse.
template <std::size_t Count, class State, class Body>
auto repeat(const State& state, Body&& body) {
  if constexpr (Count == 0) {
    return state;
  } else if constexpr (Count > 1) {
    // By halves, so that the depth of instantiation is logarithmic.
    return repeat<Count - Count / 2>(repeat<Count / 2>(state, body), body);
  } else if constexpr (detail::takes_spread<Body, State>) {
    return std::apply(body, state);
  } else {
    return body(state);
  }
}

}  // namespace typeflow
// ---- typeflow/ops/control/scan.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

// ---- typeflow/ops/control/loop_rows.hpp

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <tuple>


// How a `scan` reads one row of a tensor in each iteration, and writes one. Each is the other's derivative, so the
// backward pass too takes one row an iteration.
namespace typeflow::detail {

template <std::size_t Count>
struct StackRows;

/// A tensor that a loop is about to read. It is a node of its own so that its gradient is complete before it is used.
struct ScanElements : Operation {
  static constexpr std::string_view name = "scan";
  static constexpr auto infer(auto elements) { return elements; }
  static constexpr auto plan = &plan_alias;
  static constexpr Relay pullback{};
};

/// (N, S), () -> (S)
struct TakeRow : Computed {
  static constexpr std::string_view name = "scan";

  template <class T, std::size_t Count, std::size_t... Extents>
  static constexpr Spec<T, Shape<Extents...>> infer(Spec<T, Shape<Count, Extents...>>, auto /*index*/) {
    return {};
  }

  template <class Region>
  static constexpr Kernel kernel = [](const Arguments& arguments) {
    constexpr std::size_t bytes = Region::spec::layout.bytes;
    const auto row = static_cast<std::size_t>(*arguments.get<const std::int32_t>(1));
    std::memcpy(arguments.get<void>(2), arguments.get<const std::byte>(0) + row * bytes, bytes);
  };

  template <class Elements>
  static auto pullback(const auto& grad, const auto& /*out*/, const Elements&, const auto& index) {
    auto rows = build<StackRows<Elements::shape::extents[0]>>(Site{}, grad, index);
    using Result = NodeOf<LoopResult, decltype(rows)>;
    const ScopePtr& outside = rows.node_->scope->parent->parent;
    return std::tuple{handle_to<Result>(leave_loop(DefinitionOf<Result>::type, rows.node_, nullptr, outside)),
                      NoGradient{}};
  }
};

/// (S), () -> (N, S), complete once the loop has written every row. It is built directly in the loop's body.
template <std::size_t Count>
struct StackRows : Computed {
  static constexpr std::string_view name = "scan";

  template <class T, std::size_t... Extents>
  static constexpr Spec<T, Shape<Count, Extents...>> infer(Spec<T, Shape<Extents...>>, auto /*index*/) {
    return {};
  }

  template <class Region>
  static constexpr Kernel kernel = [](const Arguments& arguments) {
    constexpr std::size_t bytes = Count == 0 ? 0 : Region::spec::layout.bytes / Count;
    const auto row = static_cast<std::size_t>(*arguments.get<const std::int32_t>(1));
    std::memcpy(arguments.get<std::byte>(2) + row * bytes, arguments.get<const void>(0), bytes);
  };

  /// A label before the loop keeps the buffer alive from one iteration to the next.
  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    Task& entry = *draft.task_of(*LoopParts::of(*task.scope()->parent).entry());
    task.value = draft.temporary(task.layout().bytes, entry.scope());
    draft.emit_first(entry, nullptr, {task.value});
    draft.emit_on_operands(task, task.recipe->kernel, 0, {task.value});
  }

  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*row*/, const auto& index) {
    return std::tuple{build<TakeRow>(Site{}, grad, index), NoGradient{}};
  }
};

}  // namespace typeflow::detail
// ---- typeflow/ops/control/while_loop.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>


namespace typeflow {
namespace detail {

template <class Returned>
struct loop_body_must_return_tensors_not;
template <std::size_t Before, std::size_t After>
struct loop_variables_change_in_count;
struct loop_variables_change_in_how_their_tuples_nest;
template <class Before, class After>
struct loop_variable_changes_dtype;
template <class Before, class After>
struct loop_variable_changes_shape;

struct LoopMessages {
  template <class Returned>
  using no_tensor = loop_body_must_return_tensors_not<Returned>;
  template <std::size_t Before, std::size_t After>
  using count = loop_variables_change_in_count<Before, After>;
  using nesting = loop_variables_change_in_how_their_tuples_nest;
  template <class Before, class After>
  using dtype = loop_variable_changes_dtype<Before, After>;
  template <class Before, class After>
  using shape = loop_variable_changes_shape<Before, After>;
};

/// Calls `function` with a tuple spread over its parameters, or with a single value.
template <class Function, class... Parts>
auto call_spread(Function& function, const std::tuple<Parts...>& state)
    -> std::invoke_result_t<Function&, const Parts&...> {
  return std::apply(function, state);
}
// Not a constraint: clang would work out the result first, and so try a generic lambda's body on the whole tuple.
template <class Function, class X, class = std::enable_if_t<operand<X>>>
auto call_spread(Function& function, const X& state) -> std::invoke_result_t<Function&, const X&> {
  return function(state);
}

template <class Function, class State>
using SpreadResult =
    std::remove_cvref_t<decltype(detail::call_spread(std::declval<Function&>(), std::declval<const State&>()))>;

template <class... Xs>
constexpr bool any_traced(TypeList<Xs...>) {
  return (DefinitionOf<NodeFor<Xs>>::is_traced || ...);
}

/// The leaves that stand for `State` inside its loop.
template <class State, bool Traced>
struct LoopLeaves : std::type_identity<NodeOf<LoopVariable<SpecAlone<State>, Traced>>> {};
template <class... Parts, bool Traced>
struct LoopLeaves<std::tuple<Parts...>, Traced>
    : std::type_identity<std::tuple<typename LoopLeaves<std::remove_cvref_t<Parts>, Traced>::type...>> {};

template <class State, bool Traced = any_traced(LeafTypes<State>{})>
using LeavesFor = typename LoopLeaves<State, Traced>::type;

template <class Condition, class Body, operands State>
using WhileVerdict =
    decltype(first_refusal(predicate_verdict<SpreadResult<Condition, LeavesFor<State>>>(),
                           match_verdict<LoopMessages, State, SpreadResult<Body, LeavesFor<State>>>()));

template <class Condition, class... Parts>
NodeOf<LoopEnd, NodeOf<LoopEntry>, Condition, Parts...> loop_end_type(TypeList<Parts...>);

/// A loop that has been built: its variables, what the body returned beside their next values, and its end.
template <class Variables, class Extra, class End>
struct BuiltLoop {
  Variables variables;
  Extra extra;
  End end;

  /// What nodes of the loop hold after it.
  auto results(const auto& nodes) const {
    return map_leaves(nodes, [&]<class X>(const X& node) {
      using Result = NodeOf<LoopResult, X, End>;
      return handle_to<Result>(leave_loop(DefinitionOf<Result>::type, node.node_, end.node_, end.node_->scope));
    });
  }
};

/// `condition` and `body` take the variables as one structure. `body` returns a tuple of their next values and of any
/// other nodes that are wanted after the loop.
template <bool Traced, class State>
auto build_loop(Site site, std::size_t iterations, const State& state, auto&& condition, auto&& body) {
  const auto initial = map_leaves(state, [](const auto& value) { return to_node(value); });
  LoopBuilder loop(DefinitionOf<NodeOf<LoopEntry>>::type, site, iterations);
  auto variables = map_leaves(initial, [&]<class X>(const X& value) {
    using Variable = NodeOf<LoopVariable<SpecOf<X>, Traced>>;
    return handle_to<Variable>(loop.add_variable(DefinitionOf<Variable>::type, value.node_));
  });
  const auto goes_on = build_in(loop.head(), [&] { return condition(variables); });
  loop.set_condition(goes_on.node_);
  auto [next, extra] = build_in(loop.body(), [&] { return body(variables); });
  for_each_leaf(next, [&](const auto& value) { loop.add_next(value.node_); });

  using Parts = LeafTypes<decltype(variables), decltype(initial), decltype(next)>;
  using End = decltype(loop_end_type<std::remove_const_t<decltype(goes_on)>>(Parts{}));
  return BuiltLoop<decltype(variables), decltype(extra), End>{
      variables, extra, adopt<LoopEnd, End>(loop.finish(DefinitionOf<End>::type))};
}

template <class Condition, class Body, class State>
concept eager_loop = all_arrays<LeafTypes<State>> && std::same_as<SpreadResult<Body, State>, State> &&
                     array<SpreadResult<Condition, State>>;

}  // namespace detail

/// `while (cond(vars...)) vars = body(vars...)`, as a node for each of `loop_vars`: a tuple, or one tensor. Both
/// functions are called once, now. What they build runs in each iteration; what was built before runs once. With Arrays
/// alone, it runs now.
template <class Condition, class Body, class State>
  requires(!detail::refusal<detail::WhileVerdict<Condition, Body, State>>)
auto while_loop(Condition&& cond, Body&& body, const State& loop_vars, detail::Site site = detail::Site::current()) {
  if constexpr (detail::eager_loop<Condition, Body, State>) {
    State state = loop_vars;
    while (detail::call_spread(cond, state)()) state = State(detail::call_spread(body, state));
    return state;
  } else {
    const auto loop = detail::build_loop<detail::any_traced(detail::LeafTypes<State>{})>(
        site, SIZE_MAX, loop_vars, [&](const auto& state) { return detail::call_spread(cond, state); },
        [&](const auto& state) { return std::make_tuple(detail::call_spread(body, state), std::tuple{}); });
    return loop.results(loop.variables);
  }
}
template <class Condition, class Body, class State>
TYPEFLOW_REFUSING_OVERLOAD(while_loop, (detail::WhileVerdict<Condition, Body, State>{}), Condition&&, Body&&,
                           const State&);

}  // namespace typeflow

namespace typeflow {

struct ScanOptions {
  /// From the last row to the first. The results keep the rows' order.
  bool reverse = false;
};

namespace detail {

template <class... Shapes>
struct scan_needs_elements_with_one_first_extent;

/// The number of rows that all these tensors have, or SIZE_MAX.
template <class... Xs>
constexpr std::size_t common_length(TypeList<Xs...>) {
  constexpr std::size_t lengths[] = {
      (SpecAlone<Xs>::shape::rank == 0 ? SIZE_MAX : dims_of<typename SpecAlone<Xs>::shape>[0])...};
  for (const std::size_t length : lengths) {
    if (length != lengths[0] || length > INT32_MAX) return SIZE_MAX;
  }
  return lengths[0];
}

template <class... Xs>
Refusal<scan_needs_elements_with_one_first_extent<typename SpecAlone<Xs>::shape...>> uneven_elements(TypeList<Xs...>);

template <class Elements>
auto scanned(const Elements& elements) {
  return map_leaves(elements, [](const auto& tensor) { return build<ScanElements>(Site{}, to_node(tensor)); });
}

auto rows_at(const auto& elements, const auto& index) {
  return map_leaves(elements, [&](const auto& tensor) { return build<TakeRow>(Site{}, tensor, index); });
}

/// The types of a scan's parts.
template <class Elements>
struct ScanOver {
  static constexpr std::size_t length = common_length(LeafTypes<Elements>{});

  template <bool Traced>
  using Rows = decltype(detail::rows_at(detail::scanned(std::declval<const Elements&>()),
                                        std::declval<const LeavesFor<std::int32_t, Traced>&>()));
};

template <class Function, operands Elements, operands State>
constexpr auto scan_verdict() {
  if constexpr (ScanOver<Elements>::length == SIZE_MAX) {
    return decltype(detail::uneven_elements(LeafTypes<Elements>{})){};
  } else {
    constexpr bool traced = any_traced(LeafTypes<Elements, State>{});
    using Rows = typename ScanOver<Elements>::template Rows<traced>;
    using Next = std::remove_cvref_t<std::invoke_result_t<Function&, const LeavesFor<State, traced>&, const Rows&>>;
    return match_verdict<LoopMessages, State, Next>();
  }
}

template <class Function, class Elements, class State>
using ScanVerdict = decltype(scan_verdict<Function, Elements, State>());

/// `step(state, rows, is_first)` gives the next state.
template <class Elements, class State>
auto build_scan(Site site, const Elements& elements, const State& initial, ScanOptions options, auto&& step) {
  constexpr std::size_t length = ScanOver<Elements>::length;
  const std::int32_t stride = options.reverse ? -1 : 1;
  const std::int32_t first = options.reverse ? static_cast<std::int32_t>(length) - 1 : 0;
  const std::int32_t stop = first + stride * static_cast<std::int32_t>(length);

  const auto inputs = scanned(elements);
  const auto loop = build_loop<any_traced(LeafTypes<Elements, State>{})>(
      site, length, std::tuple<std::int32_t, const State&>(first, initial),
      [&](const auto& variables) { return not_equal(std::get<0>(variables), stop, site); },
      [&](const auto& variables) {
        const auto& index = std::get<0>(variables);
        const auto& state = std::get<1>(variables);
        const auto next = map_leaves(step(state, rows_at(inputs, index), equal(index, first, site)),
                                     [](const auto& value) { return to_node(value); });
        const auto stacked =
            map_leaves(next, [&](const auto& value) { return build<StackRows<length>>(site, value, index); });
        return std::make_tuple(std::make_tuple(index + stride, next), stacked);
      });
  return loop.results(loop.extra);
}

template <class Elements>
auto zero_rows(const Elements& elements) {
  return map_leaves(rows_at(scanned(elements), constant(0)), [](const auto& row) { return zeros_like(row); });
}

/// `Options` is the third argument. Were it an initializer, calling `fn` on a state like a row would be an error of its
/// own.
template <class Function, operands Elements, std::same_as<ScanOptions> Options>
constexpr auto uninitialized_scan_verdict() {
  if constexpr (ScanOver<Elements>::length == SIZE_MAX) {
    return scan_verdict<Function, Elements, int>();
  } else {
    return scan_verdict<Function, Elements, decltype(detail::zero_rows(std::declval<const Elements&>()))>();
  }
}

}  // namespace detail

/// `state = fn(state, row)` for each row of `elems` along axis 0, and every such state, stacked. `elems` and
/// `initializer` are each a tensor or a tuple, which `fn` takes whole. It always builds nodes.
template <class Function, class Elements, detail::operands State>
  requires(!detail::refusal<detail::ScanVerdict<Function, Elements, State>>)
auto scan(Function&& fn, const Elements& elems, const State& initializer, ScanOptions options = {},
          detail::Site site = detail::Site::current()) {
  return detail::build_scan(site, elems, initializer, options,
                            [&](const auto& state, const auto& row, const auto&) { return fn(state, row); });
}
template <class Function, class Elements, detail::operands State>
TYPEFLOW_REFUSING_OVERLOAD(scan, (detail::ScanVerdict<Function, Elements, State>{}), Function&&, const Elements&,
                           const State&, ScanOptions = {});

/// With no initializer, the first state is the first row.
template <class Function, class Elements, class Options = ScanOptions>
  requires(!detail::refusal<decltype(detail::uninitialized_scan_verdict<Function, Elements, Options>())>)
auto scan(Function&& fn, const Elements& elems, Options options = {}, detail::Site site = detail::Site::current()) {
  return detail::build_scan(site, elems, detail::zero_rows(elems), options,
                            [&](const auto& state, const auto& row, const auto& is_first) {
                              return cond(is_first, [&] { return row; }, [&] { return fn(state, row); }, site);
                            });
}
template <class Function, class Elements, class Options = ScanOptions>
TYPEFLOW_REFUSING_OVERLOAD(scan, (detail::uninitialized_scan_verdict<Function, Elements, Options>()), Function&&,
                           const Elements&, Options = {});

}  // namespace typeflow
// ---- typeflow/ops/convolution/convolution.hpp

#include <cstddef>

// ---- typeflow/ops/convolution/primitives.hpp

#include <cstddef>
#include <string_view>
#include <tuple>

// ---- typeflow/building/product.hpp

#include <cstddef>


namespace typeflow::detail {

/// An operation that sums products of two operands, by the `Method` that kernels/epilogue.hpp describes. The
/// elementwise operations that follow it can run as its epilogue.
struct Product : Computed {
  static constexpr Fusing fuses_as = Fusing::product;

  template <class Region>
  static constexpr Kernel kernel = sized_for<Region, &product_kernel<Region>>();
  template <class Region>
  static constexpr std::size_t scratch_bytes = MethodOf<Region>::scratch_bytes;
  template <class Region>
  static constexpr bool is_divisible = product_is_divisible<Region>;
};

}  // namespace typeflow::detail
// ---- typeflow/kernels/convolution.hpp

#include <algorithm>
#include <cstddef>

// ---- typeflow/kernels/product.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

// ---- typeflow/kernels/product_by_dots.hpp

#include <algorithm>
#include <cstddef>
#include <utility>

// ---- typeflow/kernels/product_shape.hpp

#include <cstddef>


namespace typeflow::detail {

/// (rows,depth) x (depth,columns) -> (rows,columns). A transposed operand lies in memory with its axes exchanged.
struct ProductShape {
  std::size_t rows;
  std::size_t depth;
  std::size_t columns;
  bool a_transposed = false;
  bool b_transposed = false;

  /// How many elements apart the neighbours in each operand lie, along each axis.
  constexpr std::size_t a_row() const { return a_transposed ? 1 : depth; }
  constexpr std::size_t a_step() const { return a_transposed ? rows : 1; }
  constexpr std::size_t b_step() const { return b_transposed ? 1 : columns; }
  constexpr std::size_t b_column() const { return b_transposed ? depth : 1; }

  /// A vector lies the same way in memory whether it is transposed or not.
  constexpr bool a_lies_along_depth() const { return a_step() == 1 || depth == 1; }
  constexpr bool a_lies_along_rows() const { return a_row() == 1 || rows == 1; }
  constexpr bool b_lies_along_depth() const { return b_step() == 1 || depth == 1; }
  constexpr bool b_lies_along_columns() const { return b_column() == 1 || columns == 1; }

  /// The product of the same operands in the other order that gives the transposed result.
  constexpr ProductShape mirrored() const { return {columns, depth, rows, !b_transposed, !a_transposed}; }
};

}  // namespace typeflow::detail
// ---- typeflow/kernels/product_tile.hpp

#include <algorithm>
#include <cstddef>


// The innermost loop of matrix products and convolutions: a block of the result that is summed in registers.
namespace typeflow::detail {

/// This many independent sums keep two multiply-add units busy through a latency of four cycles.
inline constexpr std::size_t sums_in_flight = 8;

/// The smallest piece that cuts `whole` into as few pieces as `largest` does, so that the last one is not a sliver.
constexpr std::size_t even_piece(std::size_t whole, std::size_t largest) {
  return whole == 0 ? 1 : pieces_of(whole, pieces_of(whole, largest));
}

/// Each row of a tile is a stream of loads, and the first-level cache may have only this many ways for them.
inline constexpr std::size_t cache_ways = 8;

struct TileShape {
  std::size_t rows;
  std::size_t columns;
};

/// The tile that covers a result of `rows` by `columns` with the fewest loads.
template <class P>
consteval TileShape best_tile(std::size_t rows, std::size_t columns, std::size_t most_rows = cache_ways) {
  constexpr std::size_t line = 64 / sizeof(typename P::value_type);
  const std::size_t vectors = pieces_of(columns, P::lanes);
  TileShape best{1, P::lanes};
  std::size_t fewest = ~std::size_t{0};
  for (std::size_t width = 1; width <= vectors && width <= simd::register_count / 2; ++width) {
    // Beside the sums, registers hold a row of the right operand, an element of the left one, and perhaps a product.
    const std::size_t fitting =
        (simd::register_count - (simd::has_fma<typename P::value_type> ? 1 : 2) - width) / width;
    const std::size_t height = even_piece(rows, std::clamp<std::size_t>(fitting, 1, most_rows));
    std::size_t loads = pieces_of(rows, height) * vectors + pieces_of(vectors, width) * rows;
    // Where rows are whole lines of the cache, two tiles that share one both have to fetch it.
    if (width < vectors && columns % line == 0 && width * P::lanes % line != 0) loads += loads / 4;
    if (loads < fewest) {
      fewest = loads;
      best = {height, width * P::lanes};
    }
  }
  return best;
}

/// `Rows` by `Columns` sums. Every loop over them is unrolled, so that they are registers.
template <class P, std::size_t Rows, std::size_t Columns>
class Tile {
  using T = typename P::value_type;
  static constexpr std::size_t vectors = pieces_of(Columns, P::lanes);
  static constexpr std::size_t last = vectors - 1;
  static constexpr std::size_t last_lanes = Columns - last * P::lanes;

 public:
  [[gnu::always_inline]] Tile() {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i) sums_[i] = P(0);
  }

  /// Adds (Rows,Depth) x (Depth,Columns). The left element (row, k) is `a[row * ARow + k * AStep]`, and the right
  /// element (k, column) is `b[k * BStep + column]`.
  template <std::size_t Depth, std::size_t ARow, std::size_t AStep, std::size_t BStep>
  [[gnu::always_inline]] void add_product(const T* a, const T* b) {
    // A small tile would wait for its own sums, so copies of it take the terms in turn.
    constexpr std::size_t copies = std::min(sums_in_flight / (Rows * vectors), Depth / 4);
    constexpr std::size_t shared = copies > 1 ? Depth / copies * copies : 0;
    if constexpr (shared != 0) {
      Tile partial[copies];
#pragma GCC unroll 8
      for (std::size_t k = 0; k != shared; k += copies) {
#pragma GCC unroll 8
        for (std::size_t i = 0; i < copies; ++i)
          partial[i].template add_term<ARow>(a + (k + i) * AStep, b + (k + i) * BStep);
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < copies * Rows * vectors; ++i)
        sums_[i / copies] += partial[i % copies].sums_[i / copies];
    }
    // A short loop is written out, since its counting and its exit would show beside so few sums.
    if constexpr (Depth - shared <= 4 || (Depth - shared <= 16 && (Depth - shared) * Rows * vectors <= 256)) {
#pragma GCC unroll 16
      for (std::size_t k = shared; k != Depth; ++k) add_term<ARow>(a + k * AStep, b + k * BStep);
    } else {
#pragma GCC unroll 1
      for (std::size_t k = shared; k != Depth; ++k) add_term<ARow>(a + k * AStep, b + k * BStep);
    }
  }

  /// Starts fetching the tile's place in a matrix whose rows are `Stride` apart, so that it is there when the sums are.
  template <std::size_t Stride>
  [[gnu::always_inline]] static void prefetch(const T* corner) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i)
      __builtin_prefetch(corner + i / vectors * Stride + i % vectors * P::lanes, 1, 2);
  }

  /// Adds sums that `store` left in a matrix whose rows are `Stride` apart.
  template <std::size_t Stride>
  [[gnu::always_inline]] void add_stored(const T* source) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i) sums_[i] += load(source + i / vectors * Stride, i % vectors);
  }

  /// Writes the tile to its place in `result`, whose rows are `Stride` apart.
  template <std::size_t Stride, class Epilogue>
  [[gnu::always_inline]] void store(T* result, std::size_t first_row, std::size_t first_column,
                                    const Epilogue& epilogue) const {
    T* const corner = result + first_row * Stride + first_column;
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i) {
      const std::size_t row = i / vectors;
      const std::size_t column = i % vectors * P::lanes;
      T* const target = corner + row * Stride + column;
      if (last_lanes == P::lanes || i % vectors != last) {
        simd::store<P::lanes>(target, epilogue(first_row + row, first_column + column, Lanes<P::lanes>{}, sums_[i]));
      } else {
        simd::store<last_lanes>(target,
                                epilogue(first_row + row, first_column + column, Lanes<last_lanes>{}, sums_[i]));
      }
    }
  }

 private:
  [[gnu::always_inline]] static P load(const T* row, std::size_t vector) {
    const T* const source = row + vector * P::lanes;
    return last_lanes == P::lanes || vector != last ? simd::load<P::lanes>(source) : simd::load<last_lanes>(source);
  }

  /// Adds the outer product of a column of the left operand and a row of the right one.
  template <std::size_t ARow>
  [[gnu::always_inline]] void add_term(const T* a, const T* b) {
    P right[vectors];
#pragma GCC unroll 16
    for (std::size_t vector = 0; vector < vectors; ++vector) {
      // Or g++ might load it again for each row.
      right[vector] = Rows == 1 ? load(b, vector) : simd::in_register(load(b, vector));
    }
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * vectors; ++i)
      sums_[i] = simd::fma(P(a[i / vectors * ARow]), right[i % vectors], sums_[i]);
  }

  P sums_[Rows * vectors];
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// Lane i is the sum of all the lanes of `packs[i]`, for i below `Count`. The packs are overwritten.
template <std::size_t Count, class P, std::size_t Distance = 1>
[[gnu::always_inline]] inline P sum_each(P* packs) {
  if constexpr (Distance == P::lanes) {
    return packs[0];
  } else {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Count; i += 2 * Distance) {
      P other = packs[i + Distance < Count ? i + Distance : i];
      exchange_lanes<Distance>(packs[i], other, std::make_index_sequence<P::lanes>{});
      packs[i] += other;
    }
    return sum_each<Count, P, 2 * Distance>(packs);
  }
}

/// A matrix product with vectors along the depth, for a result too narrow to fill a vector, or with too few rows to pay
/// for transposing the right operand. The left operand lies along the depth.
///
/// A tile has as many results as a vector has lanes, at most, since it ends by gathering them in one.
template <class P, ProductShape S>
class ProductByDots {
  using T = typename P::value_type;
  /// A squarer tile needs fewer loads. Long rows are streams from memory, of which the cache can follow only a few.
  static constexpr std::size_t longest_side = S.depth * sizeof(T) >= 2048 ? 8 : P::lanes;
  static constexpr std::size_t square_rows = std::min<std::size_t>(S.rows, P::lanes >= 16 ? 4 : 2);
  static constexpr std::size_t tile_columns = std::min({S.columns, P::lanes / square_rows, longest_side});
  static constexpr std::size_t tile_rows = std::min(P::lanes / tile_columns, longest_side);

 public:
  static constexpr std::size_t scratch_size = S.b_lies_along_depth() ? 0 : S.depth * S.columns;

  static void run(const T* a, const T* b, T* result, [[maybe_unused]] T* scratch, auto share) {
    if constexpr (scratch_size != 0) {
      transpose_matrix<P, S.depth, S.columns>(b, S.columns, scratch, S.depth);
      b = scratch;
    }
    constexpr bool divides_rows = S.rows >= S.columns;
    for_each_vector<S.columns, tile_columns>(
        share_if<!divides_rows>(share), [=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
          for_each_vector<S.rows, tile_rows>(
              share_if<divides_rows>(share), [=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
                dots<Rows, Columns>(a + row * S.depth, b + column * S.depth, result + row * S.columns + column);
              });
        });
  }

 private:
  template <std::size_t Rows, std::size_t Columns>
  static void dots(const T* a, const T* b, T* result) {
    constexpr std::size_t count = Rows * Columns;
    // A few sums would wait for themselves, so copies of them take the terms in turn.
    constexpr std::size_t copies = std::max<std::size_t>(std::min(sums_in_flight / count, S.depth / P::lanes / 4), 1);
    P sums[copies * count];
#pragma GCC unroll 16
    for (P& sum : sums) sum = P(0);

    const auto add_terms = [&]<std::size_t Count>(std::size_t k, Lanes<Count>, std::size_t copy = 0)
                               __attribute__((always_inline)) {
#pragma GCC unroll 16
                                 for (std::size_t i = 0; i < count; ++i) {
                                   P& sum = sums[copy * count + i];
                                   sum = simd::fma(simd::load<Count>(a + i / Columns * S.depth + k),
                                                   simd::load<Count>(b + i % Columns * S.depth + k), sum);
                                 }
                               };
    constexpr std::size_t round = copies * P::lanes;
    constexpr std::size_t shared = S.depth / round * round;
#pragma GCC unroll 1
    for (std::size_t k = 0; k != shared; k += round) {
#pragma GCC unroll 8
      for (std::size_t copy = 0; copy < copies; ++copy) add_terms(k + copy * P::lanes, Lanes<P::lanes>{}, copy);
    }
    for_each_vector<S.depth - shared, P::lanes>([&](std::size_t k, auto lanes)
                                                    __attribute__((always_inline)) { add_terms(shared + k, lanes); });
#pragma GCC unroll 8
    for (std::size_t i = count; i < copies * count; ++i) sums[i % count] += sums[i];
    store<Rows, Columns>(result, sum_each<count>(sums));
  }

  template <std::size_t Rows, std::size_t Columns>
  [[gnu::always_inline]] static void store(T* corner, P values) {
    if constexpr (Rows == 1 || Columns == S.columns) {
      simd::store<Rows * Columns>(corner, values);
    } else {
      T tile[P::lanes];
      simd::store<P::lanes>(tile, values);
#pragma GCC unroll 16
      for (std::size_t row = 0; row < Rows; ++row)
        simd::store<Columns>(corner + row * S.columns, simd::load<Columns>(tile + row * Columns));
    }
  }
};

}  // namespace typeflow::detail
// ---- typeflow/kernels/product_by_runs.hpp

#include <algorithm>
#include <cstddef>


namespace typeflow::detail {

/// The product of a few rows and a narrow matrix, as in a network's last layer. The right operand is read as it lies,
/// in runs of as many rows as a vector has lanes, and the left one is shuffled to match. So no lane is left empty.
template <class P, ProductShape S>
class ProductByRuns {
  using T = typename P::value_type;

 public:
  [[gnu::always_inline]] static void run(const T* a, const T* b, T* result, const auto& epilogue, auto share) {
    for_each_vector<S.rows, 1>(share, [&](std::size_t row, auto) __attribute__((always_inline)) {
      P sums[S.columns];
      for_each_register<S.columns>([&](auto i) { sums[i] = P(0); });
      for_each_vector<S.depth, P::lanes, (S.depth <= 4 * P::lanes)>(
          [&](std::size_t k, auto rows) { add_run<rows>(a + row * S.depth + k, b + k * S.columns, sums); });
      add_rows<P::lanes>(sums);
      simd::store<S.columns>(result + row * S.columns, epilogue(row, 0, Lanes<S.columns>{}, sums[0]));
    });
  }

 private:
  template <std::size_t Rows>
  [[gnu::always_inline]] static void add_run(const T* a, const T* b, P* sums) {
    const P left = simd::load<Rows>(a);
    for_each_register<pieces_of(Rows * S.columns, P::lanes)>([&]<std::size_t I>(Lanes<I>) {
      constexpr std::size_t offset = I * P::lanes;
      const P right = simd::load<std::min(P::lanes, Rows * S.columns - offset)>(b + offset);
      sums[I] = simd::fma(cycle_lanes<offset, S.columns, P::lanes>(left), right, sums[I]);
    });
  }

  /// `sums` hold `Rows` rows end to end. The second half is added to the first, until one row is left.
  template <std::size_t Rows>
  [[gnu::always_inline]] static void add_rows([[maybe_unused]] P* sums) {
    if constexpr (Rows != 1) {
      constexpr std::size_t half = Rows / 2 * S.columns;
      for_each_register<pieces_of(half, P::lanes)>([&](auto i) {
        const std::size_t twin = i + half / P::lanes;
        sums[i] += strided_lanes<half % P::lanes, 1>(sums[twin], sums[std::min(twin + 1, S.columns - 1)]);
      });
      add_rows<Rows / 2>(sums);
    }
  }
};

}  // namespace typeflow::detail
// ---- typeflow/kernels/product_by_tiles.hpp

#include <algorithm>
#include <cstddef>
#include <type_traits>


namespace typeflow::detail {

/// What a product may expect to keep in the first and second levels of the cache.
inline constexpr std::size_t first_cache_bytes = std::size_t{32} << 10U;
inline constexpr std::size_t second_cache_bytes = std::size_t{512} << 10U;

/// Processors without AVX-512 tend to have half the second cache, and keep track of fewer pages.
inline constexpr bool has_small_caches = simd::register_bytes < 64;
inline constexpr std::size_t block_bytes = has_small_caches ? second_cache_bytes / 2 : second_cache_bytes;

/// Copies (Rows,Columns) between matrices whose rows are the given strides apart.
template <class P, std::size_t Rows, std::size_t Columns, class T>
void copy_matrix(const T* source, std::size_t source_stride, T* target, std::size_t target_stride) {
  for (std::size_t row = 0; row != Rows; ++row) {
    for_each_vector<Columns, P::lanes, true>(
        [from = source + row * source_stride, to = target + row * target_stride]<std::size_t Count>(
            std::size_t column, Lanes<Count>) { simd::store<Count>(to + column, simd::load<Count>(from + column)); });
  }
}

/// The general matrix product, with vectors along the rows of the result.
///
/// The right operand is taken a block at a time, which stays in the second-level cache while every row of the left one
/// passes over it. A small operand is one block, and is read where it lies. Otherwise each block is first packed into
/// panels as wide as a tile, so that a tile reads consecutive, aligned memory.
template <class P, ProductShape S>
class ProductByTiles {
  using T = typename P::value_type;
  /// A left operand that fits in a page takes only one way of the cache, however tall the tile is.
  static constexpr bool has_small_a = S.rows * S.depth * sizeof(T) <= 4096;
  static constexpr TileShape tile = best_tile<P>(S.rows, S.columns, has_small_a ? 2 * cache_ways : cache_ways);
  static constexpr std::size_t panels = pieces_of(S.columns, tile.columns);
  static constexpr std::size_t b_bytes = S.depth * S.columns * sizeof(T);

  /// Packing costs about as much as a few rows of the result, and pays only where a tile would skip through memory.
  static constexpr bool packs_b = !S.b_lies_along_columns() || (panels > 1 && b_bytes > first_cache_bytes &&
                                                                S.rows >= (b_bytes > second_cache_bytes ? 32 : 128));

  static constexpr std::size_t deepest_block() {
    // Few rows of a large operand at a time, since the processor can only prefetch a few streams.
    if (!packs_b && panels > 1 && b_bytes > second_cache_bytes) return 16;
    if (S.rows <= tile.rows && !packs_b) return S.depth;
    if (has_small_caches && !packs_b && panels > 1 && b_bytes > block_bytes / 2) return 128;
    return (S.a_lies_along_depth() && b_bytes <= second_cache_bytes ? 4096 : 1024) / sizeof(T);
  }
  static constexpr std::size_t block_depth = even_piece(S.depth, deepest_block());
  static constexpr std::size_t panel_size = block_depth * tile.columns;
  static constexpr std::size_t block_panels =
      even_piece(panels, std::max<std::size_t>(block_bytes / sizeof(T) / panel_size, 1));

  /// The rows of a transposed left operand may be so far apart that they share a few sets of the cache.
  static constexpr bool packs_a = block_panels > 2 && block_depth > 64 && S.a_step() * sizeof(T) % 512 == 0;
  static constexpr std::size_t packed_b_size = packs_b ? block_panels * panel_size : 0;

  /// Threads that take rows each pack the whole block, so with few rows they take panels of it instead.
  static constexpr bool divides_rows = S.rows >= 256 || pieces_of(S.rows, tile.rows) >= 2 * block_panels;

 public:
  static constexpr std::size_t scratch_size = packed_b_size + (packs_a ? block_depth * tile.rows : 0);

  template <class Epilogue>
  static void run(const T* a, const T* b, T* result, T* scratch, Epilogue epilogue, auto share) {
    for_each_vector<S.columns, block_panels * tile.columns>([&]<std::size_t Width>(std::size_t column, Lanes<Width>) {
      for_each_vector<S.depth, block_depth>([&]<std::size_t Depth>(std::size_t k, Lanes<Depth>) {
        const T* const block = b + k * S.b_step() + column * S.b_column();
        if constexpr (packs_b) pack<Depth, Width>(block, scratch, share_if<!divides_rows>(share));
        add_block<Depth, Width>(a + k * S.a_step(), packs_b ? scratch : block, result, scratch, k, column, epilogue,
                                share);
      });
    });
  }

 private:
  template <std::size_t Depth, std::size_t Width>
  static void pack(const T* block, T* packed, auto share) {
    for_each_vector<Width, tile.columns>(share, [=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
      if constexpr (S.b_lies_along_columns()) {
        copy_matrix<P, Depth, Columns>(block + column, S.columns, packed + column * Depth, tile.columns);
      } else {
        transpose_matrix<P, Columns, Depth>(block + column * S.depth, S.depth, packed + column * Depth, tile.columns);
      }
    });
  }

  /// Adds the terms from `k` on to the columns from `first_column` on.
  template <std::size_t Depth, std::size_t Width, class Epilogue>
  [[gnu::always_inline]] static void add_block(const T* a, const T* block, T* result, T* scratch, std::size_t k,
                                               std::size_t first_column, const Epilogue& epilogue, auto share) {
    for_each_vector<S.rows, tile.rows>(
        share_if<divides_rows>(share), [&]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
          const T* left = a + row * S.a_row();
          if constexpr (packs_a) {
            copy_matrix<P, Depth, Rows>(left, S.a_step(), scratch + packed_b_size, tile.rows);
            left = scratch + packed_b_size;
          }
          for_each_vector<Width, tile.columns>(
              share_if<!divides_rows>(share), [&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
                const T* const right = block + column * (packs_b ? Depth : 1);
                add_tile<Rows, Depth, Columns>(left, right, result, k, row, first_column + column, epilogue);
              });
        });
  }

  template <std::size_t Rows, std::size_t Depth, std::size_t Columns, class Epilogue>
  static void add_tile(const T* left, const T* right, T* result, [[maybe_unused]] std::size_t k, std::size_t row,
                       std::size_t column, Epilogue epilogue) {
    Tile<P, Rows, Columns> sums;
    if constexpr (S.rows * S.columns * sizeof(T) > second_cache_bytes && Depth >= 32)
      sums.template prefetch<S.columns>(result + row * S.columns + column);
    sums.template add_product<Depth, S.a_row(), (packs_a ? tile.rows : S.a_step()),
                              (packs_b ? tile.columns : S.b_step())>(left, right);
    if constexpr (Depth != S.depth) {
      if (k != 0) sums.template add_stored<S.columns>(result + row * S.columns + column);
      if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
        if (k + Depth != S.depth) return sums.template store<S.columns>(result, row, column, NoEpilogue{});
      }
    }
    sums.template store<S.columns>(result, row, column, epilogue);
  }
};

}  // namespace typeflow::detail

// One matrix product, by whichever method wastes the fewest lanes and shuffles on its shape.
namespace typeflow::detail {

/// Which way vectors run.
enum class ProductMethod : std::uint8_t { nothing_to_sum, along_columns, along_rows, along_depth, across_rows };

template <class P>
consteval ProductMethod best_method(ProductShape shape) {
  if (shape.rows == 0 || shape.depth == 0 || shape.columns == 0) return ProductMethod::nothing_to_sum;

  // Costs are rough counts of vector instructions.
  const auto vectors = [](std::size_t length) { return pieces_of(length, P::lanes); };
  const auto transposing = [&](std::size_t rows, std::size_t columns) {
    return rows == 1 || columns == 1 ? 0 : std::min(rows * columns, vectors(rows) * vectors(columns) * 6 * P::lanes);
  };
  const auto by_tiles = [&](ProductShape s) {
    return s.rows * (s.depth + 1) * vectors(s.columns) + (s.b_transposed ? transposing(s.depth, s.columns) : 0);
  };
  const std::size_t along_columns = by_tiles(shape);
  const std::size_t along_rows = by_tiles(shape.mirrored()) + transposing(shape.rows, shape.columns);
  const std::size_t along_depth = shape.rows * shape.columns * (vectors(shape.depth) * 5 / 4 + 3) +
                                  (shape.b_transposed ? 0 : transposing(shape.depth, shape.columns));

  const bool can_take_dots = shape.a_lies_along_depth() && sizeof(typename P::value_type) > 1;
  const bool can_take_runs = can_take_dots && !shape.b_transposed && shape.columns > 1 && shape.columns < P::lanes;
  const std::size_t across_rows = shape.rows * (vectors(shape.depth * shape.columns) * 3 / 2 + 2 * shape.columns + 4);
  if (can_take_runs && across_rows < std::min({along_columns, along_rows, along_depth}))
    return ProductMethod::across_rows;
  if (can_take_dots && along_depth < std::min(along_columns, along_rows)) return ProductMethod::along_depth;
  // Of these two only the first applies an epilogue in registers, so it wins when the difference is small.
  return along_rows + along_rows / 4 < along_columns ? ProductMethod::along_rows : ProductMethod::along_columns;
}

/// `result` = `epilogue`(`a` x `b`). The scratch is aligned to a vector and holds `scratch_size` elements.
template <class P, ProductShape S>
class MatrixProduct {
  using T = typename P::value_type;
  static constexpr std::size_t result_size = S.rows * S.columns;

  /// Room for the transposed result, unless it is a vector and so needs no transposing.
  static constexpr std::size_t mirror_size =
      S.rows == 1 || S.columns == 1 ? 0 : pieces_of(result_size, P::lanes) * P::lanes;

 public:
  static constexpr ProductMethod method = best_method<P>(S);

  static constexpr std::size_t scratch_size = [] {
    if constexpr (method == ProductMethod::along_columns) {
      return ProductByTiles<P, S>::scratch_size;
    } else if constexpr (method == ProductMethod::along_rows) {
      return mirror_size + ProductByTiles<P, S.mirrored()>::scratch_size;
    } else if constexpr (method == ProductMethod::along_depth) {
      return ProductByDots<P, S>::scratch_size;
    } else {
      return std::size_t{0};
    }
  }();

  static constexpr bool finishes_in_registers =
      method == ProductMethod::along_columns || method == ProductMethod::across_rows;

  template <class Epilogue = NoEpilogue, class Part = Alone>
    requires finishes_in_registers || std::is_same_v<Epilogue, NoEpilogue>
  [[gnu::always_inline]] static void run(const T* a, const T* b, T* result, T* scratch, Epilogue epilogue = {},
                                         Part share = {}) {
    if constexpr (method == ProductMethod::along_columns) {
      ProductByTiles<P, S>::run(a, b, result, scratch, epilogue, share);
    } else if constexpr (method == ProductMethod::along_depth) {
      ProductByDots<P, S>::run(a, b, result, scratch, share);
    } else if constexpr (method == ProductMethod::across_rows) {
      ProductByRuns<P, S>::run(a, b, result, epilogue, share);
    } else if constexpr (method == ProductMethod::nothing_to_sum) {
      std::fill_n(result, result_size, T{0});
    } else if constexpr (mirror_size == 0) {
      ProductByTiles<P, S.mirrored()>::run(b, a, result, scratch, epilogue, share);
    } else {
      // The whole result passes through one thread's scratch.
      for_each_vector<1, 1>(share, [=](std::size_t, auto) {
        ProductByTiles<P, S.mirrored()>::run(b, a, scratch, scratch + mirror_size, epilogue, Alone{});
        transpose_matrix<P, S.columns, S.rows>(scratch, S.rows, result, S.columns);
      });
    }
  }
};

/// `epilogue` for a part of the result that starts at `first_row`.
template <class Epilogue>
[[gnu::always_inline]] inline auto from_row([[maybe_unused]] std::size_t first_row, Epilogue epilogue) {
  if constexpr (std::is_same_v<Epilogue, NoEpilogue>) {
    return epilogue;
  } else {
    return [first_row, epilogue](std::size_t row, std::size_t column, auto lanes, auto values)
               __attribute__((always_inline)) { return epilogue(first_row + row, column, lanes, values); };
  }
}

}  // namespace typeflow::detail
// ---- typeflow/kernels/windows.hpp

#include <algorithm>
#include <cstddef>


// The windows that convolutions and pools slide over a batch of NHWC images. A tap is one pixel of a window.
namespace typeflow::detail {

struct WindowAxis {
  std::size_t input;
  std::size_t taps;
  std::size_t stride;
  std::size_t dilation;
  /// The padding in front of the input.
  std::size_t before;
  std::size_t output;

  /// From the first tap of a window to its last.
  constexpr std::size_t span() const { return (taps - 1) * dilation + 1; }
  /// The input with all the padding that some window covers.
  constexpr std::size_t padded() const {
    return output == 0 ? input : std::max(before + input, (output - 1) * stride + span());
  }
  constexpr bool is_padded() const { return padded() != input; }
  /// Where a tap of window number `window` lies. In the padding, on either side, that is `input` or more.
  constexpr std::size_t place(std::size_t window, std::size_t tap) const {
    return window * stride + tap * dilation - before;
  }
};

struct Windows {
  std::size_t batch;
  WindowAxis y;
  WindowAxis x;
  std::size_t channels;

  constexpr std::size_t taps() const { return y.taps * x.taps; }
  constexpr std::size_t image_size() const { return y.input * x.input * channels; }
  /// The rows of windows in the whole batch.
  constexpr std::size_t rows() const { return batch * y.output; }
  constexpr std::size_t count() const { return rows() * x.output; }
  /// Whether threads take whole images, and not rows of each.
  constexpr bool divides_batch() const { return batch >= 8 || batch >= y.output; }
  constexpr Dims input_dims() const { return {batch, y.input, x.input, channels}; }
  constexpr Dims output_dims(std::size_t depth) const { return {batch, y.output, x.output, depth}; }
};

template <Windows W>
struct Window {
  /// Its place among all the windows of the batch, which is that of its pixel in the output.
  std::size_t index;
  std::size_t image;
  std::size_t y;
  std::size_t x;

  /// Calls `body(tap, offset)` for the taps that are not padding, in order. `offset` is that of the tap's first
  /// channel.
  [[gnu::always_inline]] void for_each_tap(auto body) const {
#pragma GCC unroll 3
    for (std::size_t down = 0; down != W.y.taps; ++down) {
      const std::size_t row = W.y.place(y, down);
      if (W.y.is_padded() && row >= W.y.input) continue;
#pragma GCC unroll 3
      for (std::size_t across = 0; across != W.x.taps; ++across) {
        const std::size_t column = W.x.place(x, across);
        if (W.x.is_padded() && column >= W.x.input) continue;
        body(down * W.x.taps + across, ((image * W.y.input + row) * W.x.input + column) * W.channels);
      }
    }
  }
};

/// Calls `body(window, channel, lanes)` for each vector of channels of each window, in some of the rows of windows.
template <class P, Windows W>
[[gnu::always_inline]] inline void for_each_window([[maybe_unused]] auto body, std::size_t first_row = 0,
                                                   [[maybe_unused]] std::size_t rows = W.rows()) {
  if constexpr (W.count() != 0) {
    for (std::size_t row = first_row; row != first_row + rows; ++row) {
      for (std::size_t x = 0; x != W.x.output; ++x) {
        const Window<W> window{row * W.x.output + x, row / W.y.output, row % W.y.output, x};
        for_each_vector<W.channels, P::lanes>([&](std::size_t channel, auto lanes)
                                                  __attribute__((always_inline)) { body(window, channel, lanes); });
      }
    }
  }
}

template <std::size_t Count, class T>
[[gnu::always_inline]] inline void add_to(T* target, simd::Pack<T> terms) {
  simd::store<Count>(target, simd::load<Count>(target) + terms);
}

/// One image at a time with its padding written out as zeros, so that the loops over it test no bounds.
template <class P, Windows W>
class PaddedImage {
  using T = typename P::value_type;
  static constexpr bool is_copied = W.y.is_padded() || W.x.is_padded();
  static constexpr std::size_t row_size = W.x.padded() * W.channels;

 public:
  static constexpr std::size_t scratch_size = is_copied ? W.y.padded() * row_size : 0;
  /// How many elements apart neighbouring windows, and neighbouring taps, lie.
  static constexpr std::size_t window_down = W.y.stride * row_size;
  static constexpr std::size_t window_across = W.x.stride * W.channels;
  static constexpr std::size_t tap_down = W.y.dilation * row_size;
  static constexpr std::size_t tap_across = W.x.dilation * W.channels;

  static const T* of(const T* image, [[maybe_unused]] T* scratch) {
    if constexpr (is_copied) {
      constexpr std::size_t left = W.x.before * W.channels;
      constexpr std::size_t length = W.x.input * W.channels;
      clear<W.y.before * row_size>(scratch);
      T* row = scratch + W.y.before * row_size;
      for (std::size_t y = 0; y != W.y.input; ++y, row += row_size, image += length) {
        clear<left>(row);
        for_each_vector<length, P::lanes, true>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
          simd::store<Count>(row + left + i, simd::load<Count>(image + i));
        });
        clear<row_size - left - length>(row + left + length);
      }
      clear<(W.y.padded() - W.y.before - W.y.input) * row_size>(row);
      return scratch;
    } else {
      return image;
    }
  }

 private:
  template <std::size_t Length>
  [[gnu::always_inline]] static void clear(T* target) {
    for_each_vector<Length, P::lanes>(
        [=]<std::size_t Count>(std::size_t i, Lanes<Count>) { simd::store<Count>(target + i, P(0)); });
  }
};

}  // namespace typeflow::detail

// A convolution is a matrix product: (windows, taps x channels) x (taps x channels, filters). Each kernel here has the
// form of `MatrixProduct`: two operands, a result that is not empty, and `scratch_size` elements of scratch.
namespace typeflow::detail {

/// Images, filter -> output. The rows of a tile are neighbouring windows, read where they lie in the image.
/// The epilogue's row is the output pixel, counted through the batch, and its column is the output channel.
template <class P, Windows W, std::size_t Filters>
class ConvolutionForward {
  using T = typename P::value_type;
  using Image = PaddedImage<P, W>;
  static constexpr std::size_t depth = W.taps() * W.channels;
  static constexpr TileShape tile = best_tile<P>(W.x.output, Filters);
  static constexpr std::size_t panels = pieces_of(Filters, tile.columns);

  /// A panel of a large filter stays in the cache only if its rows are next to each other.
  static constexpr bool packs = panels > 1 && depth* Filters * sizeof(T) > second_cache_bytes&& W.count() >= 32;
  static constexpr std::size_t packed_size = packs ? panels * depth * tile.columns : 0;
  static constexpr std::size_t filter_step = packs ? tile.columns : Filters;

 public:
  static constexpr std::size_t scratch_size = packed_size + Image::scratch_size;

  static constexpr std::size_t instructions = W.count() * depth * pieces_of(Filters, P::lanes);

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {}) {
    if constexpr (packs) {
      for_each_vector<Filters, tile.columns>([=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
        copy_matrix<P, depth, Columns>(filter + column, Filters, scratch + column * depth, tile.columns);
      });
    }
    for_each_vector<W.batch, 1>(share_if<W.divides_batch()>(share), [&](std::size_t i, auto) {
      const T* const image = Image::of(images + i * W.image_size(), scratch + packed_size);
      for_each_vector<Filters, tile.columns>([&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
        const T* const panel = packs ? scratch + column * depth : filter + column;
        for_each_vector<W.y.output, 1>(share_if<!W.divides_batch()>(share), [&](std::size_t y, auto) {
          for_each_vector<W.x.output, tile.rows>([&]<std::size_t Rows>(std::size_t x, Lanes<Rows>) {
            convolve_tile<Rows, Columns>(image + y * Image::window_down + x * Image::window_across, panel, output,
                                         (i * W.y.output + y) * W.x.output + x, column, epilogue);
          });
        });
      });
    });
  }

 private:
  template <std::size_t Rows, std::size_t Columns, class Epilogue>
  static void convolve_tile(const T* corner, const T* panel, T* output, std::size_t pixel, std::size_t column,
                            Epilogue epilogue) {
    // Without dilation, the taps in one row of a window are one run of memory.
    constexpr std::size_t runs = W.x.dilation == 1 ? 1 : W.x.taps;
    constexpr std::size_t length = W.x.taps * W.channels / runs;
    Tile<P, Rows, Columns> sums;
#pragma GCC unroll 1
    for (std::size_t i = 0; i != W.y.taps * runs; ++i) {
      sums.template add_product<length, Image::window_across, 1, filter_step>(
          corner + i / runs * Image::tap_down + i % runs * Image::tap_across, panel + i * length * filter_step);
    }
    sums.template store<Filters>(output, pixel, column, epilogue);
  }
};

/// The backward kernels write the matrix of windows out, for a band of their rows at a time: enough windows for a
/// product to run at full speed. A band that divides the rows needs only one product to be compiled.
constexpr std::size_t band_of(const Windows& windows) {
  if (windows.count() == 0) return 1;
  const std::size_t least = std::min(pieces_of(128, windows.x.output), windows.rows());
  for (std::size_t rows = least; rows <= 3 * least; ++rows) {
    if (windows.rows() % rows == 0) return rows;
  }
  return least;
}

/// `Size` rounded up, so that what follows it in the scratch is aligned.
template <class P, std::size_t Size>
inline constexpr std::size_t whole_vectors = pieces_of(Size, P::lanes) * P::lanes;

/// The output's gradient, filter -> the images' gradient.
template <class P, Windows W, std::size_t Filters>
class ConvolutionToImages {
  using T = typename P::value_type;
  static constexpr std::size_t depth = W.taps() * W.channels;
  static constexpr std::size_t band = band_of(W);
  static constexpr std::size_t matrix_size = whole_vectors<P, band * W.x.output * depth>;
  template <std::size_t Rows>
  struct Band : MatrixProduct<P, ProductShape{Rows * W.x.output, Filters, depth, false, true}> {};

 public:
  static constexpr std::size_t scratch_size =
      matrix_size + std::max(Band<band>::scratch_size, Band<W.rows() % band>::scratch_size);

  static void run(const T* grad, const T* filter, T* images, T* scratch) {
    std::fill_n(images, W.batch * W.image_size(), T{0});
    for_each_vector<W.rows(), band>([=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
      const std::size_t first = row * W.x.output;
      Band<Rows>::run(grad + first * Filters, filter, scratch, scratch + matrix_size);
      const auto spread = [=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
        const T* const terms = scratch + (window.index - first) * depth + channel;
        window.for_each_tap([=](std::size_t tap, std::size_t offset) {
          add_to<Count>(images + offset + channel, simd::load<Count>(terms + tap * W.channels));
        });
      };
      for_each_window<P, W>(spread, row, Rows);
    });
  }
};

/// Images, the output's gradient -> the filter's gradient.
template <class P, Windows W, std::size_t Filters>
class ConvolutionToFilter {
  using T = typename P::value_type;
  static constexpr std::size_t depth = W.taps() * W.channels;
  static constexpr std::size_t band = band_of(W);
  static constexpr std::size_t matrix_size = whole_vectors<P, band * W.x.output * depth>;
  static constexpr std::size_t partial_size = whole_vectors<P, depth * Filters>;
  template <std::size_t Rows>
  struct Band : MatrixProduct<P, ProductShape{depth, Rows* W.x.output, Filters, true, false}> {};

 public:
  static constexpr std::size_t scratch_size =
      matrix_size + partial_size + std::max(Band<band>::scratch_size, Band<W.rows() % band>::scratch_size);

  static void run(const T* images, const T* grad, T* filter, T* scratch) {
    T* const partial = scratch + matrix_size;
    std::fill_n(filter, depth * Filters, T{0});
    for_each_vector<W.rows(), band>([=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
      const std::size_t first = row * W.x.output;
      if constexpr (W.y.is_padded() || W.x.is_padded()) std::fill_n(scratch, matrix_size, T{0});
      const auto collect = [=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
        T* const terms = scratch + (window.index - first) * depth + channel;
        window.for_each_tap([=](std::size_t tap, std::size_t offset) {
          simd::store<Count>(terms + tap * W.channels, simd::load<Count>(images + offset + channel));
        });
      };
      for_each_window<P, W>(collect, row, Rows);
      Band<Rows>::run(scratch, grad + first * Filters, partial, partial + partial_size);
      for_each_vector<depth * Filters, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
        add_to<Count>(filter + i, simd::load<Count>(partial + i));
      });
    });
  }
};

}  // namespace typeflow::detail
// ---- typeflow/kernels/convolution_depthwise.hpp

#include <algorithm>
#include <cstddef>


// Each channel has one filter of its own, so vectors run along the channels. These have the form of the kernels of an
// ordinary convolution.
namespace typeflow::detail {

/// Images, filter -> output. Several neighbouring windows share each load from the filter.
template <class P, Windows W>
class DepthwiseForward {
  using T = typename P::value_type;
  using Image = PaddedImage<P, W>;

 public:
  static constexpr std::size_t scratch_size = Image::scratch_size;

  static constexpr std::size_t instructions = W.count() * W.taps() * pieces_of(W.channels, P::lanes);

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {}) {
    for_each_vector<W.batch, 1>(share_if<W.divides_batch()>(share), [&](std::size_t i, auto) {
      const T* const image = Image::of(images + i * W.image_size(), scratch);
      for_each_vector<W.y.output, 1>(share_if<!W.divides_batch()>(share), [&](std::size_t y, auto) {
        for_each_vector<W.x.output, even_piece(W.x.output, sums_in_flight)>([&](std::size_t x, auto pixels) {
          for_each_vector<W.channels, P::lanes>([&](std::size_t channel, auto lanes) {
            convolve(pixels, lanes, image + y * Image::window_down + x * Image::window_across, filter, output,
                     (i * W.y.output + y) * W.x.output + x, channel, epilogue);
          });
        });
      });
    });
  }

 private:
  template <std::size_t Pixels, std::size_t Count, class Epilogue>
  static void convolve(Lanes<Pixels>, Lanes<Count> lanes, const T* corner, const T* filter, T* output,
                       std::size_t pixel, std::size_t channel, Epilogue epilogue) {
    P sums[Pixels];
#pragma GCC unroll 8
    for (P& sum : sums) sum = P(0);
    for (std::size_t down = 0; down != W.y.taps; ++down) {
#pragma GCC unroll 3
      for (std::size_t across = 0; across != W.x.taps; ++across) {
        const P weights = simd::load<Count>(filter + (down * W.x.taps + across) * W.channels + channel);
        const T* const tap = corner + down * Image::tap_down + across * Image::tap_across + channel;
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Pixels; ++i)
          sums[i] = simd::fma(simd::load<Count>(tap + i * Image::window_across), weights, sums[i]);
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Pixels; ++i)
      simd::store<Count>(output + (pixel + i) * W.channels + channel, epilogue(pixel + i, channel, lanes, sums[i]));
  }
};

/// The output's gradient, filter -> the images' gradient.
template <class P, Windows W>
struct DepthwiseToImages {
  using T = typename P::value_type;
  static constexpr std::size_t scratch_size = 0;

  static void run(const T* grad, const T* filter, T* images, T* /*scratch*/) {
    std::fill_n(images, W.batch * W.image_size(), T{0});
    for_each_window<P, W>([=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
      const P slope = simd::load<Count>(grad + window.index * W.channels + channel);
      window.for_each_tap([=](std::size_t tap, std::size_t offset) {
        add_to<Count>(images + offset + channel, slope * simd::load<Count>(filter + tap * W.channels + channel));
      });
    });
  }
};

/// Images, the output's gradient -> the filter's gradient. Each row of windows is summed apart, for accuracy.
template <class P, Windows W>
struct DepthwiseToFilter {
  using T = typename P::value_type;
  static constexpr std::size_t scratch_size = W.taps() * W.channels;

  static void run(const T* images, const T* grad, T* filter, T* partial) {
    const auto add_window = [=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
      const P slope = simd::load<Count>(grad + window.index * W.channels + channel);
      window.for_each_tap([=](std::size_t tap, std::size_t offset) {
        add_to<Count>(partial + tap * W.channels + channel, slope * simd::load<Count>(images + offset + channel));
      });
    };
    std::fill_n(filter, scratch_size, T{0});
    for (std::size_t row = 0; row != W.rows(); ++row) {
      std::fill_n(partial, scratch_size, T{0});
      for_each_window<P, W>(add_window, row, 1);
      for_each_vector<scratch_size, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
        add_to<Count>(filter + i, simd::load<Count>(partial + i));
      });
    }
  }
};

}  // namespace typeflow::detail

// A convolution is linear in its images and in its filter. So it and its two gradients are three operations whose
// derivatives are each other, to any order. A `Kind` gives the shapes and the three kernels.
namespace typeflow::detail {

template <Windows W, std::size_t Filters>
struct AcrossChannels {
  static constexpr std::string_view name = "conv2d";
  static constexpr Dims images = W.input_dims();
  static constexpr Dims filter{W.y.taps, W.x.taps, W.channels, Filters};
  static constexpr Dims output = W.output_dims(Filters);
  template <class P>
  struct Forward : ConvolutionForward<P, W, Filters> {};
  template <class P>
  struct ToImages : ConvolutionToImages<P, W, Filters> {};
  template <class P>
  struct ToFilter : ConvolutionToFilter<P, W, Filters> {};
};

template <Windows W>
struct WithinChannels {
  static constexpr std::string_view name = "depthwise_conv2d";
  static constexpr Dims images = W.input_dims();
  static constexpr Dims filter{W.y.taps, W.x.taps, W.channels, 1};
  static constexpr Dims output = W.output_dims(W.channels);
  template <class P>
  struct Forward : DepthwiseForward<P, W> {};
  template <class P>
  struct ToImages : DepthwiseToImages<P, W> {};
  template <class P>
  struct ToFilter : DepthwiseToFilter<P, W> {};
};

/// A gradient of a convolution, by a kernel of the form of `MatrixProduct`.
template <template <class> class Method, class Result>
struct Bilinear : Computed {
  template <class A, class B>
  static constexpr Spec<typename A::dtype, Result> infer(A, B) {
    return {};
  }

  template <class Region, class T = typename Region::dtype>
  static constexpr std::size_t scratch_bytes = [] {
    if constexpr (Result::size != 0) return Method<simd::Pack<T>>::scratch_size * sizeof(T);
    return std::size_t{0};
  }();

  template <class Region, class T = typename Region::dtype>
  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Result::size != 0) {
      Method<simd::Pack<T>>::run(arguments.get<const T>(0), arguments.get<const T>(1), arguments.get<T>(2),
                                 scratch_bytes<Region> == 0 ? nullptr : arguments.get<T>(3));
    }
  }

  template <class Region>
  static constexpr Kernel kernel = &run<Region>;
};

/// An empty result needs no kernel, and has none.
template <class Kind, class Region>
struct ConvolutionMethod {
  static constexpr std::size_t scratch_bytes = 0;
  static constexpr std::size_t instructions = 0;
};

template <class Kind, class Op, class S, class Images, class Filter>
  requires(S::shape::size != 0)
struct ConvolutionMethod<Kind, Fused<Op, S, Images, Filter>> {
  using T = typename S::dtype;
  using Forward = typename Kind::template Forward<simd::Pack<T>>;

  static constexpr std::size_t scratch_bytes = Forward::scratch_size * sizeof(T);
  static constexpr std::size_t instructions = Forward::instructions;
  static constexpr bool finishes_in_registers = true;

  static void run(const Arguments& arguments, T* output, T* scratch, auto epilogue, auto share) {
    Forward::run(Images::data(arguments), Filter::data(arguments), output, scratch, epilogue, share);
  }
};

template <class Kind>
struct ImagesGradient;
template <class Kind>
struct FilterGradient;

/// Images, filter -> output.
template <class Kind>
struct Convolve : Product {
  static constexpr std::string_view name = Kind::name;

  template <class Images>
  static constexpr auto infer(Images, auto /*filter*/) {
    return to_spec<typename Images::dtype, Kind::output>();
  }
  template <class Region>
  using Method = ConvolutionMethod<Kind, Region>;

  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& filter) {
    return std::tuple{make<ImagesGradient<Kind>>(Site{}, grad, filter),
                      make<FilterGradient<Kind>>(Site{}, images, grad)};
  }
};

/// The output's gradient, filter -> the images' gradient.
template <class Kind>
struct ImagesGradient : Bilinear<Kind::template ToImages, decltype(to_shape<Kind::images>())> {
  static constexpr std::string_view name = "convolution_backprop_input";
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& slopes, const auto& filter) {
    return std::tuple{make<Convolve<Kind>>(Site{}, grad, filter), make<FilterGradient<Kind>>(Site{}, grad, slopes)};
  }
};

/// Images, the output's gradient -> the filter's gradient.
template <class Kind>
struct FilterGradient : Bilinear<Kind::template ToFilter, decltype(to_shape<Kind::filter>())> {
  static constexpr std::string_view name = "convolution_backprop_filter";
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& slopes) {
    return std::tuple{make<ImagesGradient<Kind>>(Site{}, slopes, grad), make<Convolve<Kind>>(Site{}, images, grad)};
  }
};

}  // namespace typeflow::detail
// ---- typeflow/ops/convolution/sliding.hpp

#include <cstddef>
#include <cstdint>
#include <type_traits>


// The template arguments that convolutions and pools share, and the shape rule that follows from them.
namespace typeflow {
namespace nn {

struct strides {
  std::size_t height;
  std::size_t width;
};

struct window {
  std::size_t height;
  std::size_t width;
};

/// The distance between the input pixels that neighbouring elements of a filter meet.
struct dilations {
  std::size_t height;
  std::size_t width;
};

enum class padding : std::uint8_t {
  /// None: every window lies inside the input.
  valid,
  /// Enough for ceil(input / stride) windows, half in front and half behind, where an odd one goes.
  same,
  /// For `conv1d`: all in front, so that no output depends on a later input.
  causal,
};

inline constexpr padding valid = padding::valid;
inline constexpr padding same = padding::same;
inline constexpr padding causal = padding::causal;

}  // namespace nn

namespace detail {

struct windows_strides_and_dilations_must_be_at_least_1;
struct causal_padding_is_only_for_conv1d;
template <class Input, class Span>
struct valid_padding_needs_an_input_as_large_as_the_window;

/// Arguments that make no sense give no windows, and shape rules refuse them.
constexpr WindowAxis slide_along(std::size_t input, std::size_t taps, std::size_t stride, std::size_t dilation,
                                 nn::padding padding) {
  WindowAxis axis{input, taps, stride, dilation, 0, 0};
  if (input == 0 || taps == 0 || stride == 0) return axis;
  if (padding == nn::valid) {
    if (axis.span() <= input) axis.output = (input - axis.span()) / stride + 1;
  } else {
    axis.output = (input - 1) / stride + 1;
    axis.before = padding == nn::causal ? axis.span() - 1 : (axis.padded() - input) / 2;
  }
  return axis;
}

/// The windows over images of shape (N,H,W,C).
constexpr Windows slide(const Dims& images, nn::window window, nn::strides strides, nn::padding padding,
                        nn::dilations dilations = {1, 1}) {
  return {images[0], slide_along(images[1], window.height, strides.height, dilations.height, padding),
          slide_along(images[2], window.width, strides.width, dilations.width, padding), images[3]};
}

/// `Accepted`, or what is wrong with the windows `W` over an input of shape `Input`.
template <class Input, Windows W, nn::padding Padding>
constexpr auto check_windows() {
  if constexpr (W.taps() * W.y.stride * W.x.stride * W.y.dilation * W.x.dilation == 0) {
    return Refusal<windows_strides_and_dilations_must_be_at_least_1>{};
  } else if constexpr (Padding == nn::causal && Input::rank != 3) {
    return Refusal<causal_padding_is_only_for_conv1d>{};
  } else if constexpr (Padding == nn::valid && (W.y.output == 0 || W.x.output == 0)) {
    using Span = std::conditional_t<Input::rank == 3, Shape<W.x.span()>, Shape<W.y.span(), W.x.span()>>;
    return Refusal<valid_padding_needs_an_input_as_large_as_the_window<Input, Span>>{};
  } else {
    return Accepted{};
  }
}

}  // namespace detail
}  // namespace typeflow

// As in TensorFlow, the filter is not flipped.
namespace typeflow {
namespace detail {

template <class Input, class Filter>
struct convolution_needs_NxHxWxC_input_and_HxWxCxF_filter;
template <class Input, class Filter>
struct conv1d_needs_NxWxC_input_and_WxCxF_filter;

template <bool Depthwise, nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
struct Conv2D : Composite {
  static constexpr Windows windows(const Dims& input, const Dims& filter) {
    return slide(input, {filter[0], filter[1]}, Strides, Padding, Dilations);
  }

  template <class T, class Input, class U, class Filter>
  static constexpr auto infer(Spec<T, Input>, Spec<U, Filter>) {
    constexpr Dims filter = dims_of<Filter>;
    constexpr Windows w = windows(dims_of<Input>, filter);
    return first_refusal(SameDtype<Spec<T, Input>, Spec<U, Filter>>{}, Numbers<T>{},
                         Require<(Input::rank == 4 && Filter::rank == 4 && w.channels == filter[2]),
                                 convolution_needs_NxHxWxC_input_and_HxWxCxF_filter<Input, Filter>>{},
                         check_windows<Input, w, Padding>(),
                         to_spec<T, w.output_dims(Depthwise ? filter[2] * filter[3] : filter[3])>());
  }

  template <class Input, class Filter>
  static auto compose(const Input& input, const Filter& filter) {
    constexpr Windows w = windows(dims_of<typename Input::shape>, dims_of<typename Filter::shape>);
    constexpr std::size_t filters = Filter::shape::extents[3];
    if constexpr (!Depthwise) {
      return make<Convolve<AcrossChannels<w, filters>>>(Site{}, input, filter);
    } else if constexpr (filters == 1) {
      return make<Convolve<WithinChannels<w>>>(Site{}, input, filter);
    } else {
      // Each channel is repeated for each of its filters.
      constexpr std::size_t size = Input::shape::size;
      constexpr std::size_t channels = w.channels * filters;
      const auto repeated = broadcast_to<size, filters>(reshape_to<Shape<size, 1>>(input));
      return compose(reshape_to<Shape<w.batch, w.y.input, w.x.input, channels>>(repeated),
                     reshape_to<Shape<w.y.taps, w.x.taps, channels, 1>>(filter));
    }
  }
};

/// A signal is an image one pixel high.
template <std::size_t Stride, nn::padding Padding, std::size_t Dilation>
struct Conv1D : Composite {
  static constexpr Windows windows(const Dims& input, const Dims& filter) {
    return slide({input[0], 1, input[1], input[2]}, {1, filter[0]}, {1, Stride}, Padding, {1, Dilation});
  }

  template <class T, class Input, class U, class Filter>
  static constexpr auto infer(Spec<T, Input>, Spec<U, Filter>) {
    constexpr Dims filter = dims_of<Filter>;
    constexpr Windows w = windows(dims_of<Input>, filter);
    return first_refusal(SameDtype<Spec<T, Input>, Spec<U, Filter>>{}, Numbers<T>{},
                         Require<(Input::rank == 3 && Filter::rank == 3 && w.channels == filter[1]),
                                 conv1d_needs_NxWxC_input_and_WxCxF_filter<Input, Filter>>{},
                         check_windows<Input, w, Padding>(), Spec<T, Shape<w.batch, w.x.output, filter[2]>>{});
  }

  template <class Input, class Filter>
  static auto compose(const Input& input, const Filter& filter) {
    constexpr Windows w = windows(dims_of<typename Input::shape>, dims_of<typename Filter::shape>);
    constexpr std::size_t filters = Filter::shape::extents[2];
    return reshape_to<Shape<w.batch, w.x.output, filters>>(
        make<Convolve<AcrossChannels<w, filters>>>(Site{}, reshape_to<Shape<w.batch, 1, w.x.input, w.channels>>(input),
                                                   reshape_to<Shape<1, w.x.taps, w.channels, filters>>(filter)));
  }
};

}  // namespace detail

namespace nn {

/// (N,H,W,C), (h,w,C,F) -> (N,H',W',F)
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
  requires detail::accepts<detail::Conv2D<false, Strides, Padding, Dilations>, Input, Filter>
auto conv2d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv2D<false, Strides, Padding, Dilations>>(site, input, filter);
}
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
auto conv2d(const Input&, const Filter&)
    -> detail::Mistake<detail::Conv2D<false, Strides, Padding, Dilations>, Input, Filter>;

/// (N,H,W,C), (h,w,C,F) -> (N,H',W',C*F). Output channel `c * F + f` is input channel `c` under its filter `f`.
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
  requires detail::accepts<detail::Conv2D<true, Strides, Padding, Dilations>, Input, Filter>
auto depthwise_conv2d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv2D<true, Strides, Padding, Dilations>>(site, input, filter);
}
template <strides Strides, padding Padding, dilations Dilations = dilations{1, 1}, class Input, class Filter>
auto depthwise_conv2d(const Input&, const Filter&)
    -> detail::Mistake<detail::Conv2D<true, Strides, Padding, Dilations>, Input, Filter>;

/// (N,W,C), (w,C,F) -> (N,W',F)
template <std::size_t Stride, padding Padding, std::size_t Dilation = 1, class Input, class Filter>
  requires detail::accepts<detail::Conv1D<Stride, Padding, Dilation>, Input, Filter>
auto conv1d(const Input& input, const Filter& filter, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Conv1D<Stride, Padding, Dilation>>(site, input, filter);
}
template <std::size_t Stride, padding Padding, std::size_t Dilation = 1, class Input, class Filter>
auto conv1d(const Input&, const Filter&) -> detail::Mistake<detail::Conv1D<Stride, Padding, Dilation>, Input, Filter>;

}  // namespace nn
}  // namespace typeflow
// ---- typeflow/ops/convolution/pooling.hpp

#include <string_view>
#include <tuple>

// ---- typeflow/kernels/pooling.hpp

#include <algorithm>
#include <cstddef>


// Vectors run along the channels. Padding takes no part in any pool.
namespace typeflow::detail {

template <class P, Windows W>
class Pooling {
  using T = typename P::value_type;

 public:
  /// Images -> output.
  [[gnu::flatten]] static void maximum(const Arguments& arguments) {
    for_each_window<P, W>([images = arguments.get<const T>(0), output = arguments.get<T>(1)]<std::size_t Count>(
                              Window<W> window, std::size_t channel, Lanes<Count>) {
      simd::store<Count>(output + window.index * W.channels + channel, largest<Count>(window, images + channel));
    });
  }

  /// Images, values shaped as the output -> each value added where its window's maximum is.
  [[gnu::flatten]] static void spread_to_maximum(const Arguments& arguments) {
    T* const result = arguments.get<T>(2);
    std::fill_n(result, W.batch * W.image_size(), T{0});
    for_each_window<P, W>([images = arguments.get<const T>(0), values = arguments.get<const T>(1),
                           result]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
      const P value = simd::load<Count>(values + window.index * W.channels + channel);
      find_maximum<Count>(window, images + channel, [=](std::size_t offset, simd::Mask<T> is_here) {
        add_to<Count>(result + offset + channel, simd::select(is_here, value, 0));
      });
    });
  }

  /// Images, values shaped as the images -> the value from where each window's maximum is.
  [[gnu::flatten]] static void pick_at_maximum(const Arguments& arguments) {
    for_each_window<P, W>(
        [images = arguments.get<const T>(0), values = arguments.get<const T>(1),
         result = arguments.get<T>(2)]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
          P picked = 0;
          find_maximum<Count>(window, images + channel, [&](std::size_t offset, simd::Mask<T> is_here) {
            picked = simd::select(is_here, simd::load<Count>(values + offset + channel), picked);
          });
          simd::store<Count>(result + window.index * W.channels + channel, picked);
        });
  }

  /// Images -> output.
  [[gnu::flatten]] static void average(const Arguments& arguments) {
    for_each_window<P, W>([images = arguments.get<const T>(0), output = arguments.get<T>(1)]<std::size_t Count>(
                              Window<W> window, std::size_t channel, Lanes<Count>) {
      P sum = 0;
      window.for_each_tap(
          [&](std::size_t, std::size_t offset) { sum += simd::load<Count>(images + offset + channel); });
      simd::store<Count>(output + window.index * W.channels + channel, sum / taps_inside(window));
    });
  }

  /// Values shaped as the output -> each value shared equally among its window's taps.
  [[gnu::flatten]] static void spread_evenly(const Arguments& arguments) {
    T* const result = arguments.get<T>(1);
    std::fill_n(result, W.batch * W.image_size(), T{0});
    for_each_window<P, W>([values = arguments.get<const T>(0), result]<std::size_t Count>(
                              Window<W> window, std::size_t channel, Lanes<Count>) {
      const P share = simd::load<Count>(values + window.index * W.channels + channel) / taps_inside(window);
      window.for_each_tap([=](std::size_t, std::size_t offset) { add_to<Count>(result + offset + channel, share); });
    });
  }

 private:
  static P taps_inside(Window<W> window) {
    int taps = 0;
    window.for_each_tap([&](std::size_t, std::size_t) { ++taps; });
    return taps;
  }

  /// A NaN anywhere in the window gives NaN.
  template <std::size_t Count>
  static P largest(Window<W> window, const T* images) {
    P best = simd::lowest<T>();
    window.for_each_tap(
        [&](std::size_t, std::size_t offset) { best = simd::maximum(best, simd::load<Count>(images + offset)); });
    return best;
  }

  /// Calls `body(offset, is_here)` for each tap. Each lane is true once: at the first tap that holds its maximum.
  template <std::size_t Count>
  static void find_maximum(Window<W> window, const T* images, auto body) {
    const P best = largest<Count>(window, images);
    simd::Mask<T> is_found(false);
    window.for_each_tap([&](std::size_t, std::size_t offset) {
      const P value = simd::load<Count>(images + offset);
      const simd::Mask<T> is_best = (value == best) | simd::is_nan(value);
      body(offset, is_best & !is_found);
      is_found = is_found | is_best;
    });
  }
};

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

template <class Input>
struct pooling_needs_NxHxWxC_input_not;

/// An operation whose operands were checked already, and whose result has the dimensions `D`.
template <Dims D>
struct PoolingTo : Computed {
  template <class First>
  static constexpr auto infer(First, auto...) {
    return to_spec<typename First::dtype, D>();
  }
};

template <Windows W>
struct PickAtMaximum;

/// The gradient of a max pool. It changes with the images only by jumps.
template <Windows W>
struct SpreadToMaximum : PoolingTo<W.input_dims()> {
  static constexpr std::string_view name = "max_pool_grad";
  template <class Region>
  static constexpr Kernel kernel = &Pooling<simd::Pack<typename Region::dtype>, W>::spread_to_maximum;
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& /*values*/) {
    return std::tuple{zeros_like(images), make<PickAtMaximum<W>>(Site{}, images, grad)};
  }
};

template <Windows W>
struct PickAtMaximum : PoolingTo<W.output_dims(W.channels)> {
  static constexpr std::string_view name = "max_pool_grad_grad";
  template <class Region>
  static constexpr Kernel kernel = &Pooling<simd::Pack<typename Region::dtype>, W>::pick_at_maximum;
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& /*values*/) {
    return std::tuple{zeros_like(images), make<SpreadToMaximum<W>>(Site{}, images, grad)};
  }
};

template <Windows W>
struct MaxPool : PoolingTo<W.output_dims(W.channels)> {
  static constexpr std::string_view name = "max_pool";
  template <class Region>
  static constexpr Kernel kernel = &Pooling<simd::Pack<typename Region::dtype>, W>::maximum;
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images) {
    return make<SpreadToMaximum<W>>(Site{}, images, grad);
  }
};

template <Windows W>
struct AvgPool;

/// The gradient of an average pool.
template <Windows W>
struct SpreadEvenly : PoolingTo<W.input_dims()> {
  static constexpr std::string_view name = "avg_pool_grad";
  template <class Region>
  static constexpr Kernel kernel = &Pooling<simd::Pack<typename Region::dtype>, W>::spread_evenly;
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*values*/) {
    return make<AvgPool<W>>(Site{}, grad);
  }
};

template <Windows W>
struct AvgPool : PoolingTo<W.output_dims(W.channels)> {
  static constexpr std::string_view name = "avg_pool";
  template <class Region>
  static constexpr Kernel kernel = &Pooling<simd::Pack<typename Region::dtype>, W>::average;
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& /*images*/) {
    return make<SpreadEvenly<W>>(Site{}, grad);
  }
};

/// Checks the input, and applies `Op` to the windows over it.
template <template <Windows> class Op, template <class> class Domain, nn::window Size, nn::strides Strides,
          nn::padding Padding>
struct CheckedPool : Composite {
  template <class T, class Input>
  static constexpr auto infer(Spec<T, Input>) {
    constexpr Windows w = slide(dims_of<Input>, Size, Strides, Padding);
    return first_refusal(Domain<T>{}, Require<(Input::rank == 4), pooling_needs_NxHxWxC_input_not<Input>>{},
                         check_windows<Input, w, Padding>(), to_spec<T, w.output_dims(w.channels)>());
  }

  template <class Input>
  static auto compose(const Input& input) {
    return make<Op<slide(dims_of<typename Input::shape>, Size, Strides, Padding)>>(Site{}, input);
  }
};

}  // namespace detail

namespace nn {

/// (N,H,W,C) -> (N,H',W',C). Padding never wins, and NaN always does. The gradient of a tie goes to its first element.
template <window Window, strides Strides, padding Padding, class Input>
  requires detail::accepts<detail::CheckedPool<detail::MaxPool, detail::Numbers, Window, Strides, Padding>, Input>
auto max_pool(const Input& input, detail::Site site = detail::Site::current()) {
  return detail::make<detail::CheckedPool<detail::MaxPool, detail::Numbers, Window, Strides, Padding>>(site, input);
}
template <window Window, strides Strides, padding Padding, class Input>
auto max_pool(const Input&)
    -> detail::Mistake<detail::CheckedPool<detail::MaxPool, detail::Numbers, Window, Strides, Padding>, Input>;

/// (N,H,W,C) -> (N,H',W',C). Padding is not counted.
template <window Window, strides Strides, padding Padding, class Input>
  requires detail::accepts<detail::CheckedPool<detail::AvgPool, detail::Floats, Window, Strides, Padding>, Input>
auto avg_pool(const Input& input, detail::Site site = detail::Site::current()) {
  return detail::make<detail::CheckedPool<detail::AvgPool, detail::Floats, Window, Strides, Padding>>(site, input);
}
template <window Window, strides Strides, padding Padding, class Input>
auto avg_pool(const Input&)
    -> detail::Mistake<detail::CheckedPool<detail::AvgPool, detail::Floats, Window, Strides, Padding>, Input>;

}  // namespace nn
}  // namespace typeflow
// ---- typeflow/ops/custom.hpp

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>


// Users' own operations. Each is a struct at namespace scope with a `name`, and optionally a `pullback`.
namespace typeflow {

/// In a pullback's tuple, for an operand that has no gradient.
using detail::NoGradient;

/// The base of an operation that maps each element through `static auto apply(auto x, ...)`. Its arguments are SIMD
/// vectors, with the arithmetic and comparison operators, `select(mask, a, b)`, `minimum`, `maximum`, `abs`, `sqrt`,
/// `exp`, `log`, `tanh` and their like. The operands share a numeric dtype, and broadcast. It fuses as the library's
/// operations do.
struct ElementwiseOp : detail::Elementwise<detail::Numbers> {
  static constexpr std::size_t cost = detail::division_cost;
  static constexpr bool has_plain_pullback = false;
};

/// The base of any other operation. It declares its shape rule, and computes on `tf::TensorView`s:
///
///     template <std::size_t N> static tf::Shape<> shape(tf::Shape<N, N>);
///     static void compute(auto out, auto x);
///
/// The result has the first operand's dtype, unless the struct says `using dtype = ...`.
struct CustomOp : detail::Computed {
  static constexpr bool has_plain_pullback = false;
};

/// Row-major numbers that belong to someone else.
template <class T, class S>
class TensorView {
 public:
  using shape = S;

  explicit TensorView(T* first) : first_(first) {}

  static constexpr std::size_t size() { return S::size; }
  static constexpr std::size_t extent(std::size_t axis) { return S::extents[axis]; }
  T* data() const { return first_; }
  T* begin() const { return first_; }
  T* end() const { return first_ + size(); }
  T& operator[](std::integral auto index) const { return first_[index]; }

  template <std::integral... Indices>
    requires(sizeof...(Indices) == S::rank)
  T& operator()(Indices... indices) const {
    return first_[detail::flat_index(S{}, indices...)];
  }

 private:
  T* first_;
};

namespace detail {

template <class Op, class... Shapes>
struct no_shape_rule_of_the_operation_takes;

template <class Op, class T>
struct CustomDtype : std::type_identity<T> {};
template <class Op, class T>
  requires requires { typename Op::dtype; }
struct CustomDtype<Op, T> : std::type_identity<typename Op::dtype> {};

/// Gives a user's `CustomOp` what the library's own operations have.
template <class Op>
struct Customized : Op {
  template <class First, class... Rest>
  static constexpr auto infer(First, Rest...) {
    if constexpr (requires { Op::shape(typename First::shape{}, typename Rest::shape{}...); }) {
      using Result = decltype(Op::shape(typename First::shape{}, typename Rest::shape{}...));
      return first_refusal(AnyDtype<typename First::dtype>{}, AnyDtype<typename Rest::dtype>{}...,
                           Spec<typename CustomDtype<Op, typename First::dtype>::type, Result>{});
    } else {
      return Refusal<no_shape_rule_of_the_operation_takes<Op, typename First::shape, typename Rest::shape...>>{};
    }
  }

  template <class S, class... Operands>
  static void compute_region(const Arguments& arguments, Fused<Customized, S, Operands...>) {
    Op::compute(TensorView<typename S::dtype, typename S::shape>(arguments.get<typename S::dtype>(sizeof...(Operands))),
                TensorView<const typename Operands::dtype, typename Operands::shape>(Operands::data(arguments))...);
  }

  template <class Region>
  static constexpr Kernel kernel = [](const Arguments& arguments) { compute_region(arguments, Region{}); };
};

template <class Op>
concept users_op = std::is_base_of_v<ElementwiseOp, Op> || std::is_base_of_v<CustomOp, Op>;

template <class Op>
struct an_operation_needs_external_linkage_so_declare_it_outside_unnamed_namespaces;

template <users_op Op>
using Completed = std::conditional_t<std::is_base_of_v<CustomOp, Op>, Customized<Op>, Op>;

template <class Op, class... Xs>
using ApplyVerdict = decltype(first_refusal(
    Require<has_linkage<Op>, an_operation_needs_external_linkage_so_declare_it_outside_unnamed_namespaces<Op>>{},
    Verdict<Completed<Op>, Xs...>{}));

}  // namespace detail

/// Applies a user's operation: builds a node, or runs now on Arrays.
template <detail::users_op Op, class... Xs>
  requires(!detail::refusal<detail::ApplyVerdict<Op, Xs...>>)
auto apply(const Xs&... operands) {
  return detail::make<detail::Completed<Op>>(detail::Site{}, operands...);
}
template <detail::users_op Op, class... Xs>
auto apply(const Xs&...) -> typename detail::ApplyVerdict<Op, Xs...>::message;

}  // namespace typeflow
// ---- typeflow/ops/effects/assert.hpp

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

// ---- typeflow/core/non_finite.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>


// These tests read memory as integers, since under -ffast-math a compiler may take every float for finite.
namespace typeflow::detail {

/// Which kinds of value that is not finite were found.
struct NonFinite {
  bool inf = false;
  bool nan = false;

  bool any() const { return inf || nan; }
};

template <std::floating_point T>
NonFinite find_non_finite(const T* first, std::size_t count) {
  using Bits = std::conditional_t<sizeof(T) == sizeof(std::int32_t), std::int32_t, std::int64_t>;
  constexpr Bits magnitude = std::numeric_limits<Bits>::max();
  constexpr Bits infinity = magnitude - ((Bits{1} << (std::numeric_limits<T>::digits - 1)) - 1);
  Bits infs = 0;
  Bits nans = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Bits bits = 0;
    std::memcpy(&bits, first + i, sizeof bits);
    infs |= Bits{(bits & magnitude) == infinity};
    nans |= Bits{(bits & magnitude) > infinity};
  }
  return {infs != 0, nans != 0};
}

/// `[1,0,2]`: the position of an element, from its place in memory.
[[gnu::noinline]] inline std::string index_text(const Layout& layout, std::size_t element) {
  std::string text = join({"["});
  std::size_t stride = layout.size;
  for (std::size_t axis = 0; axis < layout.rank; ++axis) {
    stride /= layout.extents[axis];
    append(text, {axis == 0 ? "" : ",", Decimal(element / stride % layout.extents[axis])});
  }
  append(text, {"]"});
  return text;
}

}  // namespace typeflow::detail
// ---- typeflow/ops/effects/print_through.hpp

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <tuple>

// ---- typeflow/ops/effects/printer.hpp

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// ---- typeflow/ops/effects/print_condition.hpp

#include <cstddef>


namespace typeflow::detail {

/// The `condition` option of a print: a scalar bool, known now or computed by a node. Options are not templates, so the
/// node's type is erased.
class PrintCondition {
 public:
  PrintCondition() = default;

  template <operand_of<Spec<bool, Shape<>>> X>
  PrintCondition(const X& condition) {
    if constexpr (node_like<X>) {
      node_ = Tensor<typename X::dtype>(condition).node_;
      checked(node_);
    } else {
      value_ = condition;
    }
  }

  /// Makes its node, if it has one, the last input of `print`.
  void add_to(Node& print) const {
    if (node_) add_input(print, node_, print.scope.get());
  }

  /// In the step of that print, whose last operand is number `last`.
  bool holds(const Arguments& arguments, std::size_t last) const {
    return node_ ? *arguments.get<const bool>(last) : value_;
  }

  bool holds_now(const Origin& print) const {
    if (node_) fail_at(print, {"it has no node to print, so it runs now, before its condition; print a node too"});
    return value_;
  }

 private:
  NodePtr node_;
  bool value_ = true;
};

}  // namespace typeflow::detail
// ---- typeflow/text/element.hpp

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>


namespace typeflow::detail {

/// The longest text of one element, as in `-2.2250738585072014e-308`.
inline constexpr std::size_t longest_element_text = 24;

/// TensorFlow's rule: the type's safe number of digits if they read back as the same value, otherwise all of them.
template <std::floating_point T>
Decimal float_text(T value) {
  using Limits = std::numeric_limits<T>;
  const Decimal brief(value, std::chars_format::general, Limits::digits10);
  const std::string_view digits = brief;
  T read_back{};
  std::from_chars(digits.data(), digits.data() + digits.size(), read_back);
  // The sign of a NaN depends on the hardware, so it is not shown. Its text is tested, which -ffast-math cannot fold.
  if (digits.ends_with("nan")) return brief.without_sign();
  return read_back == value ? brief : Decimal(value, std::chars_format::general, Limits::max_digits10);
}

inline void append_element(std::string& text, Dtype dtype, const void* data, std::size_t index) {
  append(text, {visit_dtype(dtype, [&]<class T>(T) {
           const T value = static_cast<const T*>(data)[index];
           if constexpr (std::floating_point<T>) {
             return float_text(value);
           } else {
             return Decimal(value);
           }
         })});
}

/// Text as an element of a string tensor: C escapes, with bytes from 0x80 up left alone so that UTF-8 stays readable.
[[gnu::noinline]] inline std::string escaped(std::string_view raw) {
  constexpr std::string_view special = "\n\r\t\"'\\";
  constexpr std::string_view letters = "nrt\"'\\";
  constexpr std::string_view octal = "01234567";
  std::string text;
  for (const char& character : raw) {
    const auto byte = static_cast<unsigned char>(character);
    if (const std::size_t found = special.find(character); found != std::string_view::npos) {
      append(text, {"\\", {&letters[found], 1}});
    } else if (byte < 0x20 || byte == 0x7f) {
      append(text, {"\\", {&octal[byte / 64U], 1}, {&octal[byte / 8U % 8U], 1}, {&octal[byte % 8U], 1}});
    } else {
      append(text, {{&character, 1}});
    }
  }
  return text;
}

/// A plain number as Python writes it, which is how `tf.print` shows one: `True`, `3`, `1.0`, `1e-05`.
template <class N>
std::string host_number_text(N value) {
  if constexpr (std::same_as<N, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::integral<N>) {
    return std::to_string(+value);
  } else {
    if (std::isnan(value)) return "nan";
    const N magnitude = std::abs(value);
    if (magnitude != 0 && (magnitude < N(1e-4L) || magnitude >= N(1e16L))) {
      return join({Decimal(value, std::chars_format::scientific)});
    }
    return join({Decimal(value, std::chars_format::fixed), value == std::floor(value) ? ".0" : ""});
  }
}

}  // namespace typeflow::detail

// What `Print` and `print` share: their items, and the step that writes them.
namespace typeflow::detail {

template <class X>
concept text = std::is_convertible_v<const X&, std::string_view>;

template <class X>
concept printable = text<X> || (operand<X> && dtype<typename SpecAlone<X>::dtype>);

/// Text, or a tensor if it has a layout.
struct PrintItem {
  std::string_view text;
  const Layout* layout;
  const void* data;
};

inline PrintItem print_item(const std::string& text) { return {text, nullptr, nullptr}; }
template <array X>
PrintItem print_item(const X& tensor) {
  return {{}, &SpecOf<X>::layout, tensor.data()};
}

struct TextValue : Payload {
  std::string text;
};

/// A print's operand, whose value is at `data`.
inline PrintItem print_item(const Node& operand, const void* data) {
  if (operand.type->layout->dtype == Dtype::none) return print_item(operand.as<TextValue>().text);
  return {{}, operand.type->layout, data};
}

/// Text as a node with no value, so that every item of a print is an operand.
struct Text : Operation {
  static constexpr std::string_view name = "text";
  static constexpr NoValue infer() { return {}; }
  static constexpr auto plan = &plan_nothing;
};

[[gnu::noinline]] inline NodeOf<Text> item_node(const std::string& text) {
  auto node = build<Text>(Site{});
  attach<TextValue>(*node.node_).text = text;
  return node;
}
template <tensor_like X>
decltype(auto) item_node(const X& tensor) {
  return as_node<typename X::dtype>(tensor);
}

/// A line that is due, before it is made into text. All that it points to but the items' data lives as long as `node`.
struct PrintJob {
  Node* node;
  Span<const PrintItem> items;
  /// The line shows this many entries at both ends of every axis, or else this many leading elements.
  std::int64_t summarize;
  bool shows_edges;
  /// Composes the line in `line`, and writes it to `sink` or, if that is null, to the node's stream.
  void (*finish)(const PrintJob&, std::string& line, PrintSink* sink);

  /// The same, unless `sink` takes the job as it is.
  void deliver(std::string& line, PrintSink* sink) const {
    if (sink == nullptr || !sink->defers(*this)) finish(*this, line, sink);
  }
};

/// The step of a node whose attributes, of type `Format`, compose and write a line.
template <class Format>
class Printer {
 public:
  /// The node's operands from `first_item` on are the items, and then its condition if it has one.
  [[gnu::cold]] static void plan(Draft& draft, Task& task, std::size_t first_item) {
    auto& printer = draft.plan.records.make<Printer>();
    printer.format_ = &task.node->as<Format>();
    printer.state_ = &draft.state;
    printer.occasions_ = &draft.state.of(*task.node).count;
    printer.items_ = draft.plan.records.zeroed<PrintItem>(task.node->type->arity - first_item);
    printer.job_ = {task.node,
                    {printer.items_.data(), printer.items_.size()},
                    printer.format_->options.summarize,
                    Format::shows_edges,
                    &finish};

    // With room for the longest line, a print to a callback never allocates.
    std::size_t longest = printer.format_->fixed_length(printer.items_.size());
    for (std::size_t i = 0; i < printer.items_.size(); ++i) {
      const auto& [text, layout, data] = printer.items_[i] = print_item(*task.operands[first_item + i]->node, nullptr);
      longest += text.size();
      if (layout != nullptr)
        longest += (printer.format_->shown(*layout) + 1) * (longest_element_text + 4 * (layout->rank + 1));
    }
    printer.line_.reserve(longest);
    draft.emit_on_operands(task, &run, first_item).step.arguments.context = &printer;
  }

 private:
  [[gnu::noinline]] static void run(const Arguments& arguments) {
    Printer& printer = *static_cast<Printer*>(arguments.context);
    const auto& options = printer.format_->options;
    if (!options.condition.holds(arguments, printer.items_.size())) return;
    const std::uint64_t occasion = (*printer.occasions_)++;
    const auto every_n = static_cast<std::uint64_t>(options.every_n);
    if (occasion % every_n != 0 || printer.format_->is_silent_after(occasion / every_n)) return;

    for (std::size_t i = 0; i < printer.items_.size(); ++i) printer.items_[i].data = arguments.get<const void>(i);
    printer.job_.deliver(printer.line_, printer.state_->print_sink.get());
  }

  static void finish(const PrintJob& job, std::string& line, PrintSink* sink) {
    const Format& format = job.node->as<Format>();
    line.clear();
    format.compose(line, job.items);
    if (sink != nullptr) return sink->take(line);
    format.write(line, job.node->origin);
  }

  const Format* format_ = nullptr;
  const State* state_ = nullptr;
  std::uint64_t* occasions_ = nullptr;
  Span<PrintItem> items_;
  PrintJob job_{};
  std::string line_;
};

/// Gives a node that was just built its options.
template <class Format>
[[gnu::noinline]] void attach_format(Node& node, const decltype(Format::options)& options) {
  node.origin.name = options.name;
  if (options.every_n < 1) fail_at(node.origin, {"every_n is ", Decimal(options.every_n), ", and must be 1 or more"});
  options.condition.add_to(node);
  attach<Format>(node).options = options;
}

/// Eager mode.
template <class Format>
void print_now(const Format& format, const Origin& origin, std::initializer_list<PrintItem> items) {
  if (!format.options.condition.holds_now(origin) || format.is_silent_after(0)) return;
  std::string line;
  format.compose(line, {items.begin(), items.size()});
  format.write(line, origin);
}

}  // namespace typeflow::detail
// ---- typeflow/text/output_stream.hpp

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <iostream>
#include <string>
#include <string_view>


namespace typeflow::detail {

/// Writes `line` in one piece, so that lines from several threads do not mix.
inline void write_line(std::ostream& stream, std::string_view line) {
  stream.write(line.data(), static_cast<std::streamsize>(line.size())).flush();
}

/// Where `tf::print` writes: one of TensorFlow's stream names, or a `std::ostream` that outlives the node.
class OutputStream {
 public:
  OutputStream(std::ostream& stream) : stream_(&stream) {}
  OutputStream(const char* name) : OutputStream(std::string_view(name)) {}
  OutputStream(const std::string& name) : OutputStream(std::string_view(name)) {}

  OutputStream(std::string_view name) {
    constexpr std::string_view file_scheme = "file://";
    if (name == "stdout") {
      stream_ = &std::cout;
    } else if (name == "log(info)") {
      severity_ = "I";
    } else if (name == "log(warning)") {
      severity_ = "W";
    } else if (name == "log(error)") {
      severity_ = "E";
    } else if (name.starts_with(file_scheme)) {
      stream_ = nullptr;
      append(path_, {name.substr(file_scheme.size())});
    } else if (name != "stderr") {
      fail(
          {"print: unknown output_stream \"", name,
           R"text("; use "stdout", "stderr", "log(info)", "log(warning)", "log(error)", "file://PATH" or a std::ostream)text"});
    }
  }

  void write(std::string_view line, const Origin& origin) const {
    if (stream_ == nullptr) return append_to_file(line, origin);
    if (severity_.empty()) return write_line(*stream_, line);
    write_line(*stream_,
               join({timestamp(), ": ", severity_, " ", origin.site.line() == 0 ? "typeflow" : origin.site.file_name(),
                     ":", Decimal(origin.site.line()), "] ", line, "\n"}));
  }

 private:
  /// Opened for each line, as TensorFlow does, so the file may be moved or removed between runs.
  void append_to_file(std::string_view line, const Origin& origin) const {
    std::FILE* const file = std::fopen(path_.c_str(), "ab");
    if (file == nullptr) fail_at(origin, {"cannot open \"", path_, "\" to append: ", std::strerror(errno)});
    std::setvbuf(file, nullptr, _IONBF, 0);
    const bool written = std::fwrite(line.data(), 1, line.size(), file) == line.size();
    if (std::fclose(file) != 0 || !written)
      fail_at(origin, {"cannot write to \"", path_, "\": ", std::strerror(errno)});
  }

  /// `2026-12-25 16:00:00.123456`, in local time.
  static std::string timestamp() {
    std::timespec now{};
    std::timespec_get(&now, TIME_UTC);
    std::tm local{};
    localtime_r(&now.tv_sec, &local);
    std::array<char, 32> seconds{};
    std::strftime(seconds.data(), seconds.size(), "%Y-%m-%d %H:%M:%S", &local);
    const Decimal padded_microseconds(1'000'000 + now.tv_nsec / 1000);
    return join({seconds.data(), ".", std::string_view(padded_microseconds).substr(1)});
  }

  std::ostream* stream_ = &std::cerr;
  std::string_view severity_;
  std::string path_;
};

}  // namespace typeflow::detail
// ---- typeflow/text/tensor_text.hpp

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>


// TensorFlow's two ways to write a tensor. In both, a negative `summarize` keeps every element.
namespace typeflow::detail {

/// `tf.Print`'s form, which keeps the first `summarize` elements: `[[1 2 3][4...]...]`.
class LeadingText {
 public:
  static void write(std::string& text, const Layout& layout, const void* data, std::int64_t summarize) {
    LeadingText writer{text, layout, data, shown(layout, summarize)};
    append(text, {"["});
    if (writer.kept_ != 0) writer.write_axis(0);
    append(text, {writer.kept_ < layout.size ? "...]" : "]"});
  }

  /// A bound on the number of entries written.
  static std::size_t shown(const Layout& layout, std::int64_t summarize) {
    const auto limit = static_cast<std::size_t>(summarize);  // A negative number becomes a huge one.
    return limit < layout.size ? limit : layout.size;
  }

 private:
  LeadingText(std::string& text, const Layout& layout, const void* data, std::size_t kept)
      : text_(text), layout_(layout), data_(data), kept_(kept) {}

  [[gnu::noinline]] void write_axis(std::size_t axis) {
    const bool innermost = axis + 1 >= layout_.rank;
    const std::size_t extent = layout_.rank == 0 ? 1 : layout_.extents[axis];
    std::size_t entry = 0;
    for (; entry < extent && next_ < kept_; ++entry) {
      if (innermost) {
        if (entry != 0) append(text_, {" "});
        append_element(text_, layout_.dtype, data_, next_++);
      } else {
        append(text_, {"["});
        write_axis(axis + 1);
        append(text_, {"]"});
      }
    }
    if (innermost && axis != 0 && entry < extent) append(text_, {"..."});
  }

  std::string& text_;
  const Layout& layout_;
  const void* data_;
  std::size_t kept_;
  std::size_t next_ = 0;
};

/// `tf.print`'s form, which keeps `summarize` entries at both ends of every axis: `[1 2 3 ... 5 6 7]`.
class EdgesText {
 public:
  static void write(std::string& text, const Layout& layout, const void* data, std::int64_t summarize) {
    const EdgesText writer{text, layout, data, layout.size == 0 ? 0 : edge(layout, summarize)};
    if (layout.rank == 0 && summarize == 0) {
      append(text, {"..."});
    } else {
      writer.write_block(0, 0, layout.size);
    }
  }

  /// A bound on the number of entries written, each `...` among them.
  static std::size_t shown(const Layout& layout, std::int64_t summarize) {
    const std::size_t most = 2 * edge(layout, summarize) + 1;
    std::size_t entries = 1;
    for (std::size_t axis = 0; axis < layout.rank; ++axis)
      entries *= most < layout.extents[axis] ? most : layout.extents[axis];
    return entries;
  }

 private:
  EdgesText(std::string& text, const Layout& layout, const void* data, std::size_t kept)
      : text_(text), layout_(layout), data_(data), edge_(kept) {}

  static std::size_t edge(const Layout& layout, std::int64_t summarize) {
    return LeadingText::shown(layout, summarize);
  }

  [[gnu::noinline]] void write_block(std::size_t axis, std::size_t first, std::size_t size) const {
    if (axis == layout_.rank) return append_element(text_, layout_.dtype, data_, first);
    const std::size_t extent = layout_.extents[axis];
    append(text_, {"["});
    for (std::size_t entry = 0; entry < extent; ++entry) {
      const bool elided = entry == edge_ && extent > 2 * edge_;
      if (entry != 0 || elided) write_separator(axis);
      if (elided) {
        append(text_, {"..."});
        entry = extent - edge_ - 1;
      } else {
        write_block(axis + 1, first + entry * (size / extent), size / extent);
      }
    }
    append(text_, {"]"});
  }

  void write_separator(std::size_t axis) const {
    const std::size_t newlines = layout_.rank - axis - 1;
    for (std::size_t i = 0; i < newlines; ++i) append(text_, {"\n"});
    for (std::size_t i = 0; i <= (newlines == 0 ? 0 : axis); ++i) append(text_, {" "});
  }

  std::string& text_;
  const Layout& layout_;
  const void* data_;
  std::size_t edge_;
};

}  // namespace typeflow::detail

namespace typeflow {

/// Writes every element, in `tf::print`'s form.
template <class T, std::size_t... Extents>
std::ostream& operator<<(std::ostream& stream, const Array<T, Extents...>& array) {
  std::string text;
  detail::EdgesText::write(text, detail::Spec<T, Shape<Extents...>>::layout, array.data(), -1);
  return stream << text;
}

}  // namespace typeflow

namespace typeflow {

/// The options of `tf::Print`.
struct PrintOptions {
  /// Written as it is, before the items.
  std::string message{};
  /// How often to print in one Session. Negative is always.
  std::int64_t first_n = -1;
  /// How many leading elements of each item to show. Negative is all.
  std::int64_t summarize = 3;
  std::string name{};
  /// It prints on the first of every so many runs in which `condition` holds.
  std::int64_t every_n = 1;
  /// A scalar bool node, such as `loss > 10.f`.
  detail::PrintCondition condition{};
};

namespace detail {

/// `message[item][item]`, to stderr.
struct BracketedFormat : Payload {
  static constexpr bool shows_edges = false;
  PrintOptions options;

  bool is_silent_after(std::uint64_t printed) const { return printed >= static_cast<std::uint64_t>(options.first_n); }
  std::size_t shown(const Layout& layout) const { return LeadingText::shown(layout, options.summarize); }
  std::size_t fixed_length(std::size_t items) const { return options.message.size() + items * sizeof("[...]") + 1; }

  [[gnu::noinline]] void compose(std::string& line, Span<const PrintItem> items) const {
    append(line, {options.message});
    for (const PrintItem& item : items) {
      if (item.layout == nullptr) {
        append(line, {"[", options.summarize == 0 ? "..." : item.text, "]"});
      } else {
        LeadingText::write(line, *item.layout, item.data, options.summarize);
      }
    }
    append(line, {"\n"});
  }

  static void write(std::string_view line, const Origin&) { write_line(std::cerr, line); }

  /// TensorFlow makes a tensor of every item, so text is escaped and a plain number is a scalar.
  template <class X>
  static decltype(auto) item(const X& x) {
    if constexpr (text<X>) {
      return escaped(x);
    } else {
      return as_tensor<typename SpecAlone<X>::dtype>(x);
    }
  }
};

struct Print : Operation {
  static constexpr std::string_view name = "Print";
  static constexpr bool is_effect = true;
  static constexpr bool is_action = true;
  static constexpr auto infer(auto input, auto... /*items*/) { return input; }
  static constexpr Relay pullback{};
  static constexpr bool passes_gradient(std::size_t operand) { return operand == 0; }

  static void plan(Draft& draft, Task& task) {
    Printer<BracketedFormat>::plan(draft, task, 1);
    plan_alias(draft, task);
  }
};

template <class X, class... Items>
auto build_print(Site site, const PrintOptions& options, const X& input, const Items&... data) {
  auto node =
      build<Print>(site, as_node<typename SpecAlone<X>::dtype>(input), item_node(BracketedFormat::item(data))...);
  attach_format<BracketedFormat>(*node.node_, options);
  return node;
}

}  // namespace detail

/// Passes `input` through, and writes `data` to stderr when it runs. With no node among them, it prints now.
template <detail::operand X, class... Items>
  requires detail::printable<X> && (detail::printable<std::remove_cvref_t<Items>> && ...)
auto Print(const X& input, const std::tuple<Items...>& data, const PrintOptions& options = {},
           detail::Site site = detail::Site::current()) {
  return std::apply(
      [&](const auto&... items) {
        if constexpr ((detail::node_like<X> || ... || detail::node_like<std::remove_cvref_t<Items>>)) {
          return detail::build_print(site, options, input, items...);
        } else {
          if (detail::is_tracing()) {
            detail::keep_in_trace(detail::build_print(site, options, 0, items...));
          } else {
            detail::BracketedFormat format;
            format.options = options;
            detail::print_now(format, {"Print", options.name, site}, {detail::print_item(format.item(items))...});
          }
          return detail::as_tensor<typename detail::SpecAlone<X>::dtype>(input);
        }
      },
      data);
}

}  // namespace typeflow

namespace typeflow {

struct AssertOptions {
  /// How many leading elements of each item to show. Negative is all.
  std::int64_t summarize = 3;
  std::string name{};
};

namespace detail {

/// Its operands are the condition, and the items to show if that is false.
template <class ConditionDtype>
struct Assert : Operation {
  static constexpr std::string_view name = "Assert";
  static constexpr bool is_effect = true;
  static constexpr bool is_action = true;
  static constexpr auto infer(auto... /*operands*/) { return first_refusal(Bools<ConditionDtype>{}, NoValue{}); }

  struct Attributes : Payload {
    std::int64_t summarize = 0;
  };

  static void plan(Draft& draft, Task& task) {
    draft.emit_on_operands(task, &run, 0).step.arguments.context = task.node;
  }

  static void run(const Arguments& arguments) {
    const Node& node = *static_cast<const Node*>(arguments.context);
    check(node.origin, node.as<Attributes>().summarize, node.inputs.size(),
          [&](std::size_t i) { return print_item(*node.inputs[i], arguments.get<const void>(i)); });
  }

  /// `operand(i)` gives each of the `count` operands as a PrintItem.
  static void check(const Origin& origin, std::int64_t summarize, std::size_t count, const auto& operand) {
    const PrintItem condition = operand(0);
    const bool* const flags = static_cast<const bool*>(condition.data);
    std::size_t first_false = 0;
    while (first_false != condition.layout->size && flags[first_false]) ++first_false;
    if (first_false == condition.layout->size) return;

    std::string text = join({"assertion failed"});
    if (condition.layout->rank != 0) append(text, {" at ", index_text(*condition.layout, first_false)});
    for (std::size_t i = 1; i < count; ++i) {
      append(text, {i == 1 ? ": " : " "});
      if (const PrintItem item = operand(i); item.layout == nullptr) {
        append(text, {"[", item.text, "]"});
      } else {
        LeadingText::write(text, *item.layout, item.data, summarize);
      }
    }
    fail_at(origin, {text});
  }
};

template <class Condition, class... Items>
auto make_assert(Site site, const AssertOptions& options, const Condition& condition, const Items&... items) {
  using Op = Assert<typename Condition::dtype>;
  if constexpr ((node_like<Condition> || ... || node_like<Items>)) {
    auto node = build<Op>(site, item_node(condition), item_node(items)...);
    attach<typename Op::Attributes>(*node.node_).summarize = options.summarize;
    node.node_->origin.name = options.name;
    return node;
  } else {
    const PrintItem operands[] = {print_item(condition), print_item(items)...};
    Op::check({Op::name, options.name, site}, options.summarize, 1 + sizeof...(items),
              [&](std::size_t i) { return operands[i]; });
  }
}

template <operand Condition>
using AssertOn = Assert<typename SpecAlone<Condition>::dtype>;

}  // namespace detail

/// A node with no value that fails the run, showing `data`, unless every element of `condition` is true. With no node
/// among them, it checks now.
template <detail::operand Condition, class... Items>
  requires detail::accepts<detail::AssertOn<Condition>, Condition> &&
           (detail::printable<std::remove_cvref_t<Items>> && ...)
auto Assert(const Condition& condition, const std::tuple<Items...>& data, const AssertOptions& options = {},
            detail::Site site = detail::Site::current()) {
  return std::apply(
      [&](const auto&... items) {
        return detail::make_assert(site, options, detail::as_tensor<bool>(condition),
                                   detail::BracketedFormat::item(items)...);
      },
      data);
}
template <class Condition, class... Items>
auto Assert(const Condition&, const std::tuple<Items...>&, const AssertOptions& = {})
    -> detail::Mistake<detail::AssertOn<Condition>, Condition>;

}  // namespace typeflow
// ---- typeflow/ops/effects/assign.hpp

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>


namespace typeflow {
namespace detail {

template <class Op>
struct only_a_Variable_can_be_assigned_not_the_result_of;
template <class Given>
struct only_a_Variable_can_be_assigned_not;
template <class Variable, class Value>
struct assigned_shape_differs_from_the_variables;

struct AssignmentBase {};

/// One loop computes the value, fused, straight into the variable. It yields the new value.
template <template <class> class Domain, bool ReadsOldValue>
struct Assignment : Elementwise<Domain>, AssignmentBase {
  static constexpr bool is_effect = true;
  static constexpr bool is_action = true;
  static constexpr bool passes_gradient(std::size_t /*operand*/) { return false; }

  template <class Target, class Value>
  static constexpr auto infer(Target target, Value) {
    using Wanted = typename Target::shape;
    using Given = typename Value::shape;
    return first_refusal(
        SameDtype<Target, Value>{}, Domain<typename Target::dtype>{},
        Require<std::same_as<Wanted, Given>, assigned_shape_differs_from_the_variables<Wanted, Given>>{}, target);
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Task& variable = *task.operands[0];
    if (ReadsOldValue) VariableRecord::emit_check(draft, task, variable);
    VariableRecord::finish_write(draft, task, variable,
                                 draft.emit_on_operands(task, task.recipe->kernel, 0, {variable.value}));
    task.value = borrow(draft, task, variable.value);
  }
};

struct Assign : Assignment<AnyDtype, false> {
  static constexpr std::string_view name = "assign";
  static auto apply(auto /*old*/, auto value) { return value; }
};

struct AssignAdd : Assignment<Numbers, true> {
  static constexpr std::string_view name = "assign_add";
  static auto apply(auto old, auto value) { return old + value; }
};

struct AssignSub : Assignment<Numbers, true> {
  static constexpr std::string_view name = "assign_sub";
  static auto apply(auto old, auto value) { return old - value; }
};

template <class Op, class Target, class Value>
constexpr auto assignment_verdict() {
  if constexpr (variable<Target>) {
    return Verdict<Op, Target, Value>{};
  } else if constexpr (!expression<Target>) {
    return Refusal<only_a_Variable_can_be_assigned_not<Target>>{};
  } else {
    return first_refusal(Require<std::is_base_of_v<AssignmentBase, OpOf<Target>>,
                                 only_a_Variable_can_be_assigned_not_the_result_of<OpOf<Target>>>{},
                         Verdict<Op, Target, Value>{});
  }
}

template <class Op, operand Target, operand Value>
using AssignmentVerdict = decltype(assignment_verdict<Op, Target, Value>());

template <class Op, class Target, class Value>
concept can_assign = !refusal<AssignmentVerdict<Op, Target, Value>>;

/// The result of an assignment can be assigned again, which runs both.
template <class Op, class Target, class Value>
auto build_assignment(Site site, const Target& target, const Value& value) {
  const auto& assigned = as_node<typename Target::dtype>(value);
  if constexpr (variable<Target>) {
    return build<Op>(site, memory_of(target), assigned);
  } else {
    using Memory = NodeOf<VariableMemory<SpecOf<Target>>>;
    return build<Op>(site, handle_to<Memory>(checked(target.node_)->inputs[0]), build<After>(site, assigned, target));
  }
}

}  // namespace detail

// Each is a node: it changes the variable when it runs, and yields the new value. `value` may depend on the variable.

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::Assign, Target, Value>
auto assign(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::Assign>(site, ref, value);
}
template <class Target, class Value>
auto assign(const Target&, const Value&) -> typename detail::AssignmentVerdict<detail::Assign, Target, Value>::message;

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::AssignAdd, Target, Value>
auto assign_add(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::AssignAdd>(site, ref, value);
}
template <class Target, class Value>
auto assign_add(const Target&, const Value&) ->
    typename detail::AssignmentVerdict<detail::AssignAdd, Target, Value>::message;

template <detail::operand Target, detail::operand Value>
  requires detail::can_assign<detail::AssignSub, Target, Value>
auto assign_sub(const Target& ref, const Value& value, detail::Site site = detail::Site::current()) {
  return detail::build_assignment<detail::AssignSub>(site, ref, value);
}
template <class Target, class Value>
auto assign_sub(const Target&, const Value&) ->
    typename detail::AssignmentVerdict<detail::AssignSub, Target, Value>::message;

}  // namespace typeflow
// ---- typeflow/ops/effects/check_numerics.hpp

#include <cstddef>
#include <string_view>


namespace typeflow {
namespace detail {

/// Fails in TensorFlow's words, and adds where.
template <class T>
void require_finite(const T* data, const Layout& layout, const Origin& origin, std::string_view message) {
  const NonFinite found = find_non_finite(data, layout.size);
  if (!found.any()) return;
  std::size_t first = 0;
  while (!find_non_finite(data + first, 1).any()) ++first;
  fail_at(origin, {message, " : Tensor had ",
                   !found.nan  ? "Inf"
                   : found.inf ? "Inf and NaN"
                               : "NaN",
                   " values", layout.rank == 0 ? "" : join({", the first at ", index_text(layout, first)})});
}

/// (S) -> (S), in its operand's memory. As in TensorFlow, its gradient is checked too.
template <class T>
struct CheckNumerics : Operation {
  static constexpr std::string_view name = "check_numerics";
  static constexpr bool is_effect = true;
  static constexpr bool is_action = true;
  static constexpr auto infer(auto x) { return first_refusal(Floats<T>{}, x); }

  static auto of(const auto& x, std::string_view message, Site site) {
    auto checked_x = build<CheckNumerics>(site, x);
    append(attach<TextValue>(*checked_x.node_).text, {message});
    return checked_x;
  }

  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return of(grad, out.node_->template as<TextValue>().text, Site{});
  }

  static void plan(Draft& draft, Task& task) {
    plan_alias(draft, task);
    draft.emit(task, &check, {task.value}).step.arguments.context = task.node;
  }

  static void check(const Arguments& arguments) {
    const Node& node = *static_cast<const Node*>(arguments.context);
    require_finite(arguments.get<const T>(0), *node.type->layout, node.origin, node.as<TextValue>().text);
  }
};

}  // namespace detail

/// Passes `tensor` through, and fails the run with `message` if it, or its gradient, holds an inf or a NaN. An Array is
/// checked now.
template <detail::tensor_like X>
  requires detail::accepts<detail::CheckNumerics<typename X::dtype>, X>
auto check_numerics(const X& tensor, std::string_view message, detail::Site site = detail::Site::current()) {
  using Op = detail::CheckNumerics<typename X::dtype>;
  if constexpr (detail::node_like<X>) {
    return Op::of(detail::to_node(tensor), message, site);
  } else {
    detail::require_finite(tensor.data(), detail::SpecOf<X>::layout, {Op::name, {}, site}, message);
    return tensor;
  }
}
template <detail::tensor_like X>
auto check_numerics(const X&, std::string_view) -> detail::Mistake<detail::CheckNumerics<typename X::dtype>, X>;

}  // namespace typeflow
// ---- typeflow/ops/effects/initializer.hpp

#include <string_view>
#include <utility>
#include <vector>

// ---- typeflow/ops/effects/variable_list.hpp

#include <array>
#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>


// Finds the variables in whatever holds them: a tuple, a std::array, a struct that Hana can reflect, or an optimizer.
namespace typeflow {
namespace detail {

/// A variable whose type is not known, and the key that a checkpoint keeps it under.
struct KeyedVariable {
  std::string key;
  NodePtr memory;
  /// For an optimizer's slot: the variable that it belongs to, whose key goes before its own.
  NodePtr primary{};
};

using KeyedVariables = std::vector<KeyedVariable>;

template <class X>
concept reflected = hana::Struct<X>::value;

template <class X>
inline constexpr bool is_std_array = false;
template <class X, std::size_t N>
inline constexpr bool is_std_array<std::array<X, N>> = true;

/// Its variables are made at run time, so they have keys but no types.
template <class X>
concept keeps_slots = requires(const X& x) {
  { slots_of(x) } -> std::same_as<const KeyedVariables&>;
};

template <class X>
concept holds_variables = variable<X> || tuple<X> || is_std_array<X> || reflected<X> || keeps_slots<X>;

/// A container or a pointer, whose variables cannot be counted at compile time and would be passed over in silence.
template <class X>
concept hides_variables = !is_std_array<X> && holds_variables<std::iter_value_t<X>>;

template <class X>
constexpr void refuse_hidden_members() {
  static_assert(!hides_variables<X>,
                "a model holds its layers by value or in a std::array, not in a container or a pointer");
}

/// Calls `visit(path, part)` on each part of `holder` that is not itself taken apart.
/// A tuple or an array adds its indices to a path only inside a struct.
template <class X>
void walk_model(const X& holder, const std::string& path, const auto& visit) {
  const auto into = [&](const auto& part, std::string_view step) {
    walk_model(part, join({path, path.empty() ? "" : ".", step}), visit);
  };
  if constexpr (reflected<X>) {
    hana::unpack(hana::accessors<X>(), [&](const auto&... member) {
      (into(hana::second(member)(holder), hana::first(member).c_str()), ...);
    });
  } else if constexpr (tuple<X> || is_std_array<X>) {
    [[maybe_unused]] std::size_t index = 0;
    std::apply([&](const auto&... part) { (into(part, path.empty() ? std::string_view() : Decimal(index++)), ...); },
               holder);
  } else {
    refuse_hidden_members<X>();
    visit(path, holder);
  }
}

}  // namespace detail

/// Calls `visit(key, variable)` on each variable in `holder`. The key of one inside a struct is its path there, such as
/// `encoder.dense.kernel` or `blocks.0.bias`. That of any other is its name.
template <detail::holds_variables X, class Visitor>
void for_each_variable(const X& holder, Visitor&& visit) {
  detail::walk_model(holder, {}, [&]<class Part>(const std::string& path, const Part& part) {
    if constexpr (detail::variable<Part>) visit(path.empty() ? part.name() : path, part);
  });
}

/// The same variables, in the same order, as a flat tuple.
template <class X>
auto variables_of(const X& holder) {
  if constexpr (detail::variable<X>) {
    return std::tuple<X>(holder);
  } else if constexpr (detail::reflected<X>) {
    return detail::hana::unpack(detail::hana::accessors<X>(), [&](const auto&... member) {
      return std::tuple_cat(variables_of(detail::hana::second(member)(holder))...);
    });
  } else if constexpr (detail::tuple<X> || detail::is_std_array<X>) {
    return std::apply([](const auto&... part) { return std::tuple_cat(variables_of(part)...); }, holder);
  } else {
    detail::refuse_hidden_members<X>();
    return std::tuple{};
  }
}

namespace detail {

/// Every variable in `holder`, an optimizer's too.
template <holds_variables X>
KeyedVariables keyed_variables(const X& holder) {
  KeyedVariables found;
  walk_model(holder, {}, [&]<class Part>(const std::string& path, const Part& part) {
    if constexpr (variable<Part>) {
      found.push_back({path.empty() ? part.name() : path, checked(own_node(part).node_)});
    } else if constexpr (keeps_slots<Part>) {
      found.insert(found.end(), slots_of(part).begin(), slots_of(part).end());
    } else {
      static_assert(!expression<Part> || reflected<X>,
                    "only a tf::Variable can be listed here, not the result of an operation");
    }
  });
  for (KeyedVariable& slot : found) {
    if (!slot.primary) continue;
    std::string_view primary_key = slot.primary->origin.name;
    for (const KeyedVariable& listed : found) {
      if (listed.memory == slot.primary) primary_key = listed.key;
    }
    slot.key = join({primary_key, "/", slot.key});
  }
  return found;
}

}  // namespace detail
}  // namespace typeflow

namespace typeflow {
namespace detail {

/// Its inputs are variables. Each is initialized at its own place in build order, so a chain of them just works.
struct Initialize : Operation {
  static constexpr std::string_view name = "initializer";
  static constexpr bool is_effect = true;
  static constexpr NoValue infer() { return {}; }

  [[gnu::cold]] static void demand(Demand& demand, Task& task) {
    demand.require_operands(task);
    demand.initializing = true;
    for (const NodePtr& variable : task.node->inputs) demand.require(*variable->as<VariableRecord>().initial_value);
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    for (Task* variable : task.operands) {
      const Task& initial_value = *draft.task_of(*variable->node->as<VariableRecord>().initial_value);
      VariableRecord::finish_write(draft, *variable, *variable,
                                   draft.emit_copy(*variable, initial_value.value, variable->value));
    }
  }

  static auto of(std::vector<NodePtr> variables, Site site) {
    auto initializer = build<Initialize>(site);
    initializer.node_->inputs = std::move(variables);
    if (initializer.node_->scope) {
      fail_at(initializer.node_->origin, {"it cannot be built inside a branch or a loop; use tf::assign there"});
    }
    return initializer;
  }
};

}  // namespace detail

/// A node that gives these variables their initial values: a tuple of them, a model, an optimizer, or a tuple of those.
template <detail::holds_variables List>
auto variables_initializer(const List& var_list, detail::Site site = detail::Site::current()) {
  std::vector<detail::NodePtr> nodes;
  for (const detail::KeyedVariable& variable : detail::keyed_variables(var_list)) nodes.push_back(variable.memory);
  return detail::Initialize::of(std::move(nodes), site);
}

/// A node that initializes every variable that is alive now, on any thread.
inline auto global_variables_initializer(detail::Site site = detail::Site::current()) {
  return detail::Initialize::of(detail::all_variables().alive(), site);
}

}  // namespace typeflow
// ---- typeflow/ops/effects/print.hpp

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>


namespace typeflow {

/// The options of `tf::print`, which TensorFlow runs as the operation PrintV2.
struct PrintV2Options {
  /// "stderr", "stdout", "log(info)", "log(warning)", "log(error)", "file://PATH", or a `std::ostream`.
  detail::OutputStream output_stream = "stderr";
  std::string name{};
  /// How many entries to show at each end of every axis. Negative is all.
  std::int64_t summarize = 3;
  std::string sep = " ";
  std::string end = "\n";
  /// It prints on the first of every so many runs in which `condition` holds.
  std::int64_t every_n = 1;
  /// A scalar bool node, such as `loss > 10.f`.
  detail::PrintCondition condition{};
  /// Filled in by the compiler, since no argument can follow the items.
  detail::Site site = detail::Site::current();
};

namespace detail {

/// The items joined by `sep`, then `end`.
struct JoinedFormat : Payload {
  static constexpr bool shows_edges = true;
  PrintV2Options options;

  static bool is_silent_after(std::uint64_t /*printed*/) { return false; }
  std::size_t shown(const Layout& layout) const { return EdgesText::shown(layout, options.summarize); }
  std::size_t fixed_length(std::size_t items) const { return items * options.sep.size() + options.end.size(); }

  [[gnu::noinline]] void compose(std::string& line, Span<const PrintItem> items) const {
    for (const PrintItem& item : items) {
      append(line, {&item == items.data() ? std::string_view() : options.sep, item.text});
      if (item.layout != nullptr) EdgesText::write(line, *item.layout, item.data, options.summarize);
    }
    append(line, {options.end});
  }

  void write(std::string_view line, const Origin& origin) const { options.output_stream.write(line, origin); }

  /// Only tensors are formatted as tensors. Text stays as it is, and a plain number looks as it does in Python.
  template <class X>
  static decltype(auto) item(const X& x) {
    if constexpr (text<X>) {
      return std::string(std::string_view(x));
    } else if constexpr (number<X>) {
      return host_number_text(x);
    } else {
      return x;
    }
  }
};

/// `HasNoNode` marks a print of text alone. No type can tell whether that is inside a `tf::function`, so it may be
/// dropped.
template <bool HasNoNode>
struct PrintV2 : Operation {
  static constexpr std::string_view name = "print";
  static constexpr bool is_effect = true;
  static constexpr bool is_action = true;
  static constexpr bool is_droppable = HasNoNode;
  static constexpr NoValue infer(auto... /*items*/) { return {}; }
  static void plan(Draft& draft, Task& task) { Printer<JoinedFormat>::plan(draft, task, 0); }
};

template <class... Items>
auto build_print_v2(const PrintV2Options& options, const Items&... items) {
  auto node = build<PrintV2<!(node_like<Items> || ...)>>(options.site, item_node(JoinedFormat::item(items))...);
  attach_format<JoinedFormat>(*node.node_, options);
  return node;
}

/// Text that comes first among the items, and picks up the caller's line on its way in.
struct LeadingLabel {
  template <text X>
  LeadingLabel(const X& label, Site where = Site::current()) : text(label), site(where) {}
  std::string_view text;
  Site site;
};

template <class... Items>
inline constexpr bool starts_with_text = false;
template <text First, class... Rest>
inline constexpr bool starts_with_text<First, Rest...> = true;

}  // namespace detail

/// A node with no value that writes its items when it runs. With an Array and no node among them, it prints now.
template <detail::printable... Items>
auto print(const PrintV2Options& options, const Items&... items) {
  if constexpr ((detail::node_like<Items> || ...) || !(detail::array<Items> || ...)) {
    return detail::build_print_v2(options, items...);
  } else if (detail::is_tracing()) {
    detail::build_print_v2(options, items...);
  } else {
    detail::JoinedFormat format;
    format.options = options;
    detail::print_now(format, {"print", options.name, options.site}, {detail::print_item(format.item(items))...});
  }
}

template <detail::printable... Items>
auto print(detail::LeadingLabel label, const Items&... items) {
  return print({.site = label.site}, label.text, items...);
}

template <detail::printable... Items>
  requires(!detail::starts_with_text<Items...>)
auto print(const Items&... items) {
  return print({.site = {}}, items...);
}

}  // namespace typeflow
// ---- typeflow/ops/elementwise/activations.hpp

#include <cstddef>
#include <string_view>
#include <tuple>

// ---- typeflow/ops/elementwise/transcendental.hpp

#include <cstddef>
#include <string_view>


namespace typeflow {
namespace detail {

struct Transcendental : Elementwise<Floats> {
  static constexpr std::size_t cost = transcendental_cost;
};

struct Exp : Transcendental {
  static constexpr std::string_view name = "exp";
  static auto apply(auto x) { return simd::exp(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * out; }
};

struct Expm1 : Transcendental {
  static constexpr std::string_view name = "expm1";
  static auto apply(auto x) { return simd::expm1(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * exp(x); }
};

struct Log : Transcendental {
  static constexpr std::string_view name = "log";
  static auto apply(auto x) { return simd::log(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / x; }
};

struct Log1p : Transcendental {
  static constexpr std::string_view name = "log1p";
  static auto apply(auto x) { return simd::log1p(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / (1 + x); }
};

struct Sin : Transcendental {
  static constexpr std::string_view name = "sin";
  static auto apply(auto x) { return simd::sin(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * cos(x); }
};

struct Cos : Transcendental {
  static constexpr std::string_view name = "cos";
  static auto apply(auto x) { return simd::cos(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return -grad * sin(x); }
};

struct Tan : Transcendental {
  static constexpr std::string_view name = "tan";
  static auto apply(auto x) { return simd::tan(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * (1 + square(out)); }
};

struct Atan : Transcendental {
  static constexpr std::string_view name = "atan";
  static auto apply(auto x) { return simd::atan(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / (1 + square(x)); }
};

struct Tanh : Transcendental {
  static constexpr std::string_view name = "tanh";
  static auto apply(auto x) { return simd::tanh(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * (1 - square(out)); }
};

struct Erf : Transcendental {
  static constexpr std::string_view name = "erf";
  static auto apply(auto x) { return simd::erf(x); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) {
    constexpr double two_over_root_pi = 1.1283791670955125739;
    return grad * (two_over_root_pi * exp(-square(x)));
  }
};

struct Sigmoid : Transcendental {
  static constexpr std::string_view name = "sigmoid";
  static auto apply(auto x) { return simd::sigmoid(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return grad * (out * (1 - out)); }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(exp, detail::Exp);
TYPEFLOW_UNARY_FUNCTION(expm1, detail::Expm1);
TYPEFLOW_UNARY_FUNCTION(log, detail::Log);
TYPEFLOW_UNARY_FUNCTION(log1p, detail::Log1p);
TYPEFLOW_UNARY_FUNCTION(sin, detail::Sin);
TYPEFLOW_UNARY_FUNCTION(cos, detail::Cos);
TYPEFLOW_UNARY_FUNCTION(tan, detail::Tan);
TYPEFLOW_UNARY_FUNCTION(atan, detail::Atan);
TYPEFLOW_UNARY_FUNCTION(tanh, detail::Tanh);
TYPEFLOW_UNARY_FUNCTION(erf, detail::Erf);
TYPEFLOW_UNARY_FUNCTION(sigmoid, detail::Sigmoid);

}  // namespace typeflow

// NaN passes through each of these.
namespace typeflow {
namespace detail {

struct Relu : Elementwise<Numbers> {
  static constexpr std::string_view name = "relu";
  static auto apply(auto x) { return simd::maximum(x, 0); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return where(out > 0, grad, 0); }
};

struct Relu6 : Elementwise<Numbers> {
  static constexpr std::string_view name = "relu6";
  static constexpr std::size_t cost = 2;
  static auto apply(auto x) { return simd::minimum(Relu::apply(x), 6); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return where(out > 0 && out < 6, grad, 0);
  }
};

struct LeakyRelu : Elementwise<Floats> {
  static constexpr std::string_view name = "leaky_relu";
  static constexpr std::size_t cost = 3;
  static auto apply(auto x, auto alpha) { return select(x > 0, x, x * alpha); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& alpha) {
    return std::tuple{where(x > 0, grad, grad * alpha), where(x > 0, 0, grad * x)};
  }
};

struct Elu : Transcendental {
  static constexpr std::string_view name = "elu";
  static auto apply(auto x) { return select(x < 0, simd::expm1(x), x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return where(out < 0, grad * (out + 1), grad);
  }
};

struct Selu : Transcendental {
  static constexpr std::string_view name = "selu";
  static constexpr double scale = 1.0507009873554804934;
  static constexpr double alpha = 1.6732632423543772848;
  static auto apply(auto x) { return select(x < 0, scale * alpha * simd::expm1(x), scale * x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return grad * where(out < 0, out + scale * alpha, scale);
  }
};

/// log(1 + exp(x)), in a form that neither overflows nor loses the negative tail.
struct Softplus : Transcendental {
  static constexpr std::string_view name = "softplus";
  static auto apply(auto x) { return Relu::apply(x) + simd::log1p(simd::exp_of_negative(-simd::abs(x))); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad * sigmoid(x); }
};

struct Softsign : Elementwise<Floats> {
  static constexpr std::string_view name = "softsign";
  static constexpr std::size_t cost = division_cost + 2;
  static auto apply(auto x) { return x / (1 + simd::abs(x)); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x) { return grad / square(1 + abs(x)); }
};

}  // namespace detail

namespace nn {

TYPEFLOW_UNARY_FUNCTION(relu, detail::Relu);
TYPEFLOW_UNARY_FUNCTION(relu6, detail::Relu6);
TYPEFLOW_UNARY_FUNCTION(elu, detail::Elu);
TYPEFLOW_UNARY_FUNCTION(selu, detail::Selu);
TYPEFLOW_UNARY_FUNCTION(softplus, detail::Softplus);
TYPEFLOW_UNARY_FUNCTION(softsign, detail::Softsign);
using typeflow::sigmoid;
using typeflow::tanh;

struct LeakyReluOptions {
  double alpha = 0.2;
};

template <class X>
  requires detail::accepts<detail::LeakyRelu, X, X>
auto leaky_relu(const X& x, LeakyReluOptions options = {}, detail::Site site = detail::Site::current()) {
  using T = typename detail::SpecAlone<X>::dtype;
  return detail::make<detail::LeakyRelu>(site, x, static_cast<T>(options.alpha));
}
template <class X>
auto leaky_relu(const X&, LeakyReluOptions = {}) -> detail::Mistake<detail::LeakyRelu, X, X>;

}  // namespace nn
}  // namespace typeflow
// ---- typeflow/ops/elementwise/compound_assignment.hpp

#include <concepts>


// `x += y` is `x = x + y`, on a Tensor or an Array. A variable changes only through `tf::assign`.
namespace typeflow {
namespace detail {

template <class X>
concept reassignable = expression<X> || array<X>;

}  // namespace detail

template <detail::reassignable X>
TYPEFLOW_PER_TARGET auto operator+=(X& x, const auto& y) -> decltype(x = x + y) {
  return x = x + y;
}
template <detail::reassignable X>
TYPEFLOW_PER_TARGET auto operator-=(X& x, const auto& y) -> decltype(x = x - y) {
  return x = x - y;
}
template <detail::reassignable X>
TYPEFLOW_PER_TARGET auto operator*=(X& x, const auto& y) -> decltype(x = x * y) {
  return x = x * y;
}
template <detail::reassignable X>
TYPEFLOW_PER_TARGET auto operator/=(X& x, const auto& y) -> decltype(x = x / y) {
  return x = x / y;
}

}  // namespace typeflow
// ---- typeflow/ops/elementwise/identity.hpp

#include <cstddef>
#include <string_view>


namespace typeflow {
namespace detail {

struct Identity : PassThrough {
  static constexpr std::string_view name = "identity";
};

struct StopGradient : PassThrough {
  static constexpr std::string_view name = "stop_gradient";
  static constexpr bool passes_gradient(std::size_t /*operand*/) { return false; }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(identity, detail::Identity);
TYPEFLOW_UNARY_FUNCTION(stop_gradient, detail::StopGradient);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/logic.hpp

#include <string_view>


// Both sides are always evaluated.
namespace typeflow {
namespace detail {

struct LogicalAnd : Elementwise<Bools> {
  static constexpr std::string_view name = "logical_and";
  static auto apply(auto x, auto y) { return x & y; }
};

struct LogicalOr : Elementwise<Bools> {
  static constexpr std::string_view name = "logical_or";
  static auto apply(auto x, auto y) { return x | y; }
};

struct LogicalXor : Elementwise<Bools> {
  static constexpr std::string_view name = "logical_xor";
  static auto apply(auto x, auto y) { return x ^ y; }
};

struct LogicalNot : Elementwise<Bools> {
  static constexpr std::string_view name = "logical_not";
  static auto apply(auto x) { return !x; }
};

}  // namespace detail

TYPEFLOW_BINARY_FUNCTION(logical_and, detail::LogicalAnd);
TYPEFLOW_BINARY_FUNCTION(logical_or, detail::LogicalOr);
TYPEFLOW_BINARY_FUNCTION(logical_xor, detail::LogicalXor);
TYPEFLOW_UNARY_FUNCTION(logical_not, detail::LogicalNot);

// Python's spellings, and then C++'s.
TYPEFLOW_BINARY_OPERATOR(&, detail::LogicalAnd);
TYPEFLOW_BINARY_OPERATOR(|, detail::LogicalOr);
TYPEFLOW_BINARY_OPERATOR(^, detail::LogicalXor);
TYPEFLOW_UNARY_OPERATOR(~, detail::LogicalNot);
TYPEFLOW_BINARY_OPERATOR(&&, detail::LogicalAnd);
TYPEFLOW_BINARY_OPERATOR(||, detail::LogicalOr);
TYPEFLOW_UNARY_OPERATOR(!, detail::LogicalNot);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/power.hpp

#include <cstddef>
#include <string_view>
#include <tuple>


namespace typeflow {
namespace detail {

struct Sqrt : Elementwise<Floats> {
  static constexpr std::string_view name = "sqrt";
  static constexpr std::size_t cost = division_cost;
  static auto apply(auto x) { return simd::sqrt(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) { return 0.5 * grad / out; }
};

struct Rsqrt : Elementwise<Floats> {
  static constexpr std::string_view name = "rsqrt";
  static constexpr std::size_t cost = 2 * division_cost;
  static auto apply(auto x) { return 1 / simd::sqrt(x); }
  static auto pullback(const auto& grad, const auto& out, const auto& /*x*/) {
    return -0.5 * grad * (out * square(out));
  }
};

/// 0^0 is 1, and a negative base with a fractional exponent gives NaN.
struct Pow : Elementwise<Numbers> {
  static constexpr std::string_view name = "pow";
  static constexpr std::size_t cost = 2 * transcendental_cost;
  static auto apply(auto x, auto y) { return simd::pow(x, y); }
  /// The exponent's gradient is zero where the base is not positive.
  static auto pullback(const auto& grad, const auto& out, const auto& x, const auto& y) {
    return std::tuple{grad * y * pow(x, y - 1), grad * out * log(where(x > 0, x, 1))};
  }
};

struct IntegerPow : Pow {
  static constexpr bool is_effect = true;
  static constexpr std::string_view fault = "Integers to negative integer powers are not allowed";
  static auto faults(auto /*x*/, auto y) { return y < 0; }
};

using PowByDtype = ByDtype<Pow, IntegerPow>;

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(sqrt, detail::Sqrt);
TYPEFLOW_UNARY_FUNCTION(rsqrt, detail::Rsqrt);
TYPEFLOW_BINARY_FUNCTION(pow, detail::PowByDtype);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/rounding.hpp

#include <concepts>
#include <string_view>


namespace typeflow {
namespace detail {

struct Floor : Stepwise<Floats> {
  static constexpr std::string_view name = "floor";
  static auto apply(auto x) { return simd::floor(x); }
};

struct Ceil : Stepwise<Floats> {
  static constexpr std::string_view name = "ceil";
  static auto apply(auto x) { return simd::ceil(x); }
};

/// Halves go to the even side. Integers stay as they are.
struct Round : Stepwise<Numbers> {
  static constexpr std::string_view name = "round";
  template <class T>
  static auto apply(simd::Pack<T> x) {
    if constexpr (std::floating_point<T>) x = simd::round(x);
    return x;
  }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(floor, detail::Floor);
TYPEFLOW_UNARY_FUNCTION(ceil, detail::Ceil);
TYPEFLOW_UNARY_FUNCTION(round, detail::Round);
TYPEFLOW_UNARY_FUNCTION(rint, detail::Round);

}  // namespace typeflow
// ---- typeflow/ops/elementwise/selection.hpp

#include <cstddef>
#include <string_view>
#include <tuple>


namespace typeflow {
namespace detail {

/// All three operands broadcast, and both sides are evaluated.
struct Where : Elementwise<AnyDtype> {
  static constexpr std::string_view name = "where";
  static constexpr bool shares_dtype(std::size_t operand) { return operand != 0; }

  template <class Condition, class X, class Y>
  static constexpr auto infer(Condition, X, Y) {
    return first_refusal(
        Bools<typename Condition::dtype>{}, SameDtype<X, Y>{}, AnyDtype<typename X::dtype>{},
        broadcast_spec<typename X::dtype, typename Condition::shape, typename X::shape, typename Y::shape>());
  }
  static auto apply(auto condition, auto x, auto y) { return simd::select(condition, x, y); }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& condition, const auto& /*x*/,
                       const auto& /*y*/) {
    return std::tuple{NoGradient{}, where(condition, grad, 0), where(condition, 0, grad)};
  }
};

/// A NaN on either side gives NaN.
struct Maximum : Elementwise<Numbers> {
  static constexpr std::string_view name = "maximum";
  static constexpr std::size_t cost = 2;
  static auto apply(auto x, auto y) { return simd::maximum(x, y); }
  /// A tie goes to `x`.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{where(x >= y, grad, 0), where(x >= y, 0, grad)};
  }
};

/// A NaN on either side gives NaN.
struct Minimum : Elementwise<Numbers> {
  static constexpr std::string_view name = "minimum";
  static constexpr std::size_t cost = 2;
  static auto apply(auto x, auto y) { return simd::minimum(x, y); }
  /// A tie goes to `x`.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& y) {
    return std::tuple{where(x <= y, grad, 0), where(x <= y, 0, grad)};
  }
};

struct ClipByValue : Elementwise<Numbers> {
  static constexpr std::string_view name = "clip_by_value";
  static constexpr std::size_t cost = 4;
  static auto apply(auto x, auto low, auto high) { return simd::maximum(simd::minimum(x, high), low); }
  /// The slope is 1 on both bounds.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& x, const auto& low, const auto& high) {
    return std::tuple{where(x < low || x > high, 0, grad), where(x < low, grad, 0), where(x > high, grad, 0)};
  }
};

}  // namespace detail

TYPEFLOW_TERNARY_FUNCTION(where, detail::Where);
TYPEFLOW_TERNARY_FUNCTION(where_v2, detail::Where);
TYPEFLOW_BINARY_FUNCTION(maximum, detail::Maximum);
TYPEFLOW_BINARY_FUNCTION(minimum, detail::Minimum);
TYPEFLOW_TERNARY_FUNCTION(clip_by_value, detail::ClipByValue);

}  // namespace typeflow
// ---- typeflow/ops/indexing/gather.hpp

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>

// ---- typeflow/kernels/gather.hpp

#include <concepts>
#include <cstddef>


namespace typeflow::detail {

/// A tensor seen as (Outer,Rows,Width), of whose rows some are picked. The second operand holds their checked
/// positions.
template <std::size_t Outer, std::size_t Rows, std::size_t Width>
struct RowTable {
  /// (Outer,Rows,Width), (N) -> (Outer,N,Width)
  template <class Region, class T = Moved<typename Region::dtype>>
  [[gnu::flatten]] static void gather(const Arguments& arguments) {
    const T* const table = arguments.get<const T>(0);
    T* const picked = arguments.get<T>(2);
    for_each_pick<RegionOperand<Region, 1>>(arguments, [=](std::size_t row, std::size_t pick) {
      copy_elements<simd::Pack<T>, Width>(table + row, picked + pick);
    });
  }

  /// (Outer,N,Width), (N) -> (Outer,Rows,Width). Rows that meet are added, or for bools joined by `or`.
  template <class Region, class T = Moved<typename Region::dtype>>
  [[gnu::flatten]] static void scatter(const Arguments& arguments) {
    const T* const picked = arguments.get<const T>(0);
    T* const table = arguments.get<T>(2);
    fill_elements<simd::Pack<T>, Outer * Rows * Width>(table, T{});
    for_each_pick<RegionOperand<Region, 1>>(arguments, [=](std::size_t row, std::size_t pick) {
      for_each_vector<Width, simd::Pack<T>::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        const auto sum = simd::load<Count>(table + row + column) + simd::load<Count>(picked + pick + column);
        simd::store<Count>(table + row + column,
                           std::same_as<typename Region::dtype, bool> ? simd::at_most(sum, 1) : sum);
      });
    });
  }

 private:
  /// Calls `body` with where each picked row starts in the table, and where among the picked rows.
  template <class Positions>
  static void for_each_pick(const Arguments& arguments, auto body) {
    constexpr std::size_t picks = Positions::shape::size;
    const auto* const positions = Positions::data(arguments);
    for (std::size_t outer = 0; outer != Outer; ++outer) {
      for (std::size_t pick = 0; pick != picks; ++pick) {
        body((outer * Rows + static_cast<std::size_t>(positions[pick])) * Width, (outer * picks + pick) * Width);
      }
    }
  }
};

}  // namespace typeflow::detail
// ---- typeflow/ops/indexing/locate.hpp

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

// ---- typeflow/ops/indexing/range.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>


namespace typeflow {
namespace detail {

template <auto Start, auto Limit, auto Delta>
struct range_needs_a_delta_that_leads_from_start_to_limit;

/// The narrower integer, if it can hold `Count`: twice as many fit in a register.
template <std::size_t Count>
using IndexUpTo = std::conditional_t<(Count <= INT32_MAX), std::int32_t, std::int64_t>;

/// 0, 1, 2 and so on, in the spec `S`.
template <class S>
struct Iota : Computed {
  static constexpr std::string_view name = "range";
  static constexpr S infer() { return {}; }

  /// The Pack gives each instruction set its own symbol.
  template <class Pack>
  static void count_up(const Arguments& arguments) {
    using T = typename S::dtype;
    T* const output = arguments.get<T>(0);
    for (std::size_t i = 0; i != S::shape::size; ++i)
      output[i] = static_cast<T>(static_cast<IndexUpTo<S::shape::size>>(i));
  }
  template <class Region>
  static constexpr Kernel kernel = &count_up<simd::Pack<typename S::dtype>>;
};

/// The positions along an axis of `Extent` that has `Trailing` axes after it, in a shape that broadcasts. They are an
/// Array if `X` is one.
template <class X, class T, std::size_t Extent, std::size_t Trailing>
auto positions_for() {
  constexpr Dims dims = [] {
    Dims column{Extent};
    while (column.rank <= Trailing) column.push_back(1);
    return column;
  }();
  using Op = Iota<decltype(to_spec<T, dims>())>;
  if constexpr (array<X>) {
    return run_eagerly<Op>(Site{});
  } else {
    return build<Op>(Site{});
  }
}

template <auto Start, auto Limit, auto Delta>
struct Range {
  using T = NaturalDtype<decltype(Start + Limit + Delta)>;
  static constexpr auto start = static_cast<T>(Start);
  static constexpr auto limit = static_cast<T>(Limit);
  static constexpr auto delta = static_cast<T>(Delta);
  static constexpr bool is_valid = delta > 0 ? start <= limit : delta < 0 && start >= limit;

  /// How many steps it takes to reach or pass the limit.
  static constexpr std::size_t size() {
    if constexpr (std::floating_point<T>) {
      const T steps = (limit - start) / delta;
      const auto whole = static_cast<std::size_t>(steps);
      return whole + (static_cast<T>(whole) < steps ? 1 : 0);
    } else {
      const std::int64_t span = std::int64_t{limit} - start;
      return static_cast<std::size_t>(span / delta + (span % delta != 0 ? 1 : 0));
    }
  }
};

}  // namespace detail

/// A node of the numbers from `Start` up to but without `Limit`, `Delta` apart, in the dtype that the three share.
template <auto Start, auto Limit, auto Delta = 1>
  requires detail::Range<Start, Limit, Delta>::is_valid
auto range(detail::Site site = detail::Site::current()) {
  using Range = detail::Range<Start, Limit, Delta>;
  auto steps = detail::build<detail::Iota<detail::Spec<typename Range::T, Shape<Range::size()>>>>(site);
  if constexpr (Range::start == 0 && Range::delta == 1) {
    return steps;
  } else {
    return steps * Range::delta + Range::start;
  }
}
template <auto Start, auto Limit, auto Delta = 1>
  requires(!detail::Range<Start, Limit, Delta>::is_valid)
auto range() -> detail::range_needs_a_delta_that_leads_from_start_to_limit<Start, Limit, Delta>;

template <auto Limit>
  requires detail::Range<0, Limit, 1>::is_valid
auto range(detail::Site site = detail::Site::current()) {
  return range<0, Limit>(site);
}
template <auto Limit>
  requires(!detail::Range<0, Limit, 1>::is_valid)
auto range() -> detail::range_needs_a_delta_that_leads_from_start_to_limit<0, Limit, 1>;

}  // namespace typeflow

// Indices are checked once, by an effect. What then uses them, on the way forward or back, is pure.
namespace typeflow::detail {

template <class Number>
[[gnu::cold]] std::string listed(const Number* numbers, std::size_t count, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i != count; ++i) append(text, {i == 0 ? "" : separator, Decimal(numbers[i])});
  return text;
}

/// `indices[1,0]`, for the element at a flat position in a tensor of shape `S`.
template <class S>
[[gnu::cold]] std::string index_name(std::size_t position) {
  Dims place = dims_of<S>;
  for (std::size_t axis = 0; axis != S::rank; ++axis)
    place[axis] = position / dims_of<S>.stride(axis) % dims_of<S>[axis];
  return S::rank == 0 ? "indices" : join({"indices[", listed(place.extents, S::rank, ","), "]"});
}

/// Turns tuples of indices into the first `Depth` axes of `Into` to flat positions among those axes. `To` has an
/// element for each tuple. `User` names the operation, and has the words for an index that is out of range.
template <class User, class Into, std::size_t Depth, class To>
struct Locate : Computed {
  static constexpr std::string_view name = User::name;
  static constexpr bool is_effect = true;
  using Position = IndexUpTo<dims_of<Into>.size(0, Depth)>;

  static constexpr Spec<Position, To> infer(auto /*indices*/) { return {}; }

  template <class Indices>
  static void locate(const Arguments& arguments) {
    const auto* const indices = Indices::data(arguments);
    for (std::size_t tuple = 0; tuple != To::size; ++tuple) {
      std::size_t position = 0;
      for (std::size_t axis = 0; axis != Depth; ++axis) {
        const auto index = indices[tuple * Depth + axis];
        if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, dims_of<Into>[axis])) [[unlikely]] {
          fail_at(*arguments.origin, {User::template complaint<Into, To>(indices, tuple, Depth)});
        }
        position = position * dims_of<Into>[axis] + static_cast<std::size_t>(index);
      }
      arguments.get<Position>(1)[tuple] = static_cast<Position>(position);
    }
  }
  template <class Region>
  static constexpr Kernel kernel = &locate<RegionOperand<Region>>;
};

}  // namespace typeflow::detail

// Picking and placing by indices that are known only at run time. One that is out of range, -1 included, is an Error.
namespace typeflow {
namespace detail {

template <class Indices, class Indexed>
struct last_axis_of_indices_must_not_exceed_the_rank;
template <class Needed, class Given>
struct scatter_nd_needs_updates_of_first_shape_not_second;

/// Gathers rows of a RowTable or, the other way round, adds rows into one. Each is the other's derivative.
template <bool Gathers, class Table, class To>
struct MoveRows : Computed {
  static constexpr std::string_view name = Gathers ? "gather" : "scatter_add";
  template <class X>
  static constexpr Spec<typename X::dtype, To> infer(X, auto /*positions*/) {
    return {};
  }
  template <class Region>
  static constexpr Kernel kernel = [] {
    if constexpr (Gathers) {
      return &Table::template gather<Region>;
    } else {
      return &Table::template scatter<Region>;
    }
  }();

  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X&, const auto& positions) {
    return std::tuple{make<MoveRows<!Gathers, Table, typename X::shape>>(Site{}, grad, positions), NoGradient{}};
  }
};

/// `S` as a table whose rows are numbered by the axes `[First, Last)`.
template <class S, std::size_t First, std::size_t Last>
struct TableOver {
  using type = RowTable<dims_of<S>.size(0, First), dims_of<S>.size(First, Last), dims_of<S>.size(Last)>;
};

struct IndexedBy : Composite {
  static constexpr bool shares_dtype(std::size_t /*operand*/) { return false; }
};

struct GatherWords {
  static constexpr std::string_view name = "gather";
  template <class Into, class Tuples>
  static std::string complaint(const auto* indices, std::size_t bad, std::size_t /*depth*/) {
    return join({index_name<Tuples>(bad), " = ", Decimal(indices[bad]), " is not in [0, ", Decimal(Into::size), ")"});
  }
};

template <int Axis>
struct Gather : IndexedBy {
  template <class T, class S, class Index, class Picks>
  static constexpr auto infer(Spec<T, S>, Spec<Index, Picks>) {
    constexpr std::size_t axis = axis_index(Axis, S::rank);
    if constexpr (axis < S::rank) {
      return first_refusal(Integers<Index>{}, to_spec<T, spliced(dims_of<S>, axis, axis + 1, dims_of<Picks>)>());
    } else {
      return ValidAxis<S, Axis>{};
    }
  }
  template <class X, class Indices>
  static auto compose(const X& params, const Indices& indices) {
    using S = typename X::shape;
    using To = typename decltype(infer(SpecOf<X>{}, SpecOf<Indices>{}))::shape;
    constexpr std::size_t axis = axis_index(Axis, S::rank);
    const auto positions =
        make<Locate<GatherWords, Shape<S::extents[axis]>, 1, typename Indices::shape>>(Site{}, indices);
    return make<MoveRows<true, typename TableOver<S, axis, axis + 1>::type, To>>(Site{}, params, positions);
  }
};

template <bool Gathers>
struct TupleWords {
  static constexpr std::string_view name = Gathers ? "gather_nd" : "scatter_nd";
  template <class Into, class Tuples>
  static std::string complaint(const auto* indices, std::size_t bad, std::size_t depth) {
    return join({index_name<Tuples>(bad), " = [", listed(indices + bad * depth, depth, ", "), "] does not index into ",
                 Gathers ? "param " : "", "shape [", listed(dims_of<Into>.extents, Into::rank, ","), "]"});
  }
};

/// Indices of shape (..., depth), each row of which picks a part of an `Into` by its first `depth` axes.
template <class Indices, class Into>
struct IndexTuples {
  using S = typename Indices::shape;
  static constexpr std::size_t depth = only_axes(dims_of<S>, one_axis<S, -1>).size();
  static constexpr bool fit = S::rank != 0 && depth <= Into::rank;

  using Tuples = decltype(to_shape<only_axes(dims_of<S>, ~one_axis<S, -1>)>());
  using Picked = decltype(to_shape<spliced(dims_of<Into>, 0, fit ? depth : 0, dims_of<Tuples>)>());
  using Table = typename TableOver<Into, 0, depth>::type;
  using Check = decltype(first_refusal(Integers<typename Indices::dtype>{},
                                       Require<fit, last_axis_of_indices_must_not_exceed_the_rank<S, Into>>{}));

  template <bool Gathers, class To>
  static auto move(const auto& x, const auto& indices) {
    const auto positions = make<Locate<TupleWords<Gathers>, Into, depth, Tuples>>(Site{}, indices);
    return make<MoveRows<Gathers, Table, To>>(Site{}, x, positions);
  }
};

struct GatherNd : IndexedBy {
  template <class T, class S, class Indices>
  static constexpr auto infer(Spec<T, S>, Indices) {
    using Index = IndexTuples<Indices, S>;
    return first_refusal(AnyDtype<T>{}, typename Index::Check{}, Spec<T, typename Index::Picked>{});
  }
  template <class X, class Indices>
  static auto compose(const X& params, const Indices& indices) {
    using Index = IndexTuples<SpecOf<Indices>, typename X::shape>;
    return Index::template move<true, typename Index::Picked>(params, indices);
  }
};

template <class To>
struct ScatterNd : IndexedBy {
  template <class Indices, class T, class S>
  static constexpr auto infer(Indices, Spec<T, S>) {
    using Index = IndexTuples<Indices, To>;
    using Picked = typename Index::Picked;
    return first_refusal(
        AnyDtype<T>{}, typename Index::Check{},
        Require<std::same_as<S, Picked>, scatter_nd_needs_updates_of_first_shape_not_second<Picked, S>>{},
        Spec<T, To>{});
  }
  template <class Indices>
  static auto compose(const Indices& indices, const auto& updates) {
    return IndexTuples<SpecOf<Indices>, To>::template move<false, To>(updates, indices);
  }
};

}  // namespace detail

/// The shape of `indices` takes the place of `Axis`.
template <int Axis = 0, class X, class Indices>
  requires detail::accepts<detail::Gather<Axis>, X, Indices>
auto gather(const X& params, const Indices& indices, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Gather<Axis>>(site, params, indices);
}
template <int Axis = 0, class X, class Indices>
auto gather(const X&, const Indices&) -> detail::Mistake<detail::Gather<Axis>, X, Indices>;

/// params (A..., B...), indices (N..., rank of A) -> (N..., B...)
TYPEFLOW_BINARY_FUNCTION(gather_nd, detail::GatherNd);

/// indices (N..., rank of A), updates (N..., B...) -> Extents (A..., B...), zero where no update lands.
template <std::size_t... Extents, class Indices, class X>
  requires detail::accepts<detail::ScatterNd<Shape<Extents...>>, Indices, X>
auto scatter_nd(const Indices& indices, const X& updates, detail::Site site = detail::Site::current()) {
  return detail::make<detail::ScatterNd<Shape<Extents...>>>(site, indices, updates);
}
template <std::size_t... Extents, class Indices, class X>
auto scatter_nd(const Indices&, const X&) -> detail::Mistake<detail::ScatterNd<Shape<Extents...>>, Indices, X>;

}  // namespace typeflow
// ---- typeflow/ops/indexing/one_hot.hpp

#include <cstddef>
#include <type_traits>


namespace typeflow {

template <class T>
struct OneHotOptions {
  T on_value = static_cast<T>(1);
  T off_value = static_cast<T>(0);
};

namespace detail {

/// Where each index equals the position along a new axis of `Depth`. It fuses with what uses it.
template <std::size_t Depth, int Axis, class X>
auto hot_places(const X& indices) {
  using Index = std::common_type_t<typename X::dtype, IndexUpTo<Depth>>;
  constexpr std::size_t rank = X::shape::rank;
  return equal(cast<Index>(expand_dims<Axis>(indices)),
               positions_for<X, Index, Depth, rank - axis_index(Axis, rank + 1)>());
}

template <std::size_t Depth, int Axis>
struct OneHot : Composite {
  static constexpr bool shares_dtype(std::size_t operand) { return operand != 0; }

  template <class Indices>
  static constexpr auto infer(Indices indices, auto...) {
    return first_refusal(Integers<typename Indices::dtype>{}, ExpandDims<Axis>::infer(indices));
  }
  static auto compose(const auto& indices, const auto& on, const auto& off) {
    return where(hot_places<Depth, Axis>(indices), on, off);
  }
};

}  // namespace detail

/// Adds an axis of `Depth` at `Axis`, along which each index marks one place. An index out of range marks none.
template <std::size_t Depth, int Axis = -1, dtype T = float, class X>
  requires detail::accepts<detail::OneHot<Depth, Axis>, X>
auto one_hot(const X& indices, OneHotOptions<T> options = {}, detail::Site site = detail::Site::current()) {
  return detail::make<detail::OneHot<Depth, Axis>>(site, indices, options.on_value, options.off_value);
}
template <std::size_t Depth, int Axis = -1, dtype T = float, class X>
auto one_hot(const X&, OneHotOptions<T> = {}) -> detail::Mistake<detail::OneHot<Depth, Axis>, X>;

}  // namespace typeflow
// ---- typeflow/ops/linalg/eye.hpp

#include <algorithm>
#include <cstddef>


namespace typeflow {

/// A constant (Rows,Columns) with ones on the diagonal and zeros elsewhere.
template <dtype T, std::size_t Rows, std::size_t Columns = Rows>
auto eye(detail::Site site = detail::Site::current()) {
  Array<T, Rows, Columns> values;
  for (std::size_t i = 0; i != std::min(Rows, Columns); ++i) values.data()[i * Columns + i] = T{1};
  return constant(values, site);
}

}  // namespace typeflow
// ---- typeflow/ops/linalg/matmul.hpp

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

// ---- typeflow/ops/linalg/matrices.hpp

#include <cstddef>


// A tensor as a batch of matrices: its last two axes are their rows and columns.
namespace typeflow::detail {

struct Matrices {
  Dims batch;
  std::size_t rows = 0;
  std::size_t columns = 0;

  /// Below rank two there are no matrices, which shape rules refuse.
  constexpr explicit Matrices(const Dims& dims, bool transposed = false) {
    if (dims.rank < 2) return;
    for (std::size_t axis = 0; axis + 2 < dims.rank; ++axis) batch.push_back(dims[axis]);
    rows = dims[dims.rank - (transposed ? 1 : 2)];
    columns = dims[dims.rank - (transposed ? 2 : 1)];
  }
};

constexpr Dims batch_of_matrices(Dims batch, std::size_t rows, std::size_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

/// The offset of the matrix in a tensor of shape `From` that is broadcast to matrix number `index` of `To`.
template <class From, class To>
[[gnu::always_inline]] inline std::size_t matrix_for(std::size_t index) {
  constexpr Matrices from(dims_of<From>);
  constexpr Matrices to(dims_of<To>);
  constexpr std::size_t size = from.rows * from.columns;
  return broadcast_source<decltype(to_shape<from.batch>()), decltype(to_shape<to.batch>())>(index) * size;
}

}  // namespace typeflow::detail
// ---- typeflow/ops/linalg/matrix_transpose.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>


namespace typeflow {
namespace detail {

template <class Given>
struct matrix_transpose_needs_two_axes_or_more_not;

/// A region of transpositions, as the leaf under them and whether they leave it transposed.
template <class Region>
struct Oriented {
  using leaf = Region;
  static constexpr bool is_transposed = false;
};
template <class Op, class S, class Operand>
struct Oriented<Fused<Op, S, Operand>> {
  using leaf = typename Oriented<Operand>::leaf;
  static constexpr bool is_transposed = !Oriented<Operand>::is_transposed;
};

template <class Region>
void matrix_transpose_kernel(const Arguments& arguments) {
  using T = typename Region::dtype;
  using P = simd::Pack<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>>;
  constexpr Matrices result(dims_of<typename Region::shape>);
  constexpr std::size_t rows = result.rows;
  constexpr std::size_t columns = result.columns;
  const T* const source = arguments.get<const T>(0);
  T* const target = arguments.get<T>(1);
  if constexpr (!Oriented<Region>::is_transposed || rows <= 1 || columns <= 1) {
    std::copy_n(source, Region::shape::size, target);
  } else {
    for (std::size_t start = 0; start != Region::shape::size; start += rows * columns)
      transpose_matrix<P, columns, rows>(source + start, rows, target + start, columns);
  }
}

/// (...,M,N) -> (...,N,M). A product reads its operand the other way instead, so there it costs nothing.
struct MatrixTranspose : Computed {
  static constexpr std::string_view name = "matrix_transpose";
  static constexpr Fusing fuses_as = Fusing::transposition;
  static constexpr Fusing fuses = Fusing::transposition;
  static constexpr std::size_t cost = 0;

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr Matrices x(dims_of<S>);
    return first_refusal(AnyDtype<T>{}, Require<(S::rank >= 2), matrix_transpose_needs_two_axes_or_more_not<S>>{},
                         to_spec<T, batch_of_matrices(x.batch, x.columns, x.rows)>());
  }

  template <class Region>
  static constexpr Kernel kernel = &matrix_transpose_kernel<Region>;

  template <class Grad>
  static auto pullback(const Grad& grad, const auto& /*out*/, const auto& /*x*/) {
    return make<MatrixTranspose>(Site{}, grad);
  }
};

}  // namespace detail

TYPEFLOW_UNARY_FUNCTION(matrix_transpose, detail::MatrixTranspose);

}  // namespace typeflow

namespace typeflow {
namespace detail {

template <class A, class B>
struct matmul_needs_MxK_times_KxN;
template <class A, class B>
struct matmul_batch_axes_do_not_broadcast;
/// Marks a shape in those messages.
template <class S>
struct transposed;

enum class TransposedOperand : std::uint8_t { a, b };

template <bool TransposeA, bool TransposeB>
struct MatMul;

/// The Method of a region with a MatMul at its root.
template <class Region>
class BatchedProduct;

template <bool TransposeA, bool TransposeB, class S, class A, class B>
class BatchedProduct<Fused<MatMul<TransposeA, TransposeB>, S, A, B>> {
  using T = typename S::dtype;
  static constexpr Matrices a{dims_of<typename A::shape>, TransposeA};
  static constexpr Matrices b{dims_of<typename B::shape>, TransposeB};
  static constexpr Matrices result{dims_of<typename S::shape>};
  static constexpr bool a_transposed = TransposeA != Oriented<A>::is_transposed;
  static constexpr bool b_transposed = TransposeB != Oriented<B>::is_transposed;

  /// Matrices that all meet the same right operand are one tall matrix.
  static constexpr bool is_stacked = b.batch.size() == 1 && !a_transposed;
  static constexpr std::size_t products = is_stacked ? 1 : result.batch.size();
  static constexpr std::size_t rows = is_stacked ? a.batch.size() * a.rows : a.rows;
  using Each = MatrixProduct<simd::Pack<T>, ProductShape{rows, a.columns, b.columns, a_transposed, b_transposed}>;

 public:
  static constexpr std::size_t scratch_bytes = Each::scratch_size * sizeof(T);

  static constexpr std::size_t instructions = pieces_of(S::shape::size * a.columns, simd::Pack<T>::lanes);
  static constexpr bool finishes_in_registers = Each::finishes_in_registers;

  [[gnu::always_inline]] static void run(const Arguments& arguments, T* output, T* scratch, auto epilogue, auto share) {
    constexpr bool divides_batch = products >= 8 || !is_worth_threads(instructions / products);
    for_each_vector<products, 1>(share_if<divides_batch>(share), [&](std::size_t i,
                                                                     auto) __attribute__((always_inline)) {
      Each::run(Oriented<A>::leaf::data(arguments) + matrix_for<typename A::shape, typename S::shape>(i),
                Oriented<B>::leaf::data(arguments) + matrix_for<typename B::shape, typename S::shape>(i),
                output + i * rows * b.columns, scratch, from_row(i * rows, epilogue), share_if<!divides_batch>(share));
    });
  }
};

/// (...,M,1) x (...,1,N) sums nothing. It is a product with broadcasting, and fuses as one.
struct OuterProduct : Multiply {
  static constexpr std::string_view name = "matmul";
};

template <bool TransposeA, bool TransposeB, class A, class B>
auto make_product(Site site, const A& a, const B& b) {
  constexpr Matrices left(dims_of<typename A::shape>, TransposeA);
  constexpr Matrices right(dims_of<typename B::shape>, TransposeB);
  if constexpr (left.columns == 1) {
    const OnBehalfOf caller(site);
    return make<OuterProduct>(Site{}, reshape_to<decltype(to_shape<batch_of_matrices(left.batch, left.rows, 1)>())>(a),
                              reshape_to<decltype(to_shape<batch_of_matrices(right.batch, 1, right.columns)>())>(b));
  } else {
    return make<MatMul<TransposeA, TransposeB>>(site, a, b);
  }
}

/// (...,M,K) x (...,K,N) -> (...,M,N), after the transpositions. The batch axes broadcast.
template <bool TransposeA, bool TransposeB>
struct MatMul : Product {
  static constexpr std::string_view name = "matmul";
  static constexpr Fusing fuses = Fusing::transposition;

  template <class T, class A, class U, class B>
  static constexpr auto infer(Spec<T, A>, Spec<U, B>) {
    using ShownA = std::conditional_t<TransposeA, transposed<A>, A>;
    using ShownB = std::conditional_t<TransposeB, transposed<B>, B>;
    constexpr Matrices a(dims_of<A>, TransposeA);
    constexpr Matrices b(dims_of<B>, TransposeB);
    constexpr Dims batch = broadcast({a.batch, b.batch});
    return first_refusal(
        SameDtype<Spec<T, A>, Spec<U, B>>{}, Numbers<T>{},
        Require<(A::rank >= 2 && B::rank >= 2 && a.columns == b.rows), matmul_needs_MxK_times_KxN<ShownA, ShownB>>{},
        Require<(stretches_to(a.batch, batch) && stretches_to(b.batch, batch)),
                matmul_batch_axes_do_not_broadcast<A, B>>{},
        to_spec<T, batch_of_matrices(batch, a.rows, b.columns)>());
  }

  template <class Region>
  using Method = BatchedProduct<Region>;

  template <class A, class B>
  static auto pullback(const auto& grad, const auto& /*out*/, const A& a, const B& b) {
    const auto for_a = [&] {
      if constexpr (TransposeA) return summed_product<typename A::shape, TransposeB, true>(b, grad);
      if constexpr (!TransposeA) return summed_product<typename A::shape, false, !TransposeB>(grad, b);
    };
    const auto for_b = [&] {
      if constexpr (TransposeB) return summed_product<typename B::shape, true, TransposeA>(grad, a);
      if constexpr (!TransposeB) return summed_product<typename B::shape, !TransposeA, false>(a, grad);
    };
    return std::tuple{for_a(), for_b()};
  }

 private:
  /// A product, summed over the batch axes that `To` was broadcast along.
  template <class To, bool TransposeX, bool TransposeY, class X, class Y>
  static auto summed_product(const X& x, const Y& y) {
    constexpr Matrices left(dims_of<typename X::shape>);
    constexpr Matrices right(dims_of<typename Y::shape>);
    if constexpr (To::rank == 2 && TransposeX && !TransposeY && left.batch.rank != 0 && left.batch == right.batch) {
      // The gradient of shared weights: the batch joins the depth, so no product for each matrix is ever stored.
      constexpr std::size_t depth = left.batch.size() * left.rows;
      return make<MatMul<true, false>>(Site{}, reshape_to<Shape<depth, left.columns>>(x),
                                       reshape_to<Shape<depth, right.columns>>(y));
    } else {
      return sum_to<To>(make_product<TransposeX, TransposeY>(Site{}, x, y));
    }
  }
};

template <TransposedOperand... Transposed>
struct MatMulWith {
  static constexpr bool a = ((Transposed == TransposedOperand::a) || ...);
  static constexpr bool b = ((Transposed == TransposedOperand::b) || ...);
  using type = MatMul<a, b>;
};

}  // namespace detail

/// Template arguments of `matmul`, which exchange the last two axes of an operand: `matmul<transpose_b>(q, k)`.
inline constexpr auto transpose_a = detail::TransposedOperand::a;
inline constexpr auto transpose_b = detail::TransposedOperand::b;

/// (...,M,K) x (...,K,N) -> (...,M,N). The batch axes broadcast, and integers wrap.
template <detail::TransposedOperand... Transposed, class A, class B>
  requires detail::accepts<typename detail::MatMulWith<Transposed...>::type, A, B>
auto matmul(const A& a, const B& b, detail::Site site = detail::Site::current()) {
  using With = detail::MatMulWith<Transposed...>;
  return detail::make_product<With::a, With::b>(site, a, b);
}
template <detail::TransposedOperand... Transposed, class A, class B>
auto matmul(const A&, const B&) -> detail::Mistake<typename detail::MatMulWith<Transposed...>::type, A, B>;

}  // namespace typeflow
// ---- typeflow/ops/linalg/solvers.hpp

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <tuple>

// ---- typeflow/kernels/factorization.hpp

#include <cmath>
#include <cstddef>
#include <utility>


// Dense solvers for small matrices. They are not blocked for the cache.
namespace typeflow::detail {

/// `target` -= `factor` * `source`, over `Length` elements.
template <class P, std::size_t Length, class T>
[[gnu::always_inline]] inline void subtract_multiple(T* target, T factor, const T* source) {
  for_each_vector<Length, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
    simd::store<Count>(target + i, simd::fma(P(-factor), simd::load<Count>(source + i), simd::load<Count>(target + i)));
  });
}

/// Replaces `b` (N,K) with the x of `a` x = `b`, by Gaussian elimination with partial pivoting, which spoils `a` (N,N).
/// Returns false if a pivot is zero.
template <class P, std::size_t N, std::size_t K, class T>
bool solve_in_place(T* a, T* b) {
  for (std::size_t step = 0; step != N; ++step) {
    std::size_t pivot = step;
    for (std::size_t row = step + 1; row < N; ++row) {
      const T candidate = a[row * N + step];
      if (std::abs(candidate) > std::abs(a[pivot * N + step]) || std::isnan(candidate)) pivot = row;
    }
    if (a[pivot * N + step] == 0) return false;
    if (pivot != step) {
      for (std::size_t i = 0; i != N; ++i) std::swap(a[pivot * N + i], a[step * N + i]);
      for (std::size_t i = 0; i != K; ++i) std::swap(b[pivot * K + i], b[step * K + i]);
    }
    for (std::size_t row = step + 1; row < N; ++row) {
      const T factor = a[row * N + step] / a[step * N + step];
      // Whole rows keep the length static. What this leaves below the diagonal is never read.
      subtract_multiple<P, N>(a + row * N, factor, a + step * N);
      subtract_multiple<P, K>(b + row * K, factor, b + step * K);
    }
  }
  for (std::size_t step = N; step-- != 0;) {
    for_each_vector<K, P::lanes>(
        [row = b + step * K, diagonal = P(a[step * N + step])]<std::size_t Count>(std::size_t i, Lanes<Count>) {
          simd::store<Count>(row + i, simd::load<Count>(row + i) / diagonal);
        });
    for (std::size_t row = 0; row != step; ++row) subtract_multiple<P, K>(b + row * K, a[row * N + step], b + step * K);
  }
  return true;
}

/// Writes the lower triangular `l` (N,N) with l l^T = `a`, reading only the lower triangle of `a`.
/// Returns false if `a` is not positive definite.
template <class P, std::size_t N, class T>
bool factor_cholesky(const T* a, T* l) {
  for (std::size_t row = 0; row != N; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      T rest = a[row * N + column];
      for (std::size_t k = 0; k != column; ++k) rest -= l[row * N + k] * l[column * N + k];
      if (column == row && !(rest > 0)) return false;
      l[row * N + column] = column == row ? std::sqrt(rest) : rest / l[column * N + column];
    }
    for (std::size_t column = row + 1; column < N; ++column) l[row * N + column] = 0;
  }
  return true;
}

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

template <class Matrix, class RightSide>
struct matrix_solve_needs_NxN_and_NxK;
template <class Matrix, class RightSide>
struct matrix_solve_batch_axes_do_not_broadcast;
template <class Given>
struct cholesky_needs_square_matrices_not;

/// (...,N,N), (...,N,K) -> (...,N,K). The batch axes broadcast.
struct MatrixSolve : Computed {
  static constexpr std::string_view name = "matrix_solve";
  static constexpr bool is_effect = true;

  template <class T, class A, class U, class B>
  static constexpr auto infer(Spec<T, A>, Spec<U, B>) {
    constexpr Matrices a(dims_of<A>);
    constexpr Matrices b(dims_of<B>);
    constexpr Dims batch = broadcast({a.batch, b.batch});
    return first_refusal(SameDtype<Spec<T, A>, Spec<U, B>>{}, Floats<T>{},
                         Require<(A::rank >= 2 && B::rank >= 2 && a.rows == a.columns && a.rows == b.rows),
                                 matrix_solve_needs_NxN_and_NxK<A, B>>{},
                         Require<(stretches_to(a.batch, batch) && stretches_to(b.batch, batch)),
                                 matrix_solve_batch_axes_do_not_broadcast<A, B>>{},
                         to_spec<T, batch_of_matrices(batch, b.rows, b.columns)>());
  }

  template <class Region>
  struct Solver;
  template <class S, class A, class B>
  struct Solver<Fused<MatrixSolve, S, A, B>> {
    using T = typename S::dtype;
    static constexpr std::size_t n = Matrices(dims_of<typename B::shape>).rows;
    static constexpr std::size_t k = Matrices(dims_of<typename B::shape>).columns;

    static void run([[maybe_unused]] const Arguments& arguments) {
      if constexpr (S::shape::size != 0) {
        T* const matrix = arguments.get<T>(3);
        for (std::size_t i = 0; i != S::shape::size / (n * k); ++i) {
          T* const solution = arguments.get<T>(2) + i * n * k;
          std::copy_n(A::data(arguments) + matrix_for<typename A::shape, typename S::shape>(i), n * n, matrix);
          std::copy_n(B::data(arguments) + matrix_for<typename B::shape, typename S::shape>(i), n * k, solution);
          if (!solve_in_place<simd::Pack<T>, n, k>(matrix, solution)) {
            fail_at(*arguments.origin, {"Input matrix is not invertible (matrix ", Decimal(i),
                                        " of the batch). Adding a small multiple of tf::eye may help."});
          }
        }
      }
    }
  };

  template <class Region>
  static constexpr Kernel kernel = &Solver<Region>::run;
  template <class Region>
  static constexpr std::size_t scratch_bytes = Solver<Region>::n * Solver<Region>::n * sizeof(typename Region::dtype);

  template <class A, class B>
  static auto pullback(const auto& grad, const auto& out, const A& a, const B&) {
    const auto for_b = make<MatrixSolve>(Site{}, matrix_transpose(a), grad);
    return std::tuple{-sum_to<typename A::shape>(matmul<transpose_b>(for_b, out)), sum_to<typename B::shape>(for_b)};
  }
};

/// (...,N,N) -> (...,N,N)
struct Cholesky : Computed {
  static constexpr std::string_view name = "cholesky";
  static constexpr bool is_effect = true;

  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    constexpr Matrices a(dims_of<S>);
    return first_refusal(Floats<T>{},
                         Require<(S::rank >= 2 && a.rows == a.columns), cholesky_needs_square_matrices_not<S>>{}, x);
  }

  template <class Region>
  static void run(const Arguments& arguments) {
    using T = typename Region::dtype;
    constexpr Matrices a(dims_of<typename Region::shape>);
    constexpr std::size_t n = a.rows;
    constexpr std::size_t count = a.batch.size();
    for (std::size_t i = 0; i != count; ++i) {
      if (!factor_cholesky<simd::Pack<T>, n>(arguments.get<const T>(0) + i * n * n, arguments.get<T>(1) + i * n * n)) {
        fail_at(*arguments.origin, {"Input matrix is not positive definite (matrix ", Decimal(i),
                                    " of the batch). Adding a small multiple of tf::eye may help."});
      }
    }
  }

  template <class Region>
  static constexpr Kernel kernel = &run<Region>;

  /// The symmetric part of L^-T M L^-1, where M is the lower triangle of L^T grad with its diagonal halved. As in
  /// TensorFlow, the operand counts as symmetric.
  template <class L>
  static auto pullback(const auto& grad, const L& out, const auto& /*a*/) {
    using T = typename L::dtype;
    constexpr std::size_t n = Matrices(dims_of<typename L::shape>).rows;
    Array<T, n, n> weights;
    for (std::size_t row = 0; row != n; ++row) {
      std::fill_n(weights.data() + row * n, row, T{0.5});
      weights.data()[row * n + row] = T{0.25};
    }
    const auto upper = matrix_transpose(out);
    const auto left = make<MatrixSolve>(Site{}, upper, matmul<transpose_a>(out, grad) * constant(weights));
    const auto half = make<MatrixSolve>(Site{}, upper, matrix_transpose(left));
    return half + matrix_transpose(half);
  }
};

}  // namespace detail

/// The x of `matrix` x = `rhs`, by elimination with partial pivoting. A pivot of exactly zero is an Error.
TYPEFLOW_BINARY_FUNCTION(matrix_solve, detail::MatrixSolve);

/// The lower triangular L with L L^T = x, from the lower triangle of x. It is an Error if x is not positive definite.
TYPEFLOW_UNARY_FUNCTION(cholesky, detail::Cholesky);

}  // namespace typeflow
// ---- typeflow/ops/nn/losses.hpp

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>

// ---- typeflow/kernels/rows.hpp

#include <algorithm>
#include <cstddef>
#include <type_traits>


// Kernels that pass over each row of the last axis several times, while it is in the nearest cache. Their readers
// capture Packs by reference: g++ copies a closure that holds one through the stack, and stalls on it.
namespace typeflow::detail {

/// What such kernels share. The rows are those of operand `Main`.
template <class Region, std::size_t Main = 0>
struct RowKernel {
  using S = typename RegionOperand<Region, Main>::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;

  static constexpr std::size_t length = S::extents.back();
  static constexpr std::size_t count = simd::register_bytes / Region::widest;
  /// Fused operations are computed once, and not in each pass.
  static constexpr bool is_fused = !requires { &RegionOperand<Region, Main>::data; };

  template <std::size_t Operand>
  [[gnu::always_inline]] static auto reader(const Arguments& arguments, std::size_t start) {
    return RegionOperand<Region, Operand>::template reader<S, Region::widest>(arguments, start);
  }

  /// The reduction of a row, in every lane.
  template <class R>
  [[gnu::always_inline]] static P fold(const auto& read) {
    return across_lanes<R, length>(fold_along_row<R, P, length, count>(read));
  }

  /// A reader that also leaves what it reads in `target`.
  [[gnu::always_inline]] static auto saving(T* target, auto read) {
    return [=]<std::size_t Count>(std::size_t column, Lanes<Count> lanes) __attribute__((always_inline)) {
      const P value = read(column, lanes);
      simd::store<Count>(target + column, value);
      return value;
    };
  }

  template <std::size_t Cost = 1>
  [[gnu::always_inline]] static void write(T* target, const auto& read) {
    map_row<length, count, Cost>(
        Alone{}, [&](std::size_t column, auto lanes) { return read(column, lanes); }, memory_writer(target));
  }

  /// A reader that costs only a load: it reads a register, the operand's memory, or a copy made in `spare`.
  [[gnu::always_inline]] static auto settled(T* spare, auto read, auto is_costly) {
    if constexpr (length <= count) {
      return [value = read(0, Lanes<length>{})](std::size_t, auto) __attribute__((always_inline)) { return value; };
    } else if constexpr (is_costly) {
      for_each_vector<length, count>(saving(spare, read));
      return memory_reader(spare);
    } else {
      return read;
    }
  }

  [[gnu::always_inline]] static auto main_row(const Arguments& arguments, std::size_t start, T* spare) {
    return settled(spare, reader<Main>(arguments, start), std::bool_constant<is_fused>{});
  }

  /// The maximum, which is subtracted so that no exponential overflows. A NaN spreads later, through their sum.
  [[gnu::always_inline]] static P peak_of(const auto& x) { return fold<MaximizingNumbers>(x); }

  /// Calls `use` with a reader of the row's log-softmax.
  [[gnu::always_inline]] static void with_log_softmax(const auto& x, auto use) {
    const P peak = peak_of(x);
    const P log_sum = simd::log(
        fold<Summing>([&](std::size_t column, auto lanes) { return simd::exp_of_negative(x(column, lanes) - peak); }));
    use([&](std::size_t column, auto lanes) { return x(column, lanes) - peak - log_sum; });
  }
};

template <class Region>
TYPEFLOW_INTERLEAVED void softmax_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region>;
  if constexpr (Row::S::size != 0) {
    auto* row = arguments.get<typename Row::T>(Region::leaves);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length, row += Row::length) {
      const auto x = Row::main_row(arguments, start, row);
      const auto peak = Row::peak_of(x);
      const auto power = [&](std::size_t column, auto lanes) { return simd::exp_of_negative(x(column, lanes) - peak); };
      const auto write_scaled = [row](const auto& read, auto sum) {
        const auto scale = 1 / sum;
        Row::write(row, [&](std::size_t column, auto lanes) { return read(column, lanes) * scale; });
      };
      if constexpr (Row::length <= Row::count) {
        const auto held = Row::settled(row, power, std::true_type{});
        write_scaled(held, Row::template fold<Summing>(held));
      } else {
        Row::template write<transcendental_cost>(row, power);
        write_scaled(memory_reader(row), Row::template fold<Summing>(memory_reader(row)));
      }
    }
  }
}

template <class Region>
TYPEFLOW_INTERLEAVED void log_softmax_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region>;
  if constexpr (Row::S::size != 0) {
    auto* row = arguments.get<typename Row::T>(Region::leaves);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length, row += Row::length) {
      Row::with_log_softmax(Row::main_row(arguments, start, row), [row](const auto& logs) { Row::write(row, logs); });
    }
  }
}

/// The operands are labels and logits, and the scratch memory holds one row. A class whose label is 0 adds nothing,
/// even where its logit is -inf.
template <class Region>
TYPEFLOW_INTERLEAVED void cross_entropy_kernel([[maybe_unused]] const Arguments& arguments) {
  using Row = RowKernel<Region, 1>;
  if constexpr (Row::S::size != 0) {
    auto* loss = arguments.get<typename Row::T>(Region::leaves);
    auto* const spare = arguments.get<typename Row::T>(Region::leaves + 1);
    for (std::size_t start = 0; start != Row::S::size; start += Row::length) {
      const auto labels = Row::template reader<0>(arguments, start);
      Row::with_log_softmax(Row::main_row(arguments, start, spare), [&](const auto& logs) {
        *loss++ = Row::template fold<Summing>([&](std::size_t column, auto lanes) {
          const auto label = labels(column, lanes);
          return simd::select(label != 0, -label * logs(column, lanes), 0);
        })[0];
      });
    }
  }
}

/// The operands are x, gain, bias and epsilon. The variance takes a pass of its own, so a large mean costs no accuracy.
template <class Region>
class LayerNormKernel {
  using Row = RowKernel<Region>;
  using T = typename Row::T;
  using P = typename Row::P;
  static constexpr std::size_t length = Row::length;

 public:
  [[gnu::flatten]] static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Row::S::size != 0) {
      // Each pass ends in a long chain of dependent instructions. Those of the rows in a group overlap.
      constexpr std::size_t group = std::clamp<std::size_t>(group_bytes / (length * sizeof(T)), 1, 8);
      for_each_vector<Row::S::size / length, group>(
          [&](std::size_t row, auto rows) { normalize<rows>(arguments, row * length); });
    }
  }

 private:
  /// The input and the output of a group both stay in the nearest cache.
  static constexpr std::size_t group_bytes = 6U << 10U;

  [[gnu::always_inline]] static P mean_of(const auto& read) { return Row::template fold<Summing>(read) / length; }

  template <std::size_t Rows>
  [[gnu::always_inline]] static void normalize(const Arguments& arguments, std::size_t start) {
    T* const output = arguments.get<T>(Region::leaves) + start;
    const auto operand = [&](std::size_t row) { return Row::template reader<0>(arguments, start + row * length); };
    // A fused operand waits in the output.
    const T* const first = Row::is_fused ? output : arguments.get<const T>(0) + start;
    const auto input = [first](std::size_t row) { return memory_reader(first + row * length); };

    P means[Rows];
#pragma GCC unroll 1
    for (std::size_t row = 0; row != Rows; ++row) {
      means[row] = Row::is_fused ? mean_of(Row::saving(output + row * length, operand(row))) : mean_of(operand(row));
    }

    P scales[Rows];
    const P epsilon = Row::template reader<3>(arguments, 0)(0, Lanes<1>{});
#pragma GCC unroll 1
    for (std::size_t row = 0; row != Rows; ++row) {
      const P variance = mean_of([&](std::size_t column, auto lanes) {
        // This pass finds its row in the nearest cache, which leaves time to bring the output's there.
        __builtin_prefetch(output + row * length + column, 1);
        const P deviation = input(row)(column, lanes) - means[row];
        return deviation * deviation;
      });
      scales[row] = 1 / simd::sqrt(variance + epsilon);
    }

    // The rows of a group share each load of the gain and the bias.
    const auto gain = Row::template reader<1>(arguments, 0);
    const auto bias = Row::template reader<2>(arguments, 0);
    for_each_vector<length, Row::count>([&]<std::size_t Count>(std::size_t column, Lanes<Count> lanes) {
      const P factor = gain(column, lanes);
      const P offset = bias(column, lanes);
      P results[Rows];
      for_each_register<Rows>([&](std::size_t row) {
        results[row] = simd::fma((input(row)(column, lanes) - means[row]) * scales[row], factor, offset);
      });
      for_each_register<Rows>(
          [&](std::size_t row) { simd::store<Count>(output + row * length + column, results[row]); });
    });
  }
};

}  // namespace typeflow::detail
// ---- typeflow/ops/nn/softmax.hpp

#include <string_view>

// ---- typeflow/ops/reductions/extremes.hpp

#include <cstdint>


// The maximum and the minimum, through which NaN propagates, and the reductions that are built on them.
namespace typeflow {
namespace detail {

template <class R, AxisSet Axes, class To>
struct ReduceToExtreme : Reduce<R, Axes, To> {
  /// Elements that tie share the gradient equally.
  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X& x) {
    const auto winners = cast<typename X::dtype>(equal(x, lined_up<Axes, X>(out)));
    return winners * (lined_up<Axes, X>(grad) / reduce_keeping<ReduceSum, Axes>(winners));
  }
};

template <AxisSet Axes, class To>
struct ReduceMax : ReduceToExtreme<Maximizing, Axes, To> {};

template <AxisSet Axes, class To>
struct ReduceMin : ReduceToExtreme<Minimizing, Axes, To> {};

/// All is the least of some bools, and any the greatest.
template <template <AxisSet, class> class Op>
struct OverBools {
  template <class T>
  using Domain = Bools<T>;
  template <AxisSet Axes, class To>
  static auto reduce(const auto& x) {
    return cast<bool>(make<Op<Axes, To>>(Site{}, cast<std::uint8_t>(x)));
  }
};

/// A finite maximum is taken out first, so that nothing overflows. The result does not depend on it.
struct LogSumExp {
  template <class T>
  using Domain = Floats<T>;
  template <AxisSet Axes, class To>
  static auto reduce(const auto& x) {
    const auto peak = reduce_keeping<ReduceMax, Axes>(x);
    const auto shift = stop_gradient(where(is_finite(peak), peak, 0));
    return log(make<ReduceSum<Axes, To>>(Site{}, exp(x - shift))) + reshape_to<To>(shift);
  }
};

}  // namespace detail

TYPEFLOW_REDUCTION(reduce_max, detail::ByPrimitive<detail::ReduceMax>);
TYPEFLOW_REDUCTION(reduce_min, detail::ByPrimitive<detail::ReduceMin>);
TYPEFLOW_REDUCTION(reduce_all, detail::OverBools<detail::ReduceMin>);
TYPEFLOW_REDUCTION(reduce_any, detail::OverBools<detail::ReduceMax>);
TYPEFLOW_REDUCTION(reduce_logsumexp, detail::LogSumExp);

}  // namespace typeflow

namespace typeflow {
namespace detail {

/// The base of a primitive that maps each row of its first operand to a row.
struct RowByRow : Computed {
  static constexpr Fusing fuses = Fusing::elementwise;
  static constexpr auto infer(auto x, auto...) { return x; }
};

template <class X>
inline constexpr AxisSet last_axis = one_axis<typename X::shape, -1>;

/// `x` less its maximum, which changes neither a softmax nor its derivatives.
template <AxisSet Axes>
auto less_maximum(const auto& x) {
  return x - stop_gradient(reduce_keeping<ReduceMax, Axes>(x));
}

struct Softmax : RowByRow {
  static constexpr std::string_view name = "softmax";
  template <class Region>
  static constexpr Kernel kernel = &softmax_kernel<Region>;

  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X&) {
    return (grad - reduce_keeping<ReduceSum, last_axis<X>>(grad * out)) * out;
  }
  template <AxisSet Axes>
  static auto spelled_out(const auto& x) {
    const auto powers = exp(less_maximum<Axes>(x));
    return powers / reduce_keeping<ReduceSum, Axes>(powers);
  }
};

struct LogSoftmax : RowByRow {
  static constexpr std::string_view name = "log_softmax";
  template <class Region>
  static constexpr Kernel kernel = &log_softmax_kernel<Region>;

  template <class X>
  static auto pullback(const auto& grad, const auto& out, const X&) {
    return grad - reduce_keeping<ReduceSum, last_axis<X>>(grad) * exp(out);
  }
  template <AxisSet Axes>
  static auto spelled_out(const auto& x) {
    const auto shifted = less_maximum<Axes>(x);
    return shifted - log(reduce_keeping<ReduceSum, Axes>(exp(shifted)));
  }
};

/// `Op` has a kernel for the last axis, and is spelled out for the others.
template <class Op, int Axis>
struct NormalizedAlong : Composite {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    return first_refusal(Floats<T>{}, ValidAxis<S, Axis>{}, x);
  }
  template <class X>
  static auto compose(const X& x) {
    constexpr AxisSet axes = one_axis<typename X::shape, Axis>;
    if constexpr (axes == last_axis<X>) {
      return make<Op>(Site{}, x);
    } else {
      return Op::template spelled_out<axes>(x);
    }
  }
};

}  // namespace detail

namespace nn {

template <int Axis = -1, class X>
  requires detail::accepts<detail::NormalizedAlong<detail::Softmax, Axis>, X>
auto softmax(const X& logits, detail::Site site = detail::Site::current()) {
  return detail::make<detail::NormalizedAlong<detail::Softmax, Axis>>(site, logits);
}
template <int Axis = -1, class X>
auto softmax(const X&) -> detail::Mistake<detail::NormalizedAlong<detail::Softmax, Axis>, X>;

template <int Axis = -1, class X>
  requires detail::accepts<detail::NormalizedAlong<detail::LogSoftmax, Axis>, X>
auto log_softmax(const X& logits, detail::Site site = detail::Site::current()) {
  return detail::make<detail::NormalizedAlong<detail::LogSoftmax, Axis>>(site, logits);
}
template <int Axis = -1, class X>
auto log_softmax(const X&) -> detail::Mistake<detail::NormalizedAlong<detail::LogSoftmax, Axis>, X>;

}  // namespace nn
}  // namespace typeflow

// Labels come first. They never broadcast: (N) against (N,1) would silently compare every pair.
namespace typeflow {
namespace detail {

template <class Labels, class Predictions>
struct labels_and_predictions_need_equal_shapes;
template <class Labels, class Logits>
struct sparse_labels_need_the_shape_of_logits_less_its_last_axis;
template <class Given>
struct logits_need_a_last_axis_of_classes;

template <class Labels, class X>
constexpr auto check_labels() {
  using S = typename X::shape;
  return first_refusal(SameDtype<Labels, X>{}, Floats<typename X::dtype>{},
                       Require<std::same_as<typename Labels::shape, S>,
                               labels_and_predictions_need_equal_shapes<typename Labels::shape, S>>{});
}

/// (..., Classes) -> (...)
template <class T, class S>
constexpr auto loss_for_each_row(Spec<T, S>) {
  constexpr bool has_classes = S::rank != 0 && only_axes(dims_of<S>, one_axis<S, -1>).size() != 0;
  return first_refusal(Floats<T>{}, Require<has_classes, logits_need_a_last_axis_of_classes<S>>{},
                       to_spec<T, only_axes(dims_of<S>, ~one_axis<S, -1>)>());
}

struct SoftmaxCrossEntropy : Computed {
  static constexpr std::string_view name = "softmax_cross_entropy_with_logits";
  static constexpr Fusing fuses = Fusing::elementwise;

  template <class Labels, class Logits>
  static constexpr auto infer(Labels, Logits logits) {
    return first_refusal(check_labels<Labels, Logits>(), loss_for_each_row(logits));
  }
  template <class Region>
  static constexpr Kernel kernel = &cross_entropy_kernel<Region>;
  template <class Region>
  static constexpr std::size_t scratch_bytes = RowKernel<Region, 1>::length * sizeof(typename Region::dtype);

  /// As in TensorFlow, each row of labels is taken to add up to 1. The loss itself is not needed.
  template <class Logits>
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& labels, const Logits& logits) {
    const auto weight = lined_up<last_axis<Logits>, Logits>(grad);
    return std::tuple{-(weight * nn::log_softmax(logits)), weight * (nn::softmax(logits) - labels)};
  }
};

struct SparseSoftmaxCrossEntropy : Composite {
  static constexpr std::string_view name = "sparse_softmax_cross_entropy_with_logits";
  static constexpr bool shares_dtype(std::size_t /*operand*/) { return false; }

  template <class Index, class Labels, class T, class S>
  static constexpr auto infer(Spec<Index, Labels>, Spec<T, S> logits) {
    return first_refusal(Integers<Index>{}, Require < dims_of<Labels> == only_axes(dims_of<S>, ~one_axis<S, -1>),
                         sparse_labels_need_the_shape_of_logits_less_its_last_axis < Labels, S >> {},
                         loss_for_each_row(logits));
  }

  template <class Labels, class Logits>
  static auto compose(const Labels& labels, const Logits& logits) {
    constexpr std::size_t classes = Logits::shape::extents.back();
    const auto checked =
        make<Locate<SparseSoftmaxCrossEntropy, Shape<classes>, 1, typename Labels::shape>>(Site{}, labels);
    return make<SoftmaxCrossEntropy>(Site{}, cast<typename Logits::dtype>(hot_places<classes, -1>(checked)), logits);
  }

  template <class Classes, class Labels>
  static std::string complaint(const auto* labels, std::size_t bad, std::size_t /*depth*/) {
    constexpr std::size_t shown = std::min<std::size_t>(Labels::size, 64);
    return join({"Received a label value of ", Decimal(labels[bad]), " which is outside the valid range of [0, ",
                 Decimal(Classes::size), ").  Label values: ", listed(labels, shown, " "),
                 shown < Labels::size ? "..." : ""});
  }
};

/// A primitive, since a composition of kinked parts would have the wrong slope at 0.
struct SigmoidCrossEntropy : Transcendental {
  static constexpr std::string_view name = "sigmoid_cross_entropy_with_logits";

  template <class Labels, class Logits>
  static constexpr auto infer(Labels, Logits logits) {
    return first_refusal(check_labels<Labels, Logits>(), logits);
  }
  static auto apply(auto labels, auto logits) {
    return Relu::apply(logits) - Multiply::apply(logits, labels) +
           simd::log1p(simd::exp_of_negative(-simd::abs(logits)));
  }
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& labels, const auto& logits) {
    return std::tuple{-(grad * logits), grad * (sigmoid(logits) - labels)};
  }
};

struct MeanSquaredError : Composite {
  template <class Labels, class X>
  static constexpr auto infer(Labels, X) {
    return first_refusal(check_labels<Labels, X>(), Spec<typename X::dtype, Shape<>>{});
  }
  /// No elements give 0, not NaN.
  template <class X>
  static auto compose(const auto& labels, const X& predictions) {
    if constexpr (X::shape::size == 0) {
      return reduce_sum(squared_difference(predictions, labels));
    } else {
      return reduce_mean(squared_difference(predictions, labels));
    }
  }
};

struct L2Loss : Composite {
  template <class X>
  static constexpr auto infer(X) {
    return first_refusal(Floats<typename X::dtype>{}, Spec<typename X::dtype, Shape<>>{});
  }
  static auto compose(const auto& x) { return reduce_sum(square(x)) * 0.5; }
};

}  // namespace detail

namespace nn {

/// labels (..., Classes), logits (..., Classes) -> (...). Both names give labels a gradient, as in TensorFlow 2.
TYPEFLOW_BINARY_FUNCTION(softmax_cross_entropy_with_logits, detail::SoftmaxCrossEntropy);
TYPEFLOW_BINARY_FUNCTION(softmax_cross_entropy_with_logits_v2, detail::SoftmaxCrossEntropy);
/// integer labels (...), logits (..., Classes) -> (...)
TYPEFLOW_BINARY_FUNCTION(sparse_softmax_cross_entropy_with_logits, detail::SparseSoftmaxCrossEntropy);
/// labels (S), logits (S) -> (S)
TYPEFLOW_BINARY_FUNCTION(sigmoid_cross_entropy_with_logits, detail::SigmoidCrossEntropy);
/// Half the sum of the squares.
TYPEFLOW_UNARY_FUNCTION(l2_loss, detail::L2Loss);

}  // namespace nn

namespace losses {

/// labels (S), predictions (S) -> ()
TYPEFLOW_BINARY_FUNCTION(mean_squared_error, detail::MeanSquaredError);

}  // namespace losses
}  // namespace typeflow
// ---- typeflow/ops/nn/normalization.hpp

#include <concepts>
#include <string_view>
#include <tuple>


namespace typeflow {
namespace detail {

template <class Given, class... Vectors>
struct needs_vectors_as_long_as_the_last_axis;

template <class X, class... Vectors>
constexpr auto check_row_vectors() {
  using S = typename X::shape;
  constexpr bool fit =
      S::rank != 0 && ((dims_of<typename Vectors::shape> == only_axes(dims_of<S>, last_axis<X>)) && ...);
  return first_refusal(SameDtype<X, Vectors...>{},
                       Require<fit, needs_vectors_as_long_as_the_last_axis<S, typename Vectors::shape...>>{});
}

struct BiasAdd : Composite {
  template <class X, class Bias>
  static constexpr auto infer(X x, Bias) {
    return first_refusal(check_row_vectors<X, Bias>(), Numbers<typename X::dtype>{}, x);
  }
  static auto compose(const auto& x, const auto& bias) { return x + bias; }
};

struct Moments {
  template <class T>
  using Domain = Floats<T>;
  template <AxisSet Axes, class To>
  static auto reduce(const auto& x) {
    const auto mean = reduce_keeping<ReduceMean, Axes>(x);
    return std::tuple{reshape_to<To>(mean), make<ReduceMean<Axes, To>>(Site{}, squared_difference(x, mean))};
  }
};

struct LayerNormalize : RowByRow {
  static constexpr std::string_view name = "layer_norm";

  template <class X, class Gain, class Bias>
  static constexpr auto infer(X x, Gain, Bias, auto... /*epsilon*/) {
    return first_refusal(check_row_vectors<X, Gain, Bias>(), Floats<typename X::dtype>{}, x);
  }
  template <class Region>
  static constexpr Kernel kernel = &LayerNormKernel<Region>::run;

  template <class X, class Gain>
  static auto pullback(const auto& grad, const auto& /*out*/, const X& x, const Gain& gain, const auto& /*bias*/,
                       const auto& epsilon) {
    const auto mean = [](const auto& rows) { return reduce_keeping<ReduceMean, last_axis<X>>(rows); };
    const auto centred = x - mean(x);
    const auto scale = rsqrt(mean(square(centred)) + epsilon);
    const auto normalized = centred * scale;
    const auto pull = grad * gain;
    return std::tuple{scale * (pull - mean(pull) - normalized * mean(pull * normalized)),
                      sum_to<typename Gain::shape>(grad * normalized), sum_to<typename Gain::shape>(grad),
                      NoGradient{}};
  }
};

}  // namespace detail

namespace nn {

/// (..., N), (N) -> (..., N)
TYPEFLOW_BINARY_FUNCTION(bias_add, detail::BiasAdd);

/// A std::tuple of the mean and the variance, which is not corrected for bias.
TYPEFLOW_REDUCTION(moments, detail::Moments);

struct LayerNormOptions {
  double epsilon = 1e-5;
};

/// (..., N), (N), (N) -> (..., N): `(x - mean) / sqrt(variance + epsilon) * gain + bias`, over each row.
template <class X, class Gain, class Bias>
  requires detail::accepts<detail::LayerNormalize, X, Gain, Bias>
auto layer_norm(const X& x, const Gain& gain, const Bias& bias, LayerNormOptions options = {},
                detail::Site site = detail::Site::current()) {
  return detail::make<detail::LayerNormalize>(site, x, gain, bias, static_cast<typename X::dtype>(options.epsilon));
}
template <class X, class Gain, class Bias>
auto layer_norm(const X&, const Gain&, const Bias&, LayerNormOptions = {})
    -> detail::Mistake<detail::LayerNormalize, X, Gain, Bias>;

}  // namespace nn
}  // namespace typeflow
// ---- typeflow/ops/random/distributions.hpp

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

// ---- typeflow/ops/random/draw.hpp

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>


// The one random primitive. Each number is a hash of the node's key, the run and the element's index, so a seed gives
// the same numbers on every machine and instruction set. They are not TensorFlow's numbers.
namespace typeflow::detail {

template <class T>
void fill_unit(T* output, std::size_t size, Digest key) {
  constexpr int digits = std::numeric_limits<T>::digits;
  constexpr T scale = 1 / static_cast<T>(std::uint64_t{1} << digits);
  for (std::size_t i = 0; i != size; ++i)
    output[i] = static_cast<T>(static_cast<std::int64_t>(key.then(i).low >> (64 - digits))) * scale;
}

struct RandomKey : Payload {
  Digest key;
};

/// Uniform in [0, 1). Each Session counts the node's draws, so a new Session repeats the sequence.
template <class S>
struct RandomUnit : Operation {
  static constexpr std::string_view name = "random";
  static constexpr bool is_effect = true;
  static constexpr S infer() { return {}; }

  struct Generator {
    Digest key;
    std::uint64_t* draws;
  };

  static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    auto& generator = draft.plan.records.make<Generator>();
    generator = {task.node->as<RandomKey>().key, &draft.state.of(*task.node).count};
    generator.key.high ^= draft.state.random_stream;
    draft.emit(task, &draw, {task.value}).step.arguments.context = &generator;
  }

  static void draw(const Arguments& arguments) {
    const auto& generator = *static_cast<const Generator*>(arguments.context);
    fill_unit(arguments.get<typename S::dtype>(0), S::shape::size, generator.key.then((*generator.draws)++));
  }
};

template <class T, class S>
auto random_unit(Digest key) {
  auto unit = build<RandomUnit<Spec<T, S>>>(Site{});
  attach<RandomKey>(*unit.node_).key = key;
  random_nodes().add(unit.node_);
  return unit;
}

}  // namespace typeflow::detail
// ---- typeflow/ops/random/seed.hpp

#include <atomic>
#include <cstdint>
#include <ctime>
#include <optional>


namespace typeflow {
namespace detail_global {

using Seed = std::optional<std::int64_t>;

/// Where a node with no seed of its own gets a key.
class [[gnu::visibility("default")]] KeySource {
 public:
  static KeySource& instance() {
    static KeySource source;
    return source;
  }

  void restart(std::uint64_t seed) { next_ = detail::Digest{}.then(seed).high; }

  detail::Digest key_for(Seed seed) {
    return seed ? detail::Digest{}.then(static_cast<std::uint64_t>(*seed)) : detail::Digest{1, 1}.then(next_++);
  }

 private:
  KeySource() {
    std::timespec now{};
    std::timespec_get(&now, TIME_UTC);
    restart(static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec) ^
            reinterpret_cast<std::uintptr_t>(this));
  }

  std::atomic<std::uint64_t> next_{0};
};

}  // namespace detail_global

/// Random nodes that are built after this, with no seed of their own, draw the same numbers in every run of the
/// program.
inline void set_random_seed(std::int64_t seed) {
  detail::KeySource::instance().restart(static_cast<std::uint64_t>(seed));
}

}  // namespace typeflow

// Each is a node with one value a run, so `r - r` is zero.
namespace typeflow {

struct UniformOptions {
  double minval = 0;
  /// Never drawn.
  double maxval = 1;
  detail::Seed seed{};
};

struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  detail::Seed seed{};
};

namespace detail {

/// From [0, 1) to the standard normal distribution within two deviations, by inverting its CDF. Newton's method on erf
/// comes from the inside and never overshoots, since erf is concave there.
struct TruncatedQuantile : Transcendental {
  static constexpr std::string_view name = "truncated_normal";
  static constexpr double root_two = 1.4142135623730950488;
  static constexpr double half_root_pi = 0.88622692545275801365;
  static constexpr double mass_within_two = 0.95449973610364158560;

  static auto apply(auto unit) {
    const auto target = (2 * unit - 1) * mass_within_two;
    auto x = target * half_root_pi;
    for (int step = 0; step < 7; ++step) x += (target - simd::erf(x)) * half_root_pi * simd::exp(x * x);
    return simd::at_least(simd::at_most(x * root_two, 2), -2);
  }
};

template <class T>
concept random_integer = std::integral<T> && dtype<T> && !std::same_as<T, bool>;

}  // namespace detail

template <std::floating_point T = float, std::size_t... Extents>
auto random_uniform(UniformOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto unit = detail::random_unit<T, Shape<Extents...>>(detail::KeySource::instance().key_for(options.seed));
  // Rounding could otherwise reach the bound, or pass it.
  const auto first = static_cast<T>(options.minval);
  const T last = std::nextafter(static_cast<T>(options.maxval), first);
  const auto drawn = options.minval + unit * (options.maxval - options.minval);
  return clip_by_value(drawn, std::fmin(first, last), std::fmax(first, last));
}

template <detail::random_integer T, std::size_t... Extents>
auto random_uniform(UniformOptions options, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  if (options.minval >= options.maxval)
    detail::fail_at({"random_uniform", {}, site}, {"on integers, minval must be less than maxval"});
  return cast<T>(floor(random_uniform<double, Extents...>(options)));
}

/// By the Box-Muller transform.
template <std::floating_point T = float, std::size_t... Extents>
auto random_normal(NormalOptions options = {}, detail::Site site = detail::Site::current()) {
  constexpr double two_pi = 6.2831853071795864769;
  const detail::OnBehalfOf caller(site);
  const detail::Digest key = detail::KeySource::instance().key_for(options.seed);
  const auto radius = sqrt(-2 * log(1 - detail::random_unit<T, Shape<Extents...>>(key.then(0))));
  return options.mean + options.stddev * radius * cos(two_pi * detail::random_unit<T, Shape<Extents...>>(key.then(1)));
}

/// A normal distribution less whatever lies beyond two deviations.
template <std::floating_point T = float, std::size_t... Extents>
auto truncated_normal(NormalOptions options = {}, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto unit = detail::random_unit<T, Shape<Extents...>>(detail::KeySource::instance().key_for(options.seed));
  return options.mean + options.stddev * detail::make<detail::TruncatedQuantile>(site, unit);
}

}  // namespace typeflow
// ---- typeflow/ops/random/dropout.hpp

#include <optional>


namespace typeflow {
namespace detail {

template <class Given>
struct keep_prob_must_be_a_scalar_not;

struct DropoutRule : Operation {
  template <class X, class Keep>
  static constexpr auto infer(X x, Keep) {
    return first_refusal(Floats<typename X::dtype>{}, SameDtype<X, Keep>{}, Require < Keep::shape::rank == 0,
                         keep_prob_must_be_a_scalar_not < typename Keep::shape >> {}, x);
  }
};

template <class X, class Keep>
auto drop(const X& x, const Keep& keep_prob, Digest key) {
  const auto mask = [&](const auto& unit) { return where(unit < keep_prob, x / keep_prob, 0); };
  if constexpr (array<X> && array<Keep>) {
    X unit{Uninitialized{}};
    fill_unit(unit.data(), unit.size(), key);
    return mask(unit);
  } else {
    return mask(random_unit<typename X::dtype, typename X::shape>(key));
  }
}

}  // namespace detail

namespace nn {

/// Give `keep_prob` or `rate`, which is one minus it.
struct DropoutOptions {
  std::optional<double> keep_prob{};
  detail::Seed seed{};
  std::optional<double> rate{};
};

/// Zeroes each element with probability 1 - `keep_prob`, and scales up the rest. As in TensorFlow 1, the second
/// argument is the share that is kept. Make it a placeholder, and feed 1, to turn dropout off.
template <detail::tensor_like X, class Keep>
  requires detail::accepts<detail::DropoutRule, X, Keep>
auto dropout(const X& x, const Keep& keep_prob, DropoutOptions options = {},
             detail::Site site = detail::Site::current()) {
  const auto refuse = [&](const char* cause) { detail::fail_at({"dropout", {}, site}, {cause}); };
  if (options.keep_prob || options.rate) refuse("give exactly one of keep_prob and rate");
  if constexpr (detail::number<Keep>) {
    if (!(keep_prob > 0 && keep_prob <= 1)) refuse("keep_prob must be in (0, 1], and rate in [0, 1)");
  }
  const detail::OnBehalfOf caller(site);
  using T = typename X::dtype;
  return detail::drop(detail::as_tensor<T>(x), detail::as_tensor<T>(keep_prob),
                      detail::KeySource::instance().key_for(options.seed));
}
template <class X, class Keep>
auto dropout(const X&, const Keep&, DropoutOptions = {}) -> detail::Mistake<detail::DropoutRule, X, Keep>;

template <detail::tensor_like X>
  requires detail::accepts<detail::DropoutRule, X, int>
auto dropout(const X& x, DropoutOptions options, detail::Site site = detail::Site::current()) {
  if (options.keep_prob.has_value() == options.rate.has_value()) {
    detail::fail_at({"dropout", {}, site}, {"give exactly one of keep_prob and rate"});
  }
  return dropout(x, options.keep_prob.value_or(1 - options.rate.value_or(0)), {.seed = options.seed}, site);
}
template <class X>
auto dropout(const X&, DropoutOptions) -> detail::Mistake<detail::DropoutRule, X, int>;

}  // namespace nn
}  // namespace typeflow
// ---- typeflow/ops/reductions/argmax.hpp

#include <cstddef>
#include <cstdint>


// The position of the first greatest or least element along an axis. NaN is skipped, and nothing but NaN gives 0.
namespace typeflow {
namespace detail {

template <class Given, int Axis>
struct an_empty_axis_has_no_argmax_or_argmin;

/// Two vectorized passes: one finds the extreme, and the other the least position that holds it.
template <class R, int Axis, class Output>
struct ArgExtreme : Composite {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    return first_refusal(Numbers<T>{}, Integers<Output>{}, ValidAxis<S, Axis>{},
                         Require < only_axes(dims_of<S>, one_axis<S, Axis>).size() != 0,
                         an_empty_axis_has_no_argmax_or_argmin < S, Axis >> {},
                         to_spec<Output, only_axes(dims_of<S>, ~one_axis<S, Axis>)>());
  }

  template <class X>
  static auto compose(const X& x) {
    using S = typename X::shape;
    using To = typename decltype(infer(SpecOf<X>{}))::shape;
    constexpr AxisSet axes = one_axis<S, Axis>;
    constexpr std::size_t axis = axis_index(Axis, S::rank);
    constexpr std::size_t extent = S::extents[axis];
    constexpr IndexUpTo<extent> nowhere = extent;

    const auto extreme = make<Reduce<R, axes, decltype(kept_shape<axes, X>())>>(Site{}, x);
    const auto positions = positions_for<X, IndexUpTo<extent>, extent, S::rank - 1 - axis>();
    const auto first = make<ReduceMin<axes, To>>(Site{}, where(equal(x, extreme), positions, nowhere));
    return cast<Output>(where(first < nowhere, first, 0));
  }
};

}  // namespace detail

template <int Axis = 0, dtype Output = std::int64_t, class X>
  requires detail::accepts<detail::ArgExtreme<detail::MaximizingNumbers, Axis, Output>, X>
auto argmax(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::ArgExtreme<detail::MaximizingNumbers, Axis, Output>>(site, x);
}
template <int Axis = 0, dtype Output = std::int64_t, class X>
auto argmax(const X&) -> detail::Mistake<detail::ArgExtreme<detail::MaximizingNumbers, Axis, Output>, X>;

template <int Axis = 0, dtype Output = std::int64_t, class X>
  requires detail::accepts<detail::ArgExtreme<detail::MinimizingNumbers, Axis, Output>, X>
auto argmin(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::ArgExtreme<detail::MinimizingNumbers, Axis, Output>>(site, x);
}
template <int Axis = 0, dtype Output = std::int64_t, class X>
auto argmin(const X&) -> detail::Mistake<detail::ArgExtreme<detail::MinimizingNumbers, Axis, Output>, X>;

}  // namespace typeflow
// ---- typeflow/ops/reductions/cumulative.hpp

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>

// ---- typeflow/kernels/cumulative.hpp

#include <cstddef>
#include <cstdint>


namespace typeflow::detail {

/// The bits of a running total's second operand.
inline constexpr std::int32_t cumulate_exclusive = 1;
inline constexpr std::int32_t cumulate_reverse = 2;

/// Running totals along `Axis`, taken in order, as TensorFlow's are. `Flipped` reverses the direction asked for.
template <class R, std::size_t Axis, bool Flipped, class Region>
[[gnu::flatten]] void cumulative_kernel([[maybe_unused]] const Arguments& arguments) {
  using S = typename Region::shape;
  using T = typename Region::dtype;
  using P = simd::Pack<T>;
  if constexpr (S::size != 0) {
    constexpr std::size_t length = S::extents[Axis];
    constexpr std::size_t width = dims_of<S>.stride(Axis);
    const T* const input = arguments.get<const T>(0);
    const std::int32_t mode = *arguments.get<const std::int32_t>(1);
    const bool is_exclusive = (mode & cumulate_exclusive) != 0;
    const bool is_reversed = ((mode & cumulate_reverse) != 0) != Flipped;
    T* const output = arguments.get<T>(2);

    for (std::size_t start = 0; start != S::size; start += length * width) {
      for_each_vector<width, P::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        P total = identity_pack<R, P>();
        for (std::size_t step = 0; step != length; ++step) {
          const std::size_t at = start + (is_reversed ? length - 1 - step : step) * width + column;
          const P next = R::combine(total, simd::load<Count>(input + at));
          simd::store<Count>(output + at, is_exclusive ? total : next);
          total = next;
        }
      });
    }
  }
}

}  // namespace typeflow::detail

namespace typeflow {

struct CumsumOptions {
  /// Each total leaves out its own element.
  bool exclusive = false;
  /// Totals run from the far end.
  bool reverse = false;
};

namespace detail {

/// Running sums or products. The second operand holds the options, which do not change the result's type.
template <class R, int Axis, bool Flipped = false>
struct Cumulate : Computed {
  static constexpr std::string_view name = std::same_as<R, Summing> ? "cumsum" : "cumprod";
  static constexpr bool shares_dtype(std::size_t operand) { return operand == 0; }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x, auto /*mode*/) {
    return first_refusal(Numbers<T>{}, ValidAxis<S, Axis>{}, x);
  }
  template <class Region>
  static constexpr Kernel kernel = &cumulative_kernel<R, axis_index(Axis, Region::shape::rank), Flipped, Region>;

  /// A product's divides by `x`, as TensorFlow's does.
  static auto pullback(const auto& grad, const auto& out, const auto& x, const auto& mode) {
    using SumBack = Cumulate<Summing, Axis, !Flipped>;
    if constexpr (std::same_as<R, Summing>) {
      return std::tuple{make<SumBack>(Site{}, grad, mode), NoGradient{}};
    } else {
      return std::tuple{make<SumBack>(Site{}, grad * out, mode) / x, NoGradient{}};
    }
  }
};

}  // namespace detail

template <int Axis = 0, class X>
  requires detail::accepts<detail::Cumulate<detail::Summing, Axis>, X, std::int32_t>
auto cumsum(const X& x, CumsumOptions options = {}, detail::Site site = detail::Site::current()) {
  const std::int32_t mode =
      (options.exclusive ? detail::cumulate_exclusive : 0) | (options.reverse ? detail::cumulate_reverse : 0);
  return detail::make<detail::Cumulate<detail::Summing, Axis>>(site, x, mode);
}
template <int Axis = 0, class X>
auto cumsum(const X&, CumsumOptions = {}) -> detail::Mistake<detail::Cumulate<detail::Summing, Axis>, X, std::int32_t>;

}  // namespace typeflow
// ---- typeflow/ops/reductions/product.hpp

#include <cstddef>


namespace typeflow {
namespace detail {

/// All of a tensor, with `axes` moved to the front.
constexpr Selection axes_first(const Dims& dims, AxisSet axes) {
  Selection chosen;
  for (const AxisSet group : {axes, ~axes}) {
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      if (has_axis(group, axis)) chosen.take(dims, axis, 0, dims[axis]);
    }
  }
  return chosen;
}

template <AxisSet Axes, class To>
struct ReduceProd : Reduce<Multiplying, Axes, To> {
  /// The product of the other elements is that of those before times that of those after. Dividing would fail at zeros.
  template <class X>
  static auto pullback(const auto& grad, const auto& /*out*/, const X& x) {
    using S = typename X::shape;
    using Order = decltype(to_lattice<axes_first(dims_of<S>, Axes)>());
    using Factors = Shape<only_axes(dims_of<S>, Axes).size(), To::size>;
    const auto factors = make<Extract<Order, Factors>>(Site{}, x);
    const auto before = make<Cumulate<Multiplying, 0>>(Site{}, factors, cumulate_exclusive);
    const auto after = make<Cumulate<Multiplying, 0, true>>(Site{}, factors, cumulate_exclusive);
    return lined_up<Axes, X>(grad) * make<Embed<Order, S>>(Site{}, before * after);
  }
};

}  // namespace detail

TYPEFLOW_REDUCTION(reduce_prod, detail::ByPrimitive<detail::ReduceProd>);

}  // namespace typeflow
// ---- typeflow/ops/shapes/pad.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

// ---- typeflow/ops/shapes/slice.hpp

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <utility>


namespace typeflow {

/// In each mask, bit `i` changes what entry `i` of a `strided_slice` means.
struct slice_masks {
  /// The entry starts at its end of the axis, as in `x[:3]`.
  unsigned begin_mask = 0;
  /// It runs to the other end, as in `x[3:]`.
  unsigned end_mask = 0;
  /// It stands for all the axes that no entry names, as in `x[..., 0]`.
  unsigned ellipsis_mask = 0;
  /// It adds an axis of extent 1, as in `x[None]`.
  unsigned new_axis_mask = 0;
  /// It picks the one element at its `begin` and drops the axis, as in `x[3]`.
  unsigned shrink_axis_mask = 0;
};

namespace detail {

/// The numbers of a `std::array` as a type, which errors print briefly.
template <std::ptrdiff_t... Values>
struct List {
  static constexpr std::size_t size = sizeof...(Values);
  static constexpr std::ptrdiff_t values[size + 1] = {Values..., 0};
};

template <auto Values>
constexpr auto to_list() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return List<static_cast<std::ptrdiff_t>(Values[I])...>{};
  }(std::make_index_sequence<Values.size()>{});
}

template <class Given, class Begin, class Size>
struct slice_must_lie_inside_the_shape;
template <class Given, class Begin, class End, class Strides>
struct strided_slice_does_not_fit_the_shape;

struct CheckedSelection {
  bool fits = false;
  Selection chosen;
};

template <class Begin, class Size>
constexpr CheckedSelection sliced(const Dims& dims) {
  if (Begin::size != dims.rank) return {};
  if (Size::size != dims.rank) return {};
  Selection chosen;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) {
    const std::ptrdiff_t begin = Begin::values[axis];
    const std::ptrdiff_t room = static_cast<std::ptrdiff_t>(dims[axis]) - begin;
    const std::ptrdiff_t size = Size::values[axis] == -1 ? room : Size::values[axis];
    if (begin < 0 || size < 0 || size > room) return {};
    chosen.take(dims, axis, begin, static_cast<std::size_t>(size));
  }
  return {true, chosen};
}

template <auto Begin, auto Size>
struct Slice : Composite {
  using BeginList = decltype(to_list<Begin>());
  using SizeList = decltype(to_list<Size>());

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr CheckedSelection result = sliced<BeginList, SizeList>(dims_of<S>);
    return first_refusal(AnyDtype<T>{}, Require<result.fits, slice_must_lie_inside_the_shape<S, BeginList, SizeList>>{},
                         to_spec<T, result.chosen.dims>());
  }
  template <class X>
  static auto compose(const X& x) {
    return extract<sliced<BeginList, SizeList>(dims_of<typename X::shape>).chosen>(x);
  }
};

/// Python's rules: negative positions count from the end, and ranges are clamped to the axis.
template <class Begin, class End, class Strides>
constexpr CheckedSelection sliced_by_strides(const Dims& dims, slice_masks masks) {
  constexpr std::size_t entries = Begin::size;
  const AxisSet ellipsis = masks.ellipsis_mask & every_axis(entries);
  const auto axis_free =
      static_cast<std::size_t>(std::popcount((ellipsis | masks.new_axis_mask) & every_axis(entries)));
  if (End::size != entries || (Strides::size != entries && Strides::size != 0)) return {};
  if (std::popcount(ellipsis) > 1 || entries - axis_free > dims.rank) return {};

  Selection chosen;
  std::size_t axis = 0;
  const auto take_whole_axes = [&](std::size_t last) {
    for (; axis < last; ++axis) chosen.take(dims, axis, 0, dims[axis]);
  };
  for (std::size_t entry = 0; entry < entries; ++entry) {
    const std::ptrdiff_t step = Strides::size == 0 ? 1 : Strides::values[entry];
    const auto extent = static_cast<std::ptrdiff_t>(dims[axis]);
    const auto position = [&](std::ptrdiff_t given) { return given < 0 ? given + extent : given; };
    if (has_axis(ellipsis, entry)) {
      take_whole_axes(axis + dims.rank - (entries - axis_free));
    } else if (has_axis(masks.new_axis_mask, entry)) {
      chosen.add_axis(1, 0);
    } else if (has_axis(masks.shrink_axis_mask, entry)) {
      const std::ptrdiff_t index = position(Begin::values[entry]);
      if (step <= 0 || index < 0 || index >= extent) return {};
      chosen.first += index * static_cast<std::ptrdiff_t>(dims.stride(axis++));
    } else {
      if (step == 0) return {};
      const std::ptrdiff_t low = step > 0 ? 0 : -1;
      const std::ptrdiff_t high = low + extent;
      const auto bound = [&](unsigned mask, std::ptrdiff_t given, std::ptrdiff_t widest) {
        return has_axis(mask, entry) ? widest : std::clamp(position(given), low, high);
      };
      const std::ptrdiff_t begin = bound(masks.begin_mask, Begin::values[entry], step > 0 ? low : high);
      const std::ptrdiff_t end = bound(masks.end_mask, End::values[entry], step > 0 ? high : low);
      const std::ptrdiff_t count =
          (step > 0 ? begin < end : begin > end) ? (end - begin + (step > 0 ? -1 : 1)) / step + 1 : 0;
      chosen.take(dims, axis++, begin, static_cast<std::size_t>(count), step);
    }
  }
  take_whole_axes(dims.rank);
  return {true, chosen};
}

template <auto Begin, auto End, auto Strides, slice_masks Masks>
struct StridedSlice : Composite {
  using BeginList = decltype(to_list<Begin>());
  using EndList = decltype(to_list<End>());
  using StrideList = decltype(to_list<Strides>());

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    constexpr CheckedSelection result = sliced_by_strides<BeginList, EndList, StrideList>(dims_of<S>, Masks);
    return first_refusal(
        AnyDtype<T>{}, Require<result.fits, strided_slice_does_not_fit_the_shape<S, BeginList, EndList, StrideList>>{},
        to_spec<T, result.chosen.dims>());
  }
  template <class X>
  static auto compose(const X& x) {
    return extract<sliced_by_strides<BeginList, EndList, StrideList>(dims_of<typename X::shape>, Masks).chosen>(x);
  }
};

}  // namespace detail

/// `Size[a]` elements from `Begin[a]` on, along each axis. A size of -1 takes the rest.
template <auto Begin, auto Size, class X>
  requires detail::accepts<detail::Slice<Begin, Size>, X>
auto slice(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Slice<Begin, Size>>(site, x);
}
template <auto Begin, auto Size, class X>
auto slice(const X&) -> detail::Mistake<detail::Slice<Begin, Size>, X>;

/// Python's `x[Begin[0]:End[0]:Strides[0], ...]`. Axes past the last entry are taken whole.
template <auto Begin, auto End, auto Strides = std::array<int, 0>{}, slice_masks Masks = slice_masks{}, class X>
  requires detail::accepts<detail::StridedSlice<Begin, End, Strides, Masks>, X>
auto strided_slice(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::StridedSlice<Begin, End, Strides, Masks>>(site, x);
}
template <auto Begin, auto End, auto Strides = std::array<int, 0>{}, slice_masks Masks = slice_masks{}, class X>
auto strided_slice(const X&) -> detail::Mistake<detail::StridedSlice<Begin, End, Strides, Masks>, X>;

}  // namespace typeflow

namespace typeflow {

/// How much to add before and after each axis: `tf::paddings{{1, 0}, {2, 2}}`.
template <std::size_t Rank>
struct paddings {
  template <std::size_t... Two>
    requires((Two == 2) && ...)
  constexpr paddings(const int (&... pairs)[Two]) : before{pairs[0]...}, after{pairs[1]...} {}

  std::array<int, Rank> before;
  std::array<int, Rank> after;
};

template <std::size_t... Two>
paddings(const int (&... pairs)[Two]) -> paddings<sizeof...(Two)>;

template <class T>
struct PadOptions {
  T constant_values{};
};

namespace detail {

enum class PadMode : std::uint8_t { constant, reflect, symmetric };

template <class Given, class Before, class After>
struct pad_needs_two_amounts_of_0_or_more_for_each_axis;
template <class Given, class Before, class After>
struct mirrored_padding_is_wider_than_what_it_mirrors;

template <auto Paddings, PadMode Mode>
struct Pad : Composite {
  using Before = decltype(to_list<Paddings.before>());
  using After = decltype(to_list<Paddings.after>());
  /// A reflection leaves out the element at the edge.
  static constexpr std::size_t edge = Mode == PadMode::reflect ? 1 : 0;

  static constexpr std::size_t before(std::size_t axis) { return static_cast<std::size_t>(Before::values[axis]); }
  static constexpr std::size_t after(std::size_t axis) { return static_cast<std::size_t>(After::values[axis]); }

  static constexpr bool is_valid(std::size_t rank) {
    for (std::size_t axis = 0; axis < Before::size; ++axis) {
      if (Before::values[axis] < 0 || After::values[axis] < 0) return false;
    }
    return Before::size == rank;
  }
  static constexpr bool can_mirror(const Dims& dims) {
    for (std::size_t axis = 0; axis < dims.rank; ++axis) {
      const std::size_t widest = std::max(before(axis), after(axis));
      if (widest != 0 && widest + edge > dims[axis]) return false;
    }
    return true;
  }
  static constexpr Dims padded(Dims dims) {
    for (std::size_t axis = 0; axis < dims.rank; ++axis) dims[axis] += before(axis) + after(axis);
    return dims;
  }
  /// Where a tensor of `dims` lies once it is padded.
  static constexpr Selection interior(const Dims& dims) {
    Selection chosen;
    for (std::size_t axis = 0; axis < dims.rank; ++axis)
      chosen.take(padded(dims), axis, Before::values[axis], dims[axis]);
    return chosen;
  }

  template <class T, class S>
  static constexpr auto infer(Spec<T, S>, auto...) {
    if constexpr (!is_valid(S::rank)) {
      return Refusal<pad_needs_two_amounts_of_0_or_more_for_each_axis<S, Before, After>>{};
    } else if constexpr (Mode != PadMode::constant && !can_mirror(dims_of<S>)) {
      return Refusal<mirrored_padding_is_wider_than_what_it_mirrors<S, Before, After>>{};
    } else {
      return to_spec<T, padded(dims_of<S>)>();
    }
  }

  template <class X>
  static auto compose(const X& x, const auto& background) {
    if constexpr (Mode == PadMode::constant) {
      constexpr Dims dims = dims_of<typename X::shape>;
      return make<Embed<decltype(to_lattice<interior(dims)>()), decltype(to_shape<padded(dims)>())>>(Site{}, x,
                                                                                                     background);
    } else {
      return mirror_from<0>(x);
    }
  }

  template <std::size_t Axis, class X>
  static auto mirror_from(const X& x) {
    if constexpr (Axis == X::shape::rank) {
      return x;
    } else if constexpr (before(Axis) + after(Axis) == 0) {
      return mirror_from<Axis + 1>(x);
    } else {
      const auto head = slice_along<Axis, before(Axis) + edge - (before(Axis) == 0 ? 0 : 1), before(Axis), -1>(x);
      const auto tail = slice_along<Axis, X::shape::extents[Axis] - 1 - edge, after(Axis), -1>(x);
      return mirror_from<Axis + 1>(concat<Axis>(head, x, tail));
    }
  }
};

}  // namespace detail

/// Padding that mirrors `1 2 3` to `3 2 | 1 2 3`.
inline constexpr auto reflect = detail::PadMode::reflect;
/// Padding that mirrors `1 2 3` to `2 1 | 1 2 3`.
inline constexpr auto symmetric = detail::PadMode::symmetric;

/// Surrounds `x` with a constant or, if `Mode` is `tf::reflect` or `tf::symmetric`, with its mirror images.
template <auto Paddings, detail::PadMode Mode = detail::PadMode::constant, class X>
  requires detail::accepts<detail::Pad<Paddings, Mode>, X>
auto pad(const X& x, PadOptions<typename X::dtype> options = {}, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Pad<Paddings, Mode>>(site, x, options.constant_values);
}
template <auto Paddings, detail::PadMode Mode = detail::PadMode::constant, class X>
auto pad(const X&, PadOptions<typename X::dtype> = {}) -> detail::Mistake<detail::Pad<Paddings, Mode>, X>;

}  // namespace typeflow
// ---- typeflow/ops/shapes/rearrange.hpp

#include <cstddef>
#include <initializer_list>


// Every element, in another order or several times.
namespace typeflow {
namespace detail {

template <class Given, int... Axes>
struct transpose_needs_each_axis_once;
template <class Given, std::size_t... Multiples>
struct tile_needs_one_multiple_for_each_axis;

/// With no `order`, the axes are reversed.
constexpr Selection permuted(const Dims& dims, std::initializer_list<int> order) {
  Selection chosen;
  for (std::size_t place = 0; place < dims.rank; ++place) {
    const std::size_t axis = order.size() == 0 ? dims.rank - 1 - place : axis_index(order.begin()[place], dims.rank);
    chosen.take(dims, axis, 0, dims[axis]);
  }
  return chosen;
}

template <int... Order>
struct Transpose : Composite {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S>) {
    if constexpr (sizeof...(Order) == 0 || (sizeof...(Order) == S::rank && are_distinct_axes<S, Order...>)) {
      return first_refusal(AnyDtype<T>{}, to_spec<T, permuted(dims_of<S>, {Order...}).dims>());
    } else {
      return Refusal<transpose_needs_each_axis_once<S, Order...>>{};
    }
  }
  template <class X>
  static auto compose(const X& x) {
    return extract<permuted(dims_of<typename X::shape>, {Order...})>(x);
  }
};

constexpr Selection reversed(const Dims& dims, AxisSet axes) {
  Selection chosen;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) {
    const bool flips = has_axis(axes, axis);
    chosen.take(dims, axis, flips ? static_cast<std::ptrdiff_t>(dims[axis]) - 1 : 0, dims[axis], flips ? -1 : 1);
  }
  return chosen;
}

template <int... Axes>
struct Reverse : Composite {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    return first_refusal(AnyDtype<T>{}, ValidAxes<S, Axes...>{}, x);
  }
  template <class X>
  static auto compose(const X& x) {
    return extract<reversed(dims_of<typename X::shape>, axis_set({Axes...}, X::shape::rank))>(x);
  }
};

/// `dims` with a new axis before each that is repeated. Its extent is the multiple if `repeated`, and otherwise 1.
constexpr Dims with_copy_axes(const Dims& dims, const Dims& multiples, bool repeated) {
  Dims result;
  for (std::size_t axis = 0; axis < dims.rank; ++axis) {
    if (multiples[axis] != 1) result.push_back(repeated ? multiples[axis] : 1);
    result.push_back(dims[axis]);
  }
  return result;
}

/// A broadcast between two reshapes.
template <std::size_t... Multiples>
struct Tiling : Composite {
  template <class T, std::size_t... Extents>
  static constexpr auto infer(Spec<T, Shape<Extents...>>) {
    if constexpr (sizeof...(Extents) == sizeof...(Multiples)) {
      return first_refusal(AnyDtype<T>{}, Spec<T, Shape<(Extents * Multiples)...>>{});
    } else {
      return Refusal<tile_needs_one_multiple_for_each_axis<Shape<Extents...>, Multiples...>>{};
    }
  }
  template <class X>
  static auto compose(const X& x) {
    using Once = decltype(to_shape<with_copy_axes(dims_of<typename X::shape>, {Multiples...}, false)>());
    using Repeated = decltype(to_shape<with_copy_axes(dims_of<typename X::shape>, {Multiples...}, true)>());
    using To = typename decltype(infer(SpecOf<X>{}))::shape;
    return reshape_to<To>(make<BroadcastTo<Repeated>>(Site{}, reshape_to<Once>(x)));
  }
};

}  // namespace detail

/// Axis `i` of the result is axis `Order[i]` of `x`. With no order, the axes are reversed.
template <int... Order, class X>
  requires detail::accepts<detail::Transpose<Order...>, X>
auto transpose(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Transpose<Order...>>(site, x);
}
template <int... Order, class X>
auto transpose(const X&) -> detail::Mistake<detail::Transpose<Order...>, X>;

template <int Axis, int... Axes, class X>
  requires detail::accepts<detail::Reverse<Axis, Axes...>, X>
auto reverse(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Reverse<Axis, Axes...>>(site, x);
}
template <int Axis, int... Axes, class X>
auto reverse(const X&) -> detail::Mistake<detail::Reverse<Axis, Axes...>, X>;

/// Repeats the whole of `x` along each axis.
template <std::size_t... Multiples, class X>
  requires detail::accepts<detail::Tiling<Multiples...>, X>
auto tile(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Tiling<Multiples...>>(site, x);
}
template <std::size_t... Multiples, class X>
auto tile(const X&) -> detail::Mistake<detail::Tiling<Multiples...>, X>;

}  // namespace typeflow
// ---- typeflow/ops/shapes/split.hpp

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>


// One tensor into a std::tuple of them. Along the leading axis, nothing is copied.
namespace typeflow {
namespace detail {

template <class Given, std::ptrdiff_t Count, int Axis>
struct split_count_must_divide_the_axis;
template <class Given, class Sizes, int Axis>
struct split_sizes_must_add_up_to_the_axis;

/// Where each of the parts begins, and then where the last ends.
template <auto Parts>
constexpr auto part_bounds(std::size_t extent) {
  if constexpr (std::integral<decltype(Parts)>) {
    std::array<std::size_t, Parts + 1> bounds{};
    for (std::size_t i = 0; i != bounds.size(); ++i) bounds[i] = i * (extent / Parts);
    return bounds;
  } else {
    for (const auto size : Parts) extent -= std::cmp_equal(size, -1) ? 0 : static_cast<std::size_t>(size);
    std::array<std::size_t, Parts.size() + 1> bounds{};
    for (std::size_t i = 0; i != Parts.size(); ++i) {
      bounds[i + 1] = bounds[i] + (std::cmp_equal(Parts[i], -1) ? extent : static_cast<std::size_t>(Parts[i]));
    }
    return bounds;
  }
}

template <std::ptrdiff_t... Sizes>
constexpr bool sizes_add_up(List<Sizes...>, std::size_t extent) {
  const int unknowns = (0 + ... + (Sizes == -1 ? 1 : 0));
  const auto known = static_cast<std::size_t>((0 + ... + (Sizes < 0 ? 0 : Sizes)));
  return ((Sizes >= -1) && ...) && (unknowns == 0 ? known == extent : unknowns == 1 && known <= extent);
}

template <auto Parts, int Axis>
struct Split : Composite {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    constexpr std::size_t extent = only_axes(dims_of<S>, one_axis<S, Axis>).size();
    constexpr auto checked = first_refusal(AnyDtype<T>{}, ValidAxis<S, Axis>{});
    if constexpr (std::integral<decltype(Parts)>) {
      constexpr bool divides = Parts > 0 && extent % static_cast<std::size_t>(Parts > 0 ? Parts : 1) == 0;
      return first_refusal(checked, Require<divides, split_count_must_divide_the_axis<S, Parts, Axis>>{}, x);
    } else {
      using Sizes = decltype(to_list<Parts>());
      return first_refusal(
          checked, Require<sizes_add_up(Sizes{}, extent), split_sizes_must_add_up_to_the_axis<S, Sizes, Axis>>{}, x);
    }
  }

  template <class X>
  static auto compose(const X& x) {
    constexpr std::size_t axis = axis_index(Axis, X::shape::rank);
    static constexpr auto bounds = part_bounds<Parts>(X::shape::extents[axis]);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple{slice_along<axis, bounds[I], bounds[I + 1] - bounds[I]>(x)...};
    }(std::make_index_sequence<bounds.size() - 1>{});
  }
};

/// The elements of `whole` at `index` along `axis`, without that axis.
constexpr Selection layer_at(const Dims& whole, std::size_t axis, std::size_t index) {
  Selection chosen;
  chosen.first = static_cast<std::ptrdiff_t>(index * whole.stride(axis));
  for (std::size_t other = 0; other < whole.rank; ++other) {
    if (other != axis) chosen.take(whole, other, 0, whole[other]);
  }
  return chosen;
}

template <int Axis>
struct Unstack : Composite {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    return first_refusal(ValidAxis<S, Axis>{}, x);
  }
  template <class X>
  static auto compose(const X& x) {
    constexpr std::size_t axis = axis_index(Axis, X::shape::rank);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple{extract<layer_at(dims_of<typename X::shape>, axis, I)>(x)...};
    }(std::make_index_sequence<X::shape::extents[axis]>{});
  }
};

}  // namespace detail

/// `Parts` is a number of equal parts, or a std::array of their sizes, in which one -1 stands for the rest.
template <auto Parts, int Axis = 0, class X>
  requires detail::accepts<detail::Split<Parts, Axis>, X>
auto split(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Split<Parts, Axis>>(site, x);
}
template <auto Parts, int Axis = 0, class X>
auto split(const X&) -> detail::Mistake<detail::Split<Parts, Axis>, X>;

/// One tensor for each position along `Axis`, without that axis.
template <int Axis = 0, class X>
  requires detail::accepts<detail::Unstack<Axis>, X>
auto unstack(const X& x, detail::Site site = detail::Site::current()) {
  return detail::make<detail::Unstack<Axis>>(site, x);
}
template <int Axis = 0, class X>
auto unstack(const X&) -> detail::Mistake<detail::Unstack<Axis>, X>;

}  // namespace typeflow
// ---- typeflow/ops/values/named.hpp

#include <concepts>
#include <string_view>


namespace typeflow {
namespace detail {

[[gnu::noinline]] inline void name_node(const NodePtr& node, std::string_view name, Site site) {
  Origin& origin = checked(node)->origin;
  if (name.empty()) fail_at(origin, {"tf::named needs a name that is not empty"});
  if (origin.name.empty()) {
    if (!node->op->is_action) notable_nodes().add(node);
    if (!origin.has_own_site) origin.site = blamed_site(site);
  }
  add_name(*node, Context::current() == nullptr ? "" : Context::current()->name_scope, name);
}

}  // namespace detail

/// `x` itself, which messages, pictures and `debug::Session::watch` now know as `name`, inside the current name scopes.
/// The graph's type and its kernels stay as they are. A variable is read, and an Array is only passed through.
template <detail::tensor_like X>
auto named(const X& x, std::string_view name, detail::Site site = detail::Site::current()) {
  if constexpr (detail::variable<X>) {
    return named(x.read_value(site), name, site);
  } else {
    if constexpr (detail::expression<X>) detail::name_node(x.node_, name, site);
    return x;
  }
}

/// Until the result dies, this thread's new nodes and names are inside the scope `name`, as in "encoder/hidden".
[[nodiscard(
    "the scope ends when its result dies; write const auto scope = tf::name_scope(name)")]] inline detail::NameScope
name_scope(std::string_view name) {
  return detail::NameScope(name);
}

/// Calls `body` inside the scope `name`, and returns its result.
template <std::invocable Body>
auto name_scope(std::string_view name, Body&& body) {
  const detail::NameScope scope(name);
  return body();
}

}  // namespace typeflow
// ---- typeflow/ops/values/placeholder.hpp

#include <cstddef>
#include <string_view>


namespace typeflow {
namespace detail {

/// A fed node is not planned. One that gets here was hidden from the compiler's check by an erased type.
[[gnu::cold]] inline void plan_missing_feed(Draft&, Task& task) {
  fail_at(task.node->origin, {"missing feed; the run needs it, so pass tf::feed(placeholder, value) with a value of ",
                              describe(task.layout())});
}

template <FixedString Name, class S>
struct Placeholder : Operation {
  static constexpr std::string_view name = "placeholder";
  static constexpr std::string_view feed_name = Name.view();
  static constexpr bool needs_feed = true;
  static constexpr S infer() { return {}; }
  static constexpr auto plan = &plan_missing_feed;
};

template <FixedString Name>
struct PlaceholderWithDefault : Operation {
  static constexpr std::string_view name = "placeholder_with_default";
  static constexpr std::string_view feed_name = Name.view();
  static constexpr auto infer(auto value) { return value; }
  static constexpr auto plan = &plan_alias;
  static constexpr Relay pullback{};
};

}  // namespace detail

/// An input. Its name is its identity: all placeholders of one name are one input, wherever they are built.
template <detail::FixedString Name, dtype T, std::size_t... Extents>
  requires(!Name.view().empty())
auto placeholder(detail::Site site = detail::Site::current()) {
  auto input = detail::build<detail::Placeholder<Name, detail::Spec<T, Shape<Extents...>>>>(site);
  detail::append(input.node_->origin.name, {Name.view()});
  input.node_->scope = nullptr;
  return input;
}

/// An input that need not be fed. `value` runs only when it is not.
template <detail::FixedString Name, detail::operand X>
  requires(!Name.view().empty() && dtype<typename detail::SpecAlone<X>::dtype>)
auto placeholder_with_default(const X& value, detail::Site site = detail::Site::current()) {
  auto input = detail::build<detail::PlaceholderWithDefault<Name>>(site, detail::to_node(value));
  detail::append(input.node_->origin.name, {Name.view()});
  return input;
}

}  // namespace typeflow
// ---- typeflow/ops/values/shape.hpp

#include <cstdint>


// Shapes are static, so these are constants, and their operand does not run. Each is an Array if its operand is.
namespace typeflow {
namespace detail {

template <class X>
auto fact_about(const array auto& fact, Site site) {
  if constexpr (array<X>) {
    return fact;
  } else {
    return constant(fact, site);
  }
}

}  // namespace detail

/// The extents of `x`, as a vector.
template <dtype T = std::int32_t, detail::tensor_like X>
auto shape(const X&, detail::Site site = detail::Site::current()) {
  Array<T, X::shape::rank> extents;
  T* next = extents.data();
  for (const std::size_t extent : X::shape::extents) *next++ = detail::convert_number<T>(extent);
  return detail::fact_about<X>(extents, site);
}

template <dtype T = std::int32_t, detail::tensor_like X>
auto size(const X&, detail::Site site = detail::Site::current()) {
  return detail::fact_about<X>(Array<T>(X::shape::size), site);
}

template <detail::tensor_like X>
auto rank(const X&, detail::Site site = detail::Site::current()) {
  return detail::fact_about<X>(Array<std::int32_t>(X::shape::rank), site);
}

}  // namespace typeflow
// ---- typeflow/session/function.hpp

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// ---- typeflow/plan/planner.hpp

#include <cstddef>

// ---- typeflow/plan/arena.hpp

#include <cstddef>
#include <cstdint>
#include <utility>


namespace typeflow::detail {

/// Gives every temporary a place in the plan's arena. A buffer takes over the place of a dead one of its size, the most
/// recently used first, since that one is still in the cache.
[[gnu::cold]] inline void lay_out_arena(Plan& plan, DraftStep* first) {
  const auto size_class = [](const Buffer& buffer) { return Digest{0, round_up(buffer.bytes, buffer_alignment)}; };
  Index<Buffer> vacated;
  for (const DraftStep* step = first; step != nullptr; step = step->next) {
    for (const Value& operand : step->operands) {
      Buffer& buffer = operand.buffer->resolved();
      if (buffer.is_placed()) continue;
      if (const Buffer* const previous = vacated.find(size_class(buffer))) {
        buffer.address = previous->address;
        vacated.set(size_class(buffer), previous->next);
      } else {
        buffer.address = {plan.arena.cell(), round_up(plan.arena_bytes, alignment_for(buffer.bytes))};
        plan.arena_bytes = buffer.address.offset + size_class(buffer).low;
        if (plan.arena_bytes > PTRDIFF_MAX) {
          fail({"out of memory: this run's tensors need more bytes than can be addressed"});
        }
      }
      buffer.next = std::exchange(buffer.last_use->dying, &buffer);
    }
    for (Buffer* dying = step->dying; dying != nullptr;) {
      Buffer& buffer = *std::exchange(dying, dying->next);
      buffer.next = vacated.find(size_class(buffer));
      vacated.set(size_class(buffer), &buffer);
    }
  }
  plan.arena = AlignedBytes(plan.arena_bytes);
}

}  // namespace typeflow::detail
// ---- typeflow/plan/lifetimes.hpp


namespace typeflow::detail {

/// Finds each buffer's first and last use. One that a loop uses, but did not make, must last through every iteration.
[[gnu::cold]] inline void find_lifetimes(DraftStep* first) {
  DraftStep* innermost_loop = nullptr;
  for (DraftStep* step = first; step != nullptr; step = step->next) {
    if (step->loop_end != nullptr) {
      step->outer_loop = innermost_loop;
      innermost_loop = step;
    }
    for (const Value& operand : step->operands) {
      Buffer& buffer = operand.buffer->resolved();
      if (buffer.first_use == nullptr) buffer.first_use = step;
      DraftStep* last = step;
      for (const DraftStep* loop = innermost_loop; loop != nullptr && loop->position > buffer.first_use->position;
           loop = loop->outer_loop) {
        last = loop->loop_end;
      }
      if (buffer.last_use == nullptr || buffer.last_use->position < last->position) buffer.last_use = last;
    }
    if (innermost_loop != nullptr && innermost_loop->loop_end == step) innermost_loop = innermost_loop->outer_loop;
  }
}

}  // namespace typeflow::detail
// ---- typeflow/plan/schedule.hpp

#include <cstddef>


namespace typeflow::detail {

/// Puts all steps in one list, in the order their nodes were built, which is an order of their dependencies too.
/// Each run of steps in a guarded scope gets a test before it that jumps over it.
class Schedule {
 public:
  [[gnu::cold]] static DraftStep* of(Draft& draft) {
    Schedule schedule(draft);
    draft.tasks.for_each([&](const Task& task) {
      for (DraftStep* step = task.first_step; step != nullptr;) {
        DraftStep* const following = step->next;
        schedule.move_to(step->scope);
        schedule.append(*step);
        step = following;
      }
    });
    schedule.move_to(nullptr);
    return schedule.first_;
  }

 private:
  /// A scope that the list is inside of, and the label that ends this stay in it.
  struct Stay {
    const Scope* scope = nullptr;
    DraftStep* exit = nullptr;
    Stay* outer = nullptr;
  };

  explicit Schedule(Draft& draft) : draft_(draft) {}

  const Scope* current() const { return stay_ == nullptr ? nullptr : stay_->scope; }

  [[gnu::cold, gnu::noinline]] void move_to(const Scope* scope) {
    for (; !encloses(current(), scope); stay_ = stay_->outer) append(*stay_->exit);
    if (scope == current()) return;
    move_to(scope->parent.get());
    stay_ = &(draft_.records.make<Stay>() = {scope, &draft_.make_step(nullptr, {}), stay_});
    if (!scope->guard) return;
    DraftStep& test = draft_.make_step(nullptr, {draft_.task_of(*scope->guard)->value});
    test.kind = DraftStep::Kind::test;
    test.step.when = scope->when;
    test.target = stay_->exit;
    append(test);
  }

  void append(DraftStep& step) {
    step.position = count_++;
    step.next = nullptr;
    *end_ = &step;
    end_ = &step.next;
  }

  Draft& draft_;
  DraftStep* first_ = nullptr;
  DraftStep** end_ = &first_;
  std::size_t count_ = 0;
  Stay* stay_ = nullptr;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

/// What a plan is made from. The plan points into the fetches' graphs, and must not run once one of them has died.
struct Request {
  Span<const NodePtr> fetches;
  Span<const NodePtr> feeds;
  const Recipes* recipes;
};

/// Writes the scheduled steps, less the labels, into the plan.
[[gnu::cold]] inline void link_steps(Plan& plan, DraftStep* first) {
  std::size_t count = 0;
  for (DraftStep* draft = first; draft != nullptr; draft = draft->next) {
    draft->position = count;
    if (draft->kind != DraftStep::Kind::label) ++count;
  }
  const Span<Step> steps = plan.records.zeroed<Step>(count);
  for (const DraftStep* draft = first; draft != nullptr; draft = draft->next) {
    if (draft->kind == DraftStep::Kind::label) continue;
    Step& step = steps[draft->position] = draft->step;
    if (draft->target != nullptr) step.target = steps.data() + draft->target->position;
    void** slot = plan.records.zeroed<void*>(draft->operands.size()).data();
    step.arguments.addresses = slot;
    for (const Value& operand : draft->operands) {
      const Buffer& buffer = operand.buffer->resolved();
      if (buffer.port == nullptr) {
        *slot++ = static_cast<std::byte*>(*buffer.address.cell) + buffer.address.offset + operand.offset;
      } else {
        buffer.port->uses = &(plan.records.make<Port::Use>() = {slot++, operand.offset, buffer.port->uses});
      }
    }
  }
  plan.set_steps(steps);
}

/// Finds what `request` needs, and has each needed node add its steps.
[[gnu::cold]] inline void draft_steps(Draft& draft, const Request& request) {
  Plan& plan = draft.plan;
  plan.feeds = plan.records.zeroed<Port>(request.feeds.size());
  plan.outputs = plan.records.zeroed<Port>(request.fetches.size());

  const Span<FedNode> feeds = draft.records.zeroed<FedNode>(request.feeds.size());
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (request.feeds[i]->op->feed_name.empty()) check_visible(*request.feeds[i], nullptr);
    feeds[i] = {request.feeds[i].get(), draft.external(plan.feeds[i], request.feeds[i]->type->layout->bytes)};
  }

  Demand demand(draft, feeds);
  auto* const inspector = static_cast<Inspector*>(draft.state.inspector.get());
  if (inspector != nullptr) inspector->before_demand(demand);
  demand.learn(*request.recipes);
  for (const NodePtr& fetch : request.fetches) {
    check_visible(*fetch, nullptr);
    demand.require(*fetch);
  }
  demand.complete();
  if (inspector != nullptr) inspector->before_steps(draft);

  const Value nothing = draft.temporary(0, nullptr);
  draft.tasks.for_each([&](Task& task) {
    if (task.runs && draft.before_planning != nullptr) draft.before_planning(draft, task);
    if (task.runs) task.recipe->plan(draft, task);
    if (task.value.buffer == nullptr) task.value = nothing;
    if (task.feed != nullptr) task.value = *task.feed;
  });
  for (std::size_t i = 0; i < request.fetches.size(); ++i) {
    Task& task = *draft.task_of(*request.fetches[i]);
    draft.move(task, task.value, draft.external(plan.outputs[i], task.layout().bytes), nullptr);
  }
  if (draft.state.spread_over_threads != nullptr) draft.state.spread_over_threads(draft);
  if (inspector != nullptr) inspector->before_schedule(draft);
}

/// Fills an empty plan. None of this is a template: types chose the kernels, and identity now chooses what runs.
/// The passes are marked cold, which makes them quicker to compile. This is not, or g++ would take the user's code
/// after it for cold too.
[[gnu::noinline]] inline void make_plan(Plan& plan, State& state, const Request& request) {
  Draft draft(plan, state);
  draft_steps(draft, request);
  DraftStep* const first = Schedule::of(draft);
  find_lifetimes(first);
  if (draft.settle_borrowing != nullptr) draft.settle_borrowing(first);
  if (draft.compute_in_place != nullptr) draft.compute_in_place(first);
  lay_out_arena(plan, first);
  link_steps(plan, first);
}

}  // namespace typeflow::detail
// ---- typeflow/session/feed_check.hpp

#include <cstddef>
#include <cstdint>
#include <type_traits>


namespace typeflow::detail {

template <class Placeholder>
struct missing_feed_for;
template <class Placeholder>
struct two_feeds_for;

/// A placeholder's type, if one was found.
struct Culprit {
  bool found = false;
  Digest digest{};
};

constexpr bool has_operands(NodeTypes types) {
  for (const NodeType* type : types) {
    if (type->arity != 0) return true;
  }
  return false;
}

constexpr Culprit first_unfed(const auto& graph, NodeTypes fed) {
  for (std::size_t place = 0; place < graph.size; ++place) {
    const NodeType& type = *graph[place].type;
    if (type.op->needs_feed && !fed.contains(type)) return {true, type.digest};
  }
  return {};
}

constexpr Culprit first_fed_twice(NodeTypes fed) {
  for (std::size_t i = 0; i < fed.size; ++i) {
    const NodeType& type = *fed.first[i];
    if (!type.op->feed_name.empty() && NodeTypes{fed.first, i}.contains(type)) return {true, type.digest};
  }
  return {};
}

template <std::uint64_t High, std::uint64_t Low>
using BoundOp = decltype(op_of(typename fold::Bound<High, Low>::type{}));

/// Whether nodes of the types `Fed` feed every placeholder that the types `Fetched` need, once.
/// A fed node hides what is above it. Another node of the same type would not, which only the planner can tell.
template <class Fetched, class Fed>
constexpr auto feeds_verdict() {
  using Opaque = std::conditional_t<has_operands(node_types<Fed>), Fed, TypeList<>>;
  if constexpr (constexpr Culprit unfed = first_unfed(type_graph<Fetched, Opaque>, node_types<Fed>); unfed.found) {
    return Refusal<missing_feed_for<BoundOp<unfed.digest.high, unfed.digest.low>>>{};
  } else if constexpr (constexpr Culprit repeated = first_fed_twice(node_types<Fed>); repeated.found) {
    return Refusal<two_feeds_for<BoundOp<repeated.digest.high, repeated.digest.low>>>{};
  } else {
    return Accepted{};
  }
}

template <class Fetched, class Fed>
using FeedsVerdict = decltype(feeds_verdict<Fetched, Fed>());

}  // namespace typeflow::detail
// ---- typeflow/session/fetch.hpp

#include <array>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <type_traits>


namespace typeflow {

/// What fetching a node with no value gives.
struct None {
  friend bool operator==(None, None) = default;
};

namespace detail {

/// The node that fetching `x` runs. A fetched variable gives its value after the run.
template <operand X>
auto fetched_node(const X& x) {
  if constexpr (variable<X>) {
    return final_read_of(x);
  } else {
    return to_node(x);
  }
}

template <class... Xs>
TypeList<decltype(detail::fetched_node(std::declval<const Xs&>()))...> fetched_types(TypeList<Xs...>);

/// The types of the nodes that fetching these structures runs.
template <class... Structures>
using FetchedTypes = decltype(detail::fetched_types(LeafTypes<Structures...>{}));

/// The same nodes, in order.
template <class Structure>
auto fetched_nodes(const Structure& fetches) {
  return hana::unpack(leaves(fetches), [](const auto*... fetch) {
    return std::array<NodePtr, sizeof...(fetch)>{checked(fetched_node(*fetch).node_)...};
  });
}

template <class X>
struct ResultFor : std::type_identity<ArrayOf<SpecAlone<X>>> {};
template <class X>
  requires std::is_void_v<typename X::dtype>
struct ResultFor<X> : std::type_identity<None> {};
template <class... Xs>
struct ResultFor<std::tuple<Xs...>>
    : std::type_identity<std::tuple<typename ResultFor<std::remove_cvref_t<Xs>>::type...>> {};

/// The structure of the fetches, with an Array for each.
template <class Structure>
using Results = typename ResultFor<Structure>::type;

/// Room for results, not yet written. Small ones hold zeros, since returning them copies their elements.
template <class R>
R blank_results() {
  if constexpr (array<R> && !std::is_trivially_copyable_v<R>) {
    return R(Uninitialized{});
  } else if constexpr (tuple<R>) {
    return []<class... Parts>(std::tuple<Parts...>*) { return R{blank_results<Parts>()...}; }(static_cast<R*>(nullptr));
  } else {
    return R{};
  }
}

inline void* room_in(None&) { return nullptr; }
template <array R>
void* room_in(R& result) {
  return result.data();
}

/// Has the plan write its fetches straight into `results`.
template <class R>
void point_outputs_at(Plan& plan, R& results) {
  Port* next = plan.outputs.data();
  for_each_leaf(results, [&](auto& result) { next++->point_at(room_in(result)); });
}

/// Runs a plan whose feeds are set, into new Arrays.
template <class R>
R run_into(Plan& plan) {
  R results = blank_results<R>();
  point_outputs_at(plan, results);
  plan.run();
  return results;
}

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/session/questions.hpp

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>


// Questions about a graph's type, for `static_assert`. `Graph` is the `decltype` of a node, or for the last three of a
// tuple of nodes. They see nothing above a Tensor.
namespace typeflow {
namespace detail {

template <class Graph>
inline constexpr const auto& graph_of = type_graph<FetchedTypes<Graph>>;

constexpr std::size_t count_types(const auto& graph, auto matches) {
  std::size_t count = 0;
  for (std::size_t place = 0; place < graph.size; ++place) count += matches(*graph[place].type->op) ? 1U : 0U;
  return count;
}

template <class Graph>
constexpr auto placeholder_names() {
  constexpr const auto& graph = graph_of<Graph>;
  std::array<std::string_view, count_types(graph, [](const OpInfo& op) { return op.needs_feed; })> names;
  std::size_t count = 0;
  for (std::size_t place = 0; place < graph.size; ++place) {
    if (const OpInfo& op = *graph[place].type->op; op.needs_feed) names[count++] = op.feed_name;
  }
  return names;
}

constexpr bool holds(const auto& graph, std::string_view OpInfo::* field, std::string_view name) {
  return count_types(graph, [&](const OpInfo& op) { return op.*field == name; }) != 0;
}

}  // namespace detail

template <class Graph>
using dtype_of = typename std::remove_cvref_t<Graph>::dtype;

/// A `tf::Shape`, which has `rank`, `size` and `extents`.
template <class Graph>
using shape_of = typename std::remove_cvref_t<Graph>::shape;

/// The names of the placeholders that it needs, as a `std::array` of `std::string_view`.
template <class Graph>
inline constexpr auto placeholders_of = detail::placeholder_names<Graph>();

template <class Graph, detail::FixedString Name>
inline constexpr bool needs_placeholder =
    detail::holds(detail::graph_of<Graph>, &detail::OpInfo::feed_name, Name.view());

/// Whether it holds the operation that a function of this name builds, such as "Print" or "tanh".
template <class Graph, detail::FixedString Name>
inline constexpr bool holds_op = detail::holds(detail::graph_of<Graph>, &detail::OpInfo::name, Name.view());

}  // namespace typeflow

namespace typeflow {
namespace detail {

struct a_function_cannot_use_a_Variable_so_use_Session_make_callable;

/// What the body is traced on. The index keeps arguments of one spec apart as types.
template <std::size_t Index, class S>
struct Argument : Operation {
  static constexpr std::string_view name = "argument";
  static constexpr bool starts_trace = true;
  static constexpr S infer() { return {}; }
  static void plan(Draft& draft, Task& task) {
    if (!task.operands.empty()) return plan_alias(draft, task);
    fail_at(task.node->origin, {"it has escaped from its tf::function; return the value instead"});
  }

  /// One that needs no feed.
  static auto bound_to(const ArrayOf<S>& value) {
    const auto constant = to_node(value);
    constant.node_->recipes = &recipes<TypeList<NodeOf<Constant<S>>>>;
    auto argument = build<Argument>(Site{});
    argument.node_->inputs.push_back(constant.node_);
    return argument;
  }
};

/// The same, when the function is called on nodes.
struct PassedArgument : Operation {
  static constexpr std::string_view name = "argument";
  static constexpr bool starts_trace = true;
  static constexpr auto infer(auto value) { return value; }
  static constexpr Relay pullback{};
  static constexpr auto plan = &plan_alias;
};

/// A result of such a call, which runs the call's effects.
struct CallResult : After {
  static constexpr bool ends_trace = true;
};

/// Calls `body`, gathering the effects that it builds. Each result runs them all.
auto trace(auto&& body) {
  std::vector<NodePtr> effects;
  Context context;
  context.effects = &effects;
  return build_after<CallResult>(Site{}, body, [&] {
    auto all = build<Group>(Site{});
    all.node_->inputs = std::move(effects);
    return all;
  });
}

/// One traced signature of a function.
struct Trace {
  const void* signature = nullptr;
  std::vector<NodePtr> results;
  Plan plan;
  std::unique_ptr<Trace> older;
};

template <class Body, class Indices, class... Specs>
struct Signature;

template <class Body, std::size_t... I, class... Specs>
struct Signature<Body, std::index_sequence<I...>, Specs...> {
  using Returned = std::remove_cvref_t<std::invoke_result_t<Body&, const NodeOf<Argument<I, Specs>>&...>>;
  using Values = std::conditional_t<std::is_void_v<Returned>, NodeOf<Group>, Returned>;
  using verdict = decltype(first_refusal(
      Require<!holds_op<Values, "Variable">, a_function_cannot_use_a_Variable_so_use_Session_make_callable>{},
      FeedsVerdict<FetchedTypes<Values>, TypeList<>>{}));

  static constexpr char identity = 0;

  static void prepare(Trace& made, State& state, Body& body) {
    Context outermost;
    outermost.scope = nullptr;
    const std::tuple arguments{build<Argument<I, Specs>>(Site{})...};
    const auto results = trace([&] { return body(std::get<I>(arguments)...); });
    const auto nodes = fetched_nodes(results);
    made.results.assign(nodes.begin(), nodes.end());
    const std::array<NodePtr, sizeof...(I)> fed{std::get<I>(arguments).node_...};
    make_plan(made.plan, state, {made.results, fed, &recipes<FetchedTypes<std::remove_const_t<decltype(results)>>>});
  }

  /// Hands the body's effects to the function that is being traced.
  static void build_effects(Body& body, const ArrayOf<Specs>&... values) {
    const std::tuple arguments{Argument<I, Specs>::bound_to(values)...};
    static_cast<void>(body(std::get<I>(arguments)...));
  }
};

template <class Body, class... Xs>
using SignatureFor = Signature<Body, std::index_sequence_for<Xs...>, SpecAlone<Xs>...>;

struct Silence : PrintSink {
  void take(std::string_view /*text*/) override {}
};

template <class X>
concept eager_operand = array<X> || number<X>;

/// What `tf::function` returns. A copy traces anew, so copies can be called on different threads.
template <class Body>
class Function {
 public:
  explicit Function(Body body) : body_(std::move(body)) { state_.holds_variables = false; }
  Function(const Function& other) : Function(other.body_) {}
  Function& operator=(const Function&) = delete;
  ~Function() = default;

  /// On Arrays and numbers: runs now, and gives Arrays.
  template <eager_operand... Xs>
    requires(!refusal<typename SignatureFor<Body, Xs...>::verdict>)
  auto operator()(const Xs&... arguments) const {
    return call<SignatureFor<Body, Xs...>>(as_tensor<typename SpecAlone<Xs>::dtype>(arguments)...);
  }
  template <eager_operand... Xs>
  auto operator()(const Xs&...) const -> typename SignatureFor<Body, Xs...>::verdict::message;

  /// On nodes: becomes part of their graph.
  template <operand... Xs>
    requires(node_like<Xs> || ...)
  auto operator()(const Xs&... arguments) const {
    const std::tuple passed{build<PassedArgument>(Site{}, to_node(arguments))...};
    if constexpr ((DefinitionOf<NodeFor<Xs>>::is_traced || ...)) {
      return std::apply(body_, passed);
    } else {
      return trace([&] { return std::apply(body_, passed); });
    }
  }

 private:
  template <class Called>
  auto call(const auto&... arguments) const {
    Trace* found = traces_.get();
    while (found != nullptr && found->signature != &Called::identity) found = found->older.get();
    if (found == nullptr) {
      auto made = std::make_unique<Trace>();
      made->signature = &Called::identity;
      Called::prepare(*made, state_, body_);
      made->older = std::move(traces_);
      traces_ = std::move(made);
      found = traces_.get();
    }
    // Inside another function the result is needed now, but the prints belong to each call of that function.
    state_.print_sink.reset();
    if (is_tracing()) [[unlikely]] {
      Called::build_effects(body_, arguments...);
      state_.print_sink = std::make_shared<Silence>();
    }
    [[maybe_unused]] Port* port = found->plan.feeds.data();
    (port++->point_at(arguments.data()), ...);
    if constexpr (std::is_void_v<typename Called::Returned>) {
      found->plan.run();
    } else {
      return run_into<Results<typename Called::Returned>>(found->plan);
    }
  }

  mutable Body body_;
  mutable State state_;
  mutable std::unique_ptr<Trace> traces_;
};

}  // namespace detail

/// Traces `body` once for each signature of dtypes and shapes, and runs it fused, with no Session. The effects that it
/// builds on its arguments run on every call, even if they are dropped.
template <class Body>
TYPEFLOW_PER_TARGET auto function(Body body) {
  return detail::Function<Body>(std::move(body));
}

}  // namespace typeflow
// ---- typeflow/session/session.hpp

#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// ---- typeflow/plan/threads.hpp

#include <cstddef>
#include <cstdint>


#ifdef _OPENMP
#include <omp.h>
#endif

// The only code that uses OpenMP. A divisible kernel is called once on each thread, with that thread's Share.
namespace typeflow::detail {

#ifdef _OPENMP
inline namespace with_openmp {

class Team {
 public:
  /// Hands the large steps of a draft to teams.
  [[gnu::cold]] static void spread(Draft& draft) {
    draft.tasks.for_each([&](const Task& task) {
      if (!task.runs || !task.recipe->is_divisible) return;
      for (DraftStep* step = task.first_step; step != nullptr; step = step->next) {
        if (step->step.kernel == task.recipe->kernel) take_over(draft, *step, task.recipe->scratch_bytes);
      }
    });
  }

  Kernel kernel;
  std::uint32_t size;

 private:
  static void take_over(Draft& draft, DraftStep& step, std::size_t scratch_bytes) {
    Arguments& arguments = step.step.arguments;
    arguments.context = &draft.plan.records.make<Team>(step.step.kernel, draft.state.threads);
    step.step.kernel = &run;
    if (scratch_bytes == 0) return;
    arguments.bytes = round_up(scratch_bytes, buffer_alignment);
    step.operands.back() = draft.temporary(arguments.bytes * draft.state.threads, step.scope);
  }

  static void barrier() {
#pragma omp barrier
  }

  static void run(const Arguments& arguments) {
    const Team& team = *static_cast<const Team*>(arguments.context);
#pragma omp parallel num_threads(team.size)
    {
      // OpenMP may grant fewer threads than were asked for.
      Arguments own = arguments;
      own.share = {static_cast<std::uint32_t>(omp_get_thread_num()), static_cast<std::uint32_t>(omp_get_num_threads()),
                   &barrier};
      team.kernel(own);
    }
  }
};

inline void use_threads(State& state, int threads) {
  state.threads = static_cast<std::uint32_t>(threads);
  state.spread_over_threads = &Team::spread;
}

}  // namespace with_openmp
#else
inline namespace without_openmp {

inline void use_threads(State&, int) {
  fail({"a Session with several threads needs OpenMP; compile with -fopenmp, or in CMake link OpenMP::OpenMP_CXX"});
}

}  // namespace without_openmp
#endif

}  // namespace typeflow::detail
// ---- typeflow/session/callable.hpp

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

// ---- typeflow/session/feed.hpp

#include <array>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>


namespace typeflow {
namespace detail {

template <class Input, class Wanted, class Given>
struct feed_has_the_wrong_dtype;
template <class Input, class Wanted, class Given>
struct feed_has_the_wrong_shape;
template <class Input, class Wanted, std::size_t Given>
struct feed_has_the_wrong_size;
template <class Input, class Given>
struct feed_must_be_an_Array_a_container_or_a_number_not;

template <class Range>
inline constexpr std::size_t static_size = std::dynamic_extent;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<T[N]> = N;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<std::array<T, N>> = N;
template <class T, std::size_t N>
inline constexpr std::size_t static_size<std::span<T, N>> = N;

template <class Range>
using ElementOf = std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>;

/// Whether a `Given` can be the value of an input of spec `S`. `Input` names that input in a refusal.
template <class Input, class S, class Given>
constexpr auto feed_verdict() {
  using T = typename S::dtype;
  using Wanted = typename S::shape;
  if constexpr (number<Given>) {
    return first_refusal(Require<number_for<Given, T>, feed_has_the_wrong_dtype<Input, T, Given>>{},
                         Require < Wanted::size == 1, feed_has_the_wrong_size < Input, Wanted, 1 >> {});
  } else if constexpr (!requires { requires range_of<Given, ElementOf<Given>>; }) {
    return Refusal<feed_must_be_an_Array_a_container_or_a_number_not<Input, Given>>{};
  } else if constexpr (!range_of<Given, T>) {
    return Refusal<feed_has_the_wrong_dtype<Input, T, ElementOf<Given>>>{};
  } else if constexpr (array<Given>) {
    return Require<std::same_as<Wanted, typename Given::shape>,
                   feed_has_the_wrong_shape<Input, Wanted, typename Given::shape>>{};
  } else {
    return Require<static_size<Given> == Wanted::size || static_size<Given> == std::dynamic_extent,
                   feed_has_the_wrong_size<Input, Wanted, static_size<Given>>>{};
  }
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_feed_length(const Node& input, std::size_t given) {
  const Layout& layout = *input.type->layout;
  fail_at(input.origin, {"it is ", describe(layout), " and takes ", Decimal(layout.size),
                         " elements, but its feed has ", Decimal(given)});
}

template <node_like X, class Given>
using FeedVerdict = decltype(feed_verdict<OpOf<OwnNodeOf<X>>, SpecOf<X>, std::remove_cvref_t<Given>>());

/// A node of type `E`, and its value for one run: an Array, or a span.
template <class E, class Values>
struct Feed {
  NodePtr node;
  Values values;
};

template <class X>
inline constexpr bool is_feed = false;
template <class E, class Values>
inline constexpr bool is_feed<Feed<E, Values>> = true;

template <class X>
inline constexpr bool is_span = false;
template <class T, std::size_t N>
inline constexpr bool is_span<std::span<T, N>> = true;

}  // namespace detail

/// A value for a placeholder, or for any other node, in `Session::run`: an Array, a flat container or a number.
/// The feed owns a copy, unless it is given a `std::span`.
template <detail::node_like X, class Given>
  requires(!detail::refusal<detail::FeedVerdict<X, Given>>)
auto feed(const X& input, Given&& value) {
  using Plain = std::remove_cvref_t<Given>;
  const detail::NodePtr& node = detail::checked(detail::own_node(input).node_);
  if constexpr (!detail::number<Plain>) {
    if (std::size(value) != X::shape::size) detail::fail_feed_length(*node, std::size(value));
  }
  using Values = std::conditional_t<detail::is_span<Plain>, Plain, detail::ArrayOf<detail::SpecOf<X>>>;
  return detail::Feed<detail::OwnNodeOf<X>, Values>{node, Values(std::forward<Given>(value))};
}
template <class X, class Given>
auto feed(const X&, Given&&) -> typename detail::FeedVerdict<X, Given>::message;

}  // namespace typeflow

namespace typeflow {
namespace detail {

template <std::size_t Index>
struct Input;
template <std::size_t Wanted, std::size_t Given>
struct callable_takes_first_number_of_inputs_not_second;

/// All that a callable needs to plan itself, and keeps alive.
struct Preparation {
  std::shared_ptr<State> state;
  std::vector<NodePtr> fetches;
  std::vector<NodePtr> inputs;
  const Recipes* recipes;
};

template <class... Inputs, class... Given>
constexpr auto call_verdict(TypeList<Inputs...>, TypeList<Given...>) {
  if constexpr (sizeof...(Inputs) != sizeof...(Given)) {
    return Refusal<callable_takes_first_number_of_inputs_not_second<sizeof...(Inputs), sizeof...(Given)>>{};
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return first_refusal(feed_verdict<Input<I>, SpecOf<Inputs>, Given>()..., Accepted{});
    }(std::index_sequence_for<Inputs...>{});
  }
}

/// Whether a tensor of type `In` at `data` lies inside `result`.
template <class In, class R>
bool lies_in(const void* data, const R& result) {
  if constexpr (array<R>) {
    if constexpr (std::same_as<typename In::dtype, typename R::dtype> && In::size() <= R::size()) {
      const auto distance = reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(result.data());
      return distance < SpecOf<R>::layout.bytes;
    }
  }
  return false;
}

}  // namespace detail

template <class Signature>
class Callable;

/// A prepared run, from `Session::make_callable`. Its type names only Arrays, so it can be a member:
/// `tf::Callable<tf::Array<float, 4>(tf::Array<float, 2>)>`. It shares its Session's variables, and may outlive it.
/// A copy has its own working memory and results.
template <class Result, detail::array... Inputs>
class Callable<Result(Inputs...)> {
  template <class... Given>
  using Verdict = decltype(detail::call_verdict(detail::TypeList<Inputs...>{}, detail::TypeList<Given...>{}));

 public:
  explicit Callable(detail::Preparation preparation) : prepared_(std::make_unique<Prepared>(std::move(preparation))) {}
  Callable(const Callable& other) : Callable(other.prepared_->preparation) {}
  Callable(Callable&&) noexcept = default;
  Callable& operator=(Callable other) noexcept {
    prepared_ = std::move(other.prepared_);
    return *this;
  }
  ~Callable() = default;

  /// Reads the inputs in place and allocates nothing. The result is valid until the next call.
  template <class... Given>
    requires(!detail::refusal<Verdict<Given...>>)
  const Result& operator()(const Given&... values) const {
    Prepared& prepared = *prepared_;
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (prepared.template feed<I>(values), ...);
    }(std::index_sequence_for<Given...>{});
    prepared.plan.run();
    return prepared.results;
  }
  template <class... Given>
  auto operator()(const Given&...) const -> typename Verdict<Given...>::message;

 private:
  struct Prepared {
    explicit Prepared(detail::Preparation from) : preparation(std::move(from)) {
      detail::make_plan(plan, *preparation.state, {preparation.fetches, preparation.inputs, preparation.recipes});
      detail::point_outputs_at(plan, results);
    }

    /// Input `I` is read where it is, unless it is not flat memory or the run would overwrite it.
    template <std::size_t I, class Given>
    [[gnu::always_inline]] void feed(const Given& value) {
      auto& copy = std::get<I>(copies);
      using In = std::remove_reference_t<decltype(copy)>;
      detail::Port& port = plan.feeds[I];
      if constexpr (detail::number<Given>) {
        copy[0] = detail::convert_number<typename In::dtype>(value);
      } else {
        if (std::size(value) != In::size()) detail::fail_feed_length(*preparation.inputs[I], std::size(value));
        if constexpr (std::contiguous_iterator<decltype(std::begin(value))>) {
          const void* const data = std::to_address(std::begin(value));
          if (data == port.address) [[likely]]
            return;
          bool is_a_result = false;
          detail::for_each_leaf(results, [&](const auto& result) { is_a_result |= detail::lies_in<In>(data, result); });
          if (!is_a_result) return port.point_at(data);
        }
        copy_elements(value, copy.data());
      }
      port.point_at(copy.data());
    }

    template <class T>
    [[gnu::noinline]] static void copy_elements(const auto& range, T* next) {
      for (const T element : range) *next++ = element;
    }

    detail::Preparation preparation;
    detail::Plan plan;
    alignas(detail::buffer_alignment) Result results = detail::blank_results<Result>();
    std::tuple<Inputs...> copies = detail::blank_results<std::tuple<Inputs...>>();
  };

  std::unique_ptr<Prepared> prepared_;
};

}  // namespace typeflow

namespace typeflow {
namespace detail {

template <class X>
concept run_argument = is_feed<X> || operands<X>;

template <class X>
struct RunArgument {
  using results = TypeList<Results<X>>;
  using fetched = FetchedTypes<X>;
  using fed = TypeList<>;
};
template <class E, class Values>
struct RunArgument<Feed<E, Values>> {
  using results = TypeList<>;
  using fetched = TypeList<>;
  using fed = TypeList<E>;
};

template <class... Arguments>
using FetchedBy = decltype((TypeList<>{} + ... + typename RunArgument<Arguments>::fetched{}));
template <class... Arguments>
using FedBy = decltype((TypeList<>{} + ... + typename RunArgument<Arguments>::fed{}));

template <run_argument... Arguments>
using RunVerdict = FeedsVerdict<FetchedBy<Arguments...>, FedBy<Arguments...>>;

template <operands Fetches, node_like... Inputs>
using CallableVerdict = FeedsVerdict<FetchedTypes<Fetches>, TypeList<OwnNodeOf<Inputs>...>>;

template <class R>
R one_or_tuple(TypeList<R>);
template <class... Rs>
std::tuple<Rs...> one_or_tuple(TypeList<Rs...>);

template <class... Arguments>
using RunResult = decltype(detail::one_or_tuple((TypeList<>{} + ... + typename RunArgument<Arguments>::results{})));

/// The arguments of one run, sorted into fetches and feeds.
template <std::size_t Fetches, std::size_t Feeds>
class SortedArguments {
 public:
  template <class X>
  void add(const X& argument) {
    if constexpr (is_feed<X>) {
      values_[feed_count_] = argument.values.data();
      nodes_[Fetches + feed_count_++] = argument.node;
    } else if constexpr (tuple<X>) {
      for_each_leaf(argument, [this](const auto& fetch) { this->add(fetch); });
    } else if constexpr (expression<X>) {
      nodes_[fetch_count_++] = checked(argument.node_);
    } else {
      add(fetched_node(argument));
    }
  }

  Request request(const Recipes& recipes) const { return {{nodes_, Fetches}, {nodes_ + Fetches, Feeds}, &recipes}; }

  void feed(Plan& plan) const {
    for (std::size_t i = 0; i != Feeds; ++i) plan.feeds[i].point_at(values_[i]);
  }

 private:
  NodePtr nodes_[Fetches + Feeds];
  const void* values_[Feeds + 1]{};
  std::size_t fetch_count_ = 0;
  std::size_t feed_count_ = 0;
};

template <class Callback>
struct CallbackSink : PrintSink {
  explicit CallbackSink(Callback given) : callback(std::move(given)) {}
  void take(std::string_view text) override { callback(text); }
  Callback callback;
};

}  // namespace detail

struct SessionOptions {
  /// How many threads share each large product, convolution or elementwise loop. More than one needs OpenMP. The
  /// results are the same for any number.
  int threads = 1;
};

/// Runs graphs, and holds what lasts between runs: the values of variables, `first_n` counts and plans.
/// One thread at a time may use a Session.
class Session {
 public:
  Session() = default;
  [[gnu::always_inline]] explicit Session(SessionOptions options) {
    if (options.threads < 1)
      detail::fail({"a Session needs at least 1 thread, not ", detail::Decimal(options.threads)});
    if (options.threads > 1) detail::use_threads(*state(), options.threads);
  }
  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;
  ~Session() = default;

  /// Takes fetches (nodes, or tuples of them) and then any `tf::feed`s. Gives an Array for one fetch, and otherwise a
  /// tuple. Only what the fetches need is compiled and run.
  template <detail::run_argument... Arguments>
    requires(detail::FetchedBy<Arguments...>::size != 0 && !detail::refusal<detail::RunVerdict<Arguments...>>)
  TYPEFLOW_PER_TARGET auto run(const Arguments&... arguments) {
    using Fetched = detail::FetchedBy<Arguments...>;
    using Fed = detail::FedBy<Arguments...>;
    detail::SortedArguments<Fetched::size, Fed::size> sorted;
    (sorted.add(arguments), ...);
    detail::Plan& plan = plan_for(sorted.request(detail::recipes_to_run<Fetched, Fed>()));
    sorted.feed(plan);
    return detail::run_into<detail::RunResult<Arguments...>>(plan);
  }
  template <class... Arguments>
  auto run(const Arguments&...) -> typename detail::RunVerdict<Arguments...>::message;

  /// Plans `fetches` once, as a function of `inputs`: placeholders, or any other nodes.
  template <detail::operands Fetches, detail::node_like... Inputs>
    requires(!detail::refusal<detail::CallableVerdict<Fetches, Inputs...>>)
  TYPEFLOW_PER_TARGET auto make_callable(const Fetches& fetches, const Inputs&... inputs) {
    const auto nodes = detail::fetched_nodes(fetches);
    return Callable<detail::Results<Fetches>(detail::ArrayOf<detail::SpecOf<Inputs>>...)>(
        {state(),
         {nodes.begin(), nodes.end()},
         {detail::checked(detail::own_node(inputs).node_)...},
         &detail::recipes_to_run<detail::FetchedTypes<Fetches>, detail::TypeList<detail::OwnNodeOf<Inputs>...>>()});
  }
  template <class Fetches, class... Inputs>
  auto make_callable(const Fetches&, const Inputs&...) -> typename detail::CallableVerdict<Fetches, Inputs...>::message;

  /// A new Session, for another thread, that reads the variables in `weights` from this one's memory and cannot assign
  /// them. Its other variables, `first_n` counts, random numbers and plans are its own. It may outlive this Session.
  template <detail::holds_variables Weights>
  [[nodiscard]] Session share(const Weights& weights) {
    Session other;
    other.state()->branch_from(state());
    for (const detail::KeyedVariable& variable : detail::keyed_variables(weights))
      other.state_->borrow(*variable.memory);
    return other;
  }

  /// From now on the text of every Print and print in this Session, and in its callables, goes to `callback` instead of
  /// to its stream: one call for each, with no log prefix.
  template <std::invocable<std::string_view> Callback>
  void redirect_prints(Callback callback) {
    state()->print_sink = std::make_shared<detail::CallbackSink<Callback>>(std::move(callback));
  }

  /// Restores the streams.
  void redirect_prints(std::nullptr_t) { state()->print_sink = nullptr; }

  /// For the library.
  friend detail::State& state_of(Session& session) { return *session.state(); }

 private:
  /// Made on first use, so a Session that was moved from is a new one.
  TYPEFLOW_PER_TARGET [[gnu::noinline]] const std::shared_ptr<detail::State>& state() {
    if (!state_) state_.reset(new detail::State);  // NOLINT(modernize-make-shared): it compiles faster.
    state_->serial_source.check();
    return state_;
  }

  [[gnu::noinline]] detail::Plan& plan_for(const detail::Request& request) {
    detail::Digest key{request.fetches.size(), request.feeds.size()};
    for (const detail::NodePtr& fetch : request.fetches) key = key.then(fetch->serial);
    for (const detail::NodePtr& fed : request.feeds)
      key = key.then(fed->type->digest).then(fed->op->feed_name.empty() ? fed->serial : 0);
    if (detail::Payload* const cached = state()->plans.find(key)) return static_cast<detail::Plan&>(*cached);

    auto* const plan = new detail::Plan;
    std::unique_ptr<detail::Payload> owned(plan);
    detail::make_plan(*plan, *state_, request);
    state_->plans.keep(key, request.fetches, std::move(owned), plan->records.bytes() + plan->arena_bytes);
    return *plan;
  }

  std::shared_ptr<detail::State> state_;
};

}  // namespace typeflow
// ---- typeflow/train/clip.hpp

#include <boost/hana/unpack.hpp>
#include <tuple>


namespace typeflow {
namespace detail {

template <class First, class... Rest>
constexpr auto one_float_dtype(TypeList<First, Rest...>) {
  return first_refusal(Floats<typename SpecAlone<First>::dtype>{}, SameDtype<SpecAlone<First>, SpecAlone<Rest>...>{});
}

template <operands Tensors>
using NormVerdict = decltype(one_float_dtype(LeafTypes<Tensors>{}));

}  // namespace detail

/// The Euclidean norm of all the elements of a tuple of tensors.
template <class Tensors>
  requires(!detail::refusal<detail::NormVerdict<Tensors>>)
auto global_norm(const Tensors& t_list, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  return detail::hana::unpack(detail::leaves(t_list),
                              [](const auto*... t) { return sqrt((... + reduce_sum(square(*t)))); });
}
template <class Tensors>
auto global_norm(const Tensors&) -> typename detail::NormVerdict<Tensors>::message;

/// A tuple of the tensors, scaled together so that their global norm is at most `clip_norm`, and of the norm that they
/// had. If that is not finite they are all NaN, so that the fault shows.
template <class Tensors, detail::operand Limit>
  requires(!detail::refusal<detail::NormVerdict<Tensors>>)
auto clip_by_global_norm(const Tensors& t_list, const Limit& clip_norm, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto norm = global_norm(t_list);
  const auto scale = clip_norm / maximum(norm, clip_norm) + (norm - norm);
  return std::tuple{detail::map_leaves(t_list, [&](const auto& t) { return t * scale; }), norm};
}
template <class Tensors, class Limit>
auto clip_by_global_norm(const Tensors&, const Limit&) -> typename detail::NormVerdict<Tensors>::message;

}  // namespace typeflow
// ---- typeflow/train/optimizers.hpp

#include <limits>
#include <string>
#include <string_view>
#include <utility>

// ---- typeflow/train/optimizer.hpp

#include <concepts>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// ---- typeflow/train/slots.hpp

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>


namespace typeflow::detail {

/// The variables in which an optimizer keeps its state. Each is made when it is first asked for.
class Slots {
 public:
  /// The slot `name` of `primary`, which has its dtype and shape and starts as `initial` everywhere.
  template <class T, std::size_t... Extents>
  Variable<T, Extents...> of(const Variable<T, Extents...>& primary, const std::string& name, T initial = 0) {
    return find_or_make<T, Extents...>(own_node(primary).node_, name, initial, primary.trainable());
  }

  /// A scalar that belongs to no one variable.
  template <class T>
  Variable<T> shared(const std::string& name, T initial) {
    return find_or_make<T>(nullptr, name, initial, true);
  }

  const KeyedVariables& keyed() const { return keyed_; }

 private:
  /// A variable that is not trainable has an update by type, which never runs, so its slots are not kept.
  template <class T, std::size_t... Extents>
  Variable<T, Extents...> find_or_make(const NodePtr& primary, const std::string& name, T initial, bool is_kept) {
    using Slot = Variable<T, Extents...>;
    for (std::size_t i = 0; i < keyed_.size(); ++i) {
      if (keyed_[i].primary == primary && keyed_[i].key == name) return *static_cast<const Slot*>(handles_[i].get());
    }
    Context outermost;  // A training step may be built inside a loop.
    outermost.scope = nullptr;
    if (primary) outermost.name_scope = primary->origin.name_scope;
    Slot slot(fill<Extents...>(initial),
              {.trainable = false, .name = primary ? join({primary->origin.name, "/", name}) : name});
    if (is_kept) {
      keyed_.push_back({name, own_node(slot).node_, primary});
      handles_.push_back(std::make_shared<Slot>(slot));
    }
    return slot;
  }

  KeyedVariables keyed_;
  std::vector<std::shared_ptr<void>> handles_;
};

}  // namespace typeflow::detail

namespace typeflow::detail {

template <class Given>
struct an_optimizer_needs_float_Variables_not;
template <class Gradients, class Variables>
struct gradients_must_match_their_Variables;
template <class LossShape>
struct list_the_Variables_or_the_model_after_the_loss;

/// A plain number, or a scalar node such as a placeholder or a schedule.
template <class X>
concept hyperparameter =
    operand<X> && SpecAlone<X>::shape::rank == 0 && (number<X> || std::floating_point<typename X::dtype>);

/// The float variables of a tuple or a model.
template <holds_variables List>
auto float_variables(const List& var_list) {
  const auto if_float = []<class V>(const V& candidate) {
    if constexpr (std::floating_point<typename V::dtype>) {
      return std::tuple<V>(candidate);
    } else {
      return std::tuple{};
    }
  };
  return std::apply([&](const auto&... each) { return std::tuple_cat(if_float(each)...); }, variables_of(var_list));
}

template <class List>
using FloatVariables = decltype(detail::float_variables(std::declval<const List&>()));

template <class... Xs>
constexpr bool lists_no_expression(TypeList<Xs...>) {
  return !(expression<Xs> || ...);
}

template <class List>
constexpr auto var_list_verdict() {
  if constexpr (holds_variables<List>) {
    return Require<lists_no_expression(LeafTypes<List>{}) && std::tuple_size_v<FloatVariables<List>> != 0,
                   an_optimizer_needs_float_Variables_not<List>>{};
  } else {
    return Refusal<an_optimizer_needs_float_Variables_not<List>>{};
  }
}

template <class Loss, class List>
using MinimizeVerdict = decltype(first_refusal(GradientsVerdict<Loss>{}, var_list_verdict<List>()));

template <operands Gradients, class List, class Given = decltype(specs_of(LeafTypes<Gradients>{})),
          class Wanted = decltype(specs_of(LeafTypes<FloatVariables<List>>{}))>
using ApplyGradientsVerdict = decltype(first_refusal(
    var_list_verdict<List>(),
    Require<std::same_as<Given, Wanted>, gradients_must_match_their_Variables<Given, Wanted>>{}));

/// What every optimizer does alike. `Derived::updater()` gives a function from a gradient and its variable to the node
/// that updates that variable. Copies share their state.
template <class Derived, hyperparameter Rate>
class Optimizer {
 public:
  /// A node that takes one step against the gradient of `loss`. `var_list` is a variable, a tuple of them or a model.
  template <class Loss, class List>
    requires(!refusal<MinimizeVerdict<Loss, List>>)
  auto minimize(const Loss& loss, const List& var_list, Site site = Site::current()) const {
    const auto variables = float_variables(var_list);
    return apply_gradients(trainable_gradients(loss, variables, site), variables, site);
  }
  template <class Loss, class List>
  auto minimize(const Loss&, const List&) const -> typename MinimizeVerdict<Loss, List>::message;
  template <class Loss>
  auto minimize(const Loss&) const -> list_the_Variables_or_the_model_after_the_loss<typename Loss::shape>;

  /// A tuple of (gradient, variable) tuples. The gradient of a variable that is not trainable is zero.
  template <class Loss, class List>
    requires(!refusal<MinimizeVerdict<Loss, List>>)
  auto compute_gradients(const Loss& loss, const List& var_list, Site site = Site::current()) const {
    const auto variables = float_variables(var_list);
    return zip_leaves(trainable_gradients(loss, variables, site), variables,
                      [](const auto& gradient, const auto& variable) { return std::tuple{gradient, variable}; });
  }
  template <class Loss, class List>
  auto compute_gradients(const Loss&, const List&) const -> typename MinimizeVerdict<Loss, List>::message;
  template <class Loss>
  auto compute_gradients(const Loss&) const -> list_the_Variables_or_the_model_after_the_loss<typename Loss::shape>;

  /// A node that updates each trainable variable in place, from the gradient in the same position.
  template <class Gradients, class List>
    requires(!refusal<ApplyGradientsVerdict<Gradients, List>>)
  auto apply_gradients(const Gradients& gradients, const List& var_list, Site site = Site::current()) const {
    const OnBehalfOf caller(site);
    // Whatever is read is read before the first assignment.
    const auto flat =
        hana::unpack(leaves(gradients), [](const auto*... each) { return std::make_tuple(to_node(*each)...); });
    const auto variables = float_variables(var_list);
    auto step = group(zip_leaves(flat, variables, static_cast<const Derived&>(*this).updater()));
    keep_trainable(*step.node_, variables);
    return step;
  }
  template <class Gradients, class List>
  auto apply_gradients(const Gradients&, const List&) const -> typename ApplyGradientsVerdict<Gradients, List>::message;

  /// The same, from what `compute_gradients` returns, or from `std::pair`s.
  template <class... Pairs>
    requires((std::tuple_size<Pairs>::value == 2) && ...)
  auto apply_gradients(const std::tuple<Pairs...>& grads_and_vars, Site site = Site::current()) const {
    return std::apply(
        [&](const auto&... pair) {
          return apply_gradients(std::tie(std::get<0>(pair)...), std::tie(std::get<1>(pair)...), site);
        },
        grads_and_vars);
  }

  /// One pair, since C++ takes `std::tuple{std::pair{gradient, variable}}` for `std::tuple{gradient, variable}`.
  template <operand Gradient, variable V>
  auto apply_gradients(const std::tuple<Gradient, V>& grad_and_var, Site site = Site::current()) const {
    return apply_gradients(std::get<0>(grad_and_var), std::get<1>(grad_and_var), site);
  }

  /// For the library, so that an optimizer can be listed for a Saver or an initializer.
  friend const KeyedVariables& slots_of(const Optimizer& optimizer) { return optimizer.slots_->keyed(); }

 protected:
  explicit Optimizer(Rate learning_rate) : learning_rate_(std::move(learning_rate)) {}

  /// The learning rate, read now, as a function of a variable to that variable's dtype.
  auto learning_rate() const {
    if constexpr (number<Rate>) {
      return [rate = learning_rate_]<class V>(const V&) { return static_cast<typename V::dtype>(rate); };
    } else {
      return [rate = to_node(learning_rate_)]<class V>(const V&) { return cast<typename V::dtype>(rate); };
    }
  }

  Slots& slots() const { return *slots_; }

 private:
  /// A variable that is not trainable is replaced by a node of its type that nothing uses.
  static auto trainable_gradients(const auto& loss, const auto& variables, Site site) {
    const auto target = to_node(loss);
    Reach reach(*checked(target.node_), Context::current() == nullptr ? nullptr : Context::current()->scope.get());
    const auto sources = map_leaves(variables, [&]<class V>(const V& variable) {
      if (!variable.trainable()) return build<VariableMemory<SpecOf<V>>>(site);
      reach.check(*own_node(variable).node_, false);
      return own_node(variable);
    });
    return gradients(target, sources, {.unconnected_gradients = UnconnectedGradients::ZERO}, site);
  }

  /// `step` has one input for each variable. Those of the variables that are not trainable go, and so never run.
  static void keep_trainable(Node& step, const auto& variables) {
    std::vector<NodePtr> kept;
    std::vector<NodePtr> updated;
    std::size_t index = 0;
    for_each_leaf(variables, [&](const auto& variable) {
      const NodePtr& update = step.inputs[index++];
      const NodePtr& memory = own_node(variable).node_;
      for (const NodePtr& earlier : updated) {
        if (earlier == memory) fail_at(memory->origin, {"it is listed twice for one optimizer step; list it once"});
      }
      updated.push_back(memory);
      if (variable.trainable()) kept.push_back(update);
    });
    if (kept.empty()) fail_at(step.origin, {"none of the variables to optimize is trainable"});
    step.inputs = std::move(kept);
  }

  Rate learning_rate_;
  std::shared_ptr<Slots> slots_ = std::make_shared<Slots>();
};

}  // namespace typeflow::detail

// TensorFlow 1's optimizers. In a checkpoint, the state for a variable `w` is `w/NAME` and `w/NAME_1`.
namespace typeflow {
namespace detail {

struct FlushSubnormal : Elementwise<Floats> {
  static constexpr std::string_view name = "flush_subnormal";
  static constexpr std::size_t cost = 3;
  template <class T>
  static auto apply(simd::Pack<T> x) {
    return select(simd::abs(x) < std::numeric_limits<T>::min(), simd::Pack<T>(0), x);
  }
};

/// An average that decays toward zero would stick at a subnormal number, and those are slow on many processors.
auto assign_decayed(const auto& slot, const auto& value) { return assign(slot, make<FlushSubnormal>(Site{}, value)); }

}  // namespace detail

namespace train {

/// `w -= learning_rate * g`
template <detail::hyperparameter Rate>
class GradientDescentOptimizer : public detail::Optimizer<GradientDescentOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<GradientDescentOptimizer, Rate>;
  friend Base;

 public:
  explicit GradientDescentOptimizer(Rate learning_rate) : Base(std::move(learning_rate)) {}

 private:
  auto updater() const {
    return [rate = this->learning_rate()](const auto& g, const auto& w) { return assign_sub(w, rate(w) * g); };
  }
};

struct MomentumOptions {
  std::string name = "Momentum";
  bool use_nesterov = false;
};

/// `m = momentum * m + g`, and `w -= learning_rate * m`, or with Nesterov's look-ahead `learning_rate * (g + momentum *
/// m)`.
template <detail::hyperparameter Rate>
class MomentumOptimizer : public detail::Optimizer<MomentumOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<MomentumOptimizer, Rate>;
  friend Base;

 public:
  MomentumOptimizer(Rate learning_rate, double momentum, MomentumOptions options = {})
      : Base(std::move(learning_rate)), momentum_(momentum), options_(std::move(options)) {}

 private:
  auto updater() const {
    return [this, rate = this->learning_rate()](const auto& g, const auto& w) {
      const auto slot = this->slots().of(w, options_.name);
      const auto m = detail::assign_decayed(slot, momentum_ * slot + g);
      return assign_sub(w, rate(w) * where(options_.use_nesterov, g + momentum_ * m, m));
    };
  }

  double momentum_;
  MomentumOptions options_;
};

struct RMSPropOptions {
  double decay = 0.9;
  double momentum = 0;
  double epsilon = 1e-10;
  std::string name = "RMSProp";
};

/// `s = decay * s + (1 - decay) * g²` from 1, `m = momentum * m + learning_rate * g / sqrt(s + epsilon)`, and `w -= m`.
template <detail::hyperparameter Rate>
class RMSPropOptimizer : public detail::Optimizer<RMSPropOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<RMSPropOptimizer, Rate>;
  friend Base;

 public:
  explicit RMSPropOptimizer(Rate learning_rate, RMSPropOptions options = {})
      : Base(std::move(learning_rate)), options_(std::move(options)) {}

 private:
  auto updater() const {
    return [this, rate = this->learning_rate()]<class V>(const auto& g, const V& w) {
      const auto squares = this->slots().of(w, options_.name, typename V::dtype{1});
      const auto moment = this->slots().of(w, options_.name + "_1");
      const auto s = detail::assign_decayed(squares, options_.decay * squares + (1 - options_.decay) * square(g));
      return assign_sub(
          w, detail::assign_decayed(moment, options_.momentum * moment + rate(w) * g / sqrt(s + options_.epsilon)));
    };
  }

  RMSPropOptions options_;
};

struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  std::string name = "Adam";
};

/// With `m` and `v` the decaying averages of `g` and `g²`, step `t` is
/// `w -= learning_rate * sqrt(1 - beta2^t) / (1 - beta1^t) * m / (sqrt(v) + epsilon)`.
template <detail::hyperparameter Rate = double>
class AdamOptimizer : public detail::Optimizer<AdamOptimizer<Rate>, Rate> {
  using Base = detail::Optimizer<AdamOptimizer, Rate>;
  friend Base;

 public:
  explicit AdamOptimizer(Rate learning_rate = static_cast<Rate>(0.001), AdamOptions options = {})
      : Base(std::move(learning_rate)), options_(std::move(options)) {}

 private:
  auto next_power(const char* name, double beta) const {
    const auto power = this->slots().shared(options_.name + name, 1.0);
    return detail::assign_decayed(power, beta * power);
  }

  auto updater() const {
    const auto correction =
        sqrt(1 - next_power("/beta2_power", options_.beta2)) / (1 - next_power("/beta1_power", options_.beta1));
    return [this, correction, rate = this->learning_rate()]<class V>(const auto& g, const V& w) {
      const auto first = this->slots().of(w, options_.name);
      const auto second = this->slots().of(w, options_.name + "_1");
      const auto m = detail::assign_decayed(first, options_.beta1 * first + (1 - options_.beta1) * g);
      const auto v = detail::assign_decayed(second, options_.beta2 * second + (1 - options_.beta2) * square(g));
      return assign_sub(w, rate(w) * cast<typename V::dtype>(correction) * m / (sqrt(v) + options_.epsilon));
    };
  }

  AdamOptions options_;
};

}  // namespace train
}  // namespace typeflow

#undef TYPEFLOW_REFUSING_OVERLOAD
#undef TYPEFLOW_UNARY_FUNCTION
#undef TYPEFLOW_BINARY_FUNCTION
#undef TYPEFLOW_TERNARY_FUNCTION
#undef TYPEFLOW_UNARY_OPERATOR
#undef TYPEFLOW_BINARY_OPERATOR
#undef TYPEFLOW_REDUCTION
#undef TYPEFLOW_INTERLEAVED
#undef TYPEFLOW_TARGET
#undef TYPEFLOW_PER_TARGET
#undef TYPEFLOW_QUOTE
#undef TYPEFLOW_SPELL
