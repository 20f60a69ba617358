// The web server of `torchprof serve`. It listens on loopback, accepts only loopback host names, and serves
// only a report's own files: never a recording, and never through a symbolic link.
#pragma once

#include <memory>

#include "launcher/serve/live_report.h"

namespace httplib {
class Server;
}

namespace torchprof {

class WebServer {
 public:
  // Throws if `port` cannot be bound. Without `port`, tries the default port, and then any free port.
  explicit WebServer(std::optional<int> port);
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;
  ~WebServer();

  [[nodiscard]] int port() const { return port_; }
  // `report` must stay alive until close().
  void open(LiveReport& report);
  void close();

 private:
  std::unique_ptr<httplib::Server> server_;
  int port_ = -1;
  std::thread listener_;
};

}  // namespace torchprof
