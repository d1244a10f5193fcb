// What the generated programs share. A program runs the graph that its argument names, reads that graph's numbers from
// standard input, and writes all that can be observed as "@label numbers".
#pragma once

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

namespace harness {

template <class T, std::size_t... Extents>
tf::Array<T, Extents...> input() {
  tf::Array<T, Extents...> array;
  for (T& element : array) {
    std::string word;  // A stream does not read "inf" or "nan" as numbers.
    std::cin >> word;
    element = static_cast<T>(std::stod(word));
  }
  return array;
}

template <class T, std::size_t... Extents>
void show(const tf::Array<T, Extents...>& array) {
  std::cout << "@fetch";
  for (const T element : array) std::cout << ' ' << +element;
  std::cout << '\n';
}

inline void show(tf::None /*nothing*/) { std::cout << "@fetch\n"; }

inline void show(const tf::Error& error) {
  const std::string_view message = error.what();
  std::cout << (message.find("Integer division by zero") == std::string_view::npos ? "@error " : "@division_by_zero")
            << '\n';
  std::cerr << message << '\n';
}

inline tf::Session open_session() {
  std::cout.precision(17);
  tf::Session session;
  session.redirect_prints([](std::string_view line) { std::cout << line; });
  return session;
}

}  // namespace harness
