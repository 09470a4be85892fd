# `cpack` in the build folder makes a .deb of all that `cmake --install` installs.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The unknot project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
  "A program that predicts, reproduces and explains PostgreSQL deadlocks, and a C++20
library for retried transactions, ordered locks, transfers and a job queue.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# demo, check, replay and record start a private server from these programs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "postgresql (>= 14) | postgresql-18 | postgresql-17 | postgresql-16 | postgresql-15 | postgresql-14")
# Only a program that links the library needs these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libpq-dev, libssl-dev, libfmt-dev")
include(CPack)
