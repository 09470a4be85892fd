add_executable(with_server with_server.cpp)
target_link_libraries(with_server PRIVATE unknot_tool)

foreach(check examples installed fetched deb)
  add_test(NAME package_${check}
    COMMAND with_server ${CMAKE_CURRENT_SOURCE_DIR}/check ${check}
            ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(package_installed package_fetched package_deb PROPERTIES LABELS packaging)
