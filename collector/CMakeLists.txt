# The part that runs inside the job. It has no exception tables, so that PyTorch's exceptions pass through our
# frames without ever meeting our private copy of the unwinder.
add_library(collector STATIC
  chunk_pool.cpp clock.cpp environment.cpp event_stream.cpp host.cpp journal.cpp mapped_file.cpp name_table.cpp
  recording_writer.cpp run.cpp settings.cpp spool.cpp text.cpp thread_buffer.cpp)
target_compile_options(collector PRIVATE -fno-exceptions -fvisibility=hidden)
target_link_libraries(collector PUBLIC Threads::Threads)

add_library(recording_reader STATIC recording_reader.cpp)
target_link_libraries(recording_reader PUBLIC collector fmt::fmt-header-only)
