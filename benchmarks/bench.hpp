#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

// What a contender sees of the comparison. Each contender is a module, so that one process can hold code from two
// compilers, and compare.cpp can time them alternately.
namespace bench {

class Bench {
 public:
  /// Uniform in [-limit, limit]. Every contender asks in the same order, and gets the same memory.
  template <std::size_t Size>
  std::span<const float, Size> uniform(float limit) {
    return std::span<const float, Size>(next_input(Size, limit), Size);
  }

  /// Zeros of the contender's own, which start on a page.
  virtual float* room(std::size_t size) = 0;

  /// Times `work`. After a few calls, `result` must equal that of the other contenders. A bound, such as the
  /// processor's peak, has none. It is the last thing a row does.
  void measure(auto work, std::span<const float> result) {
    const auto repeat = [&work](std::size_t calls) {
      for (; calls != 0; --calls) {
        work();
        __asm__ volatile("" ::: "memory");
      }
    };
    enter(repeat, result);
  }

  virtual const float* next_input(std::size_t size, float limit) = 0;
  virtual void enter(std::function<void(std::size_t)> repeat, std::span<const float> result) = 0;

 protected:
  ~Bench() = default;
};

/// A module may have several rows of one name: ways to write it, of which the fastest counts.
struct Row {
  std::string name;
  void (*run)(Bench&);
  /// Who runs it, if that is not the module.
  std::string contender{};
};

/// If it were visible, the loader would give all of g++'s modules one list, and a contender would race against itself.
[[gnu::visibility("hidden")]] inline std::vector<Row>& own_rows() {
  static std::vector<Row> rows;
  return rows;
}

extern "C" [[gnu::visibility("default"), gnu::used]] inline void* bench_rows() { return &own_rows(); }

inline bool add(std::initializer_list<Row> rows) {
  own_rows().insert(own_rows().end(), rows);
  return true;
}

}  // namespace bench
