add_library(xprof_tools_command_line STATIC command_line.cc manuals.cc)
target_link_libraries(xprof_tools_command_line PUBLIC xprof_tools_base PRIVATE CLI11::CLI11)

add_library(xprof_tools_program STATIC batch_command.cc program.cc many_sessions.cc tool_flags.cc)
target_include_directories(xprof_tools_program PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(xprof_tools_program PUBLIC xprof_tools_workflows xprof_tools_command_line)

foreach(name IN ITEMS tools convert cache batch report diff)
  add_executable(xprof-${name} xprof_${name}.cc)
  target_link_libraries(xprof-${name} PRIVATE xprof_tools_program)
  link_as_program(xprof-${name})
endforeach()

add_executable(xprof-capture xprof_capture.cc)
target_link_libraries(xprof-capture PRIVATE xprof_tools_command_line xprof_tools_capture)
link_as_program(xprof-capture)
