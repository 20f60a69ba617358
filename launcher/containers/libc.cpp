#include "launcher/containers/libc.h"

#include <elf.h>
#include <fmt/format.h>

#include "collector/base/processor.h"
#include "collector/base/text.h"
#include "collector/reader/open_file.h"
#include "launcher/containers/fetch.h"

namespace torchprof {
namespace {

constexpr size_t kMaxLibcBytes = 64 << 20;
constexpr auto kLibcFolders = std::to_array<std::string_view>(
    {"/usr/lib/{}-linux-gnu", "/lib/{}-linux-gnu", "/usr/lib64", "/lib64", "/usr/lib", "/lib"});

// Returns the highest number that follows any occurrence of `prefix` in `file`, or 0.
int highest_number(std::string_view file, std::string_view prefix) {
  int highest = 0;
  for (size_t at = 0; (at = file.find(prefix, at)) != std::string::npos;) {
    at += prefix.size();
    int number = 0;
    std::from_chars(file.data() + at, file.data() + file.size(), number);
    highest = std::max(highest, number);
  }
  return highest;
}

bool is_for_this_processor(std::string_view file) {
  Elf64_Ehdr header{};
  std::memcpy(&header, file.data(), std::min(file.size(), sizeof header));
  return file.starts_with(ELFMAG) && header.e_machine == kElfMachine;
}

// Returns the string table that names the symbol versions that `library` needs. Searching the whole file
// would also find the versions that an executable embedded in the library needs.
std::string version_names(const std::string& library) {
  const OpenFile file(library, O_RDONLY);
  Elf64_Ehdr header{};
  file.read_at(0, &header, sizeof header);
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  file.read_at(header.e_shoff, sections.data(), sections.size() * sizeof(Elf64_Shdr));
  const auto needs = std::ranges::find(sections, SHT_GNU_verneed, &Elf64_Shdr::sh_type);
  if (needs == sections.end()) throw std::runtime_error(library + " does not say which glibc it needs");
  const Elf64_Shdr& table = sections.at(needs->sh_link);
  std::string names(table.sh_size, '\0');
  file.read_at(table.sh_offset, names.data(), names.size());
  return names;
}

}  // namespace

std::string libc_problem(const Container& container, const std::string& library) {
  const int needed = highest_number(version_names(library), "GLIBC_2.");
  const std::string need = fmt::format(", and this build of torchprof needs glibc 2.{} or later", needed);
  for (const std::string_view folder : kLibcFolders) {
    int found = 0;
    visit_file(container, fmt::format(fmt::runtime(folder), kProcessor) + "/libc.so.6",
               [&](const ArchiveMember&, Archive& archive) {
                 const std::string libc = archive.text(kMaxLibcBytes);
                 if (is_for_this_processor(libc)) found = highest_number(libc, " release version 2.");
               });
    if (found > 0) return found >= needed ? "" : fmt::format("has glibc 2.{}{}", found, need);
  }
  bool musl = false;
  visit_file(container, fmt::format("/lib/ld-musl-{}.so.1", kProcessor),
             [&](const ArchiveMember&, Archive&) { musl = true; });
  return (musl ? "has musl as its libc" : fmt::format("has no glibc for {}", kProcessor)) + need;
}

}  // namespace torchprof
