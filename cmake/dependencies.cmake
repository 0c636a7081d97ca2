# Finds the system's libraries. None is vendored.

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Reports embed Chart.js, with the licence notice at its top. They do without it, too.
find_file(XPROF_TOOLS_CHART_JS NAMES chart.min.js chart.umd.js NO_DEFAULT_PATH
          PATHS /usr/share/javascript/chart.js /usr/local/share/javascript/chart.js
          DOC "Chart.js in one file, for the charts of reports")
if(EXISTS "${XPROF_TOOLS_CHART_JS}")
  set(CHART_LIBRARY ${XPROF_TOOLS_CHART_JS})
else()
  message(WARNING "Reports will lack charts: install libjs-chart.js, or set XPROF_TOOLS_CHART_JS.")
endif()

if(XPROF_TOOLS_SANITIZE)
  set(XPROF_TOOLS_STATIC OFF)
endif()
if(XPROF_TOOLS_STATIC)
  list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()

# Current releases describe themselves; Debian 12's is found by CMake's own module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()

# What compressed files need. Only some of these describe themselves, so all are found as plain files.
add_library(xprof_tools_codecs INTERFACE)
function(add_codec library header)
  string(TOUPPER ${library} name)
  find_library(${name}_LIBRARY ${library} REQUIRED)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  target_link_libraries(xprof_tools_codecs INTERFACE ${${name}_LIBRARY})
  target_include_directories(xprof_tools_codecs SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
endfunction()
add_codec(brotlidec brotli/decode.h)
add_codec(brotlicommon brotli/types.h)
add_codec(z zlib.h)
add_codec(zstd zstd.h)
add_codec(snappy snappy.h)
add_codec(highwayhash highwayhash/c_bindings.h)

# For xprof-capture alone. Profiler servers speak plain text, and this variant lacks TLS and xDS.
find_package(gRPC CONFIG REQUIRED)
set(GRPC_LIBRARY gRPC::grpc++_unsecure)

# Debian's Abseil and gRPC describe only their shared libraries, with the archives beside them.
function(prefer_archives target)
  get_target_property(type ${target} TYPE)
  get_target_property(visited ${target} XPROF_TOOLS_VISITED)
  if(visited)
    return()
  endif()
  set_target_properties(${target} PROPERTIES XPROF_TOOLS_VISITED TRUE)
  if(type STREQUAL "SHARED_LIBRARY")
    get_target_property(shared ${target} IMPORTED_LOCATION_NONE)
    string(REGEX REPLACE "\\.so.*$" ".a" archive "${shared}")
    if(EXISTS "${archive}")
      set_target_properties(${target} PROPERTIES IMPORTED_LOCATION_NONE "${archive}")
    endif()
  endif()
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  foreach(link IN LISTS links)
    if(link MATCHES "^(absl|gRPC)::")
      prefer_archives(${link})
    endif()
  endforeach()
endfunction()

set(ABSL_LIBRARIES absl::status absl::statusor absl::strings absl::flat_hash_map
                   absl::flat_hash_set absl::function_ref absl::inlined_vector)
if(XPROF_TOOLS_STATIC)
  foreach(library IN LISTS ABSL_LIBRARIES)
    prefer_archives(${library})
  endforeach()
  # A shared gRPC would bring a second copy of Abseil into the process.
  get_target_property(absl_file absl::status IMPORTED_LOCATION_NONE)
  if(absl_file MATCHES "\\.a$")
    prefer_archives(${GRPC_LIBRARY})
    get_target_property(grpc_file ${GRPC_LIBRARY} LOCATION)
    if(NOT grpc_file MATCHES "\\.a$")
      message(FATAL_ERROR "Abseil has archives but gRPC has none: set XPROF_TOOLS_STATIC=OFF.")
    endif()
  endif()
endif()
