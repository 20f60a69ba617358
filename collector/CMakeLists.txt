# The part that runs inside the job. It has no exception tables, so that PyTorch's exceptions pass through our
# frames without ever meeting our private copy of the unwinder.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(reading process_state.cpp recording_copy.cpp recording_limits.cpp recording_reader.cpp)
list(TRANSFORM reading PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
list(REMOVE_ITEM sources ${reading})
add_library(collector STATIC ${sources})
target_compile_options(collector PRIVATE -fno-exceptions -fvisibility=hidden)
target_link_libraries(collector PUBLIC Threads::Threads)

add_library(recording_reader STATIC ${reading})
target_link_libraries(recording_reader PUBLIC collector static_fmt)
