# compare loads one module for each contender. tools/benchmark builds the peers a second time, with the other compiler.
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenBLAS REQUIRED)
find_package(OpenMP)

set(TYPEFLOW_BENCHMARK_FLAGS -O3 ${TYPEFLOW_NATIVE} CACHE STRING "How the contenders are optimized")
string(TOLOWER ${CMAKE_CXX_COMPILER_ID} compiler)

add_library(judge OBJECT compare.cpp)
set_target_properties(judge PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(judge PUBLIC cxx_std_20)
target_compile_options(judge PRIVATE -O1)
target_link_libraries(judge PUBLIC ${CMAKE_DL_LIBS})

add_executable(compare)
target_link_libraries(compare PRIVATE judge)

# typeflow_contender(TARGET FILE_NAME SOURCE...)
function(typeflow_contender target file_name)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file_name} CXX_VISIBILITY_PRESET hidden)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE ${TYPEFLOW_BENCHMARK_FLAGS} $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  target_compile_definitions(${target} PRIVATE NDEBUG)
endfunction()

file(GLOB our_sources CONFIGURE_DEPENDS typeflow/*.cpp)
typeflow_contender(ours typeflow ${our_sources})
target_link_libraries(ours PRIVATE typeflow::typeflow $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

typeflow_contender(frameworks frameworks frameworks/bridge.cpp)
target_link_libraries(frameworks PRIVATE judge)

file(GLOB peer_sources CONFIGURE_DEPENDS peers/*.cpp)
typeflow_contender(eigen eigen-${compiler} ${peer_sources})
target_link_libraries(eigen PRIVATE Eigen3::Eigen)

typeflow_contender(openblas openblas-${compiler}
  peers/convolutions.cpp peers/networks.cpp peers/products.cpp peers/training.cpp)
target_compile_definitions(openblas PRIVATE EIGEN_USE_BLAS)
target_include_directories(openblas SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
target_link_libraries(openblas PRIVATE Eigen3::Eigen ${OpenBLAS_LIBRARIES})

add_custom_target(peers DEPENDS eigen openblas)
