#pragma once

#include <string_view>

#include <unknot/codec.hpp>

namespace unknot::detail {

Bytes sha256(std::string_view data);

}  // namespace unknot::detail
