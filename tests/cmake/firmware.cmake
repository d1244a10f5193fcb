# The firmware example, under QEMU: it links no heap, prints what it should, and needs exactly the buffer that it says.

find_program(TYPEFLOW_CORTEX_M_CXX arm-none-eabi-g++)
find_program(TYPEFLOW_QEMU_ARM qemu-system-arm)

if(TYPEFLOW_CORTEX_M_CXX AND TYPEFLOW_QEMU_ARM AND TYPEFLOW_ONNX_PYTHON)
  typeflow_python_test(firmware ${PROJECT_SOURCE_DIR}/tools/firmware.py --out ${CMAKE_CURRENT_BINARY_DIR}/cortex-m4
    --expect ${PROJECT_SOURCE_DIR}/examples/firmware/main.expected
    "--libraries=$<JOIN:$<TARGET_PROPERTY:test_support,INCLUDE_DIRECTORIES>,:>")
  set_property(TEST firmware APPEND PROPERTY ENVIRONMENT "PYTHON=${TYPEFLOW_ONNX_PYTHON}")
else()
  add_test(NAME firmware COMMAND ${CMAKE_COMMAND} -E echo "It lacks arm-none-eabi-g++, qemu-system-arm or onnx.")
  set_tests_properties(firmware PROPERTIES SKIP_REGULAR_EXPRESSION lacks)
endif()
