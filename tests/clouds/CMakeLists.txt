add_executable(provider_driver driver.cpp)
target_compile_options(provider_driver PRIVATE -O0)
target_link_libraries(provider_driver PRIVATE weir_clouds)
set_target_properties(provider_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
