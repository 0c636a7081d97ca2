// A named value on an event, on a type of event, or on a plane.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace xprof_tools {

// The stats that analyses look for on events. stat.cc has their names.
enum class StatKey : uint8_t {
  kOther,
  kProducerType,
  kProducerId,
  kConsumerType,
  kConsumerId,
  kConsumerProcess,
  kRootLevel,
  kIsAsync,
  kFlow,
  kCorrelationId,
  kGroupId,
  kStepName,
  kIsEager,
  kFrameworkOp,
  kSource,
  kInputStageId,
  kInputStageName,
  kInputStageCategory,
  kDeviceOffsetPs,
  kDeviceDurationPs,
  kFlops,
  kModelFlops,
  kBytesAccessed,
  kTimeScale,
  kDmaStallPs,
  kEnergyJoules,
  kOffloadCoreId,
  kOffloadStartId,
  kAllReduceId,
  kStepId,
  kStepNumber,
  kIterationNumber,
  kGraphType,
  kIsFunction,
  kProcessId,
  kStepIdlePs,
  kDeviceOrdinal,
  kQueueId,
  kQueueAddress,
  kRequestId,
  kRunId,
  kCoreType,
  kIndexOnHost,
  kAllocatorName,
  kBytesReserved,
  kBytesAllocated,
  kBytesAvailable,
  kFragmentation,
  kPeakBytesInUse,
  kRequestedBytes,
  kAllocationBytes,
  kAddress,
  kRegionType,
  kDataType,
  kShape,
  kProgramId,
  kSymbolId,
  kHloCategory,
  kHloOp,
  kHloModule,
  kHloProto,
  kDeduplicatedName,
  kMemoryAccesses,
  kSourceStack,
  kRawBytesAccessed,
  kShapeWithLayout,
  kDeviceId,
  kKernelDetails,
  kEquation,
  kCudaGraphId,
  kCudaGraphExecId,
  kScopeRangeId,
  kCounterValue,
  kUsesInterconnect,
  kCounterDescription,
  kCounterSets,
  kGlobalChipId,
  kCollectiveInfo,
  kCount,
};

// Decoding notes which of these families an event has, so that most stats are never read again.
enum StatFamily : uint16_t {
  kHasLinks = 1 << 0,
  kHasRoot = 1 << 1,
  kHasAsync = 1 << 2,
  kHasFlow = 1 << 3,
  kHasCorrelation = 1 << 4,
  kHasGroupId = 1 << 5,
  kHasStepName = 1 << 6,
  kIsEagerOp = 1 << 7,  // Only where the stat is not 0.
  kHasFrameworkOp = 1 << 8,
  kHasInputStage = 1 << 9,
  kHasDeviceClock = 1 << 10,
  kHasOpDetails = 1 << 11,
  kHasCompoundLinks = 1 << 14,  // Both ends of links, or one in another process.
  kHasOtherStats = 1 << 15,
};

struct StatName {
  std::string_view text;
  StatKey key = StatKey::kOther;
  uint16_t family = kHasOtherStats;
};

StatName ClassifyStatName(std::string_view text);
std::string_view NameOf(StatKey key);

enum class StatKind : uint8_t { kUnset, kDouble, kUint64, kInt64, kText, kBytes };

// Each accessor gives zero or nothing for a value of another kind.
struct Stat {
  uint64_t name_id = 0;
  uint32_t name_index = 0;  // In Plane::stat_names.
  StatKey key = StatKey::kOther;
  StatKind kind = StatKind::kUnset;
  // A number's bits. For a text that the plane has interned, its index in Plane::stat_names.
  uint64_t bits = 0;
  std::string_view payload;

  int64_t int64() const { return kind == StatKind::kInt64 ? static_cast<int64_t>(bits) : 0; }
  uint64_t uint64() const { return kind == StatKind::kUint64 ? bits : 0; }
  bool is_integer() const { return kind == StatKind::kInt64 || kind == StatKind::kUint64; }
  uint64_t integer() const { return is_integer() ? bits : 0; }
  double real() const { return kind == StatKind::kDouble ? std::bit_cast<double>(bits) : 0; }
  std::string_view text() const { return kind == StatKind::kText ? payload : std::string_view(); }
  std::string_view bytes() const { return kind == StatKind::kBytes ? payload : std::string_view(); }
};

}  // namespace xprof_tools
