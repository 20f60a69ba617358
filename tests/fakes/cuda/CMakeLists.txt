add_compile_options(-O0)

# torchprof finds libraries by a prefix of their file names, so it finds these fakes. Real CUDA libraries do not.
add_library(fake_driver SHARED driver.cpp)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.fake)
target_link_libraries(fake_driver PUBLIC cuda_headers ${CMAKE_DL_LIBS})
add_library(fake_nvml SHARED nvml.cpp)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
foreach(age new old)
  add_library(cupti_${age} SHARED cupti.cpp cupti_sharing.cpp device.cpp graphs.cpp)
  target_compile_definitions(cupti_${age} PRIVATE OLD_CUPTI=$<STREQUAL:${age},old>)
  target_link_libraries(cupti_${age} PRIVATE fake_driver Threads::Threads)
  # Like the real library, the fake must not reach its own functions through those that torchprof interposes.
  target_link_options(cupti_${age} PRIVATE -Wl,-Bsymbolic)
endforeach()

if(NOT TORCHPROF_TESTS)
  return()
endif()
set(shim "${PROJECT_SOURCE_DIR}/shim")
add_executable(decode_with_real_cupti decode_with_real_cupti.cpp
  "${shim}/cuda/activity_decoder.cpp" "${shim}/cuda/cuda_calls.cpp" "${shim}/cuda/cupti_library.cpp")
target_link_libraries(decode_with_real_cupti PRIVATE shim_os collector_reader cuda_headers GTest::gtest)
