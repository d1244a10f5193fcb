# Each way in which a user can take the library, and a quick cut of the compiler matrix.
include(single_header.cmake)

foreach(way add_subdirectory fetch_content fetched_install packages single_header standalone_header boost_headers
            variants)
  typeflow_python_test(packaging.${way} ${CMAKE_CURRENT_SOURCE_DIR}/consume.py ${way}
    -G${CMAKE_GENERATOR} "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}" -DBoost_NO_BOOST_CMAKE=${Boost_NO_BOOST_CMAKE})
endforeach()
# They take the dependencies from this machine, as the user's project would.
if(fetched_dependencies)
  set_tests_properties(packaging.add_subdirectory packaging.packages packaging.standalone_header
                       packaging.boost_headers packaging.variants PROPERTIES DISABLED ON)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  set_tests_properties(packaging.variants PROPERTIES DISABLED ON)
endif()

# A cell that names no compiler takes the one that builds the suite. tools/matrix runs the rest.
foreach(cell c++23,O1,fast-math,no-rtti,no-exceptions serving,O0,tsan,no-rtti,no-exceptions units,O0)
  typeflow_python_test(matrix.${cell} ${CMAKE_CURRENT_SOURCE_DIR}/matrix.py ${cell})
  set_tests_properties(matrix.${cell} PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped")
endforeach()
