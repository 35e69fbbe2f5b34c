weir_layer(model)
weir_layer(schedule DEPENDS weir_model)
weir_layer(scale DEPENDS weir_schedule)
weir_layer(control DEPENDS weir_scale)
weir_layer(manifest DEPENDS weir_model Boost::json ${YAML_LIBRARY})
weir_layer(net DEPENDS weir_model Boost::headers OpenSSL::SSL Threads::Threads)
weir_layer(os DEPENDS weir_model Threads::Threads)
weir_layer(auth DEPENDS weir_model OpenSSL::Crypto)
weir_layer(store DEPENDS weir_manifest weir_os weir_auth SQLite::SQLite3 PostgreSQL::PostgreSQL)
weir_layer(providers SOURCES providers/provider.cpp providers/local/*.cpp DEPENDS weir_manifest weir_os weir_auth)
# Apart from the other providers, since `weir` is static and must not link libcurl.
weir_layer(clouds
  SOURCES providers/clouds.cpp providers/cloud/*.cpp providers/aws/*.cpp providers/eks/*.cpp providers/gcp/*.cpp
    providers/alibaba/*.cpp
  DEPENDS weir_providers weir_net CURL::libcurl pugixml::pugixml)
weir_layer(engines DEPENDS weir_manifest weir_net weir_os weir_auth CURL::libcurl)
weir_layer(protocol DEPENDS weir_manifest)
weir_layer(agent DEPENDS weir_protocol weir_net weir_os weir_auth)
weir_layer(batch DEPENDS weir_os weir_auth)
weir_layer(gateway DEPENDS weir_os weir_protocol weir_net weir_auth weir_store)
weir_layer(api DEPENDS weir_control weir_gateway weir_dashboard)
weir_layer(server DEPENDS weir_api weir_clouds weir_engines)
weir_layer(sim DEPENDS weir_control weir_store weir_agent weir_providers)
weir_layer(replay DEPENDS weir_control weir_manifest weir_os)
weir_layer(cli DEPENDS weir_agent weir_batch weir_providers weir_replay)

set_source_files_properties(model/version.cpp PROPERTIES COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")

# Static, so that it starts in a moment and runs on any Linux host.
add_executable(weir cli/main.cpp)
target_link_libraries(weir PRIVATE weir_cli)
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_link_options(weir PRIVATE -static)
endif()

add_executable(weir-server server/main.cpp)
target_link_libraries(weir-server PRIVATE weir_server weir_cli)

set_target_properties(weir weir-server PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
