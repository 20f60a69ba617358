// The dependency graph of a few steps in a row. It is plain data, and does not point into a profile.
//
// A task comes after every task that it depends on. The steps are replayed in several laps, so an edge may
// lead back into an earlier lap. docs/reference/what-if.md describes the model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "report/model/intervals.h"

namespace torchprof {

enum class TaskKind : uint8_t {
  // On the host.
  kOutsideOperators,
  kOperator,
  kFetch,
  kLaunch,
  kWait,  // the end of a call that blocks until some GPU work is done
  kAllocation,
  kOtherCall,
  kHostCommunication,
  // On a device.
  kKernel,
  kCopy,
  kCommunication,
  kUnseenWork,  // a pause within the replay of a CUDA graph, as when a node's kernel has no record
};

enum class EdgeKind : uint8_t {
  kThread,  // from the host's previous task
  kWait,    // from the work that the host waits for
  kQueue,   // from the work whose end makes room in the launch queue
  kLaunch,
  kStream,  // from the stream's previous work, or from the work before an event that the stream waits for
};

struct Edge {
  uint32_t distance = 0;  // how many tasks earlier the cause is; 0 for an edge that leads nowhere
  EdgeKind kind{};
};

struct Task {
  Interval recorded;
  uint32_t first_edge = 0;
  uint16_t edge_count = 0;
  TaskKind kind{};

  [[nodiscard]] bool on_host() const { return kind < TaskKind::kKernel; }
};

// No recorded delay is replayed. Each kind has one length, which is its median in the recording.
struct Delays {
  Nanos launch{};    // from the end of a launch to the start of its work on an idle stream
  Nanos queued{};    // between two queued kernels
  Nanos in_graph{};  // between two nodes of a CUDA graph
};

struct Graph {
  std::vector<Task> tasks;
  std::vector<Edge> edges;
  Delays delays;
  // A program without steps counts as one step, and the graph may hold only a fraction of it.
  double steps = 1;
  bool repeats = false;  // the first step follows the last
  bool has_device_work = false;

  [[nodiscard]] std::span<const Edge> edges_of(const Task& task) const {
    return {edges.data() + task.first_edge, task.edge_count};
  }
};

struct TaskTiming {
  Nanos length{};
  bool waits = true;      // if false, the host does not wait for the GPU here
  bool in_graph = false;  // the work follows its predecessor as the nodes of a CUDA graph do
  bool removed = false;   // the task takes no time, and no place in a queue
};

// Everything about a graph that a fix can change. Times that are not a task's are per step.
struct Timing {
  std::vector<TaskTiming> tasks;
  bool host_is_assumed = false;  // the mean step does not show how fast the host is without the profiler
  double scale = 1;              // evens out a small difference between the recorded steps and the mean step
  Nanos stall{};                 // time in the mean step that the recorded steps do not have
  Nanos least_step{};            // what a device that is not in the graph allows
  Nanos data_period{};           // what the DataLoader's workers allow
};

}  // namespace torchprof
