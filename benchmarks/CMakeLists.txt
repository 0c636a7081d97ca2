add_executable(recorder_benchmark recorder.cc)
set_target_properties(recorder_benchmark PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(recorder_benchmark PRIVATE xprof_tools_record)
