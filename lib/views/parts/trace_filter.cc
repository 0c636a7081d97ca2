#include "views/parts/trace_filter.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"

#include "analysis/timeline/thinning.h"
#include "base/arithmetic.h"
#include "base/text.h"

namespace xprof_tools {

bool HasAnyPart(std::string_view name, std::span<const std::string> parts) {
  return parts.empty() || std::any_of(parts.begin(), parts.end(), [&](const std::string& part) {
           for (size_t at = name.find(part); at != std::string_view::npos;
                at = name.find(part, at + 1)) {
             const std::string_view rest = name.substr(at + part.size());
             if (part.empty() || rest.empty() || !absl::ascii_isdigit(part.back()) ||
                 !absl::ascii_isdigit(rest[0]))
               return true;
           }
           return false;
         });
}

absl::StatusOr<TraceFilter> TraceFilter::Make(const ToolOptions& options) {
  if (!(options.start_time_ms >= 0 && options.end_time_ms >= 0 && options.min_duration_us >= 0)) {
    return UsageError("start_time_ms, end_time_ms and min_duration_us cannot be negative");
  }
  if (options.end_time_ms > 0 && options.end_time_ms <= options.start_time_ms) {
    return UsageError("end_time_ms must be later than start_time_ms");
  }
  TraceFilter filter;
  filter.planes_ = options.planes;
  filter.window_ =
      Span::Between(ToUnsigned(options.start_time_ms * 1e9),
                    options.end_time_ms > 0 ? ToUnsigned(options.end_time_ms * 1e9) : UINT64_MAX);
  filter.least_duration_ps_ = ToUnsigned(std::round(options.min_duration_us * 1e6));
  filter.resolution_ = options.resolution;
  return filter;
}

absl::Status TraceFilter::CheckPlanes(ViewInputs& inputs,
                                      absl::FunctionRef<void(const Plane&)> visit) const {
  std::set<std::string> plane_names;
  bool wants_any = false;
  for (size_t host = 0; host < inputs.host_count(); ++host) {
    ASSIGN_OR_RETURN(const auto capture, inputs.OpenHost(host));
    for (const Plane& plane : capture->planes) {
      if (plane.lines.empty()) continue;
      visit(plane);
      plane_names.emplace(plane.name);
      wants_any |= WantsPlane(plane.name);
    }
  }
  if (wants_any || planes_.empty()) return absl::OkStatus();
  return UsageError(
      Cat("no plane matches ", Join(planes_, ","), "; the planes are: ", Join(plane_names, ", ")));
}

void TraceFilter::CountUnwanted(const TraceProcess& process) {
  for (const TraceRow& row : process.rows) left_out_ += row.events.size();
}

void TraceFilter::Apply(std::span<TraceProcess* const> processes) {
  if (thins()) Thin(processes);
  for (TraceProcess* process : processes) {
    for (TraceRow& row : process->rows) {
      std::erase_if(row.events, [&](uint32_t event) {
        if (process->events.IsTransfer(*row.track, event)) return true;
        const Span span = row.track->events.span(event);
        const bool is_short = !row.is_counter && !IsLongEnough(span.duration_ps);
        const bool is_out = is_short || !IsInWindow(span);
        left_out_ += is_out ? 1 : 0;
        return is_out;
      });
    }
  }
}

void TraceFilter::Thin(std::span<TraceProcess* const> processes) {
  size_t count = 0;
  for (const TraceProcess* process : processes) {
    for (const TraceRow& row : process->rows) count += row.events.size();
  }
  if (count < kLeastEventsToThin) return;

  std::vector<ThinnedRow> thinned;
  std::vector<TraceRow*> sources;
  Span all;
  for (TraceProcess* process : processes) {
    for (TraceRow& row : process->rows) {
      const Track& track = *row.track;
      row.SortByTime();
      const LinkReader links(process->plane.plane(), track.line);
      sources.push_back(&row);
      ThinnedRow& into = thinned.emplace_back(ThinnedRow{row.is_counter});
      std::erase_if(row.events, [&](uint32_t event) {
        all.Cover(track.events.span(event));
        if (process->events.IsTransfer(track, event)) return true;
        const auto flow = process->plane.FlowOf(track, links, event);
        into.events.push_back({track.events.span(event), flow ? flow->id() : 0, flow.has_value(),
                               flow && !flow->is_outgoing()});
        return false;
      });
    }
  }
  const Span shown = Span::Between(std::max(window_.begin_ps, all.begin_ps),
                                   std::min(window_.end_ps(), all.end_ps()));
  xprof_tools::Thin(thinned, shown, ToUnsigned(std::round(Ratio(shown.duration_ps, resolution_))));
  for (size_t i = 0; i < sources.size(); ++i) {
    const ThinnedEvent* next = thinned[i].events.data();
    left_out_ += std::erase_if(sources[i]->events, [&](uint32_t) { return !next++->is_kept; });
  }
}

}  // namespace xprof_tools
