# scripts/fuzz builds each NAME.cpp with libFuzzer. Other builds replay the files in inputs/NAME/ as a test.
set(targets digest program_text recording settings trace)
set(layers_of_digest report_render)
set(layers_of_program_text report_read_recording)
set(layers_of_recording report_read_recording report_render)
set(layers_of_settings collector_schedule)
set(layers_of_trace report_read_trace)
# The rest of this layer needs a running Python.
set(objects_of_program_text "$<FILTER:$<TARGET_OBJECTS:shim_python>,INCLUDE,line_table>")

if(TORCHPROF_FUZZER)
  add_executable(fuzz_${TORCHPROF_FUZZER} ${TORCHPROF_FUZZER}.cpp ${objects_of_${TORCHPROF_FUZZER}})
  target_link_libraries(fuzz_${TORCHPROF_FUZZER} PRIVATE ${layers_of_${TORCHPROF_FUZZER}} -fsanitize=fuzzer)
  # Only these layers are optimised, because optimising the analyses and writers would triple their build time.
  foreach(layer collector_base collector_recording collector_config collector_schedule report_read_trace)
    target_compile_options(${layer} PRIVATE -O1)
  endforeach()
  return()
endif()

add_library(replay OBJECT replay/main.cpp)
target_compile_options(replay PRIVATE -O0)
foreach(name IN LISTS targets)
  add_executable(replay_${name} ${name}.cpp ${objects_of_${name}})
  target_compile_options(replay_${name} PRIVATE -O0)
  target_link_libraries(replay_${name} PRIVATE replay ${layers_of_${name}})
  add_test(NAME Replay.${name} COMMAND replay_${name} "${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name}")
  set_tests_properties(Replay.${name} PROPERTIES TIMEOUT 120)
endforeach()
