#include "report/stacks.h"

#include "collector/markers.h"

namespace torchprof {

StackIndex Stacks::intern(const Call& call) {
  const StackIndex index = calls_.intern(call);
  if (facts_.size() == calls_.size()) return index;
  Facts own = facts(call.caller);
  if (frames_[call.frame].users) own.users_frame = call.frame;
  if (call.module != ModuleIndex::kNone) own.module = call.module;
  own.compiling |= is_compilers_file(frames_[call.frame].file);
  facts_.push_back(own);
  return index;
}

}  // namespace torchprof
