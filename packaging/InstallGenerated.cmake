# Installs what the program prints of itself, and the units. Those name the prefix, which is known only now.

cmake_policy(VERSION 3.25)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)

function(install_text path text)
  set(file "$ENV{DESTDIR}${prefix}/${path}")
  message(STATUS "Installing: ${file}")
  file(WRITE "${file}" "${text}")
  file(CHMOD "${file}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/${path}")
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

# install_output(PATH WORD...): what `weir WORD...` prints.
macro(install_output path)
  execute_process(COMMAND "${WEIR_PROGRAM}" ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  install_text(${path} "${text}")
endmacro()

install_output(share/man/man1/weir.1 manual)
install_text(share/man/man1/weir-server.1 ".so man1/weir.1\n")

install_output(share/bash-completion/completions/weir completion bash)
install_output(share/zsh/site-functions/_weir completion zsh)
install_output(share/fish/vendor_completions.d/weir.fish completion fish)

foreach(unit weir-server.service weir-agent.service)
  file(READ "${CMAKE_CURRENT_LIST_DIR}/${unit}.in" text)
  string(REPLACE "@prefix@" "${prefix}" text "${text}")
  install_text(lib/systemd/system/${unit} "${text}")
endforeach()
