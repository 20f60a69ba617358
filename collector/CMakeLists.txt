# These layers run inside the profiled job. They are built without exception tables, so that PyTorch's exceptions
# can unwind through our frames without calling our statically linked copy of the unwinder.
set(inside_the_job -fno-exceptions -fvisibility=hidden)
torchprof_layer(collector/base SEPARATE LIBRARIES Threads::Threads OPTIONS ${inside_the_job})
torchprof_layer(collector/recording SEPARATE USES collector/base OPTIONS ${inside_the_job})
torchprof_layer(collector/config SEPARATE USES collector/recording OPTIONS ${inside_the_job})
torchprof_layer(collector/schedule SEPARATE USES collector/config OPTIONS ${inside_the_job})
torchprof_layer(collector/sampling SEPARATE USES collector/recording OPTIONS ${inside_the_job})

# The reader runs outside the job, and reports failures by exceptions.
torchprof_layer(collector/reader USES collector/recording LIBRARIES static_fmt)
