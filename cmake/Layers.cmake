add_compile_options(
  -Wall -Wextra -Werror -Wconversion -Wno-sign-conversion
  # Designated initialisers leave out the members whose defaults will do.
  -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections)

# weir_layer(NAME [SOURCES pattern...] [DEPENDS target...])
#
# Builds the library weir_NAME from the sources under src/NAME, or from those under src/ that the patterns match.
# A main.cpp is left for its program.
function(weir_layer name)
  cmake_parse_arguments(LAYER "" "" "SOURCES;DEPENDS" ${ARGN})
  if(NOT LAYER_SOURCES)
    set(LAYER_SOURCES "${name}/*.cpp")
  endif()
  list(TRANSFORM LAYER_SOURCES PREPEND "${PROJECT_SOURCE_DIR}/src/")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${LAYER_SOURCES})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    add_library(weir_${name} INTERFACE)
    return()
  endif()
  add_library(weir_${name} STATIC ${sources})
  target_include_directories(weir_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(weir_${name} PUBLIC ${LAYER_DEPENDS})
endfunction()
