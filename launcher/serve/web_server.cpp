#include "launcher/serve/web_server.h"

#include <httplib.h>
#include <sys/stat.h>

#include "collector/base/text.h"
#include "collector/reader/open_file.h"

// Embedded by cmake/embed.cmake, with a zero byte at its end.
extern "C" const char torchprof_live_script[];

namespace torchprof {
namespace {

namespace fs = std::filesystem;
using httplib::Response;
using Handling = httplib::Server::HandlerResponse;

constexpr const char* kLoopback = "127.0.0.1";
constexpr int kDefaultPort = 8790;
constexpr const char* kPlainText = "text/plain; charset=utf-8";

// Guards against DNS rebinding: another site can point its own name at loopback, but cannot make a browser
// send a loopback name in the Host header. Any port is accepted, since ssh can forward from any port.
bool is_loopback_host(const std::string& host) {
  const size_t colon = host.rfind(':');
  const bool has_port = colon != std::string::npos && parse_number<uint16_t>(host.substr(colon + 1));
  const std::string name = lower_case(host.substr(0, has_port ? colon : host.size()));
  return name == kLoopback || name == "localhost" || name == "[::1]";
}

void send_error(Response& response, int status, const std::string& message) {
  response.status = status;
  response.set_content(message + "\n", kPlainText);
}

// A report's files are replaced by atomic rename, so an open file does not change while it is being sent.
struct ReportFile {
  explicit ReportFile(const fs::path& path)
      : folder(path.parent_path(), O_PATH | O_DIRECTORY | O_NOFOLLOW),
        file(fs::path("/proc/self/fd") / std::to_string(folder.descriptor()) / path.filename(),
             O_RDONLY | O_NOFOLLOW | O_NONBLOCK) {
    if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode))
      throw std::system_error(ENOENT, std::generic_category());
  }

  [[nodiscard]] std::string version() const {
    return std::to_string(status.st_mtim.tv_sec) + "." + std::to_string(status.st_mtim.tv_nsec);
  }

  OpenFile folder;
  OpenFile file;
  struct stat status {};
};

void send(Response& response, const std::shared_ptr<ReportFile>& opened, const char* type,
          const std::string& suffix = "") {
  const auto size = static_cast<size_t>(opened->status.st_size);
  response.set_content_provider(
      size + suffix.size(), type, [=](size_t offset, size_t length, httplib::DataSink& sink) {
        if (offset >= size) return sink.write(&suffix[offset - size], length);
        std::string block(std::min<size_t>({length, size - offset, 1 << 20}), '\0');
        const ssize_t got = pread(opened->file.descriptor(), block.data(), block.size(), off_t(offset));
        return got > 0 && sink.write(block.data(), static_cast<size_t>(got));
      });
}

bool is_trace(const std::string& path) {
  const fs::path parts(path);
  return path == "/merged.json.gz" || (parts.parent_path() == "/traces" && path.ends_with(".json.gz") &&
                                       path.find('\0') == std::string::npos);
}

void handle_request(LiveReport& report, const std::string& path, Response& response) {
  const auto open = [&report](const std::string& name) {
    return std::make_shared<ReportFile>(report.folder().string() + name);
  };
  if (path == "/" || path == "/report.html") {
    const auto page = open("/report.html");
    send(response, page, "text/html; charset=utf-8",
         "<script data-version=\"" + page->version() + "\">\n" + torchprof_live_script + "</script>\n");
  } else if (path == "/state") {
    const LiveReport::State state = report.request_refresh();
    response.set_content(open("/report.html")->version() + (state.running ? "\nrunning\n" : "\nended\n") +
                             printable(state.problem),
                         kPlainText);
  } else if (path == "/summary.json") {
    report.request_refresh();
    send(response, open(path), "application/json");
  } else if (is_trace(path)) {
    send(response, open(path), "application/gzip");
  } else {
    send_error(response, 404, "That is not one of the report's files.");
  }
}

}  // namespace

WebServer::WebServer(std::optional<int> port) : server_(std::make_unique<httplib::Server>()) {
  // cpp-httplib's default, SO_REUSEPORT, would let two servers share a port and split its requests.
  server_->set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  const int wanted = port.value_or(kDefaultPort);
  if (wanted != 0 && server_->bind_to_port(kLoopback, wanted)) {
    port_ = wanted;
  } else if (port.value_or(0) == 0) {
    server_->stop();  // clears the failed state that the first bind left
    port_ = server_->bind_to_any_port(kLoopback);
  }
  if (port_ < 0) {
    throw std::runtime_error("cannot listen on port " + std::to_string(wanted) + ": " + error_text(errno) +
                             "; choose another with --port, or 0 for any");
  }
}

WebServer::~WebServer() { close(); }

void WebServer::open(LiveReport& report) {
  server_->set_keep_alive_timeout(1);
  server_->set_default_headers({{"Cache-Control", "no-store"},
                                {"X-Content-Type-Options", "nosniff"},
                                {"Cross-Origin-Resource-Policy", "same-origin"}});
  server_->set_pre_routing_handler([&report](const httplib::Request& request, Response& response) {
    try {
      if (!is_loopback_host(request.get_header_value("Host"))) {
        send_error(response, 403, "This report is served only as 127.0.0.1 or localhost.");
      } else if (request.method != "GET" && request.method != "HEAD") {
        response.set_header("Allow", "GET, HEAD");
        send_error(response, 405, "This report can only be read.");
      } else {
        handle_request(report, request.path, response);
      }
    } catch (const std::system_error& error) {
      send_error(response, 404, "That file cannot be read: " + error.code().message() + ".");
    }
    return Handling::Handled;
  });
  listener_ = std::thread([this] { server_->listen_after_bind(); });
  server_->wait_until_ready();
}

void WebServer::close() {
  server_->stop();
  if (listener_.joinable()) listener_.join();
}

}  // namespace torchprof
