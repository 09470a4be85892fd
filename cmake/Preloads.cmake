# Writes preload_files.hpp, which holds the text of every file in `folder`, for `target` to include.
function(unknot_embed_preloads target folder)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*/*.cjs ${folder}/*/*.py
       ${folder}/*/*.rb)
  set(entries "")
  foreach(name ${names})
    file(READ ${folder}/${name} text)
    string(APPEND entries "    {\"${name}\", R\"preload(${text})preload\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
  endforeach()
  list(LENGTH names count)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(CONFIGURE OUTPUT ${generated}/preload_files.hpp @ONLY CONTENT [[
#pragma once
#include <array>
#include <string_view>
#include <utility>
inline constexpr std::array<std::pair<std::string_view, std::string_view>, @count@> preload_files{{
@entries@}};
]])
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
endfunction()
