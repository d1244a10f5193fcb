// Loads, uses and unloads plugin.dll, as an audio host does, with <windows.h> in sight.
#if defined(_WIN32)
#include <windows.h>

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <typeflow/io.hpp>

#include "plugin.hpp"

namespace tf = typeflow;

namespace {

void expect(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

bool fails_with(std::string_view words, const auto& action) {
  try {
    action();
  } catch (const tf::Error& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
  return false;
}

void use(const Plugin& plugin) {
  Samples samples, tripled;
  samples[19] = 2;
  std::thread([&] { tripled = plugin.process(samples); }).join();
  expect(tripled[19] == 6, "a call from another thread");
  expect(fails_with("division by zero", plugin.divide_by_zero), "an error from the DLL");
  expect(fails_with("each DLL", [&] { tf::Session().run(plugin.node); }), "a node from the DLL was not refused");
}

}  // namespace

int main() try {
  for (int round = 0; round != 2; ++round) {
    const HMODULE library = ::LoadLibraryW(L"plugin.dll");
    expect(library != nullptr, "loading");
    const auto address = reinterpret_cast<void (*)()>(::GetProcAddress(library, "make_plugin"));
    use(*std::unique_ptr<Plugin>(reinterpret_cast<Plugin* (*)()>(address)()));
    ::FreeLibrary(library);
    expect(::GetModuleHandleW(L"plugin.dll") == nullptr, "unloading");
    expect(tf::Session().run(tf::constant(2.f) * 4) == 8.f, "the host's own graph");
  }
} catch (const std::exception& error) {
  std::printf("wrong: %s\n", error.what());
  return 1;
}
#endif
