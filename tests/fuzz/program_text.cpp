// Fuzzes the parsers of what a profiled program supplies: Inductor's files, Dynamo's graphs, the names of
// inference servers' ranges, and CPython's line tables. Each parser gets the whole input.
#include "collector/base/text.h"
#include "report/model/batch.h"
#include "report/read/recording/dynamo_graph.h"
#include "report/read/recording/generated_file.h"
#include "shim/python/line_table.h"
#include "tests/fuzz/target.h"

namespace torchprof {
namespace {

void parse(std::string_view input) {
  for (const auto& [line, call] : parse_generated_file(input).calls) {
    for (const std::string& name : call.operators) require(name == valid_utf8(name), "names are valid UTF-8");
  }
  const DynamoGraph graph(input);
  for (const auto& [trace, modules] : graph.modules_by_trace)
    require(any_of(modules).path.size() <= modules.front().path.size(), "a common path is no longer");
  if (const auto batch = batch_named(input)) require(batch->tokens() >= 0, "a batch's size is not negative");
  for (const int minor_version : {10, 11}) {
    require(line_at(input, minor_version, 1, input.size() / 2).value_or(0) >= 0, "a line is not negative");
  }
}

}  // namespace
}  // namespace torchprof

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  torchprof::parse({reinterpret_cast<const char*>(data), size});
  return 0;
}
