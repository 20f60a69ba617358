file(GLOB parts CONFIGURE_DEPENDS run/*.cpp)
add_library(launching STATIC ${parts})
target_link_libraries(launching PUBLIC report)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp doctor/*.cpp inspect/*.cpp)
add_executable(torchprof torchprof.cpp ${commands})
target_link_libraries(torchprof PRIVATE launching CLI11::CLI11 self_contained)
torchprof_embed(torchprof torchprof_doctor_program "${CMAKE_CURRENT_SOURCE_DIR}/doctor/program.py")

add_executable(torchprof-run torchprof_run.cpp)
target_link_libraries(torchprof-run PRIVATE launching self_contained)
