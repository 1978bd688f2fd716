cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 75)
project(random LANGUAGES CXX CUDA)

find_package(CUDAToolkit REQUIRED)
add_executable(main main.cpp ../kernel/small.cu)
target_compile_definitions(main PRIVATE LIBRARY)
target_link_libraries(main PRIVATE CUDA::curand CUDA::cudart)
