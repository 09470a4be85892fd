find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(unknot_proxy STATIC support/proxy.cpp)
target_include_directories(unknot_proxy PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unknot_proxy PUBLIC unknot_server)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/proxy.cpp$")
add_library(unknot_test_support STATIC ${support_sources})
target_link_libraries(unknot_test_support PUBLIC unknot_proxy GTest::gtest)
target_compile_definitions(unknot_test_support PUBLIC
  UNKNOT_PROGRAM="${PROJECT_BINARY_DIR}/unknot"
  UNKNOT_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# Tests are compiled far more often than their speed matters.
target_compile_options(unknot_test_support PUBLIC -O0)
# clang takes g++ 12's own std::stable_sort for deprecated.
target_compile_options(unknot_test_support PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

# Folders share a program, compiled as one bundle, since most of the work is in the headers. Each
# folder is still a test of its own, with a server of its own.
function(unknot_test_program program)
  list(TRANSFORM ARGN APPEND /*_test.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${program} ${sources})
  set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${program} PRIVATE unknot_test_support rapidcheck)
  foreach(folder ${ARGN})
    add_test(NAME ${folder} COMMAND ${program} ${folder})
    set_tests_properties(${folder} PROPERTIES LABELS ${program})
  endforeach()
endfunction()

unknot_test_program(tool_test record races stalls adoption known check cli watch replay sql report analysis)
target_link_libraries(tool_test PRIVATE unknot_cli)
add_dependencies(tool_test unknot_program soak_client)
target_compile_definitions(tool_test PRIVATE SOAK_CLIENT="$<TARGET_FILE:soak_client>")
set_tests_properties(record races stalls adoption known check PROPERTIES COST 100)

# All that reads bytes from outside. It needs no server, and CI also runs it under sanitizers.
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
unknot_test_program(readers_test readers log)
target_link_libraries(readers_test PRIVATE unknot_capture unknot_log nlohmann_json::nlohmann_json ZLIB::ZLIB)
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  target_link_libraries(readers_test PRIVATE unknot_report)
  target_compile_definitions(readers_test PRIVATE UNKNOT_WITH_REPORTS)
endif()

# The parts of the library in which threads meet.
unknot_test_program(threads_test queue transfers session_locks transaction pg order)
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_dependencies(threads_test unknot_program)
endif()
foreach(load transfers/transfer_load queue/queue_load)
  get_filename_component(name ${load} NAME)
  string(TOUPPER ${name} macro)
  add_executable(${name} ${load}.cpp)
  target_link_libraries(${name} PRIVATE unknot)
  add_dependencies(threads_test ${name})
  target_compile_definitions(threads_test PRIVATE ${macro}="$<TARGET_FILE:${name}>")
endforeach()

unknot_test_program(library_test locks values schema)
target_link_libraries(library_test PRIVATE PkgConfig::libpqxx)

if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_subdirectory(package)
endif()
