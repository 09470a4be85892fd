find_package(fmt REQUIRED)

add_executable(soak_client client.cpp)
target_link_libraries(soak_client PRIVATE unknot fmt::fmt)
unknot_warnings(soak_client)

if(CMAKE_BUILD_TYPE STREQUAL "Release")
  set(soak python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/main.py --build ${PROJECT_BINARY_DIR})
  foreach(layout direct pgbouncer failover)
    add_test(NAME soak_${layout} COMMAND ${soak} --faults 40 --layout ${layout})
  endforeach()
  add_test(NAME soak_planted_bug COMMAND ${soak} --faults 120 --layout direct --plant-bug)
  set_tests_properties(soak_planted_bug PROPERTIES LABELS thorough
    PASS_REGULAR_EXPRESSION "VIOLATION: turn [^ ]+ was done [0-9]+ times")
  add_test(NAME soak_checker COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/checker_test.py)
endif()
