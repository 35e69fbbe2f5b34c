# Whatever `weir` links must be an archive, since it is a static program.
set(Boost_USE_STATIC_LIBS ON)
set(OPENSSL_USE_STATIC_LIBS ON)

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_library(YAML_LIBRARY libyaml.a REQUIRED)

# For weir-server alone.
find_package(CURL 7.87 REQUIRED)
find_package(pugixml REQUIRED)
find_package(PostgreSQL 14 REQUIRED)
