// A trace file in pieces, unzipped and parsed on two cores.
//
// A piece ends where an event seems to, and is parsed in the hope that it is a run of valid events. That is
// only a guess, so each piece keeps its text too, for the reader that knows where in the JSON it stands.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <future>
#include <mutex>

#include "report/read/trace/event_run.h"
#include "report/read/trace/unzipped_file.h"

namespace torchprof {

struct Piece {
  std::string text;
  bool ends_after_comma = false;  // that follows a closing brace
  bool is_last = false;
  bool gzip_cut_short = false;
  std::optional<PackedRecords> events;  // if the guess was good
};

class ParallelReader {
 public:
  // This and next throw std::runtime_error with the cause alone. With a `size` of 0, nothing is guessed.
  ParallelReader(const std::filesystem::path& path, size_t size);
  ~ParallelReader();

  // It replaces the one before, whose memory is used again. Not to be called after the last.
  void next(Piece& piece);

 private:
  struct Slot : Piece {
    bool ready = false;
    std::exception_ptr failure;
  };

  [[nodiscard]] bool has_work() const;
  void make_piece(std::unique_lock<std::mutex>& lock, EventRunParser& parser);
  void help();
  void read(Piece& piece);

  size_t size_;
  // These are for the thread that is reading.
  UnzippedFile file_;
  std::string rest_;
  bool begun_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<Slot, 8> slots_;
  size_t made_ = 0;  // or being made
  size_t taken_ = 0;
  bool reading_ = false;
  bool ended_ = false;
  EventRunParser parser_;
  std::future<void> helper_;
};

}  // namespace torchprof
