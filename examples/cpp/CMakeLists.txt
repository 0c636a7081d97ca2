cmake_minimum_required(VERSION 3.22)
project(TopOps LANGUAGES CXX)

find_package(XprofTools 0.1 REQUIRED)
add_executable(top_ops top_ops.cc)
target_link_libraries(top_ops PRIVATE XprofTools::xprof_tools)
