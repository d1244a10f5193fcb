# Each way in which a user can take the library.
include(single_header.cmake)
include(consumers.cmake)
