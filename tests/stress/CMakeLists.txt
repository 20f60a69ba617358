add_executable(stress_job job.cpp)
target_link_libraries(stress_job PRIVATE libtorch)
