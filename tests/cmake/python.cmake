# typeflow_python_test(NAME SCRIPT ARGUMENT...) runs a script with the environment that support/toolchain.py reads.
function(typeflow_python_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${ARGN})
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support"
    "TYPEFLOW_CXX=${CMAKE_CXX_COMPILER}"
    "TYPEFLOW_INCLUDE_PATH=$<JOIN:$<TARGET_PROPERTY:test_support,INCLUDE_DIRECTORIES>,:>")
endfunction()
