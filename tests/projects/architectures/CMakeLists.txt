# It names no architecture, so CMake takes them from CUDAARCHS.
cmake_minimum_required(VERSION 3.20)
project(architectures LANGUAGES CUDA)

add_library(small OBJECT ../kernel/small.cu)
