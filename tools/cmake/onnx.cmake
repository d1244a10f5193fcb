# The ONNX importer, for CMake. Whoever includes this sets `typeflow_onnx_folder` to where typeflow_onnx/ lies.
set_property(GLOBAL PROPERTY TYPEFLOW_ONNX_FOLDER ${typeflow_onnx_folder})

# Sets TYPEFLOW_ONNX_PYTHON, unless the user has, to the first Python that has the onnx package.
function(typeflow_find_onnx_python)
  foreach(python IN ITEMS "$ENV{PYTHON}" "${Python3_EXECUTABLE}" python3 /usr/bin/python3)
    if(python AND NOT TYPEFLOW_ONNX_PYTHON)
      execute_process(COMMAND ${python} -c "import onnx.helper, sys; print(sys.executable)" RESULT_VARIABLE status
                      OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
      if(status EQUAL 0)
        set(TYPEFLOW_ONNX_PYTHON ${found} CACHE FILEPATH "A Python that has the onnx package" FORCE)
      endif()
    endif()
  endforeach()
endfunction()

# typeflow_import_onnx(TARGET MODEL NAME name [NAMESPACE namespace] [OUT folder] [SHAPE input=1,576...]
#                      [VALUE input=16000...] [OUTPUT value...] [WEIGHTS_HEADER])
# Writes NAME.hpp and NAME.safetensors before TARGET is built, and again whenever the model changes. WEIGHTS_HEADER
# adds NAMEWeights.hpp, for firmware.
function(typeflow_import_onnx target model)
  cmake_parse_arguments(PARSE_ARGV 2 given "WEIGHTS_HEADER" "NAME;NAMESPACE;OUT" "SHAPE;VALUE;OUTPUT")
  if(NOT given_NAME OR given_UNPARSED_ARGUMENTS OR given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "Write typeflow_import_onnx(TARGET MODEL NAME name), and then any of NAMESPACE, OUT, SHAPE, "
                        "VALUE and OUTPUT with their values, and WEIGHTS_HEADER.")
  endif()
  typeflow_find_onnx_python()
  if(NOT TYPEFLOW_ONNX_PYTHON)
    message(FATAL_ERROR "typeflow_import_onnx needs a Python with the onnx package, such as Debian's python3-onnx. "
                        "Install one, or name it in TYPEFLOW_ONNX_PYTHON.")
  endif()

  get_property(folder GLOBAL PROPERTY TYPEFLOW_ONNX_FOLDER)
  file(GLOB_RECURSE importer ${folder}/typeflow_onnx/*.py)
  cmake_path(ABSOLUTE_PATH model)
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  if(given_OUT)
    cmake_path(ABSOLUTE_PATH given_OUT BASE_DIRECTORY ${out} NORMALIZE OUTPUT_VARIABLE out)
  endif()
  list(TRANSFORM given_SHAPE PREPEND --shape=)
  list(TRANSFORM given_VALUE PREPEND --value=)
  list(TRANSFORM given_OUTPUT PREPEND --output=)

  set(stem ${out}/${given_NAME})
  set(outputs ${stem}.hpp ${stem}.safetensors)
  set(options ${given_SHAPE} ${given_VALUE} ${given_OUTPUT})
  if(given_WEIGHTS_HEADER)
    list(APPEND outputs ${stem}Weights.hpp)
    list(APPEND options --weights-header)
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${folder} ${TYPEFLOW_ONNX_PYTHON} -B -m typeflow_onnx ${model}
            --out=${out} --name=${given_NAME} --namespace=${given_NAMESPACE} --depfile ${options}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${model} ${importer}
    DEPFILE ${stem}.d
    COMMENT "Importing ${given_NAME}"
    VERBATIM)
  target_sources(${target} PRIVATE ${stem}.hpp)
  set_property(TARGET ${target} APPEND PROPERTY INCLUDE_DIRECTORIES ${out})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${out}>)
endfunction()
