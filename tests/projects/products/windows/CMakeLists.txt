# Runs the MSVC branch of nvCOMP's package on any machine.
cmake_minimum_required(VERSION 3.20)
project(products CXX)
find_package(Threads REQUIRED)

set(MSVC TRUE)
file(WRITE ${CMAKE_BINARY_DIR}/FindCUDAToolkit.cmake "add_library(CUDA::cudart_static INTERFACE IMPORTED)")
set(CMAKE_MODULE_PATH ${CMAKE_BINARY_DIR})
find_package(nvcomp REQUIRED)
get_target_property(dll nvcomp::nvcomp IMPORTED_LOCATION_RELEASE)
message(STATUS "DLL: ${dll}")
