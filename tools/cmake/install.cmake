# Installs the headers and the package that find_package(typeflow) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/typeflow)
set(version_file ${PROJECT_BINARY_DIR}/typeflowConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/typeflow TYPE INCLUDE)
install(TARGETS typeflow EXPORT typeflowTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT typeflowTargets NAMESPACE typeflow:: DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_LIST_DIR}/typeflowConfig.cmake ${CMAKE_CURRENT_LIST_DIR}/xsimd_headers.cmake
              ${version_file}
        DESTINATION ${package_dir})
