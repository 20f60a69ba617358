// Runs store_client.py in the job's own Python, whose SDK knows the store and has its credentials. Every wait
// has a deadline, and the Python process never outlives us.
#pragma once

#include <filesystem>
#include <stdexcept>

#include "collector/config/destination.h"
#include "report/io/subprocess.h"

namespace torchprof {

// The store refused one request, and may still accept another.
struct StoreRefusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class StoreClient {
 public:
  StoreClient(const Destination& destination, const std::filesystem::path& scratch);

  // store_client.py lists the operations, and says what a true or false result means for each.
  bool request(std::string_view operation, const std::string& uri, const std::filesystem::path& file);

 private:
  std::string read_reply(Nanos deadline, const std::string& timeout_message);

  std::string python_;
  Subprocess process_;
  std::optional<Nanos> sdk_loaded_at_;
  Nanos time_limit_;  // for all requests together
};

}  // namespace torchprof
