#include "write/deflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include <string>
#include <vector>

namespace xprof_tools {
namespace {

constexpr int kMemoryLevel = 8;
constexpr size_t kFlushMarkBytes = 16;

// Empty if it fails.
std::string DeflatePiece(std::string_view piece, DeflateFraming framing) {
  const bool is_whole = framing == DeflateFraming::kZlib;
  z_stream stream{};
  if (piece.size() > INT32_MAX ||
      deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, is_whole ? MAX_WBITS : -MAX_WBITS,
                   kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    return "";
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, deflateEnd);
  std::string out(deflateBound(&stream, piece.size()) + kFlushMarkBytes, '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
  stream.avail_in = piece.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  const bool is_done = is_whole ? deflate(&stream, Z_FINISH) == Z_STREAM_END
                                : deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0;
  return out.substr(0, is_done ? stream.total_out : 0);
}

}  // namespace

absl::Status Deflate(std::span<const std::string_view> pieces, DeflateFraming framing,
                     Workers& workers, absl::FunctionRef<absl::Status(std::string_view)> consume) {
  std::vector<std::string> compressed(pieces.size());
  workers.ForEach(pieces.size(),
                  [&](size_t index) { compressed[index] = DeflatePiece(pieces[index], framing); });
  for (const std::string& bytes : compressed) {
    if (bytes.empty()) return absl::ResourceExhaustedError("out of memory while compressing");
    RETURN_IF_ERROR(consume(bytes));
  }
  return absl::OkStatus();
}

}  // namespace xprof_tools
