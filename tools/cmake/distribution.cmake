# What can be handed to others: the stand-alone headers, and CPack's archive and Debian package.

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_custom_target(standalone_header
    COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/amalgamate.py --output ${PROJECT_BINARY_DIR}/standalone
            --bundle "$<TARGET_PROPERTY:typeflow_dependencies,INTERFACE_INCLUDE_DIRECTORIES>"
    COMMENT "Writing standalone/typeflow/typeflow.hpp"
    COMMAND_EXPAND_LISTS VERBATIM)
endif()

if(TYPEFLOW_INSTALL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME typeflow-${PROJECT_VERSION})
  set(CPACK_PACKAGE_CONTACT "The typeflow project")
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(\\.git/|build)")
  set(CPACK_VERBATIM_VARIABLES ON)

  set(CPACK_DEBIAN_PACKAGE_NAME libtypeflow-dev)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE all)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A header-only C++20 library that compiles dataflow graphs to fused SIMD kernels.")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev (>= 1.74), libxsimd-dev (>= 8.1)")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "nlohmann-json3-dev, libprotozero-dev")
  include(CPack)
endif()
