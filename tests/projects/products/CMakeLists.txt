cmake_minimum_required(VERSION 3.20)
project(products CXX)

find_package(CUDAToolkit REQUIRED)
find_package(cudss REQUIRED HINTS $ENV{CUDA_PATH})
find_package(nvcomp REQUIRED HINTS $ENV{CUDA_PATH})
add_executable(main main.cpp)
target_link_libraries(main cudss nvcomp::nvcomp CUDA::cudart)
