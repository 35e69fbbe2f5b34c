install(TARGETS weir weir-server RUNTIME DESTINATION bin)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/weir)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/deploy
  DESTINATION share/doc/weir)

install(CODE "set(WEIR_PROGRAM [[$<TARGET_FILE:weir>]])")
install(SCRIPT InstallGenerated.cmake)
