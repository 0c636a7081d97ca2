#include "base/input_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/lost_pages.h"
#include "base/steady_reads.h"
#include "base/wire.h"

namespace xprof_tools {
namespace {

size_t PageBytes() {
  static const size_t bytes = sysconf(_SC_PAGESIZE);
  return bytes;
}

}  // namespace

absl::StatusOr<std::shared_ptr<InputBytes>> InputBytes::Open(const std::string& path) {
  const bool is_standard_input = path == "-";
  const std::string name = is_standard_input ? "standard input" : path;
  const Descriptor file(is_standard_input ? dup(STDIN_FILENO)
                                          : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) {
    return SystemError(name, "open", errno);
  }

  if (S_ISREG(status.st_mode) && status.st_size > 0 && !is_standard_input) {
    auto input = std::make_shared<InputBytes>();
    input->path_ = path;
    input->stamp_ = StampOf(status);
    input->stamp_is_settled_ = IsSettled(*input->stamp_);
    // The file is laid over a larger block of zeros, which gives the padding.
    const size_t size = status.st_size;
    const size_t padded = size + PageBytes();
    void* block = mmap(nullptr, padded, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return SystemError(name, "map", errno);
    input->data_ = {static_cast<const char*>(block), size};
    input->mapped_bytes_ = padded;
    if (CopyIfUnsteady(file.number(), status, block) ||
        mmap(block, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.number(), 0) != MAP_FAILED) {
      WatchMapping(input->data_, status.st_ino);
      return input;
    }
    // Some network file systems cannot map, but can read.
  }

  std::string bytes;
  if (const int error = ReadToEnd(file.number(), bytes)) return SystemError(name, "read", error);
  return Hold(std::move(bytes));
}

std::shared_ptr<InputBytes> InputBytes::Hold(std::string bytes) {
  auto input = std::make_shared<InputBytes>();
  const size_t size = bytes.size();
  input->held_ = std::move(bytes);
  input->held_.resize(size + wire::kPaddingBytes);
  input->data_ = {input->held_.data(), size};
  return input;
}

InputBytes::~InputBytes() {
  if (mapped_bytes_ == 0) return;
  ForgetMapping(data_.data());
  munmap(const_cast<char*>(data_.data()), mapped_bytes_);
}

void InputBytes::Release(std::string_view part) const {
  if (mapped_bytes_ == 0 || part.empty()) return;
  if (listener_) listener_(part);
  const size_t offset = part.data() - data_.data();
  const size_t first = (offset + PageBytes() - 1) / PageBytes() * PageBytes();
  const size_t last = (offset + part.size()) / PageBytes() * PageBytes();
  if (first < last) madvise(const_cast<char*>(data_.data()) + first, last - first, MADV_DONTNEED);
}

bool InputBytes::HasChanged() const {
  if (HasLostPages(data_.data())) return true;
  struct stat status {};
  return stamp_ && (stat(path_.c_str(), &status) != 0 || StampOf(status) != *stamp_);
}

}  // namespace xprof_tools
