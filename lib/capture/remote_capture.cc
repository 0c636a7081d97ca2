#include "capture/remote_capture.h"

#include <algorithm>
#include <future>

#include "base/text.h"
#include "capture/remote_host.h"

namespace xprof_tools {
namespace {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;
using std::chrono::seconds;
using Hosts = std::vector<RemoteHost*>;

// A server that waits for the start cannot be woken and is busy for others, so all but the end of
// a delay passes here.
constexpr milliseconds kLongestDelayOnServer{5000};
constexpr milliseconds kPauseAfterFailure{500};
constexpr seconds kLongestWaitToReconnect{5};
constexpr seconds kLeastTimeToCollect{30};

absl::Status CheckOptions(const RemoteCaptureOptions& options) {
  const auto is_within = [](int value, int most) { return value >= 0 && value <= most; };
  if (options.addresses.empty()) {
    return UsageError("give the job's servers: --service_addr=HOST:PORT");
  }
  if (options.logdir.empty()) return UsageError("give a folder for the capture: --logdir=DIR");
  if (Contains(options.logdir, "://")) {
    return UsageError("--logdir must be a folder of this machine, not a URL");
  }
  if (options.duration_ms < 1) return UsageError("--duration_ms must be at least 1");
  if (options.attempts < 1) return UsageError("--num_tracing_attempts must be at least 1");
  if (options.delay_ms < 0) return UsageError("--delay_ms cannot be negative");
  if (options.timeout_s < 0) return UsageError("--timeout_s cannot be negative");
  if (!is_within(options.levels.host, 3)) {
    return UsageError("--host_tracer_level must be 0, 1, 2 or 3");
  }
  if (!is_within(options.levels.device, 1)) {
    return UsageError("--device_tracer_level must be 0 or 1");
  }
  if (!is_within(options.levels.python, 1)) {
    return UsageError("--python_tracer_level must be 0 or 1");
  }
  return absl::OkStatus();
}

absl::Status InterruptedBeforeStart() {
  return absl::AbortedError("interrupted before the capture began");
}

// A thread each, since they only wait.
void OnAllAtOnce(const Hosts& hosts, absl::FunctionRef<void(RemoteHost&)> work) {
  std::vector<std::future<void>> runs;
  runs.reserve(hosts.size());
  for (RemoteHost* host : hosts) {
    runs.push_back(std::async(std::launch::async, [work, host] { work(*host); }));
  }
  for (std::future<void>& run : runs) run.get();
}

bool AnyIs(const Hosts& hosts, HostState state) {
  return std::any_of(hosts.begin(), hosts.end(),
                     [&](const RemoteHost* host) { return host->state() == state; });
}

// Leaves those that answered.
void WaitForServers(Hosts& hosts, seconds patience) {
  OnAllAtOnce(hosts, [&](RemoteHost& host) { host.WaitForServer(patience); });
  std::erase_if(hosts,
                [](const RemoteHost* host) { return host->state() != HostState::kConnected; });
}

absl::Status Attempt(const Hosts& hosts, const RemoteCaptureOptions& options,
                     const CaptureFolder& folder, const CaptureControl& control) {
  ProfileRequest request{.repository_root = folder.absolute_parent(),
                         .session_id = folder.name(),
                         .duration_ms = options.duration_ms,
                         .levels = options.levels};
  const milliseconds delay(options.delay_ms);
  // Without a delay no time is sent, and the servers' clocks do not matter.
  if (delay.count() > 0) {
    request.start_unix_ns =
        nanoseconds(std::chrono::system_clock::now().time_since_epoch() + delay).count();
  }
  control.progress(Cat("capturing ", Counted(hosts.size(), "host"), " for ", options.duration_ms,
                       " ms", delay.count() > 0 ? Cat(", in ", delay.count(), " ms") : "",
                       "; Ctrl-C ends it early"));
  if (!control.Sleep(delay - kLongestDelayOnServer)) return InterruptedBeforeStart();
  // A limit that passes loses the capture, and a long one can take minutes to collect.
  const seconds reply_patience = seconds(options.timeout_s) +
                                 std::max(kLeastTimeToCollect, seconds(options.duration_ms / 1000));
  OnAllAtOnce(hosts, [&](RemoteHost& host) { host.Record(request, reply_patience, folder); });
  return absl::OkStatus();
}

bool DeservesAnotherAttempt(const Hosts& hosts) {
  return !AnyIs(hosts, HostState::kSaved) && !AnyIs(hosts, HostState::kSavedOnServer) &&
         (AnyIs(hosts, HostState::kNoEvents) || AnyIs(hosts, HostState::kFailedForNow));
}

// Returns how many attempts were made.
absl::StatusOr<int> AttemptUntilRecorded(Hosts hosts, const RemoteCaptureOptions& options,
                                         const CaptureFolder& folder,
                                         const CaptureControl& control) {
  for (int attempt = 1;; ++attempt) {
    RETURN_IF_ERROR(Attempt(hosts, options, folder, control));
    if (attempt == options.attempts || control.ends_early() || !DeservesAnotherAttempt(hosts)) {
      return attempt;
    }
    for (const RemoteHost* host : hosts) {
      control.note(Cat(host->address(), ": attempt ", attempt, " of ", options.attempts, ": ",
                       host->failure()));
    }
    if (AnyIs(hosts, HostState::kFailedForNow)) {
      control.Sleep(kPauseAfterFailure);
      WaitForServers(hosts, std::min(seconds(options.timeout_s), kLongestWaitToReconnect));
      if (control.ends_early()) return InterruptedBeforeStart();
      if (hosts.empty()) return attempt;
    }
  }
}

std::string FailureOf(const RemoteHost& host, int attempts) {
  std::string text = Cat(host.address(), ": ", host.failure());
  if (host.state() == HostState::kNoEvents) {
    Append(text, " in ", Counted(attempts, "attempt"),
           ". Capture while the job runs steps, or raise --duration_ms");
  }
  return text;
}

}  // namespace

absl::StatusOr<RemoteCapture> CaptureFromServers(const RemoteCaptureOptions& options,
                                                 const CaptureControl& control) {
  ASSIGN_OR_RETURN(const auto addresses, ParseServerAddresses(options.addresses));
  RETURN_IF_ERROR(CheckOptions(options));
  if (addresses.size() < options.addresses.size()) {
    control.note("an address that is given more than once is captured once");
  }
  // A bad logdir should fail before the wait, but the folder is named by the time after it.
  RETURN_IF_ERROR(CaptureFolder::Make(options.logdir).status());

  std::vector<RemoteHost> all_hosts;
  all_hosts.reserve(addresses.size());
  Hosts hosts;
  hosts.reserve(addresses.size());
  for (const ServerAddress& address : addresses) {
    hosts.push_back(&all_hosts.emplace_back(address, control));
  }
  WaitForServers(hosts, seconds(options.timeout_s));
  if (control.ends_early()) return InterruptedBeforeStart();

  RemoteCapture capture;
  int attempts = 0;
  if (!hosts.empty()) {
    ASSIGN_OR_RETURN(const auto folder, CaptureFolder::Make(options.logdir));
    ASSIGN_OR_RETURN(attempts, AttemptUntilRecorded(hosts, options, *folder, control));
    if (AnyIs(hosts, HostState::kSaved)) {
      capture.folder = folder->path();
    } else if (AnyIs(hosts, HostState::kSavedOnServer) || control.ends_early()) {
      // Under the same name, a server would overwrite its file, or recall the order to end early.
      folder->OutlastName();
    }
  }
  for (const RemoteHost& host : all_hosts) {
    if (host.state() == HostState::kSaved) {
      ++capture.saved_hosts;
    } else {
      capture.failures.push_back(FailureOf(host, attempts));
    }
  }
  return capture;
}

}  // namespace xprof_tools
