file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/(cuda|cuda_entry|no_cuda)/[^/]*$")
if(TORCHPROF_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS cuda/*.cpp cuda_entry/*.cpp)
else()
  set(gpu_sources no_cuda/gpu.cpp)
endif()
add_library(preloaded SHARED ${sources} ${gpu_sources})
target_link_libraries(preloaded PRIVATE $<TARGET_NAME_IF_EXISTS:cuda_headers>)
set_target_properties(preloaded PROPERTIES OUTPUT_NAME torchprof LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_compile_options(preloaded PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fvisibility=hidden>")
target_link_libraries(preloaded PRIVATE collector_schedule self_contained ${CMAKE_DL_LIBS})
# Never unloaded, and bound at once: until its exec, the renderer cannot use the lazy resolver.
target_link_options(preloaded PRIVATE
  "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" -Wl,-z,nodelete,-z,now,-z,defs)

add_dependencies(preloaded torchprof)
torchprof_embed(preloaded torchprof_program "${PROJECT_BINARY_DIR}/bin/torchprof")
