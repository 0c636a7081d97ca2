#include "model/imported.h"

namespace xprof_tools::imported {

std::string_view RecordedBy(const Capture& capture) {
  const Plane* host = capture.FindPlane(kHostPlane);
  const auto stat = host != nullptr ? host->FindStat(kRecordedByStat) : std::nullopt;
  return stat ? stat->text() : std::string_view();
}

std::string_view TextOfType(const Plane& plane, const EventType& type, std::string_view stat_name) {
  for (const Stat& stat : plane.Stats(type)) {
    if (plane.stat_names[stat.name_index].text == stat_name) return stat.text();
  }
  return {};
}

}  // namespace xprof_tools::imported
