#include "write/gzip.h"

#include <zlib.h>

#include <vector>

#include "write/deflate.h"

namespace xprof_tools {
namespace {

using namespace std::string_view_literals;

constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr size_t kBatchBytes = 64 * kPieceBytes;
// Without a name or a time, so that equal content gives equal files.
constexpr std::string_view kHeader = "\x1f\x8b\x08\0\0\0\0\0\x04\x03"sv;
constexpr std::string_view kEmptyLastBlock = "\x03\0"sv;

// One member, since browsers stop after the first.
class GzipOutput : public Output {
 public:
  GzipOutput(std::unique_ptr<Output> file, Workers& workers)
      : file_(std::move(file)), workers_(workers) {
    batch_.reserve(kBatchBytes);
  }

  absl::Status Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const std::string_view taken = bytes.substr(0, kBatchBytes - batch_.size());
      batch_ += taken;
      bytes.remove_prefix(taken.size());
      if (batch_.size() == kBatchBytes) RETURN_IF_ERROR(Flush());
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    RETURN_IF_ERROR(Flush());
    std::string end(kEmptyLastBlock);
    for (const uint64_t number : {uint64_t{checksum_}, size_}) {
      for (int shift = 0; shift < 32; shift += 8) end += static_cast<char>(number >> shift);
    }
    RETURN_IF_ERROR(file_->Write(end));
    return file_->Finish();
  }

 private:
  absl::Status Flush() {
    if (size_ == 0) RETURN_IF_ERROR(file_->Write(kHeader));
    std::vector<std::string_view> pieces;
    for (size_t at = 0; at < batch_.size(); at += kPieceBytes) {
      pieces.push_back(std::string_view(batch_).substr(at, kPieceBytes));
    }
    RETURN_IF_ERROR(Deflate(pieces, DeflateFraming::kBlocks, workers_,
                            [&](std::string_view bytes) { return file_->Write(bytes); }));
    std::vector<uLong> checksums(pieces.size());
    workers_.ForEach(pieces.size(), [&](size_t i) {
      checksums[i] = crc32_z(0, reinterpret_cast<const Bytef*>(pieces[i].data()), pieces[i].size());
    });
    for (size_t i = 0; i < pieces.size(); ++i) {
      checksum_ = crc32_combine(checksum_, checksums[i], static_cast<z_off_t>(pieces[i].size()));
    }
    size_ += batch_.size();
    batch_.clear();
    return absl::OkStatus();
  }

  std::unique_ptr<Output> file_;
  Workers& workers_;
  std::string batch_;
  uint64_t size_ = 0;
  uLong checksum_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Output>> CreateFileByName(const std::string& path,
                                                         Workers& workers) {
  ASSIGN_OR_RETURN(std::unique_ptr<Output> file, CreateFile(path));
  if (!path.ends_with(".gz")) return file;
  return std::make_unique<GzipOutput>(std::move(file), workers);
}

}  // namespace xprof_tools
