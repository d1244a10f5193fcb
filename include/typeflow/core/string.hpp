#pragma once

#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/error.hpp>

namespace typeflow::detail {

/// A name, or other text that is kept, in memory from `allocate`. It is one pointer wide, since every node has several
/// and most are empty. Users meet it in options and names, so it converts to and from the standard strings.
class String {
 public:
  String() = default;
  [[gnu::noinline]] explicit String(Pieces pieces) : String() {
    std::size_t length = 0;
    for (const std::string_view piece : pieces) length += piece.size();
    reserve(length);
    for (const std::string_view piece : pieces) append(piece);
  }
  template <class Other>
    requires(!std::same_as<Other, String> && std::is_convertible_v<const Other&, std::string_view>)
  String(const Other& text) : String(Pieces{text}) {}
  String(const String& other) : String(Pieces{other}) {}
  String(String&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  String& operator=(String other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  [[gnu::noinline]] ~String() { deallocate(block_, bytes_for(capacity())); }

  const char* c_str() const { return block_ == nullptr ? "" : characters(); }
  std::size_t size() const { return block_ == nullptr ? 0 : block_->size; }
  bool empty() const { return size() == 0; }

  [[gnu::noinline]] operator std::string_view() const { return {c_str(), size()}; }
  operator std::string() const { return {c_str(), size()}; }

  /// Keeps the memory.
  void clear() {
    if (block_ != nullptr) end_at(0);
  }

  [[gnu::noinline]] void reserve(std::size_t length) {
    if (length <= capacity()) return;
    String larger;
    larger.block_ = ::new (allocate(bytes_for(length))) Block{0, length};
    larger.end_at(std::string_view(*this).copy(larger.characters(), size()));
    std::swap(block_, larger.block_);
  }

  /// `text` is no part of this String.
  [[gnu::noinline]] void append(std::string_view text) {
    if (text.empty()) return;
    if (text.size() > capacity() - size()) reserve(2 * size() + text.size());
    end_at(size() + text.copy(characters() + size(), text.size()));
  }

  String& operator+=(std::string_view text) { return *this = String({*this, text}); }

  bool operator==(const String& other) const { return *this == std::string_view(other); }
  template <std::convertible_to<std::string_view> Other>
    requires(!std::same_as<Other, String>)
  bool operator==(const Other& other) const {
    return std::string_view(*this) == std::string_view(other);
  }

  template <std::same_as<String> Self, std::convertible_to<std::string_view> Other>
  friend std::string operator+(const Self& text, const Other& more) {
    return std::string(text).append(std::string_view(more));
  }
  template <std::convertible_to<std::string_view> Other, std::same_as<String> Self>
    requires(!std::same_as<Other, Self>)
  friend std::string operator+(const Other& start, const Self& text) {
    return std::string(std::string_view(start)).append(std::string_view(text));
  }

  template <class Traits, std::same_as<String> Self>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Self& text) {
    return stream << std::string_view(text);
  }

 private:
  /// The characters and a null follow it.
  struct Block {
    std::size_t size;
    std::size_t capacity;
  };

  static std::size_t bytes_for(std::size_t length) { return sizeof(Block) + length + 1; }

  std::size_t capacity() const { return block_ == nullptr ? 0 : block_->capacity; }
  char* characters() const { return reinterpret_cast<char*>(block_ + 1); }

  void end_at(std::size_t length) {
    block_->size = length;
    characters()[length] = '\0';
  }

  Block* block_ = nullptr;
};

}  // namespace typeflow::detail
