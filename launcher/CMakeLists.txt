file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp inspect/*.cpp)
add_executable(torchprof torchprof.cpp ${commands})
target_link_libraries(torchprof PRIVATE report CLI11::CLI11 self_contained)

file(GLOB parts CONFIGURE_DEPENDS run/*.cpp)
add_executable(torchprof-run torchprof_run.cpp ${parts})
target_link_libraries(torchprof-run PRIVATE report self_contained)
