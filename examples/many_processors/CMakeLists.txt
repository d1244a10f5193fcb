# A project of its own, as a user's would be:
#   cmake -S examples/many_processors -B build/many -DCMAKE_BUILD_TYPE=Release && cmake --build build/many
cmake_minimum_required(VERSION 3.22...3.31)
project(many_processors LANGUAGES CXX)

add_subdirectory(../.. typeflow)

add_executable(many_processors main.cpp)
target_link_libraries(many_processors PRIVATE typeflow::typeflow)
typeflow_add_variants(many_processors shaper.cpp)
