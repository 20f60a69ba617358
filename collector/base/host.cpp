#include "collector/base/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "collector/base/environment.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

// Uses /proc/self for this process, which is correct even if /proc belongs to another pid namespace.
std::string read_process_file(pid_t pid, const char* name) {
  return read_small_file("/proc/" + (pid == getpid() ? "self" : std::to_string(pid)) + "/" + name);
}

}  // namespace

std::string read_small_file(const std::string& path, size_t max_bytes) {
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; text.size() < max_bytes && (size = read(file, block.data(), block.size())) > 0;) {
    text.append(block.data(), static_cast<size_t>(size));
  }
  close(file);
  return text;
}

int write_small_file(const std::string& path, const std::string& text) {
  if (text.size() > file_size_limit()) return EFBIG;
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
  if (file < 0) return errno;
  const ssize_t written = write(file, text.data(), text.size());
  const int error = written < 0 ? errno : static_cast<size_t>(written) < text.size() ? ENOSPC : 0;
  return close(file) != 0 && error == 0 ? errno : error;
}

std::vector<std::string> names_in_folder(const std::string& folder) {
  std::vector<std::string> names;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return names;
  while (const dirent* entry = readdir(listing)) names.emplace_back(entry->d_name);
  closedir(listing);
  std::erase_if(names, [](const std::string& name) { return name == "." || name == ".."; });
  std::sort(names.begin(), names.end());
  return names;
}

int make_folders(const std::string& path) {
  const auto make = [&path] { return mkdir(path.c_str(), 0777) == 0 || errno == EEXIST ? 0 : errno; };
  const std::string parent(folder_of(path));
  int error = make();
  if (error == ENOENT && parent != path && (error = make_folders(parent)) == 0) error = make();
  return error;
}

std::string absolute_path(const std::string& path) {
  std::array<char, PATH_MAX> here{};
  if (path.starts_with('/') || getcwd(here.data(), here.size()) == nullptr) return path;
  const std::string folder = field_text(here);
  return folder + (folder == "/" ? "" : "/") + path;
}

std::string program_path(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  for (const std::string_view folder : split(variable("PATH"), ':')) {
    std::string path = std::string(folder) + "/" + name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return name;
}

uint64_t file_size_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

std::string error_text(int error) {
  std::array<char, 128> space{};
  return strerror_r(error, space.data(), space.size());
}

std::string signal_name(int signal) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL",
                                       "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM"});
  const auto index = static_cast<size_t>(signal - 1);
  return index < kNames.size() ? "SIG" + std::string(kNames[index]) : "signal " + std::to_string(signal);
}

std::string date_for_name(std::chrono::nanoseconds unix_time) {
  using namespace std::chrono;
  const year_month_day date{sys_days(floor<days>(unix_time))};
  const hh_mm_ss time{floor<seconds>(unix_time) % days(1)};
  const auto day = int{date.year()} * 10000U + unsigned{date.month()} * 100 + unsigned{date.day()};
  const auto second = time.hours().count() * 10000 + time.minutes().count() * 100 + time.seconds().count();
  return std::to_string(day) + "-" + std::to_string(1000000 + second).substr(1);
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return file_name_part(system.nodename[0] == '\0' ? "host" : system.nodename);
}

std::string boot_id() { return std::string(trim(read_small_file("/proc/sys/kernel/random/boot_id"))); }

uint64_t pid_scope() {
  struct stat pid_namespace {};
  stat("/proc/self/ns/pid", &pid_namespace);
  return hash_text(host_name() + " " + boot_id(), pid_namespace.st_ino);
}

std::vector<std::string> command_line(pid_t pid) {
  std::string text = read_process_file(pid, "cmdline");
  while (text.ends_with('\0')) text.pop_back();
  if (text.empty()) return {program_invocation_name};
  const auto words = split(text, '\0');
  return {words.begin(), words.end()};
}

ProcessStatus process_status(pid_t pid) { return parse_process_status(read_process_file(pid, "stat")); }

std::vector<pid_t> ancestors(size_t max_count) {
  std::vector<pid_t> found;
  for (pid_t pid = getppid(); pid > 0 && found.size() < max_count; pid = process_status(pid).parent)
    found.push_back(pid);
  return found;
}

bool is_running(pid_t pid, uint64_t birth) {
  const ProcessStatus status = process_status(pid);
  return status.state != 0 && status.state != 'Z' && status.birth == birth;
}

ProcessStatus parse_process_status(std::string_view text) {
  // The program's name may contain spaces, so count the fields from the parenthesis that ends the name.
  const auto fields = split(text.substr(text.rfind(')') + 1), ' ');
  if (fields.size() <= 20 || fields[1].empty()) return {};
  return {fields[1].front(), parse_number<pid_t>(fields[2]).value_or(0),
          parse_number<uint64_t>(fields[20]).value_or(0),
          fields.size() > 37 ? parse_number<int>(fields[37]).value_or(0) : 0};
}

std::string file_name_part(std::string text) {
  for (char& c : text) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (!letter && (c < '0' || c > '9') && c != '.') c = '-';
  }
  return text;
}

}  // namespace torchprof
