#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/array.hpp>
#include <typeflow/core/decimal.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/io/encoding.hpp>
#include <typeflow/io/input_file.hpp>
#include <typeflow/text/element.hpp>

// A tensor in a file of either format, and how it gets into memory.
namespace typeflow::detail {

using StoredShape = std::vector<std::size_t>;

/// NumPy's limit.
inline constexpr std::size_t most_stored_axes = 64;

inline std::string in_quotes(std::string_view name) { return join({"\"", escaped(name), "\""}); }

/// `[2,3]`
inline std::string list_text(const StoredShape& extents) {
  std::string text;
  for (const std::size_t extent : extents) append(text, {text.empty() ? "" : ",", std::to_string(extent)});
  return join({"[", text, "]"});
}

struct StoredTensor {
  /// Empty in a .npy file.
  std::string name;
  /// The file's own word for the element type.
  std::string type_name;
  /// Null for a type that cannot be loaded.
  const Encoding* encoding = nullptr;
  /// The extents of the elements as they lie, row-major.
  StoredShape extents;
  bool big_endian = false;
  /// Where the elements are in the file.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::string_view dtype_name() const { return encoding != nullptr ? encoding->name : type_name; }
  std::string subject() const { return name.empty() ? "the array" : in_quotes(name); }
  std::size_t size() const { return static_cast<std::size_t>(end - begin) / encoding->bytes; }
};

/// The number of elements, which is checked so that neither it nor its bytes in any dtype overflow.
inline std::size_t checked_size(const InputFile& file, const StoredTensor& tensor) {
  if (tensor.extents.size() > most_stored_axes)
    file.refuse({tensor.subject(), " has more than ", Decimal(most_stored_axes), " axes"});
  std::size_t room = PTRDIFF_MAX / sizeof(double);
  std::size_t size = 1;
  for (const std::size_t extent : tensor.extents) {
    room /= std::max<std::size_t>(extent, 1);
    size *= extent;
  }
  if (room == 0)
    file.refuse({"the size of ", tensor.subject(), " overflows: its shape is ", list_text(tensor.extents)});
  return file.ok() ? size : 0;
}

/// As for `tf::transpose`, axis `i` of the result is axis `perm[i]` of the source. Empty if no axis moves.
using Permutation = std::vector<std::size_t>;

inline bool is_permutation_of_axes(const Permutation& perm, std::size_t rank) {
  Permutation axes(rank);
  std::iota(axes.begin(), axes.end(), std::size_t{0});
  return std::ranges::is_permutation(perm, axes);
}

inline StoredShape permuted(StoredShape values, const Permutation& perm) {
  const StoredShape before = values;
  for (std::size_t axis = 0; axis != perm.size(); ++axis) values[axis] = before[perm[axis]];
  return values;
}

/// Why `tensor` cannot be loaded as `wanted`, as the rest of a sentence about it. Empty if it can.
inline std::string misfit(const StoredTensor& tensor, const Layout& wanted, const Permutation& perm = {}) {
  const StoredShape extents = permuted(tensor.extents, perm);
  const bool converts = tensor.encoding != nullptr && tensor.encoding->kind == encoding_of(wanted.dtype).kind;
  if (converts && extents == StoredShape(wanted.extents, wanted.extents + wanted.rank)) return {};
  return join({" is ", escaped(tensor.dtype_name()), " ", list_text(extents), ", but ", describe(wanted),
               " is expected",
               tensor.encoding == nullptr ? "; that element type cannot be loaded"
               : converts                 ? ""
                                          : "; floats, integers and bools are not converted to one another"});
}

inline AlignedBytes transpose_elements(const AlignedBytes& elements, const StoredTensor& tensor,
                                       const Permutation& perm) {
  const std::size_t width = tensor.encoding->bytes;
  StoredShape strides(perm.size(), width);
  for (std::size_t axis = perm.size() - 1; axis != 0; --axis) strides[axis - 1] = strides[axis] * tensor.extents[axis];
  strides = permuted(strides, perm);
  const StoredShape extents = permuted(tensor.extents, perm);

  const std::size_t size = tensor.size();
  AlignedBytes result(size * width);
  for (std::size_t index = 0; index != size; ++index) {
    std::size_t offset = 0;
    for (std::size_t axis = perm.size(), rest = index; axis-- != 0; rest /= extents[axis])
      offset += rest % extents[axis] * strides[axis];
    std::memcpy(static_cast<char*>(result.data()) + index * width, static_cast<char*>(elements.data()) + offset, width);
  }
  return result;
}

/// Reads the elements as a `dtype` of their own kind. Refuses one that is out of its range.
inline void read_elements(const InputFile& file, const StoredTensor& tensor, Dtype dtype, void* destination,
                          const Permutation& perm = {}) {
  const Encoding& stored = *tensor.encoding;
  const std::size_t size = tensor.size();
  const bool is_verbatim = &stored == &encoding_of(dtype) && dtype != Dtype::boolean;
  if (is_verbatim && !tensor.big_endian && perm.empty())
    return file.read(tensor.begin, size * stored.bytes, destination);

  AlignedBytes elements(size * stored.bytes);
  file.read(tensor.begin, size * stored.bytes, elements.data());
  if (tensor.big_endian) {
    char* const bytes = static_cast<char*>(elements.data());
    for (std::size_t i = 0; i != size; ++i) std::reverse(bytes + i * stored.bytes, bytes + (i + 1) * stored.bytes);
  }
  if (!perm.empty()) elements = transpose_elements(elements, tensor, perm);
  if (const std::size_t index = stored.decode(elements.data(), size, dtype, destination); index != size) {
    file.refuse({"element ", Decimal(index), " of ", tensor.subject(), ", which is ", stored.name,
                 ", is out of the range of ", name_of(dtype)});
  }
}

/// If the file is refused, the result has no meaning.
template <array Result>
Result read_array(const InputFile& file, const StoredTensor& tensor, const Permutation& perm = {}) {
  constexpr const Layout& wanted = Spec<typename Result::dtype, typename Result::shape>::layout;
  if (const std::string problem = misfit(tensor, wanted, perm); !problem.empty())
    file.refuse({tensor.subject(), problem});
  Result result{};
  if (file.ok()) read_elements(file, tensor, wanted.dtype, result.data(), perm);
  return result;
}

}  // namespace typeflow::detail
