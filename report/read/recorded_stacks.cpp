#include "report/read/recorded_stacks.h"

#include "collector/text.h"
#include "report/read/copied_files.h"
#include "report/read/symbols.h"
#include "report/users_code.h"

namespace torchprof {
namespace {

std::string text_of(const Recording& recording, NameId id) {
  const auto found = recording.names.find(id);
  return found == recording.names.end() ? "" : found->second.text;
}

// A record comes after the one that it refers to.
std::map<ModuleId, ModuleIndex> add_modules(const Recording& recording, Stacks& stacks) {
  std::map<ModuleId, ModuleIndex> indices;
  for (const auto& [id, record] : recording.modules) {
    const std::string attribute = valid_utf8(text_of(recording, record.attribute));
    Module module{indices[ModuleId{record.head.value}], attribute, "",
                  valid_utf8(text_of(recording, record.type))};
    if (module.parent != ModuleIndex::kNone) {
      const Module& parent = stacks[module.parent];
      module.model = parent.model;
      module.path = parent.parent == ModuleIndex::kNone ? attribute : parent.path + "." + attribute;
    }
    indices[id] = stacks.intern(std::move(module));
  }
  return indices;
}

std::map<NameId, Symbols> look_up_native_frames(const Recording& recording,
                                                std::vector<std::string>& notices) {
  std::map<NameId, std::set<uint64_t>> addresses;
  for (const auto& [id, frame] : recording.frames) {
    if ((frame.head.flags & kNativeFrame) != 0) addresses[frame.file].insert(frame.address);
  }
  const std::string copies = copies_of_run(recording.info.path.parent_path().parent_path());
  std::map<NameId, Symbols> symbols;
  for (const auto& [file, wanted] : addresses)
    symbols[file] = look_up_symbols(text_of(recording, file), wanted,
                                    recording.info.header.first_anchor.unix_time, notices, copies);
  return symbols;
}

}  // namespace

StackIndices::StackIndices(const Recording& recording, Profile& profile) {
  Stacks& stacks = profile.stacks;
  std::map<ModuleId, ModuleIndex> modules = add_modules(recording, stacks);
  std::map<NameId, Symbols> symbols = look_up_native_frames(recording, profile.notices);
  std::map<std::tuple<NameId, NameId, uint32_t>, FrameIndex> python_frames;
  for (const auto& [id, record] : recording.frames) {
    StackIndex stack = (*this)[record.caller];
    if (stack == StackIndex::kNone && record.caller != StackId::kNone) continue;
    if ((record.head.flags & kNativeFrame) != 0) {
      for (const Frame& frame : symbols[record.file][record.address])
        stack = stacks.intern(Call{stack, stacks.intern(frame)});
    } else {
      FrameIndex& frame = python_frames[{record.file, record.function, record.head.value}];
      if (frame == FrameIndex::kNone) {
        const std::string file = text_of(recording, record.file);
        frame = stacks.intern(Frame{.file = valid_utf8(file),
                                    .function = valid_utf8(text_of(recording, record.function)),
                                    .line = static_cast<int>(record.head.value),
                                    .users = is_users_file(file, recording.library_folders)});
      }
      stack = stacks.intern(Call{stack, frame, modules[record.module]});
    }
    indices_[id] = stack;
  }
}

}  // namespace torchprof
