include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/unknot)

install(TARGETS unknot EXPORT unknot-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/unknot TYPE INCLUDE)
install(EXPORT unknot-targets NAMESPACE unknot:: DESTINATION ${package_dir})
write_basic_package_version_file(unknot-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/unknot-config.cmake ${PROJECT_BINARY_DIR}/unknot-config-version.cmake
        DESTINATION ${package_dir})

# Paths are relative to the file itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH pc_to_includes
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/unknot.pc.in unknot.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/unknot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET unknot_program)
  install(TARGETS unknot_program)
  install(FILES ${PROJECT_BINARY_DIR}/tool/unknot.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/tool/unknot.bash RENAME unknot
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES README.md TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC
          PATTERN node_modules EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
  include(cmake/Package.cmake)
endif()
