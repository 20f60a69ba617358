#include "report/read/recording/recorded_stacks.h"

#include <fmt/core.h>

#include "report/io/readable.h"
#include "report/model/users_code.h"
#include "report/prepare/module_nesting.h"
#include "report/symbolize/copied_files.h"
#include "report/symbolize/symbols.h"

namespace torchprof {
namespace {

constexpr size_t kMaxFrames = 10'000;
constexpr size_t kMaxNativeFiles = 200;  // addr2line runs once for each

struct Depth {
  size_t frames = 0;
  size_t modules = 0;
};

std::string_view text_of(const Recording& recording, NameId id) {
  const auto found = recording.names.find(id);
  return found == recording.names.end() ? std::string_view() : found->second.text;
}

// A notebook's cell is named by its number. Its source is kept where the report looks for quotes.
std::string name_of_file(const Recording& recording, std::string_view file, KeptQuotes* kept) {
  const auto cell = recording.cells.find(std::string(file));
  if (cell == recording.cells.end()) return short_name(file);
  std::string name = short_name("<cell " + cell->second.number + ">");
  if (kept != nullptr) kept->keep(name, KeptQuotes::kWholeFile, {valid_utf8(cell->second.source)});
  return name;
}

// Relies on a module's record coming after its parent's record.
std::map<ModuleId, ModuleIndex> add_modules(const Recording& recording, Stacks& stacks, bool& too_deep) {
  std::map<ModuleId, ModuleIndex> indices;
  std::map<ModuleId, size_t> depths;
  for (const auto& [id, record] : recording.modules) {
    const ModuleId outer{record.head.value};
    if ((depths[id] = depths[outer] + 1) > kMaxModuleDepth) {
      indices[id] = indices[outer];
      too_deep = true;
      continue;
    }
    const std::string attribute = short_name(text_of(recording, record.attribute));
    indices[id] = add_module(stacks, indices[outer], attribute, short_name(text_of(recording, record.type)));
  }
  return indices;
}

std::map<NameId, Symbols> look_up_native_frames(const Recording& recording, std::vector<std::string>& notices,
                                                KeptQuotes* kept) {
  std::map<NameId, std::set<uint64_t>> addresses;
  for (const auto& [id, frame] : recording.frames) {
    if ((frame.head.flags & kNativeFrame) != 0 &&
        (addresses.size() < kMaxNativeFiles || addresses.contains(frame.file)))
      addresses[frame.file].insert(frame.address);
  }
  const std::string copies = copies_of_run(recording.info.path.parent_path().parent_path());
  std::map<NameId, Symbols> symbols;
  for (const auto& [file, wanted] : addresses)
    symbols[file] =
        look_up_symbols(std::string(text_of(recording, file).substr(0, kMaxShortNameLength)), wanted,
                        recording.info.header.first_anchor.unix_time, notices, copies, kept);
  return symbols;
}

// multiprocessing starts a process with `python -c`. That one-line program is not the user's.
bool is_started_by_multiprocessing(const Stacks& stacks, StackIndex caller, FrameIndex frame) {
  return stacks[caller].caller == StackIndex::kNone && stacks[stacks[caller].frame].file == "<string>" &&
         (stacks[frame].file.ends_with("/multiprocessing/spawn.py") ||
          stacks[frame].file.ends_with("/multiprocessing/forkserver.py"));
}

}  // namespace

StackIndices::StackIndices(const Recording& recording, Stacks& stacks, std::vector<std::string>& notices,
                           KeptQuotes* kept) {
  bool modules_cut = false;
  bool stacks_cut = false;
  std::map<ModuleId, ModuleIndex> modules = add_modules(recording, stacks, modules_cut);
  std::map<NameId, Symbols> symbols = look_up_native_frames(recording, notices, kept);
  std::map<std::tuple<NameId, NameId, uint32_t>, FrameIndex> python_frames;
  std::unordered_map<StackId, Depth> depths;
  for (const auto& [id, record] : recording.frames) {
    StackIndex stack = (*this)[record.caller];
    if (stack == StackIndex::kNone && record.caller != StackId::kNone) continue;
    const bool native = (record.head.flags & kNativeFrame) != 0;
    const Depth depth =
        depths[id] = {depths[record.caller].frames + 1,
                      depths[record.caller].modules + (record.module != ModuleId::kNone ? 1 : 0)};
    // Drop the whole stack: keeping only its outer frames would attribute time to the wrong line.
    if (depth.frames > kMaxFrames || depth.modules > kMaxModuleDepth ||
        (native && !symbols.contains(record.file))) {
      stacks_cut = true;
      continue;
    }
    if (native) {
      for (const Frame& frame : symbols[record.file][record.address])
        stack = stacks.intern(Call{stack, stacks.intern(frame)});
    } else {
      FrameIndex& frame = python_frames[{record.file, record.function, record.head.value}];
      if (frame == FrameIndex::kNone) {
        const std::string file = name_of_file(recording, text_of(recording, record.file), kept);
        frame = stacks.intern(Frame{.file = file,
                                    .function = short_name(text_of(recording, record.function)),
                                    .line = static_cast<int>(record.head.value),
                                    .users = is_users_file(file, recording.library_folders),
                                    .package = package_in(file, recording.package_folders)});
      }
      if (is_started_by_multiprocessing(stacks, stack, frame)) stack = StackIndex::kNone;
      stack = stacks.intern(Call{stack, frame, modules[record.module]});
    }
    indices_[id] = stack;
  }
  if (modules_cut) notices.push_back(notice_of_deep_modules());
  if (stacks_cut) {
    notices.push_back(
        fmt::format("Some operators have no line or module: stacks are limited to {} frames, {} module calls "
                    "and {} libraries.",
                    kMaxFrames, kMaxModuleDepth, kMaxNativeFiles));
  }
}

}  // namespace torchprof
