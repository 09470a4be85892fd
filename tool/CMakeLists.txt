find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(fmt REQUIRED)
find_library(PG_QUERY_LIBRARY pg_query REQUIRED)
find_package(PostgreSQL 14 REQUIRED)
find_package(ZLIB REQUIRED)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
# Its CMake package would also ask for the headers of libcurl and civetweb.
find_library(PROMETHEUS_CORE_LIBRARY prometheus-cpp-core REQUIRED)
find_library(PROMETHEUS_PULL_LIBRARY prometheus-cpp-pull REQUIRED)

# What every test needs: processes, files and the private server.
file(GLOB base_sources CONFIGURE_DEPENDS system/*.cpp server/*.cpp)
add_library(unknot_base STATIC ${base_sources})
target_include_directories(unknot_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(unknot_base PUBLIC unknot fmt::fmt PostgreSQL::PostgreSQL)
unknot_warnings(unknot_base)

# Everything else but main(), so that the tests and benchmarks can use it too.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM core_sources ${base_sources})
list(FILTER core_sources EXCLUDE REGEX "/main.cpp$")
add_library(unknot_tool STATIC ${core_sources})
target_link_libraries(unknot_tool
  PUBLIC unknot_base nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 ${PG_QUERY_LIBRARY} ZLIB::ZLIB ${CURSES_LIBRARIES}
          ${PROMETHEUS_PULL_LIBRARY} ${PROMETHEUS_CORE_LIBRARY})
set_property(SOURCE cli/program.cpp PROPERTY COMPILE_DEFINITIONS UNKNOT_VERSION="${PROJECT_VERSION}")
# The macros of curses would reach the rest of a bundle.
set_property(SOURCE watch/screen.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
unknot_warnings(unknot_tool)

add_executable(unknot_program cli/main.cpp)
set_target_properties(unknot_program PROPERTIES
  OUTPUT_NAME unknot
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(unknot_program PRIVATE unknot_tool)
unknot_warnings(unknot_program)

add_executable(unknot_manual manual/main.cpp)
target_link_libraries(unknot_manual PRIVATE unknot_tool)
unknot_warnings(unknot_manual)
add_custom_command(OUTPUT unknot.1 unknot.1.gz unknot.bash
  COMMAND unknot_manual unknot.1 unknot.bash
  COMMAND gzip -9nkf unknot.1
  DEPENDS unknot_manual)
add_custom_target(unknot_manual_files DEPENDS unknot.1.gz unknot.bash)
add_dependencies(unknot_program unknot_manual_files)
