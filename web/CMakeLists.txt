# Bundles the dashboard, and compiles it into the library weir_dashboard. What that takes from npm is
# installed in the build tree, without the tools that only check and test.

find_program(NODE_PROGRAM NAMES node nodejs REQUIRED)
find_program(NPM_PROGRAM npm REQUIRED)

set(manifests package.json package-lock.json .npmrc)
list(TRANSFORM manifests PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
add_custom_command(
  OUTPUT packages.stamp
  COMMAND "${CMAKE_COMMAND}" -E copy ${manifests} .
  COMMAND "${NPM_PROGRAM}" ci --omit=dev --loglevel=error
  COMMAND "${CMAKE_COMMAND}" -E touch packages.stamp
  DEPENDS ${manifests}
  COMMENT "Installing the dashboard's packages"
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT dashboard_files.cpp
  COMMAND "${NODE_PROGRAM}" "${CMAKE_CURRENT_SOURCE_DIR}/build.js" dashboard_files.cpp
  DEPENDS packages.stamp build.js tsconfig.json ${sources}
  COMMENT "Bundling the dashboard"
  VERBATIM)

add_library(weir_dashboard STATIC dashboard_files.cpp)
target_include_directories(weir_dashboard PRIVATE "${PROJECT_SOURCE_DIR}/src")
