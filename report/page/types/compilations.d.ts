// summary.json's tables about torch.compile.

interface Summary {
  compilations: CompilationRow[];
  compiled_regions: RegionRow[];
}

/** These cover the compilations that the page's table leaves out too. */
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
  /** Its start was not seen. */
  at_least: boolean;
  step: number | null;
}

interface NamedTotal {
  name: string;
  count: number;
  total_us: number;
}

interface RegionRow extends NamedTotal {
  rank: number;
  device_us: Stat;
  kernels: NamedTotal[];
  operators: NamedTotal[];
}
