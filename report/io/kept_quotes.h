// The source lines and C++ symbols that a run's report has quoted. They are kept in the run's folder, so that
// the report can be made again on another machine, or after the files have changed. Safe on any thread.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace torchprof {

class KeptQuotes {
 public:
  using Texts = std::vector<std::string>;
  static constexpr const char* kWholeFile = "all";  // the place of a file that exists only in the recording

  explicit KeptQuotes(std::filesystem::path file);  // a missing or damaged file holds no quotes

  // `place` says which part of `file` is meant, such as a line. All text must be valid UTF-8.
  std::optional<Texts> find(const std::string& file, const std::string& place);
  void keep(const std::string& file, const std::string& place, const Texts& texts);
  void save();  // a failure only loses the new quotes

 private:
  std::filesystem::path path_;
  std::mutex mutex_;
  std::map<std::string, std::map<std::string, Texts>> files_;
  bool changed_ = false;
};

}  // namespace torchprof
