#include "report/read/recording/compiled_code.h"

#include "report/model/users_code.h"
#include "report/prepare/module_nesting.h"

namespace torchprof {
namespace {

constexpr size_t kMaxTraceFrames = 200;

// Inductor writes a launcher for each Triton kernel, and runs it through exec().
bool is_kernel_launcher(const Frame& frame) {
  return frame.package == "triton" || (frame.file == "<string>" && frame.function == "launcher");
}

// Parses `File "model.py", line 7, in forward`.
std::optional<Frame> parse_frame(std::string_view text) {
  constexpr std::string_view kStart = "File \"";
  constexpr std::string_view kLine = "\", line ";
  constexpr std::string_view kFunction = ", in ";
  const size_t line = text.rfind(kLine);
  const size_t function = text.find(kFunction, line);
  if (!text.starts_with(kStart) || function == std::string_view::npos || line < kStart.size())
    return std::nullopt;
  return Frame{
      .file = short_name(text.substr(kStart.size(), line - kStart.size())),
      .function = short_name(text.substr(function + kFunction.size())),
      .line =
          parse_number<int>(text.substr(line + kLine.size(), function - line - kLine.size())).value_or(0)};
}

}  // namespace

class CompiledCode::Tracer {
 public:
  Tracer(CompiledCode& code, Process& owner, Profile& profile)
      : code_(code), owner_(owner), profile_(profile), stacks_(profile.stacks) {
    for (uint32_t i = 1; i < stacks_.module_count(); ++i) {
      const Module& module = stacks_[ModuleIndex{i}];
      modules_.try_emplace({module.parent, module.label()}, ModuleIndex{i});
    }
  }

  void trace(Process& process) {
    std::map<SpanPlace, StackIndex> forward_stacks;
    for (const auto& [forward, backward] : process.links)
      forward_stacks[backward] = process.span(forward).stack;
    for (uint32_t track = 0; track < process.tracks.size(); ++track) {
      std::vector<Span>& spans = process.tracks[track].spans;
      for (Span& span : spans) {
        const Place place = code_.find(stacks_, span.stack);
        if (place.file == nullptr) continue;
        // A backward pass continues from where the program called the forward pass.
        StackIndex& caller =
            latest_callers_.try_emplace(place.file, stacks_[place.stack].caller).first->second;
        if (!place.file->code.is_backward) caller = stacks_[place.stack].caller;
        for (uint32_t outer = span.parent; place.file->code.is_backward && outer != kNoParent;
             outer = spans[outer].parent) {
          if (const auto forward = forward_stacks.find({track, outer}); forward != forward_stacks.end()) {
            caller = forward->second;
            break;
          }
        }
        const auto [entry, added] = traced_.try_emplace({place.stack, caller});
        if (added) entry->second = trace_call(place, caller);
        if (entry->second.stack != StackIndex::kNone) span.stack = entry->second.stack;
        if (span.inputs == InputsIndex::kNone) span.inputs = entry->second.inputs;
      }
    }
  }

 private:
  struct Traced {
    StackIndex stack{};
    InputsIndex inputs{};
  };

  Traced trace_call(const Place& place, StackIndex caller) {
    const FrameIndex generated = stacks_[place.stack].frame;
    const int line = stacks_[generated].line;
    const CompiledOperation operation = place.file->operation_at(line);
    Traced traced{stack_of(operation, caller, generated)};
    const auto call = place.file->code.calls.find(line);
    if (call == place.file->code.calls.end() || !call->second.is_kernel) return traced;
    traced.inputs = profile_.inputs.intern(call->second.inputs);
    FusedWork work{call->second.operators, {traced.stack}};
    for (const GraphNode& node : operation.fused) work.origins.push_back(stack_of(node, caller, generated));
    owner_.fused_work[traced.stack] = std::move(work);
    return traced;
  }

  [[nodiscard]] std::vector<Frame> frames_of(std::string_view trace) const {
    std::vector<Frame> frames;
    for (const std::string_view text : split(trace, kTraceSeparator)) {
      std::optional<Frame> frame = parse_frame(text);
      if (!frame || frames.size() == kMaxTraceFrames) continue;
      frame->users = is_users_file(frame->file, code_.library_folders_);
      frame->package = package_in(frame->file, code_.package_folders_);
      frames.push_back(std::move(*frame));
    }
    return frames;
  }

  // The generated frame stays in the stack, so that each call in the generated file has a stack of its own.
  StackIndex stack_of(const GraphNode& node, StackIndex caller, FrameIndex generated) {
    std::vector<Frame> frames = frames_of(node.trace);
    const std::vector<ModuleIndex> modules = modules_of(node.module, stacks_.module(caller));
    // The compiled function's own frame is on the stack, at a line that means nothing. The trace replaces it.
    const FrameIndex running = stacks_.users_frame(caller);
    if (!frames.empty() && stacks_[running].file == frames.front().file &&
        stacks_[running].function.ends_with(frames.front().function)) {
      frames.front().function = stacks_[running].function;
      while (stacks_[caller].frame != running) caller = stacks_[caller].caller;
      caller = stacks_[caller].caller;
    }
    StackIndex stack = stacks_.intern(Call{caller, generated});
    auto module = modules.begin();
    const FrameIndex module_call = stacks_.intern(Frame{"<compiled>", "Module.__call__"});
    for (size_t i = 0; i < frames.size(); ++i) {
      if (i > 0 && frames[i].function == "forward" && module != modules.end())
        stack = stacks_.intern(Call{stack, module_call, *module++});
      stack = stacks_.intern(Call{stack, stacks_.intern(frames[i])});
    }
    for (; module != modules.end(); ++module) stack = stacks_.intern(Call{stack, module_call, *module});
    return stack;
  }

  // Returns the modules that are called on the way to `relative`, outermost first. One compiled graph can
  // serve several modules of a type, so the path continues from the module that is running.
  std::vector<ModuleIndex> modules_of(const RelativeModule& relative, ModuleIndex running) {
    std::vector<ModuleIndex> called;
    ModuleIndex module = ModuleIndex::kNone;
    for (size_t length = 1; length <= relative.path.size(); ++length) {
      const auto type = relative.types.find(length);
      const bool is_called = type != relative.types.end();
      const std::string& name = relative.path[length - 1];
      if (length > 1) {
        module = child(module, name, is_called ? type->second : "Module");
      } else if (!is_called && !relative.is_global && running != ModuleIndex::kNone) {
        module = running;
      } else {
        module = child(module, is_called ? type->second : name, is_called ? type->second : "Module");
      }
      if (is_called || (length == relative.path.size() && module != running)) called.push_back(module);
    }
    return called;
  }

  // Prefers a module that has also run uncompiled, whose type is known.
  ModuleIndex child(ModuleIndex parent, const std::string& name, const std::string& type) {
    const std::string& above = stacks_[parent].path;
    const auto [entry, added] = modules_.try_emplace({parent, above.empty() ? name : above + "." + name});
    if (added) entry->second = add_module(stacks_, parent, name, type);
    return entry->second;
  }

  CompiledCode& code_;
  Process& owner_;
  Profile& profile_;
  Stacks& stacks_;
  std::map<std::pair<ModuleIndex, std::string>, ModuleIndex> modules_;  // by parent and label
  std::map<const CompiledFile*, StackIndex> latest_callers_;
  std::map<std::pair<StackIndex, StackIndex>, Traced> traced_;
};

void CompiledCode::add(const Recording& recording) {
  files_.merge(read_compiled_files(recording));
  library_folders_ = recording.library_folders;
  package_folders_ = recording.package_folders;
}

CompiledCode::Place CompiledCode::find(const Stacks& stacks, StackIndex stack) {
  if (files_.empty() || stack == StackIndex::kNone) return {};
  const auto [entry, added] = places_.try_emplace(stack);
  // Compiled code can call a custom operator in Python, whose own lines say more.
  for (; added && stack != StackIndex::kNone; stack = stacks[stack].caller) {
    const Frame& frame = stacks[stacks[stack].frame];
    if (frame.users && !is_kernel_launcher(frame)) break;
    if (const auto file = files_.find(frame.file); file != files_.end())
      return entry->second = {&file->second, stack};
  }
  return entry->second;
}

bool CompiledCode::launches_kernel(const Stacks& stacks, StackIndex stack) {
  const Place place = find(stacks, stack);
  if (place.file == nullptr) return false;
  const auto call = place.file->code.calls.find(stacks[stacks[place.stack].frame].line);
  return call != place.file->code.calls.end() && call->second.is_kernel;
}

void CompiledCode::trace_to_source(Process& process, Profile& profile) {
  if (files_.empty()) return;
  Tracer tracer(*this, process, profile);
  tracer.trace(process);
  for (Process& captures : process.graph_captures) tracer.trace(captures);
}

}  // namespace torchprof
