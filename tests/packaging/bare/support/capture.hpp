// WASI cannot duplicate a descriptor, so the streams are never given back. main.cpp reports to a file instead.
#pragma once

#include <cstdio>
#include <string>

#include "catch.hpp"
#include "temporary_file.hpp"

namespace support {

struct Output {
  std::string out;
  std::string err;
};

template <class Action>
Output capture(const Action& action) {
  const TemporaryFile out("stdout"), err("stderr");
  CHECK(std::freopen(out.path().c_str(), "wb", stdout) != nullptr);
  CHECK(std::freopen(err.path().c_str(), "wb", stderr) != nullptr);
  action();
  std::fflush(nullptr);
  return {out.text(), err.text()};
}

}  // namespace support
