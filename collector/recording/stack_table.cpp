#include "collector/recording/stack_table.h"

#include <bit>
#include <cstring>

namespace torchprof {

uint32_t StackTable::intern(std::span<const std::byte> record) {
  std::array<uint64_t, 4> key{};
  static_assert(sizeof key >= sizeof(FrameRecord) && sizeof key >= sizeof(ModuleRecord));
  std::memcpy(key.data(), record.data(), record.size());
  const std::lock_guard lock(mutex_);
  if (const auto found = records_.find(key); found != records_.end()) return found->second;
  struct Bare {
    RecordHead head;
  };
  const RecordHead* added = journal_.append(std::bit_cast<Bare>(key[0]), record.subspan(sizeof(Bare)));
  if (added == nullptr) return 0;
  return records_[key] = static_cast<uint32_t>(added - reinterpret_cast<const RecordHead*>(&pool_.header()));
}

}  // namespace torchprof
