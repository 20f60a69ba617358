// Runs courier.py in the job's own Python, whose SDK knows the store and has its credentials. Every wait
// has a deadline, and the Python never outlives us.
#pragma once

#include <filesystem>
#include <stdexcept>

#include "collector/base/clock.h"
#include "collector/config/destination.h"

namespace torchprof {

// The store said no to one request, and may yet take another.
struct StoreRefusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class StoreClient {
 public:
  StoreClient(const Destination& destination, const std::filesystem::path& scratch);
  StoreClient(const StoreClient&) = delete;
  StoreClient& operator=(const StoreClient&) = delete;
  ~StoreClient();

  // The requests, and what yes and no mean for each, are in courier.py.
  bool ask(std::string_view request, const std::string& uri, const std::filesystem::path& file);

 private:
  std::string hear(Nanos deadline, const std::string& if_late);

  std::string python_;
  std::filesystem::path log_;
  pid_t pid_ = -1;
  int line_ = -1;
  std::optional<Nanos> ready_;  // when the SDK had loaded
  Nanos allowance_;             // for all requests together
};

}  // namespace torchprof
