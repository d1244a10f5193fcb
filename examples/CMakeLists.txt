file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE typeflow::typeflow)
  target_compile_options(example_${name} PRIVATE -O2 ${TYPEFLOW_NATIVE})
endforeach()

# The debugger compiles each graph twice, and these graphs are tiny, so optimizing them would only keep you waiting.
foreach(name compare_with_python explain_graph find_nan tutorial)
  target_compile_options(example_${name} PRIVATE -O0)
endforeach()

add_subdirectory(cart_pole)
add_subdirectory(fashion_mnist)
