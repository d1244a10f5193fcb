# A user's project: it takes typeflow from a checkout if it is given one, and otherwise from an install.
cmake_minimum_required(VERSION 3.22...3.31)
project(consumer LANGUAGES CXX)

if(TYPEFLOW_CHECKOUT)
  add_subdirectory(${TYPEFLOW_CHECKOUT} typeflow)
  get_directory_property(extras DIRECTORY ${TYPEFLOW_CHECKOUT} SUBDIRECTORIES)
  if(extras)
    message(FATAL_ERROR "typeflow adds more than its library to a user's build: ${extras}")
  endif()
else()
  find_package(typeflow 0.1 REQUIRED)
endif()

get_target_property(flags typeflow::typeflow INTERFACE_COMPILE_OPTIONS)
if(flags)
  message(FATAL_ERROR "typeflow leaks compiler flags: ${flags}")
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE typeflow::typeflow)
