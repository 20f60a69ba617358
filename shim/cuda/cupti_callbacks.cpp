#include "shim/cuda/cupti_callbacks.h"

#include "collector/base/errno_guard.h"
#include "collector/base/field_at.h"
#include "shim/cuda/capture.h"
#include "shim/cuda/graph_captures.h"
#include "shim/cuda/subscription.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"

namespace torchprof {
namespace {

// These are in the headers of CUDA 12.4 and later, and the build may use older ones.
constexpr auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);
constexpr CUpti_CallbackId kFatalError = 1;
constexpr int kConditionalNode = 13;
struct Notification {
  CUptiResult result;
  const char* message;
};

// Whether this thread's call to begin a capture was the first that torchprof heard of that capture.
[[gnu::tls_model("initial-exec")]] thread_local bool began_capture;

}  // namespace

void note_moment(RecordingWriter& recording, GpuMoment moment) {
  recording.journal().append(
      GpuMomentRecord{head_of<GpuMomentRecord>(Tag::kGpuMoment, 0, static_cast<uint8_t>(moment)),
                      read_ticks(recording.header().clock)});
}

CUptiResult CuptiCallbacks::subscribe() {
  for (const CudaCalls::Function& function : functions_.driver()) {
    const std::string& name = function.name;
    Role role = Role::kNone;
    if (function.queues_work && name.find("Launch") != std::string::npos) role = Role::kLaunch;
    if (name.starts_with("cuStreamBeginCapture") || name.starts_with("cuStreamBeginRecapture"))
      role = Role::kBeginCapture;
    if (name.starts_with("cuStreamEndCapture")) role = Role::kEndCapture;
    roles_.push_back(role);
  }
  if (const CUptiResult result = join_subscription(Subscriber::kTorchprof, cupti_, on_callback, this))
    return result;
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED})
    ask_for_callbacks(Subscriber::kTorchprof, cupti_, true, CUPTI_CB_DOMAIN_RESOURCE, id);
  ask_for_callbacks(Subscriber::kTorchprof, cupti_, true, kStateDomain, kFatalError);
  ask_for(Role::kBeginCapture, true);
  ask_for(Role::kEndCapture, true);
  return CUPTI_SUCCESS;
}

// The runtime's launches reach these callbacks too, because the runtime calls the driver.
void CuptiCallbacks::watch_launches(bool on) {
  if (startup().settings.stack) ask_for(Role::kLaunch, on);
}

void CuptiCallbacks::ask_for(Role role, bool on) {
  for (CUpti_CallbackId id = 0; id < roles_.size(); ++id) {
    if (roles_[id] == role)
      ask_for_callbacks(Subscriber::kTorchprof, cupti_, on, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

void CuptiCallbacks::follow_graph_captures() {
  const std::lock_guard lock(mutex_);
  const bool wanted = is_capturing_graph() && subscription_of(Subscriber::kTorchprof) != nullptr;
  if (std::exchange(describes_operators_, wanted) == wanted) return;
  note_moment(recording_, wanted ? GpuMoment::kCaptureBegan : GpuMoment::kCaptureEnded);
  hooks_.record_captured_calls(wanted);
}

void CuptiCallbacks::on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void* data) {
  if (Capture::current() == nullptr) return;
  const ErrnoGuard guard;
  auto& callbacks = *static_cast<CuptiCallbacks*>(self);
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
    return callbacks.on_driver_call(callbacks.roles_[id], *static_cast<const CUpti_CallbackData*>(data));
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return callbacks.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
  callbacks.on_fatal_error(data);
}

void CuptiCallbacks::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  // The CUDA runtime has now registered its teardown handler, and ours must run before that one.
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) return hooks_.register_exit_handler();
  note_graph();
  const auto& graph = *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  if (static_cast<int>(graph.nodeType) == kConditionalNode) has_conditional_node_ = true;
  uint64_t node = 0;
  if (cupti_.get_graph_node_id(graph.node, &node) != CUPTI_SUCCESS) return;
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
    GraphNodeRecord record{head_of<GraphNodeRecord>(Tag::kGraphNode), node};
    if (cupti_.get_graph_node_id(graph.originalNode, &record.original) == CUPTI_SUCCESS)
      recording_.journal().append(record);
  } else if (const CapturedCallId call = hooks_.captured_call(); call != CapturedCallId::kNone) {
    recording_.journal().append(CapturedNodeRecord{
        head_of<CapturedNodeRecord>(Tag::kCapturedNode, static_cast<uint32_t>(call)), node});
  }
}

void CuptiCallbacks::on_driver_call(Role role, const CUpti_CallbackData& call) {
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  if (role == Role::kLaunch) {
    if (entering) hooks_.note_launch(call.correlationId);
    return;
  }
  // The stream is the first parameter of all these functions. A failed end call still ends the capture.
  const auto* stream = field_at<const void*>(call.functionParams, 0);
  if (entering && role == Role::kBeginCapture) began_capture = begin_graph_capture(stream);
  const bool failed = !entering && *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS;
  if (!entering && (role == Role::kEndCapture || (failed && began_capture))) end_graph_capture(stream);
  follow_graph_captures();
}

// CUPTI finalises itself after such an error, and any further call would start it again.
void CuptiCallbacks::on_fatal_error(const void* data) const {
  const auto& error = *static_cast<const Notification*>(data);
  const std::string message = error.message != nullptr ? std::string(", ") + error.message : "";
  forget_subscription();
  Capture::current()->abandon("CUPTI failed with " + cupti_.describe(error.result) + message +
                              ". There is no GPU data after that point.");
}

}  // namespace torchprof
