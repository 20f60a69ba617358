// Decompresses and parses a trace file in chunks, on two threads. A chunk ends at a likely event boundary and
// is parsed speculatively. Each chunk also keeps its text, for the sequential parser to use if that fails.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <future>
#include <mutex>

#include "report/read/trace/event_run.h"
#include "report/read/trace/unzipped_file.h"

namespace torchprof {

struct TraceChunk {
  std::string text;
  bool ends_after_comma = false;  // the text ends with a closing brace and a comma
  bool is_last = false;
  bool gzip_cut_short = false;
  std::optional<PackedRecords> events;  // set if speculative parsing succeeded
};

class ParallelReader {
 public:
  // Errors are thrown without the file name. A `size` of 0 turns off speculative parsing.
  ParallelReader(const std::filesystem::path& path, size_t size);
  ~ParallelReader();

  // Replaces `chunk` with the next chunk, reusing its memory. Must not be called after the last chunk.
  void next(TraceChunk& chunk);

 private:
  struct Slot : TraceChunk {
    bool ready = false;
    std::exception_ptr failure;
  };

  [[nodiscard]] bool has_work() const;
  void make_chunk(std::unique_lock<std::mutex>& lock, EventRunParser& parser);
  void help();
  void read(TraceChunk& chunk);

  size_t size_;
  // Only the thread that set `reading_` may use these three members.
  UnzippedFile file_;
  std::string rest_;
  bool begun_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<Slot, 8> slots_;
  size_t made_ = 0;  // includes chunks in progress
  size_t taken_ = 0;
  bool reading_ = false;
  bool ended_ = false;
  EventRunParser parser_;
  std::future<void> helper_;
};

}  // namespace torchprof
