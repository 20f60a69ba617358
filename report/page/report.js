// The layout of the page: its chapters, and the sections of each chapter, from top to bottom.
//
// All of the page's scripts are joined into one scope, with this file last. The other files load in any
// order, so their top-level code must not read a constant or a variable of another file.

/** @type {Chapter[]} */
const CHAPTERS = [
  { label: "Verdict", title: "", sections: [
    runSection("verdict", verdictSection),
    runSection("endings", endingsSection),
    runSection("notices", noticesSection),
  ] },
  { label: "Time", title: "Where the time goes", sections: [
    rankSection("tiles", tilesSection),
    rankSection("step-parts", stepPartsSection),
    rankSection("steps", stepsSection),
    rankSection("devices", devicesSection),
    rankSection("device-time", deviceTimeSection),
    rankSection("top-operators", topOperatorsSection),
    rankSection("waiting", waitingSection),
  ] },
  { label: "Ranks", title: "Ranks and communication", sections: [runSection("ranks", ranksSection)] },
  { label: "Timeline", title: "What ran when", sections: [rankSection("timeline", timelineSection)] },
  { label: "Code", title: "Your code", sections: [
    rankSection("lines", linesSection),
    rankSection("modules", modulesSection),
    rankSection("flame-graph", flameGraphSection),
  ] },
  { label: "Compute", title: "FLOPs and compilation", sections: [
    rankSection("flops", flopsSection),
    rankSection("compilations", compilationsSection),
  ] },
  { label: "Memory", title: "Memory", sections: [rankSection("memory", memorySection)] },
  { label: "Tables", title: "Everything recorded", sections: [
    rankSection("operator-table", operatorTableSection),
    rankSection("processes", processesSection),
  ] },
  { label: "Trace", title: "The whole trace", sections: [runSection("trace", traceSection)] },
];

drawPage(runSection("heading", headingSection), runSection("rank-picker", rankPickerSection), CHAPTERS);
