# Each folder of C++ source is one layer and one CMake target. A layer names the layers that it uses, which must
# have been declared before it, so the layers cannot form a cycle. scripts/check_layers.py reads the same
# declarations, and refuses an include of any other folder.

# torchprof_layer(FOLDER [OBJECT] [SEPARATE] [USES FOLDER...] [LIBRARIES TARGET...] [OPTIONS FLAG...])
#
# Folders are given from the project's root. The layer report/model becomes the target report_model.
#   OBJECT     make an object library, for code that must be linked although nothing of ours calls it
#   SEPARATE   compile each file alone; see torchprof_batch_sources
function(torchprof_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "OBJECT;SEPARATE" "" "USES;LIBRARIES;OPTIONS")
  string(MAKE_C_IDENTIFIER "${folder}" target)
  foreach(used IN LISTS layer_USES)
    string(MAKE_C_IDENTIFIER "${used}" used_target)
    if(NOT TARGET ${used_target})
      message(FATAL_ERROR "The layer ${folder} uses ${used}, which is not declared before it.")
    endif()
    list(APPEND layer_LIBRARIES ${used_target})
  endforeach()

  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.cpp")
  if(NOT sources)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${layer_LIBRARIES})
    return()
  elseif(layer_OBJECT)
    add_library(${target} OBJECT ${sources})
  else()
    add_library(${target} STATIC ${sources})
  endif()
  target_link_libraries(${target} PUBLIC ${layer_LIBRARIES})
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${layer_OPTIONS}>")
  if(NOT layer_SEPARATE AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
    torchprof_batch_sources(${target} "${sources}")
  endif()
endfunction()

# Most of a file's compile time goes to templates that the other files of its folder instantiate too. So a folder's
# files are compiled in batches, and names in anonymous namespaces must differ within a folder. A file with compile
# options of its own is compiled alone. CMake's own UNITY_BUILD is not used, because it writes absolute paths, which
# keep ccache from sharing objects between checkouts.
function(torchprof_batch_sources target sources)
  set(includes)
  foreach(source IN LISTS sources)
    get_source_file_property(options "${source}" COMPILE_OPTIONS)
    get_source_file_property(definitions "${source}" COMPILE_DEFINITIONS)
    if(NOT options AND NOT definitions)
      set_source_files_properties("${source}" PROPERTIES HEADER_FILE_ONLY ON)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
      list(APPEND includes "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)")
    endif()
  endforeach()

  set(batch_size 12)
  set(batches)
  list(LENGTH includes count)
  math(EXPR last "${count} - 1")
  foreach(first RANGE 0 ${last} ${batch_size})
    list(SUBLIST includes ${first} ${batch_size} batch_includes)
    list(JOIN batch_includes "\n" text)
    set(batch "${CMAKE_CURRENT_BINARY_DIR}/unity/${target}_${first}.cpp")
    file(CONFIGURE OUTPUT "${batch}" CONTENT "${text}\n")
    list(APPEND batches "${batch}")
  endforeach()
  # The linker keeps the first copy of each template, and a file that is compiled alone may be unoptimised.
  set_property(TARGET ${target} PROPERTY SOURCES ${batches} ${sources})
endfunction()
