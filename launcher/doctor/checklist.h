// The output of `torchprof doctor`: one line for each check as it finishes, and a fix under each failure.
#pragma once

#include <fmt/format.h>

#include <cstdio>

#include "collector/base/text.h"

namespace torchprof {

class Checklist {
 public:
  void pass(std::string_view topic, std::string_view fact) const { print("ok", topic, fact, ""); }
  // Reports a limitation that may not matter to this user.
  void note(std::string_view topic, std::string_view fact, std::string_view remedy = "") const {
    print("note", topic, fact, remedy);
  }
  void fail(std::string_view topic, std::string_view fact, std::string_view remedy) {
    ++failures_;
    print("FAIL", topic, fact, remedy);
  }
  [[nodiscard]] int failures() const { return failures_; }

 private:
  static void print(std::string_view verdict, std::string_view topic, std::string_view fact,
                    std::string_view remedy) {
    std::string text = fmt::format("{:<6}{:<15}{}\n", verdict, topic, printable(fact));
    if (!remedy.empty()) text += fmt::format("{:<21}fix: {}\n", "", printable(remedy));
    fputs(text.c_str(), stdout);
    fflush(stdout);
  }

  int failures_ = 0;
};

}  // namespace torchprof
