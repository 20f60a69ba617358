#include "report/read/trace/parallel_reader.h"

#include <utility>

#include "report/io/async.h"

namespace torchprof {
namespace {

constexpr size_t kSequentialChunkBytes = 1 << 16;
constexpr size_t kMinBytesForThread = 100'000;  // bytes

// Returns the offset just after the comma of the last `}, {`, or 0 if there is none.
size_t last_cut(std::string_view text) {
  const auto mark_before = [&](size_t at) { return text.substr(0, at).find_last_not_of(" \n\r\t"); };
  for (size_t at = text.size(); (at = text.substr(0, at).rfind('{')) != std::string_view::npos;) {
    const size_t comma = mark_before(at);
    if (comma == std::string_view::npos || text[comma] != ',') continue;
    const size_t brace = mark_before(comma);
    if (brace != std::string_view::npos && text[brace] == '}') return comma + 1;
  }
  return 0;
}

}  // namespace

ParallelReader::ParallelReader(const std::filesystem::path& path, size_t size) : size_(size), file_(path) {}

ParallelReader::~ParallelReader() {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

void ParallelReader::next(TraceChunk& chunk) {
  std::unique_lock lock(mutex_);
  Slot& slot = slots_[taken_ % slots_.size()];
  while (!slot.ready) has_work() ? make_chunk(lock, parser_) : changed_.wait(lock);
  if (slot.failure) std::rethrow_exception(slot.failure);
  std::swap<TraceChunk>(chunk, slot);
  slot.ready = false;
  ++taken_;
  changed_.notify_all();
  if (!ended_ && !helper_.valid() && taken_ * size_ >= kMinBytesForThread)
    helper_ = run_async([this] { help(); });
}

void ParallelReader::help() {
  EventRunParser parser;
  for (std::unique_lock lock(mutex_); !ended_;) has_work() ? make_chunk(lock, parser) : changed_.wait(lock);
}

bool ParallelReader::has_work() const { return !ended_ && !reading_ && made_ - taken_ < slots_.size(); }

// The thread that decompresses a chunk also parses it, while the text is still in its cache.
void ParallelReader::make_chunk(std::unique_lock<std::mutex>& lock, EventRunParser& parser) {
  Slot& slot = slots_[made_++ % slots_.size()];
  const auto unlocked = [&](auto work) {
    lock.unlock();
    try {
      work();
    } catch (...) {
      slot.failure = std::current_exception();
    }
    lock.lock();
    changed_.notify_all();
  };
  slot.events.reset();
  reading_ = true;
  unlocked([&] { read(slot); });
  reading_ = false;
  ended_ |= slot.is_last || slot.failure;
  if (slot.ends_after_comma && !slot.failure) unlocked([&] { slot.events = parser.parse(slot.text); });
  slot.ready = true;
}

void ParallelReader::read(TraceChunk& chunk) {
  std::string& text = chunk.text;
  const size_t wanted = size_ == 0 ? kSequentialChunkBytes : size_;
  text.resize(rest_.size() + wanted);
  rest_.copy(text.data(), rest_.size());
  const size_t got = file_.read(std::span(text).last(wanted));
  text.resize(rest_.size() + got);
  chunk.is_last = got < wanted;
  chunk.gzip_cut_short = chunk.is_last && file_.is_cut_short();
  if (!std::exchange(begun_, true)) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
      throw std::runtime_error("it is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`");
    if (text.starts_with("\xef\xbb\xbf")) text.replace(0, 3, 3, ' ');
  }
  const size_t cut = chunk.is_last || size_ == 0 ? 0 : last_cut(text);
  chunk.ends_after_comma = cut != 0;
  rest_.assign(text, cut != 0 ? cut : text.size());
  if (cut != 0) text.resize(cut);
}

}  // namespace torchprof
