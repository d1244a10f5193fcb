# mistakes/*.cpp: code that must not compile. support/check_mistakes.py describes the format.

file(GLOB mistake_sources CONFIGURE_DEPENDS mistakes/*.cpp)
if(NOT mistake_sources)
  return()
endif()

# The right versions build with the suite, so that a typo cannot pass as a rejection.
add_library(mistakes_corrected OBJECT ${mistake_sources})
target_link_libraries(mistakes_corrected PRIVATE test_support)
target_compile_options(mistakes_corrected PRIVATE
  -Wno-unused-but-set-variable -Wno-unused-function -Wno-unused-parameter -Wno-unused-variable)
typeflow_use_pch(mistakes_corrected)

function(typeflow_mistake_tests label compiler)
  set(check ${CMAKE_CURRENT_SOURCE_DIR}/support/check_mistakes.py
            --compiler ${compiler} --header ${CMAKE_CURRENT_BINARY_DIR}/mistakes/${label}/library.hpp)
  typeflow_python_test(mistakes.${label}.precompile ${check} --precompile)
  set_tests_properties(mistakes.${label}.precompile PROPERTIES FIXTURES_SETUP pch_${label})
  foreach(source IN LISTS mistake_sources)
    cmake_path(GET source STEM name)
    typeflow_python_test(mistakes.${label}.${name} ${check} ${source})
    set_tests_properties(mistakes.${label}.${name} PROPERTIES FIXTURES_REQUIRED pch_${label})
  endforeach()
endfunction()

# The errors must read well on both compilers, whichever of them builds the suite.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(gcc ${CMAKE_CXX_COMPILER})
  find_program(clang clang++-19 NO_CACHE)
else()
  set(clang ${CMAKE_CXX_COMPILER})
  find_program(gcc g++ NO_CACHE)
endif()
foreach(label gcc clang)
  if(${label})
    typeflow_mistake_tests(${label} ${${label}})
  endif()
endforeach()
