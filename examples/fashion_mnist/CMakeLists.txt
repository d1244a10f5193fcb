# These need zlib and the data set, so the tutorial examples do not wait for them: tools/fashion-mnist builds them.
find_package(ZLIB)
if(NOT ZLIB_FOUND OR NOT TYPEFLOW_HAS_SUMMARY)
  return()
endif()

foreach(name train classify)
  add_executable(fashion_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  set_target_properties(fashion_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(fashion_${name} PRIVATE typeflow::typeflow ZLIB::ZLIB)
  target_compile_options(fashion_${name} PRIVATE -O2 ${TYPEFLOW_NATIVE})
endforeach()

add_custom_target(fashion_mnist DEPENDS fashion_train fashion_classify)
