#include "read/session_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <tuple>
#include <utility>

#include "base/files.h"
#include "base/text.h"

namespace xprof_tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCaptureMark = ".xplane.";
constexpr std::string_view kPlainSuffix = ".xplane.pb";
constexpr std::string_view kRiegeliSuffix = ".xplane.riegeli";
// A Riegeli file has this in its name until its writer is done.
constexpr std::string_view kUnfinishedMark = ".xplane.riegeli.tmp.";

using FileIdentity = std::pair<dev_t, ino_t>;

bool IsCaptureName(const std::string& name) {
  const std::string lower = Lowercase(name);
  return Contains(lower, kCaptureMark) && !lower.starts_with("._") &&
         !lower.ends_with(".op_stats.pb") && !Contains(lower, kUnfinishedMark);
}

struct Folder {
  std::string path;
  std::vector<std::string> captures;  // In bytewise order, as are the folders.
  std::vector<std::string> folders;
  int64_t newest_ns = 0;
  absl::Status status;
};

absl::StatusOr<Folder> ListFolder(const std::string& path) {
  Folder folder{path};
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::string child = path == "." ? name : entry->path().string();
    std::error_code ignored;  // A broken link with a capture's name is a host that will not open.
    if (entry->is_directory(ignored)) {
      folder.folders.push_back(std::move(child));
    } else if (IsCaptureName(name)) {
      struct stat status {};
      if (stat(child.c_str(), &status) == 0) {
        folder.newest_ns = std::max(folder.newest_ns, StampOf(status).modified_ns);
      }
      folder.captures.push_back(std::move(child));
    }
  }
  if (error) return SystemError(path, "list this folder", error.value());
  std::sort(folder.captures.begin(), folder.captures.end());
  std::sort(folder.folders.begin(), folder.folders.end());
  return folder;
}

// In path order. Links are followed, and each folder is entered once.
std::vector<Folder> SessionsBelow(const Folder& top) {
  std::vector<Folder> sessions;
  std::set<FileIdentity> seen;
  const auto first_visit = [&](const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && seen.emplace(status.st_dev, status.st_ino).second;
  };
  first_visit(top.path);
  std::vector<std::string> pending(top.folders.rbegin(), top.folders.rend());
  while (!pending.empty()) {
    const std::string path = std::move(pending.back());
    pending.pop_back();
    if (!first_visit(path)) continue;
    absl::StatusOr<Folder> folder = ListFolder(path);
    if (!folder.ok()) {
      sessions.push_back({.path = path, .status = folder.status()});
      continue;
    }
    pending.insert(pending.end(), folder->folders.rbegin(), folder->folders.rend());
    if (!folder->captures.empty()) sessions.push_back(*std::move(folder));
  }
  return sessions;
}

absl::StatusOr<std::vector<std::string>> CapturesOfFolder(const std::string& path,
                                                          Diagnostics& diagnostics) {
  ASSIGN_OR_RETURN(const Folder folder, ListFolder(path));
  if (!folder.captures.empty()) return folder.captures;
  std::vector<Folder> sessions = SessionsBelow(folder);
  std::erase_if(sessions, [&](const Folder& each) {
    if (each.status.ok()) return false;
    diagnostics.Add(Severity::kWarning, "folder_skipped", std::string(each.status.message()));
    return true;
  });
  if (sessions.empty()) {
    return FileError(path == "." ? "the current folder" : path,
                     "no capture (*.xplane.pb) is in it or below it. Profilers write them to "
                     "LOGDIR/plugins/profile/TIME/.");
  }
  const Folder& newest =
      *std::max_element(sessions.begin(), sessions.end(), [](const Folder& a, const Folder& b) {
        return std::tie(a.newest_ns, a.path) < std::tie(b.newest_ns, b.path);
      });
  diagnostics.Add(
      Severity::kNote, "session_chosen",
      Cat("reading ", newest.path,
          sessions.size() > 1 ? Cat(", the newest of ", sessions.size(), " sessions") : ""));
  return newest.captures;
}

// Of a host's two kinds of file, XProf reads the Riegeli one. `captures` is sorted.
bool IsSuperseded(std::string_view path, const std::vector<std::string>& captures) {
  if (!path.ends_with(kPlainSuffix)) return false;
  path.remove_suffix(kPlainSuffix.size());
  return std::binary_search(captures.begin(), captures.end(), Cat(path, kRiegeliSuffix));
}

}  // namespace

std::string CaptureStem(const std::string& path) {
  if (path == "-") return "stdin";
  const std::string name = fs::path(path).filename();
  const size_t mark = Lowercase(name).rfind(kCaptureMark);
  return mark != std::string::npos && mark > 0 ? name.substr(0, mark)
                                               : fs::path(name).stem().string();
}

absl::StatusOr<std::vector<HostFile>> FindSession(const std::vector<std::string>& paths,
                                                  Diagnostics& diagnostics) {
  if (paths.empty()) return FindSession({"."}, diagnostics);
  if (paths.size() > 1 && std::count(paths.begin(), paths.end(), "-") > 0) {
    return UsageError("- (standard input) holds one capture, and goes with no other path");
  }
  std::vector<HostFile> hosts;
  std::set<std::string> names;
  std::set<std::string> real_paths;
  const auto add = [&](const std::string& path) {
    std::error_code error;
    const fs::path place = fs::absolute(path, error);
    const fs::path folder = fs::canonical(place.parent_path(), error);
    if (!error && !real_paths.insert(folder / place.filename()).second) {
      diagnostics.Add(Severity::kNote, "file_repeated",
                      Cat(path, " is given twice; it counts once"));
      return;
    }
    const std::string stem = CaptureStem(path);
    std::string name = stem;
    for (int number = 2; !names.insert(name).second; ++number) name = Cat(stem, "-", number);
    hosts.push_back({name, path});
  };
  for (const std::string& path : paths) {
    struct stat status {};
    if (path != "-" && stat(path.c_str(), &status) != 0) return SystemError(path, "open", errno);
    if (!S_ISDIR(status.st_mode)) {
      add(path);
      continue;
    }
    ASSIGN_OR_RETURN(const auto captures, CapturesOfFolder(path, diagnostics));
    for (const std::string& capture : captures) {
      if (IsSuperseded(capture, captures)) {
        diagnostics.Add(Severity::kNote, "file_superseded",
                        Cat(capture, " is left out, since its host also has a *", kRiegeliSuffix));
      } else {
        add(capture);
      }
    }
  }
  return hosts;
}

absl::StatusOr<std::vector<SessionFiles>> FindAllSessions(const std::vector<std::string>& paths,
                                                          Diagnostics& diagnostics) {
  if (paths.empty()) return FindAllSessions({"."}, diagnostics);
  std::vector<SessionFiles> sessions;
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      files.push_back(path);
      continue;
    }
    ASSIGN_OR_RETURN(const Folder top, ListFolder(path));
    std::vector<Folder> found = SessionsBelow(top);
    if (!top.captures.empty()) found.insert(found.begin(), top);
    if (found.empty()) return CapturesOfFolder(path, diagnostics).status();
    for (const Folder& folder : found) {
      SessionFiles session{folder.path, {}, {}, folder.status};
      if (folder.path != path)
        session.relative_path = fs::path(folder.path).lexically_relative(path);
      if (folder.status.ok()) {
        ASSIGN_OR_RETURN(session.hosts, FindSession({folder.path}, diagnostics));
      }
      sessions.push_back(std::move(session));
    }
  }
  if (!files.empty()) {
    ASSIGN_OR_RETURN(std::vector<HostFile> hosts, FindSession(files, diagnostics));
    sessions.insert(sessions.begin(), {files[0], {}, std::move(hosts)});
  }
  return sessions;
}

absl::StatusOr<std::shared_ptr<InputBytes>> OpenHostFile(const HostFile& file) {
  return InputBytes::Open(file.path);
}

uint64_t ExpectedCaptureBytes(const HostFile& file) {
  std::error_code error;
  const uint64_t bytes = fs::file_size(file.path, error);
  return error ? 0 : bytes;
}

}  // namespace xprof_tools
