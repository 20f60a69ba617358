// The fake GPU's one CUDA graph, with the driver's and the runtime's calls that capture and replay it.
#include "tests/fakes/cuda/cupti_state.h"

namespace {

struct Node {
  std::string name;
  uint64_t nanos;
  int iterations;  // of the WHILE node whose body this is, or 0
  uint64_t id;
};
std::vector<Node> graph;
uint64_t nodes_made;
uint32_t first_replay;
constexpr uint64_t kCopiedNode = 1'000'000;

void announce_node(CUpti_CallbackId id, uint64_t node, uint64_t original,
                   CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL) {
  CUpti_GraphData data{};
  std::memcpy(static_cast<void*>(&data.node), &node, sizeof node);
  std::memcpy(static_cast<void*>(&data.originalNode), &original, sizeof original);
  data.nodeType = type;
  CUpti_ResourceData resource{};
  resource.resourceDescriptor = &data;
  call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

void instantiate() {
  state().has_graph = true;
  state().enabled_since_graph = false;
  state().graph_predates_cupti |= state().callback == nullptr;
  for (const Node& node : graph)
    announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, kCopiedNode + node.id, node.id);
}

}  // namespace

void add_graph_node(const char* name, uint64_t nanos, int iterations) {
  if (iterations != 0)
    announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, ++nodes_made, 0, CU_GRAPH_NODE_TYPE_CONDITIONAL);
  graph.push_back({name, nanos, iterations, ++nodes_made});
  announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, nodes_made, 0);
}

extern "C" {

void fake_while_node(const char* name, uint64_t nanos, int iterations) {
  add_graph_node(name, nanos, iterations);
}

// Begins or ends a capture through the driver, as a library with its own runtime does.
void fake_capture(int begin) {
  const CUpti_CallbackId id = begin != 0 ? CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2
                                         : CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture;
  const void* stream = nullptr;
  call_back_driver(id, CUPTI_API_ENTER, static_cast<const void*>(&stream));
  forbid(state().flushing, "a capture that begins during a flush");
  if (begin != 0) graph.clear();
  is_capturing() = begin != 0;
  call_back_driver(id, CUPTI_API_EXIT, static_cast<const void*>(&stream));
  if (begin == 0) instantiate();
}

void fake_replay(int through_runtime) {
  const uint64_t start = begin_call();
  call_back_driver(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_API_ENTER);
  const std::lock_guard lock(state().mutex);
  state().has_replayed = true;
  if (first_replay == 0) first_replay = last_correlation();
  const bool has_wrong_id = state().kernels_were_enabled_again && state().version < 130101;
  for (const Node& node : graph) {
    const uint32_t correlation = node.iterations != 0 ? 0 : has_wrong_id ? first_replay : last_correlation();
    const bool is_lost =
        state().graph_kernels_are_lost || (node.iterations != 0 && state().enabled_since_graph);
    for (int i = 0; i < std::max(node.iterations, 1); ++i)
      queue_kernel(node.name.c_str(), node.nanos, correlation, kCopiedNode + node.id, !is_lost);
  }
  if (through_runtime != 0)
    return add_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000,
                    last_correlation(), start, now());
  add_call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, last_correlation(), start,
           now());
}

}  // extern "C"

// The runtime's own headers give these functions parameters of other types.
int begin_capture() asm("cudaStreamBeginCapture");
int begin_capture() {
  fake_capture(1);
  return 0;
}

int end_capture() asm("cudaStreamEndCapture");
int end_capture() {
  fake_capture(0);
  return 0;
}

int launch_graph() asm("cudaGraphLaunch");
int launch_graph() {
  fake_replay(1);
  return 0;
}
