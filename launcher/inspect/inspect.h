// torchprof list, top, events and why
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace torchprof {

enum class Question : uint8_t { kList, kTop, kEvents, kWhy };

// As typed. Empty if not given.
struct InspectOptions {
  std::vector<std::string> paths;
  std::string steps;
  std::string window;
  std::string ranks;
  std::string limit;
  std::string format;
  std::string output;
  std::string table;
  std::string by;
  std::string sort;
  std::string kind;
  std::string name;  // for `why`, it may be an id
  bool short_names = false;
};

// Returns the exit status: 1 if nothing matched.
int inspect(Question question, InspectOptions options);

}  // namespace torchprof
