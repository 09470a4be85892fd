find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(unknot_proxy STATIC support/proxy.cpp)
target_include_directories(unknot_proxy PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unknot_proxy PUBLIC unknot_tool)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/proxy.cpp$")
add_library(unknot_test_support STATIC ${support_sources})
target_link_libraries(unknot_test_support PUBLIC unknot_proxy GTest::gtest rapidcheck)
target_compile_definitions(unknot_test_support PUBLIC
  UNKNOT_PROGRAM="${PROJECT_BINARY_DIR}/unknot"
  UNKNOT_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# Tests are compiled far more often than their speed matters.
target_compile_options(unknot_test_support PUBLIC -O0)

# One program per folder, each with a server of its own.
set(areas values pg transaction locks order session_locks schema transfers sql report replay check record cli)
foreach(area ${areas})
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*_test.cpp)
  add_executable(${area}_test ${sources})
  set_target_properties(${area}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${area}_test PRIVATE unknot_test_support)
  add_test(NAME ${area} COMMAND ${area}_test)
endforeach()
add_dependencies(cli_test unknot_program)
add_dependencies(replay_test unknot_program)
add_dependencies(record_test unknot_program)
target_link_libraries(locks_test PRIVATE PkgConfig::libpqxx)

# ThreadSanitizer is for the areas where threads meet; AddressSanitizer for all.
set(sanitized_areas ${areas})
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "sanitize=thread")
  set(sanitized_areas pg transaction order session_locks transfers)
endif()
set_tests_properties(${sanitized_areas} PROPERTIES LABELS sanitized)
list(TRANSFORM sanitized_areas APPEND _test)
add_custom_target(sanitized_tests)
add_dependencies(sanitized_tests ${sanitized_areas})

add_executable(transfer_load transfers/transfer_load.cpp)
target_link_libraries(transfer_load PRIVATE unknot)
add_dependencies(transfers_test transfer_load)
target_compile_definitions(transfers_test PRIVATE TRANSFER_LOAD="$<TARGET_FILE:transfer_load>")

if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_subdirectory(package)
endif()
