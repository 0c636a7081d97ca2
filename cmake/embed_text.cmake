# Run with cmake -P: writes OUTPUT, which defines the std::string_view NAME as the joined FILES.
set(text "")
foreach(path IN LISTS FILES)
  file(READ "${path}" part)
  string(APPEND text "${part}")
endforeach()
string(TOLOWER "${text}" lowercase)
if(lowercase MATCHES "</script|</style|<!--|\\)embedded\"")
  message(FATAL_ERROR "${FILES} cannot be put into a page, because of ${CMAKE_MATCH_0}")
endif()
file(WRITE "${OUTPUT}" "#include <string_view>
namespace xprof_tools {
constexpr char kText[] = R\"embedded(${text})embedded\";
extern const std::string_view ${NAME}(kText, sizeof kText - 1);
}
")
