# Installs the headers, and what find_package(typeflow) and pkg-config read. The tree can be moved afterwards.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/typeflow TYPE INCLUDE)
set(include_dirs ${CMAKE_INSTALL_INCLUDEDIR})

# Fetched libraries go into a folder of their own, where they cannot overwrite another copy.
set(bundled_cflags "")
if(fetched_dependencies)
  set(bundled_dir ${CMAKE_INSTALL_INCLUDEDIR}/typeflow/bundled)
  list(APPEND include_dirs ${bundled_dir})
  set(bundled_cflags " -isystem \${includedir}/typeflow/bundled")
endif()
foreach(name IN LISTS fetched_dependencies)
  file(GLOB licenses ${${name}_folder}/LICENSE*)
  list(FILTER licenses EXCLUDE REGEX "LICENSES$")
  install(DIRECTORY ${${name}_folder}/include/ DESTINATION ${bundled_dir})
  install(FILES ${licenses} DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/typeflow/${name})
endforeach()

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/typeflow)
write_basic_package_version_file(typeflowConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
configure_file(${CMAKE_CURRENT_LIST_DIR}/typeflowConfig.cmake.in typeflowConfig.cmake @ONLY)
install(TARGETS typeflow EXPORT typeflowTargets INCLUDES DESTINATION ${include_dirs})
install(EXPORT typeflowTargets NAMESPACE typeflow:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/typeflowConfig.cmake ${PROJECT_BINARY_DIR}/typeflowConfigVersion.cmake
        DESTINATION ${package_dir})

foreach(module boost onnx variants)
  install(FILES ${CMAKE_CURRENT_LIST_DIR}/${module}.cmake DESTINATION ${package_dir})
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/tools/typeflow_onnx DESTINATION ${CMAKE_INSTALL_DATADIR}/typeflow
        FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/tools/typeflow_printers.py DESTINATION ${CMAKE_INSTALL_DATADIR}/typeflow)

file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/typeflow.pc.in typeflow.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/typeflow.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
