# Writes to missing.txt the Debian package of each library in LIBRARIES that the real build would not find.
cmake_minimum_required(VERSION 3.22...3.31)
project(probe LANGUAGES CXX)

set(debian_Boost libboost-dev)
set(debian_Catch2 catch2)
set(debian_Eigen3 libeigen3-dev)
set(debian_nlohmann_json nlohmann-json3-dev)
set(debian_xsimd libxsimd-dev)
set(debian_ZLIB zlib1g-dev)

separate_arguments(LIBRARIES)
file(WRITE ${PROJECT_BINARY_DIR}/missing.txt "")
foreach(library IN LISTS LIBRARIES)
  find_package(${library} QUIET)
  if(NOT ${library}_FOUND)
    file(APPEND ${PROJECT_BINARY_DIR}/missing.txt "${debian_${library}}\n")
  endif()
endforeach()
