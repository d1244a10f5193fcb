// The start-up code and the serial port of Arm's MPS2 board with a Cortex-M4 (AN386). A vendor's SDK has their like.
#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "board.hpp"

extern "C" {

// From mps2.ld.
extern std::uint32_t stack_start[], stack_end[], data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];
extern std::byte buffer_start[], buffer_end[];
extern void (*constructors_start[])(), (*constructors_end[])();

int program() asm("main");  // C++ does not let a program call it by its own name.

void* __dso_handle = nullptr;

/// Asks the debugger, or QEMU, to stop.
[[noreturn]] void _exit(int status) {
  constexpr std::uint32_t exit_call = 0x18, finished = 0x20026, failed = 0x20023;
  for (;;)
    asm volatile("mov r0, %0; mov r1, %1; bkpt 0xab"
                 :
                 : "i"(exit_call), "l"(status == 0 ? finished : failed)
                 : "r0", "r1");
}

}  // extern "C"

// [delete]
// Nothing calls these, but every virtual destructor names one, and the toolchain's would link `free`.
void operator delete(void*) noexcept { __builtin_trap(); }
void operator delete(void*, std::size_t) noexcept { __builtin_trap(); }
// [/delete]

namespace {

struct Uart {
  std::uint32_t data, state, control, interrupts, divider;
};

volatile Uart& uart() { return *reinterpret_cast<volatile Uart*>(0x40004000); }

void turn_on_floating_point() {
  auto& coprocessor_access = *reinterpret_cast<volatile std::uint32_t*>(0xe000ed88);
  coprocessor_access = coprocessor_access | 0xfU << 20U;
  asm volatile("dsb; isb" : : : "memory");
}

/// The stack starts out filled with this, so the lowest word that differs shows how deep it has been.
constexpr std::uint32_t untouched = 0xa5c3965a;

[[noreturn]] void start() {
  turn_on_floating_point();
  std::copy(data_in_flash, data_in_flash + (data_end - data_start), data_start);
  std::fill(bss_start, bss_end, 0);
  const std::uint32_t* in_use = nullptr;
  asm("mov %0, sp" : "=r"(in_use));
  for (volatile std::uint32_t* word = stack_start; word != in_use; ++word) *word = untouched;
  uart().divider = 16;
  uart().control = 1;
  std::for_each(constructors_start, constructors_end, [](auto construct) { construct(); });

  const int status = program();
  const auto* deepest = std::find_if(stack_start, stack_end, [](std::uint32_t word) { return word != untouched; });
  board::report("Stack", static_cast<std::size_t>(stack_end - deepest) * sizeof *deepest);
  _exit(status);
}

[[noreturn]] void fault() {
  board::write("The processor has stopped at a trap or a fault.\n");
  _exit(1);
}

struct Vectors {
  const void* stack;
  void (*handlers[3])();
};

[[gnu::used, gnu::section(".vectors")]] constexpr Vectors vectors{stack_end, {start, fault, fault}};

}  // namespace

std::span<std::byte> board::buffer() { return {buffer_start, buffer_end}; }

void board::write(std::string_view text) {
  for (const char character : text) {
    constexpr std::uint32_t is_full = 1;
    while ((uart().state & is_full) != 0) {
    }
    uart().data = static_cast<unsigned char>(character);
  }
}

void board::report(std::string_view what, std::size_t bytes) {
  char digits[20];
  const std::string_view number(digits, std::to_chars(digits, digits + sizeof digits, bytes).ptr);
  for (const std::string_view text : {what, {": "}, number, {" bytes\n"}}) write(text);
}
