#include "shim/sampler/stack_reader.h"

#include <pthread.h>

#include <algorithm>

#include "shim/python/frames.h"
#include "shim/python/layout.h"
#include "shim/sampler/operator_site.h"

namespace torchprof {
namespace {

constexpr int kAttempts = 6;
constexpr size_t kMaxDepth = 1000;  // a deeper stack keeps its innermost frames

}  // namespace

std::optional<SampledStack> StackReader::read(const PythonThread& thread, const Interpreter& interpreter,
                                              CodeCache& codes, StackTree& stacks) {
  Address other_root = 0;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    codes.forget_if_stale();
    memory_.refresh();
    SampledStack found{.holds_gil = interpreter.holds_gil(thread, memory_)};
    if (innermost_frame(thread.state, memory_) == Address{0}) return SampledStack{.has_left_python = true};
    if (!copy_frames(thread, found)) continue;
    // A frame that has just returned or yielded seems to have no caller. A new root, as in another greenlet,
    // must therefore be seen twice.
    if (const Address root = frames_.front().code; root != root_ && frames_.size() < kMaxDepth) {
      const CopiedCode* code = codes.find(root);
      if (code == nullptr || code->suspends || std::exchange(other_root, root) != root) continue;
      root_ = root;
    }
    // If code has been freed meanwhile, its address may now belong to other code. Imports free code all the
    // time, but rarely that of a frame that ran microseconds ago, so a second attempt is accepted.
    if (!name_frames(codes, stacks) || (attempt == 0 && codes.forget_if_stale())) continue;
    found.node = named_.back().stack.node;
    found.is_importing = named_.back().stack.is_importing;
    return found;
  }
  return std::nullopt;
}

bool StackReader::copy_frames(const PythonThread& thread, SampledStack& found) {
  const PythonLayout& layout = python_layout();
  const auto site = memory_.at<uint64_t>(address_of(&operator_site) - pthread_self() + thread.pthread);
  frames_.clear();
  std::optional<Address> frame = innermost_frame(thread.state, memory_);
  for (size_t seen = 0; frame != Address{0} && frames_.size() < kMaxDepth; ++seen) {
    if (!frame || seen > 2 * kMaxDepth) return false;
    const auto code = memory_.at<Address>(*frame + layout.code);
    const auto position = memory_.at<uint32_t>(*frame + layout.position);
    if (!code || !position) return false;
    if (seen == 0) found.calls_operator = site == location_of(*frame, *position);
    if (!layout.owner || memory_.at<uint8_t>(*frame + *layout.owner) <= kLastOwnerWithCode) {
      Frame& own = frames_.emplace_back(
          Frame{*code & ~Address{3}, *position});  // since Python 3.14, the low bits are tags
      if (const int32_t index =
              layout.copy_index ? memory_.at<int32_t>(*frame + *layout.copy_index).value_or(0) : 0) {
        const Address copies = memory_.at<Address>(own.code + layout.copies).value_or(0);
        const auto copy = memory_.at<Address>(copies + kFirstCopy + sizeof(Address) * index);
        if (!copy) return false;
        own.position = position_outside_copy(own.code, *copy, own.position);
      }
    }
    frame = memory_.at<Address>(*frame + layout.caller);
  }
  std::ranges::reverse(frames_);
  return !frames_.empty();
}

bool StackReader::name_frames(CodeCache& codes, StackTree& stacks) {
  if (std::exchange(named_version_, codes.version()) != codes.version()) named_.clear();
  const auto same = [](const Frame& a, const Frame& b) {
    return a.code == b.code && a.position == b.position;
  };
  named_.erase(std::ranges::mismatch(named_, frames_, same).in1, named_.end());
  while (named_.size() < frames_.size()) {
    Frame frame = frames_[named_.size()];
    if (!named_.empty()) frame = {frame.code, frame.position, named_.back().stack, named_.back().compiling};
    // The frames inside the compiler are numerous and of no interest.
    if (!frame.compiling) {
      const CopiedCode* code = codes.find(frame.code);
      const auto line =
          code != nullptr ? CodeCache::line_of(*code, frame.code, frame.position) : std::nullopt;
      if (!line) return false;
      const auto node = *line == 0 ? frame.stack.node : stacks.call(frame.stack.node, code->function, *line);
      if (!node) return false;
      frame.stack.node = *node;
      frame.stack.is_importing |= code->is_import;
      frame.compiling = code->is_compiler;
    }
    named_.push_back(frame);
  }
  return true;
}

}  // namespace torchprof
