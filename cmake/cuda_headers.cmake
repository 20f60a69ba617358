# CUPTI's and NVTX's headers, from CUDA 12 or later. Nothing is linked: libcupti is found at run time.
find_path(TORCHPROF_CUDA_INCLUDE cuda.h
  HINTS ENV CUDA_HOME ENV CUDA_PATH ENV CONDA_PREFIX /usr/local/cuda
  PATH_SUFFIXES nvidia/cu13/include include targets/x86_64-linux/include targets/sbsa-linux/include)
add_library(cuda_headers INTERFACE)
set(folders "${TORCHPROF_CUDA_INCLUDE}" "${TORCHPROF_CUDA_INCLUDE}/../extras/CUPTI/include")
foreach(header cuda.h crt/host_defines.h cupti.h nvtx3/nvToolsExt.h)
  unset(folder)
  find_path(folder ${header} HINTS ${folders} NO_CACHE)
  if(NOT folder)
    message(FATAL_ERROR
      "${header} was not found, and GPU profiling needs it (a GPU is not needed). Do one of these:\n"
      "  - build with `pip install .` or scripts/demo, which get the headers from PyPI\n"
      "  - install the CUDA toolkit, 12 or later, and pass -DTORCHPROF_CUDA_INCLUDE=<its include folder>\n"
      "  - pass -DTORCHPROF_CUDA=OFF, for a profiler of the CPU alone")
  endif()
  if(folder MATCHES "/nvidia/cu13/include/?$")
    # pip unpacks PyPI's headers in a new place for each build, which would defeat a compiler's cache.
    file(CREATE_LINK "${folder}" "${PROJECT_BINARY_DIR}/cuda" SYMBOLIC)
    set(folder "${PROJECT_BINARY_DIR}/cuda")
  endif()
  target_include_directories(cuda_headers SYSTEM INTERFACE "${folder}")
endforeach()
