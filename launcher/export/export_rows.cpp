#include "launcher/export/export_rows.h"

#include <fmt/ranges.h>

#include "launcher/cli/messages.h"
#include "launcher/events/event.h"
#include "report/pipeline/pipeline.h"
#include "report/tables/table.h"

namespace torchprof {
namespace {

using inspector::Event, inspector::EventId, inspector::Family;

// Collects one row after another, in the order of the table's columns.
class RowBuilder {
 public:
  RowBuilder(TableSink& sink, TableId table, int rank) : sink_(sink), row_{int64_t{rank}} {
    sink.begin(export_tables().at(static_cast<size_t>(table)), rank);
  }

  template <typename... Values>
  void add(const Values&... values) {
    (row_.push_back(value_of(values)), ...);
  }

  void finish() {
    sink_.add(row_);
    row_.resize(1);
  }

 private:
  // Empty text is NULL.
  template <typename T>
  static ExportValue value_of(const T& value) {
    if constexpr (requires { value.has_value(); }) {
      return value ? value_of(*value) : ExportValue();
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(value);
    } else if constexpr (std::is_same_v<T, Nanos>) {
      return value;
    } else {
      return std::string_view(value).empty() ? ExportValue() : ExportValue(std::string_view(value));
    }
  }

  TableSink& sink_;
  std::vector<ExportValue> row_;
};

std::optional<int64_t> number_of(const Step* step) {
  return step != nullptr ? std::optional(step->index) : std::nullopt;
}

void add_line(RowBuilder& row, const Frame& frame) {
  row.add(frame.file, known_if(frame.line > 0, frame.line));
}

// Writes the tables whose rows are events of one rank.
class EventTables {
 public:
  EventTables(const Selection& selection, Nanos started)
      : selection_(selection),
        profile_(selection.profile),
        started_(started),
        steps_(steps_in_time_order(profile_.loop)) {
    for (uint32_t i = 0; i < profile_.inputs.size(); ++i)
      shapes_.push_back(describe_inputs(profile_.inputs[InputsIndex{i}]));
  }

  void write_spans(RowBuilder row) const {
    std::vector<Nanos> in_children;
    inspector::each_event(selection_, Family::kSpan, [&](const Event& event) {
      const ProcessSelection& part = *event.part;
      const Track& track = part.process().tracks[event.place.track];
      if (event.place.span == 0) in_children = time_in_children(part, event.place.track);
      if (!event.is_selected()) return;
      const Span& span = *event.span();
      const Name& name = profile_.names[span.name];
      EventId parent_id = event.id;
      parent_id.number -= event.place.span - span.parent;
      const std::string id = event.id.text();
      const std::string parent = span.parent != kNoParent ? parent_id.text() : "";
      const std::string_view exact = profile_.exact_name(span);
      const Nanos length = part.length(span);
      row.add(id, parent, part.process().pid, track.tid, name.text, known_if(exact != name.text, exact),
              inspector::kind_of(name), span.start - started_, length, length - in_children[event.place.span],
              step_of(part, span.start),
              known_if(name.kind == SpanKind::kOperator,
                       name_at(part, part.source().outermost_call(event.place))),
              range_around(track, span), shapes_[static_cast<size_t>(span.inputs)]);
      add_origin(row, part.source().origin(event.place));
      row.finish();
    });
  }

  void write_work(RowBuilder row, bool kernels) const {
    PerName<std::string> short_names(profile_.names);
    inspector::each_event(selection_, Family::kDevice, [&](const Event& event) {
      const PlacedEvent& placed = *event.device;
      if (!placed.is_work() || !event.is_selected() || event.is_kernel() != kernels) return;
      const ProcessSelection& part = *event.part;
      const DeviceEvent& work = *placed.event;
      const std::string id = event.id.text();
      const std::string launcher = id_at(part, placed.launcher());
      row.add(id, part.process().pid, work.device, work.stream, profile_.names[work.name].text,
              work.start - started_, work.length(),
              known_if(placed.launch != nullptr, placed.launched() - started_), number_of(placed.step),
              placed.owner ? profile_.names[*placed.owner].text : std::string_view(), launcher,
              placed.launch != nullptr ? range_around(part, *placed.launch) : std::string_view());
      if (kernels) {
        if (short_names[work.name].empty()) short_names[work.name] = event.shown_name(profile_.names, true);
        row.add(short_names[work.name], work.communicates);
      } else {
        row.add(inspector::kind_of(work), known_if(work.bytes != 0, work.bytes));
      }
      const std::optional<Maker> maker = part.source().maker_of(placed);
      add_origin(row, maker ? origin_of_work(*maker->source, maker->place) : Origin());
      row.finish();
    });
  }

  void write_calls(RowBuilder row) const {
    inspector::each_event(selection_, Family::kCall, [&](const Event& event) {
      if (!event.is_selected()) return;
      const ProcessSelection& part = *event.part;
      const CudaCall& call = *event.call->call;
      const std::optional<SpanPlace> owner = event.call->owner;
      const std::string id = event.id.text();
      const std::string owner_id = id_at(part, owner);
      row.add(id, part.process().pid, call.tid, profile_.names[call.name].text, call.start - started_,
              call.length(), step_of(part, call.start), owner ? name_at(part, *owner) : std::string_view(),
              owner_id, range_around(part, *event.call));
      add_origin(row, owner ? origin_of_work(part.source(), *owner) : Origin());
      row.finish();
    });
  }

  void write_samples(RowBuilder row) const {
    constexpr auto kStates =
        std::to_array<std::string_view>({"running", "blocked", "waiting for the GIL", "waiting for a core"});
    const Stacks& stacks = profile_.samples.stacks;
    const StackRoles roles(stacks);
    for (const SampledProcess& process : profile_.samples.processes) {
      for (const SampledThread& thread : process.threads) {
        for (const Sample& sample : thread.samples) {
          const bool has_step = sample.is_exact() && (process.is_main || !process.has_own_steps);
          row.add(process.pid, thread.tid, sample.start - started_, sample.end - started_, sample.time,
                  sample.is_exact(), number_of(has_step ? step_at(steps_, sample.middle()) : nullptr),
                  kStates.at(static_cast<size_t>(sample.state)),
                  kCauseNames.at(static_cast<size_t>(roles.cause_of(sample))), roles.runs_operator(sample));
          const Frame& own = line_of(stacks, sample.stack);
          const Frame& innermost = stacks[stacks[sample.stack].frame];
          for (const Frame* frame : {&own, &innermost != &own ? &innermost : &stacks[FrameIndex::kNone]}) {
            add_line(row, *frame);
            row.add(frame->function);
          }
          row.finish();
        }
      }
    }
  }

 private:
  static std::vector<Nanos> time_in_children(const ProcessSelection& part, uint32_t track) {
    const std::vector<Span>& spans = part.process().tracks[track].spans;
    std::vector<Nanos> times(spans.size());
    for (const Span& span : spans) {
      if (span.parent != kNoParent) times[span.parent] += part.length(span);
    }
    return times;
  }

  [[nodiscard]] std::optional<int64_t> step_of(const ProcessSelection& part, Nanos time) const {
    return number_of(part.process().has_own_steps ? nullptr : step_at(steps_, time));
  }

  [[nodiscard]] std::string_view name_at(const ProcessSelection& part, SpanPlace place) const {
    return profile_.names[part.process().span(place).name].text;
  }

  [[nodiscard]] std::string id_at(const ProcessSelection& part, std::optional<SpanPlace> place) const {
    return place ? inspector::id_of(selection_, part, *place).text() : "";
  }

  [[nodiscard]] std::string_view range_around(const Track& track, const Span& span) const {
    for (uint32_t outer = span.parent; outer != kNoParent; outer = track.spans[outer].parent) {
      if (const Name& name = profile_.names[track.spans[outer].name]; name.kind == SpanKind::kRange)
        return name.text;
    }
    return {};
  }

  [[nodiscard]] std::string_view range_around(const ProcessSelection& part, const PlacedCall& call) const {
    for (const SpanPlace place : part.source().enclosing(call)) {
      if (const Name& name = profile_.names[part.process().span(place).name]; name.kind == SpanKind::kRange)
        return name.text;
    }
    return {};
  }

  // Work that was launched directly in a range has no line, because a range's stack only says where it was
  // opened.
  [[nodiscard]] Origin origin_of_work(const ProcessAttribution& source, SpanPlace owner) const {
    const bool is_range = profile_.names[source.process().span(owner).name].kind == SpanKind::kRange;
    return is_range ? Origin() : source.origin(owner);
  }

  void add_origin(RowBuilder& row, const Origin& origin) const {
    const Stacks& stacks = profile_.stacks;
    const Frame& frame = stacks[stacks.users_frame(origin.stack)];
    add_line(row, frame);
    row.add(frame.function, stacks[origin.module].label(), origin.backward);
    add_line(row, stacks[stacks.own_frame(origin.stack)]);
  }

  const Selection& selection_;
  const Profile& profile_;
  Nanos started_;
  std::vector<const Step*> steps_;
  std::vector<std::string> shapes_;  // by InputsIndex
};

void write_steps(RowBuilder row, const RankSummary& rank, Nanos started) {
  if (!rank.loop) return;
  for (const StepRow& step : rank.steps) {
    row.add(step.index, rank.loop->kinds.at(step.kind).name,
            known_if(step.length.has_value(), step.time.start - started), step.length, step.host_length,
            step.recorded, step.warmup);
    const Batch batch = step.batch != nullptr ? *step.batch : Batch();
    row.add(batch.prefill_sequences, batch.prefill_tokens, batch.decode_tokens);
    row.finish();
  }
}

void write_requests(RowBuilder row, const Profile& profile, Nanos started) {
  for (const Request& request : profile.requests) {
    row.add(&request - profile.requests.data(), request.pid, request.start - started, request.length(),
            request.queued);
    row.finish();
  }
}

void write_findings(RowBuilder row, const Summary& summary, int rank) {
  for (const Finding& finding : summary.findings) {
    if (finding.rank != rank) continue;
    const std::string evidence = fmt::to_string(fmt::join(finding.evidence, " "));
    const Frame frame = finding.line.value_or(Frame());
    row.add(finding.id, finding.title, evidence, finding.fix, finding.step);
    add_line(row, frame);
    row.add(finding.recoverable, finding.recoverable_per_step);
    row.finish();
  }
}

}  // namespace

ExportResult export_rows(const Source& source, const std::set<TableId>& tables,
                         const std::function<bool(int)>& wants_rank, TableSink& sink) {
  using enum TableId;
  ExportResult result;
  Summary summary = start_summary(source, with_environment(source.settings));
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    if (!wants_rank(source.ranks[position].rank) && !tables.contains(kFindings)) continue;
    const Profile profile = load_with_folded_names(source, position);
    const Attribution attribution = attribute(profile);
    const auto wants = [&](TableId table) { return tables.contains(table) && wants_rank(profile.rank); };
    const auto rows_of = [&](TableId table) { return RowBuilder(sink, table, profile.rank); };
    result.ranks += wants_rank(profile.rank) ? 1 : 0;
    for (const std::string& notice : profile.notices) summary.add_notice(notice);
    // Some findings come from comparing all the ranks.
    if (wants(kSteps) || tables.contains(kFindings)) {
      add_rank(profile, attribution, Purpose::kComparison, summary);
      if (wants(kSteps)) write_steps(rows_of(kSteps), summary.ranks.back(), source.started);
      drop_tables(summary.ranks.back());
    }
    const Selection everything(profile, attribution);
    const EventTables events(everything, source.started);
    if (wants(kOps)) events.write_spans(rows_of(kOps));
    if (wants(kKernels)) events.write_work(rows_of(kKernels), true);
    if (wants(kTransfers)) events.write_work(rows_of(kTransfers), false);
    if (wants(kCudaCalls)) events.write_calls(rows_of(kCudaCalls));
    if (wants(kSamples)) events.write_samples(rows_of(kSamples));
    if (wants(kRequests)) write_requests(rows_of(kRequests), profile, source.started);
  }
  if (tables.contains(kFindings)) {
    finish_summary(summary);
    for (const RankSummary& rank : summary.ranks) {
      if (wants_rank(rank.rank)) write_findings(RowBuilder(sink, kFindings, rank.rank), summary, rank.rank);
    }
  }
  result.notices = std::move(summary.notices);
  return result;
}

}  // namespace torchprof
