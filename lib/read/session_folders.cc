#include "read/session_folders.h"

#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "read/capture_file.h"
#include "read/capture_names.h"
#include "read/chrome/chrome_trace.h"
#include "read/compressed_stream.h"
#include "read/containers.h"

namespace xprof_tools {
namespace {

namespace fs = std::filesystem;

// A folder with more files of unknown kind holds something else, such as a data set.
constexpr size_t kMostFilesLookedInto = 1000;

using FileIdentity = std::pair<dev_t, ino_t>;

// Git, DVC and the trash keep copies of captures in hidden folders, under other names.
bool IsHidden(std::string_view relative_path) {
  return relative_path.starts_with('.') || Contains(relative_path, "/.");
}

bool HoldsCapture(const std::string& path) {
  std::string head = ReadStretch(path, 0, 4096);
  if (CompressionOf(head) == Compression::kZstd) head = ReadStretch(path, 0, kCompressedHeadBytes);
  return StartsAsCapture(PlainHead(head, nullptr));
}

// What XProf or we made of a capture is not another one.
bool IsAnswerName(std::string_view path) {
  const std::string stem = CaptureStem(std::string(path));
  return stem == "trace_viewer" || stem == "trace_viewer@";
}

bool HoldsTrace(const std::string& path) {
  std::string head = ReadStretch(path, 0, 4096);
  if (IsAnswerName(path) || (!CompressionOf(head) && !StartsAsJson(head))) return false;
  head = ReadStretch(path, 0, kCompressedHeadBytes);
  return StartsAsJson(PlainHead(head, nullptr)) &&
         StartsAsTrace(PlainHead(head, nullptr, kTraceHeadBytes));
}

struct Subfolder {
  std::string path;
  std::string relative_path;
  bool is_link = false;
};

void AddHosts(const std::vector<std::string>& named, const std::vector<std::string>& unknown,
              bool (*is_host)(const std::string& path), SessionFolder& folder) {
  std::set<FileIdentity> files;
  struct stat status {};
  for (const std::string& path : named) {
    folder.hosts.push_back({.path = path});  // Even a broken link, as a host that will not open.
    if (stat(path.c_str(), &status) != 0) continue;
    files.emplace(status.st_dev, status.st_ino);
    folder.newest = std::max(folder.newest, StampOf(status).modified_ns);
  }
  if (unknown.size() > kMostFilesLookedInto || IsHidden(folder.relative_path)) return;
  for (const std::string& path : unknown) {
    // A link such as "latest" is not another host.
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        !files.emplace(status.st_dev, status.st_ino).second || !is_host(path)) {
      continue;
    }
    folder.hosts.push_back({.path = path});
    folder.newest = std::max(folder.newest, StampOf(status).modified_ns);
  }
}

SessionFolder ListFolder(const Subfolder& place, std::vector<Subfolder>& subfolders,
                         std::vector<std::string>& zips) {
  SessionFolder folder{place.path, place.relative_path};
  std::vector<std::string> named;
  std::vector<std::string> traces;
  std::vector<std::string> unknown;
  std::error_code error;
  for (fs::directory_iterator entry(place.path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::string child = place.path == "." ? name : entry->path().string();
    std::error_code ignored;
    if (Lowercase(name).ends_with(".zip")) zips.push_back(child);
    if (entry->is_directory(ignored)) {
      subfolders.push_back(
          {std::move(child), fs::path(place.relative_path) / name, entry->is_symlink(ignored)});
    } else if (const FileRole role = RoleOfFileName(name); role != FileRole::kCompanion) {
      std::vector<std::string>& others = role == FileRole::kTrace ? traces : unknown;
      (role == FileRole::kCapture ? named : others).push_back(child == "-" ? "./-" : child);
    }
  }
  if (error) {
    folder.status = SystemError(place.path, "list this folder", error.value());
    return folder;
  }
  std::ranges::sort(unknown);
  AddHosts(named, unknown, HoldsCapture, folder);
  if (folder.hosts.empty()) {
    AddHosts(traces, unknown, HoldsTrace, folder);
  } else {
    folder.passed_traces = std::move(traces);
  }
  std::ranges::sort(folder.hosts, {}, &HostFile::path);
  std::ranges::sort(subfolders, {}, &Subfolder::path);
  return folder;
}

absl::StatusOr<std::vector<SessionFolder>> SearchDisk(const std::string& top, Search search,
                                                      std::vector<std::string>& zips) {
  std::set<FileIdentity> seen;
  const auto first_visit = [&](const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && seen.emplace(status.st_dev, status.st_ino).second;
  };
  std::vector<SessionFolder> found;
  // Links wait at the back, so that a folder goes by its own name where it can.
  for (std::deque<Subfolder> pending{{top}}; !pending.empty();) {
    const Subfolder place = std::move(pending.front());
    pending.pop_front();
    if (!first_visit(place.path)) continue;
    std::vector<Subfolder> subfolders;
    SessionFolder folder = ListFolder(place, subfolders, zips);
    if (place.relative_path.empty()) {
      RETURN_IF_ERROR(folder.status);
      if (search == Search::kUnlessTopIsSession && !folder.hosts.empty())
        return std::vector{folder};
      // A link to a folder above the top is a loop too.
      std::error_code ignored;
      for (fs::path above = fs::canonical(top, ignored); above.has_relative_path();) {
        above = above.parent_path();
        first_visit(above);
      }
    }
    if (!folder.hosts.empty() || !folder.status.ok()) found.push_back(std::move(folder));
    for (Subfolder& subfolder : subfolders) {
      pending.insert(subfolder.is_link ? pending.end() : pending.begin(), std::move(subfolder));
    }
  }
  if (found.empty()) {
    return FileError(
        top == "." ? "the current folder" : top,
        "no capture (*.xplane.pb) is in it or below it, and no trace of PyTorch, Paddle or "
        "Chrome's format. XLA's profiler writes to LOGDIR/plugins/profile/TIME/.");
  }
  return found;
}

struct PlaceInZip {
  std::string archive;
  std::string folder;  // Empty, or with a slash at its end.
};

std::optional<PlaceInZip> FindZip(const std::string& path) {
  std::error_code ignored;
  fs::path archive = path;
  while (archive.has_relative_path() && !fs::exists(archive, ignored)) {
    archive = archive.parent_path();
  }
  if (!fs::is_regular_file(archive, ignored) || !HasZipSignature(ReadStretch(archive, 0, 4))) {
    return std::nullopt;
  }
  const std::string folder = SafeMemberPath(path.substr(archive.native().size()));
  return PlaceInZip{archive, folder.empty() ? "" : Cat(folder, "/")};
}

absl::StatusOr<std::vector<SessionFolder>> SearchZip(const std::string& top, const PlaceInZip& zip,
                                                     Search search) {
  ASSIGN_OR_RETURN(const auto bytes, InputBytes::Open(zip.archive));
  ASSIGN_OR_RETURN(ZipListing listing, ListZip(zip.archive, bytes->data()));
  std::map<std::string, SessionFolder> folders;
  std::map<std::string, SessionFolder> trace_folders;
  for (ZipMember& member : listing.members) {
    const std::string path = SafeMemberPath(member.name);
    const FileRole role = RoleOfFileName(AfterLast(path, "/"));
    const bool is_top = Cat(path, "/") == zip.folder;  // One file of the zip was named.
    if (!is_top && (!path.starts_with(zip.folder) || role == FileRole::kCompanion)) continue;
    const std::string relative_path =
        is_top ? "" : fs::path(path.substr(zip.folder.size())).parent_path().string();
    const std::string_view stored = bytes->data().substr(member.data_offset, member.stored_bytes);
    bool is_trace = role == FileRole::kTrace;
    if (!is_top && role == FileRole::kUnknown) {
      if (IsHidden(relative_path)) continue;
      const std::string head = PlainHead(stored, &member);
      is_trace = StartsAsJson(head) && !IsAnswerName(path) &&
                 StartsAsTrace(PlainHead(stored, &member, kTraceHeadBytes));
      if (!is_trace && !StartsAsCapture(head)) continue;
    }
    SessionFolder& folder = (is_trace ? trace_folders : folders)[relative_path];
    folder.path = relative_path.empty() ? top : (fs::path(top) / relative_path).string();
    folder.relative_path = relative_path;
    folder.is_one_file = is_top;
    folder.newest = std::max<int64_t>(folder.newest, member.modified);
    folder.hosts.push_back({.path = zip.archive, .member = std::move(member)});
  }
  if (bytes->HasChanged()) return FileError(zip.archive, kChangedWhileRead);
  folders.merge(trace_folders);
  for (const auto& [relative_path, passed] : trace_folders) {
    for (const HostFile& host : passed.hosts) {
      folders[relative_path].passed_traces.push_back(host.shown_path());
    }
  }
  if (folders.empty()) return NoCaptureInZip(top, listing.is_cut_short);
  if (search == Search::kUnlessTopIsSession && folders.contains(""))
    return std::vector{folders[""]};
  std::vector<SessionFolder> found;
  found.reserve(folders.size());
  for (auto& [relative_path, folder] : folders) found.push_back(std::move(folder));
  return found;
}

void WarnOfZips(std::vector<std::string>& paths, Diagnostics& diagnostics) {
  std::ranges::sort(paths);
  for (const std::string& path : paths) {
    const std::optional<PlaceInZip> zip = FindZip(path);
    if (!zip || !SearchZip(path, *zip, Search::kEverywhere).ok()) continue;
    diagnostics.Add(Severity::kWarning, "zip_not_entered",
                    Cat(path, " holds captures, which are read only if it is given as a path"));
  }
}

}  // namespace

bool IsSearchable(const std::string& path) {
  std::error_code ignored;
  return path != "-" && (fs::is_directory(path, ignored) || FindZip(path));
}

absl::StatusOr<std::vector<SessionFolder>> FindSessionFolders(const std::string& path,
                                                              Search search,
                                                              Diagnostics& diagnostics) {
  const std::optional<PlaceInZip> zip = FindZip(path);
  std::vector<std::string> passed_zips;
  auto searched = zip ? SearchZip(path, *zip, search) : SearchDisk(path, search, passed_zips);
  if (search == Search::kEverywhere || !searched.ok()) WarnOfZips(passed_zips, diagnostics);
  ASSIGN_OR_RETURN(std::vector<SessionFolder> found, std::move(searched));
  std::ranges::sort(found, IsEarlierPath, &SessionFolder::relative_path);
  return found;
}

}  // namespace xprof_tools
