find_package(PkgConfig REQUIRED)
pkg_check_modules(libpqxx REQUIRED IMPORTED_TARGET libpqxx)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(unknot_bench ${sources})
target_include_directories(unknot_bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unknot_bench PRIVATE unknot_tool unknot_proxy PkgConfig::libpqxx)
unknot_warnings(unknot_bench)
