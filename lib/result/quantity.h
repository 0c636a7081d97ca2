// Numbers with their units, for people.
#pragma once

#include <string>

#include "result/table.h"

namespace xprof_tools {

// Such as "12.3 ms", "4.50 GiB" or "97.0%".
std::string Quantity(double number, Unit unit);

// Any cell as one printable line. "-" if it is not known.
std::string ShownText(const Cell& cell, Unit unit);

}  // namespace xprof_tools
