add_library(zip INTERFACE)
target_link_libraries(zip INTERFACE ZLIB::ZLIB)
if(ISAL_ARCHIVE)
  target_link_libraries(zip INTERFACE "${ISAL_ARCHIVE}")
  set_source_files_properties(write/trace/deflate.cpp read/trace/unzipped_file.cpp PROPERTIES
    COMPILE_DEFINITIONS TORCHPROF_ISAL INCLUDE_DIRECTORIES "${isal_headers}")
endif()
add_library(rapidjson_headers INTERFACE)
target_include_directories(rapidjson_headers SYSTEM INTERFACE "${RAPIDJSON_INCLUDE_DIR}")

torchprof_layer(report/io USES collector/reader LIBRARIES rapidjson_headers)
torchprof_layer(report/model USES report/io collector/config)

# From files to a Profile.
torchprof_layer(report/symbolize USES report/model)
torchprof_layer(report/prepare USES report/model)
torchprof_layer(report/steps USES report/prepare collector/schedule)
torchprof_layer(report/read/recording USES report/steps report/symbolize)
torchprof_layer(report/read/trace USES report/steps LIBRARIES zip ${CMAKE_DL_LIBS})

# From a Profile to results.
torchprof_layer(report/attribute USES report/model)
torchprof_layer(report/analyse/host USES report/attribute)
torchprof_layer(report/analyse/gpu USES report/analyse/host)
torchprof_layer(report/analyse/samples USES report/analyse/host)
torchprof_layer(report/analyse/code USES report/analyse/samples)
torchprof_layer(report/analyse/flops USES report/analyse/host)
torchprof_layer(report/analyse/memory USES report/analyse/host)
torchprof_layer(report/analyse/roof USES report/analyse/flops report/analyse/gpu)
torchprof_layer(report/replay USES report/analyse/roof report/analyse/samples)
torchprof_layer(report/results USES report/replay report/analyse/code report/analyse/memory report/symbolize)
torchprof_layer(report/ranks USES report/results)
torchprof_layer(report/findings/evidence USES report/ranks)
torchprof_layer(report/findings USES report/findings/evidence)
torchprof_layer(report/pipeline USES report/findings report/prepare)

# From results to files.
torchprof_layer(report/diff USES report/pipeline)
torchprof_layer(report/write/trace USES report/attribute LIBRARIES zip)
torchprof_layer(report/tables USES report/ranks)
torchprof_layer(report/render USES report/pipeline report/tables report/write/trace)

torchprof_embed(report_diff torchprof_diff_style "${CMAKE_CURRENT_SOURCE_DIR}/diff/diff.css")
include(page/page.cmake)
