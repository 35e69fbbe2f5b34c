find_package(GTest REQUIRED)

# Debian's pg_virtualenv starts a PostgreSQL server in a temporary folder, and removes it afterwards.
set(launcher_of_store pg_virtualenv -t -o fsync=off env WEIR_THROWAWAY_POSTGRES=1)

# One program for each folder, which tests the layer of the same name.
file(GLOB folders LIST_DIRECTORIES true CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *)
list(REMOVE_ITEM folders CMakeLists.txt support)
foreach(layer IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  # Test code is compiled far more often than it is hot.
  target_compile_options(${layer}_test PRIVATE -O0)
  target_include_directories(${layer}_test PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${layer}_test PRIVATE weir_${layer} weir_manifest weir_auth weir_os GTest::gmock_main)
  add_test(NAME ${layer} COMMAND ${launcher_of_${layer}} $<TARGET_FILE:${layer}_test> --gtest_brief=1)
endforeach()

# The linker keeps the first copy of each template. With the tests' unoptimised ones, a seed takes far longer.
target_link_options(sim_test PRIVATE
  "LINKER:--whole-archive,$<TARGET_FILE:weir_control>,$<TARGET_FILE:weir_sim>,$<TARGET_FILE:weir_model>,--no-whole-archive")

set_source_files_properties(engines/pbs_test.cpp PROPERTIES COMPILE_DEFINITIONS WEIR_SOURCE="${PROJECT_SOURCE_DIR}")
