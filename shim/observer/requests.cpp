#include "shim/observer/requests.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <unordered_map>

#include "collector/base/errno_guard.h"
#include "collector/base/field_at.h"
#include "shim/process/process_recording.h"
#include "shim/python/calls.h"
#include "shim/python/layout.h"
#include "shim/spans/span_edges.h"

namespace torchprof {
namespace {

struct Connection {
  ino_t inode = 0;         // tells this socket from a later one with the same descriptor
  TickInterval request{};  // `begin` is 0 between requests, and `end` is 0 until the reply begins
  Ticks recorded_end{};
  uint64_t polls_at_begin = 0;
  uint32_t queued_ms = 0;
  const RecordingWriter* ran_operators_in =
      nullptr;  // keeps a forked child from recording its parent's request
};

// By descriptor. Accessed only under the GIL of the interpreter that has torch.
using Connections = std::unordered_map<int, Connection>;
Connections* connections;
ClockKind request_clock;

ino_t inode_of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

// How long ago the socket's latest bytes arrived. The kernel counts that in ticks of its timer.
uint32_t milliseconds_queued(int descriptor) {
  tcp_info info{};
  socklen_t size = sizeof info;
  timespec tick{};
  if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
      clock_getres(CLOCK_MONOTONIC_COARSE, &tick) != 0)
    return 0;
  return info.tcpi_last_data_recv > (tick.tv_nsec + 999'999) / 1'000'000 ? info.tcpi_last_data_recv : 0;
}

void record_request(Connection& connection) {
  RecordingWriter* recording = existing_recording();
  if (recording == nullptr || connection.ran_operators_in != recording ||
      connection.request.end == connection.recorded_end)
    return;
  connection.recorded_end = connection.request.end;
  recording->timeline().append(
      RequestRecord{head_of<RequestRecord>(Tag::kRequest, connection.queued_ms), connection.request});
}

void on_accepted(int /*listener*/, const Reference& result) {
  const auto descriptor = static_cast<int>(result.element(0).integer().value_or(-1));
  Connection& connection = (*connections)[descriptor];
  record_request(connection);
  connection = {inode_of(descriptor)};
}

void on_closed(int descriptor, const Reference& /*result*/) {
  if (auto closed = connections->extract(descriptor)) record_request(closed.mapped());
}

void on_received(int descriptor, const Reference& result) {
  const auto found = connections->find(descriptor);
  if (found == connections->end()) return;
  Connection& connection = found->second;
  if (connection.request.begin != Ticks{} && connection.request.end == Ticks{}) return;
  const long bytes = result.is_a(python()->PyBytes_Type)
                         ? field_at<long>(result.get(), in_object(kObjectLength))
                         : result.integer().value_or(0);
  // A client may close its own direction, and go on reading the reply.
  if (bytes == 0) return;
  if (inode_of(descriptor) != connection.inode) return on_closed(descriptor, result);
  record_request(connection);
  connection = {.inode = connection.inode,
                .request = {read_ticks(request_clock)},
                .polls_at_begin = polls_by_operators.load(std::memory_order_relaxed),
                .queued_ms = milliseconds_queued(descriptor)};
  // A forked worker has no controller until its first operator, which then polls.
  if (ScheduleController* controller = this_controller) controller->request_arrives();
}

// The request is recorded as soon as its reply begins, because a kill may come before the connection ends.
void on_sent(int descriptor, const Reference& /*result*/) {
  const auto found = connections->find(descriptor);
  if (found == connections->end() || found->second.request.begin == Ticks{}) return;
  Connection& connection = found->second;
  connection.request.end = read_ticks(request_clock);
  if (polls_by_operators.load(std::memory_order_relaxed) != connection.polls_at_begin)
    connection.ran_operators_in = existing_recording();
  if (connection.recorded_end == Ticks{}) record_request(connection);
}

struct SocketMethod {
  const char* name;
  void (*after)(int descriptor, const Reference& result);
};

constexpr auto kSocketMethods = std::to_array<SocketMethod>({{"_accept", on_accepted},
                                                             {"recv", on_received},
                                                             {"recv_into", on_received},
                                                             {"send", on_sent},
                                                             {"sendall", on_sent},
                                                             {"sendmsg", on_sent},
                                                             {"close", on_closed}});
std::array<MethodCall*, kSocketMethods.size()> original_methods;

template <size_t kWhich>
PyObject* call_socket_method(PyObject* socket, void* first, void* second, void* third) {
  constexpr size_t kDescriptor = 16;
  const int descriptor = field_at<int>(socket, in_object(kDescriptor));
  PyObject* result = original_methods[kWhich](socket, first, second, third);
  const HookLock lock;
  if (result == nullptr || (kWhich != 0 && connections->empty())) return result;
  const ErrnoGuard guard;
  kSocketMethods[kWhich].after(descriptor, Reference::borrowed(result));
  return result;
}

}  // namespace

void hook_sockets() {
  const Reference type =
      connections == nullptr ? imported_modules().item("_socket").attribute("socket") : Reference();
  if (!type) return;
  request_clock = choose_clock();
  connections = new Connections;
  [&]<size_t... kWhich>(std::index_sequence<kWhich...>) {
    (hook_method_calls(type.attribute(kSocketMethods[kWhich].name), call_socket_method<kWhich>,
                       original_methods[kWhich]),
     ...);
  }
  (std::make_index_sequence<kSocketMethods.size()>());
}

void hook_sockets_soon() {
  if (python() == nullptr || python()->Py_IsInitialized() == 0) return;
  const auto hook = [](void*) {
    const ErrnoGuard guard;
    if (const GilGuard gil; gil) hook_sockets();
    return 0;
  };
  python()->Py_AddPendingCall(hook, nullptr);
}

}  // namespace torchprof
