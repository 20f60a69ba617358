// Queries about files, this host and its processes. No function here keeps a file descriptor open.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace torchprof {

// Returns about the first `max_bytes`, or nothing if the file cannot be read.
std::string read_small_file(const std::string& path, size_t max_bytes = 1 << 20);
int write_small_file(const std::string& path, const std::string& text);  // returns 0 or an errno
std::vector<std::string> names_in_folder(const std::string& folder);
int make_folders(const std::string& path);  // like `mkdir -p`; returns 0 or an errno
std::string absolute_path(const std::string& path);
// Searches PATH for the program. Returns `name` unchanged if it contains a '/' or is not found.
std::string program_path(const std::string& name);
uint64_t file_size_limit();  // RLIMIT_FSIZE: writing past this size raises SIGXFSZ
std::string error_text(int error);
std::string signal_name(int signal);

// Formats a time like 20261225-081907. Uses UTC, because asking for local time would make libc cache a time
// zone before the program has set its own.
std::string date_for_name(std::chrono::nanoseconds unix_time);

std::string host_name();  // sanitised for use in a file name
std::string boot_id();
// A hash that two processes share only if they have the same host name, boot and pid namespace.
uint64_t pid_scope();
std::vector<std::string> command_line(pid_t pid);

struct ProcessStatus {
  char state = 0;  // such as 'R' for running, or 'Z' for zombie
  pid_t parent = 0;
  uint64_t birth = 0;  // start time, which distinguishes processes that reuse a pid; survives exec
  int core = 0;        // where it last ran
};
ProcessStatus process_status(pid_t pid);
// Returns the pids of up to `max_count` ancestors of this process, starting with its parent.
std::vector<pid_t> ancestors(size_t max_count);
// Whether `pid` still belongs to a live process whose start time is `birth`.
bool is_running(pid_t pid, uint64_t birth);
// Parses the /proc stat file of a process or a thread. Returns all zeros if the text is malformed.
ProcessStatus parse_process_status(std::string_view text);

std::string file_name_part(std::string text);  // keeps letters, digits and '.'; the rest become '-'

}  // namespace torchprof
