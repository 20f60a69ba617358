#include <gnu/libc-version.h>
#include <unistd.h>

#include "collector/base/host.h"
#include "collector/base/secrets.h"
#include "collector/config/settings.h"
#include "launcher/cli/installation.h"
#include "launcher/commands/commands.h"
#include "launcher/doctor/features.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kReinstall =
    "install again, keeping bin/ and lib/ side by side; with pip, use --prefix, since --target drops lib/";

bool check_installation(const fs::path& prefix, Checklist& checklist) {
  for (const auto& [file, mode] :
       {std::pair(library_in(prefix), R_OK), std::pair(launcher_in(prefix), X_OK)}) {
    if (access(file.c_str(), mode) == 0) continue;
    checklist.fail("installation", fmt::format("{}: {}", file, error_text(errno)), kReinstall);
    return false;
  }
  checklist.pass("installation", fmt::format("torchprof {} in {}, on glibc {}", TORCHPROF_VERSION,
                                             prefix.string(), gnu_get_libc_version()));
  return true;
}

Settings check_settings(Checklist& checklist) {
  Settings settings = default_settings();
  const int before = checklist.failures();
  for (const std::string& problem : apply_environment(environ, settings))
    checklist.fail("settings", problem, "correct that variable, or unset it");
  if (!settings.enable)
    checklist.fail("settings", "TORCHPROF_ENABLE is off, so no job is profiled", "unset it");
  if (checklist.failures() == before)
    checklist.pass("settings", settings.given.empty()
                                   ? "the defaults"
                                   : mask_text(fmt::to_string(fmt::join(settings.given, " "))));
  const std::string folder = absolute_path(settings.dir);
  if (const int error = folder_write_error(folder)) {
    checklist.fail("output", fmt::format("cannot write {}: {}", folder, error_text(error)),
                   "set TORCHPROF_DIR, or --dir, to a folder that can be written");
  } else {
    checklist.pass("output", "runs go in " + folder);
  }
  return settings;
}

// If torchprof is installed in a virtual environment, that Python comes first, even if it is not activated.
std::vector<std::string> candidate_pythons(const fs::path& prefix) {
  std::vector<std::string> pythons = {"python", "python3"};
  if (const fs::path bundled = prefix / "bin/python"; fs::exists(bundled))
    pythons.insert(fs::exists(prefix / "pyvenv.cfg") ? pythons.begin() : pythons.end(), bundled);
  return pythons;
}

// Returns the first of `pythons` that has PyTorch, or an empty string.
std::string choose_python(const std::vector<std::string>& pythons, const Trials& trials,
                          Checklist& checklist) {
  // The current folder is not searched, as it is not for program.py. find_spec is far quicker than an import.
  const std::string script =
      "import importlib.util, sys\n"
      "sys.path = [folder for folder in sys.path if folder]\n"
      "print('\\ntorchprof-doctor has_torch=' + str(importlib.util.find_spec('torch') is not None))";
  std::vector<std::string> reasons;
  for (const std::string& python : pythons) {
    const Trial trial = trials.run("search", {python, "-c", script});
    const std::string answer = trial.fact("has_torch");
    if (answer == "True") return python;
    const std::string detail = trial.explanation();
    reasons.push_back(answer == "False"
                          ? python + " has no PyTorch"
                          : python + " did not run as a Python 3" + (detail.empty() ? "" : ": " + detail));
  }
  checklist.fail("Python", fmt::to_string(fmt::join(reasons, "; ")),
                 "name the Python that your job uses, as in: torchprof doctor /opt/venv/bin/python");
  return "";
}

// A failure is blamed on torchprof only if the program works when it is not profiled.
void explain_failure(const Trial& trial, const std::string& python, const Trials& trials,
                     Checklist& checklist) {
  const Trial unprofiled = trials.run("unprofiled", {python, trials.program()});
  if (!unprofiled.failure.empty()) {
    checklist.fail("PyTorch", "a small program fails even without torchprof: " + unprofiled.explanation(),
                   "repair or reinstall PyTorch for " + python);
  } else {
    checklist.fail(
        "torchprof-run", "the program fails only when profiled: " + trial.explanation(),
        "try with TORCHPROF_CUDA=off, and with nothing else in LD_PRELOAD; file a bug with the trials' logs");
  }
}

// `method` is how the trial was started: torchprof-run or LD_PRELOAD. Returns whether it was profiled.
bool check_method(std::string_view method, const Trial& trial, std::string_view remedy,
                  Checklist& checklist) {
  if (trial.failure.empty() && was_profiled(trial)) {
    checklist.pass(method, "profiled a small program, and made its trace, summary and page");
    return true;
  }
  // The whole output is searched, because the last line is torchprof's own, less precise, message.
  const bool refused =
      trial.output.find("libtorchprof.so' from LD_PRELOAD cannot be preloaded") != std::string::npos;
  if (refused) {
    checklist.fail(method, "the system's loader refused the library",
                   "install again, on a file system that is not mounted noexec");
  } else {
    const std::string detail = trial.explanation();
    checklist.fail(method, "no full report was made" + (detail.empty() ? "" : ": " + detail), remedy);
  }
  return false;
}

void check_profiling(const fs::path& prefix, const std::string& python, const Settings& settings,
                     const Trials& trials, Checklist& checklist) {
  const Trial launched = trials.run("launched", {launcher_in(prefix), python, trials.program()});
  if (!launched.fact("torch").empty()) {
    checklist.pass("Python", launched.fact("python"));
    checklist.pass("PyTorch", launched.fact("torch"));
  }
  if (!launched.failure.empty()) return explain_failure(launched, python, trials, checklist);
  if (!check_method(
          "torchprof-run", launched,
          "use PyTorch 2.1 or later, from a Python that keeps LD_PRELOAD and is neither static nor setuid; "
          "leave room in TMPDIR",
          checklist)) {
    return;
  }
  if (const std::string library = library_in(prefix); can_preload(library)) {
    check_method("LD_PRELOAD", trials.run("preloaded", {python, trials.program()}, library),
                 "use torchprof-run, or run `torchprof report` after the job", checklist);
  } else {
    checklist.note("LD_PRELOAD", "LD_PRELOAD cannot hold " + library + ", which has a space or a colon",
                   "use torchprof-run, or a link to the library");
  }
  check_features(launched, settings.cuda == CudaMode::kFull, checklist);
}

}  // namespace

int doctor(const std::string& python) {
  Checklist checklist;
  const fs::path prefix = installation_prefix();
  const bool installed = check_installation(prefix, checklist);
  const Settings settings = check_settings(checklist);
  Trials trials;
  const std::string chosen =
      choose_python(python.empty() ? candidate_pythons(prefix) : std::vector{python}, trials, checklist);
  if (installed && !chosen.empty()) {
    const int before = checklist.failures();
    check_profiling(prefix, chosen, settings, trials, checklist);
    if (checklist.failures() > before)
      checklist.note("trials", "the trials' logs and runs are in " + trials.keep());
  }
  const int failures = checklist.failures();
  const std::string verdict = failures == 0
                                  ? "torchprof works here."
                                  : fmt::format("{} check{} failed.", failures, failures == 1 ? "" : "s");
  puts(("\n" + verdict).c_str());
  return failures == 0 ? 0 : 1;
}

}  // namespace torchprof
