#include "report/model/stacks.h"

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/io/readable.h"
#include "report/model/users_code.h"

namespace torchprof {

std::string readable_frame(const Frame& frame) {
  return readable_name(base_name(frame.file)) + (frame.line > 0 ? ":" + std::to_string(frame.line) : "") +
         (frame.at_definition ? " def " : " in ") + readable_name(frame.function) +
         (frame.package.empty() ? "" : " (" + readable_name(frame.package) + ")");
}

FrameIndex Stacks::intern(Frame frame) {
  // A native frame without a line has its program as its file, which is not a Python command.
  if (frame.line > 0 && frame.package.empty()) frame.package = package_of(frame.file, frame.users);
  return frames_.intern(std::move(frame));
}

StackIndex Stacks::intern(const Call& call) {
  const StackIndex index = calls_.intern(call);
  if (facts_.size() == calls_.size()) return index;
  Facts own = facts(call.caller);
  if (frames_[call.frame].users) own.users_frame = call.frame;
  if (frames_[call.frame].is_own()) own.own_frame = call.frame;
  if (call.module != ModuleIndex::kNone) own.module = call.module;
  own.compiling |= is_compilers_frame(frames_[call.frame].file, frames_[call.frame].function);
  facts_.push_back(own);
  return index;
}

}  // namespace torchprof
