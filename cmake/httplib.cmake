# cpp-httplib as one header. Debian's build is split off into a shared library that links OpenSSL, and what we
# install must need only glibc. scripts/environments.sh puts conda-forge's in its cache.
find_path(HTTPLIB_INCLUDE_DIR httplib.h
  HINTS "$ENV{XDG_CACHE_HOME}/torchprof/httplib" "$ENV{HOME}/.cache/torchprof/httplib" ENV CONDA_PREFIX
  PATH_SUFFIXES include)
set(httplib_folder "${HTTPLIB_INCLUDE_DIR}")
if(httplib_folder)
  file(STRINGS "${httplib_folder}/httplib.h" httplib_is_whole REGEX "^inline Server::Server" LIMIT_COUNT 1)
endif()
if(NOT httplib_is_whole)
  unset(HTTPLIB_INCLUDE_DIR CACHE)
  torchprof_fetch(httplib yhirose/cpp-httplib v0.43.2)
  set(httplib_folder "${httplib_SOURCE_DIR}")
endif()
add_library(httplib_header INTERFACE)
target_include_directories(httplib_header SYSTEM INTERFACE "${httplib_folder}")
target_link_libraries(httplib_header INTERFACE Threads::Threads)
