include("${PROJECT_SOURCE_DIR}/cmake/instrumented.cmake")
add_subdirectory(fuzz)

include(GoogleTest)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_tests})
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE report GTest::gtest_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

# Libraries that the end-to-end tests preload or load, each in place of something that cannot be had here.
file(GLOB stand_ins CONFIGURE_DEPENDS stand_ins/*.cpp)
foreach(source IN LISTS stand_ins)
  cmake_path(GET source STEM name)
  add_library(${name} SHARED "${source}")
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

if(TORCHPROF_CUDA)
  add_subdirectory(stand_ins/cuda)
endif()
if(TORCHPROF_LIBTORCH)
  add_subdirectory(stress)
endif()
