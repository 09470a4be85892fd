find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(unknot_proxy STATIC support/proxy.cpp)
target_include_directories(unknot_proxy PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unknot_proxy PUBLIC unknot_base)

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
set(tool_areas record check cli watch log replay sql report)
set(areas ${tool_areas} queue transfers values pg transaction locks order session_locks schema)
foreach(area ${areas})
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*_test.cpp)
  add_executable(${area}_test ${sources})
  set_target_properties(${area}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${area}_test PRIVATE unknot_test_support)
  add_test(NAME ${area} COMMAND ${area}_test)
endforeach()
foreach(area ${tool_areas})
  target_link_libraries(${area}_test PRIVATE unknot_tool)
  add_dependencies(${area}_test unknot_program)
endforeach()
target_link_libraries(locks_test PRIVATE PkgConfig::libpqxx)

# ThreadSanitizer is for the areas where threads meet; AddressSanitizer for all.
set(sanitized_areas ${areas})
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "sanitize=thread")
  set(sanitized_areas pg transaction order session_locks transfers queue)
endif()
set_tests_properties(${sanitized_areas} PROPERTIES LABELS sanitized)
list(TRANSFORM sanitized_areas APPEND _test)
add_custom_target(sanitized_tests)
add_dependencies(sanitized_tests ${sanitized_areas})

add_executable(transfer_load transfers/transfer_load.cpp)
target_link_libraries(transfer_load PRIVATE unknot)
add_dependencies(transfers_test transfer_load)
target_compile_definitions(transfers_test PRIVATE TRANSFER_LOAD="$<TARGET_FILE:transfer_load>")

add_executable(queue_load queue/queue_load.cpp)
target_link_libraries(queue_load PRIVATE unknot)
add_dependencies(queue_test queue_load)
target_compile_definitions(queue_test PRIVATE QUEUE_LOAD="$<TARGET_FILE:queue_load>")

add_dependencies(record_test soak_client)
target_compile_definitions(record_test PRIVATE SOAK_CLIENT="$<TARGET_FILE:soak_client>")

if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_subdirectory(package)
endif()
