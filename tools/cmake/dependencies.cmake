# Gathers in the target typeflow_dependencies the libraries that the headers include. Each is taken from this machine
# if it is there, and is otherwise fetched at a pinned version. All are headers, so none of their own CMake code runs.
include(FetchContent)

option(TYPEFLOW_FETCH "Fetch the dependencies that are not installed" ON)

# typeflow_pin(NAME URL SHA256) makes the options TYPEFLOW_<NAME>_URL and TYPEFLOW_<NAME>_SHA256.
function(typeflow_pin name url sha256)
  set(TYPEFLOW_${name}_URL "" CACHE STRING "An archive to use in place of ${url}")
  set(TYPEFLOW_${name}_SHA256 "" CACHE STRING "The SHA-256 of TYPEFLOW_${name}_URL")
  if(NOT TYPEFLOW_${name}_URL)
    set(TYPEFLOW_${name}_URL ${url} PARENT_SCOPE)
    set(TYPEFLOW_${name}_SHA256 ${sha256} PARENT_SCOPE)
  endif()
endfunction()

typeflow_pin(HANA https://github.com/boostorg/hana/archive/boost-1.88.0.tar.gz
  b755006ba15064c5a5cb801ae830b214230597960bcbe131c372529d8fbadefb)
typeflow_pin(XSIMD https://github.com/xtensor-stack/xsimd/archive/14.2.0.tar.gz
  21e841ab684b05331e81e7f782431753a029ef7b7d9d6d3ddab837e7782a40ee)
typeflow_pin(JSON https://github.com/nlohmann/json/archive/v3.12.0.tar.gz
  4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
typeflow_pin(CATCH2 https://github.com/catchorg/Catch2/archive/v2.13.10.tar.gz
  d54a712b7b1d7708bc7a819a8e6e47b2fde9536f487b89ccbca295072a7d9943)

# typeflow_fetch(NAME OUTPUT_VARIABLE) unpacks the archive at TYPEFLOW_<NAME>_URL, and gives its folder.
function(typeflow_fetch name folder)
  if(NOT TYPEFLOW_FETCH)
    message(FATAL_ERROR "typeflow needs ${name}. Install it, add it to CMAKE_PREFIX_PATH, or turn TYPEFLOW_FETCH on.")
  endif()
  string(TOUPPER TYPEFLOW_${name} option)
  set(archive URL "${${option}_URL}")
  if(${option}_SHA256)
    list(APPEND archive URL_HASH SHA256=${${option}_SHA256})
  endif()
  message(STATUS "typeflow: ${name} is not installed, so it comes from ${option}_URL, ${${option}_URL}")
  FetchContent_Declare(typeflow_${name} ${archive} SOURCE_SUBDIR no_cmake)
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

include(${CMAKE_CURRENT_LIST_DIR}/boost.cmake)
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

# Only <typeflow/summary.hpp> needs protozero and Boost.CRC, and they are never fetched.
find_path(protozero_INCLUDE_DIR protozero/pbf_builder.hpp)
set(TYPEFLOW_HAS_SUMMARY OFF)
if(protozero_INCLUDE_DIR AND Boost_FOUND)
  target_include_directories(typeflow_dependencies SYSTEM INTERFACE ${protozero_INCLUDE_DIR})
  set(TYPEFLOW_HAS_SUMMARY ON)
elseif(TYPEFLOW_BUILD_EXAMPLES OR TYPEFLOW_BUILD_TESTS)
  message(NOTICE "typeflow: protozero or Boost is not installed, so the programs that log to TensorBoard are left out.")
endif()
