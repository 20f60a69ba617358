#include "launcher/publish/publish.h"

#include <fmt/format.h>
#include <sys/file.h>

#include <thread>

#include "collector/base/host.h"
#include "collector/base/secrets.h"
#include "collector/reader/open_file.h"
#include "launcher/cli/messages.h"
#include "launcher/publish/node.h"
#include "launcher/publish/pages.h"
#include "launcher/publish/store.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kLockTimeout(30);
constexpr int kMaxAttempts = 5;

// Every rank asks to publish when a window ends. One process holds the lock, and a second waits to publish
// whatever is newest by then. For any further process this returns false, since it has nothing to add.
bool acquire_publish_lock(const OpenFile& lock, const fs::path& staging, bool job_running) {
  const OpenFile queue(staging / "queue", O_RDWR | O_CREAT);
  const auto try_lock_fails = [](const OpenFile& file) {
    return flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  };
  if (job_running && try_lock_fails(queue)) return false;
  const Nanos deadline = system_time(CLOCK_MONOTONIC) + kLockTimeout;
  while (try_lock_fails(lock)) {
    if (!job_running && system_time(CLOCK_MONOTONIC) > deadline)
      throw std::runtime_error("an earlier upload has not finished");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

class Publisher {
 public:
  Publisher(const Publication& publication, const fs::path& scratch)
      : publication_(publication),
        destination_(publication.destination),
        node_(describe_node(publication.run)),
        report_(publication.report),
        html_(read_file(report_.folder / "report.html")),
        store_(destination_, scratch) {
    if (!is_report_page(html_)) throw std::runtime_error("report.html is damaged");
  }

  void publish() {
    upload_trace();
    if (!node_.has_rank_zero) return publish_separately("another node has rank 0");
    for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
      std::optional<std::string> old;
      try {
        old = store_.fetch(destination_.page);
      } catch (const StoreRefusal& refusal) {
        return publish_separately(fmt::format("{} cannot be read ({})", destination_.page, refusal.what()),
                                  true);
      }
      const std::optional<std::string> page = updated_page(old);
      if (!page)
        return publish_separately(destination_.page + " holds a page that is not Flyte's or ours", true);
      if (store_.replace(destination_.page, old, *page)) return announce(old && is_sdk_page(*old));
    }
    publish_separately(destination_.page + " keeps changing", true);
  }

 private:
  [[nodiscard]] std::string_view page_folder() const {
    return std::string_view(destination_.page).substr(0, destination_.page.rfind('/') + 1);
  }

  [[nodiscard]] std::string sibling_page(const std::string& name) const {
    return destination_.page.substr(0, destination_.page.rfind('.')) + "-" + name + ".html";
  }

  void inform(const std::string& line) const {
    if (!report_.settings.quiet) complain(line);
  }

  // Uploads a trace that is too large to be embedded. If the store refuses it, the page is still published.
  void upload_trace() {
    // The trace is chosen and measured now, because another process may have rendered a newer report, perhaps
    // with more ranks, while we waited for the lock.
    if (report_.trace.empty()) return;
    fs::path trace = report_.folder / report_.trace;
    const fs::path merged = report_.folder / "merged.json.gz";
    std::error_code missing;
    if (fs::last_write_time(merged, missing) > fs::last_write_time(trace, missing)) trace = merged;
    if (fs::file_size(trace, missing) <= report_.settings.max_embed_bytes || missing) return;
    const std::string place =
        path_in(destination_.raw_data.empty() ? page_folder() : destination_.raw_data,
                fmt::format("torchprof-{}-{}.json.gz", file_name_part(report_.run_name), node_.name));
    try {
      store_.upload(trace, place);
      link_trace(html_, mask_text(place));
      inform("trace: " + place);
    } catch (const StoreRefusal& refusal) {
      link_trace(html_, "");
      complain(fmt::format("the trace could not be uploaded to {}: {}", place, refusal.what()));
    }
  }

  [[nodiscard]] std::optional<std::string> updated_page(const std::optional<std::string>& old) const {
    const std::string note =
        node_.other_ranks == 0
            ? ""
            : fmt::format(
                  "This node has {} of the job's {} ranks. Each other node's profile "
                  "is a page of its own: {}",
                  node_.ranks, node_.ranks + node_.other_ranks, mask_text(sibling_page("rank*")));
    if (old) {
      if (std::optional<std::string> merged = with_tab(*old, report_.title, html_, note)) return merged;
      if (!is_report_page(*old)) return std::nullopt;
    }
    return destination_.outputs.empty() ? html_ : with_tab(empty_tabs(), report_.title, html_, note);
  }

  // Publishes the report as a page of its own, next to the destination page.
  void publish_separately(const std::string& reason, bool unexpected = false) {
    const std::string place = sibling_page(node_.name);
    store_.put(place, html_);
    const std::string line = fmt::format("published: {}, since {}", place, reason);
    unexpected ? complain(line) : inform(line);
  }

  void announce(bool sdk_wrote_page) {
    const bool may_be_hidden = !sdk_wrote_page && !destination_.outputs.empty() && !publication_.job_running;
    // Flyte 2 writes no page for a task that logs nothing, so we cannot tell if the task has report=True.
    const bool remind = may_be_hidden && destination_.sdk == "flyte";
    inform("published: " + destination_.page +
           (remind ? " (Flyte shows it if the task has report=True)" : ""));
    if (may_be_hidden && destination_.sdk == "flytekit" && task_has_result())
      complain(
          "flytekit wrote no deck, so the console will not show the profile. Give the task "
          "enable_deck=True.");
  }

  // flytekit writes its deck after outputs.pb or error.pb. A task that was killed writes none of the three.
  bool task_has_result() {
    try {
      return store_.fetch(path_in(destination_.outputs, "outputs.pb")) ||
             store_.fetch(path_in(destination_.outputs, "error.pb"));
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  const Publication& publication_;
  const Destination& destination_;
  Node node_;
  const RenderedReport& report_;
  std::string html_;
  Store store_;
};

}  // namespace

void publish(const Publication& publication) {
  const std::string& page = publication.destination.page;
  const fs::path local = publication.report.folder / "report.html";
  try {
    if (page.empty())
      throw std::runtime_error(
          "this kind of task does not say where its report goes, so set TORCHPROF_PUBLISH");
    if (std::error_code missing; !is_uri(page) && fs::equivalent(page, local, missing)) return;
    const fs::path staging = publication.report.folder / (".publishing-" + host_name());
    fs::create_directories(staging);
    const OpenFile lock(staging / "turn", O_RDWR | O_CREAT);
    if (acquire_publish_lock(lock, staging, publication.job_running))
      Publisher(publication, staging / "scratch").publish();
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("the report could not be published{}: {}. The report is kept in {}",
                                         page.empty() ? "" : " to " + page, error.what(), local.string()));
  }
}

}  // namespace torchprof
