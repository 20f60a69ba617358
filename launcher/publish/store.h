// Reads and writes places: paths directly, and URIs through the job's own Python. A reader of a place sees
// the old content or the new, never a part.
#pragma once

#include "launcher/publish/store_client.h"

namespace torchprof {

std::string read_file(const std::filesystem::path& path);

// Failures throw StoreRefusal, or std::runtime_error if it is no use asking again.
class Store {
 public:
  // `scratch` is a folder for this object alone. It is made, and removed.
  Store(const Destination& destination, std::filesystem::path scratch);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  // Nothing if there is nothing there.
  std::optional<std::string> fetch(const std::string& place);
  // Directly after fetch(). False, with nothing written, if someone else has written since.
  bool replace(const std::string& place, const std::optional<std::string>& fetched, std::string_view page);
  void put(const std::string& place, std::string_view page);
  void upload(const std::filesystem::path& file, const std::string& place);

 private:
  StoreClient& client();
  [[nodiscard]] std::filesystem::path stage(std::string_view page) const;

  const Destination& destination_;
  std::filesystem::path scratch_;
  std::optional<StoreClient> client_;
};

}  // namespace torchprof
