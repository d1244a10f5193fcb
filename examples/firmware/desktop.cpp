// The board as a PC has it, where a debugger and the sanitizers are at hand.
#include <cstddef>
#include <iostream>
#include <span>
#include <string_view>

#include "board.hpp"

namespace board {

std::span<std::byte> buffer() {
  static std::byte memory[std::size_t{16} << 20U];
  return memory;
}

void write(std::string_view text) { std::cout << text; }

void report(std::string_view what, std::size_t bytes) { std::cout << what << ": " << bytes << " bytes\n"; }

}  // namespace board
