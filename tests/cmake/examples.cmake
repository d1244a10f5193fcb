# Each example prints its .expected file, and the docs quote only code that runs.

file(GLOB example_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)

# typeflow_output_test(NAME TARGET EXAMPLE_SOURCE)
function(typeflow_output_test name target source)
  cmake_path(REPLACE_EXTENSION source .expected OUTPUT_VARIABLE expected)
  typeflow_python_test(${name} ${PROJECT_SOURCE_DIR}/tests/support/check_output.py $<TARGET_FILE:${target}> ${expected})
endfunction()

foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  typeflow_output_test(example.${name} example_${name} ${source})
endforeach()

if(TYPEFLOW_HAS_SUMMARY)
  add_custom_target(fashion_mnist_for_tests ALL DEPENDS fashion_mnist)
  typeflow_python_test(example.fashion_mnist ${PROJECT_SOURCE_DIR}/tests/support/check_fashion_mnist.py
    $<TARGET_FILE:fashion_train> $<TARGET_FILE:fashion_classify>)
  add_test(NAME example.dqn COMMAND dqn)  # It fails unless it solves the task.
endif()

typeflow_python_test(docs.snippets ${PROJECT_SOURCE_DIR}/tools/snippets.py)
