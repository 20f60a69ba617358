// The encoding of an operator's inputs, in 8-byte words: each value is a ValueHead followed by its data. A
// thread stores each distinct set of inputs once per chunk, and spans refer to a set by its hash.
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
  // For a tensor: c10::ScalarType, c10::DeviceType and the device index.
  uint8_t dtype;
  int8_t device_type;
  int8_t device_index;
  uint32_t count;
};

// Computes an input set's id without copying the values, which is enough if the set is already stored.
struct InputsHash {
  uint64_t hash = 0;

  void add(const ValueHead& head) { add(std::bit_cast<int64_t>(head)); }
  void add(int64_t word) { hash = hash_word(hash, static_cast<uint64_t>(word)); }
};

class InputValues {
 public:
  static constexpr size_t kMaxWords = 2048;

  void add(const ValueHead& head) { add(std::bit_cast<int64_t>(head)); }
  void add(int64_t word) {
    words_[size_++ % kMaxWords] = word;
    hash_.add(word);
  }

  [[nodiscard]] bool has_stored(InputsId id, const EventStream& events) const {
    return stored_[static_cast<uint64_t>(id) % stored_.size()] ==
           static_cast<uint64_t>(id) + events.chunks_used();
  }

  // Stores the values added since the last call, and returns their id: kNone if there are none, or too many.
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
  size_t size_ = 0;
  InputsHash hash_;
  std::array<uint64_t, 1024> stored_{};  // a cache: each entry is an id plus its chunk's number
  std::array<int64_t, kMaxWords> words_{};
};

}  // namespace torchprof
