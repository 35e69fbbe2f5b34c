file(GLOB targets CONFIGURE_DEPENDS *.cpp)
list(FILTER targets EXCLUDE REGEX "/(fuzzer|seeds_test)\\.cpp$")

if(NOT WEIR_FUZZ)
  find_package(GTest REQUIRED)
  # libFuzzer's entry point is here only to be compiled and linted.
  add_executable(seeds_test ${targets} seeds_test.cpp fuzzer.cpp)
  target_compile_options(seeds_test PRIVATE -O0)
  target_link_libraries(seeds_test PRIVATE weir_server weir_cli GTest::gmock_main)
  set_source_files_properties(seeds_test.cpp
    PROPERTIES COMPILE_DEFINITIONS WEIR_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
  add_test(NAME fuzz_seeds COMMAND seeds_test --gtest_brief=1)
  return()
endif()

# Only what the targets reach, since instrumented code is slow to compile. The linker drops the functions in these
# files that need more.
weir_layer(parsers
  SOURCES model/*.cpp manifest/*.cpp protocol/*.cpp auth/*.cpp net/*.cpp gateway/proof.cpp
    os/clock.cpp os/environment.cpp os/exec_plan.cpp os/fd.cpp os/file.cpp os/process.cpp os/process_table.cpp
    os/spawn.cpp os/tar.cpp os/tree.cpp
    batch/allocation.cpp batch/directives.cpp batch/options.cpp batch/quantities.cpp batch/step.cpp batch/task.cpp
    agent/amd.cpp agent/gpu_report.cpp agent/nvidia.cpp agent/smi_log.cpp
    api/dialects/pcs/constraints.cpp api/dialects/pcs/signed_request.cpp api/dialects/smarter/checks.cpp
    engines/engine.cpp engines/login/spool.cpp engines/pbs/listings.cpp engines/slurm/listings.cpp
    engines/kubernetes/credentials.cpp engines/kubernetes/json.cpp engines/kubernetes/nodes.cpp
    engines/kubernetes/objects.cpp engines/kubernetes/transcript.cpp
    providers/aws/instances.cpp providers/aws/profiles.cpp providers/cloud/credential_sources.cpp
    providers/cloud/document.cpp providers/cloud/parameters.cpp providers/cloud/timestamp.cpp
    replay/encoding.cpp replay/openb.cpp replay/spot_trace.cpp replay/table.cpp replay/times.cpp replay/trace.cpp
    cli/gitignore.cpp cli/import/determined*.cpp cli/import/settings.cpp
  DEPENDS Boost::json ${YAML_LIBRARY} OpenSSL::SSL pugixml::pugixml Threads::Threads)
target_precompile_headers(weir_parsers PRIVATE
  <algorithm> <chrono> <expected> <functional> <map> <memory> <optional> <ranges> <set> <string> <variant> <vector>
  <fmt/format.h>)
target_compile_definitions(weir_parsers PUBLIC WEIR_VERSION="${PROJECT_VERSION}")

add_executable(fuzzer ${targets} fuzzer.cpp)
target_precompile_headers(fuzzer REUSE_FROM weir_parsers)
target_link_libraries(fuzzer PRIVATE weir_parsers)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:-z,start-stop-gc)
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
