# A library for a wheel. It names no architecture, so CMake takes them from CUDAARCHS.
cmake_minimum_required(VERSION 3.20)
project(kernels LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
if(NOT CMAKE_CUDA_ARCHITECTURES STREQUAL "80;90")
  message(FATAL_ERROR "The architectures are ${CMAKE_CUDA_ARCHITECTURES}")
endif()

add_library(kernels SHARED kernels.cu)
target_link_libraries(kernels CUDA::curand)
install(TARGETS kernels LIBRARY DESTINATION kernels)
