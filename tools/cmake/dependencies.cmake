# Gathers in the target typeflow_dependencies the libraries that the headers include. Each is taken from this machine
# if it is there, and is otherwise fetched at a pinned version. All are headers, so none of their own CMake code runs.
include(FetchContent)

option(TYPEFLOW_FETCH "Fetch the dependencies that are not installed" ON)
set(TYPEFLOW_HANA_URL https://github.com/boostorg/hana/archive/refs/tags/boost-1.91.0.tar.gz CACHE STRING "Boost.Hana")
set(TYPEFLOW_XSIMD_URL https://github.com/xtensor-stack/xsimd/archive/refs/tags/14.2.0.tar.gz CACHE STRING "xsimd")
set(TYPEFLOW_JSON_URL https://github.com/nlohmann/json/archive/refs/tags/v3.12.0.tar.gz CACHE STRING "nlohmann/json")
set(TYPEFLOW_CATCH2_URL https://github.com/catchorg/Catch2/archive/refs/tags/v2.13.10.tar.gz CACHE STRING "Catch2")

# typeflow_fetch(NAME OUTPUT_VARIABLE) unpacks the archive at TYPEFLOW_<NAME>_URL, and gives its folder.
function(typeflow_fetch name folder)
  if(NOT TYPEFLOW_FETCH)
    message(FATAL_ERROR "typeflow needs ${name}. Install it, add it to CMAKE_PREFIX_PATH, or turn TYPEFLOW_FETCH on.")
  endif()
  string(TOUPPER TYPEFLOW_${name}_URL url)
  message(STATUS "typeflow: ${name} is not installed, so it comes from ${url}, ${${url}}")
  FetchContent_Declare(typeflow_${name} URL "${${url}}" SOURCE_SUBDIR no_cmake)
  FetchContent_MakeAvailable(typeflow_${name})
  set(${folder} ${typeflow_${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

add_library(typeflow_dependencies INTERFACE)
set(fetched_dependencies "")

macro(typeflow_fetch_dependency name)
  typeflow_fetch(${name} ${name}_folder)
  target_include_directories(typeflow_dependencies SYSTEM INTERFACE ${${name}_folder}/include)
  list(APPEND fetched_dependencies ${name})
endmacro()

find_package(Boost 1.74 QUIET)
if(Boost_FOUND)
  target_link_libraries(typeflow_dependencies INTERFACE Boost::headers)
else()
  typeflow_fetch_dependency(hana)
endif()

find_package(xsimd QUIET)  # Asking for a version here would rule out the newer majors.
if(xsimd_FOUND AND xsimd_VERSION VERSION_GREATER_EQUAL 8.1)
  # Debian 12's own xsimd target links `xtl`, which its package neither defines nor installs.
  target_include_directories(typeflow_dependencies SYSTEM INTERFACE ${xsimd_INCLUDE_DIRS})
else()
  if(xsimd_FOUND)
    message(NOTICE "typeflow needs xsimd 8.1 or later, and passes over ${xsimd_VERSION} in ${xsimd_DIR}.")
  endif()
  typeflow_fetch_dependency(xsimd)
endif()

# Only <typeflow/io.hpp> needs it, so it is not by itself a reason to go to the network.
option(TYPEFLOW_FETCH_JSON "Fetch nlohmann/json, if it is missing, even when nothing else is" OFF)
find_package(nlohmann_json 3.8 QUIET)
if(nlohmann_json_FOUND)
  target_link_libraries(typeflow_dependencies INTERFACE nlohmann_json::nlohmann_json)
elseif(fetched_dependencies OR TYPEFLOW_FETCH_JSON OR TYPEFLOW_BUILD_EXAMPLES OR TYPEFLOW_BUILD_TESTS)
  typeflow_fetch_dependency(json)
endif()
