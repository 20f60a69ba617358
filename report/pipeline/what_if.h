// Predicts a job's step time after changes that the user chose. The ranks of a job are replayed together.
#pragma once

#include "report/model/source.h"
#include "report/replay/scalings.h"

namespace torchprof {

struct ChosenChange {
  std::string name;  // a finding's id, unless there is a scaling
  std::optional<Scaling> scaling;
};

struct Prediction {
  std::string failure;  // why nothing can be predicted; if it is empty, the rest is set
  bool has_steps = false;
  Nanos step{};              // of the first rank; see Replay::step()
  std::vector<Nanos> alone;  // for each change
  Nanos together{};
  Nanos least{};
  Nanos most{};
  std::string limit;
  std::vector<std::string> notices;
};

Prediction predict_changes(const Source& source, const Settings& settings,
                           const std::vector<ChosenChange>& changes,
                           const std::function<bool(int)>& is_changed_rank);

}  // namespace torchprof
