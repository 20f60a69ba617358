# Optimising cpp-httplib would triple its compile time, and would not make the server noticeably faster.
set_source_files_properties(serve/web_server.cpp PROPERTIES COMPILE_OPTIONS -O0)

torchprof_layer(launcher/cli USES report/io collector/config)
torchprof_layer(launcher/supervise USES launcher/cli report/read/recording)
torchprof_layer(launcher/publish USES launcher/cli report/read/recording)
torchprof_layer(launcher/runs USES launcher/publish report/read/trace report/render)
torchprof_layer(launcher/events USES report/attribute)
torchprof_layer(launcher/export
  USES launcher/cli launcher/events report/pipeline report/tables report/write/trace LIBRARIES ${CMAKE_DL_LIBS})
torchprof_layer(launcher/inspect USES launcher/runs launcher/export)
torchprof_layer(launcher/doctor USES launcher/supervise)
torchprof_layer(launcher/containers USES launcher/runs launcher/supervise)
torchprof_layer(launcher/serve USES launcher/runs LIBRARIES httplib_header)
torchprof_layer(launcher/commands
  USES launcher/inspect launcher/doctor launcher/containers launcher/serve report/diff)

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
torchprof_embed(launcher_publish torchprof_store_client_script "${here}/publish/store_client.py")
torchprof_embed(launcher_publish torchprof_tab_script "${here}/publish/tab.js")
torchprof_embed(launcher_publish torchprof_empty_tabs "${here}/publish/empty_tabs.html")
torchprof_embed(launcher_doctor torchprof_doctor_program "${here}/doctor/program.py")
torchprof_embed(launcher_serve torchprof_live_script "${here}/serve/live.js")

add_executable(torchprof torchprof.cpp)
target_link_libraries(torchprof PRIVATE launcher_commands CLI11::CLI11 self_contained)
add_executable(torchprof-run torchprof_run.cpp)
target_link_libraries(torchprof-run PRIVATE launcher_supervise self_contained)
