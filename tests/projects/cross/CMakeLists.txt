# Both of CMake's modules, each of which has its own idea of where a target's files are.
cmake_minimum_required(VERSION 3.18)
project(cross LANGUAGES C CXX)

find_package(CUDAToolkit REQUIRED)
add_executable(with-toolkit main.cpp)
target_link_libraries(with-toolkit PRIVATE CUDA::cudart)

find_package(CUDA REQUIRED)
add_executable(with-findcuda main.cpp)
target_include_directories(with-findcuda PRIVATE ${CUDA_INCLUDE_DIRS})
target_link_libraries(with-findcuda PRIVATE ${CUDA_LIBRARIES})
