# It has nothing to do with CUDA, so no variable of ours may change how it builds.
cmake_minimum_required(VERSION 3.18)
project(plain LANGUAGES C)

add_executable(main main.c)
