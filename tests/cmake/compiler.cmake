# compiler/*_test.py: scripts that inspect the sources, or what the compiler makes of them.

file(GLOB scripts CONFIGURE_DEPENDS compiler/*_test.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE ".*/(.*)_test.py$" "\\1" name ${script})
  typeflow_python_test(compiler.${name} ${script})
endforeach()

typeflow_python_test(debug.printers ${CMAKE_CURRENT_SOURCE_DIR}/debug/printers_test.py)
set_tests_properties(debug.printers PROPERTIES SKIP_REGULAR_EXPRESSION "gdb is not installed")
