// Stores values as bytes, for a cache that only the same build reads back. A struct is stored as the members
// that its specialisation of kStoredMembers lists.
#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

template <typename Struct>
inline constexpr std::tuple<> kStoredMembers{};

struct DamagedArchive : std::runtime_error {
  DamagedArchive() : std::runtime_error("a cached file is damaged") {}
};

// Both directions share one description of each type.
template <bool kReads>
class Archive {
 public:
  using Bytes = std::conditional_t<kReads, std::string_view, std::string>;
  explicit Archive(Bytes bytes = {}) : bytes_(std::move(bytes)) {}
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }

  template <typename T>
  void pass(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      uint8_t byte = value ? 1 : 0;
      pass(byte);
      value = byte != 0;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Nanos>) {
      copy(&value, sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value.resize(pass_count(value.size()));
      copy(value.data(), value.size());
    } else if constexpr (requires { value.has_value(); }) {
      if (pass_presence(value.has_value())) pass(value ? *value : value.emplace());
    } else if constexpr (requires { value.use_count(); }) {
      if (value == nullptr) value = std::make_shared<typename T::element_type>();
      pass(*value);
    } else if constexpr (requires { value.first; }) {
      pass(value.first);
      pass(value.second);
    } else if constexpr (requires { value.begin(); }) {
      pass_items(value);
    } else {
      static_assert(std::tuple_size_v<decltype(kStoredMembers<T>)> > 0);
      std::apply([&](auto... members) { (pass(value.*members), ...); }, kStoredMembers<T>);
    }
  }

 private:
  void copy(void* value, size_t size) {
    if constexpr (kReads) {
      if (size > bytes_.size()) throw DamagedArchive();
      if (size > 0) std::memcpy(value, bytes_.data(), size);
      bytes_.remove_prefix(size);
    } else {
      bytes_.append(static_cast<const char*>(value), size);
    }
  }

  bool pass_presence(bool present) {
    pass(present);
    return present;
  }

  size_t pass_count(size_t count) {
    pass(count);
    if (kReads && count > bytes_.size()) throw DamagedArchive();
    return count;
  }

  template <typename Items>
  void pass_items(Items& items) {
    if constexpr (requires { typename Items::mapped_type; }) {
      std::vector<std::pair<typename Items::key_type, typename Items::mapped_type>> entries(items.begin(),
                                                                                            items.end());
      pass_items(entries);
      if constexpr (kReads) items = {std::move_iterator(entries.begin()), std::move_iterator(entries.end())};
    } else if constexpr (requires { typename Items::key_type; }) {
      std::vector<typename Items::key_type> keys(items.begin(), items.end());
      pass_items(keys);
      items = {keys.begin(), keys.end()};
    } else {
      if constexpr (requires { items.resize(0); }) items.resize(pass_count(items.size()));
      for (auto& item : items) pass(item);
    }
  }

  Bytes bytes_;
};

// Also covers this program's own file, so that no other build's archive is accepted.
uint64_t checksum_of_archive(std::string_view contents);

// `value` keeps its contents.
template <typename T>
std::string to_archive(T& value) {
  Archive<false> contents;
  contents.pass(value);
  uint64_t checksum = checksum_of_archive(contents.bytes());
  Archive<false> start;
  start.pass(checksum);
  return start.bytes() + contents.bytes();
}

// Returns nullopt if the bytes are damaged, or another build wrote them.
template <typename T>
std::optional<T> from_archive(std::string_view bytes) {
  try {
    Archive<true> archive(bytes);
    uint64_t checksum = 0;
    archive.pass(checksum);
    if (checksum != checksum_of_archive(archive.bytes())) return std::nullopt;
    T value;
    archive.pass(value);
    return value;
  } catch (const DamagedArchive&) {
    return std::nullopt;
  }
}

}  // namespace torchprof
