// Reads an operator's inputs from its event's arguments.
#pragma once

#include <unordered_map>

#include "report/model/inputs.h"
#include "report/read/trace/fields.h"

namespace torchprof {

class InputImporter {
 public:
  explicit InputImporter(InternTable<Inputs, InputsIndex>& table) : table_(table) {}
  InputsIndex read(const Fields& args);

 private:
  InternTable<Inputs, InputsIndex>& table_;
  std::unordered_map<std::string, InputsIndex> known_;  // by the arguments' text
  std::string key_;
};

}  // namespace torchprof
