// summary.json's tables about torch.compile.

interface Summary {
  compilations: CompilationRow[];
  compiled_regions: RegionRow[];
  compiled_kernels: CompiledKernelRow[];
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

interface CompiledKernelRow {
  rank: number;
  name: string;
  shapes: string | null;
  on_gpu: boolean;
  count: number;
  total_us: number;
  step_total_us: Stat;
  bytes: Stat; // The size of one call's tensors.
  operators: string[];
  lines: { file: string; line: number }[];
  modules: string[];
}

type RegionRow = NamedTotal & { rank: number; device_us: Stat; kernels: NamedTotal[]; operators: NamedTotal[] };
