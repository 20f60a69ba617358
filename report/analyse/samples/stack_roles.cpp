#include "report/analyse/samples/stack_roles.h"

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/model/users_code.h"

namespace torchprof {
namespace {

// Both patterns may have '*'. Python 3.10 gives a method's name without its class.
template <typename Meaning>
struct KnownFrame {
  std::string_view file;
  std::string_view function;
  Meaning meaning;
};

constexpr auto kTasks = std::to_array<KnownFrame<StackTask>>({
    {"*torch/utils/data/dataloader.py", "*", StackTask::kDataLoader},
    {"*torch/serialization.py", "save", StackTask::kCheckpoint},
    {"*torch/distributed/checkpoint/state_dict_saver.py", "*", StackTask::kCheckpoint},
    {"*safetensors/torch.py", "save*", StackTask::kCheckpoint},
    {"*", "*save_pretrained", StackTask::kCheckpoint},
    {"*", "*save_checkpoint", StackTask::kCheckpoint},
    {"*torch/serialization.py", "load", StackTask::kLoad},
    {"*torch/distributed/checkpoint/state_dict_loader.py", "*", StackTask::kLoad},
    {"*safetensors/torch.py", "load*", StackTask::kLoad},
    {"*datasets/load.py", "load_*", StackTask::kLoad},
    {"*", "*from_pretrained", StackTask::kLoad},
    {"*", "*load_state_dict", StackTask::kLoad},
});

constexpr auto kLeaves = std::to_array<KnownFrame<Leaf>>({
    {"*torch/autograd/graph.py", "_engine_run_backward", Leaf::kOperators},
    {"*torch/autograd/__init__.py", "backward", Leaf::kOperators},
    {"*torch/autograd/__init__.py", "grad", Leaf::kOperators},
    {"*torchinductor_*", "*call", Leaf::kOperators},
    {"*torch/distributed/*", "*", Leaf::kCollective},
    {"*torch/nn/parallel/distributed.py", "*", Leaf::kCollective},
    {"*torch/cuda/*", "*", Leaf::kDevice},
    {"*torch/accelerator/*", "*", Leaf::kDevice},
    {"*/threading.py", "*", Leaf::kSynchronisation},
    {"*/queue.py", "*", Leaf::kSynchronisation},
    {"*/selectors.py", "*", Leaf::kSynchronisation},
    {"*/multiprocessing/*", "*", Leaf::kSynchronisation},
    {"*/concurrent/futures/*", "*", Leaf::kSynchronisation},
    {"*/socket.py", "*accept", Leaf::kSynchronisation},
    {"*/socket.py", "*", Leaf::kSocket},
    {"*/ssl.py", "*", Leaf::kSocket},
});

constexpr auto kFlags = std::to_array<KnownFrame<bool StackRole::*>>({
    {"*torch/nn/modules/module.py", "*_call_impl", &StackRole::in_model},
    {"*torch/autograd/__init__.py", "backward", &StackRole::in_backward},
    {"*torch/utils/data/_utils/worker.py", "_worker_loop", &StackRole::in_worker},
    {"*torch/utils/data/_utils/fetch.py", "*fetch", &StackRole::makes_batch},
    {"*torch/utils/data/dataloader.py", "*_get_iterator", &StackRole::starts_workers},
    {"*torch/fx/traceback.py", "format_stack", &StackRole::saves_traceback},
});

template <typename Meaning, size_t kCount>
std::optional<Meaning> meaning_of(const Frame& frame, const std::array<KnownFrame<Meaning>, kCount>& table) {
  if (frame.package.empty()) return std::nullopt;
  const auto found = std::ranges::find_if(table, [&](const KnownFrame<Meaning>& known) {
    return matches_pattern(known.function, frame.function) && matches_pattern(known.file, frame.file);
  });
  return found == table.end() ? std::nullopt : std::optional(found->meaning);
}

struct FrameMeaning {
  StackTask task{};
  Leaf leaf{};
  bool StackRole::*flag = nullptr;
};

FrameMeaning meaning_of(const Frame& frame) {
  const StackTask task = is_import_frame(frame.file) ? StackTask::kImport
                         : is_compilers_frame(frame.file, frame.function)
                             ? StackTask::kCompile
                             : meaning_of(frame, kTasks).value_or(StackTask::kProgram);
  return {task, meaning_of(frame, kLeaves).value_or(Leaf::kOther),
          meaning_of(frame, kFlags).value_or(nullptr)};
}

StackRole role_of(StackRole role, const Frame& frame, const FrameMeaning& meaning) {
  if (role.task == StackTask::kImport && role.imported.empty() && meaning.task != StackTask::kImport) {
    // What runs as one of the user's own modules is imported is the program's own work.
    if (frame.is_own()) role.task = StackTask::kProgram;
    if (frame.function == "<module>") role.imported = frame.package;
  }
  if (role.task == StackTask::kProgram) role.task = meaning.task;
  role.leaf = meaning.leaf;
  if (meaning.flag != nullptr) role.*meaning.flag = true;
  // A logger and a checkpoint are the program's choice, and are no part of running a model.
  if (frame.package == "torch") {
    role.in_pytorch = role.task == StackTask::kProgram &&
                      frame.file.find("/tensorboard/") == std::string::npos &&
                      !frame.file.ends_with("_tensor_str.py");
  } else if (frame.users) {
    role.in_pytorch = false;
  }
  return role;
}

}  // namespace

StackRoles::StackRoles(const Stacks& stacks) : roles_(stacks.size()) {
  std::unordered_map<FrameIndex, FrameMeaning> meanings;
  for (size_t i = 1; i < roles_.size(); ++i) {
    const Call& call = stacks[static_cast<StackIndex>(i)];
    const auto [known, added] = meanings.try_emplace(call.frame);
    if (added) known->second = meaning_of(stacks[call.frame]);
    roles_[i] = role_of((*this)[call.caller], stacks[call.frame], known->second);
    if (roles_[i].in_model && roles_[i].model_call == StackIndex::kNone)
      roles_[i].model_call = static_cast<StackIndex>(i);
  }
}

bool StackRoles::runs_operator(const Sample& sample) const {
  return sample.in_operator || ((*this)[sample].leaf == Leaf::kOperators &&
                                sample.state != ThreadState::kWaitingForGil && !sample.collecting);
}

Cause StackRoles::cause_of(const Sample& sample) const {
  const StackRole& role = (*this)[sample];
  const bool blocked = sample.state == ThreadState::kBlocked;
  if (sample.state == ThreadState::kWaitingForCore) return Cause::kCore;
  if (sample.state == ThreadState::kWaitingForGil) return Cause::kGil;
  if (sample.collecting) return Cause::kCollecting;
  if (sample.stack == StackIndex::kNone) return Cause::kUnknown;
  if (role.task == StackTask::kDataLoader) return Cause::kData;
  if (role.task == StackTask::kCompile) return Cause::kCompiling;
  if (runs_operator(sample)) return Cause::kOperators;
  if (role.task == StackTask::kProgram && role.leaf == Leaf::kCollective && blocked)
    return Cause::kCommunication;
  if (role.leaf == Leaf::kDevice) return Cause::kDevice;
  if (role.in_pytorch && (!blocked || role.leaf == Leaf::kOther)) return Cause::kPyTorch;
  return blocked ? Cause::kBlocked : Cause::kPython;
}

bool StackRoles::is_idle(const Sample& sample) const {
  const StackRole& role = (*this)[sample];
  return role.leaf == Leaf::kSynchronisation && !role.makes_batch &&
         (sample.state == ThreadState::kBlocked || sample.state == ThreadState::kWaitingForCore);
}

}  // namespace torchprof
