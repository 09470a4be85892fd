find_package(PostgreSQL 14 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(unknot STATIC ${sources})
add_library(unknot::unknot ALIAS unknot)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
unknot_embed(unknot schema_scripts ${CMAKE_CURRENT_SOURCE_DIR}/schema/sql *.sql)

set_target_properties(unknot PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(unknot PUBLIC cxx_std_20)
target_include_directories(unknot
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unknot
  PUBLIC Threads::Threads
  PRIVATE PostgreSQL::PostgreSQL OpenSSL::Crypto fmt::fmt)
unknot_warnings(unknot)
