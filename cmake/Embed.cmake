# Writes NAME.hpp for `target` to include. Its array NAME holds the path and the text of every file
# in `folder` that matches one of the patterns.
function(unknot_embed target name folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE patterns)
  file(GLOB paths CONFIGURE_DEPENDS RELATIVE ${folder} ${patterns})
  set(entries "")
  foreach(path ${paths})
    file(READ ${folder}/${path} text)
    string(APPEND entries "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${path})
  endforeach()
  list(LENGTH paths count)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(CONFIGURE OUTPUT ${generated}/${name}.hpp @ONLY CONTENT [[
#pragma once
#include <array>
#include <string_view>
#include <utility>
inline constexpr std::array<std::pair<std::string_view, std::string_view>, @count@> @name@{{
@entries@}};
]])
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
endfunction()
