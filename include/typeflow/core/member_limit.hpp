// BOOST_HANA_DEFINE_STRUCT counts its arguments only up to a limit. Past it, Hana fails to paste the count to the name
// below, with an error that says nothing of the cause, and the compiler goes on with the name alone. This adds a
// second error that says what to do. Unlike our own macros it has to stay defined.
#pragma once

#define BOOST_HANA_DEFINE_STRUCT_IMPL_(...)                                                                     \
  static_assert(false,                                                                                          \
                "too many members for BOOST_HANA_DEFINE_STRUCT, which may take as few as 39: gather some in a " \
                "struct of their own, a std::tuple or a std::array");                                           \
  static constexpr const char* too_many_members = BOOST_HANA_PP_STRINGIZE
