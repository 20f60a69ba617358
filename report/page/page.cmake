# Links the page's template, styles and scripts into the renderer. report.css comes first, because the files in
# styles/ override it. report.js comes last, because it draws the page. The order of the other files is free.
set(page "${CMAKE_CURRENT_LIST_DIR}")
file(GLOB styles CONFIGURE_DEPENDS "${page}/styles/*.css")
file(GLOB scripts CONFIGURE_DEPENDS "${page}/*/*.js")
torchprof_embed(report_render torchprof_page_html "${page}/report.html")
torchprof_embed(report_render torchprof_page_css "${page}/report.css" ${styles})

# Every report carries the script, so its comment lines are left out.
set(script "")
foreach(file IN LISTS scripts ITEMS "${page}/report.js")
  file(READ "${file}" text)
  string(APPEND script "\n${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
endforeach()
string(REGEX REPLACE "\n *(//|\\* |\\*/)[^\n]*" "" script "${script}")
string(REGEX REPLACE "\n */\\*\\*([^\n]*\\*/)?\n" "\n" script "${script}")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/page.js.new" "${script}")
file(COPY_FILE "${CMAKE_CURRENT_BINARY_DIR}/page.js.new" "${CMAKE_CURRENT_BINARY_DIR}/page.js" ONLY_IF_DIFFERENT)
torchprof_embed(report_render torchprof_page_script "${CMAKE_CURRENT_BINARY_DIR}/page.js")
