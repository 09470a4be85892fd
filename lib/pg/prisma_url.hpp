// A project that uses Prisma has a DATABASE_URL with parameters that libpq refuses.
#pragma once

#include <string>

namespace unknot::pg {

/// Says what such a URL means in libpq's terms. Any other connection string is left as it is.
std::string without_prisma_parameters(const std::string& conninfo);

/// Those that hold for any route to the server, as a URL's query with its '?', or else nothing.
std::string prisma_query_of(const std::string& conninfo);

}  // namespace unknot::pg
