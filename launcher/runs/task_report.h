// Makes and publishes the report of one task of a reusable Flyte container.
#pragma once

#include <filesystem>

#include "collector/config/destination.h"
#include "collector/recording/task_period.h"

namespace torchprof {

void publish_task_report(const std::filesystem::path& run, const TaskPeriod& task,
                         const Destination& destination);

}  // namespace torchprof
