# Links the page's template, styles and scripts into the renderer. report.css comes first, because the files in
# styles/ override it. report.js comes last, because it draws the page. The order of the other files is free.
set(page "${CMAKE_CURRENT_LIST_DIR}")
file(GLOB styles CONFIGURE_DEPENDS "${page}/styles/*.css")
file(GLOB scripts CONFIGURE_DEPENDS "${page}/*/*.js")
torchprof_embed(report_render torchprof_page_html "${page}/report.html")
torchprof_embed(report_render torchprof_page_css "${page}/report.css" ${styles})
torchprof_embed(report_render torchprof_page_script ${scripts} "${page}/report.js")
