#include "report/model/stacks.h"

#include "collector/recording/markers.h"

namespace torchprof {

StackIndex Stacks::intern(const Call& call) {
  const StackIndex index = calls_.intern(call);
  if (facts_.size() == calls_.size()) return index;
  Facts own = facts(call.caller);
  if (frames_[call.frame].users) own.users_frame = call.frame;
  if (call.module != ModuleIndex::kNone) own.module = call.module;
  own.compiling |= is_compilers_frame(frames_[call.frame].file, frames_[call.frame].function);
  facts_.push_back(own);
  return index;
}

}  // namespace torchprof
