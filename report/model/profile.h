// Profile holds everything known about one rank. Readers fill it, analyses read it and writers print it.
// Ranks are loaded one at a time, so a run of any size needs only the memory of its largest rank.
//
// Times are nanoseconds since the Unix epoch. All text is valid UTF-8.
#pragma once

#include <map>

#include "collector/reader/process_state.h"
#include "report/io/kept_quotes.h"
#include "report/model/batch.h"
#include "report/model/device_readings.h"
#include "report/model/gpu.h"
#include "report/model/groups.h"
#include "report/model/inputs.h"
#include "report/model/intervals.h"
#include "report/model/memory.h"
#include "report/model/names.h"
#include "report/model/samples.h"
#include "report/model/stacks.h"

namespace torchprof {

constexpr uint32_t kNoParent = UINT32_MAX;

constexpr uint32_t kExactNameMask = (1U << 28) - 1;

struct Span : Interval {
  NameIndex name{};
  uint32_t parent = kNoParent;   // the parent's index in the track
  int64_t sequence_number = -1;  // autograd sequence number
  uint32_t autograd_thread = 0;  // autograd's id for the thread that ran the forward pass
  bool backward : 1 = false;
  bool unfinished : 1 = false;   // `end` is only the last time the span was known to be open
  bool overlaps : 1 = false;     // the span does not nest among its thread's other spans
  bool cut : 1 = false;          // part of the span lies outside the windows
  uint32_t exact_name : 28 = 0;  // 0 unless fold_names() changed `name`; see Profile::exact_name()
  InputsIndex inputs{};
  StackIndex stack{};  // set only if the program made the call directly; Origins covers every span
};

// Spans that nest, in order of their start, with parents before their children.
struct Track {
  int64_t tid = 0;
  std::string name;
  // 0 for the thread's main track. Spans that do not nest there go to lanes 1 and up, without nesting.
  uint32_t lane = 0;
  std::vector<Span> spans;
};

// The operators that no other operator contains, in time order. They may be inside ranges.
std::vector<const Span*> outermost_operators(const Track& track, const Names& names);

// The index of the innermost span that is open at `time`, or kNoParent.
uint32_t innermost_at(const Track& track, Nanos time);

struct BackwardLink {
  SpanPlace forward;
  SpanPlace backward;
};

struct Compilation : Interval {
  int64_t tid = 0;
  StackIndex stack{};
  std::string function;  // "forward (model.py:41)" or "backward pass"; empty if unknown
  std::string id;        // Dynamo's frame and version, such as "0/1"; empty if unknown
  std::optional<bool> is_recompilation;
  bool start_seen = true;  // false for a compilation that was already under way when it was first seen
};

// What one call of a kernel that torch.compile generated was made from.
struct FusedWork {
  std::vector<std::string> operators;  // such as "aten.add"; empty if the generated code does not list them
  std::vector<StackIndex> origins;     // each has a line of the model, and perhaps a module
};

struct ProcessFacts {
  std::string host;
  int64_t pid = 0;
  std::string command;
  bool finished = false;  // the process exited in an orderly way
  ProcessState state;

  [[nodiscard]] bool running() const { return state.is(ProcessState::Kind::kRunning); }
};

struct Process : ProcessFacts {
  IntervalSet windows;         // the fully recorded intervals; totals cover only these
  bool has_own_steps = false;  // a helper that runs a loop of its own, as in a pool of trainings
  std::vector<Track> tracks;
  std::vector<BackwardLink> links;
  GpuActivity gpu;
  // Empty, or one Process whose spans are the calls that ran while this one captured CUDA graphs. Their times
  // give only their order and nesting.
  std::vector<Process> graph_captures;
  std::map<StackIndex, FusedWork> fused_work;  // by the stack of the kernel's span
  MemoryActivity memory;
  std::vector<Compilation> compilations;                 // of the whole run, in order
  std::map<std::pair<int64_t, Nanos>, Nanos> cpu_times;  // thread CPU time of each range, by tid and start

  [[nodiscard]] const Span& span(SpanPlace place) const { return tracks[place.track].spans[place.span]; }
  // The rank's steps as far as they concern this process. Work in a loop of its own is in none of them.
  [[nodiscard]] const IntervalSet& own_part_of(const IntervalSet& steps) const {
    static const IntervalSet none;
    return has_own_steps ? none : steps;
  }
  const IntervalSet& own_part_of(IntervalSet&& temporary) const = delete;
  [[nodiscard]] Nanos recorded_length(const Span& span) const {
    return span.cut ? length_within(windows, span) : span.length();
  }
};

// Visits the spans of a Process, const or not, one track after another.
void each_span(auto& process, auto visit) {
  for (auto& track : process.tracks) std::ranges::for_each(track.spans, visit);
}

struct StepRange {
  NameIndex name{};
  uint32_t calls = 0;
  Nanos total{};
};

struct Step : Interval {
  int64_t index = 0;
  int64_t tid = 0;
  bool start_known = true;  // if false, the step has zero length
  std::optional<std::vector<StepRange>> ranges;
  std::optional<Nanos> cpu_time;       // of the step's thread
  std::optional<Nanos> gpu_done;       // when the GPU finished the step, as a CUDA event showed
  std::shared_ptr<const Batch> batch;  // null unless the step generates text
};

struct Loop {
  StepSource source = StepSource::kNone;  // kNone with steps means they were inferred from operators
  std::string marker;
  std::vector<Step> steps;  // by index
  std::string server;       // such as "vLLM", if the steps are an inference server's batches
  bool steps_are_sequences = false;
};

// Leaves out steps whose start is unknown.
std::vector<const Step*> steps_in_time_order(const Loop& loop);
// The step that contains `time`, or null.
const Step* step_at(const std::vector<const Step*>& in_time_order, Nanos time);

// A request that a server answered. Unlike steps, requests can overlap on one thread.
struct Request : Interval {
  int64_t pid = 0;
  Nanos queued{};  // the first part of its time, before the process read it
};

// One pass of a language model, up to the choice of the next token.
struct Token : Interval {
  Interval choice;  // the operators that chose it
};

// The tokens that one call of a generation loop made in a window. A batch of prompts is one Sequence.
struct Sequence {
  int64_t tid = 0;
  int64_t batch_size = 0;
  bool start_known = false;  // the first of `tokens` is the prefill, and was recorded whole
  bool has_encoder = false;
  std::vector<Token> tokens;

  [[nodiscard]] Interval time() const { return {tokens.front().start, tokens.back().end}; }
};

struct Profile {
  int rank = 0;
  std::optional<int> world_size;  // for a distributed job; 0 if unknown
  std::string trace_name;         // the file name of this rank's output trace
  Names names;
  std::deque<Name> exact_names;  // the names before fold_names(), if it changed any
  InternTable<Inputs, InputsIndex> inputs;
  Stacks stacks;
  std::vector<Process> processes;     // the rank's main process first, then its helpers
  Interval life;                      // the main process's lifetime, from its first operator
  Loop loop;                          // of the main process
  std::vector<Request> requests;      // of the whole run, by start
  std::vector<GroupProgress> groups;  // of the main process
  std::vector<Sequence> sequences;    // of the main process, by start
  bool requests_are_named = false;    // they are the calls of the loop's marker
  // When the profiler slowed the main process: all windows, even those whose events were not kept, and the
  // time at which CUPTI was first used. Switching GPU tracing off does not give the speed back.
  IntervalSet observed;
  std::optional<Nanos> gpu_traced_from;
  std::vector<DeviceReading> device_readings;  // by the main process
  Samples samples;
  // The main process's whole life, from its exec. Unset for a trace, and for a recording of an older release.
  std::optional<Interval> run;
  bool ran_operators = true;
  std::vector<std::string> debug_variables;  // each is NAME=value
  std::vector<std::string> notices;
  uint64_t lost_events = 0;
  std::shared_ptr<KeptQuotes> quotes;  // null for a trace

  [[nodiscard]] const Process& main() const { return processes.front(); }
  // The span's name before fold_names().
  [[nodiscard]] const std::string& exact_name(const Span& span) const {
    return (span.exact_name == 0 ? names[span.name] : exact_names[span.exact_name - 1]).text;
  }
  [[nodiscard]] bool recorded(const Step& step) const {
    return step.start_known && covers(main().windows, step);
  }
};

}  // namespace torchprof
