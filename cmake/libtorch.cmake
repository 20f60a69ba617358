# LibTorch for the example and the tests. PyTorch's own package file is not used, because in a CUDA wheel it
# demands a CUDA toolkit that these programs do not need.
add_library(libtorch INTERFACE)
target_include_directories(libtorch SYSTEM INTERFACE
  "${TORCHPROF_LIBTORCH}/include" "${TORCHPROF_LIBTORCH}/include/torch/csrc/api/include")
target_link_libraries(libtorch INTERFACE
  "${TORCHPROF_LIBTORCH}/lib/libtorch_cpu.so" "${TORCHPROF_LIBTORCH}/lib/libc10.so" Threads::Threads)
# The time goes into LibTorch, and optimising its headers doubles the build.
target_compile_options(libtorch INTERFACE -O0)
