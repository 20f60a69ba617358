// Reads and writes the locations that a report is published to: paths directly, and URIs through the job's
// own Python. Writes are atomic: a reader sees either the old content or the new.
#pragma once

#include "launcher/publish/store_client.h"

namespace torchprof {

std::string read_file(const std::filesystem::path& path);

// A failed request throws StoreRefusal, or std::runtime_error if no further request can succeed.
class Store {
 public:
  // `scratch` is a private folder, which the constructor creates and the destructor removes.
  Store(const Destination& destination, std::filesystem::path scratch);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  // Returns nothing if `location` does not exist.
  std::optional<std::string> fetch(const std::string& location);
  // Call this directly after fetch(). Returns false, without writing, if the content has changed since.
  bool replace(const std::string& location, const std::optional<std::string>& fetched, std::string_view page);
  void put(const std::string& location, std::string_view page);
  void upload(const std::filesystem::path& file, const std::string& location);

 private:
  StoreClient& client();
  [[nodiscard]] std::filesystem::path stage(std::string_view page) const;

  const Destination& destination_;
  std::filesystem::path scratch_;
  std::optional<StoreClient> client_;
};

}  // namespace torchprof
