#include "launcher/supervise/report_process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/base/environment.h"
#include "collector/config/destination.h"
#include "collector/config/renderer_protocol.h"
#include "launcher/cli/messages.h"
#include "report/io/subprocess.h"

namespace torchprof {

int ReportCommand::execute(const char* trigger_flag) const {
  set_variable("LD_PRELOAD", "");
  const std::string publish(kPublishAsInherited);
  execl(renderer.c_str(), "torchprof", "report", trigger_flag, run_folder.c_str(),
        publishes ? publish.c_str() : nullptr, nullptr);
  return 127;
}

BackgroundReports::~BackgroundReports() {
  if (renderer_ > 0 && kill(renderer_, SIGKILL) == 0) waitpid(renderer_, nullptr, 0);
}

void BackgroundReports::request() {
  requested_again_ = renderer_ > 0;
  if (requested_again_) return;
  renderer_ = fork();
  if (renderer_ != 0) return;
  setpgid(0, 0);
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  std::signal(SIGALRM, SIG_DFL);
  alarm(std::chrono::seconds(kBackgroundLifetime).count());
  _exit(command_.execute("--background"));
}

void BackgroundReports::child_ended(pid_t child) {
  if (child != renderer_) return;
  renderer_ = 0;
  if (requested_again_) request();
}

void report_in_subprocess(const std::string& run_folder, const std::function<int()>& make_report,
                          std::optional<Nanos> timeout) {
  try {
    const int status = Subprocess(make_report, {.output = ChildStream::kInherited,
                                                .errors = ChildStream::kInherited,
                                                .timeout = timeout,
                                                .interruptible = true})
                           .wait();
    // With a status of 1 or 2, the subprocess has printed the reason itself.
    if (WIFEXITED(status) && WEXITSTATUS(status) <= 2) return;
  } catch (const std::system_error& error) {
    complain(error.what());
  }
  complain("the report could not be made; run `torchprof report " + run_folder + "` to make the report.");
}

}  // namespace torchprof
