file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(unknot_bench EXCLUDE_FROM_ALL ${sources})
target_include_directories(unknot_bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unknot_bench PRIVATE unknot_cli unknot_proxy PkgConfig::libpqxx)
target_compile_definitions(unknot_bench PRIVATE
  UNKNOT_PROGRAM="${PROJECT_BINARY_DIR}/unknot"
  UNKNOT_QUEUE_PEERS="${CMAKE_CURRENT_SOURCE_DIR}/queue/peers"
  UNKNOT_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
add_dependencies(unknot_bench unknot_program)
unknot_warnings(unknot_bench)
