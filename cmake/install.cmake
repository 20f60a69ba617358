# The programs find the library, and it finds them, by ../lib and ../bin: never lib64. A wheel has the programs as
# its scripts and the library as its data, which pip puts in those same two folders.
if(SKBUILD)
  set(programs "${SKBUILD_SCRIPTS_DIR}")
  set(libraries "${SKBUILD_DATA_DIR}/lib")
else()
  set(programs bin)
  set(libraries lib)
endif()
install(TARGETS torchprof torchprof-run preloaded RUNTIME DESTINATION "${programs}" LIBRARY DESTINATION "${libraries}")
