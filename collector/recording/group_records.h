// A process's latest collectives in each of its process groups, for the diagnosis of a hang. These journal
// records cover the whole run, and are updated in place, so they are current even if the process is killed.
#pragma once

#include "collector/recording/format.h"

namespace torchprof {

constexpr Tag kGroupTag{54};

struct GroupCall {
  uint64_t number;  // counts the group's collectives from 1; stored last, and 0 while the rest is written
  Ticks begin;
  Ticks end;  // 0 until the call's range has ended
  uint64_t elements;
  NameId name;
  int32_t dtype;    // -1 if the size is unknown
  uint32_t serial;  // counts the process's calls in all its groups
  int32_t peer;     // of a send or a receive, as a rank in the group
};

// One backend of one process group. head.value counts the process's backends.
struct GroupRecord {
  RecordHead head;
  NameId name;  // the group's, which is the same on all its ranks; kNone until PyTorch has set it
  int32_t rank;
  int32_t size;
  uint32_t reserved;
  uint64_t entered;
  GroupCall message;                 // the latest send or receive
  std::array<GroupCall, 16> latest;  // by number, modulo the size
};

}  // namespace torchprof
