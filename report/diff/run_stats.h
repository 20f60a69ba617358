// What is kept of one of the two runs that are compared. All figures are of one step, or without steps, of
// the whole recording.
#pragma once

#include "report/model/source.h"
#include "report/results/finding.h"

namespace torchprof {

struct Item {
  std::string name;
  Nanos time{};
  double calls = 0;
  // The same for items that do the same work. For an operator, it stands for the sizes of its inputs; for a
  // line, whose number an edit may change, for its function and operators. Empty if unknown.
  std::string work;
};

struct KindOfStep {
  std::string name;
  // Sorted, and without the warm-up. Recorded steps carry the profiler's cost, so they are kept apart.
  std::vector<Nanos> recorded;
  std::vector<Nanos> timed;
};

struct Side {
  std::string name;
  int rank = 0;
  size_t ranks = 0;
  std::string settings;           // those that change what recording costs
  std::vector<KindOfStep> kinds;  // the items are of the first
  bool has_steps = false;
  bool has_items = false;
  bool has_gpu_data = false;
  std::vector<Item> operators;  // by self time, with the time outside them
  std::vector<Item> kernels;
  std::vector<Item> lines;
  std::vector<Finding> findings;
};

// The figures are the first rank's, and the findings all ranks'.
Side describe_side(const Source& source);

}  // namespace torchprof
