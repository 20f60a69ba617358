#include "report/read/trace/trace_stream.h"

#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "report/read/trace/json_repair.h"
#include "report/read/trace/parallel_reader.h"

namespace torchprof {
namespace {

using RecordCallback = std::function<void(PackedRecords)>;

// Presents the repaired file as a RapidJSON stream. If the parser is between two events and the next chunk
// has already been parsed, that chunk's records are passed on directly and its text is skipped.
class Stream {
 public:
  Stream(const std::filesystem::path& path, size_t chunk_bytes, Flattener& flattener,
         const RecordCallback& take)
      : chunks_(path, chunk_bytes), flattener_(flattener), take_(take) {
    refill();
  }

  using Ch = char;
  [[nodiscard]] char Peek() const { return *next_; }  // 0 at the end
  char Take() {
    const char taken = *next_;
    if (taken != 0 && *++next_ == 0) refill();
    return taken;
  }
  [[nodiscard]] size_t Tell() const { return passed_ + static_cast<size_t>(next_ - text_); }
  // RapidJSON requires these methods, but calls them only for in-situ parsing.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*unused*/) {}
  static size_t PutEnd(char* /*unused*/) { return 0; }

  [[nodiscard]] bool repaired() const { return repair_.repaired(); }
  [[nodiscard]] bool gzip_cut_short() const { return chunk_.gzip_cut_short; }

 private:
  [[gnu::noinline]] void refill() {
    passed_ = Tell();
    text_ = next_ = "";
    take_(flattener_.take());
    check_progress();
    while (*next_ == 0 && !chunk_.is_last) {
      const bool between_events =
          chunk_.ends_after_comma && !repair_.in_string() && flattener_.is_between_events();
      chunks_.next(chunk_);
      if (between_events && chunk_.events) {
        progress_ = passed_ += chunk_.text.size();
        take_(std::move(*chunk_.events));
      } else {
        text_ = next_ = repair_.repair(chunk_.text, chunk_.ends_after_comma || chunk_.is_last).c_str();
      }
    }
  }

  // Limits the size of a record, because the parser buffers a whole string or number in memory.
  void check_progress() {
    if (std::exchange(records_seen_, flattener_.records_seen()) != flattener_.records_seen())
      progress_ = passed_;
    if (passed_ - progress_ <= kMaxRecordBytes) return;
    throw std::runtime_error(
        fmt::format("an event or value near byte {} is larger than {} MB, which is the limit", progress_,
                    kMaxRecordBytes / 1'000'000));
  }

  ParallelReader chunks_;
  TraceChunk chunk_;
  JsonRepair repair_;
  Flattener& flattener_;
  const RecordCallback& take_;
  const char* text_ = "";
  const char* next_ = text_;
  size_t passed_ = 0;
  size_t progress_ = 0;  // the approximate offset at which the last record ended
  uint64_t records_seen_ = 0;
};

TraceFaults parse(const std::filesystem::path& path, const RecordCallback& take, size_t chunk_bytes) {
  Flattener flattener;
  Stream text(path, chunk_bytes, flattener, take);
  while (text.Peek() == ' ') text.Take();
  if (text.Peek() == 0) throw std::runtime_error("it is empty");
  if (text.Peek() != '{' && text.Peek() != '[') throw NotATrace("it is not JSON, plain or gzipped");
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseTrailingCommasFlag>(
          text, flattener);
  const bool ran_out = result.IsError() && text.Peek() == 0;
  if (result.Code() == rapidjson::kParseErrorTermination)
    throw std::runtime_error(fmt::format("its JSON nests too deeply; the limit is {} levels", kMaxJsonDepth));
  if (result.IsError() && !ran_out) {
    std::string cause = rapidjson::GetParseError_En(result.Code());
    cause.pop_back();
    throw std::runtime_error(fmt::format("its JSON is invalid near byte {}: {}", result.Offset(), cause));
  }
  if (!flattener.has_event_list && ran_out)
    throw std::runtime_error("it is cut short before its first event");
  if (!flattener.has_event_list) throw NotATrace("it is JSON, but has no traceEvents list");
  take(flattener.take());
  flattener.faults.malformed |= text.repaired();
  return {flattener.faults, ran_out || text.gzip_cut_short()};
}

}  // namespace

TraceFaults stream_trace(const std::filesystem::path& path, const RecordCallback& take, size_t chunk_bytes) {
  try {
    return parse(path, take, chunk_bytes);
  } catch (const NotATrace& cause) {
    throw NotATrace(fmt::format("{} is not a trace: {}", path.string(), cause.what()));
  } catch (const std::system_error& cause) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path.string(), cause.code().message()));
  } catch (const std::runtime_error& cause) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path.string(), cause.what()));
  }
}

}  // namespace torchprof
