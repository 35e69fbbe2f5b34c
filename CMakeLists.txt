cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(WEIR_TESTS "Build the unit tests and the simulation" ON)
option(WEIR_FUZZ "Build only the fuzzer, which needs the preset fuzz" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

if(WEIR_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

add_subdirectory(web)
add_subdirectory(src)
add_subdirectory(packaging)
if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/clouds)
  add_subdirectory(tests/fuzz)
endif()

add_executable(bench_scale bench/scale.cpp)
target_link_libraries(bench_scale PRIVATE weir_control)
foreach(program agents post)
  add_executable(bench_${program} bench/${program}.cpp)
  target_link_libraries(bench_${program} PRIVATE weir_protocol weir_net weir_os weir_auth)
endforeach()
