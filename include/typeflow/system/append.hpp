#pragma once

#include <cstdio>

#if defined(_WIN32)
#include <share.h>

#include <filesystem>
#include <string>
#include <string_view>
#endif

#include <typeflow/system/target.hpp>

namespace typeflow::detail {

/// `path` is UTF-8. This is apart from files.hpp so that printing does without <filesystem> where it can.
inline std::FILE* open_to_append(const char* path) {
#if defined(_WIN32)
  const std::string_view text = path;
  return ::_wfsopen(std::filesystem::path(std::u8string(text.begin(), text.end())).c_str(), L"ab", _SH_DENYNO);
#else
  return std::fopen(path, "ab");
#endif
}

}  // namespace typeflow::detail
