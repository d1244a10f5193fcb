# Defines typeflow::xsimd_headers, after find_package(xsimd). Debian 12's own xsimd target links `xtl`, which its
# package neither defines nor installs, so every program that used it would fail on -lxtl.
if(NOT TARGET typeflow::xsimd_headers)
  add_library(typeflow::xsimd_headers INTERFACE IMPORTED)
  target_include_directories(typeflow::xsimd_headers INTERFACE ${xsimd_INCLUDE_DIRS})
endif()
