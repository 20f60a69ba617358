#include "report/read/chrome/trace_stream.h"

#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <cmath>
#include <utility>

#include "collector/text.h"
#include "report/read/chrome/mended_text.h"

namespace torchprof {
namespace {

constexpr int kMostDepth = 200;  // the parser recurses
// The year 2096, in microseconds. Two such times still add up without overflow.
constexpr int64_t kLatestMicros = 4'000'000'000'000'000;
const Fields::Field kNoField;

// A record is an object in the top-level list, or one that is under a top-level key or in that key's list.
class Flattener : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Flattener> {
 public:
  explicit Flattener(const TraceVisitor& visitor) : visitor_(visitor) {}

  bool Bool(bool value) { return add_value(value ? "true" : "false", Fields::Type::kLiteral); }
  bool RawNumber(const char* text, unsigned length, bool /*copy*/) {
    return add_value({text, length}, Fields::Type::kLiteral);
  }
  bool String(const char* text, unsigned length, bool /*copy*/) {
    const std::string_view value(text, length);
    uint8_t bits = 0;
    for (const char c : value) bits |= static_cast<uint8_t>(c);
    if (bits >= 0x80 && valid_utf8(value) != value) invalid_text = true;
    return add_value(value, Fields::Type::kString);
  }
  bool Key(const char* text, unsigned length, bool /*copy*/) {
    if (depth_ == 1) section_.assign(text, length);
    if (depth_ == filled_depth_) filled_->add({text, length});
    return true;
  }
  bool StartArray() {
    if (depth_ == 0) section_ = "traceEvents";
    if (depth_ <= 1 && section_ == "traceEvents") has_event_list = true;
    if (depth_ > filled_depth_) {
      add_value("[", Fields::Type::kList);
      list_is_new_ = true;
    }
    return ++depth_ < kMostDepth;
  }
  bool EndArray(unsigned /*count*/) {
    list_is_new_ = false;
    if (--depth_ > filled_depth_ && wants_values()) {
      Fields::Field& field = filled_->last();
      field.text += ']';
      if (!field.ends.empty()) field.ends.back() = field.text.size();
    }
    return true;
  }
  bool StartObject() {
    ++depth_;
    if (depth_ == 1) {
      fill(top_);
    } else if (record_depth_ == 0 && depth_ <= 3) {
      record_depth_ = depth_;
      args_.clear();
      fill(record_);
    } else if (filled_ == &record_ && depth_ == record_depth_ + 1 && record_.last().key == "args") {
      fill(args_);
    }
    return depth_ < kMostDepth;
  }
  bool EndObject(unsigned /*count*/) {
    if (depth_ == record_depth_) {
      section_ == "traceEvents" ? visitor_.event(record_, args_) : visitor_.metadata(section_, record_);
      record_depth_ = 0;
      filled_ = &top_;
      filled_depth_ = 1;
    } else if (depth_ == filled_depth_ && filled_ == &args_) {
      filled_ = &record_;
      filled_depth_ = record_depth_;
    }
    --depth_;
    return true;
  }

  void finish() const { visitor_.metadata("", top_); }

  bool has_event_list = false;
  bool invalid_text = false;

 private:
  void fill(Fields& fields) {
    fields.clear();
    filled_ = &fields;
    filled_depth_ = depth_;
  }

  [[nodiscard]] bool wants_values() const {
    return !filled_->all().empty() && (filled_ != &top_ || depth_ <= 1);
  }

  bool add_value(std::string_view text, Fields::Type type) {
    const bool first_of_inner_list = std::exchange(list_is_new_, false);
    if (!wants_values()) return true;
    Fields::Field& field = filled_->last();
    if (field.type == Fields::Type::kList && !first_of_inner_list) field.text += ',';
    field.text += text;
    if (depth_ == filled_depth_ + 1) field.ends.push_back(field.text.size());
    field.type = depth_ == filled_depth_ ? type : Fields::Type::kList;
    return true;
  }

  const TraceVisitor& visitor_;
  std::string section_;
  Fields top_;
  Fields record_;
  Fields args_;
  Fields* filled_ = &top_;
  int filled_depth_ = 1;
  int record_depth_ = 0;  // 0 outside one
  int depth_ = 0;
  bool list_is_new_ = false;
};

TraceFaults parse(const std::filesystem::path& path, const TraceVisitor& visitor) {
  MendedText text(path);
  while (text.Peek() == ' ') text.Take();
  if (text.Peek() == 0) throw std::runtime_error("it is empty");
  if (text.Peek() != '{' && text.Peek() != '[') throw NotATrace("it is not JSON, plain or gzipped");
  Flattener flattener(visitor);
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseTrailingCommasFlag>(
          text, flattener);
  const bool ran_out = result.IsError() && text.Peek() == 0;
  if (result.Code() == rapidjson::kParseErrorTermination)
    throw std::runtime_error("its JSON nests too deeply");
  if (result.IsError() && !ran_out) {
    std::string cause = rapidjson::GetParseError_En(result.Code());
    cause.pop_back();
    throw std::runtime_error(fmt::format("its JSON is invalid near byte {}: {}", result.Offset(), cause));
  }
  if (!flattener.has_event_list && ran_out)
    throw std::runtime_error("it is cut short before its first event");
  if (!flattener.has_event_list) throw NotATrace("it is JSON, but has no traceEvents list");
  flattener.finish();
  return {text.mended() || flattener.invalid_text, ran_out || text.gzip_cut_short()};
}

}  // namespace

void Fields::add(std::string_view key) {
  if (used_++ == fields_.size()) fields_.emplace_back();
  last().key = key;
  last().text.clear();
  last().ends.clear();
  last().type = Type::kLiteral;
}

const Fields::Field& Fields::field(std::string_view key) const {
  for (const Field& each : all()) {
    if (each.key == key) return each;
  }
  return kNoField;
}

std::optional<int64_t> Fields::integer(std::string_view key) const {
  const std::string_view digits = text(key);
  if (const auto whole = parse_number<int64_t>(digits); whole || digits.empty()) return whole;
  const std::optional<double> value = parse_number<double>(digits);
  return value && std::abs(*value) < 9e18 ? std::optional(static_cast<int64_t>(*value)) : std::nullopt;
}

std::optional<Nanos> Fields::time(std::string_view key) const {
  const std::string_view digits = text(key);
  const size_t point = std::min(digits.find('.'), digits.size());
  const std::optional<int64_t> whole = parse_number<int64_t>(digits.substr(0, point));
  const std::string_view decimals = digits.substr(std::min(point + 1, digits.size()));
  if (whole && digits[0] != '-' && *whole < kLatestMicros &&
      std::ranges::all_of(decimals, [](char c) { return c >= '0' && c <= '9'; })) {
    int64_t nanos = *whole;
    for (size_t i = 0; i < 3; ++i) nanos = nanos * 10 + (i < decimals.size() ? decimals[i] - '0' : 0);
    return Nanos(nanos + (decimals.size() > 3 && decimals[3] >= '5' ? 1 : 0));
  }
  const std::optional<double> micros = parse_number<double>(digits);
  if (!micros || !(std::abs(*micros) < static_cast<double>(kLatestMicros))) return std::nullopt;
  return Nanos(std::llround(static_cast<long double>(*micros) * 1000));
}

TraceFaults stream_trace(const std::filesystem::path& path, const TraceVisitor& visitor) {
  try {
    return parse(path, visitor);
  } catch (const NotATrace& cause) {
    throw NotATrace(fmt::format("{} is not a trace: {}", path.string(), cause.what()));
  } catch (const std::runtime_error& cause) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path.string(), cause.what()));
  }
}

}  // namespace torchprof
