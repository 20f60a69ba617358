#include "launcher/publish/store.h"

#include <sys/stat.h>

#include "report/io/atomic_file.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// Runs a file operation, and reports its failure as a StoreRefusal.
template <typename Work>
auto on_disk(Work work) {
  try {
    return work();
  } catch (const std::system_error& error) {
    throw StoreRefusal(error.code().message());
  }
}

std::optional<std::string> read_if_exists(const fs::path& path) {
  return fs::exists(path) ? std::optional(read_file(path)) : std::nullopt;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const OpenFile file(path, O_RDONLY);
  struct stat status {};
  fstat(file.descriptor(), &status);
  std::string text(static_cast<size_t>(status.st_size), '\0');
  text.resize(file.read_at(0, text.data(), text.size()));
  return text;
}

Store::Store(const Destination& destination, fs::path scratch)
    : destination_(destination), scratch_(std::move(scratch)) {
  fs::create_directories(scratch_);
}

Store::~Store() {
  client_.reset();
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

std::optional<std::string> Store::fetch(const std::string& location) {
  if (!is_uri(location)) return on_disk([&] { return read_if_exists(location); });
  const fs::path file = scratch_ / "fetched";
  return client().request("fetch", location, file) ? std::optional(read_file(file)) : std::nullopt;
}

bool Store::replace(const std::string& location, const std::optional<std::string>& fetched,
                    std::string_view page) {
  if (is_uri(location)) return client().request("replace", location, stage(page));
  return on_disk([&] {
    fs::create_directories(fs::path(location).parent_path());
    const AtomicFile file(location);
    file.append(page);
    if (read_if_exists(location) != fetched) return false;
    file.commit();
    return true;
  });
}

void Store::put(const std::string& location, std::string_view page) { upload(stage(page), location); }

void Store::upload(const fs::path& file, const std::string& location) {
  if (is_uri(location)) {
    client().request("upload", location, file);
    return;
  }
  on_disk([&] {
    fs::create_directories(fs::path(location).parent_path());
    copy_atomically(OpenFile(file, O_RDONLY), location);
  });
}

StoreClient& Store::client() { return client_ ? *client_ : client_.emplace(destination_, scratch_); }

fs::path Store::stage(std::string_view page) const {
  fs::path file = scratch_ / "page.html";
  OpenFile(file, O_WRONLY | O_CREAT | O_TRUNC).append(page);
  return file;
}

}  // namespace torchprof
