#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/decimal.hpp>
#include <typeflow/core/spec.hpp>
#include <typeflow/io/file_kind.hpp>
#include <typeflow/io/stored_tensor.hpp>

// A .npy file is a magic string, a version, the length of a Python dictionary, that dictionary, and the elements.
namespace typeflow::detail {

/// All that version 1 can hold. Only structured arrays need more.
inline constexpr std::size_t longest_npy_header = 65'535;

/// `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, in any order and spacing.
class NpyDictionary {
 public:
  NpyDictionary(const InputFile& file, std::string_view text) : file_(file), rest_(text) {
    expect("{");
    read_list("}", [this] { read_entry(); });
    skip_spaces();
    if (!rest_.empty()) refuse("nothing after the dictionary");
    if (keys_.size() != 3) refuse("the keys descr, fortran_order and shape");
  }

  std::string descr;
  bool fortran_order = false;
  StoredShape shape;

 private:
  void read_entry() {
    const std::string key = read_string();
    if (!keys_.insert(key).second) refuse("each key once");
    expect(":");
    if (key == "descr") {
      if (take("[")) file_.refuse({"it holds a structured array; save each field by itself"});
      descr = read_string();
    } else if (key == "fortran_order") {
      fortran_order = take("True");
      if (!fortran_order) expect("False");
    } else if (key == "shape") {
      expect("(");
      read_list(")", [this] { shape.push_back(read_extent()); });
    } else {
      refuse("no key but descr, fortran_order and shape");
    }
  }

  void read_list(std::string_view closing, const auto& read_item) {
    while (file_.ok() && !take(closing)) {
      read_item();
      if (!take(",")) return expect(closing);
    }
  }

  std::string read_string() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) {
      refuse("a string");
      return {};
    }
    return std::string(std::exchange(rest_, rest_.substr(length + 1)).substr(0, length));
  }

  std::size_t read_extent() {
    skip_spaces();
    std::size_t extent = 0;
    const auto [after, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    if (error != std::errc{}) refuse("an extent");
    rest_.remove_prefix(static_cast<std::size_t>(after - rest_.data()));
    take("L");  // Python 2's long integers.
    return extent;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse(in_quotes(token));
  }

  void refuse(std::string_view expected) const { file_.refuse({"its header is damaged: expected ", expected}); }

  const InputFile& file_;
  std::string_view rest_;
  std::set<std::string> keys_;
};

/// NumPy writes `<f4`, but the format allows whatever `numpy.dtype` takes, such as `<f` and `float32`. The letters for
/// C's `long` are left out, since its width is that of the machine that wrote them.
inline const Encoding* find_npy_encoding(std::string_view descr) {
  const Encoding* const named = find_encoding(&Encoding::name, descr);
  if (named != nullptr && !named->npy_name.empty()) return named;

  if (descr.find_first_of("<>|=") == 0) descr.remove_prefix(1);
  constexpr std::pair<std::string_view, std::string_view> letters[] = {
      {"?", "b1"}, {"b", "i1"}, {"B", "u1"}, {"h", "i2"}, {"H", "u2"}, {"i", "i4"},
      {"I", "u4"}, {"q", "i8"}, {"Q", "u8"}, {"e", "f2"}, {"f", "f4"}, {"d", "f8"},
  };
  for (const auto& [letter, sized] : letters) {
    if (descr == letter) descr = sized;
  }
  return find_encoding(&Encoding::npy_name, descr);
}

struct NpyHeader {
  StoredTensor tensor;
  /// An array in Fortran order is the transpose of the row-major one that has its extents reversed.
  Permutation perm;
};

/// If the file is refused, the result has no meaning.
inline NpyHeader read_npy_header(const InputFile& file) {
  if (!first_bytes(file).starts_with(npy_magic)) refuse_foreign(file, "a .npy file");
  const std::uint64_t major = file.number(6, 1);
  const std::uint64_t minor = file.number(7, 1);
  if (major < 1 || major > 3 || minor != 0)
    file.refuse({"its .npy version is ", Decimal(major), ".", Decimal(minor), ", not 1.0, 2.0 or 3.0"});
  const std::size_t start = major == 1 ? 10 : 12;
  const auto length = static_cast<std::size_t>(file.number(8, start - 8));
  if (length > longest_npy_header)
    file.refuse({"its header of ", Decimal(length), " bytes is over the limit of ", Decimal(longest_npy_header)});
  const std::string text = file.text(start, length);
  const NpyDictionary dictionary(file, text);

  NpyHeader header;
  StoredTensor& tensor = header.tensor;
  tensor.type_name = dictionary.descr;
  tensor.big_endian = tensor.type_name.starts_with('>');
  tensor.encoding = find_npy_encoding(tensor.type_name);
  if (tensor.encoding == nullptr) {
    file.refuse({"its elements are ", in_quotes(tensor.type_name),
                 ", but only bools, integers, float16, float32 and float64 can be loaded"});
    return header;
  }
  tensor.extents = dictionary.shape;
  const std::size_t bytes = checked_size(file, tensor) * tensor.encoding->bytes;
  tensor.begin = start + length;
  tensor.end = tensor.begin + bytes;
  file.require(tensor.begin, bytes);
  // Python may save more arrays to one open file. Anything else here means that the elements have shifted.
  if (const std::uint64_t extra = file.size() - tensor.end;
      extra != 0 && (extra < npy_magic.size() || file.text(tensor.end, npy_magic.size()) != npy_magic)) {
    file.refuse({"it has ", Decimal(extra), " bytes after its array; was it copied as text?"});
  }

  if (dictionary.fortran_order) {
    std::ranges::reverse(tensor.extents);
    for (std::size_t axis = tensor.extents.size(); axis-- != 0;) header.perm.push_back(axis);
  }
  return header;
}

/// Byte for byte what NumPy writes.
inline std::string npy_header(const Layout& layout) {
  const Encoding& stored = encoding_of(layout.dtype);
  std::string text =
      join({"{'descr': '", stored.bytes == 1 ? "|" : "<", stored.npy_name, "', 'fortran_order': False, 'shape': ("});
  for (std::size_t axis = 0; axis != layout.rank; ++axis)
    append(text, {axis == 0 ? "" : ", ", Decimal(layout.extents[axis])});
  append(text, {layout.rank == 1 ? ",), }" : "), }"});

  // NumPy leaves room for the first extent to grow to 21 digits, and starts the elements on a multiple of 64 bytes.
  constexpr std::size_t start = 10;
  if (layout.rank != 0) text.append(21 - std::string_view(Decimal(layout.extents[0])).size(), ' ');
  text.resize(round_up(start + text.size() + 2, 64) - start, ' ');
  text.back() = '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  return join({npy_magic, {version_and_length, sizeof version_and_length}, text});
}

}  // namespace typeflow::detail
