add_executable(with_server with_server.cpp)
target_link_libraries(with_server PRIVATE unknot_cli)

foreach(check examples released installed fetched deb)
  add_test(NAME package_${check}
    COMMAND with_server ${CMAKE_CURRENT_SOURCE_DIR}/check ${check}
            ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
endforeach()
foreach(page README docs/walk-through)
  get_filename_component(name ${page} NAME)
  add_test(NAME page_${name}
    COMMAND with_server python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/follow_page.py
            ${PROJECT_SOURCE_DIR}/${page}.md ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(page_${name} PROPERTIES LABELS packaging)
endforeach()
add_test(NAME package_portable
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_portable
          ${PROJECT_SOURCE_DIR} $<TARGET_FILE:unknot_program>)
set_tests_properties(package_installed package_fetched package_deb package_portable
  PROPERTIES LABELS packaging)

# Too slow for every run.
set_property(TEST package_fetched package_deb APPEND PROPERTY LABELS thorough)

# The first release's examples must build as they are. One that is still today's is built there.
set(released ${PROJECT_SOURCE_DIR}/tests/data/released/examples)
file(GLOB released_sources ${released}/*.cpp)
foreach(source ${released_sources})
  get_filename_component(name ${source} NAME_WE)
  set(current ${PROJECT_SOURCE_DIR}/examples/${name}.cpp)
  if(EXISTS ${current})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${current})
  endif()
  execute_process(COMMAND ${CMAKE_COMMAND} -E compare_files ${source} ${current}
    RESULT_VARIABLE differs)
  if(differs)
    find_package(spdlog REQUIRED)
    add_executable(released_${name} ${source})
    target_link_libraries(released_${name}
      PRIVATE unknot::unknot PkgConfig::libpqxx spdlog::spdlog)
    target_compile_options(released_${name} PRIVATE -O0)
    set_target_properties(released_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
