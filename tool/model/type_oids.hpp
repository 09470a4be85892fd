// The numbers of the built-in types that unknot reads by itself.
#pragma once

#include <cstdint>

namespace unknot::tool::oids {

inline constexpr std::uint32_t boolean = 16;
inline constexpr std::uint32_t bytea = 17;
inline constexpr std::uint32_t name = 19;
inline constexpr std::uint32_t int8 = 20;
inline constexpr std::uint32_t int2 = 21;
inline constexpr std::uint32_t int4 = 23;
inline constexpr std::uint32_t text = 25;
inline constexpr std::uint32_t unknown = 705;
inline constexpr std::uint32_t bpchar = 1042;
inline constexpr std::uint32_t varchar = 1043;
inline constexpr std::uint32_t timestamp = 1114;
inline constexpr std::uint32_t timestamptz = 1184;
inline constexpr std::uint32_t uuid = 2950;
/// From here on, objects are the user's, and have other numbers in a copy made from a dump.
inline constexpr std::uint32_t first_of_users = 16'384;

}  // namespace unknot::tool::oids
