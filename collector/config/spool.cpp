#include "collector/config/spool.h"

#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr auto kRemoteFileSystems = std::to_array<uint32_t>({
    0x00006969,  // NFS
    0x0000517b,  // SMB
    0xff534d42,  // CIFS
    0xfe534d42,  // SMB2
    0x65735546,  // FUSE: object stores, sshfs, virtiofs
    0x01021997,  // 9p
    0x0bd00bd0,  // Lustre
    0x47504653,  // GPFS
    0x00c36400,  // Ceph
    0x19830326,  // BeeGFS
    0x18031977,  // WekaFS
    0xaad7aaea,  // PanFS
    0x20030528,  // OrangeFS
    0x5346414f,  // OpenAFS
    0x6b414653,  // kAFS
    0x01161970,  // GFS2
    0x7461636f,  // OCFS2
});

bool is_local(const std::string& folder) {
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 &&
         std::ranges::count(kRemoteFileSystems, static_cast<uint32_t>(system.f_type)) == 0;
}

}  // namespace

std::vector<std::string> spool_candidates(const Run& run) {
  if (!run.spool.empty()) return {spool_in(run.spool, run.folder)};
  std::vector<std::string> candidates;
  if (is_local(run.folder)) candidates.push_back(recording_folder(run.folder));
  for (const std::string& scratch :
       {std::string(variable("TMPDIR")), std::string("/tmp"), std::string("/dev/shm")}) {
    if (scratch.starts_with('/') && is_local(scratch)) candidates.push_back(spool_in(scratch, run.folder));
  }
  return candidates;
}

int prepare_spool(const Run& run, const std::string& candidate) {
  if (candidate == recording_folder(run.folder)) return 0;
  if (const int error = make_folders(std::string(folder_of(candidate)))) return error;
  if (mkdir(candidate.c_str(), 0700) != 0 && errno != EEXIST) return errno;
  // Check the owner, because any user can create a folder of this name in /tmp.
  struct stat made {};
  if (lstat(candidate.c_str(), &made) != 0 || !S_ISDIR(made.st_mode) || made.st_uid != geteuid())
    return EACCES;
  // The link is a plain file, because mounted object stores do not support symbolic links.
  const std::string link = spool_link(run.folder);
  if (read_small_file(link) == candidate) return 0;
  return write_small_file(link, candidate);
}

std::string spool_in(std::string_view scratch, const std::string& run_folder) {
  return path_in(scratch,
                 "torchprof-" + std::to_string(geteuid()) + "-" + hexadecimal(hash_text(run_folder)));
}

std::string spool_link(const std::string& run_folder) {
  return recording_folder(run_folder) + "/" + host_name() + std::string(kSpoolSuffix);
}

}  // namespace torchprof
