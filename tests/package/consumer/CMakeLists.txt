cmake_minimum_required(VERSION 3.25)
project(shop LANGUAGES CXX)

if(UNKNOT_URL)
  include(FetchContent)
  FetchContent_Declare(unknot GIT_REPOSITORY ${UNKNOT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(unknot)
else()
  find_package(unknot 0.1 REQUIRED)
endif()

add_executable(pay pay.cpp)
target_link_libraries(pay PRIVATE unknot::unknot)
