set(amalgamate ${PROJECT_SOURCE_DIR}/tools/amalgamate.py)
typeflow_python_test(single_header.drift ${amalgamate} --check)

# The programs below use a fresh copy, which the drift test shows to equal the committed one. A stale header
# then fails that test, which names the repair, rather than the build.
set(fresh ${CMAKE_CURRENT_BINARY_DIR}/single_include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
add_custom_command(OUTPUT ${fresh}/typeflow/typeflow.hpp
  COMMAND Python3::Interpreter ${amalgamate} --output ${fresh}
  DEPENDS ${amalgamate} ${headers}
  VERBATIM)

add_library(single_header INTERFACE ${fresh}/typeflow/typeflow.hpp)
target_compile_features(single_header INTERFACE cxx_std_20)
target_include_directories(single_header INTERFACE ${fresh})
target_link_libraries(single_header INTERFACE typeflow_dependencies)

# With no optimization and no -march, these also show that an example's output does not depend on either.
# To save time, one larger example stands for the others that include the same headers.
list(FILTER example_sources INCLUDE REGEX "/(compare_with_python|cond_image|print_.*|run_onnx|streaming_lstm).cpp$")
foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  add_executable(single_header_${name} ${source})
  target_link_libraries(single_header_${name} PRIVATE single_header)
  typeflow_output_test(single_header.example.${name} single_header_${name} ${source})
endforeach()

add_executable(two_units two_units/main.cpp two_units/doubled.cpp)
target_link_libraries(two_units PRIVATE single_header)
add_test(NAME single_header.two_units COMMAND two_units)
