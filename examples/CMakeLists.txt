find_package(nlohmann_json 3 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE typeflow::typeflow nlohmann_json::nlohmann_json)
  target_compile_options(example_${name} PRIVATE -O2 ${TYPEFLOW_NATIVE})
endforeach()

add_subdirectory(fashion_mnist)
