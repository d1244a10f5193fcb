#pragma once

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <string>
#include <string_view>

#include <typeflow/system/bare_metal.hpp>

// Puts messages together. Text that is kept is a `String` instead.
namespace typeflow::detail {

using Pieces = std::initializer_list<std::string_view>;

/// Words on the stack, so that a mistake can be told when no memory is left. If they grow too long they lose their
/// middle, since a message starts with the node and ends with the cause.
class BoundedWords {
 public:
  BoundedWords() { characters_[0] = '\0'; }
  BoundedWords(const char* text) : BoundedWords() { append(text); }

  const char* c_str() const { return characters_; }
  operator std::string_view() const { return characters_; }

  [[gnu::noinline]] void append(std::string_view text) {
    for (const char character : text) {
      if (size_ == capacity) {
        std::memmove(characters_ + kept_start, characters_ + kept_start + 1, --size_ - kept_start);
        std::memset(characters_ + kept_start, '.', 3);
      }
      characters_[size_++] = character;
    }
    characters_[size_] = '\0';
  }

 private:
  static constexpr std::size_t capacity = 315;
  static constexpr std::size_t kept_start = 64;

  std::size_t size_ = 0;
  char characters_[capacity + 1];
};

#if TYPEFLOW_BARE_METAL
using Words = BoundedWords;
#else
using Words = std::string;
#endif

/// Any kind of string, to be written at its end.
class Appender {
 public:
  template <class Target>
    requires requires(Target& target) { target.append(std::string_view()); }
  Appender(Target& target) : target_(&target), add_(&add_to<Target>) {}

  void add(std::string_view piece) const { add_(target_, piece); }

 private:
  template <class Target>
  static void add_to(void* target, std::string_view piece) {
    static_cast<Target*>(target)->append(piece);
  }

  void* target_;
  void (*add_)(void*, std::string_view);
};

/// Kept out of line, since `std::string`'s inlined appends are slow to compile.
[[gnu::noinline]] inline void append(Appender text, Pieces pieces) {
  for (const std::string_view piece : pieces) text.add(piece);
}

[[gnu::noinline]] inline Words join(Pieces pieces) {
  Words text;
  append(text, pieces);
  return text;
}

}  // namespace typeflow::detail
