include(CMakeFindDependencyMacro)
find_dependency(PostgreSQL 14)
find_dependency(OpenSSL COMPONENTS Crypto)
find_dependency(fmt)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/unknot-targets.cmake)
