// A main() for builds without libFuzzer. It runs the fuzz target once on each file in a folder.
#include <dirent.h>

#include <string>
#include <vector>

#include "tests/fuzz/target.h"

int main(int count, char** arguments) {
  using torchprof::require;
  DIR* folder = count == 2 ? opendir(arguments[1]) : nullptr;
  require(folder != nullptr, "the one argument is a folder of inputs");
  int replayed = 0;
  while (const dirent* entry = readdir(folder)) {
    if (entry->d_name[0] == '.') continue;
    std::fprintf(stderr, "%s\n", entry->d_name);
    FILE* file = std::fopen((std::string(arguments[1]) + "/" + entry->d_name).c_str(), "rb");
    require(file != nullptr, "each input can be read");
    std::vector<uint8_t> input;
    for (int byte = 0; (byte = std::fgetc(file)) != EOF;) input.push_back(static_cast<uint8_t>(byte));
    std::fclose(file);
    LLVMFuzzerTestOneInput(input.data(), input.size());
    ++replayed;
  }
  closedir(folder);
  require(replayed > 0, "there is an input");
}
