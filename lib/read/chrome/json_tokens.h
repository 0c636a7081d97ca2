// The letters of JSON.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace xprof_tools::chrome {

inline bool IsJsonSpace(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

// Whether it can be part of a number, or of a word without quotes: true, NaN, -inf, N/A.
inline bool IsBareLetter(char letter) {
  return (letter >= '-' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z') || letter == '+' || letter == '_' || letter == '(' ||
         letter == ')';
}

// Takes a string's content. An escape that JSON lacks, as in a Windows path, stays as it is.
std::string_view UnescapeInPlace(std::span<char> text);

// Takes out the white space between tokens.
std::string_view PackInPlace(std::span<char> json);

bool HasUtf16Mark(std::string_view bytes);
// Takes text with that mark, and gives UTF-8 without one.
std::string FromUtf16(std::string_view bytes);

}  // namespace xprof_tools::chrome
