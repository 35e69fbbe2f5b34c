add_compile_options(
  -Wall -Wextra -Werror -Wconversion -Wno-sign-conversion
  # Designated initialisers leave out the members whose defaults will do.
  -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections)

# weir_layer(NAME [DEPENDS target...])
#
# Builds the sources under src/NAME as the library weir_NAME. A main.cpp is left for its program.
function(weir_layer name)
  cmake_parse_arguments(LAYER "" "" "DEPENDS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    add_library(weir_${name} INTERFACE)
    return()
  endif()
  add_library(weir_${name} STATIC ${sources})
  target_include_directories(weir_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(weir_${name} PUBLIC ${LAYER_DEPENDS})
endfunction()
