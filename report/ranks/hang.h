// Works out who waits for whom, from each rank's latest collectives in each process group.
// docs/guides/ranks.md has the rules.
#pragma once

#include "report/analyse/samples/run_phases.h"
#include "report/model/groups.h"

namespace torchprof {

struct Hang {
  // A sentence for each group in which ranks wait, and for each in which they disagree on a collective.
  std::vector<std::string> waits;
  std::vector<std::string> disagreements;
  // The ranks to look at, in order: those that the others wait for in the end, or that disagree with most.
  std::vector<const RankProgress*> culprits;
  std::string verdict;  // a sentence about the culprits; empty if there are none
  bool is_deadlock = false;
  bool culprit_left = false;  // the culprit ended while other ranks still needed it
};

// A wait that is shorter than `min_wait` is left out.
Hang diagnose_hang(const std::vector<const RankProgress*>& ranks, Nanos min_wait);

RankProgress progress_of(const Profile& profile, const RunPhases& phases);

}  // namespace torchprof
