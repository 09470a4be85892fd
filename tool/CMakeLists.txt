find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(fmt REQUIRED)
find_library(PG_QUERY_LIBRARY pg_query REQUIRED)
find_package(PostgreSQL 14 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
# Its CMake package would also ask for the headers of libcurl and civetweb.
find_library(PROMETHEUS_CORE_LIBRARY prometheus-cpp-core REQUIRED)
find_library(PROMETHEUS_PULL_LIBRARY prometheus-cpp-pull REQUIRED)

# Makes the library unknot_FOLDER. It sees the headers of the folders after USES, and of those that
# they use, and no others: each folder has an include directory that holds only a link to it.
function(unknot_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "" "USES;LINKS")
  set(view ${CMAKE_CURRENT_BINARY_DIR}/views/${folder})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  list(TRANSFORM its_USES PREPEND unknot_)
  add_library(unknot_${folder} STATIC ${sources})
  target_include_directories(unknot_${folder} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(unknot_${folder} PUBLIC unknot fmt::fmt ${its_USES} PRIVATE ${its_LINKS})
  unknot_warnings(unknot_${folder})
endfunction()

set(json nlohmann_json::nlohmann_json)
unknot_folder(system)
unknot_folder(model)
unknot_folder(words USES model)
unknot_folder(sql USES system LINKS ${PG_QUERY_LIBRARY} ${json})
unknot_folder(server USES system)
target_link_libraries(unknot_server PUBLIC PostgreSQL::PostgreSQL)
unknot_folder(observe USES model sql)
unknot_folder(recording USES model sql LINKS ZLIB::ZLIB ${json})
unknot_folder(capture USES recording observe server LINKS OpenSSL::SSL ${json})
unknot_embed(unknot_capture preload_files ${CMAKE_CURRENT_SOURCE_DIR}/preloads */*.cjs */*.py */*.rb)
set_property(SOURCE capture/preloads.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
unknot_folder(analysis USES recording words)
unknot_folder(diagnosis USES sql words)
unknot_folder(lab USES observe server)
unknot_folder(check USES lab diagnosis)
unknot_folder(race USES analysis)
unknot_folder(stall USES analysis)
unknot_folder(confirm USES race stall check)
unknot_folder(migration USES confirm)
unknot_folder(replay USES lab)
unknot_folder(log USES model sql server LINKS ZLIB::ZLIB ${json})
unknot_folder(report USES diagnosis)
target_link_libraries(unknot_report PUBLIC ${json})
unknot_folder(watch USES report
  LINKS ${CURSES_LIBRARIES} ${PROMETHEUS_PULL_LIBRARY} ${PROMETHEUS_CORE_LIBRARY})
unknot_folder(demo)
unknot_folder(doctor USES server)
unknot_folder(lock USES system)
unknot_folder(queue USES system)
unknot_folder(ledger USES report)
unknot_folder(cli USES capture migration replay log watch demo doctor lock queue ledger LINKS CLI11::CLI11)

# These spend their time waiting for a server or for a person, so they are built for a quick build.
foreach(folder words diagnosis lab check race stall confirm migration replay report demo doctor lock queue ledger cli)
  target_compile_options(unknot_${folder} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

foreach(target unknot_cli unknot_report)
  target_compile_definitions(${target} PRIVATE UNKNOT_VERSION="${PROJECT_VERSION}")
endforeach()
# The flag library is large, and is better compiled apart.
set_property(SOURCE cli/program.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
# The macros of curses would reach the rest of a bundle.
set_property(SOURCE watch/screen.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(unknot_program cli/main.cpp)
set_target_properties(unknot_program PROPERTIES
  OUTPUT_NAME unknot
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(unknot_program PRIVATE unknot_cli)
unknot_warnings(unknot_program)

add_executable(unknot_manual manual/main.cpp)
target_link_libraries(unknot_manual PRIVATE unknot_cli)
unknot_warnings(unknot_manual)
add_custom_command(OUTPUT unknot.1 unknot.1.gz unknot.bash
  COMMAND unknot_manual unknot.1 unknot.bash
  COMMAND gzip -9nkf unknot.1
  DEPENDS unknot_manual)
add_custom_target(unknot_manual_files DEPENDS unknot.1.gz unknot.bash)
add_dependencies(unknot_program unknot_manual_files)
