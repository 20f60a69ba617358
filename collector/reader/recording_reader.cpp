#include "collector/reader/recording_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "collector/base/large_vector.h"
#include "collector/base/secrets.h"
#include "collector/base/text.h"
#include "collector/reader/open_file.h"
#include "collector/reader/recording_limits.h"
#include "collector/reader/recording_period.h"
#include "collector/recording/mapped_file.h"

namespace torchprof {
namespace {

using Bytes = std::span<const std::byte>;

// A record may be longer than the struct, if a later release has added fields.
template <typename Record>
std::optional<Record> decode(Bytes bytes) {
  if (bytes.size() < sizeof(Record)) return std::nullopt;
  Record record;
  std::memcpy(&record, bytes.data(), sizeof record);
  return record;
}

template <typename Record>
std::optional<Record> decode_if(Tag tag, Bytes bytes) {
  return static_cast<Tag>(bytes.front()) == tag ? decode<Record>(bytes) : std::nullopt;
}

template <typename Record>
bool add_if(Tag tag, Bytes bytes, std::vector<Record>& records) {
  const auto record = decode_if<Record>(tag, bytes);
  if (record) records.push_back(*record);
  return record.has_value();
}

// Returns 0 for a record that starts with a RecordHead.
size_t size_of_short_span(Tag tag) {
  if (tag == Tag::kShortSpan) return sizeof(ShortSpan);
  if (tag == Tag::kShapedSpan) return sizeof(ShapedSpan);
  if (tag == Tag::kCalledSpan) return sizeof(CalledSpan);
  return tag == Tag::kShapedCalledSpan ? sizeof(ShapedCalledSpan) : 0;
}

bool is_span(Tag tag) { return tag == Tag::kSpan || size_of_short_span(tag) != 0; }

size_t size_of(const RecordHead& head) {
  const size_t size = size_of_short_span(head.tag);
  return size != 0 ? size : head.words * size_t{8};
}

RecordedSpan decode_short_span(Tag tag, Bytes bytes, Ticks origin, ThreadId thread) {
  const bool is_called = tag == Tag::kCalledSpan || tag == Tag::kShapedCalledSpan;
  const auto [span, sequence_number, stack] =
      is_called ? *decode<CalledSpan>(bytes) : CalledSpan{*decode<ShortSpan>(bytes), -1};
  const Ticks begin = origin + static_cast<int64_t>(span.tag_and_begin >> 8);
  const auto inputs = decode<InputsId>(bytes.subspan(is_called ? sizeof(CalledSpan) : sizeof(ShortSpan)));
  return {{begin, span.name, thread, sequence_number, 0, stack, inputs.value_or(InputsId::kNone), Nanos(-1)},
          begin + span.length};
}

std::string text_in(Bytes bytes, size_t length) {
  return {reinterpret_cast<const char*>(bytes.data()), std::min(length, bytes.size())};
}

class Reader {
 public:
  explicit Reader(const RecordingInfo& info) : file_(info.path, O_RDONLY), result_{.info = info} {}

  // This order keeps a snapshot of a running process consistent: a span leaves its slot only after it has
  // been appended to the events, and its name and thread are in the journal before it begins.
  Recording read(bool with_events) && {
    each_chunk(ChunkKind::kOpenSpans, &Reader::read_open_spans);
    if (with_events) {
      each_chunk(ChunkKind::kEvents, &Reader::count_spans);
      // Leave spare capacity for the spans that a running process adds while we read.
      reserve_large(result_.spans, span_count_ + open_.size() + (result_.info.alive ? span_count_ / 8 : 0));
      each_chunk(ChunkKind::kEvents, &Reader::read_events);
    }
    each_chunk(ChunkKind::kTimeline, &Reader::read_timeline);
    each_chunk(ChunkKind::kJournal, &Reader::read_journal);
    add_open_spans();
    find_evictions();
    damaged_ |= drop_impossible_records(result_);
    if (result_.info.period) keep_period(result_, *result_.info.period);
    drop_invalid_spans();
    finish_timeline();
    if (damaged_) {
      result_.notices.push_back(
          fmt::format("{} is cut short or damaged; this report shows the part that is whole.",
                      result_.info.path.filename().string()));
    }
    return std::move(result_);
  }

 private:
  struct Chunk {
    ChunkHeader header;
    size_t offset;  // the payload's offset in the file
    Bytes payload;
  };

  void each_chunk(ChunkKind kind, void (Reader::*visit)(const Chunk&)) {
    FileHeader file_header = result_.info.header;
    file_.read_at(0, &file_header, sizeof file_header);
    std::vector<std::byte> payload(kChunkPayload);
    for (size_t index = 1; index <= file_header.chunk_count; ++index) {
      const size_t offset = index * kChunkBytes;
      ChunkHeader header{};
      // The kernel may copy one read's bytes in any order, so a live chunk's serial is read on its own, both
      // before and after the rest.
      const auto live_serial = [&] {
        uint64_t serial = 0;
        std::atomic_thread_fence(std::memory_order_acquire);
        if (result_.info.alive) file_.read_at(offset, &serial, sizeof serial);
        std::atomic_thread_fence(std::memory_order_acquire);
        return serial;
      };
      const uint64_t serial = live_serial();
      if (file_.read_at(offset, &header, sizeof header) < sizeof header) {
        damaged_ = true;
        return;
      }
      if (header.serial == 0 || header.kind != kind) continue;
      std::atomic_thread_fence(std::memory_order_acquire);
      const size_t wanted = std::min<size_t>(header.used, kChunkPayload);
      const size_t got = file_.read_at(offset + sizeof header, payload.data(), wanted);
      damaged_ |= got < header.used;
      if (!result_.info.alive || (serial == header.serial && live_serial() == serial))
        (this->*visit)({header, offset + sizeof header, Bytes(payload).first(got)});
    }
  }

  template <typename Visit>
  void each_record(const Chunk& chunk, Visit visit) {
    for (Bytes rest = chunk.payload; !rest.empty();) {
      const auto head = decode<RecordHead>(rest);
      const size_t size = head ? size_of(*head) : 0;
      if (size == 0 || size > rest.size()) {
        damaged_ = true;
        return;
      }
      visit(*head, rest.first(size));
      rest = rest.subspan(size);
    }
  }

  void read_open_spans(const Chunk& chunk) {
    for (Bytes rest = chunk.payload; const auto slot = decode<SpanStart>(rest);
         rest = rest.subspan(sizeof *slot)) {
      if (slot->begin != Ticks{}) open_.emplace(std::pair(slot->begin, slot->thread), *slot);
    }
  }

  void count_spans(const Chunk& chunk) {
    each_record(chunk, [&](const RecordHead& head, Bytes bytes) {
      span_count_ += bytes.size() >= sizeof(ShortSpan) && is_span(head.tag) ? 1 : 0;
    });
  }

  void read_events(const Chunk& chunk) {
    streams_[chunk.header.writer][chunk.header.position] = {chunk.header.opened, chunk.header.closed};
    const Ticks origin = result_.info.header.first_anchor.ticks;
    ThreadId thread{};
    each_record(chunk, [&](const RecordHead& head, Bytes bytes) {
      if (size_of_short_span(head.tag) != 0) {
        result_.spans.push_back(decode_short_span(head.tag, bytes, origin, thread));
      } else if (head.tag == Tag::kInputs) {
        read_inputs(bytes);
      } else if (head.tag == Tag::kThreadSwitch) {
        thread = ThreadId{head.value};
      } else if (const auto span = decode_if<FullSpan>(Tag::kSpan, bytes)) {
        // A thread may have moved to a core whose cycle counter is a few ticks behind.
        const Ticks end = std::max(span->end, span->start.begin);
        result_.spans.push_back({span->start, end, (head.flags & kEndedElsewhere) != 0});
      } else if (const auto call = decode_if<ModuleCallRecord>(Tag::kModuleCall, bytes)) {
        result_.module_calls.push_back(*call);
      } else {
        read_gpu_record(head, bytes);
      }
    });
  }

  void read_inputs(Bytes bytes) {
    const auto inputs = decode<InputsRecord>(bytes);
    if (!inputs) return;
    const auto [entry, added] = result_.inputs.try_emplace(inputs->id);
    for (bytes = bytes.subspan(sizeof *inputs); added && !bytes.empty();
         bytes = bytes.subspan(sizeof(int64_t)))
      entry->second.push_back(*decode<int64_t>(bytes));
  }

  void read_timeline(const Chunk& chunk) {
    each_record(chunk, [&](const RecordHead& head, Bytes bytes) {
      if (const auto window = decode_if<WindowRecord>(Tag::kWindow, bytes))
        result_.windows.push_back({window->time, static_cast<WindowReason>(head.flags)});
      if (const auto name = decode_if<ExactNameRecord>(Tag::kExactName, bytes))
        result_.exact_names[name->begin] = text_in(bytes.subspan(sizeof *name), head.value);
      add_if(Tag::kRequest, bytes, result_.requests);
      add_if(Tag::kGpuPause, bytes, result_.gpu.pauses);
      add_if(Tag::kStepDone, bytes, result_.gpu.steps_done);
      const auto record = decode_if<StepRecord>(Tag::kStep, bytes);
      if (!record || head.value != result_.info.header.step_numbering) return;
      RecordedStep& step = result_.steps.emplace_back(RecordedStep{*record});
      if ((head.flags & kHasTotals) == 0) return;
      step.totals.emplace();
      for (bytes = bytes.subspan(sizeof *record); const auto total = decode<RangeTotal>(bytes);
           bytes = bytes.subspan(sizeof *total)) {
        step.totals->push_back(*total);
      }
    });
  }

  void read_journal(const Chunk& chunk) {
    each_record(chunk, [&](const RecordHead& head, Bytes bytes) {
      const auto text = [&] {
        return text_in(bytes.subspan(sizeof head), head.value)
            .append((head.flags & kTextTruncated) != 0 ? kTruncationMark : "");
      };
      const auto id = static_cast<uint32_t>(
          (chunk.offset + static_cast<size_t>(bytes.data() - chunk.payload.data())) / 8);
      if (head.tag == Tag::kName) {
        result_.names[NameId{id}] = {text(), static_cast<SpanKind>(head.flags & kSpanKindMask)};
      } else if (const auto frame = decode_if<FrameRecord>(Tag::kFrame, bytes)) {
        result_.frames[StackId{id}] = *frame;
      } else if (const auto module = decode_if<ModuleRecord>(Tag::kModule, bytes)) {
        result_.modules[ModuleId{id}] = *module;
      } else if (const auto compilation = decode_if<CompilationRecord>(Tag::kCompilation, bytes)) {
        result_.compilations.push_back(*compilation);
      } else if (head.tag >= Tag::kSample && head.tag <= Tag::kThreadNow) {
        if (const auto sample = decode<SampleRecord>(bytes); sample && sample->tid != 0)
          result_.samples.push_back(*sample);
      } else if (const auto cpu = decode_if<CpuRecord>(Tag::kCpu, bytes)) {
        result_.cpu.push_back(*cpu);
      } else if (const auto call = decode_if<CapturedCallRecord>(Tag::kCapturedCall, bytes)) {
        result_.gpu.captured_calls[CapturedCallId{id}] = *call;
      } else if (head.tag == Tag::kInputs) {
        read_inputs(bytes);
      } else if (head.tag == Tag::kCompiledCode) {
        const auto part = static_cast<CompiledCodePart>(head.flags);
        auto& documents = result_.compiled_code;
        if (part != CompiledCodePart::kMore || documents.empty()) documents.emplace_back(part, "");
        documents.back().second += text();
      } else if (const auto group = decode_if<GroupRecord>(kGroupTag, bytes)) {
        result_.groups[head.value] = *group;
      } else if (head.tag == Tag::kNotebookCell) {
        read_cell(text());
      } else if (head.tag == Tag::kPackageFolder) {
        result_.package_folders.push_back(text());
      } else if (head.tag == Tag::kDebugVariable) {
        result_.debug_variables.push_back(text());
      } else if (head.tag == Tag::kLibraryFolder) {
        result_.library_folders.push_back(text());
      } else if (head.tag == Tag::kNotice) {
        // An older release may have written the notice without masking secrets.
        result_.notices.push_back(mask_text(text()));
      } else if (head.tag == Tag::kSetting) {
        result_.settings.push_back(text());
      } else if (head.tag == Tag::kCommand) {
        result_.command = mask_command(text());
      } else if (head.tag == Tag::kRunCommand) {
        result_.run_command = mask_command(text());
      } else if (const auto thread = decode_if<ThreadRecord>(Tag::kThread, bytes)) {
        result_.threads[ThreadId{head.value}] = *thread;
      } else {
        read_gpu_record(head, bytes);
      }
    });
  }

  void read_cell(const std::string& text) {
    const size_t file_end = text.find('\n');
    const size_t number_end = text.find('\n', file_end + 1);
    if (number_end == std::string::npos) return;
    const std::string number = text.substr(file_end + 1, number_end - file_end - 1);
    // Code that a front end runs silently gets the number of the cell that comes next.
    std::erase_if(result_.cells, [&](const auto& cell) { return cell.second.number == number; });
    result_.cells[text.substr(0, file_end)] = {number, text.substr(number_end + 1)};
  }

  void read_gpu_record(const RecordHead& head, Bytes bytes) {
    RecordedGpu& gpu = result_.gpu;
    if (add_if(Tag::kCudaCall, bytes, gpu.calls) || add_if(Tag::kDeviceEvent, bytes, gpu.events) ||
        add_if(Tag::kDevice, bytes, gpu.devices) || add_if(Tag::kEventUse, bytes, gpu.event_uses) ||
        add_if(Tag::kLaunchSite, bytes, gpu.launch_sites) || add_if(Tag::kGpuMoment, bytes, gpu.moments) ||
        add_if(Tag::kDeviceState, bytes, gpu.states))
      return;
    if (const auto captured = decode_if<CapturedNodeRecord>(Tag::kCapturedNode, bytes)) {
      gpu.captured_nodes.try_emplace(captured->node, CapturedCallId{head.value});
    } else if (const auto node = decode_if<GraphNodeRecord>(Tag::kGraphNode, bytes)) {
      GraphNodeRecord& known = gpu.graph_nodes.try_emplace(node->node, *node).first->second;
      if (node->original != 0) known = *node;
    } else if (const auto collective = decode_if<CollectiveRecord>(Tag::kCollective, bytes)) {
      gpu.collectives.emplace_back(*collective, text_in(bytes.subspan(sizeof *collective), head.value));
    } else {
      result_.memory.add(head, bytes);
    }
  }

  // A span that was ending during the read, or when the process died, is both in its slot and in the events.
  void add_open_spans() {
    for (const RecordedSpan& span : result_.spans) open_.erase({span.start.begin, span.start.thread});
    for (const auto& [key, start] : open_) result_.spans.push_back({start, kNever});
  }

  void drop_invalid_spans() {
    const RecordingInfo& info = result_.info;
    const bool sealed = info.header.sealed != Ticks{};
    result_.end = sealed ? info.header.sealed : std::max(info.last_anchor.ticks, info.header.reaped);
    std::erase_if(result_.spans, [&](const RecordedSpan& span) {
      if (info.in_progress() && span.start.begin > result_.end) return true;
      const bool valid = result_.names.contains(span.start.name) &&
                         result_.threads.contains(span.start.thread) &&
                         span.start.begin >= info.header.first_anchor.ticks;
      damaged_ |= !valid;
      return !valid;
    });
    const auto invalid = [&](const auto& record) {
      return !result_.names.contains(NameId{record.head.value});
    };
    damaged_ |= std::erase_if(result_.gpu.calls, invalid) + std::erase_if(result_.gpu.events, invalid) != 0;
    for (RecordedSpan& span : result_.spans) {
      if (info.in_progress() && span.end > result_.end) span.end = kNever;
      result_.end = std::max(result_.end, span.end == kNever ? span.start.begin : span.end);
    }
  }

  void finish_timeline() {
    const FileHeader& header = result_.info.header;
    std::vector<RecordedStep>& steps = result_.steps;
    std::erase_if(steps, [&](const RecordedStep& step) {
      return step.record.end < step.record.begin ||
             (result_.info.in_progress() && step.record.end > result_.end);
    });
    // A step may have been recorded more than once. The record that ends last is the correct one.
    std::ranges::sort(steps, [](const RecordedStep& a, const RecordedStep& b) {
      return std::tie(a.record.index, b.record.end) < std::tie(b.record.index, a.record.end);
    });
    const auto same = [](const RecordedStep& a, const RecordedStep& b) {
      return a.record.index == b.record.index;
    };
    steps.erase(std::unique(steps.begin(), steps.end(), same), steps.end());
    for (RecordedStep& step : steps) {
      result_.end = std::max(result_.end, step.record.end);
      if (step.totals)
        std::erase_if(*step.totals,
                      [&](const RangeTotal& total) { return !result_.names.contains(total.name); });
    }
    const bool closed_since = std::ranges::any_of(result_.windows, [&](const RecordedWindow& window) {
      return window.time.begin == header.window_begin && window.reason == header.window;
    });
    if (header.window != WindowReason::kNone && !closed_since)
      result_.windows.push_back({{header.window_begin, kNever}, header.window});
    for (RecordedWindow& window : result_.windows) window.time.end = std::min(window.time.end, result_.end);
  }

  void find_evictions() {
    for (const auto& [writer, chunks] : streams_) {
      uint32_t expected = 0;
      Ticks complete_until = result_.info.header.first_anchor.ticks;
      for (const auto& [position, times] : chunks) {
        if (position != expected) result_.evicted.push_back({complete_until, times.begin});
        expected = position + 1;
        complete_until = std::max(times.begin, times.end);
      }
    }
  }

  OpenFile file_;
  Recording result_;
  std::map<std::pair<Ticks, ThreadId>, SpanStart> open_;
  std::map<uint32_t, std::map<uint32_t, TickInterval>> streams_;
  size_t span_count_ = 0;
  bool damaged_ = false;
};

}  // namespace

bool RecordingInfo::descends_from(const RecordingInfo& other) const {
  return header.host == other.header.host && other.header.pid != 0 &&
         std::ranges::count(header.ancestors, other.header.pid) != 0;
}

std::optional<RecordingInfo> inspect_recording(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would block for ever.
  const OpenFile file(path, O_RDONLY | O_NONBLOCK);
  RecordingInfo info{.path = path, .alive = has_live_writer(file.descriptor())};
  const size_t got = file.read_at(0, &info.header, sizeof info.header);
  const FileHeader& header = info.header;
  const auto refuse = [&](const std::string& reason) {
    return std::runtime_error(path.string() + ": " + reason);
  };
  if (header.magic == 0) return std::nullopt;
  if (got >= sizeof header.magic && header.magic != kMagic) throw refuse("this is not a torchprof recording");
  if (got < sizeof header) throw refuse("the recording is cut short inside its header");
  if (header.version != kFormatVersion) {
    throw refuse(
        fmt::format("the recording has format {}, and this torchprof reads format {}; upgrade torchprof",
                    header.version, kFormatVersion));
  }
  info.last_anchor = info.alive ? take_anchor(header.clock) : header.later_anchors[header.latest_anchor % 2];
  if (header.latest_anchor > 1 || !has_possible_header(info))
    throw refuse("the recording's header is damaged");
  return info;
}

Recording read_recording(const RecordingInfo& info) { return Reader(info).read(true); }

Recording read_outline(const RecordingInfo& info) { return Reader(info).read(false); }

}  // namespace torchprof
