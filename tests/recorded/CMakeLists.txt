# Several units, so that they compile side by side and none grows large.
set(units recorded_0.cpp recorded_1.cpp recorded_2.cpp recorded_3.cpp)

file(GLOB inputs CONFIGURE_DEPENDS *.py *.json)
add_custom_command(OUTPUT ${units}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${units}
  DEPENDS ${inputs}
  VERBATIM)

typeflow_catch_test(recorded_cases SOURCES ${units})
