# How our own targets are compiled.

if(XPROF_TOOLS_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
# Fused multiply-adds would make the last digits depend on the machine.
add_compile_options(-ffp-contract=off -ffunction-sections -fdata-sections)

add_library(xprof_tools_options INTERFACE)
target_include_directories(xprof_tools_options INTERFACE ${PROJECT_SOURCE_DIR}/lib
                           ${PROJECT_SOURCE_DIR}/include)
# GCC 12 warns wrongly of overlaps in std::string's concatenation, and of reads in std::optional.
target_compile_options(xprof_tools_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>"
  $<$<BOOL:${XPROF_TOOLS_WERROR}>:-Werror>)

# One library per folder of lib/, made of every source file below it.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(xprof_tools_${name} STATIC ${sources})
  target_link_libraries(xprof_tools_${name} PUBLIC xprof_tools_options ${ARGN})
endfunction()

function(link_as_program target)
  if(XPROF_TOOLS_STATIC AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections
                        -Wl,--as-needed)
  endif()
endfunction()

# Keeps a shared object's other symbols from meeting those of another protobuf in the process.
function(export_only target map)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(file ${CMAKE_CURRENT_SOURCE_DIR}/${map})
    target_link_options(${target} PRIVATE LINKER:--version-script=${file} LINKER:--gc-sections)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${file})
  endif()
endfunction()

# Gives a layer the constant `name`, with the text of the files that follow: a page's CSS or script.
function(embed_text layer name)
  set(files ${ARGN})
  list(TRANSFORM files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed_text.cmake)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  add_custom_command(OUTPUT ${source} DEPENDS ${script} ${files} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DOUTPUT=${source} "-DFILES=${files}" -P ${script})
  target_sources(xprof_tools_${layer} PRIVATE ${source})
endfunction()
