add_executable(trainer trainer.cpp)
target_link_libraries(trainer PRIVATE libtorch)
# Line tables, so that the report can name lines and not only functions.
target_compile_options(trainer PRIVATE -g1)
