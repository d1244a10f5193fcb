// The main function of every Catch2 executable, compiled once.
#define CATCH_CONFIG_RUNNER  // Catch2 2 is header-only, and compiles itself here.
#include "catch.hpp"

#if TYPEFLOW_CATCH_VERSION >= 3
#include <catch2/catch_session.hpp>
#endif

int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
