// How an operator's inputs are stored: 8-byte words, in which each value is a head and what that says
// follows. A thread stores each distinct set once in a chunk, and its spans name the set by its hash.
#pragma once

#include <bit>
#include <utility>

#include "collector/base/word_hash.h"
#include "collector/recording/event_stream.h"

namespace torchprof {

enum class ValueKind : uint8_t {
  kOther,
  kTensor,  // `count` sizes follow, and then as many strides
  kTensorWithoutStrides,
  kTensorList,  // `count` values follow
  kScalarList,
  kInteger,  // `count` words follow: one, two for a complex number, or none if the value is unknown
  kReal,
  kBoolean,
  kComplex,
};

struct ValueHead {
  ValueKind kind;
  // PyTorch's numbers, for a tensor.
  uint8_t dtype;
  int8_t device_type;
  int8_t device_index;
  uint32_t count;
};

// Works out a set's id alone, which is all that is needed of one that is already stored.
struct InputsHash {
  uint64_t hash = 0;

  void add(const ValueHead& head) { add(std::bit_cast<int64_t>(head)); }
  void add(int64_t word) { hash = hash_word(hash, static_cast<uint64_t>(word)); }
};

class InputValues {
 public:
  void add(const ValueHead& head) { add(std::bit_cast<int64_t>(head)); }
  void add(int64_t word) {
    words_[size_++ % kMaxWords] = word;
    hash_.add(word);
  }

  [[nodiscard]] bool has_stored(InputsId id, const EventStream& events) const {
    return stored_[static_cast<uint64_t>(id) % stored_.size()] ==
           static_cast<uint64_t>(id) + events.chunks_used();
  }

  // Ends a set. kNone if it is empty, or too long.
  InputsId store(EventStream& events) {
    const size_t size = std::exchange(size_, 0);
    const InputsId id{std::exchange(hash_.hash, 0)};
    if (size == 0 || size > kMaxWords) return InputsId::kNone;
    if (!has_stored(id, events)) {
      InputsRecord record{head_of<InputsRecord>(Tag::kInputs), id};
      record.head.words += static_cast<uint16_t>(size);
      events.append(record, {reinterpret_cast<const char*>(words_.data()), size * sizeof(int64_t)});
      stored_[static_cast<uint64_t>(id) % stored_.size()] = static_cast<uint64_t>(id) + events.chunks_used();
    }
    return id;
  }

 private:
  static constexpr size_t kMaxWords = 2048;

  size_t size_ = 0;
  InputsHash hash_;
  std::array<uint64_t, 1024> stored_{};  // ids, plus the number of the chunk that has them
  std::array<int64_t, kMaxWords> words_{};
};

}  // namespace torchprof
