cmake_minimum_required(VERSION 3.25)
project(unknot VERSION 0.1.0 DESCRIPTION "Safe PostgreSQL locking" LANGUAGES CXX)

# Under FetchContent or add_subdirectory, only the library is built.
option(UNKNOT_BUILD_TOOL "Build the unknot program" ${PROJECT_IS_TOP_LEVEL})
option(UNKNOT_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(UNKNOT_DEVELOP "Add the tests, examples and benchmarks; make warnings errors" OFF)

include(GNUInstallDirs)
include(cmake/Warnings.cmake)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_EXTENSIONS OFF)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release)
  endif()
endif()

if(UNKNOT_DEVELOP)
  # With a gigabyte to spare, g++ spends a tenth less time.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>)
endif()

add_subdirectory(lib)

if(UNKNOT_BUILD_TOOL OR UNKNOT_DEVELOP)
  add_subdirectory(tool)
endif()

if(UNKNOT_DEVELOP)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libpqxx REQUIRED IMPORTED_TARGET libpqxx)
  enable_testing()
  add_subdirectory(soak)
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(UNKNOT_INSTALL)
  include(cmake/Install.cmake)
endif()
