# Links the page's template, styles and scripts into the renderer.
set(page "${CMAKE_CURRENT_LIST_DIR}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}/scripts.txt")
file(STRINGS "${page}/scripts.txt" scripts)
list(TRANSFORM scripts PREPEND "${page}/")
torchprof_embed(report_render torchprof_page_html "${page}/report.html")
file(GLOB section_styles CONFIGURE_DEPENDS "${page}/styles/*.css")
torchprof_embed(report_render torchprof_page_css "${page}/report.css" ${section_styles})
torchprof_embed(report_render torchprof_page_script ${scripts})
