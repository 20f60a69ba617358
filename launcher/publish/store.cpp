#include "launcher/publish/store.h"

#include <sys/stat.h>

#include "report/io/atomic_file.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

template <typename Work>
auto on_disk(Work work) {
  try {
    return work();
  } catch (const std::system_error& error) {
    throw StoreRefusal(error.code().message());
  }
}

std::optional<std::string> read_if_there(const fs::path& path) {
  return fs::exists(path) ? std::optional(read_file(path)) : std::nullopt;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const OpenFile file(path, O_RDONLY);
  struct stat facts {};
  fstat(file.descriptor(), &facts);
  std::string text(static_cast<size_t>(facts.st_size), '\0');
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

std::optional<std::string> Store::fetch(const std::string& place) {
  if (!is_uri(place)) return on_disk([&] { return read_if_there(place); });
  const fs::path file = scratch_ / "fetched";
  return client().request("fetch", place, file) ? std::optional(read_file(file)) : std::nullopt;
}

bool Store::replace(const std::string& place, const std::optional<std::string>& fetched,
                    std::string_view page) {
  if (is_uri(place)) return client().request("replace", place, stage(page));
  return on_disk([&] {
    fs::create_directories(fs::path(place).parent_path());
    const AtomicFile file(place);
    file.append(page);
    if (read_if_there(place) != fetched) return false;
    file.commit();
    return true;
  });
}

void Store::put(const std::string& place, std::string_view page) { upload(stage(page), place); }

void Store::upload(const fs::path& file, const std::string& place) {
  if (is_uri(place)) {
    client().request("upload", place, file);
    return;
  }
  on_disk([&] {
    fs::create_directories(fs::path(place).parent_path());
    copy_atomically(OpenFile(file, O_RDONLY), place);
  });
}

StoreClient& Store::client() { return client_ ? *client_ : client_.emplace(destination_, scratch_); }

fs::path Store::stage(std::string_view page) const {
  fs::path file = scratch_ / "page.html";
  OpenFile(file, O_WRONLY | O_CREAT | O_TRUNC).append(page);
  return file;
}

}  // namespace torchprof
