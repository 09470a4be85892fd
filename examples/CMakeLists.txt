find_package(PostgreSQL 14 REQUIRED)
find_package(spdlog REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unknot::unknot)
  target_compile_options(${name} PRIVATE -O0)
  unknot_warnings(${name})
endforeach()

target_link_libraries(borrowing PRIVATE PostgreSQL::PostgreSQL PkgConfig::libpqxx)
target_link_libraries(spdlog_observer PRIVATE spdlog::spdlog)
