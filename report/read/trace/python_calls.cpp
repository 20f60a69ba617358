#include "report/read/trace/python_calls.h"

#include <fmt/core.h>

#include "collector/base/text.h"
#include "report/model/users_code.h"
#include "report/prepare/module_nesting.h"
#include "report/read/trace/limits.h"

namespace torchprof {
namespace {

constexpr std::string_view kModulePrefix = "nn.Module: ";

// Parses a frame such as "model.py(41): forward".
std::optional<Frame> parse_frame(std::string_view text, bool at_definition) {
  const size_t close = text.rfind("): ");
  const size_t open = text.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return std::nullopt;
  const std::optional<int> line = parse_number<int>(text.substr(open + 1, close - open - 1));
  if (!line) return std::nullopt;
  const std::string_view file = text.substr(0, open);
  return Frame{valid_utf8(file), valid_utf8(text.substr(close + 3)), std::max(*line, 0), at_definition,
               is_users_file(file, {})};
}

// Returns, for each span, the index of the innermost enclosing operator.
std::vector<uint32_t> operators_around(const Track& track, const Names& names) {
  std::vector<uint32_t> around;
  around.reserve(track.spans.size());
  for (const Span& span : track.spans) {
    const bool is_parent =
        span.parent == kNoParent || names[track.spans[span.parent].name].kind == SpanKind::kOperator;
    around.push_back(is_parent ? span.parent : around[span.parent]);
  }
  return around;
}

void drop_inherited_stacks(Track& track, const Names& names) {
  const std::vector<uint32_t> around = operators_around(track, names);
  for (size_t i = around.size(); i-- > 0;) {
    if (around[i] != kNoParent && track.spans[i].stack == track.spans[around[i]].stack)
      track.spans[i].stack = {};
  }
}

template <typename Index>
Index look_up(const std::unordered_map<int64_t, Index>& indices, std::optional<int64_t> id) {
  const auto found = indices.find(id.value_or(0));
  return found == indices.end() ? Index() : found->second;
}

}  // namespace

void PythonCalls::add(size_t process, int64_t tid, const Interval& time, const Fields& event,
                      const Fields& args) {
  threads_[{process, tid}].push_back(
      {time, callee_named(event.text("name")), call_site(args.text("CallFrom"))});
}

StackIndex PythonCalls::listed_stack(const Fields& args) {
  key_ = args.text("Call stack");
  if (key_.empty()) return StackIndex::kNone;
  const auto [entry, added] = listed_stacks_.try_emplace(key_);
  if (!added) return entry->second;
  std::vector<std::string_view> frames = split(key_, ';');
  cuts.stacks |= frames.size() > kMaxStackDepth;
  if (frames.size() > kMaxStackDepth) return StackIndex::kNone;
  std::ranges::reverse(frames);
  for (const std::string_view text : frames) {
    if (std::optional<Frame> frame = parse_frame(text, false))
      entry->second = stacks_.intern(Call{entry->second, stacks_.intern(std::move(*frame))});
  }
  return entry->second;
}

void PythonCalls::finish(Profile& profile) {
  for (auto& [thread, events] : threads_) {
    // Of two calls with the same times, the trace lists the caller first.
    std::ranges::stable_sort(events, {},
                             [](const Event& event) { return std::pair(event.start, -event.end); });
    find_first_calls(events);
  }
  place_modules();
  for (size_t process = 0; process < profile.processes.size(); ++process) {
    for (Track& track : profile.processes[process].tracks) {
      if (const auto events = threads_.find({process, track.tid}); events != threads_.end()) {
        assign_stacks(track, profile.names, events->second);
      } else if (!listed_stacks_.empty()) {
        drop_inherited_stacks(track, profile.names);
      }
    }
  }
  if (cuts.stacks) {
    profile.notices.push_back(fmt::format(
        "Some operators have no line or module: a trace's stacks are limited to {} frames.", kMaxStackDepth));
  }
  if (cuts.modules) profile.notices.push_back(notice_of_deep_modules());
}

PythonCalls::Callee PythonCalls::callee_named(std::string_view name) {
  // Names of built-ins contain addresses, so caching them would use unbounded memory.
  if (name.starts_with("<built-in ")) return {};
  key_ = name;
  const auto [entry, added] = callees_.try_emplace(key_);
  if (added && name.starts_with(kModulePrefix)) {
    entry->second = {stacks_.intern(Frame{"torch/nn/modules/module.py", "__call__"}),
                     static_cast<uint32_t>(instances_.size())};
    instances_.push_back({short_name(name.substr(kModulePrefix.size()))});
  } else if (std::optional<Frame> frame = added ? parse_frame(name, true) : std::nullopt) {
    entry->second.frame = stacks_.intern(std::move(*frame));
  }
  return entry->second;
}

// Parses a call site such as "model.py:43".
FrameIndex PythonCalls::call_site(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return FrameIndex::kNone;
  key_ = text;
  const auto [entry, added] = call_sites_.try_emplace(key_);
  const int line = added ? parse_number<int>(text.substr(colon + 1)).value_or(0) : 0;
  if (line > 0)
    entry->second = stacks_.intern(Frame{.file = valid_utf8(text.substr(0, colon)), .line = line});
  return entry->second;
}

void PythonCalls::find_first_calls(const std::deque<Event>& events) {
  std::vector<const Event*> open;
  for (const Event& event : events) {
    if (event.callee.instance == 0) continue;
    while (!open.empty() && open.back()->end <= event.start) open.pop_back();
    if (Instance& instance = instances_[event.callee.instance]; event.start < instance.first_call) {
      instance.first_call = event.start;
      instance.depth = open.size();
      instance.caller = open.empty() ? 0 : open.back()->callee.instance;
    }
    open.push_back(&event);
  }
}

// A module's parent comes from its first call, since checkpointing calls it again from the backward pass.
void PythonCalls::place_modules() {
  std::vector<Instance*> in_order;
  for (Instance& instance : std::span(instances_).subspan(1)) in_order.push_back(&instance);
  std::ranges::sort(in_order, {},
                    [](const Instance* each) { return std::tuple(each->first_call, each->depth, each); });
  std::map<std::string, int> models;
  for (Instance* instance : in_order) {
    if (instance->depth >= kMaxModuleDepth) {
      instance->module = instances_[instance->caller].module;
      cuts.modules = true;
      continue;
    }
    const ModuleIndex parent = instances_[instance->caller].module;
    const std::string type = instance->name.substr(0, instance->name.rfind('_'));
    std::string name = instance->name;
    if (parent == ModuleIndex::kNone)
      name = ++models[type] == 1 ? type : type + "#" + std::to_string(models[type]);
    instance->module = add_module(stacks_, parent, name, type);
  }
}

void PythonCalls::assign_stacks(Track& track, const Names& names, const std::deque<Event>& events) {
  const std::vector<uint32_t> around = operators_around(track, names);
  std::vector<OpenCall> open;
  const auto close_until = [&](Nanos time) {
    while (!open.empty() && open.back().event->end <= time) open.pop_back();
  };
  auto next = events.begin();
  for (size_t i = 0; i < track.spans.size(); ++i) {
    Span& span = track.spans[i];
    span.stack = StackIndex::kNone;
    for (; next != events.end() && next->start <= span.start; ++next) {
      close_until(next->start);
      open.push_back({&*next});
    }
    close_until(span.start);
    // With microsecond times, a function called by an operator can appear to start with it, and is skipped
    // here. Ranges are exempt, because a range outlives the call that opens it.
    size_t depth = open.size();
    const bool is_operator = names[span.name].kind == SpanKind::kOperator && !span.overlaps;
    while (is_operator && depth > 0 && open[depth - 1].event->start == span.start &&
           open[depth - 1].event->end < span.end)
      --depth;
    cuts.stacks |= depth > kMaxStackDepth;
    if (depth == 0 || depth > kMaxStackDepth) continue;
    const Event& caller = *open[depth - 1].event;
    const Span* outer = around[i] == kNoParent ? nullptr : &track.spans[around[i]];
    if (outer == nullptr || caller.start > outer->start ||
        (caller.start == outer->start && caller.end < outer->end))
      span.stack = stack_of(open, depth);
  }
}

// Most Python calls lead to no operator, so stacks are built lazily.
StackIndex PythonCalls::stack_of(std::vector<OpenCall>& open, size_t depth) {
  size_t known = depth - 1;
  while (known > 0 && !open[known].callers) --known;
  StackIndex callers = open[known].callers.value_or(StackIndex::kNone);
  for (size_t i = known + 1; i < depth; ++i) {
    callers = extend(callers, *open[i - 1].event, open[i].event->from);
    open[i].callers = callers;
  }
  return extend(callers, *open[depth - 1].event, FrameIndex::kNone);
}

StackIndex PythonCalls::extend(StackIndex callers, const Event& event, FrameIndex current_line) {
  FrameIndex frame = event.callee.frame;
  if (frame == FrameIndex::kNone) return callers;
  if (current_line != FrameIndex::kNone) {
    const auto [entry, added] = at_lines_.try_emplace({frame, current_line}, frame);
    if (added && stacks_[frame].file == stacks_[current_line].file) {
      Frame exact = stacks_[frame];
      exact.line = stacks_[current_line].line;
      exact.at_definition = false;
      entry->second = stacks_.intern(std::move(exact));
    }
    frame = entry->second;
  }
  return stacks_.intern(Call{callers, frame, instances_[event.callee.instance].module});
}

void StackTables::add_row(std::string_view table, const Fields& row) {
  const int64_t id = row.integer("id").value_or(0);
  if (id <= 0) return;
  const auto text = [&](Key key) { return valid_utf8(row.text(key)); };
  if (table == kFrameTable) {
    frames_[id] =
        stacks_.intern(Frame{text("file"), text("function"), parse_number<int>(row.text("line")).value_or(0),
                             row.text("at_definition") == "true", row.text("users") == "true"});
  } else if (table == kModuleTable) {
    const int64_t parent = row.integer("parent").value_or(0);
    const bool too_deep = (module_depths_[id] = look_up(module_depths_, parent) + 1) > kMaxModuleDepth;
    cuts_.modules |= too_deep;
    const ModuleIndex outer = look_up(modules_, parent);
    modules_[id] =
        too_deep ? outer : stacks_.intern(Module{outer, text("model"), text("path"), text("type")});
  } else if (table == kStackTable) {
    const int64_t caller = row.integer("caller").value_or(0);
    const bool too_deep = (call_depths_[id] = look_up(call_depths_, caller) + 1) > kMaxStackDepth;
    cuts_.stacks |= too_deep;
    const Call call{look_up(calls_, caller), look_up(frames_, row.integer("frame")),
                    look_up(modules_, row.integer("module"))};
    calls_[id] = too_deep ? StackIndex::kNone : stacks_.intern(call);
  }
}

StackIndex StackTables::stack(int64_t id) const { return look_up(calls_, id); }

}  // namespace torchprof
