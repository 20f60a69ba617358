// Writes JSON: a thin layer on RapidJSON, which writes times exactly.
#pragma once

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

// write_integer() and write_micros() write at most this many bytes, and return the end of what they wrote.
constexpr size_t kMaxNumberBytes = 24;

inline char* write_integer(char* next, int64_t value) {
  return std::to_chars(next, next + kMaxNumberBytes, value).ptr;
}

// Writes microseconds with three decimals, using integers, because a double would lose nanoseconds.
inline char* write_micros(char* next, Nanos time) {
  auto size = static_cast<uint64_t>(time.count());
  if (time.count() < 0) {
    *next++ = '-';
    size = -size;
  }
  next = std::to_chars(next, next + kMaxNumberBytes - 5, size / 1000).ptr;
  const auto rest = static_cast<uint32_t>(size % 1000);
  *next++ = '.';
  for (const uint32_t digit : {rest / 100, rest / 10 % 10, rest % 10})
    *next++ = static_cast<char>('0' + digit);
  return next;
}

inline void append_micros(std::string& text, Nanos time) {
  std::array<char, kMaxNumberBytes> digits{};
  text.append(digits.data(), write_micros(digits.data(), time));
}

// With its default allocator, RapidJSON would write through a null pointer when memory runs out.
struct JsonAllocator : rapidjson::CrtAllocator {
  void* Realloc(void* block, size_t old_bytes, size_t bytes) {
    void* moved = CrtAllocator::Realloc(block, old_bytes, bytes);
    if (moved == nullptr && bytes != 0) throw std::bad_alloc();
    return moved;
  }
};

// Writes C++ values by their type. An empty optional is null, and a time is in microseconds.
class Json {
 public:
  void value(std::string_view text) {
    writer_.String(text.empty() ? "" : text.data(), static_cast<unsigned>(text.size()));
  }
  void value(const char* text) { value(std::string_view(text)); }
  void value(std::nullopt_t /*unused*/) { writer_.Null(); }
  void value(Nanos time) {
    std::string text;
    append_micros(text, time);
    writer_.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }
  template <typename Number>
  requires std::is_arithmetic_v<Number>
  void value(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
      writer_.Bool(number);
    } else if constexpr (std::is_integral_v<Number>) {
      writer_.Int64(static_cast<int64_t>(number));
    } else {
      std::isfinite(number) ? writer_.Double(number) : writer_.Null();
    }
  }
  template <typename T>
  void value(const std::optional<T>& maybe) {
    maybe ? value(*maybe) : value(std::nullopt);
  }
  template <typename T>
  void value(const std::vector<T>& list) {
    writer_.StartArray();
    for (const T& item : list) value(item);
    writer_.EndArray();
  }

  void key(std::string_view name) { value(name); }
  template <typename T>
  void field(std::string_view name, const T& content) {
    key(name);
    value(content);
  }
  template <typename Body>
  void object(Body body) {
    writer_.StartObject();
    body();
    writer_.EndObject();
  }
  template <typename Body>
  void array(Body body) {
    writer_.StartArray();
    body();
    writer_.EndArray();
  }
  template <typename Body>
  void array(std::string_view name, Body body) {
    key(name);
    array(body);
  }

  [[nodiscard]] std::string text() const { return {buffer_.GetString(), buffer_.GetSize()}; }
  // Returns the text so far and forgets it, so that a long document can be written in pieces.
  std::string take_text() {
    std::string taken = text();
    buffer_.Clear();
    return taken;
  }

 private:
  using Buffer = rapidjson::GenericStringBuffer<rapidjson::UTF8<>, JsonAllocator>;

  Buffer buffer_;
  rapidjson::Writer<Buffer, rapidjson::UTF8<>, rapidjson::UTF8<>, JsonAllocator> writer_{buffer_};
};

inline std::string json_string(std::string_view text) {
  Json json;
  json.value(text);
  return json.text();
}

}  // namespace torchprof
