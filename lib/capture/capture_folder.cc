#include "capture/capture_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <thread>

#include "base/text.h"

namespace xprof_tools {
namespace {

namespace fs = std::filesystem;
using std::chrono::system_clock;

// Another capture that fails removes its empty parents, perhaps just after we have found them.
constexpr int kMostLostParents = 8;

std::string NameOfTime(std::time_t time) {
  std::tm local{};
  localtime_r(&time, &local);
  char name[32];
  return {name, std::strftime(name, sizeof name, "%Y_%m_%d_%H_%M_%S", &local)};
}

}  // namespace

absl::StatusOr<std::unique_ptr<CaptureFolder>> CaptureFolder::Make(const std::string& logdir) {
  auto folder = std::make_unique<CaptureFolder>();
  const fs::path parent = fs::path(logdir) / "plugins" / "profile";
  std::time_t time = system_clock::to_time_t(system_clock::now());
  for (int lost_parents = 0;;) {
    folder->path_ = parent / NameOfTime(time);
    const int error = folder->MakeWithParents(folder->path_);
    if (error == 0) break;
    if (error == EEXIST) {
      ++time;
    } else if (error != ENOENT || ++lost_parents > kMostLostParents) {
      return SystemError(parent.string(), "make a folder here", error);
    }
  }
  folder->named_time_ = system_clock::from_time_t(time);
  // An absolute path keeps its links, since that may be the one spelling that a server shares.
  std::error_code error;
  folder->absolute_parent_ = parent.is_absolute() ? parent : fs::canonical(parent, error);
  if (error) return SystemError(parent.string(), "find this folder", error.value());
  return folder;
}

int CaptureFolder::MakeWithParents(const fs::path& folder) {
  fs::path prefix;
  for (const fs::path& part : folder) {
    prefix /= part;
    if (mkdir(prefix.c_str(), 0777) == 0) {
      made_.push_back(prefix);
    } else if (const int error = errno;
               prefix == folder || (error != EEXIST && access(prefix.c_str(), F_OK) != 0)) {
      return error;
    }
  }
  return 0;
}

CaptureFolder::~CaptureFolder() {
  for (; !made_.empty(); made_.pop_back()) rmdir(made_.back().c_str());
}

std::string CaptureFolder::FileOf(std::string_view stem) const {
  return path_ / Cat(stem, ".xplane.pb");
}

void CaptureFolder::OutlastName() const {
  std::this_thread::sleep_until(named_time_ + std::chrono::seconds(1));
}

}  // namespace xprof_tools
