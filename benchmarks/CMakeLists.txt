add_library(floor SHARED floor.cpp)
target_link_libraries(floor PRIVATE shim_os self_contained)
target_compile_options(floor PRIVATE -fvisibility=hidden)
target_link_options(floor PRIVATE "-Wl,--version-script=${PROJECT_SOURCE_DIR}/shim/exports.map")

if(TORCHPROF_LIBTORCH)
  add_executable(native_worker EXCLUDE_FROM_ALL native_worker.cpp)
  target_link_libraries(native_worker PRIVATE libtorch)
endif()
