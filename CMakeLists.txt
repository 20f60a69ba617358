cmake_minimum_required(VERSION 3.24)
project(torchprof VERSION 0.1.0 LANGUAGES C CXX ASM)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "torchprof needs Linux on x86-64, and this is ${CMAKE_SYSTEM_NAME} on "
    "${CMAKE_SYSTEM_PROCESSOR}. Install it where the job runs, such as in the job's image.")
endif()

option(TORCHPROF_TESTS "Build the tests and benchmarks" OFF)
option(TORCHPROF_CUDA "Record GPU activity; needs CUPTI's headers, but no GPU" ON)
set(TORCHPROF_LIBTORCH "" CACHE PATH "LibTorch, or a wheel's torch folder: builds the C++ example")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/httplib.cmake)
include(cmake/layers.cmake)
if(TORCHPROF_CUDA)
  include(cmake/cuda_headers.cmake)
endif()

include_directories("${PROJECT_SOURCE_DIR}")
add_compile_definitions(TORCHPROF_VERSION="${PROJECT_VERSION}")
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-Wno-sign-conversion;-Wno-missing-field-initializers;-ffunction-sections;-fdata-sections>")

# What we install needs only glibc. A preloaded libstdc++.so would also displace the one that torch needs.
add_library(self_contained INTERFACE)
target_link_options(self_contained INTERFACE -static-libstdc++ -static-libgcc -Wl,--gc-sections $<$<CONFIG:Release>:-s>)

# The build tree has the layout of an installation.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
add_subdirectory(collector)
add_subdirectory(report)
add_subdirectory(launcher)
add_subdirectory(shim)
include(cmake/install.cmake)
unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY)
unset(CMAKE_LIBRARY_OUTPUT_DIRECTORY)

if(TORCHPROF_LIBTORCH)
  include(cmake/libtorch.cmake)
  add_subdirectory(examples)
endif()
if(TORCHPROF_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
