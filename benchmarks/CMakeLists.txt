find_package(Eigen3 REQUIRED NO_MODULE)

add_custom_target(benchmarks)

# Both levels are measured, since a kernel must not owe its speed to -O3.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  foreach(level O3 O2)
    set(target benchmark_${name}_${level})
    add_executable(${target} ${source})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}_${level})
    target_link_libraries(${target} PRIVATE typeflow::typeflow Eigen3::Eigen)
    target_compile_options(${target} PRIVATE -${level} ${TYPEFLOW_NATIVE})
    target_compile_definitions(${target} PRIVATE NDEBUG)
    add_dependencies(benchmarks ${target})
  endforeach()
endforeach()
