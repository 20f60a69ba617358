// Runs the analyses and then the findings, one rank at a time. Every analysis of a rank has run before any
// finding is looked for, so a rule may read all of a RankSummary.
#pragma once

#include "report/model/source.h"
#include "report/results/summary.h"

namespace torchprof {

// A digest has no timeline. A comparison of two runs has neither a timeline nor source text.
enum class Purpose { kReport, kDigest, kComparison };

// A summary with the facts about the run, and no ranks yet. `settings` are those of the report.
Summary start_summary(const Source& source, const Settings& settings);

// Loads the rank at `position`, with few enough names that a table can have a row for each.
Profile load_with_folded_names(const Source& source, size_t position);

// Is shown a rank's replay and all of its findings, minor ones too, while their edits can still be applied.
using FixVisitor = std::function<void(const Replay&, const std::vector<Finding>&)>;

// Analyses one rank, and appends its results to the summary.
void add_rank(const Profile& profile, const Attribution& attribution, Purpose purpose, Summary& summary,
              const FixVisitor& visit = {});

// Compares the ranks and puts all findings in order. Call it once, after the last rank has been added.
void finish_summary(Summary& summary);

// Frees a rank's tables, and keeps what the comparison and the list of ranks need. A job may have a thousand
// ranks, whose tables do not all fit in memory or in the page, so most are freed once in summary.json.
void drop_tables(RankSummary& rank);
// Puts the tables back, from a second analysis of the same rank.
void restore_tables(RankSummary& rank, RankSummary again);

}  // namespace torchprof
