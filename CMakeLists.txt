cmake_minimum_required(VERSION 3.22...3.31)
project(typeflow VERSION 0.1.0 DESCRIPTION "TensorFlow's static graph as C++ types" LANGUAGES CXX)

option(TYPEFLOW_INSTALL "Add typeflow's install rules" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL)
  option(TYPEFLOW_BUILD_EXAMPLES "Build the examples" ON)
  option(TYPEFLOW_BUILD_TESTS "Build the tests, and the examples that they run" ON)
  option(TYPEFLOW_BUILD_BENCHMARKS "Build the benchmarks, which need Eigen" OFF)
endif()

include(tools/cmake/dependencies.cmake)

add_library(typeflow INTERFACE)
add_library(typeflow::typeflow ALIAS typeflow)
target_compile_features(typeflow INTERFACE cxx_std_20)
target_include_directories(typeflow INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(typeflow INTERFACE $<BUILD_INTERFACE:typeflow_dependencies>)

set(typeflow_onnx_folder ${PROJECT_SOURCE_DIR}/tools)
include(tools/cmake/onnx.cmake)
include(tools/cmake/variants.cmake)

if(TYPEFLOW_INSTALL)
  include(tools/cmake/install.cmake)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(tools/cmake/distribution.cmake)
include(tools/cmake/development.cmake)

if(TYPEFLOW_BUILD_EXAMPLES OR TYPEFLOW_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(TYPEFLOW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TYPEFLOW_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
