# libtorchprof.so, from its lowest layer up. The layers are object libraries, because the linker would drop
# entry points that only other libraries call. collector/CMakeLists.txt explains the compiler options.
set(inside_the_job -fno-exceptions -fvisibility=hidden)
torchprof_layer(shim/os OBJECT SEPARATE USES collector/base LIBRARIES ${CMAKE_DL_LIBS} OPTIONS ${inside_the_job})
torchprof_layer(shim/process OBJECT SEPARATE USES shim/os collector/schedule OPTIONS ${inside_the_job})
torchprof_layer(shim/python OBJECT SEPARATE USES shim/process OPTIONS ${inside_the_job})
torchprof_layer(shim/stacks OBJECT SEPARATE USES shim/python OPTIONS ${inside_the_job})
torchprof_layer(shim/sampler OBJECT SEPARATE USES shim/python collector/sampling OPTIONS ${inside_the_job})
torchprof_layer(shim/torch OBJECT SEPARATE USES shim/process OPTIONS ${inside_the_job})
# shim/gpu is an interface, which shim/cuda or shim/no_cuda implements.
torchprof_layer(shim/gpu OBJECT SEPARATE USES shim/process OPTIONS ${inside_the_job})
torchprof_layer(shim/spans OBJECT SEPARATE USES shim/stacks shim/torch shim/gpu OPTIONS ${inside_the_job})
torchprof_layer(shim/reporting OBJECT SEPARATE USES shim/gpu OPTIONS ${inside_the_job})
torchprof_layer(shim/observer OBJECT SEPARATE USES shim/spans shim/sampler shim/reporting OPTIONS ${inside_the_job})
torchprof_layer(shim/entry OBJECT SEPARATE USES shim/observer OPTIONS ${inside_the_job})
if(TORCHPROF_CUDA)
  torchprof_layer(shim/cuda OBJECT SEPARATE USES shim/gpu LIBRARIES cuda_headers OPTIONS ${inside_the_job})
  torchprof_layer(shim/cuda_entry OBJECT SEPARATE USES shim/cuda shim/entry OPTIONS ${inside_the_job})
else()
  torchprof_layer(shim/no_cuda OBJECT SEPARATE USES shim/gpu OPTIONS ${inside_the_job})
endif()

# CMake does not pass an object library's objects on to its users' users, so every layer is linked by name.
get_directory_property(layers BUILDSYSTEM_TARGETS)
add_library(preloaded SHARED)
target_link_libraries(preloaded PRIVATE ${layers} self_contained)
set_target_properties(preloaded PROPERTIES OUTPUT_NAME torchprof LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# nodelete: never unload. now: bind at load, since the renderer's process cannot bind lazily before its exec.
target_link_options(preloaded PRIVATE
  "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" -Wl,-z,nodelete,-z,now,-z,defs)

add_dependencies(preloaded torchprof)
torchprof_embed(preloaded torchprof_program "${PROJECT_BINARY_DIR}/bin/torchprof")
