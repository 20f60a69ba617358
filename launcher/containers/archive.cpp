#include "launcher/containers/archive.h"

#include <map>
#include <numeric>

#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kMaxExtensionBytes = 1 << 20;
constexpr uint64_t kMaxUnixSeconds = uint64_t{1} << 33;

// The position of a field in a POSIX tar header.
struct Field {
  size_t offset;
  size_t length;
};
constexpr Field kName{0, 100}, kSize{124, 12}, kModified{136, 12}, kChecksum{148, 8}, kTarget{157, 100},
    kMagic{257, 6}, kPrefix{345, 155};
constexpr size_t kTypeOffset = 156;

// Values from the extended headers that precede a member, keyed by their names in the pax format.
using Extensions = std::map<std::string, std::string>;

[[noreturn]] void throw_damaged() { throw BrokenArchive("the archive is damaged"); }

std::string until_zero(std::string_view text) { return std::string(text.substr(0, text.find('\0'))); }

std::string text_in(std::string_view header, Field field) {
  return until_zero(header.substr(field.offset, field.length));
}

// A numeric field is octal text, or big-endian binary if the top bit of its first byte is set.
uint64_t number_in(std::string_view header, Field field) {
  uint64_t number = 0;
  if ((header[field.offset] & 0x80) != 0) {
    for (const char byte : header.substr(field.offset + 1, field.length - 1))
      number = number << 8 | static_cast<uint8_t>(byte);
    return number;
  }
  const std::string digits(trim(text_in(header, field)));
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, number, 8).ptr != end) throw_damaged();
  return number;
}

void verify_checksum(std::string header) {
  const uint64_t stated = number_in(header, kChecksum);
  header.replace(kChecksum.offset, kChecksum.length, kChecksum.length, ' ');
  const auto add = [](uint64_t sum, char byte) { return sum + static_cast<uint8_t>(byte); };
  if (std::accumulate(header.begin(), header.end(), uint64_t{0}, add) != stated) throw_damaged();
}

// Each record is "LENGTH key=value\n".
void add_pax_records(std::string_view records, Extensions& extensions) {
  while (!records.empty()) {
    const size_t space = records.find(' ');
    const size_t length = parse_number<size_t>(records.substr(0, space)).value_or(0);
    const size_t equals = records.substr(0, length).find('=');
    if (length > records.size() || equals == std::string::npos || equals < space) throw_damaged();
    const std::string key(records.substr(space + 1, equals - space - 1));
    if (key == "path" || key == "linkpath" || key == "size")
      extensions[key] = until_zero(records.substr(equals + 1, length - equals - 2));
    records.remove_prefix(length);
  }
}

ArchiveMember member_of(std::string_view header, Extensions extensions) {
  const std::string prefix = text_in(header, kMagic) == "ustar" ? text_in(header, kPrefix) : "";
  extensions.try_emplace("path", (prefix.empty() ? "" : prefix + "/") + text_in(header, kName));
  extensions.try_emplace("linkpath", text_in(header, kTarget));
  const uint64_t size_in_header = number_in(header, kSize);
  const auto size = extensions.contains("size") ? parse_number<uint64_t>(extensions["size"]) : size_in_header;
  if (!size) throw_damaged();
  const char type = header[kTypeOffset];
  using enum ArchiveMember::Kind;
  return {.name = extensions["path"],
          .kind = type == '0' || type == '\0' ? kFile
                  : type == '5'               ? kFolder
                  : type == '2'               ? kLink
                                              : kOther,
          .target = extensions["linkpath"],
          .size = type >= '1' && type <= '6' ? 0 : *size,
          .modified = std::chrono::seconds(std::min(number_in(header, kModified), kMaxUnixSeconds))};
}

}  // namespace

std::optional<ArchiveMember> Archive::next() {
  Extensions extensions;
  while (true) {
    read([](std::string_view) {});
    stream_.read(std::exchange(padding_, 0));
    const std::string header = stream_.read(kBlock);
    if (header.find_first_not_of('\0') == std::string::npos) {
      stream_.read(kMaxExtensionBytes);  // drains the final zeros, so that the engine's client can exit
      return std::nullopt;
    }
    if (header.size() < kBlock) throw BrokenArchive("the archive is cut short");
    verify_checksum(header);
    const char type = header[kTypeOffset];
    if (type != 'x' && type != 'L' && type != 'K') {
      ArchiveMember member = member_of(header, extensions);
      begin_member(member.size);
      return member;
    }
    begin_member(number_in(header, kSize));
    if (type == 'x') {
      add_pax_records(text(kMaxExtensionBytes), extensions);
    } else {
      extensions[type == 'L' ? "path" : "linkpath"] = until_zero(text(kMaxExtensionBytes));
    }
  }
}

void Archive::begin_member(uint64_t size) {
  unread_ = size;
  padding_ = (kBlock - size % kBlock) % kBlock;
}

void Archive::read(const std::function<void(std::string_view)>& take) {
  while (unread_ > 0) {
    const std::string piece = stream_.read(std::min<uint64_t>(unread_, 1 << 20));
    if (piece.empty()) throw BrokenArchive("the archive is cut short");
    unread_ -= piece.size();
    take(piece);
  }
}

std::string Archive::text(size_t limit) {
  if (unread_ > limit) throw BrokenArchive("a member of the archive is too long");
  std::string all;
  read([&](std::string_view piece) { all += piece; });
  return all;
}

}  // namespace torchprof
