# onnx/: the importer. Its tests run under a Python that has the onnx package.

typeflow_find_onnx_python()

function(typeflow_onnx_test name script)
  if(NOT TYPEFLOW_ONNX_PYTHON)
    add_test(NAME onnx.${name} COMMAND ${CMAKE_COMMAND} -E echo "No Python has the onnx package.")
    set_tests_properties(onnx.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "No Python")
    return()
  endif()
  add_test(NAME onnx.${name} COMMAND ${TYPEFLOW_ONNX_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/onnx/${script} ${ARGN})
  set_property(TEST onnx.${name} PROPERTY ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools" "CXX=${CMAKE_CXX_COMPILER}"
    "CXXFLAGS=-I$<JOIN:$<FILTER:$<TARGET_PROPERTY:test_support,INCLUDE_DIRECTORIES>,INCLUDE,.>, -I>")
endfunction()

typeflow_onnx_test(command command_test.py)
typeflow_onnx_test(exports exports_test.py)
typeflow_onnx_test(models models_test.py)
typeflow_onnx_test(folded node_tests.py --fold --at-least 800)
typeflow_onnx_test(compiled node_tests.py --at-least 14
  "^test_(argmax_keepdims_example_select_last_index|averagepool_2d_ceil|convtranspose_pads|einsum_batch_matmul)$"
  "^test_(gather_elements_negative_indices|gru_defaults|maxpool_with_argmax_2d_precomputed_pads|mod_mixed_sign_int32)$"
  "^test_(qlinearmatmul_2D(_uint8_float32)?|reflect_pad|resize_upsample_scales_linear|scatternd|slice_neg_steps)$"
  "^test_top_k_smallest$")
