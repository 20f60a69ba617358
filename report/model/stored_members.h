// How the model's small types are stored in an archive.
#pragma once

#include "report/io/archive.h"
#include "report/model/groups.h"

namespace torchprof {

template <>
inline constexpr auto kStoredMembers<Interval> = std::tuple(&Interval::start, &Interval::end);
template <>
inline constexpr auto kStoredMembers<Frame> = std::tuple(&Frame::file, &Frame::function, &Frame::line,
                                                         &Frame::at_definition, &Frame::users,
                                                         &Frame::package);
template <>
inline constexpr auto kStoredMembers<ProcessState> = std::tuple(&ProcessState::kind,
                                                                &ProcessState::exit_status,
                                                                &ProcessState::signal,
                                                                &ProcessState::may_be_forked);
template <>
inline constexpr auto kStoredMembers<LoggedCall> = std::tuple(&LoggedCall::start, &LoggedCall::end,
                                                              &LoggedCall::number, &LoggedCall::serial,
                                                              &LoggedCall::kind, &LoggedCall::size,
                                                              &LoggedCall::is_open, &LoggedCall::on_host,
                                                              &LoggedCall::peer);
template <>
inline constexpr auto kStoredMembers<GroupProgress> = std::tuple(&GroupProgress::name,
                                                                 &GroupProgress::ordinal,
                                                                 &GroupProgress::rank, &GroupProgress::size,
                                                                 &GroupProgress::latest,
                                                                 &GroupProgress::message);
template <>
inline constexpr auto kStoredMembers<RankProgress> = std::tuple(&RankProgress::rank, &RankProgress::groups,
                                                                &RankProgress::state,
                                                                &RankProgress::last_seen, &RankProgress::line,
                                                                &RankProgress::library);

}  // namespace torchprof
