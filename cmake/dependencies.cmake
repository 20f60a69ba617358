# Each library comes from the system if it is there, else from a pinned release.
include(FetchContent)

# Sets ${name}_SOURCE_DIR. The library's own CMake files are left unread, since a later CMake may refuse them.
function(torchprof_fetch name repository tag)
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag}
    GIT_SHALLOW ON GIT_SUBMODULES "" SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)

find_package(fmt 9 QUIET)
if(fmt_FOUND AND fmt_VERSION VERSION_GREATER_EQUAL 10)
  add_library(static_fmt INTERFACE)
  target_link_libraries(static_fmt INTERFACE fmt::fmt-header-only)
else()
  if(fmt_FOUND)
    set(fmt_headers $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
  else()
    torchprof_fetch(fmt fmtlib/fmt 9.1.0)
    set(fmt_headers "${fmt_SOURCE_DIR}/include")
  endif()
  add_library(static_fmt STATIC "${CMAKE_CURRENT_LIST_DIR}/fmt_instances.cpp")
  target_include_directories(static_fmt SYSTEM PUBLIC "${fmt_headers}")
endif()

find_package(CLI11 2.1 QUIET)
if(NOT CLI11_FOUND)
  torchprof_fetch(cli11 CLIUtils/CLI11 v2.1.2)
  add_library(CLI11::CLI11 INTERFACE IMPORTED)
  target_include_directories(CLI11::CLI11 INTERFACE "${cli11_SOURCE_DIR}/include")
endif()

# Found by its header: distributions disagree on what its package file defines.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/writer.h)
if(NOT RAPIDJSON_INCLUDE_DIR)
  torchprof_fetch(rapidjson Tencent/rapidjson v1.1.0)
  set(RAPIDJSON_INCLUDE_DIR "${rapidjson_SOURCE_DIR}/include")
endif()

# Static, because the renderer must run wherever the library does.
set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  torchprof_fetch(zlib madler/zlib v1.3.1)
  file(GLOB zlib_sources "${zlib_SOURCE_DIR}/*.c")
  add_library(static_zlib STATIC ${zlib_sources})
  target_compile_options(static_zlib PRIVATE -w -DHAVE_UNISTD_H)
  target_include_directories(static_zlib SYSTEM INTERFACE "${zlib_SOURCE_DIR}")
  add_library(ZLIB::ZLIB ALIAS static_zlib)
endif()

# ISA-L zips and unzips several times faster than zlib. It takes an assembler of its own to build, so it is not
# fetched, and zlib serves where it is missing. scripts/environments.sh puts conda-forge's archive in its cache.
find_library(ISAL_ARCHIVE libisal.a
  HINTS "$ENV{XDG_CACHE_HOME}/torchprof/isa-l" "$ENV{HOME}/.cache/torchprof/isa-l" ENV CONDA_PREFIX
  PATH_SUFFIXES lib)
if(ISAL_ARCHIVE)
  # Its structures change between versions, so the headers must be this archive's.
  cmake_path(GET ISAL_ARCHIVE PARENT_PATH isal_folder)
  find_path(isal_headers isa-l/igzip_lib.h PATHS "${isal_folder}/../include" "${isal_folder}/../../include"
    NO_DEFAULT_PATH NO_CACHE REQUIRED)
else()
  message(STATUS "No libisal.a was found, so traces will be slower to read and write")
endif()

if(TORCHPROF_TESTS)
  find_package(GTest QUIET)
  if(NOT GTest_FOUND)
    set(INSTALL_GTEST OFF)
    torchprof_fetch(googletest google/googletest v1.14.0)
    add_subdirectory("${googletest_SOURCE_DIR}" googletest)
  endif()
endif()
