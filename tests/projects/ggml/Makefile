# Ten of ggml's kernels, small and large, for two architectures. GGML and CUBLAS name their folders.
KERNELS = template-instances/mmq-instance-q4_0 binbcast convert cpy getrows norm rope softmax unary scale
NVCC = nvcc
FLAGS = -O3 -std=c++17 -DNDEBUG -use_fast_math -extended-lambda -Xcompiler -fPIC \
	-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 \
	-I$(GGML)/include -I$(GGML)/src -I$(CUBLAS)

all: $(KERNELS:%=out/%.o)

out/%.o: $(GGML)/src/ggml-cuda/%.cu
	mkdir -p $(@D)
	$(NVCC) $(FLAGS) -MD -MF $@.d -c $< -o $@
