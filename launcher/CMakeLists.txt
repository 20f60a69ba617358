file(GLOB parts CONFIGURE_DEPENDS run/*.cpp)
add_library(launching STATIC ${parts})
target_link_libraries(launching PUBLIC report)
torchprof_unity_build(launching)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp containers/*.cpp doctor/*.cpp inspect/*.cpp runs/*.cpp)
add_executable(torchprof torchprof.cpp ${commands})
target_link_libraries(torchprof PRIVATE launching CLI11::CLI11 self_contained)
torchprof_embed(torchprof torchprof_doctor_program "${CMAKE_CURRENT_SOURCE_DIR}/doctor/program.py")

file(GLOB serving CONFIGURE_DEPENDS serve/*.cpp)
target_sources(torchprof PRIVATE ${serving})
target_link_libraries(torchprof PRIVATE httplib_header)
# Optimising cpp-httplib would triple its compile time, to no one's gain.
set_source_files_properties(serve/site.cpp PROPERTIES COMPILE_OPTIONS -O0)
torchprof_embed(torchprof torchprof_live_script "${CMAKE_CURRENT_SOURCE_DIR}/serve/live.js")
torchprof_unity_build(torchprof)

add_subdirectory(publish)
target_link_libraries(torchprof PRIVATE publish)

add_executable(torchprof-run torchprof_run.cpp)
target_link_libraries(torchprof-run PRIVATE launching self_contained)
