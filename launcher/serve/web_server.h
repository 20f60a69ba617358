// The web server. It listens on loopback, answers only to loopback's names, and serves a report's own files
// and no others: never a recording, and never through a link.
#pragma once

#include <memory>

#include "launcher/serve/live_report.h"

namespace httplib {
class Server;
}

namespace torchprof {

class WebServer {
 public:
  // Throws if `port` cannot be had. With none it takes the usual one, or else any.
  explicit WebServer(std::optional<int> port);
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;
  ~WebServer();

  [[nodiscard]] int port() const { return port_; }
  // `report` must last until close().
  void open(LiveReport& report);
  void close();

 private:
  std::unique_ptr<httplib::Server> server_;
  int port_ = -1;
  std::thread listener_;
};

}  // namespace torchprof
