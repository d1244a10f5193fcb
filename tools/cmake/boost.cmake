# Sets Boost_FOUND, and defines Boost::headers, if there is a Boost of 1.74 or later.
find_package(Boost 1.74 QUIET)

# From version 3.30 on, CMake finds only a Boost that came with a package file. One of headers alone has none.
if(NOT Boost_FOUND AND NOT CMAKE_DISABLE_FIND_PACKAGE_Boost)
  find_path(TYPEFLOW_BOOST_INCLUDE_DIR boost/hana.hpp
    HINTS ${Boost_ROOT} ${BOOST_ROOT} ENV Boost_ROOT ENV BOOST_ROOT PATH_SUFFIXES include)
  if(EXISTS ${TYPEFLOW_BOOST_INCLUDE_DIR}/boost/version.hpp)
    file(STRINGS ${TYPEFLOW_BOOST_INCLUDE_DIR}/boost/version.hpp typeflow_boost_version REGEX "^#define BOOST_VERSION ")
    string(REGEX MATCH "[0-9]+" typeflow_boost_version "${typeflow_boost_version}")
    if(typeflow_boost_version GREATER_EQUAL 107400)
      set(Boost_FOUND TRUE)
    else()
      message(NOTICE "typeflow needs Boost 1.74 or later, and passes over the one in ${TYPEFLOW_BOOST_INCLUDE_DIR}.")
      unset(TYPEFLOW_BOOST_INCLUDE_DIR CACHE)
    endif()
  endif()
  if(Boost_FOUND AND NOT TARGET Boost::headers)
    add_library(Boost::headers INTERFACE IMPORTED)
    target_include_directories(Boost::headers INTERFACE ${TYPEFLOW_BOOST_INCLUDE_DIR})
  endif()
endif()
