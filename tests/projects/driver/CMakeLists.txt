# A program that links a shared library that uses the driver API, as llama.cpp has it.
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 75)
project(driver LANGUAGES CXX CUDA)

find_package(CUDAToolkit REQUIRED)
find_package(CCCL CONFIG REQUIRED)
add_library(backend SHARED backend.cu)
target_link_libraries(backend PRIVATE CUDA::cuda_driver CUDA::cudart CCCL::CCCL)
add_executable(main main.cpp)
target_link_libraries(main PRIVATE backend)
