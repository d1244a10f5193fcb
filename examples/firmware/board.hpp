// What a program needs from the machine that it runs on. mps2.cpp has it for a Cortex-M4, and desktop.cpp for a PC.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace board {

/// The RAM that the program may give to typeflow.
std::span<std::byte> buffer();

void write(std::string_view text);

/// Writes a line such as "Buffer: 1234 bytes".
void report(std::string_view what, std::size_t bytes);

}  // namespace board
