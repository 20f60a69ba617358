// summary.json's tables about torch.compile.

interface Summary {
  compilations: CompilationRow[];
  compiled_regions: RegionRow[];
}

/** These totals include the compilations that the page's copy of the table leaves out. */
interface RankRow {
  compilation_count: number;
  compilation_us: number;
  recompilation_count: number;
  recompilation_us: number;
}

interface CompilationRow {
  rank: number;
  function: string | null;
  id: string | null;
  recompilation: boolean | null;
  dur_us: number;
  at_least: boolean; // Whether dur_us is a lower bound, because the compilation's start was not recorded.
  step: number | null;
  file: string | null;
  line: number | null;
}

type RegionRow = NamedTotal & { rank: number; device_us: Stat; kernels: NamedTotal[]; operators: NamedTotal[] };
