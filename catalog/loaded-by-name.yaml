# What a library loads by name when it runs, and cannot do without. README.md explains the names.

cudnn: ["cudnn_*", cublasLt, nvrtc]
cudnn_graph: ["cudnn_engines_*", cudnn_heuristic, cublasLt, nvrtc]
cusparseLt: [nvrtc]
nvinfer: ["nvinfer_builder_resource*"]
nvrtc: [nvrtc-builtins]
nvrtc.alt: [nvrtc-builtins.alt]
nvshmem_host: ["nvshmem_bootstrap_*", "nvshmem_transport_*"]
