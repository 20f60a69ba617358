// Serialises the page's timeline, as report/page/types/timeline.d.ts describes it. summary.json omits it.
#pragma once

#include "report/io/row_writer.h"
#include "report/pipeline/timeline.h"

namespace torchprof {

// Times are integer nanoseconds from the view's start, which are short to write and exact in a double.
inline int64_t time_in(const TimelineView& view, Nanos time) { return (time - view.time.start).count(); }

inline std::vector<int64_t> times_in(const TimelineView& view, const Interval& time) {
  return {time_in(view, time.start), time_in(view, time.end)};
}

// readSlice() in report/page/timeline/data.js decodes these fields by position.
inline std::vector<int64_t> slice_fields(const TimelineView& view, const Slice& slice) {
  std::vector<int64_t> fields;
  const auto add = [&](auto... values) { (fields.push_back(static_cast<int64_t>(values)), ...); };
  add(time_in(view, slice.start), slice.length().count(), slice.depth, slice.kind, slice.name, slice.shapes,
      slice.line, slice.module);
  if (slice.kind == SliceKind::kMerged) {
    add(view.merges[slice.more].count, view.merges[slice.more].total.count());
  } else if (slice.kind >= SliceKind::kKernel && slice.kind < SliceKind::kMerged) {
    const SliceLaunch& launch = view.launches[slice.more];
    add(launch.full_name, launch.size, launch.owner, launch.call, launch.tid, time_in(view, launch.time));
  } else if (slice.unfinished) {
    add(1);
  }
  return fields;
}

inline void write_timeline_view(RowWriter& out, const TimelineView& view) {
  out.field("purpose", view.purpose);
  out.field("step", view.step);
  out.field("length", view.time.length().count());
  out.field("extent", times_in(view, view.extent));
  out.field("recorded", transformed(view.recorded, std::bind_front(times_in, std::cref(view))));
  out.field("shortened", view.shortened);
  out.field("longest_shortened", view.longest_shortened.count());
  out.field("too_deep", view.too_deep);
  out.field("rows_left_out", view.rows_left_out);
  out.list("rows", view.rows, [&](RowWriter& out, const TimelineRow& row) {
    constexpr std::array kKinds = {"path", "thread", "stream", "modules", "samples", "worker"};
    out.field("kind", kKinds[static_cast<size_t>(row.kind)]);
    out.field("pid", row.pid);
    out.field("tid", row.tid);
    out.field("title", row.title);
    out.field("subtitle", row.subtitle);
    out.field("slices", transformed(row.slices, std::bind_front(slice_fields, std::cref(view))));
  });
}

inline std::string timeline_json(const Timeline& timeline) {
  Json json;
  RowWriter::write_object(json, [&](RowWriter& out) {
    out.field("texts", timeline.texts);
    out.list("views", timeline.views, write_timeline_view);
  });
  return json.text();
}

inline void write_place(Json& json, const Summary& summary, const Finding& finding) {
  const auto rank = std::ranges::find(summary.ranks, finding.rank, &RankSummary::rank);
  const Timeline* timeline = rank == summary.ranks.end() ? nullptr : rank->timeline.get();
  const std::optional<size_t> view = timeline == nullptr ? std::nullopt : timeline->view_of(finding);
  if (!view) return json.value(std::nullopt);
  json.object([&] {
    json.field("view", *view);
    json.key("location");
    if (!finding.location) return json.value(std::nullopt);
    json.object([&] {
      json.field("pid", finding.location->pid);
      json.field("tid", finding.location->tid);
      json.field("time", times_in(timeline->views[*view], finding.location->time));
    });
  });
}

// Returns the position of each finding on its rank's timeline, in the order of the summary's findings.
inline std::string places_json(const Summary& summary) {
  Json json;
  json.object([&] {
    json.array("places", [&] {
      for (const Finding& finding : summary.findings) write_place(json, summary, finding);
    });
  });
  return json.text();
}

}  // namespace torchprof
