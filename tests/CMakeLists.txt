# Every test is found by its place and name, so adding one needs no edit here.
find_package(ZLIB REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
# g++ otherwise spends a twentieth of its time collecting garbage.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1000000>)

include(cmake/catch.cmake)
include(cmake/python.cmake)

include(cmake/unit.cmake)
include(cmake/examples.cmake)
include(cmake/mistakes.cmake)
include(cmake/compiler.cmake)
include(cmake/random.cmake)
include(cmake/onnx.cmake)
include(cmake/firmware.cmake)
add_subdirectory(packaging)
add_subdirectory(recorded)
