// bench.hpp for Python's ctypes. Linked with compare.cpp, it makes a module that is both the judge and a contender.
#include <cstddef>

#include "../bench.hpp"

#pragma GCC visibility push(default)
extern "C" {

void add_row(const char* name, const char* contender, void (*run)(bench::Bench&)) {
  bench::add({{name, run, contender}});
}

const float* uniform(bench::Bench& bench, std::size_t size, float limit) { return bench.next_input(size, limit); }

void measure(bench::Bench& bench, void (*repeat)(std::size_t), const float* result, std::size_t size) {
  bench.enter(repeat, {result, size});
}
}
#pragma GCC visibility pop
