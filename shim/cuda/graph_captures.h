// Tracks the program's captures of CUDA graphs. A call that allocates, waits or queries can break a capture
// on any thread, so torchprof makes its CUDA and CUPTI calls only while no capture is under way.
#pragma once

namespace torchprof {

// Call before the capture begins. Waits, for up to a second, until no OutsideGraphCaptures is alive. Returns
// false if the stream was being captured already, as when two layers report the same call.
bool begin_graph_capture(const void* stream);
void end_graph_capture(const void* stream);
bool is_capturing_graph();

void note_graph();  // for a graph that was made without a capture
bool has_made_graph();

// True if no capture is under way. None then begins until the object is destroyed.
class OutsideGraphCaptures {
 public:
  OutsideGraphCaptures();
  OutsideGraphCaptures(const OutsideGraphCaptures&) = delete;
  OutsideGraphCaptures& operator=(const OutsideGraphCaptures&) = delete;
  ~OutsideGraphCaptures();
  explicit operator bool() const { return entered_; }

 private:
  bool entered_;
};

}  // namespace torchprof
