// The layout of the page: its chapters, and the sections of each chapter, from top to bottom.
//
// All of the page's scripts are joined into one scope, with this file last. The other files load in any
// order, so their top-level code must not read a constant or a variable of another file.

/** @type {Chapter[]} */
const CHAPTERS = [
  { label: "Verdict", sections: [element("div", { class: "overview" },
    cardColumn(
      runSection("verdict", verdictSection),
      rankSection("slow-requests", slowRequestsSection),
      runSection("endings", endingsSection),
      runSection("notices", noticesSection)),
    cardColumn(
      rankSection("requests", requestTimesSection),
      rankSection("generation", generationSection),
      rankSection("run-parts", runPartsSection),
      rankSection("step-parts", stepPartsSection),
      rankSection("gpu-figures", gpuFiguresSection),
      rankSection("plan", planSection))),
  ] },
  { label: "Steps", sections: [
    rankSection("tiles", tilesSection),
    rankSection("steps", stepsSection),
    rankSection("waiting", waitingSection),
  ] },
  { label: "Critical path", sections: [rankSection("critical-path", criticalPathSection)] },
  { label: "Python", sections: [
    rankSection("causes", causesSection),
    rankSection("host-lines", hostLinesSection),
    rankSection("run-details", runDetailsSection),
  ] },
  { label: "GPU", sections: [
    rankSection("devices", devicesSection),
    rankSection("device-states", deviceStatesSection),
  ] },
  { label: "Kernels", sections: [rankSection("device-time", deviceTimeSection)] },
  { label: "Roofline", sections: [rankSection("roofline", rooflineSection)] },
  { label: "Operators", sections: [
    rankSection("top-operators", topOperatorsSection),
    rankSection("operator-table", operatorTableSection),
  ] },
  { label: "Ranks", sections: [runSection("ranks", ranksSection)] },
  { label: "Timeline", sections: [rankSection("timeline", timelineSection)] },
  { label: "Code", sections: [rankSection("lines", linesSection), rankSection("modules", modulesSection)] },
  { label: "Flame graph", sections: [rankSection("flame-graph", flameGraphSection)] },
  { label: "Compute", sections: [rankSection("flops", flopsSection)] },
  { label: "Compiled", sections: [
    rankSection("compiled-kernels", compiledKernelsSection),
    rankSection("compilations", compilationsSection),
  ] },
  { label: "Memory", sections: [rankSection("memory", memorySection)] },
  { label: "Trace", sections: [runSection("trace", traceSection), rankSection("processes", processesSection)] },
];

drawPage(runSection("heading", headingSection), runSection("rank-picker", rankPickerSection), CHAPTERS);
