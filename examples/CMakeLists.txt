add_executable(trainer trainer.cpp)
target_link_libraries(trainer PRIVATE libtorch)
