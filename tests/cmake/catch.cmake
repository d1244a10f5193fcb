# What the Catch2 executables share: support code, a precompiled header, and the functions that add one.

find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  typeflow_fetch(catch2 catch2_folder)
  add_library(Catch2::Catch2 INTERFACE IMPORTED)
  target_include_directories(Catch2::Catch2 INTERFACE ${catch2_folder}/single_include)
  set(Catch2_VERSION_MAJOR 2)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC typeflow::typeflow Catch2::Catch2)
target_compile_definitions(test_support PUBLIC
  TYPEFLOW_CATCH_VERSION=${Catch2_VERSION_MAJOR} TYPEFLOW_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# Most tests are not optimized, which saves compile time. The examples cover optimized graphs.
# g++ 12 loses the pragmas that silence its own AVX-512 intrinsics when they are in a precompiled header.
set(pch_options -O0 ${TYPEFLOW_NATIVE}
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_pch OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_pch PRIVATE test_support)
target_compile_options(test_pch PRIVATE ${pch_options})
target_precompile_headers(test_pch PRIVATE support/catch.hpp <typeflow/typeflow.hpp>)

# A precompiled header serves only the flags that it was built with, so the two go together.
function(typeflow_use_pch target)
  target_compile_options(${target} PRIVATE ${pch_options})
  target_precompile_headers(${target} REUSE_FROM test_pch)
endfunction()

# typeflow_catch_test(NAME [MARCH cpu] SOURCES file...) adds the test unit.NAME and its executable NAME_test.
function(typeflow_catch_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" MARCH SOURCES)
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE test_support)
  if(arg_MARCH)
    # -O1 is the cheapest level at which kernels are inlined as they are in a user's build.
    target_compile_options(${name}_test PRIVATE -O1 -march=${arg_MARCH})
  else()
    typeflow_use_pch(${name}_test)
  endif()
  add_test(NAME unit.${name} COMMAND ${name}_test)
endfunction()
