# typeflow_consumer_test(NAME CMAKE_ARGUMENT...) builds and runs consumer/ with our compiler and dependencies.
function(typeflow_consumer_test name)
  add_test(NAME packaging.${name} COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/consumer ${CMAKE_CURRENT_BINARY_DIR}/${name}
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}"
                    -DBoost_DIR=${Boost_DIR} -Dxsimd_DIR=${xsimd_DIR} ${ARGN}
    --test-command consumer)
endfunction()

typeflow_consumer_test(add_subdirectory -DTYPEFLOW_CHECKOUT=${PROJECT_SOURCE_DIR})

if(TYPEFLOW_INSTALL)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME packaging.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  typeflow_consumer_test(find_package -Dtypeflow_ROOT=${prefix})
  set_tests_properties(packaging.install PROPERTIES FIXTURES_SETUP installed)
  set_tests_properties(packaging.find_package PROPERTIES FIXTURES_REQUIRED installed)
endif()
