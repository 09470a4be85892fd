add_library(unknot_proxy STATIC support/proxy.cpp)
target_include_directories(unknot_proxy PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unknot_proxy PUBLIC unknot_tool)
