# FOLDER/*_test.cpp: one Catch2 executable for each folder, except that
#   standalone/         has one for each file, for tests that need a process to themselves;
#   simd/ and kernels/  have one for each x86 instruction set.
include(CheckCXXSourceRuns)

function(typeflow_instruction_set_test folder instruction_set march cpu_feature)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${cpu_feature}\"); }"
                        TYPEFLOW_CPU_HAS_${instruction_set})
  set(name ${folder}_${instruction_set})
  if(TYPEFLOW_CPU_HAS_${instruction_set})
    typeflow_catch_test(${name} MARCH ${march} SOURCES ${ARGN})
  else()
    add_test(NAME unit.${name} COMMAND ${CMAKE_COMMAND} -E echo "This CPU lacks ${instruction_set}.")
    set_tests_properties(unit.${name} PROPERTIES SKIP_REGULAR_EXPRESSION lacks)
  endif()
endfunction()

file(GLOB all_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM all_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
if(NOT TYPEFLOW_HAS_SUMMARY)
  list(REMOVE_ITEM folders summary)
endif()

foreach(folder IN LISTS folders)
  set(sources ${all_sources})
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  if(folder STREQUAL "standalone")
    foreach(source IN LISTS sources)
      string(REGEX REPLACE "^standalone/(.*)_test.cpp$" "standalone_\\1" name ${source})
      typeflow_catch_test(${name} SOURCES ${source})
    endforeach()
  elseif(folder MATCHES "^(simd|kernels)$" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    typeflow_instruction_set_test(${folder} sse2 x86-64 sse2 ${sources})
    typeflow_instruction_set_test(${folder} avx2 x86-64-v3 avx2 ${sources})
    typeflow_instruction_set_test(${folder} avx512 x86-64-v4 avx512bw ${sources})
  else()
    typeflow_catch_test(${folder} SOURCES ${sources})
  endif()
endforeach()

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(standalone_openmp_test PRIVATE OpenMP::OpenMP_CXX)
set_target_properties(standalone_openmp_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
