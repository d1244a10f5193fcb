#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/kernels/arguments.hpp>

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
