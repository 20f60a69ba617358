// What the operating system says about this host and its processes. Nothing here keeps a descriptor open.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace torchprof {

// Empty if the file cannot be read.
std::string read_small_file(const std::string& path);
// Returns 0 or an errno.
int write_small_file(const std::string& path, const std::string& text);
std::vector<std::string> names_in_folder(const std::string& folder);
// As `mkdir -p`. Returns 0 or an errno.
int make_folders(const std::string& path);
std::string absolute_path(const std::string& path);
// Where the PATH has this program; the name itself if it has a '/', or is not found.
std::string program_path(const std::string& name);
// Going past this would get the process a SIGXFSZ.
uint64_t file_size_limit();
std::string error_text(int error);
std::string signal_name(int signal);

// As 20261225-081907, in UTC: asking for the local time would make libc settle on a time zone before the
// program has chosen one.
std::string date_for_name(std::chrono::nanoseconds unix_time);

// Safe in a file name.
std::string host_name();
std::string boot_id();
// The same in two processes only if they have one host name, and a pid means the same to both.
uint64_t pid_scope();
std::vector<std::string> command_line(pid_t pid);

struct ProcessStatus {
  char state = 0;  // such as 'R' for running, or 'Z' for ended
  pid_t parent = 0;
  uint64_t birth = 0;  // tells apart processes that got the same pid; survives exec
};
ProcessStatus process_status(pid_t pid);
// This process's parent, its parent and so on, up to `max_count` of them.
std::vector<pid_t> ancestors(size_t max_count);
// Whether the process that was born then still runs under that pid.
bool is_running(pid_t pid, uint64_t birth);
// From the text of a process's or a thread's stat file. All zeros if it is no such text.
ProcessStatus parse_process_status(std::string_view text);

// Keeps only letters, digits, '.' and '-'.
std::string file_name_part(std::string text);

}  // namespace torchprof
