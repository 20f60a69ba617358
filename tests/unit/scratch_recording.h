// A real recording in a temporary folder, for tests to write and read back.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <memory>

#include "collector/reader/recording_reader.h"
#include "collector/recording/recording_writer.h"

namespace torchprof {

class ScratchRecording {
 public:
  explicit ScratchRecording(uint64_t max_bytes = 64 << 20, ClockKind clock = choose_clock(),
                            std::optional<Anchor> origin = {}) {
    folder_ = testing::TempDir() + "torchprof-XXXXXX";
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
    EXPECT_EQ(writer_->create(folder_, {max_bytes}, clock, origin.value_or(take_anchor(clock))), 0);
  }
  ScratchRecording(const ScratchRecording&) = delete;
  ScratchRecording& operator=(const ScratchRecording&) = delete;
  ~ScratchRecording() {
    die();
    std::filesystem::remove_all(folder_);
  }

  RecordingWriter* operator->() const { return writer_.get(); }
  [[nodiscard]] std::filesystem::path path() const { return writer_->pool().file().path(); }
  // Leaves the file as it would be if the process were killed.
  void die() { writer_->pool().file().unmap(); }
  [[nodiscard]] Recording read() const { return read_recording(inspect_recording(path()).value()); }

  OpenSpan* begin(ThreadBuffer& buffer, std::string_view name, SpanKind kind = SpanKind::kOperator) {
    return buffer.begin(writer_->names().intern(name, kind));
  }
  void add_span(ThreadBuffer& buffer, std::string_view name) {
    if (OpenSpan* span = begin(buffer, name)) buffer.end(*span, buffer.now());
  }

 private:
  std::string folder_;
  std::unique_ptr<RecordingWriter> writer_ = std::make_unique<RecordingWriter>();
};

}  // namespace torchprof
