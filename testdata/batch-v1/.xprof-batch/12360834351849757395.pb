
.'¶îİÇA"host0*trace_viewer@*overview_page*input_pipeline_analyzer*framework_op_stats*memory_profile*
op_profile*	hlo_stats*roofline_model2
CPUÅÙ‡Ï°é6@:*
hlo_stats.csvformat=1 top=0 width=0«x